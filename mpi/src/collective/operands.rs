//! What a collective can read and write.

use std::ops::Range;

use ironrail_core::Blocks;

use crate::data::sealed::{Lent, Readable, Stable, Storage, StorageMut, Writable};
use crate::{Data, DataMut, Error, ErrorClass, Plain, Result, Typed, plain};

pub(super) mod sealed {
    use super::Blocks;

    /// Both give `None` where there is no buffer.
    pub trait Read {
        fn blocks(&self) -> Option<Blocks>;
    }

    pub trait Write {
        fn blocks_mut(&mut self) -> Option<Blocks>;
    }

    /// It is one buffer, or none.
    pub trait Whole {}

    /// Its values, if it has any, are `T`s.
    pub trait Holds<T> {}
}

use sealed::{Holds, Read, Whole, Write};

macro_rules! alias {
    ($($(#[$doc:meta])* $name:ident$(<$parameter:ident>)?: [$($bound:tt)*];)*) => {$(
        $(#[$doc])*
        pub trait $name$(<$parameter>)?: $($bound)* {}
        impl<X: $($bound)* + ?Sized $(, $parameter)?> $name$(<$parameter>)? for X {}
    )*};
}

alias! {
    /// What is read as one block for each peer: an [`Input`] cut into equal blocks, [`Each`] or [`Split`].
    Inputs: [Read];
    /// The same for what is written.
    Outputs: [Write];
    /// What is read whole: a reference to [`Data`], a `Vec`, a [`Typed`], [`InPlace`], or an `Option` for what matters only at the root.
    Input: [Read + Whole];
    /// The same for what is written: a mutable reference, a `Vec` or a [`Typed`].
    Output: [Write + Whole];
    /// An [`Input`] or [`Output`] of `T`s, for a reduction.
    Values<T>: [Holds<T>];
    /// What a non-blocking or persistent collective can own: `Vec`s, and what is made of them.
    Movable: [Stable + Send + 'static];
}

/// In place of one of a collective's buffers: this rank's data is in the other one.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

/// A buffer for each peer. With [`Typed`] ones, this is MPI's `w` form.
#[derive(Clone, Debug)]
pub struct Each<D>(pub Vec<D>);

/// A slice or `Vec` with a block for each peer, of any lengths: MPI's `v` form.
#[derive(Clone, Debug)]
pub struct Split<S> {
    storage: S,
    blocks: Vec<Range<usize>>,
}

impl<S: Storage> Split<S> {
    /// Blocks of so many values, end to end.
    pub fn by_counts(storage: S, counts: impl IntoIterator<Item = usize>) -> Result<Self> {
        let ranges = counts.into_iter().scan(0usize, |end, count| {
            Some(std::mem::replace(end, end.saturating_add(count))..*end)
        });
        Self::by_ranges(storage, ranges)
    }

    /// Blocks at these indices, which must not overlap.
    pub fn by_ranges(storage: S, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let blocks: Vec<_> = ranges.into_iter().collect();
        let mut sorted: Vec<_> = blocks.iter().filter(|block| !block.is_empty()).collect();
        sorted.sort_by_key(|block| block.start);
        if blocks.iter().any(|block| storage.items().get(block.clone()).is_none())
            || !sorted.is_sorted_by(|one, next| one.end <= next.start)
        {
            return Err(Error::new(
                ErrorClass::Buffer,
                "the blocks overlap, or do not lie inside the buffer",
            ));
        }
        Ok(Self { storage, blocks })
    }

    /// The storage.
    pub fn into_inner(self) -> S {
        self.storage
    }

    fn cut(&self, first: *const S::Item) -> Option<Blocks> {
        let buffer =
            |block: &Range<usize>| plain::buffer(first.wrapping_add(block.start), block.len());
        Some(Blocks::Each(self.blocks.iter().map(buffer).collect()))
    }
}

impl<S: Storage> Read for Split<S> {
    fn blocks(&self) -> Option<Blocks> {
        self.cut(self.storage.base())
    }
}

impl<S: StorageMut> Write for Split<S> {
    fn blocks_mut(&mut self) -> Option<Blocks> {
        let first = self.storage.base_mut();
        self.cut(first)
    }
}

impl<D: Data> Read for Each<D> {
    fn blocks(&self) -> Option<Blocks> {
        Some(Blocks::Each(self.0.iter().map(D::buffer).collect()))
    }
}

impl<D: DataMut> Write for Each<D> {
    fn blocks_mut(&mut self) -> Option<Blocks> {
        Some(Blocks::Each(self.0.iter_mut().map(D::buffer_mut).collect()))
    }
}

macro_rules! read {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Read for $type {
            #[inline(always)]
            fn blocks(&self) -> Option<Blocks> {
                Some(Blocks::Even(self.buffer()))
            }
        }
    )*};
}

read! {
    [D: Data + ?Sized] &D;
    [D: Data + ?Sized] &mut D;
    [T: Plain] Vec<T>;
    [S: Storage] Typed<S>;
}

// Not an array by value, whose copy would take the result and be dropped.
macro_rules! written {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Write for $type {
            #[inline(always)]
            fn blocks_mut(&mut self) -> Option<Blocks> {
                Some(Blocks::Even(self.buffer_mut()))
            }
        }
    )*};
}

written! {
    [D: DataMut + ?Sized] &mut D;
    [T: Plain] Vec<T>;
    [S: StorageMut] Typed<S>;
}

impl<X: Read> Read for Option<X> {
    fn blocks(&self) -> Option<Blocks> {
        self.as_ref()?.blocks()
    }
}

impl<X: Write> Write for Option<X> {
    fn blocks_mut(&mut self) -> Option<Blocks> {
        self.as_mut()?.blocks_mut()
    }
}

impl Read for InPlace {
    fn blocks(&self) -> Option<Blocks> {
        None
    }
}

impl Write for InPlace {
    fn blocks_mut(&mut self) -> Option<Blocks> {
        None
    }
}

impl<D: Data> Whole for D {}
impl<X: Whole> Whole for Option<X> {}
impl Whole for InPlace {}

impl<T: Plain> Holds<T> for [T] {}
impl<T: Plain, const N: usize> Holds<T> for [T; N] {}
impl<T: Plain> Holds<T> for Vec<T> {}
impl<T, X: Holds<T> + ?Sized> Holds<T> for &X {}
impl<T, X: Holds<T> + ?Sized> Holds<T> for &mut X {}
impl<T, X: Holds<T>> Holds<T> for Option<X> {}
impl<T, X: Holds<T>> Holds<T> for Typed<X> {}
impl<T> Holds<T> for InPlace {}

impl Stable for InPlace {}
impl<X: Stable> Stable for Option<X> {}
impl<X: Stable> Stable for Each<X> {}
impl<X: Stable> Stable for Split<X> {}

impl Lent for InPlace {}
impl<X: Lent> Lent for Option<X> {}
impl<X: Lent> Lent for Each<X> {}
impl<X: Lent> Lent for Split<X> {}
