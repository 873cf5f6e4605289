//! What a program attaches to a communicator or a window on one rank: values, a name and hints.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::sync::Arc;

use ironrail_core::{Callbacks, Info, Object, ObjectKind, Runtime, Value};

use crate::window::Window;
use crate::{Communicator, Error, ErrorClass, Mpi, Plain, Result};

/// Names a value of type `T` on each communicator and window, so that a library can keep its state
/// there.
///
/// A value is dropped when it is replaced or removed, or with what it is attached to.
pub struct Key<'mpi, T> {
    runtime: &'mpi Runtime,
    for_communicators: i32,
    for_windows: i32,
    value: PhantomData<fn(T) -> T>,
}

/// Whether a duplicate shares the value.
struct Inherited(bool);

impl Callbacks for Inherited {
    fn copy(&self, _: Object, _: i32, value: &Value) -> Result<Option<Value>> {
        Ok(self.0.then(|| value.clone()))
    }

    fn delete(&self, _: Object, _: i32, _: &Value) -> Result<()> {
        Ok(())
    }
}

impl<'mpi, T: Send + Sync + 'static> Key<'mpi, T> {
    fn create(mpi: &'mpi Mpi, inherited: bool) -> Self {
        let runtime = mpi.runtime();
        let [for_communicators, for_windows] = [ObjectKind::Communicator, ObjectKind::Window]
            .map(|kind| runtime.create_key(kind, Arc::new(Inherited(inherited))));
        Self { runtime, for_communicators, for_windows, value: PhantomData }
    }

    /// A key whose values no other communicator inherits.
    pub fn new(mpi: &'mpi Mpi) -> Self {
        Self::create(mpi, false)
    }

    /// A key whose values a communicator's duplicates share.
    pub fn inherited(mpi: &'mpi Mpi) -> Self {
        Self::create(mpi, true)
    }
}

impl<T> Key<'_, T> {
    fn slot<'a>(&self, runtime: &'a Runtime, object: Object) -> Result<Slot<'a>> {
        if !std::ptr::eq(runtime, self.runtime) {
            return Err(Error::new(ErrorClass::Keyval, "the key was made by another rank"));
        }
        let is_window = object.kind == ObjectKind::Window;
        Ok(Slot {
            runtime,
            object,
            key: if is_window { self.for_windows } else { self.for_communicators },
        })
    }
}

impl<T> Drop for Key<'_, T> {
    fn drop(&mut self) {
        // The keys are live, so this cannot fail.
        let _ = self.runtime.free_key(ObjectKind::Communicator, self.for_communicators);
        let _ = self.runtime.free_key(ObjectKind::Window, self.for_windows);
    }
}

/// Where one object keeps its value of one key.
struct Slot<'a> {
    runtime: &'a Runtime,
    object: Object,
    key: i32,
}

impl Slot<'_> {
    fn get<T: Send + Sync + 'static>(self) -> Result<Option<Arc<T>>> {
        Ok(match self.runtime.attribute(self.object, self.key)? {
            Some(Value::Shared(value)) => value.downcast().ok(),
            _ => None,
        })
    }

    fn set(self, value: impl Send + Sync + 'static) -> Result<()> {
        self.runtime.set_attribute(self.object, self.key, Value::Shared(Arc::new(value)))
    }

    fn remove(self) -> Result<()> {
        self.runtime.delete_attribute(self.object, self.key)
    }
}

fn pairs(hints: Info) -> Vec<(String, String)> {
    let text = |text: &CStr| text.to_string_lossy().into();
    hints.keys().filter_map(|key| Some((text(key), text(hints.get(key)?)))).collect()
}

fn hint(key: &str, value: &str) -> Result<Info> {
    let text = |text| {
        CString::new(text)
            .map_err(|_| Error::new(ErrorClass::Arg, "a hint may not hold a zero byte"))
    };
    let mut hints = Info::default();
    hints.set(&text(key)?, &text(value)?);
    Ok(hints)
}

impl Communicator<'_> {
    fn slot<T>(&self, key: &Key<'_, T>) -> Result<Slot<'_>> {
        self.runtime.rank_and_size(self.id)?;
        key.slot(self.runtime, Object::comm(self.id))
    }

    /// The value under a key.
    pub fn attribute<T: Send + Sync + 'static>(&self, key: &Key<'_, T>) -> Result<Option<Arc<T>>> {
        self.slot(key)?.get()
    }

    /// Sets or replaces the value under a key.
    pub fn set_attribute<T: Send + Sync + 'static>(
        &self,
        key: &Key<'_, T>,
        value: T,
    ) -> Result<()> {
        self.slot(key)?.set(value)
    }

    /// Removes the value under a key, if there is one.
    pub fn remove_attribute<T>(&self, key: &Key<'_, T>) -> Result<()> {
        self.slot(key)?.remove()
    }

    /// Its name, which is empty for a new communicator.
    pub fn name(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.runtime.name(self.id)?).into())
    }

    /// Names it, on this rank alone.
    pub fn set_name(&self, name: &str) -> Result<()> {
        self.runtime.set_name(self.id, name.as_bytes())
    }

    /// The hints that it knows, with their values.
    pub fn hints(&self) -> Result<Vec<(String, String)>> {
        self.runtime.hints(self.id).map(pairs)
    }

    /// Gives it a hint, such as `mpi_assert_no_any_tag`. One that it does not know is ignored, as
    /// the standard says.
    pub fn set_hint(&self, key: &str, value: &str) -> Result<()> {
        self.runtime.set_hints(self.id, &hint(key, value)?)
    }
}

impl<T: Plain> Window<'_, T> {
    fn slot<V>(&self, key: &Key<'_, V>) -> Result<Slot<'_>> {
        key.slot(self.runtime, Object::window(self.id()))
    }

    /// The value under a key.
    pub fn attribute<V: Send + Sync + 'static>(&self, key: &Key<'_, V>) -> Result<Option<Arc<V>>> {
        self.slot(key)?.get()
    }

    /// Sets or replaces the value under a key.
    pub fn set_attribute<V: Send + Sync + 'static>(
        &self,
        key: &Key<'_, V>,
        value: V,
    ) -> Result<()> {
        self.slot(key)?.set(value)
    }

    /// Removes the value under a key, if there is one.
    pub fn remove_attribute<V>(&self, key: &Key<'_, V>) -> Result<()> {
        self.slot(key)?.remove()
    }

    /// Its name, which is empty for a new window.
    pub fn name(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.runtime.window_name(self.id())?).into())
    }

    /// Names it, on this rank alone.
    pub fn set_name(&self, name: &str) -> Result<()> {
        self.runtime.set_window_name(self.id(), name.as_bytes())
    }

    /// The hints that it knows, with their values.
    pub fn hints(&self) -> Result<Vec<(String, String)>> {
        self.runtime.window_hints(self.id()).map(pairs)
    }

    /// Gives it a hint, such as `accumulate_ordering`. One that it does not know is ignored.
    pub fn set_hint(&self, key: &str, value: &str) -> Result<()> {
        self.runtime.set_window_hints(self.id(), hint(key, value)?)
    }
}
