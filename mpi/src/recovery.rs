//! Going on after ranks have died.

use crate::{Communicator, Error, ErrorClass, OwnedCommunicator, Result};

/// A job survives deaths if it is started with `--with-ft ulfm`. A call that needs a dead rank then fails with
/// [`ErrorClass::ProcFailed`], though the same collective may succeed on other ranks.
///
/// ```
/// # ironrail::run(|mpi| -> ironrail::Result<()> {
/// let mut team = mpi.world().duplicate()?;
/// loop {
///     let outcome = team.barrier();
///     if outcome.is_err() {
///         // Others may be waiting for this rank.
///         team.revoke()?;
///     }
///     match team.agree(outcome.is_ok()) {
///         Ok(true) => return Ok(()),
///         _ => team = team.shrink()?,
///     }
/// }
/// # })?;
/// # Ok::<(), ironrail::Error>(())
/// ```
impl<'mpi> Communicator<'mpi> {
    /// Makes its calls fail with [`ErrorClass::Revoked`] on all ranks, except those below. Any one rank may call it.
    pub fn revoke(&self) -> Result<()> {
        self.runtime.revoke(self.id)
    }

    /// Whether this rank has heard that it is revoked.
    pub fn is_revoked(&self) -> Result<bool> {
        self.runtime.is_revoked(self.id)
    }

    /// The ranks that this one knows to have died, in ascending order. For an intercommunicator, the remote ones.
    pub fn dead_ranks(&self) -> Result<Vec<u32>> {
        let (local, remote) = self.runtime.groups(self.id)?;
        let (peers, (failed, _)) = (remote.unwrap_or(local), self.runtime.failed_members(self.id)?);
        let mut ranks: Vec<_> = failed.members().filter_map(|it| peers.rank_of(it)).collect();
        ranks.sort_unstable();
        Ok(ranks)
    }

    /// Accepts the deaths that this rank knows of. Until then, they fail [`agree`](Self::agree) and any receive from
    /// [`ANY`](crate::ANY).
    pub fn acknowledge_deaths(&self) -> Result<()> {
        self.runtime.acknowledge_failures(self.id, usize::MAX).map(drop)
    }

    /// Whether all survivors gave `true`. They all get the same answer, or all an error that names the dead.
    pub fn agree(&self, flag: bool) -> Result<bool> {
        let mut bits = flag.into();
        self.naming_the_dead(self.runtime.agree_on_flag(self.id, &mut bits)).map(|()| bits != 0)
    }

    /// A communicator of the survivors, in their old order. All of them call it.
    pub fn shrink(&self) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime.shrink(self.id).map(|id| self.own(id))
    }
}

impl Communicator<'_> {
    #[inline(always)]
    pub(crate) fn naming_the_dead<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.with_dead_ranks(error))
    }

    #[cold]
    fn with_dead_ranks(&self, error: Error) -> Error {
        match error.class() {
            ErrorClass::ProcFailed => error.with_dead_ranks(self.dead_ranks().unwrap_or_default()),
            _ => error,
        }
    }
}
