//! Collectives in three parts: within each node, among the nodes' leaders, and within each node.
//!
//! Every part within a node is an [`OnNode`], and is written by [`Planner::on_node`].

use super::Planner;
use crate::algorithms::{Group, Vectors, barrier, gather};
use crate::block_spans::{BlockSpans, offsets};
use crate::node_map::NodeMap;
use crate::schedule::Span;

/// What the ranks of one node do together. A `root` is a rank of the node's group.
enum OnNode<'a> {
    /// The leader learns that all have come.
    Arrive,
    /// With no data, the other half of a barrier.
    Broadcast {
        root: u32,
        data: Span,
    },
    Reduce {
        root: u32,
        vectors: Vectors,
    },
    /// To the leader, which alone has `blocks`.
    Gather {
        own: Span,
        blocks: Option<BlockSpans<'a>>,
    },
}

impl Planner<'_> {
    /// Returns `None`, having written nothing, if the part needs messages.
    fn in_slots(&mut self, part: &OnNode) -> Option<()> {
        let (team, draft) = (self.team, &mut self.draft);
        let nothing = Vectors { input: Span::EMPTY, output: Some(Span::EMPTY), element: 1 };
        match *part {
            OnNode::Arrive => team.in_slots(draft, 0, Some(1))?.reduce(0, nothing, true),
            OnNode::Broadcast { root, data } => {
                team.in_slots(draft, data.len, None)?.broadcast(root, data)
            }
            OnNode::Reduce { root, vectors } => team
                .in_slots(draft, vectors.input.len, Some(vectors.element))?
                .reduce(root, vectors, true),
            OnNode::Gather { .. } => return None,
        }
        Some(())
    }

    fn on_node(&mut self, node: Group, part: OnNode) {
        if self.may_use_slots && node.size > 1 && self.in_slots(&part).is_some() {
            return;
        }
        match part {
            OnNode::Arrive => barrier::arrive(&mut self.draft, node, self.tuning.radix),
            OnNode::Broadcast { root, data } => self.broadcast(node, root, data),
            OnNode::Reduce { root, vectors } => self.reduce(node, root, vectors),
            OnNode::Gather { own, blocks } => {
                gather::linear(&mut self.draft, node, 0, Some(own), blocks)
            }
        }
    }

    pub(super) fn barrier_by_node(&mut self, node_map: &NodeMap) {
        self.on_node(node_map.node(), OnNode::Arrive);
        let leaders = node_map.leaders(0);
        if let Some(group) = leaders.group() {
            self.barrier(group);
        }
        self.on_node(node_map.node(), OnNode::Broadcast { root: 0, data: Span::EMPTY });
    }

    pub(super) fn broadcast_by_node(&mut self, node_map: &NodeMap, root: u32, data: Span) {
        let leaders = node_map.leaders(root);
        if let Some(group) = leaders.group() {
            self.broadcast(group, leaders.root, data);
        }
        self.on_node(node_map.node(), OnNode::Broadcast { root: leaders.on_node, data });
    }

    pub(super) fn reduce_by_node(&mut self, node_map: &NodeMap, root: u32, mut vectors: Vectors) {
        let (node, leaders) = (node_map.node(), node_map.leaders(root));
        if node.size > 1 {
            if leaders.group().is_some() && vectors.output.is_none() {
                vectors.output = Some(self.draft.scratch(vectors.input.len));
            }
            self.on_node(node, OnNode::Reduce { root: leaders.on_node, vectors });
            vectors.input = vectors.output.unwrap_or(vectors.input);
        }
        if let Some(group) = leaders.group() {
            self.reduce(group, leaders.root, vectors);
        }
    }

    pub(super) fn allreduce_by_node(&mut self, node_map: &NodeMap, mut vectors: Vectors) {
        let (node, leaders) = (node_map.node(), node_map.leaders(0));
        let data = vectors.output.unwrap_or(vectors.input);
        if node.size > 1 {
            self.on_node(node, OnNode::Reduce { root: 0, vectors });
            vectors.input = data;
        }
        if let Some(group) = leaders.group() {
            self.allreduce(group, vectors);
        }
        self.on_node(node, OnNode::Broadcast { root: 0, data });
    }

    /// The blocks travel sorted by node, in scratch unless the output has them so already.
    pub(super) fn allgather_by_node(&mut self, node_map: &NodeMap, own: Span, blocks: BlockSpans) {
        let (node, leaders) = (node_map.node(), node_map.leaders(0));
        let by_rank = offsets(node_map.order.iter().map(|&rank| blocks.block(rank).len));
        let direct = blocks.whole().filter(|_| node_map.order.is_sorted());
        let all = direct.unwrap_or_else(|| self.draft.scratch(by_rank[node_map.order.len()]));
        let mine = BlockSpans::Uneven(all, &by_rank[node_map.starts[node_map.own_node]..]);
        self.on_node(node, OnNode::Gather { own, blocks: leaders.group().map(|_| mine) });
        if let Some(group) = leaders.group() {
            let by_node: Vec<_> = node_map.starts.iter().map(|&start| by_rank[start]).collect();
            let nodes = BlockSpans::Uneven(all, &by_node);
            self.allgather(group, nodes.block(group.rank), nodes);
        }
        self.on_node(node, OnNode::Broadcast { root: 0, data: all });
        for (place, &rank) in (0..).zip(&node_map.order) {
            self.draft.copy(BlockSpans::Uneven(all, &by_rank).block(place), blocks.block(rank));
        }
    }
}
