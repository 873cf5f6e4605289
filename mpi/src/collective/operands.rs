//! What a collective can read and write.

use std::ops::Range;

use ironrail_core::Blocks;

use crate::data::sealed::{Lent, Readable, Stable, Storage, StorageMut, Writable};
use crate::{Data, DataMut, Error, ErrorClass, Plain, Result, Typed, plain};

pub(crate) mod sealed {
    use super::Blocks;

    /// Both give `None` where there is no buffer.
    pub trait Read {
        /// Whether the type has a buffer for each peer.
        const IS_UNEVEN: bool = false;

        fn blocks(&self) -> Option<Blocks>;
    }

    pub trait Write {
        const IS_UNEVEN: bool = false;

        fn blocks_mut(&mut self) -> Option<Blocks>;
    }

    /// It is one buffer, or none.
    pub trait Whole {}

    /// # Safety
    /// Its values, if it has any, are `T`s.
    pub unsafe trait Holds<T> {}
}

use sealed::{Holds, Read, Whole, Write};

macro_rules! alias {
    ($($(#[$doc:meta])* $name:ident$(<$parameter:ident>)?: [$($bound:tt)*];)*) => {$(
        $(#[$doc])*
        pub trait $name$(<$parameter>)?: $($bound)* {}
        #[diagnostic::do_not_recommend]
        impl<X: $($bound)* + ?Sized $(, $parameter)?> $name$(<$parameter>)? for X {}
    )*};
}

alias! {
    /// What is read as one block for each peer: an [`Input`] cut into equal blocks, [`Each`] or [`Split`].
    #[diagnostic::on_unimplemented(
        message = "a collective cannot read its blocks from a `{Self}`",
        label = "expected `&` of a slice, array or `Vec` of `Plain` values, a `Split`, an `Each` or `InPlace`"
    )]
    Inputs: [Read];
    /// The same for what is written.
    #[diagnostic::on_unimplemented(
        message = "a collective cannot write its blocks to a `{Self}`",
        label = "expected `&mut` of a slice, array or `Vec` of `Plain` values, or a `Split` or `Each` of such"
    )]
    Outputs: [Write];
    /// What is read whole: a reference to [`Data`], a `Vec`, a [`Typed`], [`InPlace`], or an `Option` for what matters only at the root.
    #[diagnostic::on_unimplemented(
        message = "a collective cannot read a `{Self}`",
        label = "expected `&value` or `&values`, of numbers or `#[derive(Plain)]` structs, or `InPlace`",
        note = "`allreduce_scalar` takes a value and returns the result; `gather_value` and its kin take any value, with the feature `serde`"
    )]
    Input: [Read + Whole];
    /// The same for what is written: a mutable reference, a `Vec` or a [`Typed`].
    #[diagnostic::on_unimplemented(
        message = "a collective cannot write to a `{Self}`",
        label = "expected `&mut value` or `&mut values`, of numbers or `#[derive(Plain)]` structs",
        note = "`broadcast_value` and its kin take any value, with the feature `serde`"
    )]
    Output: [Write + Whole];
    /// An [`Input`] or [`Output`] of `T`s, for a reduction.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` does not hold values of `{T}`",
        label = "both buffers of a reduction, or a buffer and its window, must have one type of value"
    )]
    Values<T>: [Holds<T>];
    /// What a non-blocking or persistent collective can own: `Vec`s, and what is made of them.
    #[diagnostic::on_unimplemented(
        message = "a collective that outlives this call cannot own a `{Self}`",
        label = "expected a `Vec`, by value",
        note = "to lend a buffer instead, use `scope.start` inside `comm.scope(|scope| ...)`"
    )]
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
    const IS_UNEVEN: bool = true;

    fn blocks(&self) -> Option<Blocks> {
        self.cut(self.storage.base())
    }
}

impl<S: StorageMut> Write for Split<S> {
    const IS_UNEVEN: bool = true;

    fn blocks_mut(&mut self) -> Option<Blocks> {
        let first = self.storage.base_mut();
        self.cut(first)
    }
}

impl<D: Data> Read for Each<D> {
    const IS_UNEVEN: bool = true;

    fn blocks(&self) -> Option<Blocks> {
        Some(Blocks::Each(self.0.iter().map(D::buffer).collect()))
    }
}

impl<D: DataMut> Write for Each<D> {
    const IS_UNEVEN: bool = true;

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
    const IS_UNEVEN: bool = X::IS_UNEVEN;

    fn blocks(&self) -> Option<Blocks> {
        self.as_ref()?.blocks()
    }
}

impl<X: Write> Write for Option<X> {
    const IS_UNEVEN: bool = X::IS_UNEVEN;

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

macro_rules! holds {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: it has `T`s or nothing, or wraps what has.
        unsafe impl<$($generics)*> Holds<T> for $type {}
    )*};
}

holds! {
    [T: Plain] [T];
    [T: Plain, const N: usize] [T; N];
    [T: Plain] Vec<T>;
    [T, X: Holds<T> + ?Sized] &X;
    [T, X: Holds<T> + ?Sized] &mut X;
    [T, X: Holds<T>] Option<X>;
    [T, X: Holds<T>] Typed<X>;
    [T] InPlace;
}

impl Stable for InPlace {}
impl<X: Stable> Stable for Option<X> {}
impl<X: Stable> Stable for Each<X> {}
impl<X: Stable> Stable for Split<X> {}

impl Lent for InPlace {}
impl<X: Lent> Lent for Option<X> {}
impl<X: Lent> Lent for Each<X> {}
impl<X: Lent> Lent for Split<X> {}
