//! The calls of the point-to-point layer, whichever component moves the messages.

use std::sync::Arc;
use std::time::Duration;

use ironrail_bml::{Bml, Endpoints, User};
use ironrail_btl::Transports;
use ironrail_rte::Rank;

use crate::base::{Base, NewSend, Phase};
use crate::dispatch::{AnyModule, Messaging};
use crate::{
    Buffer, Context, Envelope, Error, MessageId, Mode, Pattern, RequestId, Select, Stale, Status,
};

/// What the caller of a send knows of its surroundings.
#[derive(Clone, Copy, Debug)]
pub struct SendOptions {
    /// Whether a standard send that cannot leave at once is worth a copy, which completes it.
    pub may_copy: bool,
    /// Whether the caller makes progress calls until it completes. The receiver may count on that in its
    /// choice of protocol.
    pub is_awaited: bool,
}

/// The point-to-point state of one rank. It holds the rank's endpoints, which other layers share
/// through [`register`](Self::register).
pub struct Pml {
    bml: Bml<Messaging>,
}

impl Pml {
    /// A rank of a job of `size`. `lookup` gives a peer's [`Transports::address`], and is called
    /// when the first frame goes to a peer.
    pub fn new(
        choice: impl Select,
        transports: Transports,
        size: u32,
        lookup: impl FnMut(Rank) -> Result<Vec<u8>, String> + Send + 'static,
    ) -> Result<Self, Error> {
        let selection = choice.select(transports.rank(), size)?;
        let endpoints = Endpoints::new(transports, size, lookup);
        let has_own_network = selection.description().address.is_some();
        let base = Base::new(selection.budgets, size, endpoints.clock().clone(), has_own_network);
        Ok(Self { bml: Bml::new(endpoints, Messaging { module: selection.module, base }) })
    }

    #[inline(always)]
    pub(crate) fn messaging(&self) -> &Messaging {
        self.bml.first()
    }

    #[inline(always)]
    pub(crate) fn parts(&mut self) -> (&mut Messaging, &mut Endpoints) {
        self.bml.first_mut()
    }

    #[inline(always)]
    pub(crate) fn base(&mut self) -> &mut Base {
        &mut self.parts().0.base
    }

    /// See [`Bml::register`].
    pub fn register(&mut self, user: impl User) {
        self.bml.register(user);
    }

    /// See [`Bml::user`].
    #[inline(always)]
    pub fn user<U: User>(&mut self) -> Option<(&mut U, &mut Endpoints)> {
        self.bml.user()
    }

    /// The endpoints under this layer.
    #[inline(always)]
    pub fn endpoints(&self) -> &Endpoints {
        self.bml.endpoints()
    }

    /// The same, for connecting or failing a peer.
    pub fn endpoints_mut(&mut self) -> &mut Endpoints {
        self.parts().1
    }

    /// The transports under those.
    #[inline(always)]
    pub fn transports(&self) -> &Transports {
        self.endpoints().transports()
    }

    /// Replaces the clock that rails and protocols are measured by, so that a simulation repeats exactly.
    pub fn set_clock(&mut self, clock: impl Fn() -> Duration + Send + Sync + 'static) {
        let (messaging, endpoints) = self.parts();
        endpoints.set_clock(Arc::new(clock));
        messaging.base.clock = endpoints.clock().clone();
    }

    /// Sends a short standard message if a transport can do so at once and leave no work behind.
    /// Otherwise it does nothing and returns false.
    #[inline(always)]
    pub fn try_send_short(&mut self, to: Rank, envelope: Envelope, bytes: &[u8]) -> bool {
        let (Messaging { module: AnyModule::Ob1(ob1), .. }, endpoints) = self.parts() else {
            return false;
        };
        ob1.try_send_short(endpoints.transports_mut(), to, envelope, bytes)
    }

    /// Starts a send. Returns `None` if it is complete already, as a standard send within the eager
    /// limit is for as long as `pml_ob1_eager_budget` lasts.
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    #[inline]
    pub unsafe fn send(
        &mut self,
        to: Rank,
        envelope: Envelope,
        buffer: Buffer,
        mode: Mode,
    ) -> Result<Option<RequestId>, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            self.send_with(
                to,
                envelope,
                buffer,
                mode,
                SendOptions { may_copy: true, is_awaited: false },
            )
        }
    }

    /// Like [`send`](Self::send), with options.
    ///
    /// # Safety
    /// As for [`send`](Self::send).
    #[inline(always)]
    pub unsafe fn send_with(
        &mut self,
        to: Rank,
        envelope: Envelope,
        buffer: Buffer,
        mode: Mode,
        SendOptions { may_copy, is_awaited }: SendOptions,
    ) -> Result<Option<RequestId>, Error> {
        let (len, (Messaging { module, base }, endpoints)) = (buffer.len(), self.parts());
        // SAFETY: the caller vouches for the memory.
        let has_left = match (module, unsafe { buffer.as_slice() }) {
            (AnyModule::Ob1(ob1), Some(bytes)) if mode == Mode::Standard => {
                ob1.send_direct(base, endpoints.transports_mut(), to, envelope, bytes)
            }
            _ => false,
        };
        let request = match has_left {
            true => None,
            false => {
                let may_copy = may_copy && mode == Mode::Standard;
                // SAFETY: likewise.
                unsafe {
                    self.send_by_module(NewSend {
                        to,
                        envelope,
                        buffer,
                        mode,
                        may_copy,
                        is_awaited,
                    })
                }?
            }
        };
        if request.is_none() && self.base().unpolled.is_poll_due(len) {
            self.poll_flow_control(to);
        }
        Ok(request)
    }

    /// # Safety
    /// As for [`send`](Self::send).
    #[inline(never)]
    unsafe fn send_by_module(&mut self, send: NewSend) -> Result<Option<RequestId>, Error> {
        let (messaging, endpoints) = self.parts();
        messaging.base.add_peer(send.to)?;
        if let Some(failed) = messaging.base.failed_peer(send.to) {
            return Err(endpoints
                .peer_failure(failed)
                .expect("the endpoints reported it")
                .clone()
                .into());
        }
        // SAFETY: the caller's promise is passed on.
        let id = messaging.call(|module, base| unsafe { module.send(base, endpoints, send) })?;
        let requests = &mut messaging.base.requests;
        Ok(id.filter(|&id| !requests.take_if_succeeded(id.key())))
    }

    /// Polls, so that a rank that only sends still sees flow-control messages, and measures the
    /// rails to `to` again.
    #[inline(never)]
    fn poll_flow_control(&mut self, to: Rank) {
        self.endpoints_mut().measure_again(to);
        self.progress();
    }

    /// Sends bytes that the layer keeps for as long as it needs them.
    pub fn send_owned(
        &mut self,
        to: Rank,
        envelope: Envelope,
        bytes: Vec<u8>,
    ) -> Result<(), Error> {
        let buffer = Buffer::bytes(bytes.as_ptr(), bytes.len());
        let options = SendOptions { may_copy: false, is_awaited: false };
        // SAFETY: the request keeps the vector, whose bytes do not move with it.
        match unsafe { self.send_with(to, envelope, buffer, Mode::Standard, options) }? {
            Some(id) => Ok(self.release(id, Box::new(bytes))?),
            None => Ok(()),
        }
    }

    /// Starts a receive.
    ///
    /// # Safety
    /// The buffer's memory stays alive and writable, and nothing else uses it, until the receive
    /// completes.
    #[inline(always)]
    pub unsafe fn receive(&mut self, pattern: Pattern, buffer: Buffer) -> RequestId {
        let id = self.base().requests.start(Phase::Posted, pattern.0, buffer);
        if self.base().unexpected.is_empty() & self.base().lone.message.is_none()
            || !self.receive_unexpected(pattern, id)
        {
            let base = self.base();
            base.posted.post(pattern, id.key(), &mut base.requests);
            if base.watches_receives {
                self.note_receive(id);
            }
        }
        id
    }

    #[cold]
    #[inline(never)]
    fn note_receive(&mut self, id: RequestId) {
        if self.base().check_later(id) {
            self.parts().0.call(|module, base| module.receive_posted(base, id.key()));
        }
    }

    #[inline(never)]
    fn receive_unexpected(&mut self, pattern: Pattern, id: RequestId) -> bool {
        if self.base().lone.message.is_some() {
            return self.base().match_lone(pattern, id.key());
        }
        let found = self.base().find_unexpected(pattern);
        found.map(|key| self.start_unexpected(id, key)).is_some()
    }

    fn start_unexpected(&mut self, id: RequestId, key: u32) {
        let (messaging, endpoints) = self.parts();
        if let Some((from, message, bytes)) = messaging.base.match_unexpected(id.key(), key) {
            messaging.begin_receive(id.key(), from, message, &bytes);
            messaging.base.pool.give_back(bytes);
        } else if !messaging.base.is_stalled() {
            return;
        }
        // A receive that is complete may see no more progress calls, and may owe its sender an answer.
        // The owner sees to one that is not, unless its network gives no sign of that work.
        if messaging.base.requests[id.key()].phase == Phase::Complete || messaging.base.is_polled()
        {
            messaging.progress(endpoints);
        }
    }

    /// The first arrived message that a receive with `pattern` would get.
    #[inline]
    pub fn probe(&mut self, pattern: Pattern) -> Option<Status> {
        self.base().lone.probe(pattern).or_else(|| {
            let key = self.find_for_probe(pattern)?;
            Some(self.base().unexpected.status(key))
        })
    }

    #[inline]
    fn find_for_probe(&mut self, pattern: Pattern) -> Option<u32> {
        let (Messaging { module, base }, _) = self.parts();
        if let AnyModule::Other(module) = module {
            module.request_full_poll();
        }
        base.find_unexpected(pattern)
    }

    /// Like [`probe`](Self::probe), and only [`receive_claimed`](Self::receive_claimed) can then
    /// get the message.
    pub fn claim(&mut self, pattern: Pattern) -> Option<(MessageId, Status)> {
        self.base().file_lone();
        let key = self.find_for_probe(pattern)?;
        let unexpected = &mut self.base().unexpected;
        Some((unexpected.claim(key), unexpected.status(key)))
    }

    /// Starts to receive a claimed message.
    ///
    /// # Safety
    /// As for [`receive`](Self::receive).
    pub unsafe fn receive_claimed(
        &mut self,
        message: MessageId,
        buffer: Buffer,
    ) -> Result<RequestId, Stale> {
        let base = self.base();
        let (key, envelope) = base.unexpected.find_claimed(message).ok_or(Stale)?;
        let id = base.requests.start(Phase::Matched, envelope, buffer);
        self.start_unexpected(id, key);
        Ok(id)
    }

    /// Polls the transports once, and sends what is waiting, for every user of the endpoints. Returns
    /// whether anything happened.
    #[inline(always)]
    pub fn progress(&mut self) -> bool {
        self.bml.progress()
    }

    /// Whether a request is complete.
    #[inline(always)]
    pub fn is_complete(&self, id: RequestId) -> Result<bool, Stale> {
        Ok(self.messaging().base.requests.get(id)?.phase == Phase::Complete)
    }

    /// The context of a request's message.
    pub fn context(&self, id: RequestId) -> Result<Context, Stale> {
        Ok(self.messaging().base.requests.get(id)?.status.envelope.context)
    }

    /// A request's status if it is complete. The request stays.
    #[inline(always)]
    pub fn peek(&self, id: RequestId) -> Result<Option<Status>, Stale> {
        let request = self.messaging().base.requests.get(id)?;
        Ok((request.phase == Phase::Complete).then_some(request.status))
    }

    /// A request's status if it is complete, which ends the request.
    #[inline(always)]
    pub fn take(&mut self, id: RequestId) -> Result<Option<Status>, Stale> {
        let status = self.peek(id)?;
        if status.is_some() {
            self.base().requests.vacate(id.key());
        }
        Ok(status)
    }

    /// Like [`take`](Self::take). A request that is not complete yet will leave `token`, which is
    /// below 2^31, for [`next_notice`](Self::next_notice). The collectives' executor is its one user.
    #[inline(always)]
    pub fn take_or_watch(&mut self, id: RequestId, token: u32) -> Result<Option<Status>, Stale> {
        let status = self.take(id)?;
        if status.is_none() {
            self.base().requests.watch(id.key(), token);
        }
        Ok(status)
    }

    /// The token of a watched request that has completed.
    #[inline(always)]
    pub fn next_notice(&mut self) -> Option<u32> {
        self.base().requests.notices.pop()
    }

    /// Lets a request finish unwatched. `owner`, such as its buffer, is dropped when it has.
    pub fn release(&mut self, id: RequestId, owner: Box<dyn Send>) -> Result<(), Stale> {
        self.base().requests.release(id, owner)
    }

    /// Tries to cancel a request. It still completes, and its status says which way.
    pub fn cancel(&mut self, id: RequestId) -> Result<(), Stale> {
        self.messaging().base.requests.get(id)?;
        self.cancel_at(id.key());
        Ok(())
    }

    pub(crate) fn cancel_at(&mut self, index: u32) {
        let (messaging, endpoints) = self.parts();
        match messaging.base.requests[index].phase {
            Phase::Posted => self.cancel_receive(index),
            Phase::Queued(key) => messaging.base.cancel_queued(key),
            Phase::Sending(key) => {
                messaging.call(|module, base| module.cancel_send(base, endpoints, key))
            }
            Phase::Matched | Phase::Complete | Phase::Vacant => {}
        }
    }

    /// Cancels every receive that has no message yet, released ones too.
    pub fn cancel_receives(&mut self) {
        for index in self.base().requests.posted() {
            self.cancel_receive(index);
        }
    }

    fn cancel_receive(&mut self, index: u32) {
        let (Messaging { module, base }, _) = self.parts();
        if !module.cancel_receive(index) {
            base.posted.remove(index, &base.requests);
            base.requests.complete_cancelled(index);
        }
    }

    /// The first failure of a peer. It shows one progress call before anything else changes, so the
    /// owner can end the job instead.
    ///
    /// Once no device can touch their buffers, the sends to that peer and the receives that have matched
    /// its messages complete with a [failed status](Status::failed_peer), and new sends are refused.
    /// Messages that came whole can still be received. See to the other receives with
    /// [`fail_receives`](Self::fail_receives), and heed [`Endpoints::is_beyond_recovery`].
    #[inline(always)]
    pub fn failure(&self) -> Option<&ironrail_bml::Error> {
        self.endpoints().failure()
    }

    /// The failed peer, if any, because of which no more messages will come from `peer`: that one itself,
    /// or any other if the component could not go on without it. [`Endpoints::peer_failure`] has the cause.
    pub fn failed_peer(&self, peer: Rank) -> Option<Rank> {
        self.messaging().base.failed_peer(peer)
    }

    /// The peers that have failed, in the order of failing.
    pub fn failed_peers(&self) -> &[Rank] {
        self.messaging().base.failed_peers()
    }

    /// Fails the waiting receives for which `lost` names one of the [failed peers](Self::failed_peers) that it
    /// is given, since only the owner knows which rank a source stands for. It is asked about each receive again
    /// only after another failure, so call this after every progress call while there is a
    /// [`failure`](Self::failure). Returns whether a receive failed.
    pub fn fail_receives(&mut self, lost: impl FnMut(Pattern, &[Rank]) -> Option<Rank>) -> bool {
        self.base().fail_receives(lost)
    }

    /// Whether progress calls could advance a request, or are owed to a peer or another user of the
    /// endpoints.
    #[inline(always)]
    pub fn has_work(&self) -> bool {
        self.messaging().base.requests.incomplete() > 0 || self.is_stalled() || self.bml.has_work()
    }

    /// Whether something of this layer waits to leave, such as for room on a rail.
    #[inline(always)]
    pub fn is_stalled(&self) -> bool {
        self.messaging().base.is_stalled() || self.transports().has_work()
    }

    /// Whether messages come with no wake descriptor to announce them.
    pub fn must_be_polled(&self) -> bool {
        self.messaging().base.is_polled()
    }

    /// Whether a wake descriptor will announce whatever is awaited. Otherwise sleep only briefly.
    pub fn may_sleep(&self) -> bool {
        !self.is_stalled() && !self.must_be_polled() && !self.bml.is_stalled()
    }

    /// For a rank that is about to leave the job, and so will make no more room: it pauses no sender
    /// any more, and is [flushed](Self::is_flushed) only once its own paused messages have left.
    pub fn finish(&mut self) {
        self.base().finish();
    }

    /// Whether every frame that can leave unasked has left, no matched message is under way, and the
    /// other users of the endpoints are idle.
    pub fn is_flushed(&self) -> bool {
        let Messaging { module, base } = self.messaging();
        !self.is_stalled() && !self.bml.has_work() && base.is_flushed() && module.is_flushed()
    }

    /// For a rank that gives up before its first message. A provider's files would outlive it.
    pub fn close_fabric(&mut self) {
        if self.must_be_polled() {
            self.parts().0.close_module();
        }
    }

    /// See [`Transports::arm`].
    pub fn arm(&mut self) {
        self.endpoints_mut().transports_mut().arm();
    }

    /// See [`Transports::listen`].
    pub fn listen(&mut self) {
        self.endpoints_mut().transports_mut().listen();
    }

    /// See [`Transports::request_full_poll`] and [`Endpoints::measure_if_due`].
    pub fn request_full_poll(&mut self) {
        let (messaging, endpoints) = self.parts();
        endpoints.transports_mut().request_full_poll();
        endpoints.measure_if_due();
        messaging.module.request_full_poll();
    }
}
