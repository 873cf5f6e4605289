//! Has the monitor watch a buffer, at a cost that does not grow with the process's mappings.
//!
//! A buffer in a mapping that is known to be watched needs no look at the mappings. Otherwise the kernel is asked
//! for those around it. Before Linux 6.11 it can only list them all, so after a long list some buffers are
//! registered without being kept.

use std::collections::VecDeque;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::mappings::{Backing, Mapping, Mappings};
use super::monitor::MemoryMonitor;

const MOST_KNOWN: usize = 16;
/// The lines of the list that a buffer may cost, on average.
const LINES_FOR_A_BUFFER: usize = 256;

/// The part of a watched range that lies in one mapping.
pub(super) struct Part {
    pub(super) range: Range<usize>,
    pub(super) backing: Backing,
}

pub(super) type Parts = SmallVec<[Part; 2]>;

/// Why a range is not watched.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unwatched {
    /// It is not private, anonymous and writable, or has another userfaultfd.
    Unfit,
    Postponed,
}

#[derive(Default)]
pub(super) struct Watches {
    /// Anonymous mappings that have been watched, and in which no change has been reported since.
    known: VecDeque<Range<usize>>,
    to_postpone: usize,
}

impl Watches {
    /// Call it with every change in the monitor's log.
    pub(super) fn forget(&mut self, changed: &Range<usize>) {
        self.known.retain(|known| known.end <= changed.start || changed.end <= known.start);
    }

    /// It may add to the monitor's log.
    ///
    /// `mremap` refuses a range that is watched only in part. So whole mappings are watched, with the
    /// neighbours that `mprotect` could join to them.
    pub(super) fn watch(
        &mut self,
        monitor: &MemoryMonitor,
        range: &Range<usize>,
    ) -> Result<Parts, Unwatched> {
        let holds = |known: &Range<usize>| known.start <= range.start && range.end <= known.end;
        if self.known.iter().any(holds) && monitor.watches(range) {
            return Ok(smallvec![Part { range: range.clone(), backing: Backing::Anonymous }]);
        }
        let mappings = Mappings::query().map_or_else(|| self.list(), Ok)?;
        let is_fit = |it: &Mapping| it.backing != Backing::Other && it.is_writable;
        let (mut own, mut end) = (SmallVec::<[Mapping; 2]>::new(), range.start);
        while end < range.end {
            own.push(mappings.at(end).filter(is_fit).ok_or(Unwatched::Unfit)?);
            end = own[own.len() - 1].range.end;
        }
        let start = own.first().ok_or(Unwatched::Unfit)?.range.start;
        // Those beyond a watched neighbour were seen to together with it.
        let unwatched = |address| {
            mappings
                .at(address)
                .filter(|it| it.backing == Backing::Anonymous && !monitor.has_watcher(it))
        };
        let before = |start: usize| unwatched(start.checked_sub(1)?);
        let below = std::iter::successors(before(start), |it| before(it.range.start));
        let above = std::iter::successors(unwatched(end), |it| unwatched(it.range.end));
        // Watching one can merge it with the next, so all are found first.
        for neighbour in below.chain(above).collect::<Vec<_>>() {
            monitor.watch(&mappings, &neighbour);
        }
        let mut parts = Parts::new();
        for mapping in own {
            if !monitor.watch(&mappings, &mapping) {
                return Err(Unwatched::Unfit);
            }
            let Mapping { range: whole, backing, .. } = mapping;
            parts.push(Part {
                range: whole.start.max(range.start)..whole.end.min(range.end),
                backing,
            });
            if backing == Backing::Anonymous {
                self.known.truncate(MOST_KNOWN - 1);
                self.known.push_front(whole);
            }
        }
        Ok(parts)
    }

    fn list(&mut self) -> Result<Mappings, Unwatched> {
        if self.to_postpone > 0 {
            self.to_postpone -= 1;
            return Err(Unwatched::Postponed);
        }
        let all = Mappings::list().ok_or(Unwatched::Unfit)?;
        self.to_postpone = all.len() / LINES_FOR_A_BUFFER;
        Ok(Mappings::Listed(all))
    }
}
