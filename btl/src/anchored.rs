//! A value at a fixed address, which a [`Shortcut`](crate::Shortcut) finds without any table.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Owns a value like a `Box`, but does not claim to be the only pointer to it.
pub(crate) struct Anchored<T>(NonNull<T>);

// SAFETY: it owns the value.
unsafe impl<T: Send> Send for Anchored<T> {}

impl<T> Anchored<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(NonNull::from(Box::leak(Box::new(value))))
    }

    /// It may be followed while this lives and nothing borrows it.
    pub(crate) fn anchor(&self) -> NonNull<T> {
        self.0
    }
}

impl<T> Deref for Anchored<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the value is ours, and an anchor is followed only while nothing borrows us.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Anchored<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Anchored<T> {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
