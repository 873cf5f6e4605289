//! A standard eager send to a peer that has nothing waiting: it needs no request, and joins no queue.
//!
//! `try_send_short` is the shortcut for a frame of one cache line. `send_direct` takes any other
//! contiguous message, and opens the shortcut. What it leaves, even midway, goes to the
//! [queue](super::send).

use bytemuck::Zeroable;
use ironrail_btl::{MAX_SHORT, Rail, Transports};
use ironrail_rte::Rank;

use super::Ob1;
use super::peer::Peer;
use super::route::fragment_size;
use super::wire::{Eager, Header, More, Open};
use crate::Envelope;
use crate::base::Base;

impl Open {
    /// Begins a message that is all sent unasked, and needs no answer.
    pub(super) fn eager(envelope: Envelope, len: usize) -> Self {
        Self { envelope, len: len as u64, head: len as u32, ..Self::zeroed() }
    }
}

impl Ob1 {
    /// See [`Pml::try_send_short`](crate::Pml::try_send_short).
    #[inline(always)]
    pub(crate) fn try_send_short(
        &mut self,
        transports: &mut Transports,
        to: Rank,
        envelope: Envelope,
        bytes: &[u8],
    ) -> bool {
        let Some(peer) = self.peers.get_mut(to) else {
            return false;
        };
        let header = peer.eager_header(envelope);
        // SAFETY: routes are made from these transports, which are never replaced, and a peer that has
        // been disconnected is removed.
        let is_sent = unsafe {
            transports.try_send_short(&peer.shortcut, Eager::KIND, header.bytes(), bytes)
        };
        if is_sent {
            peer.count_direct(bytes.len());
        }
        is_sent
    }

    /// Sends as much of a standard message as the peer's direct rail takes now. Returns whether that
    /// was all. If not, the message must be the next that is given to [`queue_send`](Self::queue_send).
    #[inline(always)]
    pub(crate) fn send_direct(
        &mut self,
        base: &mut Base,
        transports: &mut Transports,
        to: Rank,
        envelope: Envelope,
        bytes: &[u8],
    ) -> bool {
        let Some(peer) = self.peers.get_mut(to) else {
            return false;
        };
        let Some(direct) = peer.direct else {
            return false;
        };
        if bytes.len() > direct.limit {
            transports.note_exchange(direct.rail, !base.posted.is_empty());
            return peer.send_frames(transports, direct.rail, envelope, bytes);
        }
        let header = peer.eager_header(envelope);
        if transports.try_send_bytes(direct.rail, Eager::KIND, header.bytes(), bytes).is_err() {
            return false;
        }
        // The shortcut does not count its sends towards the next poll, so that is done here.
        base.unpolled.count_short(peer.sent_since_asked());
        peer.count_direct(bytes.len());
        if peer.shortcut.is_closed() && direct.limit >= MAX_SHORT {
            peer.shortcut = transports.shortcut(direct.rail);
        }
        true
    }
}

impl Peer {
    #[inline(always)]
    pub(super) fn eager_header(&self, envelope: Envelope) -> Eager {
        Eager { sequence: self.next_out(), envelope }
    }

    /// Sends an eager message of several frames, until the rail is busy. Where there are several rails it
    /// sends nothing, so that the queue shares the frames out.
    #[inline(never)]
    fn send_frames(
        &mut self,
        transports: &mut Transports,
        rail: Rail,
        envelope: Envelope,
        bytes: &[u8],
    ) -> bool {
        let route = self.route();
        let size = fragment_size(route.mover, rail, bytes.len());
        if bytes.len() > route.eager_limit || bytes.len() <= size || route.lanes.len() > 1 {
            return false;
        }
        let open = Open { sequence: self.next_out(), ..Open::eager(envelope, bytes.len()) };
        if transports.try_send_bytes(rail, Open::KIND, open.bytes(), &bytes[..size]).is_err() {
            return false;
        }
        self.count_direct(size);
        for position in (size..bytes.len()).step_by(size) {
            let fragment = &bytes[position..bytes.len().min(position + size)];
            let more = More { sequence: self.next_out() };
            if transports.try_send_bytes(rail, More::KIND, more.bytes(), fragment).is_err() {
                self.partly_sent = Some(position);
                return false;
            }
            self.count_further(fragment.len());
        }
        true
    }
}
