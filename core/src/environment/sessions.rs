//! What `MPI_Comm_disconnect` and `MPI_Session_finalize` wait for: operations whose requests the program has
//! freed. It may use their buffers again after either call.

use std::sync::{Arc, Weak};

use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::{BufferOwner, CommId, Result, Runtime, SessionId};

impl Runtime {
    /// Each token is a communicator's `freed_requests`.
    fn await_freed_requests(&self, call: &'static str, mut tokens: Vec<Weak<()>>) {
        self.shared.wait(
            || BlockingCall(call, Awaited::Unknown),
            |_| {
                while tokens.pop_if(|token| token.strong_count() <= 1).is_some() {}
                tokens.is_empty().then_some(())
            },
        );
    }

    /// Frees a communicator once its operations have completed, and parts from the processes of other jobs that
    /// no other has.
    pub fn disconnect(&self, comm: CommId) -> Result<()> {
        let token = self.with_comm(comm, |comm| Arc::downgrade(&comm.freed_requests))?;
        self.flush_buffer(BufferOwner::Comm(comm));
        self.await_freed_requests("MPI_Comm_disconnect", vec![token]);
        self.free_comm(comm)?;
        self.part_from_unneeded();
        Ok(())
    }

    /// Completes the operations on a session's communicators, freed ones too, and no others. Closes its files.
    pub fn finish_session(&self, session: SessionId) {
        self.close_files_of(|owner| owner == Some(session));
        self.detach_buffer(BufferOwner::Session(session));
        let tokens = self.shared.with(|engine| {
            let own = engine.objects.comms.all().filter(|comm| comm.session == Some(session));
            own.map(|comm| Arc::downgrade(&comm.freed_requests)).collect()
        });
        self.await_freed_requests("MPI_Session_finalize", tokens);
    }

    /// The session that a communicator stems from.
    pub fn session_of(&self, comm: CommId) -> Result<Option<SessionId>> {
        self.with_comm(comm, |comm| comm.session)
    }
}
