//! The space for buffered sends, which the process, a session or a communicator can have.
//!
//! The copies live on the heap, where they cannot fragment the attached buffer, which only sets
//! how many bytes may be held.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_pml::{Envelope, Mode};
use ironrail_rte::Rank;

use crate::engine::Engine;
use crate::requests::special::Special;
use crate::tools::hang_report::{Awaited, BlockingCall};
use crate::{Buffer, CommId, Error, ErrorClass, Request, Result, Runtime};

/// What a buffer is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BufferOwner {
    /// The process.
    Process,
    /// The session with this handle.
    Session(u64),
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
    address: usize,
    size: usize,
    ledger: Usage,
}

impl Attached {
    fn free(&self) -> usize {
        self.size - self.ledger.held().bytes
    }
}

/// A message's copy, which gives its space back when the send drops it.
struct BufferedCopy {
    bytes: Vec<u8>,
    number: u64,
    ledger: Usage,
}

impl Drop for BufferedCopy {
    fn drop(&mut self) {
        let mut held = self.ledger.held();
        held.bytes -= self.bytes.len();
        held.messages.remove(&self.number);
    }
}

/// The messages that a buffer held at one moment.
pub(crate) struct Flush(Usage, u64);

impl Flush {
    pub(crate) fn is_done(&self) -> bool {
        self.0.held().messages.first().is_none_or(|&oldest| oldest >= self.1)
    }
}

impl Engine {
    /// The communicator's own buffer if it has one. Groups do not record their session, so any
    /// session's serves every communicator but the predefined two.
    fn buffer_for(&self, comm: CommId) -> Option<&Attached> {
        let own = self.attached.get(&BufferOwner::Comm(comm));
        let is_predefined = [CommId::WORLD, CommId::SELF].contains(&comm);
        let last =
            if is_predefined { BufferOwner::Process } else { BufferOwner::Session(u64::MAX) };
        let shared = self.attached.range(..=last).map(|(_, buffer)| buffer);
        own.or_else(|| shared.max_by_key(|buffer| buffer.free()))
    }

    /// # Safety
    /// The buffer's memory is alive, and nothing is writing it.
    #[inline(never)]
    pub(crate) unsafe fn send_buffered(
        &mut self,
        comm: CommId,
        to: Rank,
        envelope: Envelope,
        buffer: Buffer,
    ) -> Result<()> {
        let len = buffer.len();
        let ledger = loop {
            let attached = self.buffer_for(comm).ok_or_else(|| {
                Error::new(ErrorClass::Buffer, "a buffered send needs a buffer; attach one first")
            })?;
            let (free, size) = (attached.free(), attached.size);
            if len <= free {
                break attached.ledger.clone();
            }
            if !self.progress() {
                let cause = format_args!(
                    "a buffered send of {len} bytes finds {free} of the attached {size} free; attach more"
                );
                return Err(Error::new(ErrorClass::Buffer, cause));
            }
        };
        let mut held = ledger.held();
        let number = held.next;
        held.next += 1;
        held.bytes += len;
        held.messages.insert(number);
        drop(held);
        // SAFETY: the caller vouches for the memory.
        let deposit = BufferedCopy { bytes: unsafe { buffer.to_vec() }, number, ledger };
        let copy = Buffer::bytes(deposit.bytes.as_ptr(), len);
        // SAFETY: the request keeps the vector, whose bytes do not move with it.
        match unsafe { self.pml.send(to, envelope, copy, Mode::Standard) }? {
            Some(id) => Ok(self.pml.release(id, Box::new(deposit))?),
            None => Ok(()),
        }
    }

    fn flush(&self, owner: BufferOwner) -> Flush {
        let found = self.attached.get(&owner);
        let ledger = found.map(|buffer| buffer.ledger.clone()).unwrap_or_default();
        let next = ledger.held().next;
        Flush(ledger, next)
    }

    /// Returns the address and size. Messages that the buffer holds still leave.
    pub(crate) fn forget_buffer(&mut self, owner: BufferOwner) -> Option<(usize, usize)> {
        let Attached { address, size, .. } = self.attached.remove(&owner)?;
        Some((address, size))
    }
}

impl Runtime {
    /// Lets buffered sends hold `size` bytes. `address` is only kept for the detach.
    pub fn attach_buffer(&self, owner: BufferOwner, address: usize, size: usize) -> Result<()> {
        self.shared.with(|engine| {
            if engine.attached.contains_key(&owner) {
                let cause = "a buffer is attached already; detach it first";
                return Err(Error::new(ErrorClass::Buffer, cause));
            }
            engine.attached.insert(owner, Attached { address, size, ledger: Usage::default() });
            Ok(())
        })
    }

    /// Waits until the messages that are in a buffer now have left.
    pub fn flush_buffer(&self, owner: BufferOwner) {
        let flush = self.shared.with(|engine| engine.flush(owner));
        self.shared.wait(
            || BlockingCall("MPI_Buffer_flush", Awaited::Unknown),
            |_| flush.is_done().then_some(()),
        );
    }

    /// The same as a request.
    pub fn start_flush(&self, owner: BufferOwner) -> Request {
        self.shared.with(|engine| engine.add_special(Special::Flush(engine.flush(owner))))
    }

    /// Flushes, and returns the address and size that were attached.
    pub fn detach_buffer(&self, owner: BufferOwner) -> Option<(usize, usize)> {
        self.shared.wait(
            || BlockingCall("MPI_Buffer_detach", Awaited::Unknown),
            |engine| engine.flush(owner).is_done().then(|| engine.forget_buffer(owner)),
        )
    }

    /// Detaches without waiting, for an owner that ends.
    pub fn abandon_buffer(&self, owner: BufferOwner) {
        self.shared.with(|engine| engine.forget_buffer(owner));
    }
}
