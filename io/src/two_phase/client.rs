//! What every rank does in collective buffering: it tells the aggregators of its pieces, and sends or receives their data.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::Zeroable;
use ironrail_datatype::Buffer;

use super::wire::{HELLO, Hello, INLINE, LAYOUT, Layout, NO_BLOCK, Runs, data_tag};
use crate::access::Stretch;
use crate::{Direction, Group, Result, Ticket};

struct Piece {
    block: u64,
    /// The next block of the same aggregator in which this rank has bytes.
    next_block: u64,
    /// The position in the view at which it ends.
    end: usize,
}

/// Messages under way, and the memory of those that are not the program's data.
#[derive(Default)]
pub(super) struct Posted {
    sends: Vec<Result<Ticket>>,
    receives: Vec<Result<Ticket>>,
    messages: Vec<Vec<u8>>,
}

pub(super) struct Client<'a> {
    group: &'a dyn Group,
    stretch: &'a Stretch<'a>,
    /// Those that are still to be posted, the first last.
    pieces: Vec<Piece>,
    /// Where the first of those begins.
    position: usize,
    /// By the aggregator's place.
    first_blocks: BTreeMap<usize, u64>,
    greetings: Posted,
    /// The bytes that other ranks have read for this one.
    received: Result<usize>,
}

impl<'a> Client<'a> {
    /// Cuts a stretch into pieces, if it `ascends`.
    pub(super) fn new(group: &'a dyn Group, stretch: &'a Stretch<'a>, ascends: bool) -> Self {
        let Stretch { view, tuning, positions, .. } = stretch;
        let (mut pieces, mut rest) = (Vec::new(), positions.clone());
        while ascends && !rest.is_empty() {
            let block = view.offset_of(rest.start) / tuning.block;
            rest.start = view.position_of((block + 1) * tuning.block, rest.clone());
            pieces.push(Piece { block, next_block: NO_BLOCK, end: rest.start });
        }
        pieces.reverse();
        let mut first_blocks = BTreeMap::new();
        for piece in &mut pieces {
            let place = piece.block as usize % tuning.aggregators.len();
            piece.next_block = first_blocks.insert(place, piece.block).unwrap_or(NO_BLOCK);
        }
        let (position, greetings) = (positions.start, Posted::default());
        Self { group, stretch, pieces, position, first_blocks, greetings, received: Ok(0) }
    }

    /// The places of those for which it has a piece.
    pub(super) fn aggregators(&self) -> impl Iterator<Item = usize> {
        self.first_blocks.keys().copied()
    }

    fn send(&self, posted: &mut Posted, to: u32, tag: u32, message: &[u8]) {
        let message = message.to_vec();
        let buffer = Buffer::bytes(message.as_ptr(), message.len());
        // SAFETY: the vector is kept beside the ticket, and `finish` waits for that before it drops either.
        posted.sends.push(unsafe { self.group.send(to, tag, buffer) });
        posted.messages.push(message);
    }

    /// The first round that is posted takes these messages over.
    pub(super) fn greet(&mut self) {
        let mut posted = Posted::default();
        for (&place, &first_block) in &self.first_blocks {
            let hello = Hello { client: self.group.rank().into(), first_block };
            self.send(
                &mut posted,
                self.stretch.tuning.aggregators[place],
                HELLO,
                bytemuck::bytes_of(&hello),
            );
        }
        self.greetings = posted;
    }

    pub(super) fn next_round(&self) -> Option<u64> {
        Some(self.pieces.last()?.block / self.stretch.tuning.aggregators.len() as u64)
    }

    fn runs(&self, block: u64, positions: Range<usize>) -> Vec<Runs> {
        let base = block * self.stretch.tuning.block;
        let entry = |found: ironrail_datatype::Strided| Runs {
            offset: (found.offset as u64 - base) as u32,
            len: found.len as u32,
            stride: if found.count > 1 { found.stride as u32 } else { 0 },
            count: found.count as u32,
        };
        self.stretch.view.strides(positions).map(entry).collect()
    }

    /// Starts the messages of a round's pieces. It waits for nothing.
    ///
    /// # Safety
    /// The stretch's memory is lent until the result has been [finished](Self::finish).
    pub(super) unsafe fn post(&mut self, round: u64) -> Posted {
        let Stretch { direction, tuning, positions, data, .. } = self.stretch;
        let mut posted = std::mem::take(&mut self.greetings);
        while self.next_round() == Some(round)
            && let Some(Piece { block, next_block, end }) = self.pieces.pop()
        {
            let start = std::mem::replace(&mut self.position, end);
            let (runs, packed) =
                (self.runs(block, start..end), start - positions.start..end - positions.start);
            let (first, rest) = runs.split_at(runs.len().min(INLINE));
            let (start, entries) = (packed.start as u64, runs.len() as u64);
            let mut layout = Layout { next_block, start, entries, ..Layout::zeroed() };
            layout.first[..first.len()].copy_from_slice(first);
            let to = tuning.aggregators[block as usize % tuning.aggregators.len()];
            let used = size_of::<Layout>() - size_of_val(&layout.first[first.len()..]);
            self.send(&mut posted, to, LAYOUT, &bytemuck::bytes_of(&layout)[..used]);
            if !rest.is_empty() {
                self.send(&mut posted, to, LAYOUT, bytemuck::cast_slice(rest));
            }
            // An aggregator copies its own contiguous data itself.
            if to == self.group.rank() && data.run().is_some() {
                continue;
            }
            let (tag, data) = (data_tag(round), data.slice(packed));
            // SAFETY: the caller's promise is passed on.
            unsafe {
                match direction {
                    Direction::Read => {
                        posted.receives.push(self.group.receive(Some(to), tag, data))
                    }
                    Direction::Write if next_block == NO_BLOCK => {
                        posted.sends.push(self.group.send(to, tag, data))
                    }
                    // Eager sends would let this rank run ahead, and pile its pieces up at the aggregator.
                    Direction::Write => {
                        posted.sends.push(self.group.send_synchronous(to, tag, data))
                    }
                }
            }
        }
        posted
    }

    pub(super) fn finish(&mut self, posted: Posted) {
        let wait = |ticket: Result<Ticket>| self.group.wait(ticket?);
        let sent = posted.sends.into_iter().map(|ticket| wait(ticket).map(|_| 0));
        for len in posted.receives.into_iter().map(wait).chain(sent) {
            if let Ok(total) = self.received {
                self.received = len.map(|len| total + len);
            }
        }
    }

    /// The bytes that it has received.
    pub(super) fn outcome(self) -> Result<usize> {
        self.received
    }
}
