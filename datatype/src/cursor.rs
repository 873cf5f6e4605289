//! Packing and unpacking any stretch of a type's packed stream.
//!
//! A cursor is only a position. Each call descends the layout to its first and last byte, and
//! moves everything in between as whole items, which needs neither searching nor dividing.

use std::ptr;

use crate::Datatype;
use crate::copy::Stream;
use crate::layout::{Run, Shape};

/// A position in the packed stream of consecutive elements of a datatype.
///
/// Making one is free, and nothing it does allocates. Each call finds its place in time
/// that grows only with the logarithm of the type's size, however deeply it is nested.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    datatype: &'a Datatype,
    offset: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at byte `offset` of the stream, which may be inside a basic element.
    #[inline]
    pub fn new(datatype: &'a Datatype, offset: usize) -> Self {
        Self { datatype, offset }
    }

    /// The position in the stream.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Fills `out` with the next bytes of the stream whose first element is at `base`. That may
    /// be null, if the type's displacements are addresses.
    ///
    /// # Safety
    /// The bytes of memory that this stretch of the stream stands for must be valid to read and
    /// lie outside `out`. If the type is empty, so must `out` be.
    #[inline]
    pub unsafe fn pack(&mut self, base: *const u8, out: &mut [u8]) {
        // SAFETY: the caller vouches for the memory, which packing only reads.
        unsafe { self.transfer(base, Stream::<true>(out.as_mut_ptr()), out.len()) }
    }

    /// Scatters `input`, as the next bytes of the stream whose first element is at `base`. Gaps
    /// in the type are not touched.
    ///
    /// # Safety
    /// The bytes of memory that this stretch of the stream stands for must be valid to write and
    /// lie outside `input`. If the type is empty, so must `input` be.
    #[inline]
    pub unsafe fn unpack(&mut self, base: *mut u8, input: &[u8]) {
        // SAFETY: the caller vouches for the memory, and unpacking only reads the stream.
        unsafe { self.transfer(base, Stream::<false>(input.as_ptr().cast_mut()), input.len()) }
    }

    unsafe fn transfer<const PACK: bool>(
        &mut self,
        base: *const u8,
        mut stream: Stream<PACK>,
        length: usize,
    ) {
        if length == 0 {
            return;
        }
        let layout = &self.datatype.0.layout;
        // The data can lie in objects that `base` does not point into, so go by address.
        let first = base.expose_provenance().wrapping_add_signed(layout.first);
        let memory = ptr::with_exposed_provenance_mut::<u8>(first);
        // SAFETY: the layout leads only to the bytes that the caller vouches for.
        unsafe {
            if self.datatype.dense(usize::MAX).is_some() {
                stream.run(memory.wrapping_add(self.offset), length);
            } else {
                stream.part_of_many(
                    &layout.shape,
                    self.datatype.extent(),
                    memory,
                    self.offset,
                    length,
                );
            }
        }
        self.offset += length;
    }
}

/// In all of these, `memory` is where the first packed byte of the (first) shape lies, and the
/// bytes that are asked for must meet the requirements of [`Stream`].
impl<const PACK: bool> Stream<PACK> {
    /// Moves `length` bytes, after skipping `skip`, of an endless row of items `stride` apart.
    unsafe fn part_of_many(
        &mut self,
        item: &Shape,
        stride: isize,
        memory: *mut u8,
        skip: usize,
        mut length: usize,
    ) {
        let size = item.size();
        let at = |index: usize| memory.wrapping_offset((index as isize).wrapping_mul(stride));
        let (mut index, skip) = (skip / size, skip % size);
        // SAFETY: the head, the whole items and the tail together are the bytes asked for.
        unsafe {
            if skip > 0 {
                let head = length.min(size - skip);
                self.part(item, at(index), skip, head);
                length -= head;
                index += 1;
            }
            let (whole, tail) = (length / size, length % size);
            if whole > 0 {
                self.many(item, whole, stride, at(index));
            }
            if tail > 0 {
                self.part(item, at(index + whole), 0, tail);
            }
        }
    }

    /// Moves `length` bytes, after skipping `skip`, all within one shape.
    unsafe fn part(&mut self, shape: &Shape, memory: *mut u8, skip: usize, length: usize) {
        let (mut at, end) = (skip, skip + length);
        // SAFETY: each arm visits the bytes from `skip` to `end` of the shape, and no others.
        unsafe {
            match shape {
                Shape::Run(_) => self.run(memory.wrapping_add(skip), length),
                Shape::Repeat(repeat) => {
                    self.part_of_many(&repeat.item, repeat.stride, memory, skip, length);
                }
                Shape::Runs(runs) => {
                    let index = runs.partition_point(|run| run.end <= skip);
                    let start = runs[..index].last().map_or(0, |run| run.end);
                    let (mut stream, mut within) = (Self(self.0), skip - start);
                    for run in &runs[index..] {
                        let stop = run.end.min(end);
                        stream.run(
                            memory.wrapping_offset(run.offset).wrapping_add(within),
                            stop - at,
                        );
                        if stop == end {
                            break;
                        }
                        (at, within) = (stop, 0);
                    }
                    *self = stream;
                }
                Shape::Sequence(sequence) => {
                    let index = sequence.parts.partition_point(|part| part.end <= skip);
                    for part in &sequence.parts[index..] {
                        let (size, stop) = (part.shape.size(), part.end.min(end));
                        let memory = memory.wrapping_offset(part.offset);
                        if stop - at == size {
                            self.whole(&part.shape, memory);
                        } else {
                            self.part(&part.shape, memory, at - (part.end - size), stop - at);
                        }
                        if stop == end {
                            break;
                        }
                        at = stop;
                    }
                }
            }
        }
    }

    /// Moves `count` whole items that are `stride` apart.
    unsafe fn many(&mut self, item: &Shape, count: usize, stride: isize, memory: *mut u8) {
        let places =
            (0..count as isize).map(|index| memory.wrapping_offset(index.wrapping_mul(stride)));
        // SAFETY: each arm visits every byte of every item, and no others.
        unsafe {
            match item {
                Shape::Run(length) => self.strided(memory, *length, count, stride),
                Shape::Repeat(inner) if inner.continues_at(stride) => {
                    self.many(&inner.item, inner.count * count, inner.stride, memory);
                }
                Shape::Repeat(inner) => {
                    for place in places {
                        self.many(&inner.item, inner.count, inner.stride, place);
                    }
                }
                Shape::Runs(runs) => {
                    let mut stream = Self(self.0);
                    for place in places {
                        let mut start = 0;
                        for &Run { offset, end } in runs.iter() {
                            stream.run(place.wrapping_offset(offset), end - start);
                            start = end;
                        }
                    }
                    *self = stream;
                }
                Shape::Sequence(sequence) => {
                    for place in places {
                        for part in &sequence.parts {
                            self.whole(&part.shape, place.wrapping_offset(part.offset));
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn whole(&mut self, shape: &Shape, memory: *mut u8) {
        // SAFETY: each arm visits every byte of the shape, and no others.
        unsafe {
            match shape {
                Shape::Run(length) => self.run(memory, *length),
                Shape::Repeat(repeat) => {
                    self.many(&repeat.item, repeat.count, repeat.stride, memory)
                }
                _ => self.many(shape, 1, 0, memory),
            }
        }
    }
}
