//! The part of a file that a rank sees, as a stream of bytes. A *position* counts bytes of that stream, and an
//! *offset* bytes of the file. The filetype is asked for one stretch at a time, and never listed.

use std::ops::Range;

use ironrail_datatype::{Datatype, Primitive, RunSummary, Strided};

use crate::{Class, Error, Result};

/// A displacement, and a filetype that repeats from there.
#[derive(Clone, Debug)]
pub struct View {
    displacement: u64,
    /// The bytes of an etype.
    pub(crate) unit: usize,
    filetype: Datatype,
    runs: RunSummary,
}

fn out_of_range() -> Error {
    Error::new(Class::ARG, "the access lies before the file's start, or past the largest offset")
}

impl Default for View {
    fn default() -> Self {
        Self::new(1, Primitive::Byte.into()).expect("a byte is made of bytes")
    }
}

impl View {
    /// A view from the file's start, with an etype of `unit` bytes. Both are measured as they are in the file.
    pub fn new(unit: usize, filetype: Datatype) -> Result<Self> {
        if unit == 0 || !filetype.size().is_multiple_of(unit) {
            let cause = format_args!(
                "a filetype of {} bytes is not made of etypes of {unit}",
                filetype.size()
            );
            return Err(Error::new(Class::ARG, cause));
        }
        Ok(Self { displacement: 0, unit, runs: filetype.run_summary(), filetype })
    }

    /// The same pattern from an offset on.
    pub fn at(self, displacement: i64) -> Result<Self> {
        let Ok(start) = u64::try_from(displacement) else {
            return Err(Error::new(Class::ARG, format_args!("the displacement is {displacement}")));
        };
        if start.checked_add_signed(self.filetype.true_lower_bound() as i64).is_none() {
            return Err(Error::new(Class::TYPE, "the filetype reaches before the file's start"));
        }
        Ok(Self { displacement: start, ..self })
    }

    /// Where it begins.
    pub fn displacement(&self) -> u64 {
        self.displacement
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.filetype.size() == 0
    }

    /// The positions of `len` bytes from an etype on, if all have offsets. The other methods take only such positions.
    pub(crate) fn positions(&self, etype: u64, len: usize) -> Result<Range<usize>> {
        let checked = || {
            let start = usize::try_from(etype).ok()?.checked_mul(self.unit)?;
            let end = start.checked_add(len).filter(|&end| end <= isize::MAX as usize)?;
            let span = self.filetype.span(end.div_ceil(self.filetype.size()))?;
            self.displacement.checked_add_signed(span.start as i64)?;
            (self.displacement as i64).checked_add(span.end as i64).map(|_| start..end)
        };
        if len == 0 || self.is_empty() { Ok(0..0) } else { checked().ok_or_else(out_of_range) }
    }

    /// The offset of an etype.
    pub fn byte_offset(&self, etype: u64) -> Result<u64> {
        let first = self.positions(etype, 1)?;
        Ok(if first.is_empty() { self.displacement } else { self.offset_of(first.start) })
    }

    pub(crate) fn offset_of(&self, position: usize) -> u64 {
        let offset = match self.filetype.dense(usize::MAX) {
            Some(first) => first + position as isize,
            None => self.filetype.locate(position).0,
        };
        self.displacement.wrapping_add_signed(offset as i64)
    }

    /// Whether a later one of these positions always has a later offset. A file that is only read may be seen twice.
    pub(crate) fn ascends(&self, positions: &Range<usize>) -> bool {
        let size = self.filetype.size();
        positions.is_empty()
            || self.runs.is_ascending
                && (self.filetype.true_extent() <= self.filetype.extent()
                    || positions.start / size == (positions.end - 1) / size)
    }

    /// About how long the runs among some positions are.
    pub(crate) fn mean_run(&self, positions: &Range<usize>) -> usize {
        match self.strides(positions.clone()).next() {
            Some(first) if first.len < positions.len() => self.filetype.size() / self.runs.count,
            _ => positions.len(),
        }
    }

    /// The first of some ascending positions whose offset is at least `offset`, or else their end.
    pub(crate) fn position_of(&self, offset: u64, positions: Range<usize>) -> usize {
        let Range { mut start, mut end } = positions;
        // No byte comes sooner than in a view without gaps.
        if start < end {
            let ahead = offset.saturating_sub(self.offset_of(start));
            end = end.min(start.saturating_add(ahead as usize));
        }
        while start < end {
            let middle = start + (end - start) / 2;
            if self.offset_of(middle) < offset { start = middle + 1 } else { end = middle }
        }
        start
    }

    /// The first etype that begins at or after the end of a file.
    pub(crate) fn end(&self, file_size: u64) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let first =
            self.displacement.saturating_add_signed(self.filetype.true_lower_bound() as i64);
        let tiles = match u64::try_from(self.filetype.extent()) {
            Ok(extent @ 1..) => file_size.saturating_sub(first) / extent + 1,
            _ => 1,
        };
        let positions = 0..(tiles as usize).saturating_mul(self.filetype.size());
        self.position_of(file_size, positions).div_ceil(self.unit) as u64
    }

    /// The runs of some positions, by their offsets.
    pub(crate) fn strides(&self, positions: Range<usize>) -> impl Iterator<Item = Strided> {
        let Range { mut start, end } = positions;
        std::iter::from_fn(move || {
            let left = end.checked_sub(start).filter(|&left| left > 0)?;
            let found = match self.filetype.dense(usize::MAX) {
                Some(first) => {
                    Strided { offset: first + start as isize, len: left, stride: 0, count: 1 }
                }
                None => self.filetype.strided_at(start),
            };
            let len = found.len.min(left);
            let count = if found.count == 1 { 1 } else { found.count.min(left / len) };
            start += len * count;
            Some(Strided { offset: found.offset + self.displacement as isize, len, count, ..found })
        })
    }

    /// The same one by one.
    pub(crate) fn runs(&self, positions: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        self.strides(positions).flat_map(|Strided { offset, len, stride, count }| {
            (0..count as isize).map(move |index| {
                let start = (offset + index * stride) as u64;
                start..start + len as u64
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A type, and the offsets of its bytes.
    fn random_type(random: &mut fastrand::Rng, depth: u32) -> (Datatype, Vec<isize>) {
        if depth == 0 {
            return (Primitive::Byte.into(), vec![0]);
        }
        let (mut lengths, mut places, mut types, mut bytes) = (vec![], vec![], vec![], vec![]);
        let (mut next, is_regular, mut member) = (0, random.bool(), random_type(random, depth - 1));
        let (mut length, mut gap) = (random.usize(1..4), random.isize(0..4));
        for _ in 0..random.usize(1..12 / depth as usize) {
            if !is_regular {
                member = random_type(random, depth - 1);
                (length, gap) = (random.usize(1..4), random.isize(-1..12).min(3));
            }
            let (place, extent) = ((next + gap).max(0), member.0.extent());
            for copy in 0..length as isize {
                bytes.extend(member.1.iter().map(|byte| place + copy * extent + byte));
            }
            next = place + length as isize * extent + member.0.true_lower_bound();
            lengths.push(length);
            places.push(place);
            types.push(member.0.clone());
        }
        let all = Datatype::structure(&lengths, &places, &types).unwrap();
        (Datatype::resized(&all, 0, next + random.isize(0..3)).unwrap(), bytes)
    }

    #[test]
    fn a_view_agrees_with_the_list_of_its_bytes() {
        let (mut random, mut ascending) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..3000 {
            let (filetype, tile) = random_type(&mut random, 1 + round % 3);
            let shifted = |copy| tile.iter().map(move |byte| (50 + copy + byte) as u64);
            let all: Vec<_> =
                (0..3).map(|copy| copy * filetype.extent()).flat_map(shifted).collect();
            assert_eq!(filetype.run_summary().is_ascending, tile.is_sorted_by(|a, b| a < b));
            let view = View::new(1, filetype).unwrap().at(50).unwrap();
            let start = random.usize(..all.len());
            let positions =
                view.positions(start as u64, random.usize(1..=all.len() - start)).unwrap();
            let bytes = &all[positions.clone()];
            assert_eq!(view.runs(positions.clone()).flatten().collect::<Vec<_>>(), bytes);
            if view.ascends(&positions) {
                assert!(bytes.is_sorted_by(|a, b| a < b));
                let offset = random.u64(..bytes[bytes.len() - 1] + 3);
                let before = bytes.partition_point(|&byte| byte < offset);
                assert_eq!(view.position_of(offset, positions), start + before);
                ascending += 1;
            }
            if view.ascends(&(0..all.len())) {
                let size = random.u64(..all[all.len() - 1]);
                assert_eq!(view.end(size), all.partition_point(|&byte| byte < size) as u64);
            }
        }
        assert!((1000..3000).contains(&ascending), "{ascending}");
    }

    #[test]
    fn offsets_that_no_file_has_are_refused() {
        let spaced = Datatype::resized(&Primitive::I32.into(), 0, 1 << 40).unwrap();
        let view = View::new(4, spaced).unwrap();
        assert_eq!(view.byte_offset(1 << 22).unwrap(), 1 << 62);
        assert_eq!(view.byte_offset(1 << 23).unwrap_err().class, Class::ARG);
        assert!(View::default().at(i64::MAX).unwrap().positions(0, 1).is_err());
    }
}
