//! Non-blocking operations on borrowed buffers.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::collective::{Collective, Inputs, Outputs};
use crate::flight::Flight;
use crate::parked::Parked;
use crate::request::sealed::Flies;
use crate::{
    Borrowed, Communicator, Data, DataMut, Destination, Error, Mode, Result, Source, Status, Tag,
};

/// How long a failed scope waits for its operations.
const GRACE: Duration = Duration::from_secs(10);

enum Slot<'mpi> {
    Taken(Flight<'mpi>),
    /// With the next vacant one.
    Vacant(usize),
}

/// Starts operations that borrow their buffers until [`Communicator::scope`] returns.
pub struct Scope<'scope, 'env: 'scope> {
    comm: &'env Communicator<'env>,
    /// Here and not in the handles, which may be forgotten.
    slots: RefCell<SmallVec<[Slot<'env>; 8]>>,
    /// The first vacant slot, or their number.
    vacancy: Cell<usize>,
    /// Whether it has started a reduction with a closure.
    has_closures: Cell<bool>,
    /// A shorter `'scope` would let a buffer die before the scope's end.
    _invariant: PhantomData<&'scope mut &'scope ()>,
}

/// An operation in a [`Scope`], which is also a future. If it is dropped, the operation goes on, and the
/// scope waits for it.
pub struct Scoped<'scope, 'env, D> {
    scope: &'scope Scope<'scope, 'env>,
    slot: usize,
    /// `None` once it has been given back, and the slot with it.
    data: Option<Parked<D>>,
}

impl Communicator<'_> {
    /// Runs `body`, and then waits for every operation that it has started in the scope.
    ///
    /// If `body` fails or panics, they are cancelled as far as they can be. One that has still not ended
    /// after ten seconds ends the job, since its buffer can be neither given back nor kept.
    ///
    /// ```
    /// ironrail::run(|mpi| {
    ///     let world = mpi.world();
    ///     let (rank, size) = (world.rank(), world.size());
    ///     let mut row = [0.0, 1.5, 2.5];
    ///     let (halo, inner) = row.split_at_mut(1);
    ///     let sum: f64 = world.scope(|scope| {
    ///         scope.irecv(halo, (rank + size - 1) % size, 0)?;
    ///         scope.isend(&inner[1..], (rank + 1) % size, 0)?;
    ///         Ok(inner.iter().sum())
    ///     })?;
    ///     assert_eq!((sum, row[0]), (4.0, 2.5));
    ///     Ok::<_, ironrail::Error>(())
    /// })?;
    /// # Ok::<(), ironrail::Error>(())
    /// ```
    pub fn scope<'env, T>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<T>,
    ) -> Result<T> {
        let scope = Scope {
            comm: self,
            slots: RefCell::default(),
            vacancy: Cell::new(0),
            has_closures: Cell::new(false),
            _invariant: PhantomData,
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| body(&scope)));
        let mut slots = scope.slots.borrow_mut();
        let flights = slots.iter_mut().filter_map(|slot| match slot {
            Slot::Taken(flight) => Some(flight),
            Slot::Vacant(_) => None,
        });
        match outcome {
            // Every one is waited for, even after an error.
            Ok(Ok(value)) => flights
                .map(|flight| flight.wait().map(drop))
                .fold(Ok(()), Result::and)
                .map(|()| value)
                .inspect(|_| {
                    if scope.has_closures.get() {
                        self.runtime.drop_retired_closures()
                    }
                }),
            Ok(Err(error)) => {
                call_off(flights.collect(), Some(&error));
                Err(error)
            }
            Err(payload) => {
                call_off(flights.collect(), None);
                panic::resume_unwind(payload)
            }
        }
    }
}

#[cold]
fn call_off(mut flights: Vec<&mut Flight<'_>>, error: Option<&Error>) {
    // A collective refuses.
    flights.iter().for_each(|flight| drop(flight.cancel()));
    let deadline = Instant::now() + GRACE;
    for flight in &mut flights {
        while matches!(flight.test(), Ok(None)) {
            if Instant::now() > deadline {
                let (rank, cause) =
                    (flight.runtime.rank(), error.map_or("a panic".into(), Error::to_string));
                let _ = writeln!(
                    io::stderr(),
                    "ironrail: rank {rank}: a scope cannot call off its operations after {cause}"
                );
                flight.runtime.abort_process(1);
            }
            std::thread::yield_now();
        }
    }
}

impl<'scope, 'env> Scope<'scope, 'env> {
    #[inline]
    fn keep<D>(&'scope self, flight: Flight<'env>, data: Parked<D>) -> Scoped<'scope, 'env, D> {
        let (mut slots, slot) = (self.slots.borrow_mut(), self.vacancy.get());
        if let Some(&Slot::Vacant(next)) = slots.get(slot) {
            slots[slot] = Slot::Taken(flight);
            self.vacancy.set(next);
        } else {
            slots.push(Slot::Taken(flight));
            self.vacancy.set(slot + 1);
        }
        Scoped { scope: self, slot, data: Some(data) }
    }

    /// Starts a send.
    pub fn isend<D: Data + Borrowed + 'scope>(
        &'scope self,
        data: D,
        to: impl Destination,
        tag: u32,
    ) -> Result<Scoped<'scope, 'env, D>> {
        self.isend_with(Mode::Standard, data, to, tag)
    }

    /// Starts a send in any mode.
    pub fn isend_with<D: Data + Borrowed + 'scope>(
        &'scope self,
        mode: Mode,
        data: D,
        to: impl Destination,
        tag: u32,
    ) -> Result<Scoped<'scope, 'env, D>> {
        let (to, mut data) = (self.comm.address(to, tag)?, Parked::new(data));
        // SAFETY: the memory is borrowed for the whole scope, at whose end every flight is over.
        let flight = unsafe { Flight::send(self.comm.runtime, to, mode, data.get()) }?;
        Ok(self.keep(flight, data))
    }

    /// Starts a receive.
    pub fn irecv<D: DataMut + Borrowed + 'scope>(
        &'scope self,
        data: D,
        from: impl Source,
        tag: impl Tag,
    ) -> Result<Scoped<'scope, 'env, D>> {
        let (from, mut data) = (self.comm.address(from, tag)?, Parked::new(data));
        // SAFETY: as for a send; and the handle shows the memory to nobody until the flight is over.
        let flight = unsafe { Flight::receive(self.comm.runtime, from, data.get()) }?;
        Ok(self.keep(flight, data))
    }

    /// Starts a collective. Its handle gives back the input and the output.
    pub fn start<I, O>(
        &'scope self,
        mut collective: Collective<I, O>,
    ) -> Result<Scoped<'scope, 'env, (I, O)>>
    where
        I: Inputs + Borrowed + 'scope,
        O: Outputs + Borrowed + 'scope,
    {
        let Communicator { runtime, id, .. } = *self.comm;
        let closure = collective.closure.take();
        let (call, buffers) = collective.park()?;
        // SAFETY: as for a receive.
        let handle = unsafe { runtime.start_collective(id, call) }?;
        if let Some(closure) = closure {
            self.has_closures.set(true);
            runtime.retire_closure(closure);
        }
        Ok(self.keep(Flight::new(runtime, handle), buffers))
    }
}

impl<'env, D> Scoped<'_, 'env, D> {
    fn with<T>(&self, step: impl FnOnce(&mut Flight<'env>) -> T) -> T {
        match &mut self.scope.slots.borrow_mut()[self.slot] {
            Slot::Taken(flight) if self.data.is_some() => step(flight),
            _ => panic!("an operation was polled after its end"),
        }
    }

    /// The flight is over, whatever the outcome.
    fn end(&mut self, outcome: Result<Status>) -> Result<(D, Status)> {
        self.scope.slots.borrow_mut()[self.slot] =
            Slot::Vacant(self.scope.vacancy.replace(self.slot));
        let data = self.data.take().expect("`with` checked it");
        outcome.map(|status| (data.into_inner(), status))
    }

    /// Waits for completion, and gives the buffer back for the rest of the scope.
    pub fn wait(mut self) -> Result<(D, Status)> {
        let outcome = self.with(Flight::wait);
        self.end(outcome)
    }

    /// Polls once. If this gives a status, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<Option<Status>> {
        self.with(Flight::test)
    }

    /// Tries to cancel a send or receive. Its status then says whether that worked.
    pub fn cancel(&self) -> Result<()> {
        self.with(|flight| flight.cancel())
    }
}

impl<D> Unpin for Scoped<'_, '_, D> {}

impl<D> Future for Scoped<'_, '_, D> {
    type Output = Result<(D, Status)>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        self.with(|flight| flight.poll(task)).map(|outcome| self.end(outcome))
    }
}

impl<D> Flies for Scoped<'_, '_, D> {
    fn with_flight<T>(&self, look: impl FnOnce(&Flight<'_>) -> T) -> T {
        match &self.scope.slots.borrow()[self.slot] {
            Slot::Taken(flight) if self.data.is_some() => look(flight),
            _ => panic!("an operation was waited for after its end"),
        }
    }
}
