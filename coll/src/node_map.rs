//! How a team's ranks are spread over nodes.

use rustc_hash::FxHashMap;

use crate::algorithms::Group;

/// Nodes are numbered in the order of their lowest ranks, which are their leaders.
pub(crate) struct NodeMap {
    rank: u32,
    /// The team's ranks, by node and then ascending.
    pub(crate) order: Vec<u32>,
    /// Where in `order` each node starts, and the last ends.
    pub(crate) starts: Vec<usize>,
    /// This rank's node.
    pub(crate) own_node: usize,
}

/// One rank of each node, for one collective.
pub(crate) struct Leaders {
    members: Vec<u32>,
    /// This rank's number among them.
    rank: Option<u32>,
    /// The root's number among them.
    pub(crate) root: u32,
    /// The number of this node's leader within the node.
    pub(crate) on_node: u32,
}

impl NodeMap {
    /// `None` if two levels would be one: all ranks share a node, or none do.
    pub(crate) fn new(rank: u32, size: u32, node_of: impl Fn(u32) -> u32) -> Option<Self> {
        let mut leaders = FxHashMap::default();
        let leader_of: Vec<u32> =
            (0..size).map(|rank| *leaders.entry(node_of(rank)).or_insert(rank)).collect();
        if leaders.len() == 1 || leaders.len() == size as usize {
            return None;
        }
        let mut order: Vec<u32> = (0..size).collect();
        order.sort_by_key(|&rank| leader_of[rank as usize]);
        let leads =
            |&at: &usize| order.get(at).is_none_or(|&rank| leader_of[rank as usize] == rank);
        let starts: Vec<usize> = (0..=order.len()).filter(leads).collect();
        let own_node = starts.iter().position(|&start| order[start] == leader_of[rank as usize])?;
        Some(Self { rank, order, starts, own_node })
    }

    fn members(&self, node: usize) -> &[u32] {
        &self.order[self.starts[node]..self.starts[node + 1]]
    }

    /// The ranks of this rank's node.
    pub(crate) fn node(&self) -> Group<'_> {
        let members = self.members(self.own_node);
        let rank = members.partition_point(|&member| member < self.rank) as u32;
        Group { rank, size: members.len() as u32, members: Some(members) }
    }

    /// On its own node, the root stands in for the leader. That saves its data a hop.
    pub(crate) fn leaders(&self, root: u32) -> Leaders {
        let nodes = 0..self.starts.len() - 1;
        let place = |node| self.members(node).binary_search(&root).unwrap_or(0);
        let members: Vec<u32> = nodes.map(|node| self.members(node)[place(node)]).collect();
        let find = |rank| members.iter().position(|&member| member == rank).map(|at| at as u32);
        let (rank, root) = (find(self.rank), find(root).unwrap_or(0));
        Leaders { members, rank, root, on_node: place(self.own_node) as u32 }
    }
}

impl Leaders {
    /// `None` if this rank is not one of them.
    pub(crate) fn group(&self) -> Option<Group<'_>> {
        Some(Group {
            rank: self.rank?,
            size: self.members.len() as u32,
            members: Some(&self.members),
        })
    }
}
