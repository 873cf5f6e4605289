//! Which peers have a ring: those that send most at present.
//!
//! ```text
//! receiver                                              sender
//!   counts the frames in its shared queue
//!   |-- an offer, in its own header ----------------------->| sees it at its next send
//!   |<----------------- RingOpened, by the shared queue ----|
//!   ...another peer sends far more, and no ring is left
//!   |-- CloseRing, doorbell ------------------------------->|
//!   |<----------------- RingClosed, by the shared queue ----|
//!   reads the ring to its end, and offers it again
//! ```
//!
//! Both notices go through the shared queue, so the sender's frames stay in order. Frames are counted in
//! periods, so peers that all send alike to many ranks get no rings, and cost no memory.

use std::cmp::Reverse;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use super::SharedMemory;
use super::control::{CloseRing, RingClosed, RingOpened};
use super::receive::InboundRing;
use crate::Sink;

/// A period is this many times the frames that earn a ring.
const THRESHOLDS_PER_PERIOD: u32 = 32;
const SHORTEST_PERIOD: u32 = 512;
/// A request to close a ring is repeated after this many periods.
const PERIODS_TO_ANSWER: u32 = 8;

/// The rings that peers may take: a rank plus one in the high half of a word, and a ring in the low.
#[repr(C, align(64))]
pub(super) struct Offers([AtomicU64; 8]);

ironrail_datatype::pin_layout!(Offers, size = 64, { 0: 0 });

impl Offers {
    fn word(&self, rank: Rank) -> &AtomicU64 {
        &self.0[rank.0 as usize % self.0.len()]
    }

    /// Returns the ring of an offer that had to make way.
    fn make(&self, rank: Rank, ring: u32) -> Option<u32> {
        let old = self.word(rank).swap(u64::from(rank.0 + 1) << 32 | u64::from(ring), AcqRel);
        (old != 0).then_some(old as u32)
    }

    /// Gives the rings that nobody has taken.
    fn withdraw(&self) -> impl Iterator<Item = u32> {
        let open = self.0.iter().filter(|word| word.load(Relaxed) != 0);
        open.map(|word| word.swap(0, Relaxed)).filter(|&old| old != 0).map(|old| old as u32)
    }

    /// For a sender: the ring that is now its own, if one was offered.
    #[inline]
    pub(super) fn take(&self, rank: Rank) -> Option<u32> {
        let offer =
            Some(self.word(rank).load(Relaxed)).filter(|it| it >> 32 == u64::from(rank.0 + 1))?;
        self.word(rank).compare_exchange(offer, 0, Acquire, Relaxed).ok().map(|_| offer as u32)
    }
}

#[derive(Default)]
pub(super) struct Grants {
    /// The frames in the shared queue in this period, by sender and in all.
    frames_of: FxHashMap<Rank, u32>,
    frames: u32,
    period: u32,
    /// How many rings have their memory, and those of them that no peer has.
    made: u32,
    spare: Vec<u32>,
}

/// What a ring has carried.
#[derive(Default)]
pub(super) struct RingUse {
    /// Its position when the period began, if it was open then.
    at_start: Option<u32>,
    /// The period in which its writer was last asked to close it.
    asked_in: Option<u32>,
}

impl SharedMemory {
    /// Counts a frame of the shared queue.
    #[inline]
    pub(super) fn count_shared(&mut self, from: Rank) {
        let threshold = self.config.ring_threshold.max(1);
        let frames = self.grants.frames_of.entry(from).or_default();
        *frames += 1;
        if *frames == threshold {
            self.offer_ring(from);
        }
        self.grants.frames += 1;
        if self.grants.frames
            >= threshold.saturating_mul(THRESHOLDS_PER_PERIOD).max(SHORTEST_PERIOD)
        {
            self.end_period(threshold);
        }
    }

    #[cold]
    fn offer_ring(&mut self, to: Rank) {
        if let Some(ring) = self.grants.spare.pop().or_else(|| self.make_ring()) {
            self.grants.spare.extend(self.segment.header().offers.make(to, ring));
        }
    }

    /// The owner gives a ring its memory, which thus lies near the core that polls it.
    fn make_ring(&mut self) -> Option<u32> {
        let (ring, geometry, file) =
            (self.grants.made, self.address.geometry, &self.export.files()[0]);
        let is_made = ring < geometry.rings
            && geometry.reserve_ring(file, ring)
            && self.cells.add_for_ring(|bytes| geometry.reserve_cells(file, bytes));
        self.grants.made += u32::from(is_made);
        is_made.then_some(ring)
    }

    /// Asks for the rings that have carried less than half as much as the shared queue has for some peer.
    #[cold]
    fn end_period(&mut self, threshold: u32) {
        let Grants { frames_of, frames, period, made, spare } = &mut self.grants;
        spare.extend(self.segment.header().offers.withdraw());
        (*frames, *period) = (0, period.wrapping_add(1));
        self.rings.iter().for_each(|ring| _ = frames_of.remove(&ring.writer));
        let mut demands: Vec<u32> =
            frames_of.drain().map(|it| it.1).filter(|&it| it >= threshold && *made > 0).collect();
        demands.sort_unstable_by_key(|&frames| Reverse(frames));
        let mut carried = Vec::new();
        for (index, InboundRing { consumer, used, .. }) in self.rings.iter_mut().enumerate() {
            let may_ask =
                used.asked_in.is_none_or(|it| period.wrapping_sub(it) >= PERIODS_TO_ANSWER);
            let at_start = used.at_start.replace(consumer.position());
            let at_start = at_start.filter(|_| may_ask && !demands.is_empty());
            carried.extend(at_start.map(|start| (consumer.position().wrapping_sub(start), index)));
        }
        carried.sort_unstable();
        let unmet =
            demands.into_iter().skip(spare.len() + (self.address.geometry.rings - *made) as usize);
        for (_, (_, index)) in unmet.zip(carried).take_while(|&(demand, ring)| ring.0 < demand / 2)
        {
            self.rings[index].used.asked_in = Some(self.grants.period);
            if let Some(writer) = self.attach_to_sender(self.rings[index].writer) {
                let _ = self.send_control(writer, CloseRing { ring: self.rings[index].number });
                self.peers[writer.0 as usize].ring_doorbell();
            }
        }
    }

    pub(super) fn open_ring(&mut self, writer: Rank, RingOpened { ring }: RingOpened) {
        assert!(ring < self.grants.made, "a peer opened a ring that it was not offered");
        // SAFETY: the one peer that took this ring announces it once, and `rings` is dropped before the segment.
        let mut ring =
            InboundRing::new(unsafe { self.segment.ring(ring) }, ring, writer, self.cells.pool);
        if let Some(&peer) = self.endpoints.get(&writer) {
            ring.set_peer(peer, self.peers[peer.0 as usize].pool);
        }
        let is_heard = !self.roster.is_disconnected(writer);
        if is_heard { &mut self.rings } else { &mut self.abandoned }.push(ring);
    }

    pub(super) fn take_ring_back(&mut self, notice: RingClosed, sink: &mut impl Sink) {
        let take = |rings: &mut Vec<InboundRing>| {
            Some(rings.swap_remove(rings.iter().position(|ring| ring.number == notice.ring)?))
        };
        let ring = if let Some(mut ring) = take(&mut self.rings) {
            while ring.deliver(&mut self.cells, &mut self.deferred, sink).is_some() {}
            ring
        } else if let Some(mut ring) = take(&mut self.abandoned) {
            ring.discard(self.address.geometry.slots, &mut self.cells);
            ring
        } else {
            return;
        };
        ring.consumer.clear();
        self.grants.spare.push(ring.number);
        notice.cell().into_iter().for_each(|cell| self.cells.release(cell));
    }
}
