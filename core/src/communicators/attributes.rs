//! Values that a program attaches to objects of any kind, under keys that it has made.
//!
//! They have a lock of their own, which is never held while a callback runs or a value is dropped.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard, PoisonError};

use super::attribute_table::{Attributes, FIRST_KEY, Found, Key};
use crate::{Callbacks, CommId, Object, ObjectKind, Result, Runtime, Value};

impl Runtime {
    /// What `step` returns is dropped after the lock.
    fn with_attributes<T>(&self, step: impl FnOnce(&mut Attributes) -> T) -> T {
        let mut attributes: MutexGuard<_> =
            self.attributes.lock().unwrap_or_else(PoisonError::into_inner);
        step(&mut attributes)
    }

    /// Makes a key for objects of one kind.
    pub fn create_key(&self, kind: ObjectKind, callbacks: Arc<dyn Callbacks>) -> i32 {
        self.with_attributes(|all| {
            let numbers = (all.last_key.max(FIRST_KEY)..i32::MAX).skip(1).chain(FIRST_KEY..);
            let key = { numbers }.find(|key| !all.keys.contains_key(key)).expect("it has no end");
            all.last_key = key;
            all.keys.insert(key, Key { kind, callbacks, uses: 0, freed: false });
            key
        })
    }

    /// Gives up a key. It works for as long as an attribute has it.
    pub fn free_key(&self, kind: ObjectKind, key: i32) -> Result<()> {
        self.with_attributes(|all| {
            all.key(kind, key)?.freed = true;
            all.forget_if_unused(key);
            Ok(())
        })
    }

    /// An attribute's value.
    pub fn attribute(&self, object: Object, key: i32) -> Result<Option<Value>> {
        Ok(self.with_attributes(|all| all.find(object, key))?.map(|(_, value)| value))
    }

    /// Runs the delete callback on a claimed value, and gives the claim up if that fails.
    fn call_delete(&self, object: Object, key: i32, claimed: Found) -> Result<()> {
        let Some((callbacks, value)) = claimed else { return Ok(()) };
        callbacks.delete(object, key, &value).inspect_err(|_| {
            self.with_attributes(|all| all.entry(object, key).map(|it| it.is_claimed = false));
        })
    }

    /// Sets an attribute, after deleting the value that it had.
    pub fn set_attribute(&self, object: Object, key: i32, value: Value) -> Result<()> {
        // Another thread may set one more while the callback runs.
        loop {
            let (claimed, _old) = self.with_attributes(|all| match all.claim(object, key)? {
                None => all.attach(object, key, &value).map(|old| (None, old)),
                claimed => Ok((claimed, None)),
            })?;
            if claimed.is_none() {
                return Ok(());
            }
            self.call_delete(object, key, claimed)?;
        }
    }

    /// Deletes an attribute, if the object has it.
    pub fn delete_attribute(&self, object: Object, key: i32) -> Result<()> {
        self.call_delete(object, key, self.with_attributes(|all| all.claim(object, key))?)?;
        self.with_attributes(|all| {
            all.entry(object, key).filter(|found| found.is_claimed)?;
            all.detach(object, key)
        });
        Ok(())
    }

    fn newest_key(&self, object: Object) -> Option<i32> {
        self.with_attributes(|all| Some(*all.order.get(&object)?.last_key_value()?.1))
    }

    /// Deletes all of an object's attributes, newest first. It stops at a callback that fails.
    pub fn delete_attributes(&self, object: Object) -> Result<()> {
        while let Some(key) = self.newest_key(object) {
            self.delete_attribute(object, key)?;
        }
        Ok(())
    }

    /// The same for an object that ends whatever the callbacks say. Returns their first error.
    pub(crate) fn discard_attributes(&self, object: Object) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(key) = self.newest_key(object) {
            outcome = outcome.and(self.delete_attribute(object, key));
            self.with_attributes(|all| all.detach(object, key));
        }
        outcome
    }

    /// Gives a new object what the callbacks make of another's attributes. If one fails, it has none.
    pub fn copy_attributes(&self, from: Object, to: Object) -> Result<()> {
        let present: Vec<_> = self.with_attributes(|all| {
            all.order.get(&from).into_iter().flat_map(BTreeMap::values).copied().collect()
        });
        let copied = present.into_iter().try_for_each(|key| {
            // An earlier callback may have deleted this one.
            if let Ok(Some((callbacks, value))) = self.with_attributes(|all| all.find(from, key))
                && let Some(copy) = callbacks.copy(from, key, &value)?
            {
                self.with_attributes(|all| all.attach(to, key, &copy))?;
            }
            Ok(())
        });
        copied.inspect_err(|_| drop(self.discard_attributes(to)))
    }

    /// The first step of finalizing, during which callbacks may still use all of MPI.
    pub fn delete_predefined_attributes(&self) -> Result<()> {
        let discard =
            |comm| self.discard_attributes(Object::comm(comm)).map_err(|error| error.on(comm));
        discard(CommId::SELF).and(discard(CommId::WORLD))
    }
}
