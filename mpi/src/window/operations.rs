//! What an epoch can do. A call that borrows a buffer returns when that is free again; the
//! operation may reach its target only at a flush or at the end of the epoch.

use std::pin::Pin;
use std::slice;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use ironrail_core::{Access, Buffer, Completion, Operation, PROC_NULL, Target};
use ironrail_datatype::{Datatype, Kernel, Op, Primitive};
use ironrail_osc::Update;

use super::Epoch;
use crate::collective::Values;
use crate::collective::op::{Accumulation, Integer};
use crate::data::sealed::{Readable, Writable};
use crate::flight::Flight;
use crate::request::sealed::Flies;
use crate::{Data, DataMut, Destination, Neighbour, Owned, Plain, Request, Result};

static BYTE: LazyLock<Datatype> = LazyLock::new(|| Primitive::Byte.into());

/// Some of a rank's memory in a window. A pair of a rank, or a [`Neighbour`], and an offset is one: there, as
/// many values in a row as this rank's buffer has.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// `None` for a missing neighbour.
    rank: Option<u32>,
    offset: usize,
    layout: Option<(usize, &'a Datatype)>,
}

impl<'a> Place<'a> {
    /// `count` elements of a type, from an offset on.
    pub fn typed(
        rank: impl Destination,
        offset: usize,
        count: usize,
        datatype: &'a Datatype,
    ) -> Self {
        Self { rank: rank.number(PROC_NULL).ok(), offset, layout: Some((count, datatype)) }
    }
}

impl From<(u32, usize)> for Place<'_> {
    fn from((rank, offset): (u32, usize)) -> Self {
        Self { rank: Some(rank), offset, layout: None }
    }
}

impl From<(Neighbour, usize)> for Place<'_> {
    fn from((Neighbour(rank), offset): (Neighbour, usize)) -> Self {
        Self { rank, offset, layout: None }
    }
}

/// An operation under way, which owns its buffer and is also a future. Dropping it waits, which needs nothing of the target's program.
#[must_use]
pub struct Fetching<'window, D: Owned>(Request<'window, D>);

impl<D: Owned> Fetching<'_, D> {
    /// Waits until the buffer is free, and gives it back.
    pub fn wait(mut self) -> Result<D> {
        self.0
            .flight
            .wait()
            .map(|_| self.0.data.take().expect("a request was waited for after its end"))
    }

    /// Polls once. After true, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<bool> {
        Ok(self.0.test()?.is_some())
    }
}

impl<D: Owned> Future for Fetching<'_, D> {
    type Output = Result<D>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(task).map_ok(|(data, _)| data)
    }
}

impl<D: Owned> Flies for Fetching<'_, D> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        self.0.with_flight(look)
    }
}

impl<D: Owned> Drop for Fetching<'_, D> {
    fn drop(&mut self) {
        // The request is live or null, so this cannot fail.
        let _ = self.0.flight.wait();
    }
}

/// An accumulate that stores the target's old values.
fn fetching(kernel: Kernel, operands: Buffer, old: Buffer) -> Access {
    let operands = if kernel.op() == Op::NoOp { Buffer::EMPTY } else { operands };
    Access::Update(Update::Combine(kernel), operands, Some(old))
}

impl<'window, T: Plain> Epoch<'window, T> {
    /// A place for an operation on `len` bytes.
    fn target<'a>(&self, place: Place<'a>, len: usize) -> Result<Target<'a>> {
        let (rank, (count, datatype)) = (
            place.rank.map_or(PROC_NULL, |rank| rank.min(i32::MAX as u32) as i32),
            place.layout.unwrap_or((len, &BYTE)),
        );
        self.check_target(rank)?;
        let displacement = place.offset.min(i64::MAX as usize) as i64;
        Ok(Target { window: self.window.id(), rank, displacement, count, datatype })
    }

    /// Does an operation, up to the point where its buffers are free.
    ///
    /// # Safety
    /// The buffers are borrowed for the call.
    unsafe fn run(&self, access: Access, place: Place<'_>, len: usize) -> Result<()> {
        let runtime = self.window.runtime;
        // SAFETY: the wait below ends the operation's use of the buffers, and an error leaves none.
        self.wait_for(unsafe { runtime.access(access, self.target(place, len)?) }?)
    }

    fn wait_for(&self, operation: Option<Operation>) -> Result<()> {
        if operation.is_none() {
            return Ok(());
        }
        let runtime = self.window.runtime;
        let mut request = runtime.request_for(self.window.id(), operation);
        let status = runtime.complete_one(Completion::Wait, &mut request)?;
        runtime.check(status.expect("a wait ends with a status"))
    }

    /// Writes values to a rank.
    pub fn put<'a>(
        &self,
        data: &(impl Data + Values<T> + ?Sized),
        to: impl Into<Place<'a>>,
    ) -> Result<()> {
        let buffer = data.buffer();
        // SAFETY: `data` lives until the call returns.
        unsafe { self.run(Access::Put(buffer.clone()), to.into(), buffer.len()) }
    }

    /// Reads values of a rank.
    pub fn get<'a>(
        &self,
        data: &mut (impl DataMut + Values<T> + ?Sized),
        from: impl Into<Place<'a>>,
    ) -> Result<()> {
        let buffer = data.buffer_mut();
        // SAFETY: `data` lives until the call returns.
        unsafe { self.run(Access::Get(buffer.clone()), from.into(), buffer.len()) }
    }

    fn start<D: Owned>(
        &self,
        mut data: D,
        access: impl FnOnce(Buffer) -> Access,
        place: Place<'_>,
    ) -> Result<Fetching<'window, D>> {
        let (runtime, buffer) = (self.window.runtime, data.buffer_mut());
        let target = self.target(place, buffer.len())?;
        // SAFETY: the result keeps the buffer, whose memory does not move, until the request is complete.
        let request =
            runtime.request_for(target.window, unsafe { runtime.access(access(buffer), target) }?);
        Ok(Fetching(Request { flight: Flight::new(runtime, request), data: Some(data) }))
    }

    /// Starts a [`put`](Self::put).
    pub fn start_put<'a, D: Owned + Values<T>>(
        &self,
        data: D,
        to: impl Into<Place<'a>>,
    ) -> Result<Fetching<'window, D>> {
        self.start(data, Access::Put, to.into())
    }

    /// Starts a [`get`](Self::get).
    pub fn start_get<'a, D: Owned + Values<T>>(
        &self,
        data: D,
        from: impl Into<Place<'a>>,
    ) -> Result<Fetching<'window, D>> {
        self.start(data, Access::Get, from.into())
    }

    /// Combines values with a rank's, each atomically. It returns once they are on their way, so it
    /// needs no form with a request.
    pub fn accumulate<'a>(
        &self,
        data: &(impl Data + Values<T> + ?Sized),
        to: impl Into<Place<'a>>,
        op: impl Accumulation<T>,
    ) -> Result<()> {
        let buffer = data.buffer();
        // SAFETY: `data` lives until the call returns.
        unsafe {
            self.run(
                Access::Update(Update::Combine(op.kernel()), buffer.clone(), None),
                to.into(),
                buffer.len(),
            )
        }
    }

    /// The same, and stores the values that were there in `old`.
    pub fn get_accumulate<'a>(
        &self,
        data: &(impl Data + Values<T> + ?Sized),
        old: &mut (impl DataMut + Values<T> + ?Sized),
        at: impl Into<Place<'a>>,
        op: impl Accumulation<T>,
    ) -> Result<()> {
        let old = old.buffer_mut();
        // SAFETY: both live until the call returns.
        unsafe { self.run(fetching(op.kernel(), data.buffer(), old.clone()), at.into(), old.len()) }
    }

    /// Starts a [`get_accumulate`](Self::get_accumulate). The result owns `old`; `data` has been read
    /// when this returns.
    pub fn start_get_accumulate<'a, D: Owned + Values<T>>(
        &self,
        data: &(impl Data + Values<T> + ?Sized),
        old: D,
        at: impl Into<Place<'a>>,
        op: impl Accumulation<T>,
    ) -> Result<Fetching<'window, D>> {
        self.start(old, |old| fetching(op.kernel(), data.buffer(), old), at.into())
    }

    /// Combines one value with a rank's, atomically, and returns what was there.
    pub fn fetch_and_op(&self, value: T, at: (u32, usize), op: impl Accumulation<T>) -> Result<T> {
        let mut old = crate::plain::zeroed::<T>();
        self.get_accumulate(&[value], slice::from_mut(&mut old), at, op).map(|()| old)
    }

    /// Stores `new` if a rank's value equals `expected`, atomically, and returns what was there.
    pub fn compare_and_swap(&self, expected: T, new: T, at: (u32, usize)) -> Result<T>
    where
        T: Integer,
    {
        let (operands, mut old) = ([new, expected], [crate::plain::zeroed::<T>()]);
        let access = Access::Update(Update::CompareSwap, operands.buffer(), Some(old.buffer_mut()));
        // SAFETY: both are locals.
        unsafe { self.run(access, at.into(), size_of::<T>()) }.map(|()| old[0])
    }
}
