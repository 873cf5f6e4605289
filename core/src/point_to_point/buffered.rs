//! Buffered sends, and the calls that attach, flush and detach their space.

use ironrail_pml::{Envelope, Mode};
use ironrail_rte::Rank;

use super::attached::{Attached, Flush};
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::requests::special::Special;
use crate::{Buffer, BufferOwner, CommId, Error, ErrorClass, Request, Result, Runtime, SessionId};

impl Engine {
    /// The communicator's own buffer if it has one. Groups do not record their session, so any
    /// session's serves every communicator but the predefined two.
    fn buffer_for(&self, comm: CommId) -> Option<&Attached> {
        let own = self.objects.attached.get(&BufferOwner::Comm(comm));
        let is_predefined = [CommId::WORLD, CommId::SELF].contains(&comm);
        let last = if is_predefined {
            BufferOwner::Process
        } else {
            BufferOwner::Session(SessionId(u32::MAX))
        };
        let shared = self.objects.attached.range(..=last).map(|(_, buffer)| buffer);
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
        let copy = loop {
            let attached = self.buffer_for(comm).ok_or_else(|| {
                Error::new(ErrorClass::Buffer, "a buffered send needs a buffer; attach one first")
            })?;
            let (free, size) = (attached.free(), attached.size);
            if len <= free {
                // SAFETY: the caller vouches for the memory.
                break attached.hold(unsafe { buffer.to_vec() });
            }
            if !self.progress() {
                let cause = format_args!(
                    "a buffered send of {len} bytes finds {free} of the attached {size} free; attach more"
                );
                return Err(Error::new(ErrorClass::Buffer, cause));
            }
        };
        let bytes = Buffer::bytes(copy.bytes.as_ptr(), len);
        // SAFETY: the request keeps the vector, whose bytes do not move with it.
        match unsafe { self.worker.pml.send(to, envelope, bytes, Mode::Standard) }? {
            Some(id) => Ok(self.worker.pml.release(id, Box::new(copy))?),
            None => Ok(()),
        }
    }

    fn flush(&self, owner: BufferOwner) -> Flush {
        self.objects.attached.get(&owner).map(Attached::flush).unwrap_or_default()
    }

    /// Returns the address and size. Messages that the buffer holds still leave.
    pub(crate) fn forget_buffer(&mut self, owner: BufferOwner) -> Option<(usize, usize)> {
        let Attached { address, size, .. } = self.objects.attached.remove(&owner)?;
        Some((address, size))
    }
}

impl Runtime {
    /// Lets buffered sends hold `size` bytes. `address` is only kept for the detach.
    pub fn attach_buffer(&self, owner: BufferOwner, address: usize, size: usize) -> Result<()> {
        self.shared.with(|engine| {
            if engine.objects.attached.contains_key(&owner) {
                let cause = "a buffer is attached already; detach it first";
                return Err(Error::new(ErrorClass::Buffer, cause));
            }
            engine.objects.attached.insert(owner, Attached::new(address, size));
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
        self.shared.with(|engine| engine.objects.specials.add(Special::Flush(engine.flush(owner))))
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
