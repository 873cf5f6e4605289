//! What moves a rank's data: the point-to-point layer with the endpoints under it, the one-sided layer,
//! and the executor of collectives. It knows no object of the program's.

use ironrail_bml::Endpoints;
use ironrail_coll::Executor;
use ironrail_osc::Osc;
use ironrail_pml::{Context, Pml};
use ironrail_rte::{JobId, Rank};

use crate::names::Names;
use crate::{Error, Result, Status};

pub(crate) struct Worker {
    pub(crate) pml: Pml,
    pub(crate) collectives: Executor,
    pub(crate) job: JobId,
}

impl Worker {
    /// Polls the transports once, and takes every step that is due. Returns whether anything happened.
    #[inline(always)]
    pub(crate) fn progress(&mut self) -> bool {
        let happened = self.pml.progress();
        (!self.collectives.is_idle() && self.collectives.progress(&mut self.pml)) | happened
    }

    #[inline(always)]
    pub(crate) fn has_work(&self) -> bool {
        self.pml.has_work() || !self.collectives.is_idle()
    }

    /// Asks that whatever is awaited make a wake descriptor readable. Poll once more before sleeping.
    pub(crate) fn arm(&mut self) {
        self.collectives.arm();
        self.osc().0.arm();
        self.pml.arm();
    }

    /// Whether something waits that no wake descriptor will announce.
    pub(crate) fn is_stalled(&self) -> bool {
        !self.pml.may_sleep() || self.collectives.is_stalled()
    }

    /// The one-sided layer, and the endpoints that it sends through.
    #[inline(always)]
    pub(crate) fn osc(&mut self) -> (&mut Osc, &mut Endpoints) {
        self.pml.user().expect("it is registered with every PML")
    }

    pub(crate) fn names(&self) -> Names {
        Names { own_job: self.job, table: self.pml.endpoints().processes().clone() }
    }

    /// The context of each operation under way.
    pub(crate) fn contexts_in_use(&self) -> impl Iterator<Item = Context> {
        self.pml.contexts_in_use().chain(self.collectives.contexts())
    }

    /// How many slots [`contexts_in_use`](Self::contexts_in_use) looks at.
    pub(crate) fn slots(&self) -> usize {
        self.pml.slots() + self.collectives.contexts().size_hint().1.unwrap_or(0)
    }

    /// Whether a peer has failed, or urgent messages have been announced.
    #[inline(always)]
    pub(crate) fn has_news(&self) -> bool {
        self.pml.endpoints().has_news()
    }

    /// The error for the failure of a peer, or for [`REVOKED`](ironrail_pml::REVOKED).
    #[cold]
    pub(crate) fn error_of(&self, cause: Rank) -> Error {
        self.explain(Error::lost(Some(cause)))
    }

    /// Fails if no more messages will come from a peer.
    pub(crate) fn check_link(&self, peer: Rank) -> Result<()> {
        self.pml.failed_peer(peer).map_or(Ok(()), |peer| Err(self.error_of(peer)))
    }

    /// The error of an operation, with the cause of a lost link.
    #[inline(always)]
    pub(crate) fn check(&self, status: Status) -> Result<()> {
        status.check().map_err(|error| self.explain(error))
    }

    /// Gives the error of a lost link its cause, for which a status has no room.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        let endpoints = self.pml.endpoints();
        error.explained(|peer| {
            let peer = peer.or(self.pml.failed_peers().last().copied());
            peer.and_then(|peer| endpoints.peer_failure(peer)).or(endpoints.failure())
        })
    }
}
