//! Keeps the oldest receives with the provider, and matches in software what it cannot.
//!
//! The *wildcard* is a receive for any message. As the provider's youngest, it gets only what no
//! receive there wants, and that goes to the base's queues. It serves probes, cancellations, receives
//! that the provider has no room or tag bits for, and providers that stall when many messages are
//! unexpected. Three rules keep MPI's order:
//!
//! - Receives go to the provider in the order of posting, so those in software are the youngest.
//! - There is one wildcard at most, so messages reach the software in order.
//! - No receive goes to the provider until the wildcard has ended, since it may hold an older message.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::component::Fabric;
use super::endpoint::{Memory, Ticket};
use super::wire::HEADER;
use super::{Cm, Purpose};
use crate::base::{Base, Phase};

/// The most memory for the receives that the provider has. Only what messages fill is touched.
const LANDING_BYTES: usize = 32 << 20;
/// The wildcard is posted after so many polls without it.
const POLLS_PER_WILDCARD: u32 = 1024;

#[derive(Clone, Copy)]
enum Wildcard {
    Idle,
    Posted(Ticket),
    /// Cancelled, and not yet ended.
    Cancelling,
}

pub(super) struct Matching {
    /// By request: its operation, or `None` once that has been cancelled.
    with_provider: FxHashMap<u32, Option<Ticket>>,
    most_with_provider: usize,
    cancelled: usize,
    /// The request and order of each receive in software, and of some that have ended since.
    in_software: VecDeque<(u32, u64)>,
    wildcard: Wildcard,
    polls_to_wildcard: u32,
    /// The wildcard has just matched a message, so more is likely to be waiting.
    has_matched: bool,
    landings: Vec<Vec<u8>>,
    landing_len: usize,
}

fn is_posted(base: &Base, (request, order): (u32, u64)) -> bool {
    base.requests[request].phase == Phase::Posted && base.requests[request].order == order
}

impl Matching {
    pub(super) fn new(fabric: &Fabric) -> Self {
        let landing_len = HEADER + fabric.eager_limit;
        Self {
            with_provider: FxHashMap::default(),
            // The other half is for replies, pieces and the wildcard.
            most_with_provider: (LANDING_BYTES / landing_len).clamp(1, fabric.limits.receives / 2),
            cancelled: 0,
            in_software: VecDeque::new(),
            wildcard: Wildcard::Idle,
            polls_to_wildcard: POLLS_PER_WILDCARD,
            has_matched: false,
            landings: Vec::new(),
            landing_len,
        }
    }

    pub(super) fn count_poll(&mut self) {
        self.polls_to_wildcard = self.polls_to_wildcard.saturating_sub(1);
    }

    pub(super) fn is_cancelling(&self) -> bool {
        self.cancelled > 0
    }
}

impl Cm {
    /// Has the next progress call draw unexpected messages out of the provider.
    pub(super) fn want_wildcard(&mut self) {
        self.matching.polls_to_wildcard = 0;
    }

    /// Takes on a receive that has just been posted in software.
    #[inline(never)]
    pub(super) fn adopt(&mut self, base: &mut Base, request: u32) {
        let in_software = &mut self.matching.in_software;
        if in_software.len() > 2 * base.requests.incomplete() + 64 {
            in_software.retain(|&entry| is_posted(base, entry));
        }
        in_software.push_back((request, base.requests[request].order));
        self.arrange_receives(base);
    }

    /// The oldest receive in software and its tag, if the provider could match it.
    fn next_for_provider(&mut self, base: &Base) -> Option<(u32, (u64, u64))> {
        let in_software = &mut self.matching.in_software;
        while in_software.pop_front_if(|entry| !is_posted(base, *entry)).is_some() {}
        let request = in_software.front()?.0;
        Some((request, self.fabric.tags.pattern(base.requests[request].pattern())?))
    }

    fn post(&mut self, base: &mut Base, tag: (u64, u64), purpose: Purpose) -> Option<Ticket> {
        let Matching { landings, landing_len, .. } = &mut self.matching;
        let landing = landings.pop().unwrap_or_else(|| Vec::with_capacity(*landing_len));
        let refused = match self.fabric.endpoint.receive(tag, Memory::Owned(landing), purpose) {
            Ok(ticket) => return Some(ticket),
            Err(refused) => refused,
        };
        if let Memory::Owned(landing) = self.take_back(base, None, refused) {
            self.matching.landings.push(landing);
        }
        None
    }

    pub(super) fn arrange_receives(&mut self, base: &mut Base) {
        let Matching { wildcard, most_with_provider: most, .. } = self.matching;
        match wildcard {
            Wildcard::Idle => {}
            Wildcard::Cancelling => return,
            Wildcard::Posted(ticket) => {
                // Cancelling it for each place that comes free would cost more than it saves.
                let has_room = self.matching.with_provider.len() <= most / 2;
                if self.next_for_provider(base).is_some() && has_room {
                    self.fabric.endpoint.cancel(ticket);
                    self.matching.wildcard = Wildcard::Cancelling;
                }
                return;
            }
        }
        while !self.matching.has_matched
            && self.matching.with_provider.len() < most
            && let Some((request, tag)) = self.next_for_provider(base)
            && let Some(ticket) = self.post(base, tag, Purpose::Posted(request))
        {
            base.posted.offload(request, &base.requests);
            self.matching.in_software.pop_front();
            self.matching.with_provider.insert(request, Some(ticket));
        }
        let Matching { has_matched, polls_to_wildcard, .. } = self.matching;
        if (has_matched || polls_to_wildcard == 0 || !base.posted.is_empty())
            && let Some(ticket) = self.post(base, self.fabric.tags.wildcard(), Purpose::Wildcard)
        {
            (self.matching.wildcard, self.matching.has_matched) = (Wildcard::Posted(ticket), false);
        }
    }

    pub(super) fn wildcard_ended(&mut self, base: &mut Base, landing: Vec<u8>, has_matched: bool) {
        let matching = &mut self.matching;
        (matching.wildcard, matching.has_matched) = (Wildcard::Idle, has_matched);
        matching.polls_to_wildcard = POLLS_PER_WILDCARD;
        if has_matched {
            let handled = self.arrive(base, None, &landing);
            self.require(base, handled);
        }
        self.matching.landings.push(landing);
    }

    pub(super) fn posted_ended(
        &mut self,
        base: &mut Base,
        request: u32,
        landing: Vec<u8>,
        has_matched: bool,
    ) {
        if let Some(None) = self.matching.with_provider.remove(&request) {
            self.matching.cancelled -= 1;
        }
        base.posted.end_offload(base.requests[request].pattern());
        if has_matched {
            let handled = self.arrive(base, Some(request), &landing);
            self.require(base, handled);
        } else {
            base.requests.complete_cancelled(request);
        }
        self.matching.landings.push(landing);
    }

    /// Asks the provider to cancel a receive. Returns false if the receive is in software.
    pub(super) fn cancel_with_provider(&mut self, request: u32) -> bool {
        let Some(ticket) = self.matching.with_provider.get_mut(&request) else {
            return false;
        };
        if let Some(ticket) = ticket.take() {
            self.fabric.endpoint.cancel(ticket);
            self.matching.cancelled += 1;
        }
        true
    }
}
