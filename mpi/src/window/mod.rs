//! One-sided communication: ranks read and write each other's memory, whatever its owner is doing.
//!
//! A [`Window`] owns its memory. Other ranks' is reached through an [`Epoch`]. This rank's own is
//! lent out only by [`Window::local`], which keeps every other rank away meanwhile.
//!
//! ```
//! use ironrail::collective::op::Sum;
//!
//! ironrail::run(|mpi| {
//!     let world = mpi.world();
//!     let mut window = world.allocate_window::<u64>(1)?;
//!     let ticket = window.lock_shared(0)?.fetch_and_op(1, (0, 0), Sum)?;
//!     assert!(ticket < world.size().into());
//!
//!     world.barrier()?;
//!     if world.rank() == 0 {
//!         assert_eq!(window.local()?[0], world.size().into());
//!     }
//!     window.free().map(drop)
//! })?;
//! # Ok::<(), ironrail::Error>(())
//! ```

mod epoch;
mod operations;

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

pub use epoch::{Epoch, Exposure};
pub use operations::{Fetching, Place};

use ironrail_core::{Info, Lock, Memory, Runtime};

use crate::{Communicator, Error, ErrorClass, Group, Plain, Result};

/// Memory of every rank of a communicator, which the others can access. Offsets count in `T`s,
/// which must be `#[repr(C)]` and have no padding.
///
/// Freeing it, or dropping it, waits for all ranks to do so. During a panic it is leaked instead.
pub struct Window<'mpi, T: Plain> {
    pub(crate) runtime: &'mpi Runtime,
    /// `None` once it is freed.
    id: Option<ironrail_core::Window>,
    rank: u32,
    /// The active-target epochs in which others may access this rank without a lock, a bit each.
    /// A guard that is forgotten leaves its bit set.
    exposures: AtomicU8,
    /// The program's vectors that are in the window. They are dropped only once they have left it.
    lent: ManuallyDrop<Vec<Vec<T>>>,
}

impl<'mpi> Communicator<'mpi> {
    fn window<T: Plain>(
        &self,
        memory: Memory,
        unit: usize,
        lent: Vec<Vec<T>>,
    ) -> Result<Window<'mpi, T>> {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= 4096) };
        const { assert!(T::SHAPE.is_dense, "a window's type must be #[repr(C)], with no padding") };
        // SAFETY: the window keeps the vectors until it has been freed.
        let made = unsafe { self.runtime.create_window(self.id, memory, unit, &Info::default()) };
        let id = match made {
            // It may have succeeded at other ranks, which can then write to the vectors.
            Err(error) if error.is_lost_link() => {
                std::mem::forget(lent);
                return Err(error);
            }
            made => made?,
        };
        Ok(Window {
            runtime: self.runtime,
            id: Some(id),
            rank: self.rank(),
            exposures: AtomicU8::new(0),
            lent: ManuallyDrop::new(lent),
        })
    }

    /// Makes a window of each rank's vector, which [`Window::free`] gives back.
    pub fn create_window<T: Plain>(&self, mut values: Vec<T>) -> Result<Window<'mpi, T>> {
        let memory = Memory::Lent(values.as_mut_ptr() as usize, size_of_val(&values[..]));
        self.window(memory, size_of::<T>(), vec![values])
    }

    /// Makes a window with `len` zeroed values at this rank. Within a node this is the faster kind.
    pub fn allocate_window<T: Plain>(&self, len: usize) -> Result<Window<'mpi, T>> {
        self.window(
            Memory::Allocated(len.saturating_mul(size_of::<T>())),
            size_of::<T>(),
            Vec::new(),
        )
    }

    /// The same for ranks of one node, whose parts lie end to end in every rank's address space.
    pub fn allocate_shared_window<T: Plain>(&self, len: usize) -> Result<Window<'mpi, T>> {
        self.window(Memory::Shared(len.saturating_mul(size_of::<T>())), size_of::<T>(), Vec::new())
    }

    /// Makes a window to which ranks [attach](Window::attach) vectors. Its offsets are addresses.
    pub fn dynamic_window<T: Plain>(&self) -> Result<Window<'mpi, T>> {
        self.window(Memory::Dynamic, 1, Vec::new())
    }
}

impl<T: Plain> Window<'_, T> {
    pub(crate) fn id(&self) -> ironrail_core::Window {
        self.id.expect("only freeing takes the handle")
    }

    /// The window's ranks.
    pub fn group(&self) -> Result<Group> {
        self.runtime.window_group(self.id()).map(Group)
    }

    /// A rank's values in this process, or none if they are not mapped here. Others may write them
    /// at any time, so they can only be pointed to.
    pub fn segment(&self, rank: u32) -> Result<*mut [T]> {
        let (address, len, _) =
            self.runtime.window_segment(self.id(), rank.min(i32::MAX as u32) as i32)?;
        Ok(std::ptr::slice_from_raw_parts_mut(address as *mut T, len / size_of::<T>()))
    }

    /// Takes the exclusive lock on this rank's part, which then nobody else can access.
    fn shut_out(&mut self) -> Result<Epoch<'_, T>> {
        if self.exposures.load(Relaxed) != 0 {
            return Err(Error::new(
                ErrorClass::RmaSync,
                "a fence or a post still lets other ranks access this one's memory",
            ));
        }
        self.lock_with(self.rank, Lock::Exclusive)
    }

    /// This rank's own values, under an exclusive lock.
    pub fn local(&mut self) -> Result<Local<'_, T>> {
        let values = self.segment(self.rank)?;
        if !values.is_empty() && !values.cast::<T>().is_aligned() {
            return Err(Error::new(
                ErrorClass::Type,
                "the ranks of a shared window gave it different types",
            ));
        }
        Ok(Local { values, _lock: self.shut_out()? })
    }

    /// Adds a vector to a dynamic window, and returns the offset at which others find it.
    pub fn attach(&mut self, mut values: Vec<T>) -> Result<usize> {
        let address = values.as_mut_ptr() as usize;
        // SAFETY: the window keeps the vector until it is detached.
        unsafe { self.runtime.attach(self.id(), address, size_of_val(&values[..])) }?;
        self.lent.push(values);
        Ok(address)
    }

    /// Takes the vector at an offset out of a dynamic window, once nobody has this rank locked.
    pub fn detach(&mut self, offset: usize) -> Result<Vec<T>> {
        let (runtime, id) = (self.runtime, self.id());
        let lock = self.shut_out()?;
        runtime.detach(id, offset)?;
        lock.close()?;
        let place = self.lent.iter().position(|values| values.as_ptr() as usize == offset);
        Ok(self.lent.swap_remove(place.expect("it was attached")))
    }

    fn release(&mut self) -> Result<Vec<Vec<T>>> {
        let Some(id) = self.id.take() else {
            return Ok(Vec::new());
        };
        self.runtime.free_window(id).map(|()| std::mem::take(&mut *self.lent))
    }

    /// Frees the window, and gives back the vectors that are in it.
    pub fn free(mut self) -> Result<Vec<Vec<T>>> {
        self.release()
    }
}

impl<T: Plain> Drop for Window<'_, T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.release();
        }
    }
}

/// A rank's own part of a window, which no other rank can access while this lives.
///
/// No reference lasts into an epoch:
///
/// ```compile_fail,E0502
/// let mpi = ironrail::init()?;
/// let mut window = mpi.world().allocate_window::<u8>(1)?;
/// let values = window.local()?;
/// let epoch = window.fence()?;
/// assert_eq!(values[0], 0);
/// # Ok::<(), ironrail::Error>(())
/// ```
pub struct Local<'window, T: Plain> {
    values: *mut [T],
    _lock: Epoch<'window, T>,
}

impl<T: Plain> Deref for Local<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the values are mapped and aligned. Other ranks need a lock or an exposure to reach
        // them, and this rank needs the window, which is borrowed.
        if self.values.is_empty() { &[] } else { unsafe { &*self.values } }
    }
}

impl<T: Plain> DerefMut for Local<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        if self.values.is_empty() { &mut [] } else { unsafe { &mut *self.values } }
    }
}
