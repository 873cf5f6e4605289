//! The space for buffered sends, which the process, a session or a communicator can have.
//!
//! The copies live on the heap, where they cannot fragment the attached buffer, which only sets
//! how many bytes may be held.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{CommId, SessionId};

/// What a buffer is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BufferOwner {
    /// The process.
    Process,
    /// A session.
    Session(SessionId),
    /// A communicator.
    Comm(CommId),
}

#[derive(Default)]
struct Held {
    bytes: usize,
    /// The numbers of the messages that have not left.
    messages: BTreeSet<u64>,
    next: u64,
}

#[derive(Clone, Default)]
struct Usage(Arc<Mutex<Held>>);

impl Usage {
    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Those of communicators come last.
pub(crate) type Buffers = BTreeMap<BufferOwner, Attached>;

pub(crate) struct Attached {
    pub(super) address: usize,
    pub(super) size: usize,
    usage: Usage,
}

impl Attached {
    pub(super) fn new(address: usize, size: usize) -> Self {
        Self { address, size, usage: Usage::default() }
    }

    pub(super) fn free(&self) -> usize {
        self.size - self.usage.held().bytes
    }

    /// Takes up space, of which there must be enough, until the result is dropped.
    pub(super) fn hold(&self, bytes: Vec<u8>) -> BufferedCopy {
        let mut held = self.usage.held();
        let number = held.next;
        (held.next, held.bytes) = (number + 1, held.bytes + bytes.len());
        held.messages.insert(number);
        BufferedCopy { bytes, number, usage: self.usage.clone() }
    }

    pub(super) fn flush(&self) -> Flush {
        Flush(self.usage.clone(), self.usage.held().next)
    }
}

/// A message's copy, which gives its space back when the send drops it.
pub(super) struct BufferedCopy {
    pub(super) bytes: Vec<u8>,
    number: u64,
    usage: Usage,
}

impl Drop for BufferedCopy {
    fn drop(&mut self) {
        let mut held = self.usage.held();
        held.bytes -= self.bytes.len();
        held.messages.remove(&self.number);
    }
}

/// The messages that a buffer held at one moment.
#[derive(Default)]
pub(crate) struct Flush(Usage, u64);

impl Flush {
    pub(crate) fn is_done(&self) -> bool {
        self.0.held().messages.first().is_none_or(|&oldest| oldest >= self.1)
    }
}
