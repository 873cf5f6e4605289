//! A message from its arrival to the end of its receive.

use bytemuck::Zeroable;
use ironrail_rte::Rank;

use super::endpoint::{Loan, Memory};
use super::wire::{HEADER, Header, Reply};
use super::{CREDITS, Cm, Purpose};
use crate::Status;
use crate::ob1::{Open, PeerKey, State};
use crate::request::Phase;

/// The longest piece that either end packs or unpacks.
const PACKED_PIECE: usize = 1 << 20;
/// The longest of any other. Some providers keep lengths in 32 bits.
const PIECE: usize = 1 << 30;

/// A matched offer, whose pieces are asked for one at a time.
pub(super) struct Pull {
    pub(super) from: Rank,
    request: u32,
    open: Open,
    offset: usize,
    /// What the receive has room for.
    end: usize,
    piece: usize,
}

impl Pull {
    fn next_len(&self) -> usize {
        self.piece.min(self.end - self.offset)
    }
}

impl Cm {
    /// Handles what came under a message's tag, for the receive that the provider matched or else
    /// for the net. Returns `None` if it makes no sense.
    pub(super) fn arrive(
        &mut self,
        state: &mut State,
        request: Option<u32>,
        frame: &[u8],
    ) -> Option<()> {
        let (header, payload) = frame.split_at_checked(HEADER)?;
        let Header { envelope, from, len, send, kind } = bytemuck::pod_read_unaligned(header);
        let from = Rank(from);
        let peer = state.peers.find_or_add(from).ok()?;
        let credits = &mut self.peers.entry(from).or_default().credits_owed;
        *credits += 1;
        if *credits == CREDITS / 4 {
            let credits = Reply::new(Reply::CREDITS, std::mem::take(credits));
            self.reply(state, from, credits);
        }
        let is_whole = len == payload.len() as u64;
        let open = match kind {
            Header::EAGER if is_whole => None,
            Header::OFFER | Header::SCATTERED_OFFER if is_whole || payload.is_empty() => {
                // In `ob1`'s terms, since its queue keeps it: an address marks one run of bytes.
                let (head, address) = (payload.len() as u32, (kind == Header::OFFER).into());
                Some(Open { envelope, len, send, head, address, fin: Open::FIN, ..Open::zeroed() })
            }
            Header::WITHHELD if payload.is_empty() && len <= self.fabric.eager_limit as u64 => {
                Some(Open { envelope, len, send, fin: Open::WITHHELD, ..Open::zeroed() })
            }
            Header::CANCEL if request.is_none() => {
                // If a receive has the message, its own reply ends the send.
                if state.give_back((peer, envelope), send) {
                    self.reply(state, from, Reply::new(Reply::CANCELLED, send));
                }
                return Some(());
            }
            _ => return None,
        };
        match (request.or_else(|| state.posted.take(envelope, &state.requests)), open) {
            (Some(request), None) => state.deliver_whole(request, envelope, payload),
            (Some(request), Some(open)) => self.accept(state, request, from, open, payload),
            (None, _) => _ = state.keep((peer, envelope), open, payload),
        }
        Some(())
    }

    /// Starts to receive an offer that the net caught earlier.
    pub(crate) fn begin_receive(
        &mut self,
        state: &mut State,
        request: u32,
        peer: PeerKey,
        open: Open,
        payload: &[u8],
    ) {
        self.accept(state, request, state.peers[peer].rank, open, payload);
        self.start_what_waits(state);
    }

    fn accept(&mut self, state: &mut State, request: u32, from: Rank, open: Open, payload: &[u8]) {
        let buffer = &state.requests[request].buffer;
        let (len, room) = (open.len as usize, buffer.len());
        if payload.len() >= len.min(room) {
            // SAFETY: the caller of `receive` lent the buffer until the request completes.
            unsafe { buffer.write(0, payload) };
            state.complete_receive(request, Status::new(open.envelope, len, room));
            return self.reply(state, from, Reply::new(Reply::LAST, open.send));
        }
        let piece = if open.address != 0 && buffer.run().is_some() { PIECE } else { PACKED_PIECE };
        let piece = piece.min(self.fabric.limits.longest_message);
        state.requests[request].phase = Phase::Matched;
        let pull = Pull { from, request, open, offset: 0, end: len.min(room), piece };
        self.due_pulls.push_back(self.pulls.insert(pull) as u32);
    }

    /// Posts a receive for each piece that is due, and only then asks for it.
    pub(super) fn start_pulls(&mut self, state: &mut State) {
        // A quarter of the provider's receives, so that replies and the net always have room.
        while self.pulls.len() - self.due_pulls.len() < self.fabric.limits.receives / 4 - 1
            && let Some(&key) = self.due_pulls.front()
        {
            let pull = &self.pulls[key as usize];
            let Pull { from, offset, end, open, .. } = *pull;
            let len = pull.next_len();
            let memory = match state.requests[pull.request].buffer.run() {
                // SAFETY: the buffer is lent until the request completes, after its last piece.
                Some(base) => Memory::Lent(unsafe { Loan::new(base.add(offset), len) }),
                None => Memory::Owned(Vec::with_capacity(len)),
            };
            let tag = (self.fabric.tags.piece(key), 0);
            if let Err(refused) = self.fabric.endpoint.receive(tag, memory, Purpose::Pull(key)) {
                self.take_back(state, Some(from), refused);
                // Unexpected messages may be what takes the room.
                return self.want_net();
            }
            self.due_pulls.pop_front();
            let kind = if offset + len == end { Reply::LAST } else { Reply::WANTED };
            let (offset, len) = (offset as u64, len as u64);
            let wanted = Reply { kind, send: open.send, receive: key, offset, len, from: 0 };
            self.reply(state, from, wanted);
        }
    }

    /// `packed` is the piece, unless it landed in place.
    pub(super) fn piece_came(
        &mut self,
        state: &mut State,
        key: u32,
        len: Option<usize>,
        packed: &[u8],
    ) -> Option<()> {
        let pull = &mut self.pulls[key as usize];
        let len = len.filter(|&len| len == pull.next_len())?;
        let buffer = &state.requests[pull.request].buffer;
        if buffer.run().is_none() {
            // SAFETY: the caller of `receive` lent the buffer until the request completes.
            unsafe { buffer.write(pull.offset, packed) };
        }
        pull.offset += len;
        if pull.offset < pull.end {
            self.due_pulls.push_back(key);
        } else {
            let Pull { request, open, end, .. } = self.pulls.remove(key as usize);
            state.complete_receive(request, Status::new(open.envelope, open.len as usize, end));
        }
        Some(())
    }
}
