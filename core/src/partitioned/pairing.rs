//! Which partitioned send belongs to which receive.
//!
//! Requests pair off in the order in which they were made, with no handshake: both sides number them for
//! each peer and tag. One that is freed unstarted keeps its number, since the other side may free its
//! partner at any time. It gives up its place only when that partner turns out to be started, which
//! no program that follows the standard does:
//!
//! ```text
//! sender                                         receiver
//! starts 1          --- data of 1 -->            has freed 1: its later receives move up
//! frees 1, starts 2 --- notice of 1, data of 2   has started 1: that and its later receives move down
//! ```

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use ironrail_pml::{Envelope, Pattern};

use crate::Request;

/// The sources from here to just below `u32::MAX` are ours, but for the first of each sender: an
/// intercommunicator's collectives use that.
const FIRST_SOURCE: u32 = 1 << 31;

/// Folds a number into a source that no rank has, in the context that no wildcard reaches.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    /// Its source is the sender's rank.
    pub(crate) envelope: Envelope,
    pub(crate) senders: u32,
}

impl Channel {
    pub(crate) fn data(self, number: u64) -> Envelope {
        self.folded(2 * number)
    }

    /// For an empty message, which says that a send was freed unstarted.
    pub(crate) fn notice(self, number: u64) -> Envelope {
        self.folded(2 * number + 1)
    }

    fn folded(mut self, value: u64) -> Envelope {
        let room = ((FIRST_SOURCE - 1) / self.senders - 1) & !1;
        let slot = (value % u64::from(room)) as u32 + 1;
        self.envelope.source += FIRST_SOURCE + slot * self.senders;
        self.envelope
    }
}

/// The sender behind a source in a communicator's collective context, unless that is a collective's.
pub(crate) fn partitioned_sender(source: u32, senders: u32) -> Option<u32> {
    Some(source.checked_sub(FIRST_SOURCE + senders)? % senders)
}

pub(crate) fn exactly(Envelope { context, source, tag, .. }: Envelope) -> Pattern {
    Pattern::new(context, Some(source), Some(tag))
}

/// A communicator's requests with one peer and tag.
#[derive(Default)]
pub(crate) struct Pairing {
    pub(crate) sends: Sends,
    pub(crate) receives: Receives,
}

#[derive(Default)]
pub(crate) struct Sends {
    made: u64,
    freed_unstarted: BTreeSet<u64>,
}

impl Sends {
    pub(crate) fn add(&mut self) -> u64 {
        self.made += 1;
        self.made
    }

    pub(crate) fn free_unstarted(&mut self, number: u64) {
        self.freed_unstarted.insert(number);
    }

    /// For a send's first start. Returns those just before it that need a notice.
    pub(crate) fn start(&mut self, number: u64) -> Range<u64> {
        let freed = (0..number).rev().take_while(|earlier| self.freed_unstarted.contains(earlier));
        let first = freed.last().unwrap_or(number);
        if self.freed_unstarted.first().is_some_and(|&oldest| oldest < number) {
            self.freed_unstarted = self.freed_unstarted.split_off(&number);
        }
        first..number
    }
}

/// The receives that have had no message yet, each beside the number that it has for now.
#[derive(Default)]
pub(crate) struct Receives {
    /// `None` for one that was freed.
    requests: VecDeque<Option<Request>>,
    /// Ascending, and no fewer than the requests.
    numbers: VecDeque<u64>,
    last_number: u64,
}

impl Receives {
    pub(crate) fn add(&mut self, request: Request) -> u64 {
        self.requests.push_back(Some(request));
        self.provide_number();
        self.numbers[self.requests.len() - 1]
    }

    fn provide_number(&mut self) {
        if self.numbers.len() < self.requests.len() {
            self.last_number += 1;
            self.numbers.push_back(self.last_number);
        }
    }

    fn place(&self, number: u64) -> usize {
        self.numbers.partition_point(|&other| other < number)
    }

    /// The places of the freed receives just before a place.
    fn freed_before(&self, place: usize) -> Range<usize> {
        let freed = self.requests.range(..place).rev().take_while(|request| request.is_none());
        place - freed.count()..place
    }

    pub(crate) fn free_unstarted(&mut self, number: u64) {
        let place = self.place(number);
        self.requests[place] = None;
    }

    /// For a receive's first message.
    pub(crate) fn settle(&mut self, number: u64) {
        let freed = self.freed_before(self.place(number));
        self.requests.drain(freed.start..=freed.end);
        self.numbers.drain(freed.start..=freed.end);
    }

    /// For a started receive that has no message. Returns the receives whose numbers change, if its send
    /// `was_freed`, or the send of a freed receive just before it `has_data`.
    pub(crate) fn mend(
        &mut self,
        number: u64,
        was_freed: bool,
        mut has_data: impl FnMut(u64) -> bool,
    ) -> Vec<(Request, u64)> {
        let mut place = self.place(number);
        if was_freed {
            self.numbers.remove(place);
            self.provide_number();
        } else if let Some(first) = self.freed_before(place).find(|&at| has_data(self.numbers[at]))
        {
            self.requests.drain(first..place);
            place = first;
        } else {
            return Vec::new();
        }
        let moved = self.requests.range(place..).zip(self.numbers.range(place..));
        moved.filter_map(|(&request, &number)| Some((request?, number))).collect()
    }
}
