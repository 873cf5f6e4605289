//! What an aggregator does in collective buffering: it puts a block together from its clients' pieces and writes it, or
//! reads a block and deals it out.
//!
//! A piece of one run travels straight to or from the block. Others are packed, in a buffer as long as a block. If
//! pieces overlap, that may fill up, and they then take it in turns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::IoSliceMut;
use std::ops::Range;
use std::slice;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::Buffer;

use super::coverage::Coverage;
use super::wire::{HELLO, Hello, INLINE, LAYOUT, Layout, NO_BLOCK, Runs, data_tag};
use crate::access::Stretch;
use crate::buffer_pool::Staging;
use crate::independent::read_fully;
use crate::{Direction, File, Result, Ticket};

struct Piece {
    client: u32,
    /// Where it begins in the client's data.
    start: usize,
    len: usize,
    /// Its entries among those of the round.
    entries: Range<usize>,
}

/// One block's work.
pub(super) struct Round<'a> {
    number: u64,
    /// The block's place in the file.
    offset: u64,
    pieces: Vec<Piece>,
    entries: Vec<Runs>,
    /// The block, and the packed pieces. `None` if there is no memory for them.
    buffers: Option<[Staging<'a>; 2]>,
    /// The pieces whose messages have been started and not waited for.
    started: Range<usize>,
    tickets: Vec<Result<Ticket>>,
}

/// How a piece gets between the block and its client.
enum Way {
    /// It is in this rank's own memory, at this address.
    Own(*mut u8),
    /// As a message at this offset of the block.
    Direct(usize),
    Packed,
}

pub(super) struct Aggregator<'a> {
    file: &'a File,
    stretch: &'a Stretch<'a>,
    /// Each client's next block.
    due: BinaryHeap<Reverse<(u64, u32)>>,
    coverage: Coverage,
    /// The bytes that it has read straight into its own memory.
    own: Result<usize>,
}

impl<'a> Aggregator<'a> {
    /// Waits for the greetings of so many clients.
    pub(super) fn new(file: &'a File, stretch: &'a Stretch<'a>, clients: u64) -> Self {
        let mut new = Self {
            file,
            stretch,
            due: BinaryHeap::new(),
            coverage: Coverage::default(),
            own: Ok(0),
        };
        for _ in 0..clients {
            let mut hello = [Hello::zeroed()];
            if new.receive(None, HELLO, &mut hello).is_some() {
                new.due.push(Reverse((hello[0].first_block, hello[0].client as u32)));
            }
        }
        new
    }

    /// Keeps the first error.
    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.own = self.own.clone().and(Err(error))).ok()
    }

    fn receive<T: Pod>(&mut self, from: Option<u32>, tag: u32, values: &mut [T]) -> Option<usize> {
        let (group, buffer) =
            (&self.file.group, Buffer::bytes(values.as_mut_ptr().cast(), size_of_val(values)));
        // SAFETY: the values take any bytes, and are borrowed until the wait is over.
        self.note(unsafe { group.receive(from, tag, buffer) }.and_then(|ticket| group.wait(ticket)))
    }

    pub(super) fn next_round(&self) -> Option<u64> {
        Some(self.due.peek()?.0.0 / self.stretch.tuning.aggregators.len() as u64)
    }

    fn receive_piece(&mut self, client: u32, entries: &mut Vec<Runs>) -> Option<Piece> {
        let (mut layout, first) = (Layout::zeroed(), entries.len());
        self.receive(Some(client), LAYOUT, slice::from_mut(&mut layout))?;
        let count = layout.entries as usize;
        entries.extend(&layout.first[..count.min(INLINE)]);
        if count > INLINE {
            entries.resize(first + count, Runs::zeroed());
            if self.receive(Some(client), LAYOUT, &mut entries[first + INLINE..]).is_none() {
                entries.truncate(first);
                return None;
            }
        }
        if layout.next_block != NO_BLOCK {
            self.due.push(Reverse((layout.next_block, client)));
        }
        let len = entries[first..].iter().map(|runs| runs.bytes()).sum();
        let (start, block) = (layout.start as usize, self.stretch.tuning.block as usize);
        // Only ranks that make different collective calls could break this, on which raw copies rely.
        let is_own = client == self.file.group.rank();
        let fits = len <= block && entries[first..].iter().all(|runs| runs.span().end <= block);
        assert!(
            fits && (!is_own || start + len <= self.stretch.data.len()),
            "the ranks' calls on a file do not match"
        );
        Some(Piece { client, start, len, entries: first..entries.len() })
    }

    fn way(&self, piece: &Piece, entries: &[Runs]) -> Way {
        let entries = &entries[piece.entries.clone()];
        let span = entries[0].span().start..entries[entries.len() - 1].span().end;
        match self.stretch.data.run().filter(|_| piece.client == self.file.group.rank()) {
            Some(base) => Way::Own(base.wrapping_add(piece.start)),
            None if span.len() == piece.len => Way::Direct(span.start),
            None => Way::Packed,
        }
    }

    /// Learns of a round's pieces. For a write it starts to receive them, and for a read it reads and starts to send them.
    ///
    /// # Safety
    /// The stretch's memory is lent, and the result is [finished](Self::finish).
    pub(super) unsafe fn start(&mut self, number: u64) -> Round<'a> {
        let (mut pieces, mut entries, mut offset) = (Vec::new(), Vec::new(), 0);
        while self.next_round() == Some(number)
            && let Some(Reverse((block, client))) = self.due.pop()
        {
            offset = block * self.stretch.tuning.block;
            pieces.extend(self.receive_piece(client, &mut entries));
        }
        let end = entries.iter().map(|runs| runs.span().end).max().unwrap_or(0);
        let packed = pieces.iter().filter(|piece| matches!(self.way(piece, &entries), Way::Packed));
        let packed = packed.map(|piece| piece.len).sum::<usize>();
        // Rounding lets most rounds use the buffers of the last.
        let [end, packed] = [end, packed].map(|len| {
            if len == 0 {
                0
            } else {
                len.next_power_of_two().min(self.stretch.tuning.block as usize)
            }
        });
        let pool = &self.file.pool;
        let buffers =
            self.note(pool.take(end, offset).and_then(|block| Ok([block, pool.take(packed, 0)?])));
        let mut round =
            Round { number, offset, pieces, entries, buffers, started: 0..0, tickets: Vec::new() };
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match self.stretch.direction {
                Direction::Read => self.read_and_send(&mut round),
                Direction::Write => self.start_receives(&mut round),
            }
        }
        round
    }

    /// Waits for a round's messages, and for a write then writes its block.
    ///
    /// # Safety
    /// The stretch's memory is lent.
    pub(super) unsafe fn finish(&mut self, mut round: Round<'a>) {
        self.wait(&mut round);
        if self.stretch.direction == Direction::Read || round.pieces.is_empty() {
            return;
        }
        // SAFETY: the caller's promise is passed on, and no message is under way between the waits.
        unsafe {
            self.scatter(&mut round);
            while round.started.end < round.pieces.len() {
                self.start_receives(&mut round);
                self.wait(&mut round);
                self.scatter(&mut round);
            }
        }
        if let (Ok(_), Some([block, _])) = (&self.own, &mut round.buffers) {
            self.coverage.mark_exactly(round.entries.iter().copied());
            let written = self.write(block, round.offset);
            self.note(written);
        }
    }

    fn wait(&mut self, round: &mut Round<'_>) {
        for ticket in round.tickets.drain(..) {
            self.note(ticket.and_then(|ticket| self.file.group.wait(ticket)));
        }
    }

    /// Starts to receive the next pieces, as many as there is room for.
    unsafe fn start_receives(&mut self, round: &mut Round<'_>) {
        let (mut used, room) = (0, self.stretch.tuning.block as usize);
        let bases = round.buffers.as_mut().map(|both| both.each_mut().map(Staging::base));
        round.started.start = round.started.end;
        for piece in &round.pieces[round.started.start..] {
            let place = match self.way(piece, &round.entries) {
                Way::Own(_) => None,
                Way::Direct(at) => Some((0, at)),
                Way::Packed if used + piece.len > room => break,
                Way::Packed => Some((1, used)).inspect(|_| used += piece.len),
            };
            if let Some((which, at)) = place {
                // Without memory the message is cut short, which still lets its sender go on.
                let buffer = bases.map_or(Buffer::EMPTY, |bases| {
                    Buffer::bytes(bases[which].wrapping_add(at), piece.len)
                });
                // SAFETY: the place is within the buffer, which nothing else touches until the tickets are waited for.
                round.tickets.push(unsafe {
                    self.file.group.receive(Some(piece.client), data_tag(round.number), buffer)
                });
            }
            round.started.end += 1;
        }
    }

    /// Copies the pieces that have just arrived to their places in the block.
    unsafe fn scatter(&self, round: &mut Round<'_>) {
        let Some([block, packed]) = &mut round.buffers else { return };
        let mut packed = &packed[..];
        for piece in &round.pieces[round.started.clone()] {
            let mut bytes = match self.way(piece, &round.entries) {
                // SAFETY: this rank's own client has said where in the lent memory the piece lies.
                Way::Own(base) => unsafe { slice::from_raw_parts(base, piece.len) },
                Way::Direct(_) => continue,
                Way::Packed => packed.split_off(..piece.len).expect("there was room for it"),
            };
            for runs in &round.entries[piece.entries.clone()] {
                runs.scatter(bytes, block);
                bytes = &bytes[runs.bytes()..];
            }
        }
    }

    /// Writes the covered bytes of a block, and no others.
    fn write(&self, block: &mut [u8], offset: u64) -> Result<()> {
        let mut marked = self.coverage.marked();
        let mut packed = marked.next().expect("a piece has a byte");
        for run in marked {
            block.copy_within(run.clone(), packed.end);
            packed.end += run.len();
        }
        let runs =
            self.coverage.marked().map(|run| offset + run.start as u64..offset + run.end as u64);
        let bytes = &block[packed];
        // SAFETY: the bytes are borrowed, and are those of the runs.
        unsafe {
            self.file.write_runs(
                self.stretch.tuning,
                runs,
                &Buffer::bytes(bytes.as_ptr(), bytes.len()),
            )
        }
    }

    /// Reads the covered bytes of a block, and short gaps between them. Gives the place in it at which the file ends.
    fn read(&mut self, block: &mut [u8], offset: u64, entries: &[Runs]) -> Result<usize> {
        let grain = if self.stretch.tuning.is_local { 12 } else { 16 };
        self.coverage.mark_grains(entries.iter().copied(), grain);
        for run in self.coverage.marked() {
            let run = run.start..run.end.min(block.len());
            let buffer = IoSliceMut::new(&mut block[run.clone()]);
            let len = read_fully(&*self.file.module, &mut [buffer], offset + run.start as u64)?;
            if len < run.len() {
                return Ok(run.start + len);
            }
        }
        Ok(block.len())
    }

    /// Each client gets as much of its piece as lies before the file's end. After an error that is nothing.
    unsafe fn read_and_send(&mut self, round: &mut Round<'_>) {
        let (mut bases, mut end) = ([std::ptr::dangling_mut(); 2], 0);
        if let (Ok(_), Some(both)) = (&self.own, &mut round.buffers) {
            let read = self.read(&mut both[0], round.offset, &round.entries);
            (end, bases) = (self.note(read).unwrap_or(0), both.each_mut().map(Staging::base));
        }
        // SAFETY: that much of the buffer has been read, and nothing writes it until the round is finished.
        let block = unsafe { slice::from_raw_parts(bases[0], end) };
        let (mut used, room) = (0, self.stretch.tuning.block as usize);
        // Its own piece comes last, so that the others are on their way meanwhile.
        round.pieces.sort_by_key(|piece| piece.client.wrapping_sub(self.file.group.rank() + 1));
        for piece in std::mem::take(&mut round.pieces) {
            let way = self.way(&piece, &round.entries);
            if matches!(way, Way::Packed) && used + piece.len > room {
                self.wait(round);
                used = 0;
            }
            let entries = &round.entries[piece.entries];
            let len = entries.iter().map(|runs| runs.bytes_before(end)).sum();
            let place = match way {
                Way::Own(base) => base,
                Way::Direct(at) => bases[0].wrapping_add(at),
                Way::Packed => bases[1].wrapping_add(used),
            };
            if len > 0 && !matches!(way, Way::Direct(_)) {
                // SAFETY: it is the piece's place in the lent memory, or a part of the buffer that no message is using.
                gather(entries, block, unsafe { slice::from_raw_parts_mut(place, len) });
            }
            if let Way::Own(_) = way {
                self.own.iter_mut().for_each(|own| *own += len);
                continue;
            }
            used += if let Way::Packed = way { len } else { 0 };
            let buffer = Buffer::bytes(place, len);
            // SAFETY: the round keeps its buffers, and changes no part that is sent, until the tickets are waited for.
            round.tickets.push(unsafe {
                self.file.group.send(piece.client, data_tag(round.number), buffer)
            });
        }
    }

    /// The bytes that it has read straight into its own memory.
    pub(super) fn outcome(self) -> Result<usize> {
        self.own
    }
}

/// Fills `packed` with the first bytes of some runs.
fn gather(entries: &[Runs], block: &[u8], mut packed: &mut [u8]) {
    for &runs in entries {
        if let Some(part) = packed.split_off_mut(..runs.bytes()) {
            runs.gather(block, part);
            continue;
        }
        let count = (packed.len() / runs.len as usize) as u32;
        let (whole, tail) = packed.split_at_mut((count * runs.len) as usize);
        Runs { count, ..runs }.gather(block, whole);
        if !tail.is_empty() {
            tail.copy_from_slice(
                &block[(runs.offset + count * runs.stride) as usize..][..tail.len()],
            );
        }
        return;
    }
}
