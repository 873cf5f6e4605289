//! Turns a file's hints and the facts of its file system into the values that accesses use.

use rustc_hash::FxHashMap;

use crate::hints::{DISABLE, ENABLE};
use crate::{Direction, Facts, Group, Hint, Hints};

/// An aggregator works on two blocks at once, and has as much room again for packed data.
const BLOCKS_IN_BUFFER: u64 = 4;

/// How the accesses of one direction are made.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// `None` buffers a collective call if some rank's runs are shorter than `long_run` on average.
    pub(crate) buffers: Option<bool>,
    pub(crate) long_run: usize,
    /// Runs whose ends are at most this far apart are moved together.
    pub(crate) near: u64,
    /// The length of the staging buffer of an independent access.
    pub(crate) staging: usize,
}

pub(crate) struct Tuning {
    /// As the user gave them.
    pub(crate) asked: Hints,
    /// As they took effect.
    pub(crate) effective: Hints,
    pub(crate) is_local: bool,
    limits: [Limits; 2],
    /// The aggregators take the file's blocks of this length in turn.
    pub(crate) block: u64,
    pub(crate) aggregators: Vec<u32>,
    /// This rank's place among them.
    pub(crate) own_place: Option<usize>,
}

impl Tuning {
    pub(crate) fn new(asked: Hints, facts: &Facts, group: &dyn Group) -> Self {
        let by_place = |local: u64, remote: u64| if facts.is_local { local } else { remote };
        let mut effective = asked.clone();
        let mut settle = |hint, default| {
            effective[hint] = asked.get(hint).unwrap_or(default);
            effective[hint]
        };
        let unit = match asked.get(Hint::StripingUnit) {
            Some(unit) if facts.stripe_count == 0 => unit,
            _ => facts.block_size as u64,
        };
        let usual = by_place(4 << 20, 16 << 20).max(BLOCKS_IN_BUFFER * unit.min(16 << 20));
        let room = (settle(Hint::CbBufferSize, usual) / BLOCKS_IN_BUFFER).max(1);
        let block = match asked.get(Hint::CbBlockSize) {
            Some(block) => block.min(room),
            None if unit > room => 1 << room.ilog2(),
            // Each aggregator then keeps to a few of the servers.
            None if facts.stripe_count > 1 => unit,
            None => room / unit * unit,
        };
        let may_buffer = settle(Hint::CollectiveBuffering, ENABLE) == ENABLE;
        let mut limits = |buffers, sieves, staging, long_run| {
            let staging = settle(staging, by_place(512 << 10, 4 << 20));
            let buffers = asked.get(buffers).map(|value| value == ENABLE);
            Limits {
                buffers: buffers.or((!may_buffer).then_some(false)),
                long_run: by_place(long_run, unit.max(1 << 20)) as usize,
                near: match asked.get(sieves) {
                    None => by_place(4 << 10, 64 << 10),
                    Some(ENABLE) => staging,
                    Some(_) => 0,
                },
                staging: staging as usize,
            }
        };
        let reads = limits(Hint::CbRead, Hint::DsRead, Hint::IndReadBuffer, 4 << 10);
        let mut writes = limits(Hint::CbWrite, Hint::DsWrite, Hint::IndWriteBuffer, 32 << 10);
        if !facts.scatters {
            (writes.near, effective[Hint::DsWrite]) = (0, DISABLE);
        }

        let wanted = asked.get(Hint::CbNodes).map(|count| count as usize);
        let usual = if wanted.is_some() { u32::MAX.into() } else { by_place(8, 2) };
        let per_host = asked.get(Hint::CbConfigList).unwrap_or(usual);
        let hosts = (0..group.size()).map(|rank| group.host_of(rank));
        let mut aggregators = spread(hosts, per_host as usize, wanted);
        let stripes = facts.stripe_count as usize;
        if wanted.is_none() && (1..aggregators.len()).contains(&stripes) {
            aggregators.truncate(aggregators.len() / stripes * stripes);
        }
        effective[Hint::CbConfigList] = per_host;
        effective[Hint::CbNodes] = aggregators.len() as u64;
        effective[Hint::CbBlockSize] = block;
        if stripes > 0 {
            effective[Hint::StripingFactor] = stripes as u64;
            effective[Hint::StripingUnit] = unit;
        } else {
            effective.unset(Hint::StripingFactor);
            effective.unset(Hint::StartDevice);
        }
        Self {
            asked,
            effective,
            is_local: facts.is_local,
            limits: [reads, writes],
            block,
            own_place: aggregators.iter().position(|&rank| rank == group.rank()),
            aggregators,
        }
    }

    pub(crate) fn limits(&self, direction: Direction) -> Limits {
        self.limits[usize::from(direction == Direction::Write)]
    }
}

/// Up to `per_host` ranks of each host, evenly spaced among its ranks, and `wanted` in all. The hosts come in turn.
fn spread(hosts: impl Iterator<Item = u32>, per_host: usize, wanted: Option<usize>) -> Vec<u32> {
    let (mut places, mut members) = (FxHashMap::default(), Vec::<Vec<u32>>::new());
    for (rank, host) in (0..).zip(hosts) {
        let place = *places.entry(host).or_insert(members.len());
        members.resize_with(members.len().max(place + 1), Vec::new);
        members[place].push(rank);
    }
    let wanted = wanted.unwrap_or(usize::MAX);
    let (mut counts, mut turns) = (vec![0; members.len()], Vec::new());
    let mut open: Vec<_> = (0..members.len()).collect();
    while !open.is_empty() && turns.len() < wanted {
        for &host in open.iter().take(wanted - turns.len()) {
            turns.push((host, counts[host]));
            counts[host] += 1;
        }
        open.retain(|&host| counts[host] < per_host.min(members[host].len()));
    }
    let rank =
        |(host, turn): (usize, usize)| members[host][turn * members[host].len() / counts[host]];
    turns.into_iter().map(rank).collect()
}

#[test]
fn aggregators_are_spread_over_hosts_and_over_their_ranks() {
    let hosts = || [7, 7, 7, 7, 3, 9, 9, 9, 9].into_iter();
    assert_eq!(spread(hosts(), 1, None), [0, 4, 5]);
    assert_eq!(spread(hosts(), 2, None), [0, 4, 5, 2, 7]);
    assert_eq!(spread(hosts(), usize::MAX, Some(4)), [0, 4, 5, 2]);
    assert_eq!(spread(hosts(), usize::MAX, Some(50)).len(), 9);
    assert_eq!(spread(hosts(), 1, Some(2)), [0, 4]);
}
