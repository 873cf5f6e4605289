//! The kinds of collective.

macro_rules! operations {
    ($($operation:ident $name:literal)*) => {
        /// A kind of collective.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Operation { $(#[doc = concat!("`", $name, "`.")] $operation,)* }

        impl Operation {
            pub(crate) const ALL: &[Self] = &[$(Self::$operation,)*];

            /// As parameters and messages spell it.
            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$operation => $name,)* }
            }
        }
    };
}

operations! {
    Barrier "barrier" Broadcast "bcast" Gather "gather" Gatherv "gatherv" Scatter "scatter"
    Scatterv "scatterv" Allgather "allgather" Allgatherv "allgatherv" Alltoall "alltoall"
    Alltoallv "alltoallv" Reduce "reduce" Allreduce "allreduce" ReduceScatter "reduce_scatter"
    ReduceScatterBlock "reduce_scatter_block" Scan "scan" Exscan "exscan"
    NeighbourAllgather "neighbor_allgather" NeighbourAlltoall "neighbor_alltoall"
}
