//! Counters of the traffic with each peer, by rail and by protocol.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};
use std::time::Duration;

use ironrail_rte::Rank;

/// A way in which bytes move. The end that drives it counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// Sent whole, without waiting for the receive.
    Eager,
    /// The first frame of any other message that was sent, with the bytes that go ahead of the match.
    Rendezvous,
    /// Sent in fragments that the receiver asked for.
    Copy,
    /// Received by this rank's gets.
    Get,
    /// Received by the sender's puts.
    Put,
}

impl Protocol {
    const ALL: [Self; 5] = [Self::Eager, Self::Rendezvous, Self::Copy, Self::Get, Self::Put];
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["eager", "rendezvous", "copy", "get", "put"][*self as usize])
    }
}

/// How much one protocol moved on one rail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Messages. One that several rails carry counts on one of them.
    pub messages: u64,
    /// Bytes of messages, without headers.
    pub bytes: u64,
}

impl Tally {
    #[inline(always)]
    pub(crate) fn add(&mut self, is_new_message: bool, bytes: usize) {
        *self += Self { messages: is_new_message.into(), bytes: bytes as u64 };
    }
}

impl AddAssign for Tally {
    #[inline(always)]
    fn add_assign(&mut self, more: Self) {
        self.messages += more.messages;
        self.bytes += more.bytes;
    }
}

/// A [`Tally`] for each [`Protocol`].
#[derive(Clone, Debug, Default)]
pub struct Counters {
    tallies: [Tally; Protocol::ALL.len()],
    pub(crate) unaligned: u64,
}

impl Counters {
    /// The protocols that were used.
    pub fn used(&self) -> impl Iterator<Item = (Protocol, Tally)> {
        Protocol::ALL.into_iter().zip(self.tallies).filter(|(_, tally)| *tally != Tally::default())
    }

    /// The puts and gets into this rank that did not begin on the rail's `buffer_alignment`.
    pub fn unaligned(&self) -> u64 {
        self.unaligned
    }
}

impl Index<Protocol> for Counters {
    type Output = Tally;

    fn index(&self, protocol: Protocol) -> &Tally {
        &self.tallies[protocol as usize]
    }
}

impl IndexMut<Protocol> for Counters {
    fn index_mut(&mut self, protocol: Protocol) -> &mut Tally {
        &mut self.tallies[protocol as usize]
    }
}

/// One rail to one peer.
#[derive(Clone, Debug)]
pub struct RailReport {
    /// The peer.
    pub peer: Rank,
    /// The module, such as `sm` or `tcp eth0`.
    pub label: String,
    /// Whether small messages take this rail.
    pub is_primary: bool,
    /// The least round trip, if it was measured.
    pub round_trip: Option<Duration>,
    /// What the rail has carried.
    pub counters: Counters,
}
