//! Collective operations.

use ironrail_coll::{Call, Root, Run};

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
            let team = &mut comms.get(comm)?.team;
            // SAFETY: a barrier has no buffers.
            Ok(unsafe { collectives.start(team, pml, Call::Barrier) }?)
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
            let call = Call::Broadcast { buffer, root: Root::Rank(root as u32) };
            // SAFETY: the caller lends the buffer until this call returns, after the run.
            Ok(unsafe { collectives.start(&mut comm.team, pml, call) }?)
        })
    }
}
