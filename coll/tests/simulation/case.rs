//! Each collective's arguments at each rank, and what the standard says must come of them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ironrail_coll::{Blocks, Call, Reduction, Root, Team};
use ironrail_datatype::{Kernel, Op, Primitive};

use crate::job::Job;
use crate::memory::{BLANK, Memory, scattered};

pub(crate) const OPERATIONS: [&str; 15] = [
    "bcast",
    "gather",
    "gatherv",
    "scatter",
    "scatterv",
    "allgather",
    "allgatherv",
    "alltoall",
    "alltoallv",
    "reduce",
    "allreduce",
    "reduce_scatter",
    "reduce_scatter_block",
    "scan",
    "exscan",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Combiner {
    Sum,
    /// The sum as a user's function.
    UserSum,
    /// Composes the maps `x -> high * x + low`, which does not commute.
    Compose,
}

impl Combiner {
    fn apply(self, left: u32, right: u32) -> u32 {
        if self != Self::Compose {
            return left.wrapping_add(right);
        }
        let scale = right >> 16;
        ((left >> 16) * scale) << 16 | ((left & 0xFFFF) * scale + (right & 0xFFFF)) & 0xFFFF
    }

    pub(crate) fn reduction(self, is_scattered: bool) -> Reduction {
        let datatype = if is_scattered { scattered() } else { Primitive::U32.into() };
        if self == Self::Sum {
            return Reduction::Builtin(Kernel::new(Op::Sum, &datatype).unwrap());
        }
        let function = move |left: *const u8, right: *mut u8, count: usize| {
            for at in (0..count as isize).map(|at| if is_scattered { 2 * at - 1 } else { at }) {
                let (left, right) = (
                    left.cast::<u32>().wrapping_offset(at),
                    right.cast::<u32>().wrapping_offset(at),
                );
                // SAFETY: that is where the datatype has its elements.
                unsafe { *right = self.apply(*left, *right) };
            }
        };
        Reduction::User {
            function: Arc::new(function),
            datatype,
            commutative: self == Self::UserSum,
        }
    }
}

/// Ranks are named by their index in the job's members.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) operation: &'static str,
    pub(crate) size: usize,
    /// The size of the first side, if there are two.
    pub(crate) split: Option<usize>,
    pub(crate) count: usize,
    pub(crate) root: usize,
    pub(crate) in_place: bool,
    /// Two ranks in three use a derived type.
    pub(crate) derived: bool,
    pub(crate) combiner: Combiner,
}

/// From a side's first rank, the inputs of one, two and more ranks combined from left to right.
type Prefixes = HashMap<usize, Vec<Vec<u32>>>;

/// One rank's buffers.
pub(crate) struct Part {
    input: Memory,
    output: Memory,
    given: (Vec<u32>, Vec<u32>),
    expected: Vec<u32>,
    pub(crate) call: Call,
}

impl Part {
    pub(crate) fn check(&self, case: &Case, rank: usize) {
        assert_eq!(self.output.words(), self.expected, "at {rank} in {case:?}");
        assert_eq!(self.input.words(), self.given.0, "the input at {rank} in {case:?}");
    }

    /// Only that nothing outside the output was written.
    pub(crate) fn check_gaps(&self) {
        assert_eq!(
            (self.input.words(), self.output.words().len()),
            (self.given.0.clone(), self.given.1.len())
        );
    }

    pub(crate) fn reset(&self) {
        self.output.fill(&self.given.1);
    }
}

impl Case {
    pub(crate) fn new(operation: &'static str, size: usize, count: usize) -> Self {
        let combiner = Combiner::Sum;
        Self {
            operation,
            size,
            split: None,
            count,
            root: 0,
            in_place: false,
            derived: false,
            combiner,
        }
    }

    /// The options that `choice` stands for. Twelve in a row give every combination.
    pub(crate) fn varied(self, choice: usize) -> Self {
        let combiner = [Combiner::Sum, Combiner::Compose, Combiner::UserSum][choice % 3];
        Self {
            in_place: choice & 1 == 1 && self.split.is_none(),
            derived: choice & 2 == 2,
            combiner,
            ..self
        }
    }

    /// Whether every rank has a block for or from every other.
    pub(crate) fn is_dense(&self) -> bool {
        ["allgather", "alltoall", "reduce_scatter"]
            .iter()
            .any(|stem| self.operation.starts_with(stem))
    }

    pub(crate) fn has_root(&self) -> bool {
        matches!(self.operation, "bcast" | "gather" | "gatherv" | "scatter" | "scatterv" | "reduce")
    }

    /// A rank's own side, and the ranks that it exchanges data with.
    fn sides(&self, rank: usize) -> (Range<usize>, Range<usize>) {
        match self.split {
            None => (0..self.size, 0..self.size),
            Some(split) if rank < split => (0..split, split..self.size),
            Some(split) => (split..self.size, 0..split),
        }
    }

    /// The words that go from one rank to another. Their number is the same both ways.
    fn block(&self, from: usize, to: usize) -> Vec<u32> {
        let varies = self.operation.ends_with('v');
        self.words(from, to, if varies { (from + to + 1) % 4 * self.count } else { self.count })
    }

    /// The high halves are odd, so that no composition forgets an operand.
    fn words(&self, from: usize, to: usize, count: usize) -> Vec<u32> {
        let seed = from * 7919 + to * 104_729 + self.root * 31 + self.count;
        (0..count)
            .map(|at| ((seed + at * 65_537) as u32).wrapping_mul(0x9E37_79B9) | 1 << 16)
            .collect()
    }

    /// The words of a reduce-scatter that each rank of a side gets. Both sides' add up alike.
    fn shares(&self, side: Range<usize>) -> Vec<usize> {
        let each = self.count * self.split.map_or(1, |_| self.size - side.len());
        let mut shares = vec![each; side.len()];
        if self.operation == "reduce_scatter" {
            for at in (1..shares.len()).step_by(3) {
                shares[at - 1] += std::mem::take(&mut shares[at]);
            }
        }
        shares
    }

    fn combined(
        &self,
        ranks: Range<usize>,
        count: usize,
        known: &mut Prefixes,
    ) -> Option<Vec<u32>> {
        let prefixes = known.entry(ranks.start).or_default();
        for rank in ranks.clone().skip(prefixes.len()) {
            let mut words = self.words(rank, 0, count);
            for (right, &left) in words.iter_mut().zip(prefixes.last().into_iter().flatten()) {
                *right = self.combiner.apply(left, *right);
            }
            prefixes.push(words);
        }
        prefixes[..ranks.len()].last().cloned()
    }

    pub(crate) fn part(&self, me: usize, known: &mut Prefixes) -> Part {
        let Self { operation, count, root, .. } = *self;
        let (side, peers) = self.sides(me);
        let (is_root, is_leaf) = (me == root, peers.contains(&root));
        let own = me - side.start;
        let each = |block: &dyn Fn(usize) -> Vec<u32>| peers.clone().map(block).collect::<Vec<_>>();
        let only = |holds: bool, blocks: &dyn Fn() -> Vec<Vec<u32>>| {
            if holds { blocks() } else { Vec::new() }
        };
        let has_shares = operation.starts_with("reduce_scatter");
        let shares = if has_shares { self.shares(side.clone()) } else { Vec::new() };
        let mine = |count| vec![self.words(me, 0, count)];
        let (sent, wanted) = match operation {
            "bcast" => (Vec::new(), only(is_root || is_leaf, &|| vec![self.block(root, 0)])),
            "gather" | "gatherv" => (
                only(is_leaf, &|| vec![self.block(me, root)]),
                only(is_root, &|| each(&|peer| self.block(peer, me))),
            ),
            "scatter" | "scatterv" => (
                only(is_root, &|| each(&|peer| self.block(me, peer))),
                only(is_leaf, &|| vec![self.block(root, me)]),
            ),
            "allgather" | "allgatherv" => {
                (vec![self.block(me, 0)], each(&|peer| self.block(peer, 0)))
            }
            "alltoall" | "alltoallv" => {
                (each(&|peer| self.block(me, peer)), each(&|peer| self.block(peer, me)))
            }
            "reduce" => (
                only(is_leaf, &|| mine(count)),
                Vec::from_iter(self.combined(peers.clone(), count, known).filter(|_| is_root)),
            ),
            "allreduce" => {
                (mine(count), Vec::from_iter(self.combined(peers.clone(), count, known)))
            }
            "scan" => (mine(count), Vec::from_iter(self.combined(0..me + 1, count, known))),
            "exscan" => {
                let untouched =
                    if self.in_place { mine(count).concat() } else { vec![BLANK; count] };
                (mine(count), vec![self.combined(0..me, count, known).unwrap_or(untouched)])
            }
            _ => {
                let (total, start) = (shares.iter().sum(), shares[..own].iter().sum::<usize>());
                let all = self.combined(peers.clone(), total, known).unwrap();
                (mine(total), vec![all[start..start + shares[own]].to_vec()])
            }
        };

        let in_place = self.in_place && (is_root || !self.has_root());
        let mut expected = wanted.concat();
        let blank = |block: &Vec<u32>| vec![BLANK; block.len()];
        let before = match operation {
            "bcast" if is_root => expected.clone(),
            "scatter" | "scatterv" if in_place => {
                expected = blank(&expected);
                expected.clone()
            }
            "gather" | "gatherv" | "allgather" | "allgatherv" if in_place => {
                let keep = |(at, block): (usize, &Vec<u32>)| {
                    if at == me { block.clone() } else { blank(block) }
                };
                wanted.iter().enumerate().flat_map(keep).collect()
            }
            _ if in_place => sent.concat(),
            _ => blank(&expected),
        };
        // A reduce-scatter in place leaves what lies past its result.
        expected.extend(before.iter().skip(expected.len()));
        let is_scattered = self.derived && me % 3 != 1;
        let given = (sent.concat(), before);
        let (input, output) =
            (Memory::new(&given.0, is_scattered), Memory::new(&given.1, is_scattered));

        let blocks = |memory: &Memory, blocks: &[Vec<u32>]| {
            let (buffer, mut end) = (memory.buffer(), 0);
            if !operation.ends_with('v') {
                return Blocks::Even(buffer);
            }
            let next = |block: &Vec<u32>| {
                end += 4 * block.len();
                buffer.slice(end - 4 * block.len()..end)
            };
            Blocks::Each(blocks.iter().map(next).collect())
        };
        let call = {
            let root = match is_leaf {
                true => Root::Rank((root - peers.start) as u32),
                false => {
                    if is_root {
                        Root::This
                    } else {
                        Root::Elsewhere
                    }
                }
            };
            let (inputs, outputs) = (blocks(&input, &sent), blocks(&output, &wanted));
            let (input, output) =
                ((!in_place && !sent.is_empty()).then(|| input.buffer()), output.buffer());
            let reduction = self.combiner.reduction(is_scattered);
            let scattered_to = (is_leaf && !in_place).then(|| output.clone());
            let lens = shares.iter().map(|share| 4 * share).collect();
            match operation {
                "bcast" => Call::Broadcast { buffer: output, root },
                "gather" => Call::Gather { input, output: is_root.then_some(outputs), root },
                "gatherv" => Call::Gatherv { input, output: is_root.then_some(outputs), root },
                "scatter" => {
                    Call::Scatter { input: is_root.then_some(inputs), output: scattered_to, root }
                }
                "scatterv" => {
                    Call::Scatterv { input: is_root.then_some(inputs), output: scattered_to, root }
                }
                "allgather" | "allgatherv" => Call::Allgather { input, output: outputs },
                "alltoall" | "alltoallv" => {
                    Call::Alltoall { input: input.map(|_| inputs), output: outputs }
                }
                "reduce" => {
                    Call::Reduce { input, output: is_root.then_some(output), reduction, root }
                }
                "allreduce" => Call::Allreduce { input, output, reduction },
                "reduce_scatter" => Call::ReduceScatter { input, output, lens, reduction },
                "reduce_scatter_block" => Call::ReduceScatterBlock { input, output, reduction },
                "scan" => Call::Scan { input, output, reduction },
                _ => Call::Exscan { input, output, reduction },
            }
        };
        Part { input, output, given, expected, call }
    }

    pub(crate) fn parts(&self) -> Vec<Part> {
        let mut known = Prefixes::new();
        (0..self.size).map(|rank| self.part(rank, &mut known)).collect()
    }
}

/// Runs the cases all at once, and checks them.
pub(crate) fn check(job: &mut Job, teams: &mut [Team], cases: impl IntoIterator<Item = Case>) {
    let start = |case: Case| {
        let parts = case.parts();
        (case, job.start(teams, |rank| parts[rank].call.clone()), parts)
    };
    let started: Vec<_> = cases.into_iter().map(start).collect();
    job.settle();
    for (case, runs, parts) in started {
        for (rank, outcome) in job.outcomes(&runs).into_iter().enumerate() {
            assert_eq!(outcome, Ok(()), "at {rank} in {case:?}");
            parts[rank].check(&case, rank);
        }
    }
}
