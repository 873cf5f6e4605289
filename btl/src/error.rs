//! What can go wrong in a transport.

use ironrail_rte::Rank;

/// The cause of a refused `connect` to a peer after its `disconnect`.
pub(crate) const DISCONNECTED: &str = "it has been disconnected";

/// A transport could not start, reach a peer, or go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The component cannot run on this machine. The job goes on with the others.
    #[error("{0}")]
    Unavailable(String),
    /// The component should run but could not be set up, so start-up stops.
    #[error("btl {component}: {cause}")]
    Setup {
        /// The component's name.
        component: &'static str,
        /// What went wrong, and the fix.
        cause: String,
    },
    /// No module of this rank reaches the peer.
    #[error("rank {rank} cannot reach rank {peer}: {cause}")]
    Unreachable {
        /// This rank.
        rank: Rank,
        /// The rank that it tried to reach.
        peer: Rank,
        /// What each side has, and why the other components were passed over.
        cause: String,
    },
    /// Memory could not be registered. Nothing is lost: the caller can copy instead.
    #[error("cannot register memory: {0}")]
    Registration(String),
    /// Traffic with a peer broke down, and data may have been lost.
    #[error("rank {rank} lost its link to rank {peer} on {device}: {cause}")]
    Link {
        /// This rank.
        rank: Rank,
        /// The rank at the other end.
        peer: Rank,
        /// The module, as [`Properties::label`](crate::Properties::label) gives it.
        device: String,
        /// What went wrong.
        cause: String,
    },
    /// A whole module broke down.
    #[error("rank {rank} lost {device}: {cause}")]
    Device {
        /// This rank.
        rank: Rank,
        /// The module, as [`Properties::label`](crate::Properties::label) gives it.
        device: String,
        /// What went wrong.
        cause: String,
    },
}
