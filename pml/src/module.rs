//! The contract between the point-to-point layer and the component that moves its messages.

use std::ops::RangeInclusive;

use ironrail_bml::{Endpoints, Garbled};
use ironrail_btl::{Frame, Properties, Stage};
use ironrail_mca::Registry;
use ironrail_rte::Rank;

use crate::base::{Announcement, Base, NewSend, Notice, RequestKey};
use crate::{Error, RailReport, RequestId};

/// Moves one rank's messages. The [`Base`] keeps its requests, matches its receives and bounds its
/// memory, so a module only carries envelopes, data and [`Notice`]s to their peers.
///
/// - It takes sends out of a peer's queue with [`Base::next_send`], and ends each with [`Base::end_send`].
/// - It hands the messages from one peer to [`Base::arrive`] or [`Base::announce`] in the order of sending.
/// - Its active messages have the kinds of [`UserId::PML`](ironrail_bml::UserId::PML).
/// - No call waits, and none may call MPI.
///
/// # Safety
/// It uses a request's buffer, and lets a device or a peer use it, only until it ends that request, and
/// it ends only the requests that it has been given, each once. Once [`close`](Self::close) has returned
/// true, nothing uses any buffer on its behalf.
pub unsafe trait Module: Send {
    /// What it is, for its peers and for users.
    fn describe(&self) -> Description {
        Description::default()
    }

    /// A sentence for each kind of setting that the user has made and that it leaves idle.
    fn notes(&self, _registry: &Registry) -> Vec<String> {
        Vec::new()
    }

    /// Starts a send to a peer that has not failed, as [`Pml::send`](crate::Pml::send) does.
    /// It [queues](Base::enqueue) what cannot leave now, also [while the peer's address is
    /// pending](Base::enqueue_unconnected).
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    unsafe fn send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        send: NewSend,
    ) -> Result<Option<RequestId>, Error>;

    /// A receive has matched an announced message of which `unasked` has come. The module gets the
    /// rest, and then calls [`Base::complete_receive`].
    fn begin_receive(
        &mut self,
        base: &mut Base,
        request: RequestKey,
        from: Rank,
        message: Announcement,
        unasked: &[u8],
    );

    /// Carries a notice of flow control to a peer's [`Base::receive_notice`], past any messages that are paused.
    fn notify(&mut self, base: &mut Base, to: Rank, notice: Notice);

    /// Handles an active message. It runs inside a transport's poll, and so cannot send.
    fn receive(&mut self, _base: &mut Base, _frame: Frame<'_>) -> Result<(), Garbled> {
        Err(Garbled)
    }

    /// A put or get with this key in its token has reached a stage.
    fn complete(&mut self, _key: u32, _stage: Stage) {}

    /// Sends what is waiting. Returns whether anything happened.
    fn progress(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool;

    /// Whether something waits to be sent, so that it wants progress calls.
    fn is_stalled(&self) -> bool;

    /// Whether no matched message is under way, and nothing needs this rank in order to leave.
    fn is_flushed(&self) -> bool;

    /// Whether it keeps no state for any message.
    fn is_clean(&self) -> bool {
        self.is_flushed()
    }

    /// Tries to take back the send that it [knows by `key`](Base::set_sending).
    fn cancel_send(&mut self, _base: &mut Base, _endpoints: &mut Endpoints, _key: u32) {}

    /// The eager budget has room for a send that [awaited it](Base::await_room).
    fn copy_send(&mut self, _base: &mut Base, _key: u32) {}

    /// See [`User::endpoint_changed`](ironrail_bml::User::endpoint_changed).
    fn endpoint_changed(&mut self, _base: &mut Base, _endpoints: &mut Endpoints, _peer: Rank) {}

    /// Ends its sends to a failed peer and its receives from it, with that failure. If it returns false
    /// instead, it is [closed](Self::close), and every request fails.
    fn fail_peer(&mut self, _base: &mut Base, _endpoints: &mut Endpoints, _peer: Rank) -> bool {
        false
    }

    /// Lets go of every buffer, before it is dropped. Returns false if it cannot.
    fn close(&mut self) -> bool;

    /// For a module on a network of its own: a receive has been posted that no message matched.
    fn receive_posted(&mut self, _base: &mut Base, _request: RequestKey) {}

    /// Returns true if it has taken that receive over, and will end it.
    fn cancel_receive(&mut self, _request: RequestKey) -> bool {
        false
    }

    /// The program is probing, or has slept, so the next progress call should look at everything.
    fn request_full_poll(&mut self) {}

    /// What carries the messages to a peer.
    fn rails(&mut self, endpoints: &mut Endpoints, peer: Rank) -> Result<Vec<Properties>, Error> {
        let rails: Vec<_> =
            endpoints.connect(peer)?.rails().iter().map(|state| state.rail).collect();
        Ok(rails.into_iter().map(|rail| endpoints.transports().properties(rail).clone()).collect())
    }

    /// What each rail has carried.
    fn report(&mut self, _base: &mut Base, _endpoints: &mut Endpoints) -> Vec<RailReport> {
        Vec::new()
    }
}

/// What a [`Module`] says of itself. The default suits one that sends through the endpoints.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Description {
    /// Its settings that all ranks must share, in words that follow its name.
    pub settings: String,
    /// Its address, if it has a network of its own. Peers find that [advertised](ironrail_btl::Transports::advertised)
    /// under the component's name. Such a module gets every progress call, and hears of every receive.
    pub address: Option<Vec<u8>>,
    /// It works best with contexts below this.
    pub contexts: Option<u32>,
    /// Lines for `ironrail info --explain`.
    pub facts: Vec<String>,
    /// What carries a message of each length, if that is the same for all peers.
    pub protocols: Vec<(RangeInclusive<usize>, &'static str)>,
}
