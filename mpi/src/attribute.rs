//! What a program attaches to a communicator on one rank: values, a name and hints.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::raw::{Callbacks, Info, Object, ObjectKind, Runtime, Value};
use crate::{Communicator, Error, ErrorClass, Mpi, Result};

/// Names a value of type `T` on each communicator, so that a library can keep its state there.
///
/// A value is dropped when it is replaced or removed, or with its communicator.
pub struct Key<'mpi, T> {
    runtime: &'mpi Runtime,
    number: i32,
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
        let number = runtime.create_key(ObjectKind::Communicator, Arc::new(Inherited(inherited)));
        Self { runtime, number, value: PhantomData }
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

impl<T> Drop for Key<'_, T> {
    fn drop(&mut self) {
        // The key is live, so this cannot fail.
        let _ = self.runtime.free_key(ObjectKind::Communicator, self.number);
    }
}

impl Communicator<'_> {
    fn object_for<T>(&self, key: &Key<'_, T>) -> Result<Object> {
        if !std::ptr::eq(self.runtime, key.runtime) {
            return Err(Error::new(ErrorClass::Keyval, "the key was made by another rank"));
        }
        self.runtime.rank_and_size(self.id).map(|_| Object::comm(self.id))
    }

    /// The value under a key.
    pub fn attribute<T: Send + Sync + 'static>(&self, key: &Key<'_, T>) -> Result<Option<Arc<T>>> {
        Ok(match self.runtime.attribute(self.object_for(key)?, key.number)? {
            Some(Value::Shared(value)) => value.downcast().ok(),
            _ => None,
        })
    }

    /// Sets or replaces the value under a key.
    pub fn set_attribute<T: Send + Sync + 'static>(
        &self,
        key: &Key<'_, T>,
        value: T,
    ) -> Result<()> {
        self.runtime.set_attribute(
            self.object_for(key)?,
            key.number,
            Value::Shared(Arc::new(value)),
        )
    }

    /// Removes the value under a key, if there is one.
    pub fn remove_attribute<T>(&self, key: &Key<'_, T>) -> Result<()> {
        self.runtime.delete_attribute(self.object_for(key)?, key.number)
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
        let (hints, text) =
            (self.runtime.hints(self.id)?, |text: &CStr| text.to_string_lossy().into());
        Ok(hints.keys().filter_map(|key| Some((text(key), text(hints.get(key)?)))).collect())
    }

    /// Gives it a hint, such as `mpi_assert_no_any_tag`. One that it does not know is ignored, as
    /// the standard says.
    pub fn set_hint(&self, key: &str, value: &str) -> Result<()> {
        let text = |text| {
            CString::new(text)
                .map_err(|_| Error::new(ErrorClass::Arg, "a hint may not hold a zero byte"))
        };
        let mut hints = Info::default();
        hints.set(&text(key)?, &text(value)?);
        self.runtime.set_hints(self.id, &hints)
    }
}
