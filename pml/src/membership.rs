//! The calls for jobs that change: processes that come and go, and contexts that are given up.

use ironrail_btl::Alias;
use ironrail_rte::{JobId, Rank};
use rustc_hash::FxHashSet;

use crate::base::Phase;
use crate::dispatch::AnyModule;
use crate::{Buffer, Context, Pattern, Pml, RequestId};

/// In place of a [failed peer](crate::Status::failed_peer): the operation's communicator has been revoked.
pub const REVOKED: Rank = Rank(u32::MAX);

impl Pml {
    /// Whether the component can give up one peer and go on with the others, as parting from a job needs.
    pub fn can_lose_peers(&self) -> bool {
        matches!(self.messaging().module, AnyModule::Ob1(_))
    }

    /// See [`Endpoints::add_job`](ironrail_bml::Endpoints::add_job).
    pub fn add_job(&mut self, job: JobId, size: u32) -> Result<Rank, ironrail_rte::Error> {
        let (messaging, endpoints) = self.parts();
        let first = endpoints.add_job(job, size)?;
        messaging.base.processes = endpoints.processes().bound();
        Ok(first)
    }

    /// See [`Endpoints::introduce`](ironrail_bml::Endpoints::introduce).
    pub fn introduce(&mut self, peer: Rank, address: Vec<u8>, alias: Alias) {
        let (messaging, endpoints) = self.parts();
        if !endpoints.knows(peer) {
            messaging.base.peers.remove(peer);
        }
        endpoints.introduce(peer, address, alias);
    }

    /// Whether this rank has a link to a peer, or has had a frame from it.
    pub fn has_contact(&self, peer: Rank) -> bool {
        self.endpoints().endpoint(peer).is_some() || self.messaging().base.peers.get(peer).is_some()
    }

    /// The peers to which a message has yet to leave in full.
    pub fn destinations(&self) -> FxHashSet<Rank> {
        let base = &self.messaging().base;
        let requests = base.requests.iter().map(|(_, request)| request);
        let sending = requests.filter(|request| matches!(request.phase, Phase::Sending(_)));
        let queued = base.peers.iter().filter(|(_, peer)| peer.queue.has_sends());
        sending.map(|request| Rank(request.order as u32)).chain(queued.map(|it| it.0)).collect()
    }

    /// The context of each receive that is not complete.
    pub fn receiving_contexts(&self) -> impl Iterator<Item = Context> {
        let requests = self.messaging().base.requests.iter().map(|(_, request)| request);
        let open =
            requests.filter(|request| matches!(request.phase, Phase::Posted | Phase::Matched));
        open.map(|request| request.status.envelope.context)
    }

    /// Ends the operations in a context that have not been matched, and any receive that is posted in it later. They
    /// complete as if the peer `cause` had failed, which may be [`REVOKED`].
    pub fn interrupt(&mut self, context: Context, cause: Rank) {
        let base = self.base();
        base.requests.interrupted.entry(context).or_insert(cause);
        base.watches_receives = true;
        let requests = base.requests.iter().filter(|(_, it)| it.status.envelope.context == context);
        for index in requests.map(|(index, _)| index).collect::<Vec<_>>() {
            self.cancel_at(index);
        }
    }

    /// For a context that will not be used again: drops its unexpected messages, except those whose senders wait.
    pub fn discard(&mut self, context: Context) {
        self.base().requests.interrupted.remove(&context);
        self.base().file_lone();
        for key in self.base().unexpected.unawaited_in(context) {
            let message = self.base().unexpected.claim(key);
            // SAFETY: the buffer is empty.
            if let Ok(id) = unsafe { self.receive_claimed(message, Buffer::EMPTY) } {
                let _ = self.release(id, Box::new(()));
            }
        }
    }

    /// Has [`fail_receives`](Self::fail_receives) ask about every waiting receive again.
    pub fn recheck_receives(&mut self) {
        self.base().recheck_receives();
    }

    /// The pattern of a receive from any source that no message has matched.
    pub fn waiting_wildcard(&self, id: RequestId) -> Option<Pattern> {
        let request = self.messaging().base.requests.get(id).ok()?;
        let pattern = (request.phase == Phase::Posted).then(|| request.pattern())?;
        pattern.source().is_none().then_some(pattern)
    }

    /// Ends such a receive because a peer has failed.
    pub fn fail_wildcard(&mut self, id: RequestId, peer: Rank) {
        if self.waiting_wildcard(id).is_some() {
            self.base().fail_posted(id.key(), peer);
        }
    }
}
