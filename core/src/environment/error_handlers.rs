//! Error handlers, for every kind of object that has one.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{CommId, Error, Result, Runtime};

/// The kinds of object that have attributes or error handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say all")]
pub enum ObjectKind {
    Communicator,
    Datatype,
    Window,
    File,
    Session,
}

/// What the C library does about an error.
#[derive(Clone)]
pub enum ErrorHandler {
    /// End the job.
    Fatal,
    /// End the object's ranks, which ends the job too.
    Abort,
    /// Return the error.
    Return,
    /// Call the program's function, and return the error.
    User(Arc<UserHandler>),
}

/// A function of the program's that handles errors. Objects share it with its handle.
pub struct UserHandler {
    /// Its handle, which is never below 2^32.
    pub handle: u64,
    /// The objects that it is for.
    pub kind: ObjectKind,
    /// Takes the object's C handle and the error code.
    pub call: Box<dyn Fn(usize, i32) + Send + Sync>,
}

/// The handlers that a program holds, and how often it must free each. They belong to no runtime,
/// since they may be made before there is one.
#[derive(Default)]
pub struct Handlers {
    held: HashMap<u64, (Arc<UserHandler>, u64)>,
    made: u64,
}

impl Handlers {
    /// Makes a handler, and returns its handle.
    pub fn create(&mut self, kind: ObjectKind, call: Box<dyn Fn(usize, i32) + Send + Sync>) -> u64 {
        self.made += 1;
        self.hold(Arc::new(UserHandler { handle: (1 << 32) + self.made, kind, call }))
    }

    /// Gives the program one more reference, also to a handler that only objects still have.
    pub fn hold(&mut self, handler: Arc<UserHandler>) -> u64 {
        let handle = handler.handle;
        self.held.entry(handle).or_insert((handler, 0)).1 += 1;
        handle
    }

    /// The handler behind a live handle.
    pub fn get(&self, handle: u64) -> Option<Arc<UserHandler>> {
        self.held.get(&handle).map(|held| held.0.clone())
    }

    /// Gives up one reference, and returns whether there was one.
    pub fn release(&mut self, handle: u64) -> bool {
        let Some((_, count)) = self.held.get_mut(&handle) else {
            return false;
        };
        *count -= 1;
        if *count == 0 {
            self.held.remove(&handle);
        }
        true
    }
}

impl Runtime {
    /// A communicator's error handler.
    pub fn error_handler(&self, comm: CommId) -> Result<ErrorHandler> {
        self.with_comm(comm, |comm| comm.handler.clone())
    }

    /// Replaces a communicator's error handler.
    pub fn set_error_handler(&self, comm: CommId, handler: ErrorHandler) -> Result<()> {
        // Language bindings set theirs on every new handle, even one whose `MPI_Comm_idup` is pending.
        self.shared.with(|engine| {
            match engine.comms.get(comm) {
                Ok(comm) => comm.handler = handler,
                Err(error) => engine.creations.spec(comm).ok_or(error)?.handler = handler,
            }
            Ok(())
        })
    }

    /// The communicator whose handler takes the errors that belong to no object.
    pub fn catch_all(&self) -> CommId {
        self.shared.with(|engine| engine.comms.catch_all)
    }

    /// For the error of a request: its communicator, which may have been freed, and that one's handler.
    pub fn blame(&self, error: &Error) -> Option<(CommId, ErrorHandler)> {
        let origin = error.origin()?;
        self.shared.with(|engine| engine.comms.blame(origin))
    }
}
