//! Values that a program attaches to objects of any kind, under keys that it has made.
//!
//! They have a lock of their own, which is never held while a callback runs or a value is dropped.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, MutexGuard, PoisonError};

use crate::{CommId, Error, ErrorClass, ObjectKind, Result, Runtime};

/// The standard's predefined keys lie below this.
const FIRST_KEY: i32 = 1024;

/// Something that can have attributes. Whoever names one has checked that it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Its kind.
    pub kind: ObjectKind,
    /// Its number among those of the kind.
    pub id: usize,
}

impl Object {
    /// A communicator.
    pub fn comm(id: CommId) -> Self {
        Self { kind: ObjectKind::Communicator, id: id.0 }
    }
}

/// An attribute's value.
#[derive(Clone)]
pub enum Value {
    /// What C stores.
    Word(usize),
    /// What Rust stores.
    Shared(Arc<dyn Any + Send + Sync>),
}

/// What happens to the attributes of one key.
pub trait Callbacks: Send + Sync {
    /// The value for a duplicate of `object`, if it is to have one.
    fn copy(&self, object: Object, key: i32, value: &Value) -> Result<Option<Value>>;
    /// Comes before a value is replaced or removed, which an error prevents.
    fn delete(&self, object: Object, key: i32, value: &Value) -> Result<()>;
}

/// It lasts until it is freed and no attribute has it.
struct Key {
    kind: ObjectKind,
    callbacks: Arc<dyn Callbacks>,
    uses: usize,
    freed: bool,
}

struct Attribute {
    /// Its place in the order in which attributes were set.
    serial: u64,
    value: Value,
    /// A call is running the delete callback on it, which no other may do again.
    is_claimed: bool,
}

/// A value, and the callbacks of its key.
type Found = Option<(Arc<dyn Callbacks>, Value)>;

#[derive(Default)]
pub(crate) struct Attributes {
    keys: HashMap<i32, Key>,
    last_key: i32,
    attached: HashMap<(Object, i32), Attribute>,
    /// Each object's keys, by their attributes' serial numbers.
    order: HashMap<Object, BTreeMap<u64, i32>>,
    last_serial: u64,
}

impl Attributes {
    fn key(&mut self, kind: ObjectKind, key: i32) -> Result<&mut Key> {
        self.keys.get_mut(&key).filter(|found| found.kind == kind).ok_or_else(|| {
            let cause =
                "the key is predefined, freed, for another kind of object, or was never made";
            Error::new(ErrorClass::Keyval, cause)
        })
    }

    fn forget_if_unused(&mut self, key: i32) {
        if self.keys.get(&key).is_some_and(|found| found.freed && found.uses == 0) {
            self.keys.remove(&key);
        }
    }

    fn entry(&mut self, object: Object, key: i32) -> Option<&mut Attribute> {
        self.attached.get_mut(&(object, key))
    }

    fn find(&mut self, object: Object, key: i32) -> Result<Found> {
        let callbacks = self.key(object.kind, key)?.callbacks.clone();
        Ok(self.entry(object, key).map(|found| (callbacks, found.value.clone())))
    }

    /// Finds a value whose deletion nobody has begun, and makes that the caller's duty.
    fn claim(&mut self, object: Object, key: i32) -> Result<Found> {
        let callbacks = self.key(object.kind, key)?.callbacks.clone();
        Ok(self.entry(object, key).filter(|found| !found.is_claimed).map(|found| {
            found.is_claimed = true;
            (callbacks, found.value.clone())
        }))
    }

    /// Returns the value that was there.
    fn attach(&mut self, object: Object, key: i32, value: &Value) -> Result<Option<Value>> {
        self.key(object.kind, key)?.uses += 1;
        let old = self.detach(object, key);
        self.last_serial += 1;
        let new = Attribute { serial: self.last_serial, value: value.clone(), is_claimed: false };
        self.order.entry(object).or_default().insert(new.serial, key);
        self.attached.insert((object, key), new);
        Ok(old)
    }

    fn detach(&mut self, object: Object, key: i32) -> Option<Value> {
        let Attribute { serial, value, .. } = self.attached.remove(&(object, key))?;
        let keys = self.order.get_mut(&object)?;
        keys.remove(&serial);
        if keys.is_empty() {
            self.order.remove(&object);
        }
        self.keys.get_mut(&key)?.uses -= 1;
        self.forget_if_unused(key);
        Some(value)
    }
}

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
