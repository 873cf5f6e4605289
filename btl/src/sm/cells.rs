//! The cells in which the payloads of [rings](super::ring) travel.
//!
//! A store to a line that lies in another core's cache must first take it away. So a cell belongs to
//! whoever read it last, and that rank's next frame to the same peer goes into it:
//!
//! ```text
//! free list --a sender takes it--> filled, frame after frame --the last frame is read--> kept
//! kept --the reader sends back--> filled with one frame --it is read--> kept, by the peer
//! kept --newer ones push it out--> free list, if need be by way of a frame to its owner
//! ```
//!
//! The free list gives out the cell that has been unused for longest, and so has left the reader's private
//! cache. Cells lie in the segment of the rank that they were first sent to, so a rank that does not poll
//! holds up only the frames to itself, and a reader never has to attach to a writer.
//!
//! A sender fills one cell at a time, each ring brings one cell with it, and at most half of the others are
//! kept or lent to peers. So a sender that waits for a cell gets one once the owner polls.

use std::collections::VecDeque;
use std::ops::Range;

use rustix::mm::{Advice, madvise};

use super::free_list::FreeList;
use super::slot::LINE;
use crate::Endpoint;

/// How many cells are added at a time, as the traffic goes through those that there are.
const GROWTH: u32 = 4;
/// Any more kept cells would no longer be in this core's private cache.
const MOST_KEPT: usize = 16;

/// Where a payload lies, as a frame's label holds it.
#[derive(Clone, Copy)]
pub(super) struct Place(pub(super) u32);

// From the lowest bit: in the sender's pool 1, last in its cell 1, line 22.
impl Place {
    /// The most bytes in a pool.
    pub(super) const REACH: usize = LINE << 22;

    #[inline(always)]
    pub(super) fn new(offset: usize, is_senders: bool, is_last: bool) -> Self {
        Self(((offset / LINE) as u32) << 2 | u32::from(is_last) << 1 | u32::from(is_senders))
    }

    #[inline(always)]
    pub(super) fn offset(self) -> usize {
        (self.0 >> 2) as usize * LINE
    }

    #[inline(always)]
    pub(super) fn is_senders(self) -> bool {
        self.0 & 1 != 0
    }

    /// Whether the cell goes to the reader with this frame.
    #[inline(always)]
    pub(super) fn is_last(self) -> bool {
        self.0 & 2 != 0
    }
}

/// Where one rank's cells lie in this process. A cell is known by its offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Pool {
    pub(super) base: usize,
    pub(super) len: usize,
    /// A power of two.
    pub(super) cell_size: usize,
}

impl Pool {
    #[inline(always)]
    pub(super) fn address(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= self.len, "a payload lies outside its pool");
        (self.base + offset) as *mut u8
    }

    /// Maps the pages of cells that have their memory, which is far cheaper than a fault for each.
    #[cold]
    pub(super) fn populate(&self, bytes: Range<usize>) {
        let start = bytes.start - bytes.start % rustix::param::page_size();
        let len = bytes.end - start;
        // SAFETY: this changes no byte. Where it is refused, as before Linux 5.14, the faults do the work.
        let _ =
            unsafe { madvise(self.address(start, len).cast(), len, Advice::LinuxPopulateWrite) };
    }

    #[inline(always)]
    pub(super) fn cell_of(&self, offset: usize) -> u32 {
        (offset & !(self.cell_size - 1)) as u32
    }
}

/// A cell that this rank has read from a peer.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    pub(super) peer: Endpoint,
    pub(super) cell: u32,
    /// Whether it is of this rank's pool, and not the peer's.
    pub(super) is_own: bool,
}

/// This rank's pool, and the cells that it keeps.
pub(super) struct Cells {
    pub(super) pool: Pool,
    free: FreeList,
    /// For each cell that has its memory, whether it is kept here or lent to a peer.
    is_withheld: Vec<bool>,
    withheld: u32,
    /// How many there are besides those that came with rings, and may be.
    common: u32,
    most_common: u32,
    /// Oldest first.
    kept: VecDeque<Kept>,
    /// Cells of peers, which are to go back.
    pub(super) surplus: Vec<Kept>,
    wants_more: bool,
}

impl Cells {
    pub(super) fn new(pool: Pool, free: FreeList, most_common: u32) -> Self {
        Self {
            pool,
            free,
            is_withheld: Vec::new(),
            withheld: 0,
            common: 0,
            most_common,
            kept: VecDeque::with_capacity(MOST_KEPT + 1),
            surplus: Vec::new(),
            wants_more: false,
        }
    }

    /// Adds cells, if `reserve` finds memory for those bytes of the pool.
    fn add(&mut self, count: u32, reserve: impl FnOnce(Range<usize>) -> bool) -> bool {
        let (made, size) = (self.is_withheld.len(), self.pool.cell_size);
        let bytes = made * size..(made + count as usize) * size;
        if !reserve(bytes.clone()) {
            return false;
        }
        self.is_withheld.resize(made + count as usize, false);
        bytes.step_by(size).for_each(|cell| self.free.add(cell as u32));
        true
    }

    /// Adds the cell that a new ring brings.
    pub(super) fn add_for_ring(&mut self, reserve: impl FnOnce(Range<usize>) -> bool) -> bool {
        self.add(1, reserve)
    }

    /// Adds cells if the traffic has asked for them.
    pub(super) fn grow(&mut self, reserve: impl FnOnce(Range<usize>) -> bool) {
        if std::mem::take(&mut self.wants_more) {
            let count = GROWTH.min(self.most_common - self.common);
            match self.add(count, reserve) {
                true => self.common += count,
                false => self.most_common = self.common,
            }
        }
    }

    /// Whether it should [grow](Self::grow), or has a surplus.
    #[inline(always)]
    pub(super) fn has_work(&self) -> bool {
        self.wants_more || !self.surplus.is_empty()
    }

    /// The cell that was read last from a peer, if it is still kept.
    #[inline]
    pub(super) fn take_kept(&mut self, peer: Endpoint) -> Option<Kept> {
        match self.kept.back()? {
            newest if newest.peer == peer => self.kept.pop_back(),
            _ => self.kept.remove(self.kept.iter().rposition(|kept| kept.peer == peer)?),
        }
    }

    fn is_withheld(&mut self, cell: u32) -> &mut bool {
        &mut self.is_withheld[cell as usize >> self.pool.cell_size.trailing_zeros()]
    }

    /// Takes over one of this rank's cells from a peer, which is `None` if nothing has been sent to it.
    #[inline]
    pub(super) fn keep_own(&mut self, cell: u32, peer: Option<Endpoint>) {
        let was_lent = *self.is_withheld(cell);
        self.wants_more |= !was_lent && self.common < self.most_common;
        let Some(peer) = peer else { return self.release(cell) };
        if !was_lent {
            if self.withheld >= self.common / 2 {
                let Some(oldest) = self.kept.iter().position(|kept| kept.is_own) else {
                    return self.release(cell);
                };
                self.push_out(oldest);
            }
            *self.is_withheld(cell) = true;
            self.withheld += 1;
        }
        self.keep(Kept { peer, cell, is_own: true });
    }

    #[inline]
    pub(super) fn keep(&mut self, kept: Kept) {
        self.kept.push_back(kept);
        if self.kept.len() > MOST_KEPT {
            self.push_out(0);
        }
    }

    fn push_out(&mut self, index: usize) {
        match self.kept.remove(index) {
            Some(Kept { cell, is_own: true, .. }) => self.release(cell),
            other => self.surplus.extend(other),
        }
    }

    /// Puts one of this rank's cells on the free list.
    pub(super) fn release(&mut self, cell: u32) {
        self.withheld -= u32::from(std::mem::take(self.is_withheld(cell)));
        self.free.add(cell);
    }

    /// Gives up the cells of a peer that has been disconnected, and returns them.
    pub(super) fn forget(&mut self, peer: Endpoint) -> Vec<u32> {
        let is_its = |kept: &Kept| !kept.is_own && kept.peer == peer;
        let all = self.kept.iter().chain(&self.surplus);
        let cells = all.filter(|kept| is_its(kept)).map(|kept| kept.cell).collect();
        self.kept.retain(|kept| !is_its(kept));
        self.surplus.retain(|kept| !is_its(kept));
        cells
    }
}
