//! Error handlers, for every kind of object that has one.

use std::collections::HashMap;
use std::sync::Arc;

use ironrail_handles::Handle;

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

impl ErrorHandler {
    /// Whether the program goes on after an error.
    pub(crate) fn returns(&self) -> bool {
        matches!(self, Self::Return | Self::User(_))
    }
}

/// A function of the program's that handles errors. Objects share it with its handle.
pub struct UserHandler {
    /// Its handle, which is never below 65,536.
    pub handle: u32,
    /// The objects that it is for.
    pub kind: ObjectKind,
    /// The program's function.
    pub call: HandlerCall,
}

/// Takes the object's C handle and the error code, and returns the code that the handler left.
type HandlerCall = Box<dyn Fn(usize, i32) -> i32 + Send + Sync>;

/// The handlers that a program holds, and how often it must free each. They belong to no runtime,
/// since they may be made before there is one.
#[derive(Default)]
pub struct Handlers {
    held: HashMap<u32, (Arc<UserHandler>, u64)>,
    made: u32,
}

impl Handlers {
    /// Makes a handler, and returns its handle.
    pub fn create(&mut self, kind: ObjectKind, call: HandlerCall) -> u32 {
        self.made = self.made % (i32::MAX as u32 - Handle::LEAST) + 1;
        if self.held.contains_key(&(Handle::LEAST + self.made)) {
            return self.create(kind, call);
        }
        self.hold(Arc::new(UserHandler { handle: Handle::LEAST + self.made, kind, call }))
    }

    /// Gives the program one more reference, also to a handler that only objects still have.
    pub fn hold(&mut self, handler: Arc<UserHandler>) -> u32 {
        let handle = handler.handle;
        self.held.entry(handle).or_insert((handler, 0)).1 += 1;
        handle
    }

    /// The handler behind a live handle.
    pub fn get(&self, handle: u32) -> Option<Arc<UserHandler>> {
        self.held.get(&handle).map(|held| held.0.clone())
    }

    /// Gives up one reference, and returns whether there was one.
    pub fn release(&mut self, handle: u32) -> bool {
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
