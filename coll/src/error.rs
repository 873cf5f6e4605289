//! What can go wrong with a collective.

use std::cmp::Ordering;

/// A collective was refused, or went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters leave no component for the operations named.
    #[error(
        "no coll component supplies {0}: allow nbc in the coll parameter, at a priority of 0 or more"
    )]
    NoComponent(String),
    /// A root, a peer, or a team's own rank is not below the team's size.
    #[error("there is no rank {rank} among {size}")]
    NoSuchRank {
        /// The rank that was named.
        rank: u32,
        /// The team's size.
        size: u32,
    },
    /// The arguments do not suit the operation or the team.
    #[error("{0}")]
    Invalid(&'static str),
    /// The team has been given no neighbours.
    #[error("a neighbour collective needs a communicator with a topology")]
    NoNeighbours,
    /// More data came than this rank expected.
    #[error("{sent} bytes came for a buffer of {room}; all ranks must give the same amount")]
    Truncated {
        /// What a peer sent.
        sent: usize,
        /// What this rank had room for.
        room: usize,
    },
    /// Less data came than this rank expected.
    #[error("only {sent} bytes came for a buffer of {room}; all ranks must give the same amount")]
    Short {
        /// What a peer sent.
        sent: usize,
        /// What this rank had room for.
        room: usize,
    },
    /// Scratch memory of this many bytes could not be had.
    #[error("a collective cannot get {0} bytes of scratch memory; give it less data in each call")]
    OutOfMemory(usize),
    /// A message could not be sent, or a [`Run`](crate::Run) is stale.
    #[error(transparent)]
    Message(#[from] ironrail_pml::Error),
}

impl Error {
    pub(crate) fn check_amount(sent: usize, room: usize) -> Result<(), Self> {
        match sent.cmp(&room) {
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(Self::Truncated { sent, room }),
            Ordering::Less => Err(Self::Short { sent, room }),
        }
    }

    pub(crate) fn check_rank(rank: u32, size: u32) -> Result<(), Self> {
        if rank < size { Ok(()) } else { Err(Self::NoSuchRank { rank, size }) }
    }

    #[cold]
    pub(crate) fn stale() -> Self {
        Self::Message(ironrail_pml::Stale.into())
    }
}

/// Why a request of that peer has failed.
#[cold]
pub(crate) fn lost(peer: ironrail_rte::Rank, pml: &ironrail_pml::Pml) -> ironrail_pml::Error {
    if peer == ironrail_pml::REVOKED {
        return ironrail_pml::Error::Revoked;
    }
    let endpoints = pml.endpoints();
    let failure = endpoints.peer_failure(peer).or(pml.failure().filter(|_| endpoints.knows(peer)));
    ironrail_pml::Error::Peer(failure.cloned().unwrap_or(ironrail_pml::PeerError::Left))
}
