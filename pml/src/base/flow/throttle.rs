//! The receiver's half: pauses the flows that pass its budget, and says what it needs from them.

use std::collections::BTreeMap;

use ironrail_rte::Rank;
use rustc_hash::FxHashSet;

use super::{Flow, Notice};
use crate::base::Base;
use crate::{Envelope, Pattern, Tag};

/// Wants that no receive has any more are forgotten once a flow has about this many.
const MOST_STALE_WANTS: usize = 1024;

/// A flow of which a message has been kept since the budget was spent.
struct Throttle {
    /// That message's place among all arrivals.
    since: u64,
    /// What it and the later ones that are still kept count.
    excess: usize,
    /// The most that this has been since the sender was last told.
    peak: usize,
    /// While the flow is paused, the tags that the sender has been asked for and has not served.
    wanted: Option<FxHashSet<Tag>>,
}

/// It is empty while the budget has room.
#[derive(Default)]
pub(crate) struct Throttles(BTreeMap<(Flow, Rank), Throttle>);

impl Throttles {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn remove_peer(&mut self, peer: Rank) {
        self.0.retain(|key, _| key.1 != peer);
    }

    pub(super) fn paused_peers(&self) -> impl Iterator<Item = Rank> {
        self.0.iter().filter(|(_, throttle)| throttle.wanted.is_some()).map(|(key, _)| key.1)
    }
}

impl Base {
    fn tell_sender(&mut self, (flow, peer): (Flow, Rank), kind: u32, tag: Tag) {
        let throttle = self.throttles.0.get_mut(&(flow, peer));
        let excess = throttle.map_or(0, |throttle| {
            throttle.peak = throttle.excess;
            throttle.excess
        });
        self.send_notice(peer, Notice::new(kind, flow, tag, excess));
    }

    /// Call it when a new unexpected message counts `cost`. `order` is its place among all arrivals.
    #[inline]
    pub(crate) fn count_kept(&mut self, from: (Rank, Envelope), order: u64, cost: usize) {
        if self.unexpected.held() > self.budgets.unexpected_limit || !self.throttles.is_empty() {
            let new = Throttle { since: order, excess: 0, peak: 0, wanted: None };
            self.throttles.0.entry((Flow::of(from.1), from.0)).or_insert(new);
            self.count_growth(from, order, cost);
        }
    }

    /// Call it when one has come to count `cost` more.
    pub(super) fn count_growth(&mut self, from: (Rank, Envelope), order: u64, cost: usize) {
        let key = (Flow::of(from.1), from.0);
        let Some(throttle) = self.throttles.0.get_mut(&key).filter(|found| order >= found.since)
        else {
            return;
        };
        throttle.excess += cost;
        throttle.peak = throttle.peak.max(throttle.excess);
        if throttle.wanted.is_none() && throttle.excess > self.budgets.slack {
            self.pause(key);
        }
    }

    fn pause(&mut self, key: (Flow, Rank)) {
        self.throttles.0.get_mut(&key).expect("it has excess").wanted = Some(FxHashSet::default());
        self.tell_sender(key, Notice::PAUSE, Tag::ANY);
        let accepts = |pattern: &Pattern| {
            pattern.0.context == key.0.context()
                && pattern.source().is_none_or(|source| source == key.0.source)
        };
        let tags: Vec<_> =
            self.posted.patterns().filter(accepts).map(|pattern| pattern.0.tag).collect();
        tags.into_iter().for_each(|tag| self.want_from(key, tag));
    }

    fn want_from(&mut self, key: (Flow, Rank), tag: Tag) {
        let wanted = self.throttles.0.get_mut(&key).and_then(|throttle| throttle.wanted.as_mut());
        if wanted.is_some_and(|wanted| wanted.insert(tag)) {
            self.tell_sender(key, Notice::WANT, tag);
        }
    }

    /// Call it when a receive or probe has found no message: a paused sender may have one.
    #[inline]
    pub(crate) fn want(&mut self, pattern: Pattern) {
        if !self.throttles.is_empty() {
            self.want_from_paused(pattern);
        }
    }

    #[inline(never)]
    fn want_from_paused(&mut self, pattern: Pattern) {
        let Envelope { context, tag, .. } = pattern.0;
        let flow = |source| Flow { context: context.0, source };
        let (first, last) = pattern.source().map_or((0, u32::MAX), |source| (source, source));
        let flows = self.throttles.0.range((flow(first), Rank(0))..=(flow(last), Rank(u32::MAX)));
        let unasked = flows.filter_map(|(&key, throttle)| {
            let wanted = throttle.wanted.as_ref().filter(|wanted| !wanted.contains(&tag))?;
            Some((key, wanted.len()))
        });
        for (key, wants) in unasked.collect::<Vec<_>>() {
            if wants > MOST_STALE_WANTS + 2 * self.posted.pattern_count() {
                self.pause(key);
            }
            self.want_from(key, tag);
        }
    }

    /// A sender has served a want. It is renewed for receives that still wait; a probe renews its own.
    pub(super) fn want_again(&mut self, peer: Rank, flow: Flow, tag: Tag) {
        let throttle = self.throttles.0.get_mut(&(flow, peer));
        if let Some(wanted) = throttle.and_then(|throttle| throttle.wanted.as_mut()) {
            wanted.remove(&tag);
            let mut patterns = [Some(flow.source), None]
                .into_iter()
                .map(|source| Pattern::new(flow.context(), source, Some(tag)));
            if patterns.any(|pattern| self.posted.has(pattern)) {
                self.want_from((flow, peer), tag);
            }
        }
    }

    /// Call it when an unexpected message that counted `cost` is gone.
    #[inline]
    pub(crate) fn count_taken(&mut self, from: (Rank, Envelope), order: u64, cost: usize) {
        if !self.throttles.is_empty() {
            self.count_relief((Flow::of(from.1), from.0), order, cost);
        }
    }

    #[inline(never)]
    fn count_relief(&mut self, key: (Flow, Rank), order: u64, cost: usize) {
        if self.unexpected.held() <= self.budgets.unexpected_limit {
            return self.resume_all();
        }
        let slack = self.budgets.slack;
        let Some(throttle) = self.throttles.0.get_mut(&key).filter(|found| order >= found.since)
        else {
            return;
        };
        throttle.excess -= cost;
        let (excess, peak) = (throttle.excess, throttle.peak);
        // Other flows keep the budget spent, and this one still moves, by its slack at a time.
        let resumes = throttle.wanted.take_if(|_| excess <= slack / 2).is_some();
        let is_paused = throttle.wanted.is_some();
        if excess == 0 {
            self.throttles.0.remove(&key);
        }
        if resumes {
            self.resume(key);
        } else if is_paused && peak - excess > slack {
            self.tell_sender(key, Notice::EXCESS, Tag::ANY);
        }
    }

    fn resume(&mut self, (flow, peer): (Flow, Rank)) {
        self.send_notice(peer, Notice::new(Notice::RESUME, flow, Tag::ANY, 0));
    }

    fn resume_all(&mut self) {
        for (key, throttle) in std::mem::take(&mut self.throttles.0) {
            if throttle.wanted.is_some() {
                self.resume(key);
            }
        }
    }

    /// From now on, no sender is paused.
    pub(crate) fn lift_unexpected_budget(&mut self) {
        self.budgets.unexpected_limit = usize::MAX;
        self.resume_all();
    }
}
