//! What a component may know of a team: its ranks, their nodes, and its shared memory.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use ironrail_rte::Rank;

use crate::node_map::NodeMap;
use crate::sm::NodeSlots;
use crate::sm::locality::Locality;
use crate::sm::settings::Settings;

/// Gives the node of each rank of the job.
pub(crate) type NodeOf = Arc<dyn Fn(Rank) -> u32 + Send + Sync>;

/// Gives the locality of this process, which is the given rank of the job.
pub(crate) type LocalityOf = Arc<dyn Fn(Rank) -> Locality + Send + Sync>;

/// An ordered set of the job's ranks.
pub trait Members: Send + Sync {
    /// How many there are.
    fn size(&self) -> u32;

    /// The job's rank for a `rank` below the size.
    fn member(&self, rank: u32) -> Rank;
}

impl Members for Range<u32> {
    fn size(&self) -> u32 {
        self.len() as u32
    }

    fn member(&self, rank: u32) -> Rank {
        Rank(self.start + rank)
    }
}

pub(crate) struct Neighbours {
    pub(crate) sources: Vec<Option<u32>>,
    pub(crate) destinations: Vec<Option<u32>>,
    pub(crate) cartesian: bool,
}

pub(crate) struct TeamInfo {
    pub(crate) rank: u32,
    pub(crate) local: Arc<dyn Members>,
    /// The other side of an intercommunicator.
    pub(crate) remote: Option<Arc<dyn Members>>,
    pub(crate) neighbours: Option<Box<Neighbours>>,
    pub(crate) nodes: Option<NodeOf>,
    pub(crate) node_map: OnceCell<Option<Box<NodeMap>>>,
    /// `None` if the `sm` component is left out.
    pub(crate) sm: Option<Settings>,
    /// The slots for short collectives and for long ones, once they are set up.
    pub(crate) slots: Option<Box<NodeSlots>>,
    pub(crate) long_slots: Option<Box<NodeSlots>>,
    pub(crate) locality: LocalityOf,
}

impl TeamInfo {
    pub(crate) fn size(&self) -> u32 {
        self.local.size()
    }

    pub(crate) fn remote_size(&self) -> Option<u32> {
        self.remote.as_ref().map(|remote| remote.size())
    }

    /// The number of ranks that blocks and roots refer to.
    pub(crate) fn peers(&self) -> u32 {
        self.remote_size().unwrap_or_else(|| self.size())
    }

    pub(crate) fn neighbours(&self) -> Option<&Neighbours> {
        self.neighbours.as_deref().filter(|_| self.remote.is_none())
    }

    /// How this side is spread over nodes, if that makes two levels.
    pub(crate) fn node_map(&self) -> Option<&NodeMap> {
        let nodes = self.nodes.as_ref()?;
        let node_of = |rank| nodes(self.local.member(rank));
        self.node_map
            .get_or_init(|| NodeMap::new(self.rank, self.size(), node_of).map(Box::new))
            .as_deref()
    }

    /// The ranks on this rank's node, unless no two ranks share one.
    pub(crate) fn ranks_on_node(&self) -> Option<Vec<u32>> {
        if let Some(node_map) = self.node_map() {
            return node_map.node().members.map(Vec::from);
        }
        let nodes = self.nodes.as_ref().filter(|_| self.size() > 1)?;
        (nodes(self.local.member(0)) == nodes(self.local.member(1)))
            .then(|| (0..self.size()).collect())
    }
}

impl Neighbours {
    /// The number of each source's block, and its rank, in the order in which their messages match.
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = (u32, u32)> {
        let count = self.sources.len() as u32;
        // In each dimension a rank sends down first, and that arrives from above.
        let numbers =
            (0..count).map(move |it| if self.cartesian { (it ^ 1).min(count - 1) } else { it });
        numbers.filter_map(|number| Some((number, self.sources[number as usize]?)))
    }
}
