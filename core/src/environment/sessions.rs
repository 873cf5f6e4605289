//! What `MPI_Comm_disconnect` and `MPI_Session_finalize` wait for: operations whose requests the program has
//! freed. It may use their buffers again after either call.

use std::sync::Arc;

use crate::communicators::communicator::Comm;
use crate::tools::hang_report::{Awaited, BlockingCall};
use crate::{BufferOwner, CommId, Result, Runtime};

/// A session of the C interface, by its handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionId(pub u64);

/// Each operation whose request was freed keeps a clone until it completes.
#[derive(Clone, Default)]
pub(crate) struct FreedRequests(Arc<()>);

impl FreedRequests {
    fn any(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Runtime {
    fn await_freed_requests(&self, call: &'static str, is_ending: impl Fn(&Comm) -> bool) {
        self.shared.wait(
            || BlockingCall(call, Awaited::Unknown),
            |engine| {
                let ends = |context| {
                    let comm = engine.comms.with_context(context);
                    comm.is_some_and(|comm| comm.context.user() == context && is_ending(comm))
                };
                let waits = engine.specials.freed.any() && engine.pml.contexts_in_use().any(ends);
                (!waits).then_some(())
            },
        );
    }

    /// Frees a communicator once its operations have completed.
    pub fn disconnect(&self, comm: CommId) -> Result<()> {
        let context = self.with_comm(comm, |comm| comm.context)?;
        self.flush_buffer(BufferOwner::Comm(comm));
        self.await_freed_requests("MPI_Comm_disconnect", |comm| comm.context == context);
        self.free_comm(comm)
    }

    /// Completes the operations on a session's communicators, freed ones too, and no others.
    pub fn finish_session(&self, session: SessionId) {
        self.detach_buffer(BufferOwner::Session(session.0));
        self.await_freed_requests("MPI_Session_finalize", |comm| comm.session == Some(session));
    }

    /// The session that a communicator stems from.
    pub fn session_of(&self, comm: CommId) -> Result<Option<SessionId>> {
        self.with_comm(comm, |comm| comm.session)
    }
}
