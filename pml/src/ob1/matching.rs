//! Pairs messages with receives, in constant time and in MPI's order.
//!
//! A pattern has one of four shapes: exact, any source, any tag, or both. An envelope matches one
//! pattern of each shape, so an arriving message looks at the heads of at most four queues and
//! takes the receive that was posted first. A waiting message is queued under each shape that the
//! program has used, so a receive looks at one head.

use slab::Slab;

use super::budget::OVERHEAD;
use super::peer::PeerKey;
use super::queues::Queues;
use super::wire::Open;
use crate::envelope::{EXACT, SHAPES, Shape};
use crate::request::Requests;
use crate::{Envelope, Pattern};

/// Receives that wait for a message, by request index.
#[derive(Default)]
pub(crate) struct Posted {
    queues: Queues,
    wildcards: usize,
    posts: u64,
}

impl Posted {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    #[inline(always)]
    pub(super) fn post(&mut self, pattern: Pattern, request: u32, requests: &mut Requests) {
        self.posts += 1;
        requests[request].order = self.posts;
        self.wildcards += usize::from(pattern.shape() != EXACT);
        self.queues.push(pattern, request);
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, envelope: Envelope, requests: &Requests) -> Option<u32> {
        match self.wildcards {
            0 => self.queues.pop(Pattern(envelope)),
            _ => self.take_oldest(envelope, requests),
        }
    }

    #[inline(never)]
    fn take_oldest(&mut self, envelope: Envelope, requests: &Requests) -> Option<u32> {
        let heads = (0..SHAPES).filter_map(|shape| self.queues.first(envelope.pattern(shape)));
        let request = heads.min_by_key(|&request| requests[request].order)?;
        self.remove(request, requests);
        Some(request)
    }

    pub(crate) fn remove(&mut self, request: u32, requests: &Requests) {
        let pattern = requests[request].pattern();
        self.wildcards -= usize::from(pattern.shape() != EXACT);
        self.queues.remove(pattern, request);
    }
}

/// A message that came before its receive.
pub(crate) struct Message {
    pub(crate) envelope: Envelope,
    pub(crate) peer: PeerKey,
    /// `None` if the message came whole in one frame.
    pub(crate) open: Option<Open>,
    /// The payloads of its frames so far.
    pub(crate) bytes: Vec<u8>,
    /// Its place among all messages, which also tells it from others that had its key.
    pub(super) order: u64,
    /// Whether a matched probe has taken it out of the queues.
    pub(super) claimed: bool,
}

impl Message {
    pub(super) fn len(&self) -> usize {
        self.open.map_or(self.bytes.len(), |open| open.len as usize)
    }

    /// What it counts against the budget, once all that is sent unasked has come.
    fn charge(&self) -> usize {
        self.open.map_or(self.bytes.len(), |open| open.unasked_len()) + OVERHEAD
    }
}

/// Messages that wait for a receive.
#[derive(Default)]
pub(crate) struct Unexpected {
    pub(super) messages: Slab<Message>,
    by_shape: [Queues; SHAPES],
    /// The wildcard shapes that are kept up.
    wild_shapes: Vec<Shape>,
    arrivals: u64,
    held: usize,
}

impl Unexpected {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// The bytes that the messages count against the budget.
    pub(crate) fn held(&self) -> usize {
        self.held
    }

    pub(crate) fn insert(
        &mut self,
        envelope: Envelope,
        peer: PeerKey,
        open: Option<Open>,
        bytes: Vec<u8>,
    ) -> u32 {
        self.arrivals += 1;
        let message = Message { envelope, peer, open, bytes, order: self.arrivals, claimed: false };
        self.held += message.charge();
        let key = self.messages.insert(message) as u32;
        for &shape in [EXACT].iter().chain(&self.wild_shapes) {
            self.by_shape[shape].push(envelope.pattern(shape), key);
        }
        key
    }

    /// The oldest message that matches.
    pub(super) fn find(&mut self, pattern: Pattern) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        let shape = pattern.shape();
        if shape != EXACT && !self.wild_shapes.contains(&shape) {
            self.keep_up(shape);
        }
        self.by_shape[shape].first(pattern)
    }

    #[cold]
    fn keep_up(&mut self, shape: Shape) {
        let mut waiting: Vec<_> =
            self.messages.iter().filter(|(_, message)| !message.claimed).collect();
        waiting.sort_by_key(|(_, message)| message.order);
        for (key, message) in waiting {
            self.by_shape[shape].push(message.envelope.pattern(shape), key as u32);
        }
        self.wild_shapes.push(shape);
    }

    /// The waiting message that a peer knows as `send`.
    pub(crate) fn find_send(&self, envelope: Envelope, peer: PeerKey, send: u32) -> Option<u32> {
        self.by_shape[EXACT].iter(Pattern(envelope)).find(|&key| {
            let message = &self.messages[key as usize];
            message.peer == peer
                && message.open.is_some_and(|open| open.wants_fin() && open.send == send)
        })
    }

    /// Hides a message from later receives and probes.
    pub(super) fn claim(&mut self, key: u32) {
        let message = &mut self.messages[key as usize];
        if !std::mem::replace(&mut message.claimed, true) {
            for &shape in [EXACT].iter().chain(&self.wild_shapes) {
                self.by_shape[shape].remove(message.envelope.pattern(shape), key);
            }
        }
    }

    pub(crate) fn remove(&mut self, key: u32) -> Message {
        self.claim(key);
        let message = self.messages.remove(key as usize);
        self.held -= message.charge();
        message
    }
}
