//! Lets one other layer share the transports. Its frames and completions wait here for it.

use std::collections::VecDeque;

use ironrail_btl::{Btl, Busy, Frame, Kind, Rail, Stage, Token};
use ironrail_rte::Rank;

use super::Pml;
use crate::Error;

/// Frames of this kind and above are mail.
pub const FIRST_MAIL_KIND: Kind = Kind(128);
/// So are the completions whose token has this bit.
pub const MAIL_TOKEN: u64 = 1 << 63;

/// Something that came for the other layer.
#[derive(Debug)]
pub enum Letter {
    /// A frame.
    Frame(Parcel),
    /// A put, get or atomic reached a stage.
    Completed(Token, Stage),
}

/// A copy of a frame.
#[derive(Debug)]
pub struct Parcel {
    /// The sender.
    pub from: Rank,
    /// The kind that it gave.
    pub kind: Kind,
    header_len: usize,
    bytes: Vec<u8>,
}

impl Parcel {
    pub(super) fn of(frame: Frame<'_>) -> Self {
        let bytes = [frame.header, frame.payload].concat();
        Self { from: frame.from, kind: frame.kind, header_len: frame.header.len(), bytes }
    }

    /// The header that it gave.
    pub fn header(&self) -> &[u8] {
        &self.bytes[..self.header_len]
    }

    /// The payload that it gave.
    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.header_len..]
    }
}

#[derive(Default)]
pub(super) struct Mailbox {
    letters: VecDeque<Letter>,
    /// Whether there are letters, or the other layer has work of its own: one test covers both.
    is_due: bool,
}

impl Mailbox {
    pub(super) fn deliver(&mut self, letter: Letter) {
        self.letters.push_back(letter);
        self.is_due = true;
    }
}

#[doc(hidden)]
impl Pml {
    /// Whether the other layer wants its progress call.
    #[inline(always)]
    pub fn has_mail(&self) -> bool {
        self.state.mailbox.is_due
    }

    /// Says whether the other layer has work of its own.
    pub fn expect_mail(&mut self, has_work: bool) {
        self.state.mailbox.is_due = has_work || !self.state.mailbox.letters.is_empty();
    }

    /// The oldest letter.
    pub fn take_mail(&mut self) -> Option<Letter> {
        self.state.mailbox.letters.pop_front()
    }

    /// Records that a peer sent something that makes no sense.
    pub fn refuse_mail(&mut self, from: Rank) {
        self.state.fail(Error::Garbled(from));
    }

    /// For registration, put, get and atomics. Tokens must have [`MAIL_TOKEN`].
    pub fn module(&mut self, rail: Rail) -> &mut dyn Btl {
        self.transports.module(rail)
    }

    /// The rails to a peer, beginning with that of lowest latency.
    fn lanes(&mut self, peer: Rank) -> Result<impl Iterator<Item = Rail>, Error> {
        let key = self.state.peers.find_or_add(peer)?;
        self.connect(key)?;
        let route = self.state.peers[key].route();
        let (before, from_primary) = route.lanes.split_at(route.primary);
        Ok(from_primary.iter().chain(before).map(|lane| lane.rail))
    }

    /// The rail to a peer that has the lowest latency, as far as is known.
    pub fn quickest_rail(&mut self, peer: Rank) -> Result<Rail, Error> {
        Ok(self.lanes(peer)?.next().expect("a peer has a rail"))
    }

    /// The rail to one of a peer's modules. If messages take none, it `may_open` one.
    pub fn rail_to_module(
        &mut self,
        peer: Rank,
        module: usize,
        may_open: bool,
    ) -> Result<Option<Rail>, Error> {
        let found = self.lanes(peer)?.find(|rail| rail.their_module() == module);
        if found.is_some() || !may_open {
            return Ok(found);
        }
        let address = self.address_of(peer)?;
        Ok(self.transports.connect_towards(peer, &address, module)?)
    }

    /// Sends a frame that the peer must answer although it expects nothing.
    pub fn try_ask(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let sent = self.transports.try_send(rail, kind, header, len, fill);
        // Also when the rail is full: only the peer can empty it.
        self.transports.module(rail).alert(rail.endpoint);
        sent
    }

    /// Sends a frame that the peer expects. Returns false if it must be tried again.
    pub fn try_answer(&mut self, peer: Rank, kind: Kind, header: &[u8], payload: &[u8]) -> bool {
        let fitting = self
            .lanes(peer)
            .map(|mut rails| rails.find(|rail| payload.len() <= rail.max_send_size));
        match fitting.and_then(|rail| rail.ok_or(Error::Garbled(peer))) {
            Ok(rail) => self.transports.try_send_bytes(rail, kind, header, payload).is_ok(),
            Err(error) => (self.state.fail(error), true).1,
        }
    }
}
