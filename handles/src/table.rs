//! The usual case: objects that end with their handles.

use crate::{Handle, Slots};

/// Objects by the [numbers](Handle::to_bits) of their handles.
pub struct Table<T>(Slots<Option<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Slots::default())
    }
}

impl<T> Table<T> {
    /// Adds an object, and returns its handle.
    ///
    /// # Panics
    /// If there are [`Handle::LIMIT`] already.
    pub fn insert(&mut self, value: T) -> u32 {
        let (handle, place) = self.0.occupy(|| None);
        *place = Some(value);
        handle.to_bits()
    }

    /// The object behind a live handle.
    #[inline]
    pub fn get(&mut self, handle: u32) -> Option<&mut T> {
        self.0.get_mut(Handle::from_bits(handle))?.as_mut()
    }

    /// Every object.
    pub fn values(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().flatten()
    }

    /// Ends a live handle.
    pub fn remove(&mut self, handle: u32) -> Option<T> {
        self.get(handle)?;
        self.0.vacate(Handle::from_bits(handle).index()).take()
    }

    /// Ends every handle.
    pub fn clear(&mut self) {
        let slots = self.0.values().len() as u32;
        for index in 0..slots {
            if self.0[index].take().is_some() {
                self.0.vacate(index);
            }
        }
    }
}
