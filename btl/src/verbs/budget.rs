//! Decides whether a request may be posted, and whether it must be signalled.
//!
//! A request holds a slot of its send queue, an entry of the completion queue (which it needs if
//! its link fails, signalled or not) and perhaps a send buffer. All are freed by the completion of
//! that request or a later one to the same peer. The *unsignalled* requests, those after a peer's
//! last signalled one, are never freed if nothing more is sent. So together they may hold at most
//! half of each resource, and a sender that finds one exhausted always has a completion to wait
//! for.

/// The longest run of requests that ends in one completion.
const SIGNAL_PERIOD: u32 = 64;

/// A count of work requests, and of the send buffers that they hold.
#[derive(Clone, Copy, Default)]
struct Resources {
    requests: u32,
    buffers: u32,
}

impl Resources {
    #[inline(always)]
    fn add(&mut self, buffered: bool) {
        self.requests += 1;
        self.buffers += u32::from(buffered);
    }

    #[inline(always)]
    fn remove(&mut self, other: Self) {
        self.requests -= other.requests;
        self.buffers -= other.buffers;
    }
}

/// The resources that one peer holds, or all peers together.
#[derive(Default)]
pub(super) struct Usage {
    outstanding: Resources,
    unsignalled: Resources,
}

impl Usage {
    pub(super) fn outstanding(&self) -> u32 {
        self.outstanding.requests
    }

    /// Whether a completion is on its way.
    pub(super) fn expects_completion(&self) -> bool {
        self.outstanding.requests > self.unsignalled.requests
    }
}

pub(super) struct Budget {
    all: Usage,
    limit: Resources,
    /// A stalled peer must not hold all the buffers.
    peer_limit: Resources,
    period: u32,
    most_unsignalled: u32,
}

impl Budget {
    /// For this many completion entries and send buffers in all, and send queues of this depth.
    pub(super) fn new(entries: u32, buffers: u32, depth: u32) -> Self {
        Self {
            all: Usage::default(),
            limit: Resources { requests: entries, buffers },
            peer_limit: Resources { requests: depth.min(entries / 2), buffers: buffers / 2 },
            most_unsignalled: entries / 2,
            period: SIGNAL_PERIOD.min(depth.min(entries / 2) / 2),
        }
    }

    #[inline(always)]
    pub(super) fn allows(&self, peer: &Usage, buffered: bool) -> bool {
        let within = |held: Resources, limit: Resources| {
            held.requests < limit.requests && (!buffered || held.buffers < limit.buffers)
        };
        within(peer.outstanding, self.peer_limit) && within(self.all.outstanding, self.limit)
    }

    /// Whether two requests are allowed, of which one is buffered.
    pub(super) fn allows_two(&self, peer: &Usage) -> bool {
        self.allows(peer, true)
            && peer.outstanding.requests + 1 < self.peer_limit.requests
            && self.all.outstanding.requests + 1 < self.limit.requests
    }

    /// Whether other peers hold the buffers that this one may have.
    pub(super) fn lacks_buffers(&self, peer: &Usage) -> bool {
        self.all.outstanding.buffers >= self.limit.buffers
            && peer.outstanding.buffers < self.peer_limit.buffers
    }

    pub(super) fn buffers_for_one_peer(&self) -> u32 {
        self.peer_limit.buffers
    }

    pub(super) fn add_buffers(&mut self, count: u32) {
        self.limit.buffers += count;
    }

    /// Counts a request that was allowed. Returns whether to signal it, as it is if `urgent`.
    #[inline(always)]
    pub(super) fn spend(&mut self, peer: &mut Usage, buffered: bool, urgent: bool) -> bool {
        peer.outstanding.add(buffered);
        self.all.outstanding.add(buffered);
        let signal = urgent
            || peer.unsignalled.requests + 1 >= self.period
            || self.all.unsignalled.requests >= self.most_unsignalled
            || buffered && self.all.unsignalled.buffers >= self.peer_limit.buffers / 2;
        if signal {
            self.all.unsignalled.remove(std::mem::take(&mut peer.unsignalled));
        } else {
            peer.unsignalled.add(buffered);
            self.all.unsignalled.add(buffered);
        }
        signal
    }

    /// Frees the peer's oldest `requests`, which held `buffers`.
    pub(super) fn refund(&mut self, peer: &mut Usage, requests: u32, buffers: u32) {
        let freed = Resources { requests, buffers };
        peer.outstanding.remove(freed);
        self.all.outstanding.remove(freed);
        // On a failed link the unsignalled requests complete too.
        let flushed = Resources {
            requests: peer.unsignalled.requests.saturating_sub(peer.outstanding.requests),
            buffers: peer.unsignalled.buffers.saturating_sub(peer.outstanding.buffers),
        };
        peer.unsignalled.remove(flushed);
        self.all.unsignalled.remove(flushed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A peer's account, and whether each of its outstanding requests is buffered and signalled.
    type Queue = (Usage, Vec<(bool, bool)>);

    fn complete(budget: &mut Budget, (usage, queue): &mut Queue) {
        let count = queue.iter().rposition(|request| request.1).map_or(0, |last| last + 1);
        let buffers = queue.drain(..count).filter(|request| request.0).count();
        budget.refund(usage, count as u32, buffers as u32);
    }

    #[test]
    fn nothing_is_overdrawn_and_unsignalled_requests_never_block_a_sender() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (entries, buffers, depth) =
                (random.u32(8..200), random.u32(4..20), random.u32(2..150));
            let mut budget = Budget::new(entries, buffers, depth);
            let mut peers: Vec<Queue> =
                (0..random.usize(1..100)).map(|_| Queue::default()).collect();
            for _ in 0..1000 {
                let (to, buffered) = (random.usize(..peers.len()), random.u64(..8) < seed % 9);
                if !budget.allows(&peers[to].0, buffered) {
                    peers.iter_mut().for_each(|peer| complete(&mut budget, peer));
                    assert!(budget.allows(&peers[to].0, buffered), "seed {seed}");
                }
                let signalled = budget.spend(&mut peers[to].0, buffered, false);
                peers[to].1.push((buffered, signalled));
                let all = || peers.iter().flat_map(|peer| &peer.1);
                assert!(peers[to].1.len() <= depth as usize && all().count() <= entries as usize);
                assert!(all().filter(|request| request.0).count() <= buffers as usize);
            }
        }
    }

    #[test]
    fn a_stream_of_inline_sends_signals_one_in_64() {
        let (mut budget, mut peer) = (Budget::new(4096, 64, 128), Usage::default());
        let signalled: Vec<_> =
            (1..=128).filter(|_| budget.spend(&mut peer, false, false)).collect();
        assert_eq!(signalled, [64, 128]);
    }
}
