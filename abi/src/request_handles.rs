//! The handles of requests and messages, which calls replace where the program keeps them.

use ironrail_core::{MessageHandle, Request as Operation, Result, StoredRequest};

use crate::arguments::Out;
use crate::call_error::CallResult;
use crate::handles::{Handle, Message, Request};

impl From<Operation> for Request {
    #[inline(always)]
    fn from(operation: Operation) -> Self {
        Self::of(operation.to_bits() as usize)
    }
}

impl StoredRequest for Request {
    #[inline(always)]
    fn get(&self) -> Operation {
        Operation::from_bits(self.number() as u64)
    }

    #[inline(always)]
    fn update<T>(&mut self, change: impl FnOnce(&mut Operation) -> T) -> T {
        let mut operation = self.get();
        let outcome = change(&mut operation);
        // No call makes a handle anything else.
        if operation == Operation::NULL {
            *self = Self::null();
        }
        outcome
    }
}

impl Out<Request> {
    /// Stores the request that `start` gives, which does not run if the pointer is null.
    #[inline(always)]
    pub(crate) fn start(self, start: impl FnOnce() -> Result<Operation>) -> CallResult {
        self.fill(
            #[inline(always)]
            || start().map(Request::from),
        )
    }
}

impl From<MessageHandle> for Message {
    #[inline(always)]
    fn from(message: MessageHandle) -> Self {
        Self::of(message.0 as usize)
    }
}

impl Message {
    #[inline(always)]
    pub(crate) fn update<T>(&mut self, change: impl FnOnce(&mut MessageHandle) -> T) -> T {
        let mut message = MessageHandle(self.number() as u64);
        let outcome = change(&mut message);
        *self = message.into();
        outcome
    }
}
