//! The constructors that repeat, list and resize other types.

use crate::bounds::{Bounds, Limits};
use crate::element::Element;
use crate::layout::{Concatenation, Layout};
use crate::signature::Signature;
use crate::{Datatype, Error};

impl Datatype {
    /// `count` elements of `old`, one extent apart.
    pub fn contiguous(count: usize, old: &Self) -> Result<Self, Error> {
        Self::hvector(1, count, 0, old)
    }

    /// `count` blocks of `length` elements, whose starts are `stride` extents of `old` apart.
    pub fn vector(count: usize, length: usize, stride: isize, old: &Self) -> Result<Self, Error> {
        let stride = if count > 1 && length > 0 { old.extents(stride)? } else { 0 };
        Self::hvector(count, length, stride, old)
    }

    /// Like [`vector`](Self::vector), with the stride in bytes.
    pub fn hvector(count: usize, length: usize, stride: isize, old: &Self) -> Result<Self, Error> {
        let length = if count == 0 { 0 } else { length };
        let (mut block, mut bounds) = (Bounds::default(), Bounds::default());
        block.add(&old.0.bounds, length, 0, old.extent())?;
        bounds.add(&block, count, 0, stride)?;
        let Layout { first, shape } = &old.0.layout;
        let shape = shape.repeated(length, old.extent()).repeated(count, stride);
        Self::new(bounds, Layout { first: *first, shape }, old.0.signature.clone(), old.0.element)
    }

    /// Blocks of the given lengths, at displacements that count extents of `old`.
    pub fn indexed(lengths: &[usize], displacements: &[isize], old: &Self) -> Result<Self, Error> {
        same_length(&[lengths.len(), displacements.len()])?;
        old.placed(lengths.iter().copied(), displacements, old.extent())
    }

    /// Like [`indexed`](Self::indexed), with displacements in bytes.
    pub fn hindexed(lengths: &[usize], displacements: &[isize], old: &Self) -> Result<Self, Error> {
        same_length(&[lengths.len(), displacements.len()])?;
        old.placed(lengths.iter().copied(), displacements, 1)
    }

    /// Like [`indexed`](Self::indexed), with one length for all blocks.
    pub fn indexed_block(
        length: usize,
        displacements: &[isize],
        old: &Self,
    ) -> Result<Self, Error> {
        old.placed(std::iter::repeat(length), displacements, old.extent())
    }

    /// Like [`hindexed`](Self::hindexed), with one length for all blocks.
    pub fn hindexed_block(
        length: usize,
        displacements: &[isize],
        old: &Self,
    ) -> Result<Self, Error> {
        old.placed(std::iter::repeat(length), displacements, 1)
    }

    /// Blocks that each have a length, a displacement in bytes and a type of their own.
    pub fn structure(
        lengths: &[usize],
        displacements: &[isize],
        types: &[Self],
    ) -> Result<Self, Error> {
        same_length(&[lengths.len(), displacements.len(), types.len()])?;
        let mut blocks = Blocks::default();
        for ((&length, &displacement), member) in lengths.iter().zip(displacements).zip(types) {
            blocks.push(length, displacement, member)?;
        }
        let members = types.iter().zip(lengths);
        blocks.finish(
            Signature::concatenate(
                members.map(|(member, length)| (&member.0.signature, member.size() * length)),
            ),
            element_of_struct(lengths, types),
        )
    }

    /// The data of `old` with new bounds, which stay in force in every type made from this one.
    pub fn resized(old: &Self, lower_bound: isize, extent: isize) -> Result<Self, Error> {
        let high = lower_bound.checked_add(extent).ok_or(Error::Overflow)?;
        let mut bounds = old.0.bounds;
        bounds.markers = Some(Limits { low: lower_bound, high });
        Self::new(bounds, old.0.layout.clone(), old.0.signature.clone(), old.0.element)
    }

    /// Blocks of this type, at displacements that count `unit` bytes.
    fn placed(
        &self,
        lengths: impl Iterator<Item = usize>,
        displacements: &[isize],
        unit: isize,
    ) -> Result<Self, Error> {
        let mut blocks = Blocks::default();
        for (length, displacement) in lengths.zip(displacements).filter(|&(length, _)| length > 0) {
            blocks.push(length, displacement.checked_mul(unit).ok_or(Error::Overflow)?, self)?;
        }
        blocks.finish(self.0.signature.clone(), self.0.element)
    }

    /// `count` extents, in bytes.
    pub(crate) fn extents(&self, count: impl TryInto<isize>) -> Result<isize, Error> {
        let bytes = count.try_into().ok().and_then(|count| count.checked_mul(self.extent()));
        bytes.ok_or(Error::Overflow)
    }
}

pub(crate) fn same_length(lengths: &[usize]) -> Result<(), Error> {
    if lengths.iter().all(|length| *length == lengths[0]) {
        Ok(())
    } else {
        Err(Error::LengthMismatch)
    }
}

#[derive(Default)]
struct Blocks {
    bounds: Bounds,
    layout: Concatenation,
}

impl Blocks {
    fn push(&mut self, length: usize, displacement: isize, of: &Datatype) -> Result<(), Error> {
        // The bounds come first: they check the sizes that the layout relies on.
        self.bounds.add(&of.0.bounds, length, displacement, of.extent())?;
        let Layout { first, shape } = &of.0.layout;
        self.layout.push(displacement.wrapping_add(*first), shape.repeated(length, of.extent()));
        Ok(())
    }

    fn finish(self, signature: Signature, element: Element) -> Result<Datatype, Error> {
        Datatype::new(self.bounds, self.layout.finish().balanced(), signature, element)
    }
}

/// The basic type or value-index pair that all members of a struct share, if any.
fn element_of_struct(lengths: &[usize], types: &[Datatype]) -> Element {
    let single =
        |member: &Datatype| member.0.element.basic.filter(|basic| basic.size() == member.size());
    let members = types.iter().zip(lengths);
    let filled = members.filter(|&(member, &length)| length > 0 && member.size() > 0);
    let shared = filled.map(|(member, _)| member.0.element).reduce(|all, next| Element {
        basic: all.basic.filter(|_| all.basic == next.basic),
        pair: all.pair.filter(|_| all.pair == next.pair),
    });
    let mut element = shared.unwrap_or_default();
    if let ([1, 1], [value, index]) = (lengths, types) {
        element.pair = element.pair.or(single(value).zip(single(index)));
    }
    element
}
