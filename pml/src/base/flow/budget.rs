//! The two budgets, and the copies by which sends complete before their messages can leave.

use std::collections::BTreeSet;

use ironrail_rte::Rank;
use slab::Slab;

use super::Payload;
use crate::Buffer;
use crate::base::{Base, Event, Mode, Phase, RequestKey};

/// A message up to this length costs its receiver little more than its envelope would.
pub(super) const TINY: usize = 256;
/// What a longer copy counts besides its bytes, since it may need a request of its own.
const OVERHEAD: usize = 256;
/// The most by which a flow may pass the receiver's budget before it is paused, and so the least
/// that it moves between two pauses.
const MOST_SLACK: usize = 256 << 10;

pub(crate) struct Budgets {
    pub(super) eager_limit: usize,
    /// What the copies of sends count, and what receivers keep for this rank beyond their budgets.
    pub(super) eager_held: usize,
    pub(crate) unexpected_limit: usize,
    pub(crate) slack: usize,
}

impl Budgets {
    pub(crate) fn new(eager_limit: usize, unexpected_limit: usize) -> Self {
        Self {
            eager_limit,
            eager_held: 0,
            unexpected_limit,
            slack: MOST_SLACK.min(unexpected_limit / 8),
        }
    }

    /// What the copy of a send of `len` bytes counts.
    pub(super) fn cost(len: usize) -> usize {
        if len <= TINY { Payload::cost(len) } else { len + OVERHEAD }
    }

    pub(crate) fn affords(&self, len: usize) -> bool {
        self.eager_held.saturating_add(Self::cost(len)) <= self.eager_limit
    }

    /// Counts a copy, affordable or not, until it is [refunded](Base::refund).
    pub(crate) fn charge(&mut self, len: usize) {
        self.eager_held += Self::cost(len);
    }

    pub(crate) fn refund_all(&mut self) {
        self.eager_held = 0;
    }

    pub(crate) fn are_whole(&self) -> bool {
        self.eager_held == 0
    }
}

/// A queued send that the caller had to wait for.
pub(super) enum Lent {
    Waiting {
        request: u32,
        mode: Mode,
        peer: Rank,
    },
    /// The budget had room for it later.
    Copied(Payload),
    Cancelled,
}

/// The sends in all peers' queues.
#[derive(Default)]
pub(crate) struct QueuedSends {
    /// By the key in [`Phase::Queued`].
    pub(super) lent: Slab<Lent>,
    /// The length and key of those that a copy would complete.
    pub(super) copyable: BTreeSet<(usize, u32)>,
    /// The same for those that have left as envelopes, by their keys in their component's table.
    withheld: BTreeSet<(usize, u32)>,
    /// How many sends are queued, copied or not.
    pub(super) count: usize,
}

impl QueuedSends {
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl Base {
    /// Copies a buffer for a peer's queue. Such a copy counts as work until it leaves the queue.
    ///
    /// # Safety
    /// The buffer's memory is alive, and nothing is writing it.
    pub(super) unsafe fn copy_for_queue(&mut self, buffer: &Buffer) -> Payload {
        self.budgets.charge(buffer.len());
        self.requests.begin_work();
        // SAFETY: the caller vouches for the memory.
        unsafe { Payload::copy(buffer, &mut self.pool) }
    }

    /// Completes a send that is under way, if the budget affords a copy. The send goes on from that
    /// copy, with the request that is returned.
    pub fn copy_under_way(&mut self, request: RequestKey) -> Option<(RequestKey, Vec<u8>)> {
        let original = &self.requests[request];
        let (len, phase, envelope, destination) =
            (original.buffer.len(), original.phase, original.status.envelope, original.order);
        if !self.budgets.affords(len) {
            return None;
        }
        self.budgets.charge(len);
        let mut copy = self.pool.take(len);
        // SAFETY: the caller of `send` has lent the buffer until the request completes.
        unsafe { original.buffer.append_to(&mut copy) };
        self.requests.complete_send(request);
        let buffer = Buffer::bytes(copy.as_ptr(), len);
        let request = self.requests.start_released(phase, envelope, buffer);
        self.requests[request].order = destination;
        Some((request, copy))
    }

    /// Ends a send's copy, whose room goes to the sends that wait for some.
    pub(crate) fn drop_copy(&mut self, copy: Vec<u8>) {
        self.refund(copy.len());
        self.pool.give_back(copy);
    }

    pub(crate) fn refund(&mut self, len: usize) {
        self.budgets.eager_held -= Budgets::cost(len);
        self.copy_waiting_sends();
    }

    pub(super) fn copy_waiting_sends(&mut self) {
        while let Some(&(len, key)) = self.queued.copyable.first()
            && self.budgets.affords(len)
        {
            self.queued.copyable.pop_first();
            let Lent::Waiting { request, .. } = self.queued.lent[key as usize] else {
                unreachable!("only a waiting send is copyable")
            };
            debug_assert_eq!(self.requests[request].phase, Phase::Queued(key));
            let buffer = self.requests[request].buffer.clone();
            // SAFETY: the caller of `send` has lent the buffer until the request completes.
            self.queued.lent[key as usize] = Lent::Copied(unsafe { self.copy_for_queue(&buffer) });
            self.requests.complete_send(request);
        }
        if self.queued.withheld.first().is_some_and(|&(len, _)| self.budgets.affords(len)) {
            self.defer(Event::RoomForCopy);
        }
    }

    /// Notes a send whose envelope has left, and which only the budget keeps from completing.
    pub fn await_room(&mut self, len: usize, key: u32) {
        self.queued.withheld.insert((len, key));
    }

    #[inline]
    pub(crate) fn stop_awaiting_room(&mut self, len: usize, key: u32) {
        if !self.queued.withheld.is_empty() {
            self.queued.withheld.remove(&(len, key));
        }
    }

    /// Takes out one of those that can now be [copied](Self::copy_under_way).
    pub(crate) fn next_with_room(&mut self) -> Option<u32> {
        self.queued.withheld.first().filter(|&&(len, _)| self.budgets.affords(len))?;
        self.queued.withheld.pop_first().map(|(_, key)| key)
    }

    /// The destination of the send in [`Phase::Queued`] with this key.
    pub(crate) fn queued_for(&self, key: u32) -> Rank {
        match self.queued.lent[key as usize] {
            Lent::Waiting { peer, .. } => peer,
            _ => unreachable!("a queued request waits"),
        }
    }

    /// For the report on a hang: a sentence on each budget that is spent.
    pub(crate) fn spent_budgets(&self) -> Vec<String> {
        let list = |ranks: BTreeSet<Rank>| {
            let named: Vec<_> = ranks.iter().take(8).map(Rank::to_string).collect();
            match ranks.len() {
                1 => format!("rank {}", named[0]),
                all @ 9.. => format!("ranks {} and {} more", named.join(", "), all - 8),
                _ => format!("ranks {}", named.join(", ")),
            }
        };
        let mut sentences = Vec::new();
        let senders: BTreeSet<_> = self.throttles.paused_peers().collect();
        if !senders.is_empty() {
            sentences.push(format!(
                "its pml_ob1_unexpected_budget of {} bytes is spent, so it has paused {}",
                self.budgets.unexpected_limit,
                list(senders)
            ));
        }
        if !self.queued.copyable.is_empty()
            || !self.queued.withheld.is_empty()
            || !self.budgets.affords(0) && !self.queued.is_empty()
        {
            sentences.push(format!(
                "its pml_ob1_eager_budget of {} bytes is spent, so its short sends wait",
                self.budgets.eager_limit
            ));
        }
        let receivers: BTreeSet<_> = self
            .peers
            .iter()
            .filter(|(_, peer)| peer.queue.is_paused())
            .map(|(rank, _)| rank)
            .collect();
        if !receivers.is_empty() {
            sentences.push(format!(
                "it holds back messages for {}, whose pml_ob1_unexpected_budget is spent",
                list(receivers)
            ));
        }
        sentences
    }
}
