//! A standard eager send to a peer that has nothing waiting: it needs no request, and joins no queue.
//!
//! `try_send_short` is the shortcut for a frame of one cache line. `send_direct` takes any other
//! contiguous message, and opens the shortcut. What it leaves, even midway, goes to the
//! [queue](super::send).

use bytemuck::Zeroable;
use ironrail_btl::{Rail, Shortcut, Transports};
use ironrail_rte::Rank;

use super::Pml;
use super::peer::Peer;
use super::route::fragment_size;
use super::wire::{Eager, Header, More, Open};
use crate::Envelope;

/// How much of a message has left.
#[derive(Clone, Copy)]
pub(super) enum Departure {
    None,
    /// The `Open` frame and perhaps more, with this many bytes. Then the rail was busy.
    Part(usize),
    Whole,
}

/// Counts what has been sent since the last poll. A rank that only sends must poll now and then,
/// or it would never hear that a flow is paused.
#[derive(Default)]
pub(super) struct Unpolled(usize);

impl Unpolled {
    const MOST: usize = 1 << 20;
    /// The least that a send counts, and what one by the shortcut does.
    const LEAST: usize = 4096;
    const SHORT: usize = 256;

    #[inline(always)]
    fn count_short(&mut self, messages: u64) {
        self.0 += messages as usize * Self::SHORT;
    }

    /// Counts a send, and returns whether it is time for a poll.
    #[inline(always)]
    pub(super) fn is_poll_due(&mut self, len: usize) -> bool {
        self.0 += len.clamp(Self::LEAST, Self::MOST);
        let due = self.0 >= Self::MOST;
        if due {
            self.0 = 0;
        }
        due
    }
}

impl Open {
    /// Begins a message that is all sent unasked, and needs no answer.
    pub(super) fn eager(envelope: Envelope, len: usize) -> Self {
        Self { envelope, len: len as u64, head: len as u32, ..Self::zeroed() }
    }
}

impl Pml {
    /// Sends a short standard message if a transport can do so at once and leave no work behind.
    /// Otherwise it does nothing and returns false.
    #[doc(hidden)]
    #[inline(always)]
    pub fn try_send_short(&mut self, to: Rank, envelope: Envelope, bytes: &[u8]) -> bool {
        let Some((_, peer)) = self.state.peers.known(to) else {
            return false;
        };
        let header = Eager { sequence: peer.next_out(), envelope };
        // SAFETY: routes are made from these transports, which are never replaced.
        let is_sent = unsafe {
            self.transports.try_send_short(&peer.shortcut, Eager::KIND, header.bytes(), bytes)
        };
        if is_sent {
            peer.count_direct(bytes.len());
        }
        is_sent
    }

    /// Sends as much of a standard message as the peer's direct rail takes now.
    #[inline(always)]
    pub(super) fn send_direct(&mut self, to: Rank, envelope: Envelope, bytes: &[u8]) -> Departure {
        let Some((_, peer)) = self.state.peers.known(to) else {
            return Departure::None;
        };
        let Some(direct) = peer.direct else {
            return Departure::None;
        };
        if bytes.len() > direct.limit {
            return peer.send_frames(&mut self.transports, direct.rail, envelope, bytes);
        }
        let header = Eager { sequence: peer.next_out(), envelope };
        if self.transports.try_send_bytes(direct.rail, Eager::KIND, header.bytes(), bytes).is_err()
        {
            return Departure::None;
        }
        // The shortcut does not count its sends towards the next poll, so that is done here.
        self.state.unpolled.count_short(peer.sent_since_asked());
        peer.count_direct(bytes.len());
        if peer.shortcut.is_closed() && direct.limit >= Shortcut::MOST {
            peer.shortcut = self.transports.shortcut(direct.rail);
        }
        Departure::Whole
    }
}

impl Peer {
    /// Sends an eager message of several frames, until the rail is busy. Where there are several rails it
    /// sends nothing, so that the queue shares the frames out.
    #[inline(never)]
    fn send_frames(
        &mut self,
        transports: &mut Transports,
        rail: Rail,
        envelope: Envelope,
        bytes: &[u8],
    ) -> Departure {
        let route = self.route();
        let size = fragment_size(route.mover, rail, bytes.len());
        if bytes.len() > route.eager_limit || bytes.len() <= size || route.lanes.len() > 1 {
            return Departure::None;
        }
        let open = Open { sequence: self.next_out(), ..Open::eager(envelope, bytes.len()) };
        if transports.try_send_bytes(rail, Open::KIND, open.bytes(), &bytes[..size]).is_err() {
            return Departure::None;
        }
        self.count_direct(size);
        for position in (size..bytes.len()).step_by(size) {
            let fragment = &bytes[position..bytes.len().min(position + size)];
            let more = More { sequence: self.next_out() };
            if transports.try_send_bytes(rail, More::KIND, more.bytes(), fragment).is_err() {
                return Departure::Part(position);
            }
            self.count_further(fragment.len());
        }
        Departure::Whole
    }
}
