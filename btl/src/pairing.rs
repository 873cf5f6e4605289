//! Pairs a rank's modules with a peer's. Both ends come to the same pairs, in the same order.
//!
//! Of the RDMA ports that reach a peer only the best are used. Each costs a queue pair and registrations, and a
//! slow or distant one is usually there for management or storage, or for the ranks of another package.

use std::cmp::Reverse;

use crate::Reach;

/// A port that is more than so many times slower than the best is left out.
const SLOWEST: u32 = 4;
/// So is one whose NUMA distance is this much above the best's, as it is from another package.
const FARTHEST: u32 = 8;

/// What is known of a pair of RDMA ports. It is the same from either end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rating {
    /// The slower port's.
    pub(crate) megabits: u32,
    /// How much farther the ports are from their ranks than those ranks' nearest, added up.
    pub(crate) distance: u32,
    /// Whether they have only link-local addresses, which every RoCE port has, connected or not.
    pub(crate) is_link_local: bool,
    /// Whether they have different places among their hosts' equal ports. Separate InfiniBand fabrics often have the
    /// same subnet prefix, and then only ports of the same place are cabled together.
    pub(crate) is_crossed: bool,
    pub(crate) most_rails: usize,
    /// Whether the user has named both, so that they are used whatever their figures.
    pub(crate) is_named: bool,
}

/// A module of this rank that reaches one of the peer's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub(crate) mine: usize,
    pub(crate) their: usize,
    pub(crate) component: &'static str,
    pub(crate) reach: Reach,
    pub(crate) rating: Option<Rating>,
}

/// The pairs, in which each module is at most once, with the reason for each that should not be used.
/// `leads` holds at one end only.
pub(crate) fn pair(
    mut candidates: Vec<Candidate>,
    leads: bool,
) -> Vec<(Candidate, Option<&'static str>)> {
    let ratings = || candidates.iter().filter_map(|candidate| candidate.rating);
    let has_address = ratings().any(|rating| !rating.is_link_local);
    let is_doubtful = |rating: Rating| rating.is_link_local && has_address && !rating.is_named;
    let fastest =
        ratings().filter(|&rating| !is_doubtful(rating)).map(|rating| rating.megabits).max();
    let flaw = |candidate: &Candidate| match candidate.rating? {
        rating if is_doubtful(rating) => Some("it has only a link-local address"),
        rating if !rating.is_named && Some(rating.megabits.saturating_mul(SLOWEST)) < fastest => {
            Some("another port is over four times as fast")
        }
        _ => None,
    };
    // Each rank has opened its ports in the order in which it prefers them.
    candidates.sort_by_key(|candidate @ &Candidate { mine, their, reach, rating, .. }| {
        let figures = rating.map(|it| (Reverse(it.megabits), it.distance, it.is_crossed));
        let figures = figures.unwrap_or((Reverse(0), 0, false));
        let place = if leads { (mine, their) } else { (their, mine) };
        (flaw(candidate).is_some(), Reverse(reach), figures, mine + their, place)
    });
    let mut pairs: Vec<(Candidate, Option<&'static str>)> = Vec::new();
    for candidate in candidates {
        if pairs
            .iter()
            .all(|(taken, _)| taken.mine != candidate.mine && taken.their != candidate.their)
        {
            let used = pairs
                .iter()
                .filter(|(taken, why)| why.is_none() && taken.component == candidate.component);
            let why =
                flaw(&candidate).or_else(|| excess(&candidate, used.map(|pair| pair.0).collect()));
            pairs.push((candidate, why));
        }
    }
    pairs
}

/// Why a pair adds nothing to the better ones of its component.
fn excess(candidate: &Candidate, used: Vec<Candidate>) -> Option<&'static str> {
    let best = used.first()?;
    match candidate.rating.zip(best.rating) {
        // A route may not exist. Ports that all have one were set up for it, but interfaces often have one in vain.
        _ if candidate.reach < best.reach => Some("it needs a router, and another does not"),
        None => (candidate.reach == Reach::Routed).then_some("one routed interface is enough"),
        Some((own, _)) if used.len() >= own.most_rails => {
            Some("btl_verbs_max_rails ports are better or as good")
        }
        Some((own, best)) if !own.is_named && own.distance >= best.distance + FARTHEST => {
            Some("another port is nearer to the rank's CPUs")
        }
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its subnet (0 for link-local), gigabits and distance.
    type Port = (u32, u32, u32);

    /// The pairs in use, after a check that the other end finds the same. All subnets are routed.
    fn used(ours: &[Port], theirs: &[Port]) -> Vec<(usize, usize)> {
        let from = |ours: &[Port], theirs: &[Port], leads| {
            let mut candidates = Vec::new();
            for (mine, one) in ours.iter().enumerate() {
                for (their, other) in
                    theirs.iter().enumerate().filter(|(_, other)| (other.0 == 0) == (one.0 == 0))
                {
                    let (megabits, distance) = (1000 * one.1.min(other.1), one.2 + other.2);
                    let rating = Rating {
                        megabits,
                        distance,
                        is_link_local: one.0 == 0,
                        is_crossed: false,
                        most_rails: 2,
                        is_named: false,
                    };
                    let reach = if one.0 == other.0 { Reach::Direct } else { Reach::Routed };
                    candidates.push(Candidate {
                        mine,
                        their,
                        component: "verbs",
                        reach,
                        rating: Some(rating),
                    });
                }
            }
            let used = pair(candidates, leads).into_iter().filter(|pair| pair.1.is_none());
            used.map(|(it, _)| if leads { (it.mine, it.their) } else { (it.their, it.mine) })
                .collect::<Vec<_>>()
        };
        assert_eq!(from(ours, theirs, true), from(theirs, ours, false));
        from(ours, theirs, true)
    }

    #[test]
    fn slow_link_local_and_distant_ports_are_left_out() {
        for other in [(2, 10, 0), (0, 400, 0), (2, 100, 22)] {
            let host = [(1, 100, 0), other];
            assert_eq!(used(&host, &host), [(0, 0)], "{other:?}");
        }
        for other in [(2, 25, 0), (2, 100, 2)] {
            let host = [(1, 100, 0), other];
            assert_eq!(used(&host, &host), [(0, 0), (1, 1)], "{other:?}");
        }
        assert_eq!(used(&[(0, 100, 0)], &[(1, 100, 0), (0, 100, 0)]), [(0, 1)]);
    }

    #[test]
    fn fast_routed_ports_beat_a_slow_flat_one_and_lose_to_a_fast_one() {
        let host =
            |first, flat| [(first, 400, 0), (first + 1, 400, 0), (first + 2, 400, 0), (1, flat, 0)];
        assert_eq!(used(&host(10, 25), &host(20, 25)), [(0, 0), (1, 1)]);
        assert_eq!(used(&host(10, 200), &host(20, 200)), [(3, 3)]);
    }

    #[test]
    fn ranks_on_different_packages_share_the_detours_of_separate_subnets() {
        assert_eq!(
            used(&[(1, 100, 0), (2, 100, 22)], &[(2, 100, 0), (1, 100, 22)]),
            [(0, 1), (1, 0)]
        );
        assert_eq!(used(&[(1, 100, 0), (1, 100, 22)], &[(1, 100, 0), (1, 100, 22)]), [(0, 0)]);
    }

    #[test]
    fn ranks_that_begin_with_different_ports_still_pair_each_with_its_like() {
        // The peer has opened its two ports in the other order.
        let candidates = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(mine, their)| {
            let rating = Rating {
                megabits: 100_000,
                distance: 0,
                is_link_local: false,
                is_crossed: mine == their,
                most_rails: 2,
                is_named: false,
            };
            Candidate {
                mine,
                their,
                component: "verbs",
                reach: Reach::Direct,
                rating: Some(rating),
            }
        });
        let pairs = pair(candidates.into(), true).into_iter().map(|(it, _)| (it.mine, it.their));
        assert_eq!(pairs.collect::<Vec<_>>(), [(0, 1), (1, 0)]);
    }

    #[test]
    fn any_two_hosts_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut host = || -> Vec<_> {
            let count = random.usize(1..6);
            (0..count)
                .map(|_| (random.u32(1..4), 10 << random.u32(..5), random.u32(..3) * 6))
                .collect()
        };
        (0..2000).for_each(|_| assert!((1..=2).contains(&used(&host(), &host()).len())));
    }
}
