//! A message from its arrival to the end of its receive.

use ironrail_rte::Rank;

use super::endpoint::{Loan, Memory};
use super::wire::{HEADER, Header, Reply};
use super::{CREDITS, Cm, Purpose};
use crate::base::{Announcement, Answer, Arrival, Base, Phase};

/// The longest piece that either end packs or unpacks.
const PACKED_PIECE: usize = 1 << 20;
/// The longest of any other. Some providers keep lengths in 32 bits.
const PIECE: usize = 1 << 30;

/// A matched offer, whose pieces are asked for one at a time.
pub(super) struct Pull {
    pub(super) from: Rank,
    request: u32,
    message: Announcement,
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
    /// for the wildcard. Returns `None` if it makes no sense.
    pub(super) fn arrive(
        &mut self,
        base: &mut Base,
        request: Option<u32>,
        frame: &[u8],
    ) -> Option<()> {
        let (header, payload) = frame.split_at_checked(HEADER)?;
        let Header { envelope, from, len, send, kind } = bytemuck::pod_read_unaligned(header);
        let from = Rank(from);
        base.add_peer(from).ok()?;
        let credits = &mut self.peers.entry(from).or_default().credits_owed;
        *credits += 1;
        if *credits == CREDITS / 4 {
            let credits = Reply::new(Reply::CREDITS, std::mem::take(credits));
            self.reply(base, from, credits);
        }
        let is_whole = len == payload.len() as u64;
        let announced = |answer| Announcement {
            envelope,
            send,
            len: len as usize,
            unasked_len: payload.len(),
            answer,
            details: [kind.into(), 0],
        };
        let message = match kind {
            Header::EAGER if is_whole => None,
            Header::OFFER | Header::SCATTERED_OFFER if is_whole || payload.is_empty() => {
                Some(announced(Answer::AtMatch))
            }
            Header::WITHHELD if payload.is_empty() && len <= self.fabric.eager_limit as u64 => {
                Some(announced(Answer::Withheld))
            }
            Header::CANCEL if request.is_none() => {
                // If a receive has the message, its own reply ends the send.
                if base.give_back(from, envelope, send) {
                    self.reply(base, from, Reply::new(Reply::CANCELLED, send));
                }
                return Some(());
            }
            _ => return None,
        };
        match (request, message) {
            (Some(request), None) => base.deliver_whole(request, envelope, payload),
            (Some(request), Some(message)) => self.accept(base, request, from, message, payload),
            (None, None) => _ = base.arrive(from, envelope, payload),
            (None, Some(message)) => {
                if let Arrival::Matched(request) = base.announce(from, message, payload) {
                    self.accept(base, request, from, message, payload);
                }
            }
        }
        Some(())
    }

    /// Starts to receive an offer, of which `payload` has come.
    pub(super) fn accept(
        &mut self,
        base: &mut Base,
        request: u32,
        from: Rank,
        message: Announcement,
        payload: &[u8],
    ) {
        let buffer = base.buffer(request);
        let end = message.len.min(buffer.len());
        if payload.len() >= end {
            // SAFETY: the caller of `receive` lent the buffer until the request completes.
            unsafe { buffer.write(0, payload) };
            base.complete_receive(request, message.envelope, message.len);
            return self.reply(base, from, Reply::new(Reply::LAST, message.send));
        }
        let is_one_run = message.details[0] == Header::OFFER.into() && buffer.run().is_some();
        let piece =
            if is_one_run { PIECE } else { PACKED_PIECE }.min(self.fabric.limits.longest_message);
        base.requests[request].phase = Phase::Matched;
        let pull = Pull { from, request, message, offset: 0, end, piece };
        self.due_pulls.push_back(self.pulls.insert(pull) as u32);
    }

    /// Posts a receive for each piece that is due, and only then asks for it.
    pub(super) fn start_pulls(&mut self, base: &mut Base) {
        // A quarter of the provider's receives, so that replies and the wildcard always have room.
        while self.pulls.len() - self.due_pulls.len() < self.fabric.limits.receives / 4 - 1
            && let Some(&key) = self.due_pulls.front()
        {
            let pull = &self.pulls[key as usize];
            let Pull { from, offset, end, message, .. } = *pull;
            let len = pull.next_len();
            let memory = match base.requests[pull.request].buffer.run() {
                // SAFETY: the buffer is lent until the request completes, after its last piece.
                Some(start) => Memory::Lent(unsafe { Loan::new(start.add(offset), len) }),
                None => Memory::Owned(Vec::with_capacity(len)),
            };
            let tag = (self.fabric.tags.piece(key), 0);
            if let Err(refused) = self.fabric.endpoint.receive(tag, memory, Purpose::Pull(key)) {
                self.take_back(base, Some(from), refused);
                // Unexpected messages may be what takes the room.
                return self.want_wildcard();
            }
            self.due_pulls.pop_front();
            let kind = if offset + len == end { Reply::LAST } else { Reply::WANTED };
            let (offset, len) = (offset as u64, len as u64);
            let wanted = Reply { kind, send: message.send, receive: key, offset, len, from: 0 };
            self.reply(base, from, wanted);
        }
    }

    /// `packed` is the piece, unless it landed in place.
    pub(super) fn piece_came(
        &mut self,
        base: &mut Base,
        key: u32,
        len: Option<usize>,
        packed: &[u8],
    ) -> Option<()> {
        let pull = &mut self.pulls[key as usize];
        let len = len.filter(|&len| len == pull.next_len())?;
        let buffer = &base.requests[pull.request].buffer;
        if buffer.run().is_none() {
            // SAFETY: the caller of `receive` lent the buffer until the request completes.
            unsafe { buffer.write(pull.offset, packed) };
        }
        pull.offset += len;
        if pull.offset < pull.end {
            self.due_pulls.push_back(key);
        } else {
            let Pull { request, message, .. } = self.pulls.remove(key as usize);
            base.complete_receive(request, message.envelope, message.len);
        }
        Some(())
    }
}
