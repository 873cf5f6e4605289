//! What can go wrong with a message.

/// A call was refused, or the layer could not start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters leave no component to use.
    #[error("no pml component is left: allow ob1 in the pml parameter, at a priority of 0 or more")]
    NoComponent,
    /// See [`Stale`].
    #[error(transparent)]
    Stale(#[from] Stale),
    /// A component that had to be used could not start, or the ranks chose different ones.
    #[error("{0}")]
    Component(String),
    /// The operation was [interrupted](crate::Pml::interrupt) by a revocation.
    #[error("the communicator has been revoked")]
    Revoked,
    /// The peer does not exist, is out of reach, or has failed.
    #[error(transparent)]
    Peer(#[from] ironrail_bml::Error),
}

/// The request or message was already taken or released, or never existed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the handle names no live request or message")]
pub struct Stale;
