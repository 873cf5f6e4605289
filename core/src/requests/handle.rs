//! The handle of a request: its kind in bits 28 to 31, and below them its handle among those of the kind.

use ironrail_coll::Run;
use ironrail_handles::Handle;
use ironrail_pml::RequestId;

/// An operation. Its number fits 31 bits, and is its handle in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request(u64);

/// The table that a request is in. There is room for eight.
#[derive(Clone, Copy)]
pub(crate) enum RequestKind {
    /// A send or a receive. It is 0, so that making its handle costs nothing.
    Message,
    /// None: it was complete when it started.
    Finished,
    Persistent,
    Collective,
    Creation,
    OneSided,
    Special,
}

impl Request {
    /// No operation.
    pub const NULL: Self = Self(0x180);
    /// A send that completed when it was started, and so needs no entry in any table.
    pub const SENT: Self = Self::new(RequestKind::Finished, 0);
    /// A receive from [`PROC_NULL`](crate::PROC_NULL).
    pub(crate) const FROM_NOBODY: Self = Self::new(RequestKind::Finished, 1);

    #[inline(always)]
    pub(crate) const fn new(kind: RequestKind, handle: u32) -> Self {
        Self(((kind as u32) << Handle::BITS | handle) as u64)
    }

    /// Its number.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The request with a number. One that was not given out names nothing.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Its handle, if it is of this kind.
    #[inline(always)]
    pub(crate) fn handle_in(self, kind: RequestKind) -> Option<u32> {
        (self.0 >> Handle::BITS == kind as u64).then_some(self.0 as u32 % (1 << Handle::BITS))
    }

    #[inline(always)]
    pub(crate) fn message(id: RequestId) -> Self {
        Self::new(RequestKind::Message, id.to_bits())
    }

    #[inline(always)]
    pub(crate) fn as_message(self) -> Option<RequestId> {
        let handles = u64::from(Handle::LEAST)..1 << Handle::BITS;
        handles.contains(&self.0).then(|| RequestId::from_bits(self.0 as u32))
    }

    #[inline(always)]
    pub(crate) fn collective(run: Run) -> Self {
        Self::new(RequestKind::Collective, run.to_bits())
    }

    #[inline(always)]
    pub(crate) fn as_collective(self) -> Option<Run> {
        self.handle_in(RequestKind::Collective).map(Run::from_bits)
    }
}

/// A request as a caller stores it, so that an array of another ABI's handles is completed in place.
pub trait StoredRequest {
    /// The request.
    fn get(&self) -> Request;
    /// Lets `change` read the request and replace it.
    fn update<T>(&mut self, change: impl FnOnce(&mut Request) -> T) -> T;
}

impl StoredRequest for Request {
    #[inline(always)]
    fn get(&self) -> Request {
        *self
    }

    #[inline(always)]
    fn update<T>(&mut self, change: impl FnOnce(&mut Request) -> T) -> T {
        change(self)
    }
}
