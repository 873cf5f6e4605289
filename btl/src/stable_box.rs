//! A value at a fixed address, which a [`Shortcut`](crate::Shortcut) finds without any table.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Owns a value like a `Box`, but does not claim to be the only pointer to it.
pub(crate) struct StableBox<T>(NonNull<T>);

// SAFETY: it owns the value.
unsafe impl<T: Send> Send for StableBox<T> {}

impl<T> StableBox<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(NonNull::from(Box::leak(Box::new(value))))
    }

    /// The value's address, which may be dereferenced while the box lives and is not borrowed.
    pub(crate) fn as_non_null(&self) -> NonNull<T> {
        self.0
    }
}

impl<T> Deref for StableBox<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the value is ours, and its address is dereferenced elsewhere only while the box
        // is not borrowed.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for StableBox<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for StableBox<T> {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
