//! Why a peer cannot be reached.

use ironrail_rte::Rank;

/// A peer is out of reach, or has been lost.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rank is not in the process table.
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
    /// The owner [looks the address up](crate::Endpoints::defer_lookups), and has yet to. Try again later.
    #[error("the address of rank {0} has not been looked up yet")]
    AddressPending(Rank),
    /// The process is of another job, and is no longer connected to this one.
    #[error("the process has disconnected or finalized")]
    Left,
    /// A frame did not follow its protocol.
    #[error("rank {0} sent a frame that makes no sense; do all ranks use the same Ironrail?")]
    Garbled(Rank),
    /// A transport could not reach a peer, or broke down.
    #[error(transparent)]
    Transport(#[from] ironrail_btl::Error),
    /// A layer above lost the peer on a network of its own.
    #[error("{0}")]
    Other(String),
}

/// A frame did not follow its protocol. Its sender then counts as failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Garbled;
