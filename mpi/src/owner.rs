//! What keeps a communicator that the program has made from being freed.

use ironrail_core::{CommId, Runtime};

/// Frees a communicator when it is dropped.
pub(crate) struct Owner<'mpi> {
    pub(crate) runtime: &'mpi Runtime,
    pub(crate) id: CommId,
}

impl Drop for Owner<'_> {
    fn drop(&mut self) {
        // The handle is live, and no attribute of Rust's refuses to go.
        let _ = self.runtime.free_comm(self.id);
    }
}
