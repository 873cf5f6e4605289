//! References that are kept while the engine uses their memory through a raw pointer.

use std::mem::{ManuallyDrop, MaybeUninit};

/// Moving a `&mut`, or passing it to a function, claims that nothing else points at its memory. In
/// here it is mere bytes and claims nothing, so a pointer taken by [`get`](Self::get) stays valid.
pub(crate) struct Parked<D>(MaybeUninit<D>);

impl<D> Parked<D> {
    pub(crate) fn new(data: D) -> Self {
        Self(MaybeUninit::new(data))
    }

    pub(crate) fn get(&mut self) -> &mut D {
        // SAFETY: it is initialized for as long as it exists.
        unsafe { self.0.assume_init_mut() }
    }

    pub(crate) fn into_inner(self) -> D {
        // SAFETY: as above, and it is not dropped here as well.
        unsafe { ManuallyDrop::new(self).0.assume_init_read() }
    }
}

impl<D> Drop for Parked<D> {
    fn drop(&mut self) {
        // SAFETY: as in `get`.
        unsafe { self.0.assume_init_drop() }
    }
}

#[test]
fn the_value_is_dropped_once() {
    let value = std::rc::Rc::new(());
    drop(Parked::new(value.clone()));
    let taken = Parked::new(value.clone()).into_inner();
    assert_eq!(std::rc::Rc::strong_count(&taken), 2);
}
