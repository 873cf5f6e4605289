//! Flow control in bytes, so that a sender need not wait for a busy receiver.
//!
//! A sender copies an eager message that cannot leave yet, and the send completes, until its budget
//! is spent. A receiver whose unexpected messages pass its own budget tells their senders to
//! `Throttle`: their messages then travel as headers, and the data stays with them until asked for.

use super::peer::{PeerKey, Reply};
use super::wire::Throttle;
use super::{Pml, State};
use crate::{Buffer, RequestId};

/// What each kept message counts besides its bytes.
pub(crate) const OVERHEAD: usize = 256;

/// A rank that only sends would never hear of a throttle, so it polls after this many bytes, with
/// each send counting for at least a page.
const BYTES_PER_POLL: usize = 1 << 20;
const PAGE: usize = 4096;

pub(super) struct Budgets {
    /// What the copies of sends count.
    pub(super) eager_held: usize,
    eager_limit: usize,
    unexpected_limit: usize,
    /// The peers that were told to throttle.
    throttled: Vec<PeerKey>,
    unpolled_bytes: usize,
}

impl Budgets {
    pub(super) fn new(config: &crate::Config) -> Self {
        Self {
            eager_held: 0,
            eager_limit: config.eager_budget,
            unexpected_limit: config.unexpected_budget,
            throttled: Vec::new(),
            unpolled_bytes: 0,
        }
    }

    pub(super) fn are_whole(&self) -> bool {
        self.eager_held == 0 && self.throttled.is_empty()
    }

    /// Counts short messages as a receiver that keeps them would.
    #[inline(always)]
    pub(super) fn count_short(&mut self, messages: u64) {
        self.unpolled_bytes += messages as usize * OVERHEAD;
    }

    /// Counts a send, and returns whether it is time for a poll.
    #[inline(always)]
    pub(super) fn is_poll_due(&mut self, len: usize) -> bool {
        self.unpolled_bytes += len.clamp(PAGE, BYTES_PER_POLL);
        let due = self.unpolled_bytes >= BYTES_PER_POLL;
        if due {
            self.unpolled_bytes = 0;
        }
        due
    }
}

impl State {
    fn tell_throttle(&mut self, key: PeerKey) {
        let peer = self.peers.outbox(key);
        peer.throttles_told += 1;
        peer.replies.push_back(Reply::Throttle(Throttle { changes: peer.throttles_told }));
    }

    /// Call it after keeping an unexpected message of `peer`.
    pub(super) fn throttle_if_full(&mut self, peer: PeerKey) {
        if self.unexpected.held() > self.budgets.unexpected_limit
            && self.peers[peer].throttles_told.is_multiple_of(2)
        {
            self.budgets.throttled.push(peer);
            self.tell_throttle(peer);
        }
    }

    /// Call it after taking an unexpected message.
    pub(super) fn unthrottle_if_drained(&mut self) {
        while self.unexpected.held() <= self.budgets.unexpected_limit / 2
            && let Some(peer) = self.budgets.throttled.pop()
        {
            self.tell_throttle(peer);
        }
    }
}

impl Pml {
    /// Goes on with a copy of an eager send, if the budget allows, and ends the caller's request.
    pub(super) fn hold(&mut self, key: u32, id: RequestId) -> bool {
        let state = &mut self.state;
        let send = &mut state.sends[key as usize];
        let buffer = &mut state.requests[id.index].buffer;
        let held = state.budgets.eager_held + buffer.len() + OVERHEAD;
        // A message that the peer may fetch from its present address has to stay there.
        if held > state.budgets.eager_limit
            || buffer.len() > state.peers[send.peer].route().eager_limit
            || send.offers_address()
        {
            return false;
        }
        let copy = send.copy.insert(state.spares.take(buffer.len()));
        // SAFETY: the caller of `send` has lent the buffer.
        unsafe { buffer.append_to(copy) };
        *buffer = Buffer::bytes(copy.as_ptr(), copy.len());
        state.budgets.eager_held = held;
        state.requests.disown(id.index);
        true
    }
}
