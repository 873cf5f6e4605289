//! The receives that wait for a message, and how one finds its own: in constant time and in MPI's order.
//!
//! A pattern has one of four shapes: exact, any source, any tag, or both. An envelope matches one
//! pattern of each shape, so an arriving message looks at the heads of at most four queues and
//! takes the receive that was posted first.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::queues::Queues;
use crate::base::request::Requests;
use crate::envelope::{EXACT, SHAPES};
use crate::{Envelope, Pattern};

/// Receives that wait for a message, by request index.
#[derive(Default)]
pub(crate) struct Posted {
    queues: Queues,
    wildcards: usize,
    posts: u64,
    /// How many receives of each pattern a provider is matching instead.
    offloaded: FxHashMap<Pattern, usize>,
}

impl Posted {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    #[inline(always)]
    pub(crate) fn post(&mut self, pattern: Pattern, request: u32, requests: &mut Requests) {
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

    /// Leaves the matching of a receive to a provider.
    pub(crate) fn offload(&mut self, request: u32, requests: &Requests) {
        self.remove(request, requests);
        *self.offloaded.entry(requests[request].pattern()).or_default() += 1;
    }

    pub(crate) fn end_offload(&mut self, pattern: Pattern) {
        if let Entry::Occupied(mut count) = self.offloaded.entry(pattern) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }

    pub(crate) fn has_offloaded(&self) -> bool {
        !self.offloaded.is_empty()
    }

    /// Whether a receive has just this pattern, here or with a provider.
    pub(crate) fn has(&self, pattern: Pattern) -> bool {
        self.queues.first(pattern).is_some() || self.offloaded.contains_key(&pattern)
    }

    /// Every such pattern, some of them twice.
    pub(crate) fn patterns(&self) -> impl Iterator<Item = Pattern> {
        self.queues.patterns().chain(self.offloaded.keys().copied())
    }

    pub(crate) fn pattern_count(&self) -> usize {
        self.queues.hashed() + self.offloaded.len() + 1
    }
}
