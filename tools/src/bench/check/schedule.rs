//! Which hosts meet in each round, and which of their ports are tested.

use ironrail_btl::Reach;

use super::host::component;

/// Rounds of a tournament, in each of which a host meets at most one other.
pub(super) struct Schedule {
    hosts: usize,
    rounds: usize,
}

impl Schedule {
    /// Each of at least two hosts meets about so many `peers`, near and far, or all if there are no more.
    pub(super) fn new(hosts: usize, peers: usize) -> Self {
        let whole = Self { hosts, rounds: 0 }.circle();
        // Of an odd number of hosts one sits out in each round, so a single round would leave it untested.
        let rounds = if peers >= hosts - 1 { whole } else { peers.max(1 + hosts % 2) };
        Self { hosts, rounds }
    }

    /// The largest odd number of the hosts, which is also the number of rounds in which all pairs meet.
    fn circle(&self) -> usize {
        (self.hosts - 1) | 1
    }

    pub(super) fn rounds(&self) -> usize {
        self.rounds
    }

    pub(super) fn is_complete(&self) -> bool {
        self.rounds == self.circle()
    }

    /// In a round, the hosts of the circle whose places have a certain sum meet. The one that is left meets the
    /// host outside the circle, if there is one.
    pub(super) fn partner(&self, round: usize, host: usize) -> Option<usize> {
        let circle = self.circle();
        let left = round * circle / self.rounds;
        match host {
            _ if host == circle => Some(left),
            _ if host == left => (circle < self.hosts).then_some(circle),
            _ => Some((2 * left + circle - host) % circle),
        }
    }

    /// The hosts that meet, the lower one first.
    pub(super) fn meetings(&self) -> impl Iterator<Item = [usize; 2]> {
        let each = (0..self.rounds).flat_map(|round| (0..self.hosts).map(move |at| (round, at)));
        each.filter_map(|(round, host)| Some([host, self.partner(round, host)?]))
            .filter(|[first, second]| first < second)
    }
}

/// The pairs of ports to test, given the labels of two hosts' ports: all that share a subnet. Routes between
/// subnets need not exist, so the remaining ports are paired in order, and for TCP only as a job's last resort.
pub(super) fn port_pairs(
    [first, second]: [&[&str]; 2],
    mut reach: impl FnMut([usize; 2]) -> Reach,
) -> Vec<[usize; 2]> {
    let all = (0..first.len()).flat_map(|one| (0..second.len()).map(move |other| [one, other]));
    let alike = all.filter(|&[one, other]| component(first[one]) == component(second[other]));
    let rated: Vec<_> = alike.map(|pair| (pair, reach(pair))).collect();
    let with = |wanted| rated.iter().filter(move |rated| rated.1 == wanted).map(|rated| rated.0);
    let mut pairs: Vec<_> = with(Reach::Direct).collect();
    let is_tcp = |port: usize| component(first[port]) == "tcp";
    for [one, other] in with(Reach::Routed) {
        let rules_out = |taken: &[usize; 2]| {
            taken[0] == one || taken[1] == other || is_tcp(one) && is_tcp(taken[0])
        };
        if !pairs.iter().any(rules_out) {
            pairs.push([one, other]);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn partners_agree_no_pair_meets_twice_and_no_host_is_left_out() {
        for hosts in (2..40).chain([1000, 1001]) {
            for peers in [1, 32, if hosts < 40 { usize::MAX } else { 2 }] {
                let schedule = Schedule::new(hosts, peers);
                for (round, host) in (0..schedule.rounds()).zip((0..hosts).cycle()) {
                    let peer = schedule.partner(round, host);
                    assert!(peer.is_none_or(|peer| schedule.partner(round, peer) == Some(host)));
                }
                let meetings: HashSet<_> = schedule.meetings().collect();
                assert_eq!(meetings.len(), schedule.rounds() * (hosts / 2));
                assert_eq!(meetings.iter().flatten().collect::<HashSet<_>>().len(), hosts);
                assert_eq!(schedule.is_complete(), meetings.len() == hosts * (hosts - 1) / 2);
                assert!(schedule.is_complete() || peers < hosts - 1);
            }
        }
    }

    #[test]
    fn ports_pair_within_subnets_and_otherwise_in_order() {
        let labels = ["verbs a", "verbs b", "tcp c", "tcp d"];
        let pairs = |reach: fn([usize; 2]) -> Reach| port_pairs([&labels, &labels], reach);
        assert_eq!(pairs(|_| Reach::Direct).len(), 8);
        assert_eq!(pairs(|_| Reach::Routed), [[0, 0], [1, 1], [2, 2]]);
        let one_flat = |pair| if pair == [3, 3] { Reach::Direct } else { Reach::Routed };
        assert_eq!(pairs(one_flat), [[3, 3], [0, 0], [1, 1]]);
    }
}
