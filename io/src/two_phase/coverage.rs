//! Which parts of a block its pieces cover.

use std::ops::Range;

use super::wire::Runs;

/// A bit for each *grain* of a block.
#[derive(Default)]
pub(super) struct Coverage {
    words: Vec<u64>,
    /// A grain has 2 to this power bytes.
    shift: u32,
}

impl Coverage {
    /// Marks exactly the bytes of some runs.
    pub(super) fn mark_exactly(&mut self, all: impl Iterator<Item = Runs> + Clone) {
        let bits = all.clone().fold(0, |bits, runs| bits | runs.offset | runs.len | runs.stride);
        self.mark_grains(all, bits.trailing_zeros().min(12));
    }

    /// Marks the grains of 2 to the power `shift` bytes that the runs touch.
    pub(super) fn mark_grains(&mut self, all: impl Iterator<Item = Runs> + Clone, shift: u32) {
        let end = all.clone().map(|runs| runs.span().end).max().unwrap_or(0);
        self.shift = shift;
        self.words.clear();
        self.words.resize(end.div_ceil(64 << shift), 0);
        for runs in all {
            if runs.stride.saturating_sub(runs.len) >> shift == 0 {
                self.mark(runs.span());
                continue;
            }
            for start in runs.span().step_by(runs.stride as usize) {
                self.mark(start..start + runs.len as usize);
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, bytes: Range<usize>) {
        let (first, last) = (bytes.start >> self.shift, (bytes.end - 1) >> self.shift);
        let (head, tail) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
        match &mut self.words[first / 64..=last / 64] {
            [only] => *only |= head & tail,
            [low, middle @ .., high] => {
                (*low, *high) = (*low | head, *high | tail);
                middle.fill(u64::MAX);
            }
            [] => unreachable!("a run has a byte"),
        }
    }

    /// The first grain from `from` on that is marked, or that is not.
    fn find(&self, from: usize, is_marked: bool) -> usize {
        let (flip, mut mask) = (if is_marked { 0 } else { u64::MAX }, u64::MAX << (from % 64));
        for (index, word) in self.words.iter().enumerate().skip(from / 64) {
            match (word ^ flip) & mask {
                0 => mask = u64::MAX,
                bits => return index * 64 + bits.trailing_zeros() as usize,
            }
        }
        self.words.len() * 64
    }

    /// The marked stretches of bytes, in order.
    pub(super) fn marked(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = self.find(end, true);
            end = self.find(start, false);
            (start < end).then(|| start << self.shift..end << self.shift)
        })
    }
}

#[test]
fn exactly_the_bytes_of_the_runs_are_marked() {
    let (mut random, mut coverage) = (fastrand::Rng::with_seed(1), Coverage::default());
    for _ in 0..2000 {
        let (grain, mut is_covered) = (1 << random.u32(..4), vec![false; 20_000]);
        let mut draw = || {
            let (len, gap) = (random.u32(1..150), random.u32(..60));
            let (offset, count) = (random.u32(..500), random.u32(1..6));
            Runs { offset: offset * grain, len: len * grain, stride: (len + gap) * grain, count }
        };
        let all = [draw(), draw(), draw()];
        for runs in all {
            for start in (0..runs.count).map(|index| runs.offset + index * runs.stride) {
                is_covered[start as usize..][..runs.len as usize].fill(true);
            }
        }
        coverage.mark_exactly(all.into_iter());
        assert!(coverage.marked().flatten().eq((0..is_covered.len()).filter(|&at| is_covered[at])));
    }
}
