//! The caller's memory, seen as a stream of packed bytes.

use std::ops::Range;
use std::slice;

use crate::{Cursor, Datatype, copy_small};

/// Where a message comes from or goes to. It only describes memory: the calls that take one are
/// `unsafe`, and say how long the memory must live.
#[derive(Clone, Debug)]
pub struct Buffer {
    base: *mut u8,
    len: usize,
    /// For scattered data: its type, and where this buffer starts in the packed stream.
    layout: Option<(Datatype, usize)>,
}

// SAFETY: a buffer is an address; whoever lends it to an operation lends it to any thread.
unsafe impl Send for Buffer {}

/// Buffers are equal if they describe the same memory with the very same datatype, or none.
impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        let identity = |buffer: &Self| {
            (
                buffer.base,
                buffer.len,
                buffer.layout.as_ref().map(|(datatype, start)| (datatype.identity(), *start)),
            )
        };
        identity(self) == identity(other)
    }
}

impl Eq for Buffer {}

impl Buffer {
    /// No bytes.
    pub const EMPTY: Self = Self { base: std::ptr::dangling_mut(), len: 0, layout: None };

    /// One run of bytes.
    #[inline]
    pub fn bytes(base: *const u8, len: usize) -> Self {
        // An empty buffer may be null, which no slice may be.
        if len == 0 { Self::EMPTY } else { Self { base: base.cast_mut(), len, layout: None } }
    }

    /// `count` elements of a type, or `None` if their size or reach overflows.
    pub fn typed(base: *const u8, count: usize, datatype: &Datatype) -> Option<Self> {
        let len = count.checked_mul(datatype.size()).filter(|&len| isize::try_from(len).is_ok())?;
        datatype.span(count)?;
        Some(match datatype.dense(count) {
            Some(offset) => Self::bytes(base.wrapping_offset(offset), len),
            None if len == 0 => Self::EMPTY,
            None => Self { base: base.cast_mut(), len, layout: Some((datatype.clone(), 0)) },
        })
    }

    /// The number of packed bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A range of the packed bytes, which need not fall on elements.
    ///
    /// # Panics
    /// If the range is not inside the buffer.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        match &self.layout {
            None => Self::bytes(self.base.wrapping_add(range.start), range.len()),
            Some((datatype, start)) => {
                let layout = Some((datatype.clone(), start + range.start));
                Self { base: self.base, len: range.len(), layout }
            }
        }
    }

    /// The address of a packed byte, and how many lie in one run from there. It touches no memory.
    pub fn run_at(&self, at: usize) -> (usize, usize) {
        let Some((datatype, start)) = &self.layout else {
            return (self.base as usize + at, self.len - at);
        };
        let (offset, mut len) = datatype.locate(start + at);
        while at + len < self.len
            && let (next, more) = datatype.locate(start + at + len)
            && next == offset.wrapping_add(len as isize)
        {
            len += more;
        }
        ((self.base as usize).wrapping_add_signed(offset), len.min(self.len - at))
    }

    /// A buffer with this layout at other addresses.
    pub fn shifted(&self, by: usize) -> Self {
        Self { base: (self.base as usize).wrapping_add(by) as *mut u8, ..self.clone() }
    }

    /// The first byte, if all are in one run.
    #[inline(always)]
    pub fn run(&self) -> Option<*mut u8> {
        self.layout.is_none().then_some(self.base)
    }

    /// The bytes, if they are in one run.
    ///
    /// # Safety
    /// The memory is alive, and nothing writes it while the slice lives.
    #[inline(always)]
    pub unsafe fn as_slice(&self) -> Option<&[u8]> {
        // SAFETY: the caller vouches for the memory.
        self.run().map(|base| unsafe { slice::from_raw_parts(base, self.len) })
    }

    /// Fills `out` with the packed bytes from `offset` on.
    ///
    /// # Safety
    /// The memory is alive, and nothing is writing it.
    pub unsafe fn read(&self, offset: usize, out: &mut [u8]) {
        assert!(offset + out.len() <= self.len);
        // SAFETY: the range is inside the buffer, for whose memory the caller vouches.
        unsafe {
            match &self.layout {
                None => copy_small(out, slice::from_raw_parts(self.base.add(offset), out.len())),
                Some((datatype, start)) => {
                    Cursor::new(datatype, start + offset).pack(self.base, out)
                }
            }
        }
    }

    /// Stores the packed bytes of `from`, and drops those that lie past the end.
    ///
    /// # Safety
    /// Both buffers' memory is alive, nothing is writing `from`'s, and nothing else is using this
    /// one's. They do not overlap unless both are one run.
    pub unsafe fn copy_from(&self, from: &Self) {
        let len = self.len.min(from.len);
        // SAFETY: no more than either buffer's length is touched, and the caller vouches for both.
        unsafe {
            match (self.run(), from.as_slice()) {
                (Some(to), Some(_)) if to.addr().abs_diff(from.base.addr()) < len => {
                    std::ptr::copy(from.base, to, len)
                }
                (Some(to), Some(bytes)) => {
                    copy_small(slice::from_raw_parts_mut(to, len), &bytes[..len])
                }
                (Some(to), None) => from.read(0, slice::from_raw_parts_mut(to, len)),
                (None, Some(bytes)) => self.write(0, bytes),
                (None, None) => {
                    let mut stage = [0; 4096];
                    for offset in (0..len).step_by(stage.len()) {
                        let stage = &mut stage[..(len - offset).min(4096)];
                        from.read(offset, stage);
                        self.write(offset, stage);
                    }
                }
            }
        }
    }

    /// A copy of the packed bytes.
    ///
    /// # Safety
    /// The memory is alive, and nothing is writing it.
    pub unsafe fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.append_to(&mut bytes) };
        bytes
    }

    /// Adds the packed bytes to a vector.
    ///
    /// # Safety
    /// The memory is alive, and nothing is writing it.
    pub unsafe fn append_to(&self, bytes: &mut Vec<u8>) {
        // SAFETY: the caller's promise is passed on.
        if let Some(run) = unsafe { self.as_slice() } {
            return bytes.extend_from_slice(run);
        }
        let start = bytes.len();
        bytes.resize(start + self.len, 0);
        // SAFETY: likewise.
        unsafe { self.read(0, &mut bytes[start..]) };
    }

    /// Stores packed bytes at `offset`, and drops those that lie past the end.
    ///
    /// # Safety
    /// The memory is alive and writable, and nothing else is using it.
    #[inline(always)]
    pub unsafe fn write(&self, offset: usize, bytes: &[u8]) {
        let Some(room) = self.len.checked_sub(offset) else {
            return;
        };
        let bytes = &bytes[..bytes.len().min(room)];
        // SAFETY: the range is inside the buffer, for whose memory the caller vouches.
        unsafe {
            match &self.layout {
                None => {
                    copy_small(slice::from_raw_parts_mut(self.base.add(offset), bytes.len()), bytes)
                }
                Some((datatype, start)) => scatter(datatype, start + offset, self.base, bytes),
            }
        }
    }
}

/// Out of line, so that the cursor's stack stays out of the polling loop.
#[inline(never)]
unsafe fn scatter(datatype: &Datatype, offset: usize, base: *mut u8, bytes: &[u8]) {
    // SAFETY: `Buffer::write` vouches for the memory.
    unsafe { Cursor::new(datatype, offset).unpack(base, bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Primitive;

    #[test]
    fn the_runs_of_any_slice_are_those_of_its_bytes_written_out() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let blocks = (0..random.usize(1..5)).map(|_| (random.usize(1..4), random.isize(-4..5)));
            let (lengths, places): (Vec<_>, Vec<_>) = blocks.unzip();
            let (count, extent) = (random.isize(1..4), random.isize(-6..7));
            let element = Datatype::hindexed(&lengths, &places, &Primitive::Byte.into()).unwrap();
            let datatype = Datatype::resized(&element, 0, extent).unwrap();
            let one = lengths.iter().zip(&places).flat_map(|(&len, &at)| at..at + len as isize);
            let all: Vec<_> = (0..count)
                .flat_map(|index| one.clone().map(move |at| (1000 + index * extent + at) as usize))
                .collect();
            let start = random.usize(..all.len());
            let range = start..random.usize(start..all.len()) + 1;
            let whole = Buffer::typed(900 as *const u8, count as usize, &datatype).unwrap();
            let (buffer, bytes) = (whole.shifted(100).slice(range.clone()), &all[range]);
            for (at, &address) in bytes.iter().enumerate() {
                let run = bytes[at..].iter().zip(address..).take_while(|(is, due)| *is == due);
                assert_eq!(buffer.run_at(at), (address, run.count()));
            }
        }
    }
}
