//! A message whose parts several threads fill.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ironrail_core::{Address, Runtime};

use crate::flight::Flight;
use crate::{Communicator, Destination, Error, ErrorClass, Plain, Result, Source, Status, plain};

/// What both ends keep. The vector never moves or changes its length.
struct Channel<'mpi, T> {
    flight: Flight<'mpi>,
    first: *mut T,
    /// `None` only while it is being dropped.
    values: Option<Vec<T>>,
    partitions: usize,
    partition_len: usize,
}

// SAFETY: `first` points into `values`.
unsafe impl<T: Plain> Send for Channel<'_, T> {}

impl<T> Channel<'_, T> {
    fn start(&mut self) -> Result<()> {
        let Flight { runtime, handle, .. } = self.flight;
        // SAFETY: the channel shows the program only those partitions that the engine is not using.
        unsafe { runtime.start_persistent(handle) }?;
        self.flight = Flight::new(runtime, handle);
        Ok(())
    }

    fn partition(&self, index: usize) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(
            self.first.wrapping_add(index * self.partition_len),
            self.partition_len,
        )
    }
}

impl<T> Drop for Channel<'_, T> {
    fn drop(&mut self) {
        // The engine refuses during a round, and may then go on using the memory.
        if self.flight.runtime.free_any(&mut self.flight.handle).is_err() {
            std::mem::forget(self.values.take());
        }
    }
}

/// The sending end of a partitioned message. Dropping it during a round leaks its vector.
#[must_use]
pub struct PartitionedSend<'mpi, T: Plain> {
    channel: Channel<'mpi, T>,
    ready: Vec<AtomicBool>,
}

/// The receiving end. Dropping it during a round leaks its vector.
#[must_use]
pub struct PartitionedReceive<'mpi, T: Plain>(Channel<'mpi, T>);

/// One partition of a send, for any thread to fill.
pub struct Partition<'send, T> {
    /// Not a reference, which would claim the memory for all of `ready`, during which it is sent.
    values: *mut [T],
    _lent: PhantomData<&'send mut [T]>,
    runtime: &'send Runtime,
    handle: ironrail_core::Request,
    index: usize,
    ready: &'send AtomicBool,
}

// SAFETY: `values` stands for a `&mut [T]`.
unsafe impl<T: Send> Send for Partition<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Partition<'_, T> {}

/// Sends and receives with one peer and tag pair off in the order in which they were made. The two ends
/// need not agree on the number of partitions. `mpi_check_types` does not cover them.
impl<'mpi> Communicator<'mpi> {
    fn channel<T: Plain>(
        &self,
        mut values: Vec<T>,
        partitions: usize,
        peer: Address,
        sends: bool,
    ) -> Result<Channel<'mpi, T>> {
        let (first, count) = (values.as_mut_ptr(), values.len());
        if !(1..=i32::MAX as usize).contains(&partitions) || !count.is_multiple_of(partitions) {
            return Err(Error::new(
                ErrorClass::Count,
                format_args!("{count} values do not make {partitions} equal partitions"),
            ));
        }
        let handle =
            self.runtime.partitioned(peer, plain::buffer(first, count), partitions, sends)?;
        let flight = Flight::idle(self.runtime, handle);
        Ok(Channel {
            flight,
            first,
            values: Some(values),
            partitions,
            partition_len: count / partitions,
        })
    }

    /// Prepares a send of `values` in equal partitions, which can be started many times.
    ///
    /// ```
    /// let mpi = ironrail::init()?;
    /// let me = mpi.self_comm();
    /// let mut send = me.partitioned_send(vec![0usize; 4], 2, 0, 0)?;
    /// let mut receive = me.partitioned_recv(vec![0usize; 4], 1, 0, 0)?;
    /// receive.start()?;
    /// let partitions = send.start()?;
    /// std::thread::scope(|threads| {
    ///     for (index, mut partition) in partitions.into_iter().enumerate() {
    ///         threads.spawn(move || {
    ///             partition.fill(index);
    ///             partition.ready()
    ///         });
    ///     }
    /// });
    /// send.wait()?;
    /// assert_eq!(receive.wait()?.0, [0, 0, 1, 1]);
    /// # Ok::<(), ironrail::Error>(())
    /// ```
    pub fn partitioned_send<T: Plain>(
        &self,
        values: Vec<T>,
        partitions: usize,
        to: impl Destination,
        tag: u32,
    ) -> Result<PartitionedSend<'mpi, T>> {
        let channel = self.channel(values, partitions, self.address(to, tag)?, true)?;
        Ok(PartitionedSend { channel, ready: (0..partitions).map(|_| true.into()).collect() })
    }

    /// Prepares the matching receive. Its source cannot be [`ANY`](crate::ANY).
    pub fn partitioned_recv<T: Plain>(
        &self,
        values: Vec<T>,
        partitions: usize,
        from: impl Source,
        tag: u32,
    ) -> Result<PartitionedReceive<'mpi, T>> {
        self.channel(values, partitions, self.address(from, tag)?, false).map(PartitionedReceive)
    }
}

impl<T: Plain> PartitionedSend<'_, T> {
    /// Starts a round, and lends out its partitions. The last round must have been waited for.
    pub fn start(&mut self) -> Result<Vec<Partition<'_, T>>> {
        self.channel.start()?;
        let Flight { runtime, handle, .. } = self.channel.flight;
        let lend = |(index, ready): (usize, _)| Partition {
            values: self.channel.partition(index),
            _lent: PhantomData,
            runtime,
            handle,
            index,
            ready,
        };
        self.ready.iter().for_each(|ready| ready.store(false, Relaxed));
        Ok(self.ready.iter().enumerate().map(lend).collect())
    }

    /// Takes the remaining partitions as ready, and waits until the round is over.
    pub fn wait(&mut self) -> Result<()> {
        let Flight { runtime, handle, .. } = self.channel.flight;
        let remaining = (0..).zip(&self.ready).filter(|(_, ready)| !ready.swap(true, Relaxed));
        // SAFETY: this borrows what the partitions borrowed, so none is left.
        unsafe { runtime.mark_ready(handle, remaining.map(|(index, _)| index)) }?;
        self.channel.flight.wait().map(drop)
    }
}

impl<T> Partition<'_, T> {
    /// Lets it be sent.
    pub fn ready(self) -> Result<()> {
        self.ready.store(true, Relaxed);
        // SAFETY: this was the only way to write the partition.
        unsafe { self.runtime.mark_ready(self.handle, [self.index as i32].into_iter()) }
    }
}

impl<T> Deref for Partition<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: partitions are disjoint, and the engine reads none before it is given up.
        unsafe { &*self.values }
    }
}

impl<T> DerefMut for Partition<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { &mut *self.values }
    }
}

impl<T: Plain> PartitionedReceive<'_, T> {
    /// Starts a round. The last one must have been waited for.
    pub fn start(&mut self) -> Result<()> {
        self.0.start()
    }

    /// Polls once, and gives a partition if it has arrived.
    pub fn arrived(&self, index: usize) -> Result<Option<&[T]>> {
        let number = index.min(self.0.partitions) as i32;
        let has_arrived = self.0.flight.runtime.has_arrived(self.0.flight.handle, number)?;
        // SAFETY: the index was checked, and the engine is done with the partition until the next round.
        Ok(has_arrived.then(|| unsafe { &*self.0.partition(index) }))
    }

    /// Waits until the round is over, and gives all the values.
    pub fn wait(&mut self) -> Result<(&[T], Status)> {
        let status = self.0.flight.wait()?;
        Ok((self.0.values.as_deref().unwrap_or_default(), status))
    }
}
