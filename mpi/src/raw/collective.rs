//! Collective operations.

use ironrail_coll::Run;

use super::{Buffer, CommId, Runtime};
use crate::engine::Engine;
use crate::{ErrorClass, Result};

impl Runtime {
    fn collective(&self, start: impl FnOnce(&mut Engine) -> Result<Run>) -> Result<()> {
        self.shared.start_and_wait(start, |engine, run| {
            Some(engine.collectives.take(run)?.map_err(Into::into))
        })
    }

    /// Waits until every rank of the communicator has called it.
    pub fn barrier(&self, comm: CommId) -> Result<()> {
        self.collective(|Engine { comms, collectives, pml, .. }| {
            Ok(collectives.barrier(&mut comms.get(comm)?.team, pml))
        })
    }

    /// Copies the root's buffer to every rank's.
    ///
    /// # Safety
    /// See [the module](super): the root sends, and the others receive.
    pub unsafe fn broadcast(&self, comm: CommId, buffer: Buffer, root: i32) -> Result<()> {
        self.collective(|Engine { comms, collectives, pml, .. }| {
            let comm = comms.get(comm)?;
            if !comm.has(root) {
                return Err(comm.no_such_rank(ErrorClass::Root, root));
            }
            // SAFETY: the caller lends the buffer until this call returns, after the run.
            Ok(unsafe { collectives.broadcast(&mut comm.team, pml, buffer, root as u32) }?)
        })
    }
}
