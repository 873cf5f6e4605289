//! The arrays and views of `ndarray` as buffers.
//!
//! Values travel in the order in which `iter` gives them, whatever the layout. One that is not a single run is described
//! by a datatype, so nothing is copied beforehand.

use ironrail_core::{Blocks, Buffer};
use ironrail_datatype::Datatype;
use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Dimension};

use crate::collective::operands::sealed::{Holds, Read, Write};
use crate::data::sealed::{Lent, Readable, Writable};
use crate::{Plain, datatype_of, plain};

fn describe<T: Plain, D: Dimension>(array: &ArrayRef<T, D>, first: *const T) -> Buffer {
    const FITS: &str = "the array fits in memory";
    if array.is_standard_layout() || array.is_empty() {
        return plain::buffer(first, array.len());
    }
    // The stride of an axis of one value may be anything.
    let axes = array.shape().iter().zip(array.strides()).filter(|(len, _)| **len > 1);
    let layout = axes.rev().fold(datatype_of::<T>(), |inner, (&len, &stride)| {
        Datatype::hvector(len, 1, stride * size_of::<T>() as isize, &inner).expect(FITS)
    });
    Buffer::typed(first.cast(), 1, &layout).expect(FITS)
}

// SAFETY: the buffer has just the array's elements.
unsafe impl<T: Plain, D: Dimension> Readable for ArrayRef<T, D> {
    type Value = T;

    fn buffer(&self) -> Buffer {
        describe(self, self.as_ptr())
    }

    fn run(&self) -> Option<&[u8]> {
        plain::bytes(self.as_slice()?)
    }
}

// SAFETY: those of a mutable array are its own, and distinct.
unsafe impl<T: Plain, D: Dimension> Writable for ArrayRef<T, D> {
    fn buffer_mut(&mut self) -> Buffer {
        let first = self.as_mut_ptr();
        describe(self, first)
    }
}

// SAFETY: as for the `ArrayRef` that it lends.
unsafe impl<T: Plain, S: ndarray::Data<Elem = T>, D: Dimension> Readable for ArrayBase<S, D, T> {
    type Value = T;

    fn buffer(&self) -> Buffer {
        ArrayRef::buffer(self)
    }

    fn run(&self) -> Option<&[u8]> {
        ArrayRef::run(self)
    }
}

// SAFETY: as above. An array that shares its elements copies them before it lends them mutably.
unsafe impl<T: Plain, S: ndarray::DataMut<Elem = T>, D: Dimension> Writable for ArrayBase<S, D, T> {
    fn buffer_mut(&mut self) -> Buffer {
        ArrayRef::buffer_mut(self)
    }
}

// SAFETY: its elements are `T`s.
unsafe impl<T: Plain, D> Holds<T> for ArrayRef<T, D> {}
// SAFETY: its elements are `T`s.
unsafe impl<T: Plain, S: ndarray::Data<Elem = T>, D> Holds<T> for ArrayBase<S, D, T> {}

// A view is a reference, so it is passed by value too.
impl<T, D> Lent for ArrayView<'_, T, D> {}
impl<T, D> Lent for ArrayViewMut<'_, T, D> {}

impl<T: Plain, D: Dimension> Read for ArrayView<'_, T, D> {
    fn blocks(&self) -> Option<Blocks> {
        Some(Blocks::Even(self.buffer()))
    }
}

impl<T: Plain, D: Dimension> Write for ArrayViewMut<'_, T, D> {
    fn blocks_mut(&mut self) -> Option<Blocks> {
        Some(Blocks::Even(self.buffer_mut()))
    }
}
