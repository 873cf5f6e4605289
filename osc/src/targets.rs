//! What a rank knows of the other ranks of a window.
//!
//! Those of its node are made with the window, and the others at their first use. Until then a rank costs its
//! number, and the bytes of its address in which the ranks differ.

use bytemuck::{Pod, Zeroable};
use ironrail_bml::{MAX_RAILS, PeerTable};
use ironrail_btl::Rail;
use ironrail_rte::Rank;

use crate::control::Block;
use crate::gather::Gathered;
use crate::locks::Held;
use crate::polled_get::Pause;
use crate::regions::{Region, Regions};
use crate::{Error, Result};

/// What a rank tells the others of its part.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct WindowAddress {
    pub(crate) data: Region,
    pub(crate) control: Region,
    pub(crate) unit: u64,
    /// Its handle for the window.
    pub(crate) window: u64,
    /// Its [ports](crate::ports::Ports::modules).
    pub(crate) ports: [u8; MAX_RAILS],
    pub(crate) pid: i32,
    /// Non-zero if every word of its memory counts as [claimed](crate::claims).
    pub(crate) claims_all: u32,
}

ironrail_datatype::pin_layout!(WindowAddress, size = 208, { data: 0, control: 88, unit: 176, window: 184, ports: 192, pid: 200, claims_all: 204 });

pub(crate) struct Target {
    pub(crate) rank: Rank,
    pub(crate) address: WindowAddress,
    /// If its data is mapped here: what to add to its addresses.
    pub(crate) shift: Option<usize>,
    /// The same for the short paths: where its data begins here, and how many bytes are mapped.
    pub(crate) mapped: (usize, u64),
    pub(crate) control: Option<Block>,
    /// Its memory; for a dynamic window, as of `version` of its table.
    pub(crate) regions: Regions,
    pub(crate) version: u64,
    /// The words that are known to be [claimed](crate::claims), oldest first.
    pub(crate) claimed: Vec<u64>,
    /// Whether a lock or a start has opened an epoch to it.
    pub(crate) is_open: bool,
    pub(crate) lock: Option<Held>,
    pub(crate) path: Option<Path>,
    pub(crate) pause: Pause,
}

/// The ways to a target whose memory is not mapped.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    /// For requests that the target serves.
    pub(crate) frames: Rail,
    /// An adapter may have several queues, which overtake each other.
    pub(crate) keeps_order: bool,
    /// Whether cross-memory attach works.
    pub(crate) attaches: bool,
    /// To the first of its ports.
    pub(crate) port: Option<Rail>,
    pub(crate) port_is_device: bool,
}

impl Target {
    pub(crate) fn set_shift(&mut self, shift: usize) {
        let Region { start, len, .. } = self.address.data;
        (self.shift, self.mapped) = (Some(shift), ((start as usize).wrapping_add(shift), len));
    }

    /// Has operations take the way of messages, on which they fail if the rank has.
    pub(crate) fn unmap(&mut self) {
        (self.shift, self.mapped) = (None, (0, 0));
    }
}

pub(crate) struct Targets {
    /// By rank in the window.
    made: PeerTable<Target>,
    /// Each one's rank in the job.
    pub(crate) members: Vec<Rank>,
    addresses: Gathered<WindowAddress>,
    is_dynamic: bool,
}

impl Targets {
    pub(crate) fn new(
        members: Vec<Rank>,
        addresses: Gathered<WindowAddress>,
        is_dynamic: bool,
    ) -> Self {
        Self { made: PeerTable::default(), members, addresses, is_dynamic }
    }

    /// A target that has been made.
    #[inline(always)]
    pub(crate) fn get(&self, rank: u32) -> Option<&Target> {
        self.made.get(Rank(rank))
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, rank: u32) -> Option<&mut Target> {
        self.made.get_mut(Rank(rank))
    }

    /// All that have been made, with their ranks in the window.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Target)> {
        self.made.iter().map(|(rank, target)| (rank.0, target))
    }

    fn check(&self, rank: u32) -> Result<usize> {
        let size = self.members.len();
        if (rank as usize) < size {
            Ok(rank as usize)
        } else {
            Err(Error::NoSuchRank { rank, size })
        }
    }

    pub(crate) fn address(&self, rank: u32) -> Result<WindowAddress> {
        self.check(rank).map(|index| self.addresses.get(index))
    }

    pub(crate) fn get_or_make(&mut self, rank: u32) -> Result<&mut Target> {
        let index = self.check(rank)?;
        Ok(self.made.get_or_insert_with(Rank(rank), || {
            let address = self.addresses.get(index);
            Target {
                rank: self.members[index],
                address,
                shift: None,
                mapped: (0, 0),
                control: None,
                regions: (!self.is_dynamic).then_some(address.data).into_iter().collect(),
                version: 0,
                claimed: Vec::new(),
                is_open: false,
                lock: None,
                path: None,
                pause: Pause::default(),
            }
        }))
    }
}
