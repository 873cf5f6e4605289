//! The keys that a program has made, and the values that it has attached under them.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::{CommId, Error, ErrorClass, ObjectKind, Result};

/// The standard's predefined keys lie below this.
pub(super) const FIRST_KEY: i32 = 1024;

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
        Self { kind: ObjectKind::Communicator, id: id.0 as usize }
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
pub(super) struct Key {
    pub(super) kind: ObjectKind,
    pub(super) callbacks: Arc<dyn Callbacks>,
    pub(super) uses: usize,
    pub(super) freed: bool,
}

pub(super) struct Attribute {
    /// Its place in the order in which attributes were set.
    pub(super) serial: u64,
    pub(super) value: Value,
    /// A call is running the delete callback on it, which no other may do again.
    pub(super) is_claimed: bool,
}

/// A value, and the callbacks of its key.
pub(super) type Found = Option<(Arc<dyn Callbacks>, Value)>;

#[derive(Default)]
pub(crate) struct Attributes {
    pub(super) keys: HashMap<i32, Key>,
    pub(super) last_key: i32,
    pub(super) attached: HashMap<(Object, i32), Attribute>,
    /// Each object's keys, by their attributes' serial numbers.
    pub(super) order: HashMap<Object, BTreeMap<u64, i32>>,
    pub(super) last_serial: u64,
}

impl Attributes {
    pub(super) fn key(&mut self, kind: ObjectKind, key: i32) -> Result<&mut Key> {
        self.keys.get_mut(&key).filter(|found| found.kind == kind).ok_or_else(|| {
            let cause =
                "the key is predefined, freed, for another kind of object, or was never made";
            Error::new(ErrorClass::Keyval, cause)
        })
    }

    pub(super) fn forget_if_unused(&mut self, key: i32) {
        if self.keys.get(&key).is_some_and(|found| found.freed && found.uses == 0) {
            self.keys.remove(&key);
        }
    }

    pub(super) fn entry(&mut self, object: Object, key: i32) -> Option<&mut Attribute> {
        self.attached.get_mut(&(object, key))
    }

    pub(super) fn find(&mut self, object: Object, key: i32) -> Result<Found> {
        let callbacks = self.key(object.kind, key)?.callbacks.clone();
        Ok(self.entry(object, key).map(|found| (callbacks, found.value.clone())))
    }

    /// Finds a value whose deletion nobody has begun, and makes that the caller's duty.
    pub(super) fn claim(&mut self, object: Object, key: i32) -> Result<Found> {
        let callbacks = self.key(object.kind, key)?.callbacks.clone();
        Ok(self.entry(object, key).filter(|found| !found.is_claimed).map(|found| {
            found.is_claimed = true;
            (callbacks, found.value.clone())
        }))
    }

    /// Returns the value that was there.
    pub(super) fn attach(
        &mut self,
        object: Object,
        key: i32,
        value: &Value,
    ) -> Result<Option<Value>> {
        self.key(object.kind, key)?.uses += 1;
        let old = self.detach(object, key);
        self.last_serial += 1;
        let new = Attribute { serial: self.last_serial, value: value.clone(), is_claimed: false };
        self.order.entry(object).or_default().insert(new.serial, key);
        self.attached.insert((object, key), new);
        Ok(old)
    }

    pub(super) fn detach(&mut self, object: Object, key: i32) -> Option<Value> {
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
