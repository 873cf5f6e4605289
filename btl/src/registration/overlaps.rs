//! Finds the ranges that overlap another, without looking at the rest.

use std::collections::BTreeMap;
use std::ops::Range;

use super::RegionId;

/// The ends of ranges, by the bits in their length and then by their start. Within one such class, only those
/// that begin a bounded way below an address can reach it.
#[derive(Default)]
pub(super) struct Overlaps(BTreeMap<(u32, usize, RegionId), usize>);

fn class(range: &Range<usize>) -> u32 {
    (range.len() | 1).ilog2()
}

impl Overlaps {
    pub(super) fn insert(&mut self, range: &Range<usize>, name: RegionId) {
        self.0.insert((class(range), range.start, name), range.end);
    }

    pub(super) fn remove(&mut self, range: &Range<usize>, name: RegionId) {
        self.0.remove(&(class(range), range.start, name));
    }

    pub(super) fn find(&self, wanted: Range<usize>) -> impl Iterator<Item = RegionId> {
        let class_from = |least| self.0.range((least, 0, (0, 0))..).next().map(|(key, _)| key.0);
        std::iter::successors(class_from(0), move |class| class_from(class + 1))
            .flat_map(move |class| {
                let longest = usize::MAX >> (usize::BITS - 1 - class);
                let lowest = wanted.start.saturating_sub(longest).min(wanted.end);
                self.0.range((class, lowest, (0, 0))..(class, wanted.end, (0, 0)))
            })
            .filter(move |&(_, &end)| wanted.start < end)
            .map(|(key, _)| key.2)
    }
}

#[test]
fn it_finds_what_a_look_at_every_range_finds() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut range = || {
        let (start, bits) = (random.usize(..5000), random.u32(..12));
        start..start + random.usize(1..=1 << bits)
    };
    let (mut overlaps, all) = (Overlaps::default(), Vec::from_iter((0..300).map(|_| range())));
    (0..).zip(&all).for_each(|(key, range)| overlaps.insert(range, (0, key)));
    (0..100).zip(&all).for_each(|(key, range)| overlaps.remove(range, (0, key)));
    for wanted in (0..500).map(|_| range()).chain(std::iter::once(0..usize::MAX)) {
        let mut found: Vec<_> = overlaps.find(wanted.clone()).map(|name| name.1 as usize).collect();
        found.sort_unstable();
        let overlaps = |&key: &usize| all[key].start < wanted.end && wanted.start < all[key].end;
        assert_eq!(found, Vec::from_iter((100..300).filter(overlaps)));
    }
}
