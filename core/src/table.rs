//! Objects that a program names by handle, so that a stale or made-up handle is noticed.

use slab::Slab;

/// A handle holds a key in its low half and, in its high half, a serial number that is never 0.
pub struct Table<T> {
    entries: Slab<(u32, T)>,
    serial: u32,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Slab::new(), serial: 0 }
    }
}

impl<T> Table<T> {
    /// Adds a value, and returns its handle.
    pub fn insert(&mut self, value: T) -> u64 {
        self.serial = self.serial.checked_add(1).unwrap_or(1);
        u64::from(self.serial) << 32 | self.entries.insert((self.serial, value)) as u64
    }

    /// The value behind a live handle.
    pub fn get(&mut self, handle: u64) -> Option<&mut T> {
        let (serial, value) = self.entries.get_mut(handle as u32 as usize)?;
        (u64::from(*serial) == handle >> 32).then_some(value)
    }

    /// Every value.
    pub fn values(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().map(|(_, (_, value))| value)
    }

    /// Ends every handle.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Ends a live handle.
    pub fn remove(&mut self, handle: u64) -> Option<T> {
        self.get(handle)?;
        Some(self.entries.remove(handle as u32 as usize).1)
    }
}
