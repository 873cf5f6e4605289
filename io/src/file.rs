//! An open file, and the calls on it that move no data.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::agreement::{agree, agree_on, check_same, same};
use crate::buffer_pool::BufferPool;
use crate::pointers::SharedPointer;
use crate::tuning::Tuning;
use crate::{AccessMode, Class, Component, Error, Facts, Group, Hints, Module, Result, View};

/// One rank's part in an open file.
///
/// All ranks make the *collective* calls, in the same order and one at a time. Those take arguments as results, so
/// that a rank whose own are bad still takes part, and the call fails on all ranks.
pub struct File {
    pub(crate) name: PathBuf,
    pub(crate) mode: AccessMode,
    pub(crate) group: Arc<dyn Group>,
    pub(crate) module: Box<dyn Module>,
    pub(crate) facts: Facts,
    /// At rank 0, what must be deleted when the file is closed.
    pub(crate) to_delete: Option<(Arc<dyn Component>, PathBuf)>,
    pub(crate) syncs_on_close: bool,
    pub(crate) state: Mutex<State>,
    /// Whether this rank has changed the file since it last synced.
    pub(crate) is_dirty: AtomicBool,
    /// Held with the group's lock, which is the rank's and not a thread's.
    pub(crate) atomic_turn: Mutex<()>,
    pub(crate) pool: BufferPool,
}

pub(crate) struct State {
    pub(crate) view: Arc<View>,
    pub(crate) tuning: Arc<Tuning>,
    pub(crate) is_atomic: bool,
    /// In etypes.
    pub(crate) pointer: u64,
    pub(crate) shared: SharedPointer,
}

impl File {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Names the action and the file in an error.
    pub(crate) fn naming<T>(&self, action: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        call().map_err(|error| error.during(action, &self.name))
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        let refusal = || Error::new(Class::READ_ONLY, "it was opened with MPI_MODE_RDONLY");
        self.mode.writes().then_some(()).ok_or_else(refusal)
    }

    pub(crate) fn check_seekable(&self) -> Result<()> {
        let refusal =
            || Error::new(Class::UNSUPPORTED_OPERATION, "it was opened with MPI_MODE_SEQUENTIAL");
        (!self.mode.contains(AccessMode::SEQUENTIAL)).then_some(()).ok_or_else(refusal)
    }

    /// The name by which it was opened.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The mode in which it was opened.
    pub fn mode(&self) -> AccessMode {
        self.mode
    }

    /// The present view.
    pub fn view(&self) -> Arc<View> {
        self.state().view.clone()
    }

    /// The hints as they were given, to which more can be added.
    pub fn hints(&self) -> Hints {
        self.state().tuning.asked.clone()
    }

    /// The keys and values of the hints that are in effect.
    pub fn effective_hints(&self) -> Vec<(&'static str, String)> {
        self.state().tuning.effective.pairs().collect()
    }

    /// Whether accesses are atomic.
    pub fn is_atomic(&self) -> bool {
        self.state().is_atomic
    }

    /// The length in bytes.
    pub fn size(&self) -> Result<u64> {
        self.naming("get the size of", || Ok(self.module.size()?))
    }

    /// Collective. Replaces the hints.
    pub fn set_hints(&self, hints: Result<Hints>) -> Result<()> {
        self.naming("set the hints of", || self.retune(agree(&*self.group, hints, &mut [])?))
    }

    fn retune(&self, mut hints: Hints) -> Result<()> {
        let (before, mut first) = (self.hints(), hints.clone());
        self.group.broadcast(bytemuck::cast_slice_mut(&mut first.0), 0)?;
        hints.follow(&first);
        hints.keep_settled(&before);
        if hints != before {
            self.module.advise(&hints);
            let tuning = Tuning::new(hints, &self.facts, &*self.group);
            self.state().tuning = Arc::new(tuning);
        }
        Ok(())
    }

    /// Collective. Replaces the view and the hints, and sets both pointers to 0. Without a displacement, the view
    /// begins where the shared pointer stands. `representation` is a number that all ranks must give alike.
    pub fn set_view(
        &self,
        given: Result<(Option<i64>, View, Hints)>,
        representation: u64,
    ) -> Result<()> {
        let is_sequential = self.mode.contains(AccessMode::SEQUENTIAL);
        let checked = given.and_then(|(displacement, view, hints)| match displacement {
            Some(displacement) if !is_sequential => Ok((view.at(displacement)?, hints)),
            None if is_sequential => Ok((view, hints)),
            _ => Err(Error::new(
                Class::ARG,
                "the displacement must be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL, and only then",
            )),
        });
        self.naming("set the view of", || {
            let has_hints = checked.as_ref().is_ok_and(|(_, hints)| *hints != self.hints());
            let ([low, high], has_moved) = (same(representation), self.state().shared.has_moved);
            let mut values = [low, high, has_hints.into(), has_moved.into()];
            let (mut view, hints) = agree(&*self.group, checked, &mut values)?;
            check_same(&*self.group, &values, "the data representation")?;
            let position = self.settle_shared_pointer(values[3] != 0)?;
            if is_sequential {
                let placed =
                    self.view().byte_offset(position).and_then(|start| view.at(start as i64));
                view = agree(&*self.group, placed, &mut [])?;
            }
            if values[2] != 0 {
                self.retune(hints)?;
            }
            let mut state = self.state();
            (state.view, state.pointer) = (Arc::new(view), 0);
            state.shared.set(0);
            Ok(())
        })
    }

    /// Collective. Makes accesses atomic, or not. The group's lock must be usable before the next one.
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        self.naming("set the atomicity of", || {
            let agreed = agree_on(&*self.group, Ok(is_atomic.into()), "the flag")?;
            self.state().is_atomic = agreed != 0;
            Ok(())
        })
    }

    /// Collective. Cuts or extends the file.
    pub fn set_size(&self, size: i64) -> Result<()> {
        self.naming("resize", || self.resize(size, |size| self.module.set_size(size)))
    }

    /// Collective. Reserves storage for the first bytes, and extends the file to them.
    pub fn preallocate(&self, size: i64) -> Result<()> {
        self.naming("reserve space for", || self.resize(size, |size| self.module.preallocate(size)))
    }

    fn resize(&self, size: i64, change: impl FnOnce(u64) -> std::io::Result<()>) -> Result<()> {
        let negative = |_| Error::new(Class::ARG, format_args!("the size is {size}"));
        let size = u64::try_from(size).map_err(negative);
        let size = self.check_writable().and(self.check_seekable()).and(size);
        let size = agree_on(&*self.group, size, "the size")?;
        let is_first = self.group.rank() == 0;
        self.is_dirty.fetch_or(is_first, Relaxed);
        let changed = if is_first { change(size) } else { Ok(()) };
        agree(&*self.group, changed.map_err(Error::from), &mut [])
    }

    pub(crate) fn sync_alone(&self) -> Result<()> {
        if self.is_dirty.swap(false, Acquire) {
            self.module.sync().inspect_err(|_| self.is_dirty.store(true, Relaxed))?;
        }
        Ok(())
    }

    /// Collective. Brings all ranks' writes to the storage device. `earlier` is a failure that nobody has heard of.
    pub fn sync(&self, earlier: Result<()>) -> Result<()> {
        agree(&*self.group, earlier.and(self.naming("sync", || self.sync_alone())), &mut [])
    }
}
