//! Reads this rank's rings and its shared queue.

use ironrail_rte::Rank;

use super::SharedMemory;
use super::cells::{Cells, Kept, Place, Pool};
use super::control::{CellReturned, Control, RingClosed, RingOpened};
use super::deferred::DeferredWork;
use super::grants::RingUse;
use super::ring::{Consumer, Ring};
use super::slot::{FrameInfo, LINE, PREFETCH_AHEAD};
use crate::{Endpoint, Frame, Kind, Sink, prefetch_for_read, prefetch_for_write};

/// Frames that one poll takes from a queue, so that a flood hides no other peer.
const BATCH: usize = 64;
/// In a stream of payloads up to this long, the reader asks for a later one. Longer ones start the processor's prefetcher.
const LONGEST_READ_AHEAD: usize = 256;

/// A ring that this rank reads.
pub(super) struct InboundRing {
    pub(super) consumer: Consumer,
    pub(super) writer: Rank,
    /// The writer's place among the peers, once it has one.
    peer: Option<Endpoint>,
    /// This rank's pool, and the writer's.
    pools: [Pool; 2],
    /// See [`Peer::longest_claim`](super::Peer::longest_claim).
    longest_claim: usize,
    /// Its place in the segment.
    pub(super) number: u32,
    pub(super) used: RingUse,
}

impl InboundRing {
    pub(super) fn new(ring: Ring, number: u32, writer: Rank, own: Pool) -> Self {
        let (consumer, pools) = (Consumer::new(ring), [own, Pool::default()]);
        Self {
            consumer,
            writer,
            peer: None,
            pools,
            longest_claim: 0,
            number,
            used: RingUse::default(),
        }
    }

    pub(super) fn set_peer(&mut self, peer: Endpoint, pool: Pool) {
        (self.peer, self.pools[1]) = (Some(peer), pool);
    }

    /// Hands on the next frame, if there is one. Returns whether the poll should go on.
    #[inline(always)]
    pub(super) fn deliver(
        &mut self,
        cells: &mut Cells,
        deferred: &mut DeferredWork,
        sink: &mut impl Sink,
    ) -> Option<bool> {
        let writer = self.writer;
        self.read(
            (cells, deferred),
            #[inline(always)]
            |deferred, info, header, payload| {
                if info.is_control() {
                    deferred.take_control_frame(writer, info, header, payload);
                    return false;
                }
                sink.frame(Frame::new(writer, Kind(info.kind()), header, payload));
                !sink.should_stop_polling()
            },
        )
    }

    /// Drops what has come, and frees this rank's cells among it. A writer that goes on cannot keep it from ending.
    pub(super) fn discard(&mut self, slots: u32, cells: &mut Cells) {
        let pool = cells.pool;
        let mut free = |info: FrameInfo, header: &[u8], _: &[u8]| match Place(info.label()) {
            _ if info.is_control() && info.kind() == CellReturned::KIND => {
                cells.release(CellReturned::parse(header).cell)
            }
            place if place.is_last() && !place.is_senders() => {
                cells.release(pool.cell_of(place.offset()))
            }
            _ => {}
        };
        // The writer's pool may be unmapped, and no payload is looked at.
        let anywhere = |info: FrameInfo| pool.address(0, info.payload_len()).cast_const();
        // SAFETY: the address has that many bytes, which are not read.
        let _ = (0..slots).all(|_| unsafe { self.consumer.pop(anywhere, &mut free) }.is_some());
    }

    /// Lends the next frame to `take`, unless it only returns a cell, and then sees to its cell.
    #[inline(always)]
    fn read(
        &mut self,
        (cells, deferred): (&mut Cells, &mut DeferredWork),
        take: impl FnOnce(&mut DeferredWork, FrameInfo, &[u8], &[u8]) -> bool,
    ) -> Option<bool> {
        let Self { consumer, pools, peer, longest_claim, .. } = self;
        // SAFETY: the label names the place that the writer filled, and the cell is not used again before
        // `take_cell` has been called for its last frame.
        unsafe {
            consumer.pop(
                #[inline(always)]
                |info| locate(pools, info, *longest_claim),
                #[inline(always)]
                |info, header, payload| {
                    if info.is_control() && info.kind() == CellReturned::KIND {
                        cells.release(CellReturned::parse(header).cell);
                        return true;
                    }
                    let goes_on = take(deferred, info, header, payload);
                    // A payload in the slot has no label.
                    if Place(info.label()).is_last() {
                        take_cell(Place(info.label()), (pools, *peer), cells, deferred);
                    }
                    goes_on
                },
            )
        }
    }
}

#[inline(always)]
fn locate(pools: &[Pool; 2], info: FrameInfo, longest_claim: usize) -> *const u8 {
    let (place, len) = (Place(info.label()), info.payload_len());
    let payload = pools[usize::from(place.is_senders())].address(place.offset(), len);
    if place.is_last() && len <= longest_claim {
        (0..len).step_by(LINE).for_each(|at| prefetch_for_write(payload.wrapping_add(at)));
    } else if !place.is_last() && len <= LONGEST_READ_AHEAD {
        let ahead = payload.wrapping_add(PREFETCH_AHEAD * len.next_multiple_of(LINE));
        (0..len).step_by(LINE).for_each(|at| prefetch_for_read(ahead.wrapping_add(at)));
    }
    payload
}

#[inline(never)]
fn take_cell(
    place: Place,
    (pools, peer): (&[Pool; 2], Option<Endpoint>),
    cells: &mut Cells,
    deferred: &mut DeferredWork,
) {
    let cell = pools[usize::from(place.is_senders())].cell_of(place.offset());
    match peer.filter(|_| place.is_senders()) {
        Some(peer) => cells.keep(Kept { peer, cell, is_own: false }),
        None => cells.keep_own(cell, peer),
    }
    deferred.is_due |= cells.has_work();
}

/// What is left to do once a frame of the shared queue has been read.
enum Sequel {
    /// With whether the poll should go on.
    Count(Rank, bool),
    Open(Rank, RingOpened),
    TakeBack(RingClosed),
    Nothing,
}

impl SharedMemory {
    /// Returns whether there was a frame.
    #[inline(always)]
    pub(super) fn receive(&mut self, sink: &mut impl Sink) -> bool {
        let mut happened = false;
        for ring in &mut self.rings {
            if !ring.consumer.is_ready() {
                continue;
            }
            if let Some(peer) = ring.peer.and_then(|peer| self.peers.get_mut(peer.0 as usize)) {
                peer.expect_reply();
                ring.longest_claim = peer.longest_claim();
            }
            happened = true;
            for _ in 0..BATCH {
                if ring.deliver(&mut self.cells, &mut self.deferred, sink) != Some(true) {
                    break;
                }
            }
        }
        if self.shared.is_ready() {
            self.receive_shared(sink);
            happened = true;
        }
        happened
    }

    #[inline(never)]
    fn receive_shared(&mut self, sink: &mut impl Sink) {
        self.active = true;
        for _ in 0..BATCH {
            let sequel = self.shared.pop(|info, header, payload| {
                let from = Rank(info.label());
                let is_heard = !self.roster.is_disconnected(from);
                if !info.is_control() {
                    if !is_heard {
                        return Sequel::Nothing;
                    }
                    sink.frame(Frame::new(from, Kind(info.kind()), header, payload));
                    return Sequel::Count(from, !sink.should_stop_polling());
                }
                match info.kind() {
                    RingOpened::KIND => return Sequel::Open(from, Control::parse(header)),
                    RingClosed::KIND => return Sequel::TakeBack(Control::parse(header)),
                    CellReturned::KIND => self.cells.release(CellReturned::parse(header).cell),
                    _ if !is_heard => {}
                    _ => self.deferred.take_control_frame(from, info, header, payload),
                }
                if is_heard { Sequel::Count(from, false) } else { Sequel::Nothing }
            });
            match sequel {
                None => return,
                Some(Sequel::Count(from, goes_on)) => {
                    self.count_shared(from);
                    if !goes_on {
                        return;
                    }
                }
                Some(Sequel::Open(from, notice)) => self.open_ring(from, notice),
                Some(Sequel::TakeBack(notice)) => self.take_ring_back(notice, sink),
                Some(Sequel::Nothing) => {}
            }
        }
    }
}
