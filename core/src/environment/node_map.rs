//! Finds out how the job is spread over machines, before any transport is opened.
//!
//! Launchers' own maps may be missing or wrong, so ranks publish where they are. They are
//! [gathered](super::locality_tree) when all ranks meet. Until then, a rank with a session looks up the members of
//! its communicators itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use indexmap::IndexMap;
use ironrail_btl::Spread;
use ironrail_rte::{Error, Rank, Rte};

use super::launcher::look_up;
use super::locality_tree::{self, LOCALITY};
use super::placement::Placement;
use crate::Result;

/// Which ranks can share memory.
pub(crate) struct NodeMap {
    rte: Arc<dyn Rte>,
    locality: Vec<u8>,
    /// `None` if a rank was asked about before the map was gathered: its number must not change.
    gathered: OnceLock<Option<Placement>>,
    looked_up: Mutex<LookedUp>,
    strangers: Mutex<Strangers>,
    /// Whether the parameters let the ranks of this node talk through shared memory.
    pub(crate) use_shared_memory: bool,
}

/// A node has the number of the first of its ranks that was seen.
#[derive(Default)]
struct LookedUp {
    by_rank: HashMap<Rank, u32>,
    by_locality: HashMap<Vec<u8>, u32>,
}

/// Where the processes of other jobs are.
#[derive(Default)]
struct Strangers {
    /// Each one's place in `nodes`.
    by_rank: HashMap<Rank, usize>,
    /// The node of each locality: that of a rank of this job if one is known to be there.
    nodes: IndexMap<Vec<u8>, u32>,
}

impl LookedUp {
    fn node(&mut self, rank: Rank, locality: Vec<u8>) -> u32 {
        let shares = Spread::could_share_memory(&locality);
        if shares { *self.by_locality.entry(locality).or_insert(rank.0) } else { rank.0 }
    }
}

impl NodeMap {
    pub(crate) fn new(rte: Arc<dyn Rte>, locality: Vec<u8>) -> Self {
        let use_shared_memory = Spread::between(&locality, &locality) == Spread::SharedMemory;
        Self {
            rte,
            locality,
            gathered: OnceLock::new(),
            looked_up: Mutex::default(),
            strangers: Mutex::default(),
            use_shared_memory,
        }
    }

    /// A number that is equal for ranks that can share memory. Other ranks may have other numbers.
    pub(crate) fn of(&self, rank: Rank) -> u32 {
        if rank.0 >= self.rte.size() {
            let Strangers { by_rank, nodes } = &*self.strangers();
            return by_rank.get(&rank).map_or(rank.0, |&place| nodes[place]);
        }
        if let Some(map) = self.gathered.get_or_init(|| None) {
            return map.of(rank.0);
        }
        let mut known = self.looked_up.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&node) = known.by_rank.get(&rank) {
            return node;
        }
        // A communicator's members have published theirs, so this fails only if the launcher has gone.
        let locality = match rank == self.rte.rank() {
            true => self.locality.clone(),
            false => {
                let published = look_up(&*self.rte, rank, LOCALITY).unwrap_or_default();
                published.split_last().map_or(Vec::new(), |(_, locality)| locality.into())
            }
        };
        let node = known.node(rank, locality);
        known.by_rank.insert(rank, node);
        node
    }

    pub(crate) fn locality(&self) -> &[u8] {
        &self.locality
    }

    fn strangers(&self) -> MutexGuard<'_, Strangers> {
        self.strangers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the localities of the members of a new communicator, some of whom are of other jobs.
    pub(crate) fn add_strangers(&self, mut members: Vec<(Rank, &[u8])>) {
        members.retain(|member| Spread::could_share_memory(member.1));
        for (rank, locality) in members {
            let own_node = (rank.0 < self.rte.size()).then(|| self.of(rank));
            let Strangers { by_rank, nodes } = &mut *self.strangers();
            // No rank has such a number.
            let new_node = 1 << 31 | nodes.len() as u32;
            let entry = nodes.entry(locality.into());
            by_rank.extend(own_node.is_none().then_some((rank, entry.index())));
            let node = entry.or_insert(new_node);
            *node = own_node.unwrap_or(*node);
        }
    }

    pub(crate) fn retain_strangers(&self, is_known: impl Fn(Rank) -> bool) {
        self.strangers().by_rank.retain(|&rank, _| is_known(rank));
    }

    pub(crate) fn publish(&self, checks_types: bool) -> Result<(), Error> {
        self.rte.put(LOCALITY, &[&self.locality[..], &[checks_types.into()]].concat())
    }

    /// All ranks call this, once they have published.
    pub(crate) fn gather(&self, fence: impl Fn() -> Result<(), Error>) -> Result<Gathered, Error> {
        let summary = locality_tree::gather(&*self.rte, fence)?;
        let (Rank(rank), size) = (self.rte.rank(), self.rte.size());
        let placement = summary.placement.named_by_first_ranks();
        let [local_rank, local_size] = match summary.spread {
            Spread::Anywhere => {
                [rank, size].map(|ranks| placement.count(placement.of(rank), ranks))
            }
            _ => [rank, size],
        };
        self.gathered.get_or_init(|| Some(placement));
        Ok(Gathered {
            spread: summary.spread,
            local_rank,
            local_size,
            unchecked: summary.unchecked,
        })
    }
}

/// What a rank learns when the whole job meets.
#[derive(Clone, Copy)]
pub(crate) struct Gathered {
    pub(crate) spread: Spread,
    /// Its number among the ranks of its host, and their count.
    pub(crate) local_rank: u32,
    pub(crate) local_size: u32,
    /// The first rank without `mpi_check_types`.
    pub(crate) unchecked: Option<Rank>,
}

/// For a rank that is about to refuse its settings. Rank 0 probably has the same ones, and then ends the
/// job with one message for all. Otherwise this returns, and the others wait for the node map.
pub(crate) fn defer_error_to_rank_0(rte: &dyn Rte) {
    if rte.rank() != Rank(0) {
        let _ = rte.put(LOCALITY, b"none").and_then(|()| rte.fence());
    }
}
