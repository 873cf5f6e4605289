//! The parameters of the `nbc` component.

use ironrail_mca::{Registry, Scope};

use crate::Operation;

macro_rules! algorithms {
    ($($algorithm:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Algorithm { $($algorithm,)* }

        impl Algorithm {
            fn name(self) -> &'static str {
                match self { $(Self::$algorithm => $name,)* }
            }
        }
    };
}

algorithms! {
    Auto "auto" Linear "linear" Binomial "binomial" Knomial "knomial" Dissemination "dissemination"
    Pipeline "pipeline" BinaryTree "binary_tree" ScatterAllgather "scatter_allgather" Ring "ring"
    RecursiveDoubling "recursive_doubling" RecursiveHalving "recursive_halving" Bruck "bruck"
    Pairwise "pairwise" ReduceScatterGather "reduce_scatter_gather"
    ReduceScatterAllgather "reduce_scatter_allgather" TwoLevel "two_level"
}

/// An operation's algorithms, and what some of them need. With only one, it has no parameter.
fn algorithms_of(operation: Operation) -> (&'static [Algorithm], &'static str) {
    use Algorithm::*;
    use Operation as O;
    match operation {
        O::Barrier => (&[Dissemination, Knomial, Linear, TwoLevel], ""),
        O::Broadcast => {
            (&[Binomial, Knomial, Linear, Pipeline, BinaryTree, ScatterAllgather, TwoLevel], "")
        }
        O::Gather | O::Scatter => (&[Linear, Binomial], ""),
        O::Allgather => (
            &[RecursiveDoubling, Bruck, Ring, Linear, TwoLevel],
            "recursive_doubling needs a power of two of ranks",
        ),
        O::Allgatherv => (&[Bruck, Ring, Linear, TwoLevel], ""),
        O::Alltoall => (&[Bruck, Linear, Pairwise], ""),
        O::Alltoallv => (&[Linear, Pairwise], ""),
        O::Reduce => (
            &[Binomial, Knomial, Linear, ReduceScatterGather, TwoLevel],
            "knomial, linear and two_level need a commutative operation and coll_reproducible=0",
        ),
        O::Allreduce => (
            &[RecursiveDoubling, ReduceScatterAllgather, Ring, Binomial, TwoLevel],
            "ring and two_level need a commutative operation and coll_reproducible=0",
        ),
        O::ReduceScatter | O::ReduceScatterBlock => (
            &[RecursiveHalving, Pairwise],
            "pairwise needs a commutative operation and coll_reproducible=0",
        ),
        O::Scan | O::Exscan => (&[RecursiveDoubling, Linear], ""),
        O::Gatherv | O::Scatterv | O::NeighbourAllgather | O::NeighbourAlltoall => (&[], ""),
    }
}

#[derive(Debug)]
pub(super) struct Tuning {
    /// By operation.
    forced: Vec<Algorithm>,
    pub(super) reproducible: bool,
    pub(super) radix: u32,
    pub(super) segment: usize,
    pub(super) window: u32,
    pub(super) few_ranks: u32,
    pub(super) broadcast_short: usize,
    pub(super) broadcast_long: usize,
    pub(super) gather_short: usize,
    pub(super) allgather_short: usize,
    pub(super) alltoall_short: usize,
    pub(super) reduce_long: usize,
    pub(super) piece: usize,
}

impl Tuning {
    pub(super) fn resolve(registry: &mut Registry) -> Self {
        let help = "Combine a reduction's operands in one order, whatever the placement and the message size";
        let reproducible =
            registry.scope("coll", "").flag("reproducible", false).level(3).help(help).get();
        let mut scope = registry.scope("coll", "nbc");
        let forced = Operation::ALL
            .iter()
            .map(|&operation| declare_algorithm(&mut scope, operation))
            .collect();
        let mut count = |name, default, least, help| {
            scope.int(name, default).range(least..=1 << 20).level(6).help(help).get() as u32
        };
        let radix = count("radix", 4, 2, "The radix of k-nomial trees");
        let window = count(
            "alltoall_window",
            32,
            1,
            "Peers that a linear alltoall exchanges with at a time",
        );
        let few_ranks = count(
            "few_ranks",
            8,
            0,
            "Up to this many ranks, gather, scatter and alltoall are linear at any size",
        );
        let mut size = |name, default, least, help| {
            scope.size(name, default).range(least..=usize::MAX).level(6).help(help).get()
        };
        Self {
            forced,
            reproducible,
            radix,
            window,
            few_ranks,
            segment: size(
                "segment_size",
                128 << 10,
                1,
                "Bytes in each segment of a pipelined broadcast",
            ),
            broadcast_short: size(
                "bcast_short",
                4 << 10,
                0,
                "Up to this many bytes, a broadcast is k-nomial and not binomial",
            ),
            broadcast_long: size(
                "bcast_long",
                512 << 10,
                0,
                "From this many bytes, a broadcast is scattered or pipelined",
            ),
            gather_short: size(
                "gather_short",
                1 << 10,
                0,
                "Up to this many bytes a block, gather and scatter are binomial",
            ),
            allgather_short: size(
                "allgather_short",
                64 << 10,
                0,
                "Up to this many bytes in all, an allgather takes log(ranks) rounds",
            ),
            alltoall_short: size(
                "alltoall_short",
                128,
                0,
                "Up to this many bytes a block, an alltoall is Bruck's",
            ),
            reduce_long: size(
                "reduce_long",
                32 << 10,
                0,
                "From this many bytes, ranks share out the work of a reduce or allreduce",
            ),
            piece: size(
                "piece_size",
                16 << 10,
                0,
                "The least bytes for each rank at which a ring or a pairwise reduction is chosen",
            ),
        }
    }

    pub(super) fn forced(&self, operation: Operation) -> Algorithm {
        self.forced[operation as usize]
    }
}

fn declare_algorithm(scope: &mut Scope, operation: Operation) -> Algorithm {
    let (algorithms, needs) = algorithms_of(operation);
    if algorithms.is_empty() {
        return Algorithm::Auto;
    }
    let spread = "two_level needs several nodes, one of them with several ranks";
    let needs = [needs, if algorithms.contains(&Algorithm::TwoLevel) { spread } else { "" }];
    let needs: Vec<_> = needs.into_iter().filter(|need| !need.is_empty()).collect();
    let mut help = format!("The algorithm for {}", operation.name());
    if !needs.is_empty() {
        help += &format!(". One that cannot serve a call falls back to auto: {}", needs.join("; "));
    }
    let choices: Vec<_> =
        [Algorithm::Auto].iter().chain(algorithms).map(|&it| (it.name(), it)).collect();
    let name = format!("{}_algorithm", operation.name());
    scope.choice(&name, Algorithm::Auto, &choices).level(5).help(&help).get()
}
