//! Non-blocking operations, which own their buffers.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::flight::Flight;
use crate::{Error, ErrorClass, Owned, Result, Status};

/// A send or receive under way. It owns its buffer, so no use of it, not even
/// [`mem::forget`](std::mem::forget), can expose memory that is in flight.
///
/// Dropping it never blocks: a send goes on, and a receive is cancelled unless it has its message.
///
/// It is also a future, for any executor. The rank's background thread wakes the task.
///
/// ```
/// let mpi = ironrail::init()?;
/// let me = mpi.self_comm();
/// pollster::block_on(async {
///     let receiving = me.irecv(vec![0u8; 2], 0, 7)?;
///     me.isend(vec![4u8, 2], 0, 7)?.await?;
///     assert_eq!(receiving.await?.0, [4, 2]);
///     Ok::<_, ironrail::Error>(())
/// })?;
/// # Ok::<(), ironrail::Error>(())
/// ```
#[must_use = "a dropped receive is cancelled"]
pub struct Request<'mpi, D: Send + 'static> {
    pub(crate) flight: Flight<'mpi>,
    /// `None` once it has been given back.
    pub(crate) data: Option<D>,
}

impl<'mpi, D: Owned> Request<'mpi, D> {
    /// `begin` may lend the buffer to the flight: its memory does not move, and nobody sees it until
    /// the flight is over. If the request is dropped sooner, the engine takes the buffer.
    #[inline(always)]
    pub(crate) fn begin(
        mut data: D,
        begin: impl FnOnce(&mut D) -> Result<Flight<'mpi>>,
    ) -> Result<Self> {
        Ok(Self { flight: begin(&mut data)?, data: Some(data) })
    }

    fn give_back(&mut self, status: Status) -> (D, Status) {
        (self.data.take().expect("a request was polled after its end"), status)
    }

    /// Waits for completion, and gives the buffer back.
    #[inline]
    pub fn wait(mut self) -> Result<(D, Status)> {
        self.flight.wait().map(|status| self.give_back(status))
    }

    /// Polls once. If this gives a status, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<Option<Status>> {
        self.flight.test()
    }

    /// Tries to cancel the operation. Its status then says whether that worked.
    pub fn cancel(&self) -> Result<()> {
        self.flight.cancel()
    }
}

impl<D: Owned> Unpin for Request<'_, D> {}

impl<D: Owned> Future for Request<'_, D> {
    type Output = Result<(D, Status)>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        self.flight.poll(task).map_ok(|status| self.give_back(status))
    }
}

impl<D: Send + 'static> Drop for Request<'_, D> {
    #[inline]
    fn drop(&mut self) {
        self.flight.release(self.data.take());
    }
}

pub(crate) mod sealed {
    pub trait Flies {
        fn with_flight<T>(&self, look: impl FnOnce(&super::Flight<'_>) -> T) -> T;
    }
}

/// An operation under way: a [`Request`], a [`Scoped`](crate::Scoped), a
/// [`Pending`](crate::collective::Pending) or a [`Fetching`](crate::window::Fetching). So is a
/// [`Persistent`](crate::Persistent) or a [`Prepared`](crate::collective::Prepared), which counts as
/// complete between rounds.
pub trait InFlight: sealed::Flies {}
impl<O: sealed::Flies> InFlight for O {}

impl<D: Owned> sealed::Flies for Request<'_, D> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        look(&self.flight)
    }
}

/// Waits until one of the operations is complete, and gives its index; `None` if there are none. Its
/// own `wait` then returns at once. All must belong to one [`Mpi`](crate::Mpi).
pub fn wait_any(operations: &[impl InFlight]) -> Result<Option<usize>> {
    let Some(first) = operations.first() else { return Ok(None) };
    first.with_flight(|first| {
        let handle = |flight: &Flight<'_>| {
            std::ptr::eq(flight.runtime, first.runtime).then_some(flight.handle)
        };
        let handles: Option<Vec<_>> =
            operations.iter().map(|operation| operation.with_flight(handle)).collect();
        let mixed = || Error::new(ErrorClass::Request, "the operations belong to different stacks");
        first.runtime.await_any(&handles.ok_or_else(mixed)?).map(Some)
    })
}
