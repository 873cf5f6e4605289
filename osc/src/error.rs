//! Why a one-sided call was refused, or went wrong.

use std::ops::Range;

use ironrail_bml::Endpoints;
use ironrail_rte::Rank;

/// A one-sided call failed. Unless it is [`Transfer`](Self::Transfer) or [`Peer`](Self::Peer), it has
/// touched no memory.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The handle stands for no window.
    #[error("the window is null, freed, or was never made")]
    Stale,
    /// The target is not in the window's group.
    #[error("there is no rank {rank} among the window's {size}")]
    NoSuchRank {
        /// The rank that was named.
        rank: u32,
        /// The window's size.
        size: usize,
    },
    /// The call does not fit the epochs that are open.
    #[error("{0}")]
    Epoch(&'static str),
    /// The operation reaches past the target's window.
    #[error("bytes {bytes:?} lie outside the {len} that rank {rank} has in the window")]
    Outside {
        /// The target.
        rank: u32,
        /// The bytes, counted from the start of its window.
        bytes: Range<i128>,
        /// The length of its window.
        len: u64,
    },
    /// The operation reaches memory that is not attached to a dynamic window.
    #[error("rank {0} has not attached all of that memory to the window")]
    NotAttached(u32),
    /// The two sides of an operation differ in length.
    #[error("the origin's datatype and count give {origin} bytes, but the target's give {target}")]
    Mismatch {
        /// The bytes here.
        origin: usize,
        /// The bytes there.
        target: usize,
    },
    /// Memory cannot be attached or detached.
    #[error("{0}")]
    Attach(String),
    /// The call needs a dynamic window.
    #[error("memory can be attached only to a dynamic window")]
    NotDynamic,
    /// A rank asked for another kind of window than rank 0.
    #[error("ranks 0 and {0} are making different kinds of window; all must make the same call")]
    MixedFlavours(u32),
    /// The ranks cannot share the memory of a shared window.
    #[error("{0}")]
    NotShared(&'static str),
    /// The parameters leave no component for this window.
    #[error("{0}")]
    NoComponent(&'static str),
    /// A rank could not make or map the window's memory.
    #[error("{0}")]
    NoMemory(String),
    /// Bytes could not be moved.
    #[error("{0}")]
    Transfer(String),
    /// The communicator on which the window was being made has been revoked.
    #[error("the communicator has been revoked")]
    Revoked,
    /// A rank that the call needs is out of reach, or has failed.
    #[error(transparent)]
    Peer(#[from] ironrail_bml::Error),
}

impl Error {
    #[cold]
    pub(crate) fn lost(endpoints: &Endpoints, peer: Rank) -> Self {
        Self::Peer(endpoints.peer_failure(peer).expect("the peer has failed").clone())
    }
}
