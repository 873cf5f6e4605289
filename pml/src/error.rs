//! What can go wrong with a message.

use ironrail_rte::Rank;

/// A call was refused, or the layer cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters leave no component to use.
    #[error("no pml component is left: allow ob1 in the pml parameter, at a priority of 0 or more")]
    NoComponent,
    /// The rank is outside the job.
    #[error("there is no rank {0} in the job")]
    NoSuchRank(Rank),
    /// A peer's address could not be looked up.
    #[error("cannot learn the address of rank {peer}: {cause}")]
    NoAddress {
        /// The peer.
        peer: Rank,
        /// What the lookup said.
        cause: String,
    },
    /// See [`Stale`].
    #[error(transparent)]
    Stale(#[from] Stale),
    /// A frame did not follow the protocol.
    #[error("rank {0} sent a frame that makes no sense; do all ranks use the same Ironrail?")]
    Garbled(Rank),
    /// `cm` could not start, the ranks disagree on it, or its provider broke down.
    #[error("{0}")]
    Fabric(String),
    /// A transport could not reach a peer, or broke down.
    #[error(transparent)]
    Transport(#[from] ironrail_btl::Error),
}

/// The request or message was already taken or released, or never existed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the handle names no live request or message")]
pub struct Stale;
