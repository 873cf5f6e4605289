//! Writes a frame to one peer: into its shared queue, or into the ring that it has granted.

use std::ops::Range;
use std::time::{Duration, Instant};

use ironrail_datatype::copy_small;

use super::cells::{Cells, Kept, Place};
use super::control::{CellReturned, Control, RingClosed, RingOpened};
use super::distance::Distance;
use super::free_list::FreeList;
use super::peer::Peer;
use super::ring::Producer;
use super::slot::{FrameInfo, INLINE, LINE, PREFETCH_AHEAD};
use crate::{Busy, Kind, prefetch_for_write, valgrind};

/// How long a sender waits for a peer that is making room. The caller's queue would cost a copy, and a
/// sender that follows the consumer slot by slot takes its cache lines away.
const PATIENCE: Duration = Duration::from_micros(4);
/// After a payload shorter than this, the sender asks for as many lines of its cell again. More would
/// take longer to ask for than the misses that they save.
const LONGEST_PREFETCH: usize = 2048;
/// Payloads up to this long follow each other faster than their lines come, so it asks for a later one's too.
const LONGEST_WRITE_AHEAD: usize = 640;
/// For a distant peer, streaming stores beat a kept cell beyond this length, except in an exchange.
const LONGEST_KEPT_IF_FAR: usize = 12 << 10;

/// What a sender keeps besides its ring.
pub(super) struct Sending {
    free: FreeList,
    /// What is left of the peer's cell that is being filled.
    open: Range<usize>,
    /// How many bytes of that the next frame probably takes.
    expected: usize,
    /// How much of the peer's pool has been entered in this process's page tables.
    populated: usize,
    /// The number of the ring that is ours. The peer may not have been told yet.
    ring: Option<u32>,
    distance: Distance,
    streaming_min: usize,
    /// False once the peer has been waited for in vain, until it has caught up.
    is_patient: bool,
    /// Whether a send has been refused since this rank last armed itself.
    pub(super) is_blocked: bool,
    /// See [`Transports::note_exchange`](crate::Transports::note_exchange).
    pub(super) is_exchange: bool,
}

impl Sending {
    pub(super) fn new(free: FreeList, distance: Distance, streaming_min: usize) -> Self {
        let (open, expected, ring, is_patient, is_blocked) = (0..0, 0, None, true, false);
        Self {
            is_exchange: false,
            populated: 0,
            free,
            open,
            expected,
            ring,
            distance,
            streaming_min,
            is_patient,
            is_blocked,
        }
    }
}

/// Where a payload goes.
struct Space {
    place: Place,
    address: *mut u8,
    /// Whether it should be written past the cache.
    streams: bool,
}

fn wait_briefly<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        (0..8).for_each(|_| std::hint::spin_loop());
        if let Some(found) = poll() {
            return Some(found);
        }
    }
    None
}

impl Peer {
    /// `fill` is told whether to use streaming stores, and its space then begins on a cache line.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        cells: &mut Cells,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8], bool),
    ) -> Result<(), Busy> {
        if !self.ring.as_ref().is_some_and(Producer::has_free) && !self.find_slot()? {
            return self.send_shared(info, header, len, fill);
        }
        let space =
            (header.len() + len > INLINE).then(|| self.find_space(cells, len)).transpose()?;
        let info = info.with_label(space.as_ref().map_or(0, |space| space.place.0));
        let (outside, streams) = space.map(|space| (space.address, space.streams)).unzip();
        let fill = |space: &mut [u8]| fill(space, streams == Some(true));
        // SAFETY: `find_space` gave the bytes to this frame, and their place is its label.
        let push = |ring: &mut Producer| unsafe { ring.push(info, header, (outside, len), fill) };
        assert!(self.ring.as_mut().is_some_and(push), "frame too long");
        self.wake();
        // The cell may come back, filled by the peer.
        outside.into_iter().for_each(|payload| valgrind::mark_defined(payload.addr(), len));
        self.prefetch_payload(0);
        if self.sending.expected <= LONGEST_WRITE_AHEAD {
            self.prefetch_payload(PREFETCH_AHEAD - 1);
        }
        Ok(())
    }

    /// # Safety
    /// The peer [has had a ring](Self::has_had_ring).
    #[inline(always)]
    pub(crate) unsafe fn send_short(&mut self, kind: Kind, header: &[u8], payload: &[u8]) -> bool {
        // SAFETY: the caller's promise, and nothing lies outside the slot.
        let sent = unsafe {
            self.ring.as_mut().unwrap_unchecked().push(
                FrameInfo::new(kind.0, false),
                header,
                (None, payload.len()),
                #[inline(always)]
                |space| copy_small(space, payload),
            )
        };
        if sent {
            self.wake();
        }
        sent
    }

    /// A closed ring stays in its place, and refuses short sends.
    pub(super) fn has_had_ring(&self) -> bool {
        self.ring.is_some()
    }

    /// A frame from this peer is often answered. Taking the answer's lines from the peer's cache lasts
    /// longer than all the code in between, so it starts now.
    #[inline(always)]
    pub(super) fn expect_reply(&mut self) {
        if let Some(ring) = &self.ring {
            ring.prefetch_next();
            self.prefetch_payload(0);
            self.sending.expected = 0;
        }
    }

    /// How many bytes of a cell that will be kept are worth fetching for writing, which serves the reply too.
    #[inline(always)]
    pub(super) fn longest_claim(&self) -> usize {
        if self.sending.distance.was_near() { LONGEST_PREFETCH } else { LONGEST_KEPT_IF_FAR }
    }

    /// Asks for the lines of the payload that will probably follow so many others.
    #[inline(always)]
    fn prefetch_payload(&self, after: usize) {
        let start = self.pool.base
            + self.sending.open.start
            + after * self.sending.expected.next_multiple_of(LINE);
        let lines = (start..start + self.sending.expected).step_by(LINE);
        lines.for_each(|line| prefetch_for_write(line as *const u8));
    }

    fn refuse<T>(&mut self) -> Result<T, Busy> {
        self.sending.is_blocked = true;
        Err(Busy)
    }

    /// For when no slot is known to be free. Returns false if there is no ring.
    #[inline(never)]
    fn find_slot(&mut self) -> Result<bool, Busy> {
        let Some(ring) = self.ring.as_mut().filter(|ring| ring.is_open()) else { return Ok(false) };
        if ring.room() == 0 {
            let mut has_room =
                |part| (ring.reload_consumed(), ring.room() * part >= ring.capacity()).1;
            if has_room(2) {
                self.sending.is_patient = true;
            } else if self.sending.is_patient && !has_room(4) {
                wait_briefly(|| has_room(4).then_some(()));
                self.sending.is_patient = ring.room() > 0;
            }
        }
        if ring.find_free() { Ok(true) } else { self.refuse() }
    }

    /// A slot is free before, and after a success.
    #[inline(never)]
    fn find_space(&mut self, cells: &mut Cells, len: usize) -> Result<Space, Busy> {
        let Sending { distance, streaming_min, expected, is_exchange, .. } = &mut self.sending;
        let reload = || self.ring.as_mut().is_some_and(Producer::reload_consumed);
        let is_far = len >= *streaming_min && !distance.is_near(len, reload);
        *expected = 0;
        if (!is_far || len <= LONGEST_KEPT_IF_FAR || *is_exchange)
            && len <= cells.pool.cell_size.min(self.pool.cell_size)
            && let Some(Kept { cell, is_own, .. }) = cells.take_kept(self.endpoint)
        {
            let address = if is_own { cells.pool } else { self.pool }.address(cell as usize, len);
            return Ok(Space {
                place: Place::new(cell as usize, is_own, true),
                address,
                streams: false,
            });
        }
        if self.sending.open.len() < len {
            self.open_cell(len)?;
        }
        let (open, size) = (&mut self.sending.open, len.next_multiple_of(LINE));
        let offset = open.start;
        open.start += size;
        // The next payload is probably as long.
        let is_last = open.len() < size;
        if is_last {
            *open = 0..0;
        } else if !is_far && len < LONGEST_PREFETCH {
            self.sending.expected = len;
        }
        let address = self.pool.address(offset, len);
        Ok(Space { place: Place::new(offset, false, is_last), address, streams: is_far })
    }

    fn open_cell(&mut self, len: usize) -> Result<(), Busy> {
        assert!(len <= self.pool.cell_size, "frame too long");
        if let Some((cell, ring)) = self.cell_being_filled().zip(self.ring.as_mut()) {
            let (info, notice) = (FrameInfo::new(CellReturned::KIND, true), CellReturned { cell });
            // SAFETY: nothing lies outside the slot.
            unsafe { ring.push(info, bytemuck::bytes_of(&notice), (None, 0), |_| ()) };
            let has_free = ring.has_free();
            self.sending.open = 0..0;
            self.wake();
            if !has_free {
                self.find_slot()?;
            }
        }
        // A peer that has given this rank up would never get the cell back.
        if self.is_revoked() {
            return Err(Busy);
        }
        let Sending { free, is_patient, .. } = &mut self.sending;
        let taken = free.take().or_else(|| is_patient.then(|| wait_briefly(|| free.take()))?);
        *is_patient &= taken.is_some();
        let Some(cell) = taken else { return self.refuse() };
        self.sending.open = cell as usize..cell as usize + self.pool.cell_size;
        if self.sending.open.end > self.sending.populated {
            let from = std::mem::replace(&mut self.sending.populated, self.sending.open.end);
            self.pool.populate(from..self.sending.open.end);
        }
        Ok(())
    }

    fn cell_being_filled(&self) -> Option<u32> {
        (!self.sending.open.is_empty()).then(|| self.pool.cell_of(self.sending.open.start))
    }

    #[inline(never)]
    fn send_shared(
        &mut self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8], bool),
    ) -> Result<(), Busy> {
        self.check_attached()?;
        // Nothing is known of the distance, and the lines were last in some other core's cache.
        let streams = len > self.sending.streaming_min.max(LONGEST_KEPT_IF_FAR);
        let fill = |space: &mut [u8]| fill(space, streams);
        if !self.push_shared(info, header, len, fill) {
            return self.refuse();
        }
        self.accept_offer();
        self.wake();
        Ok(())
    }

    fn push_notice<C: Control>(&self, notice: C) -> bool {
        self.push_shared(FrameInfo::new(C::KIND, true), bytemuck::bytes_of(&notice), 0, |_| ())
    }

    #[inline(always)]
    fn push_shared(
        &self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let push = || self.shared.push(info.with_label(self.own_rank.0), header, len, fill);
        match self.address.is_robust {
            0 => push(),
            _ => self.header().queue_lock.while_held((self.own_rank, self.own_pid), push),
        }
    }

    /// Gives back the ring and the `kept` cells of a peer that is being disconnected, and may live on.
    pub(super) fn give_all_back(&mut self, kept: Vec<u32>) {
        if self.check_attached().is_ok() {
            kept.into_iter().for_each(|cell| _ = self.push_notice(CellReturned { cell }));
            self.sending.ring.into_iter().for_each(|ring| self.close_ring(ring));
        }
    }

    fn accept_offer(&mut self) {
        if self.sending.ring.is_none() && self.permit.is_some() {
            self.sending.ring = self.header().offers.take(self.own_rank);
        }
        if let Some(ring) = self.sending.ring.filter(|&ring| self.push_notice(RingOpened { ring }))
        {
            // SAFETY: the offer gave the ring to us alone, and the segment outlives it.
            self.ring = Some(Producer::new(unsafe { self.segment.ring(ring) }));
        }
    }

    /// Goes back to the shared queue, unless that is full: the peer then asks again.
    pub(super) fn close_ring(&mut self, number: u32) {
        if self.sending.ring == Some(number)
            && self.ring.as_ref().is_some_and(Producer::is_open)
            && self.push_notice(RingClosed::new(number, self.cell_being_filled()))
        {
            self.ring.iter_mut().for_each(Producer::close);
            (self.sending.ring, self.sending.open, self.sending.expected) = (None, 0..0, 0);
            self.wake();
        }
    }
}
