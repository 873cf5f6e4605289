//! What travels between ranks: the published address, the handshake's datagram, and immediate data.
//!
//! Numbers are in the machine's byte order, which all ranks of a job share.

use std::net::Ipv6Addr;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use ironrail_verbs::{GidType, Remote, RemoteKey};

use super::connections::Message;
use super::interface::Subnet;
use super::partition::PartitionKey;
use crate::pairing::Rating;
pub(super) use crate::recovery::MAX_QUEUES;
use crate::{Kind, MAX_HEADER, Reach};

/// How to reach a module, and the limits that its peers keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Address {
    pub(super) gid: [u8; 16],
    /// The queue pair that takes a [`Handshake`].
    pub(super) datagram_pair: u32,
    pub(super) max_send_size: u32,
    pub(super) max_transfer: u32,
    /// The payload size and the credits of each receive queue, then zeros.
    pub(super) queues: [[u32; 2]; MAX_QUEUES],
    /// The port's IP address, if it has one.
    pub(super) ip: [u8; 16],
    /// The leading bits of the GID that its subnet shares.
    pub(super) prefix: u8,
    pub(super) routed: u8,
    pub(super) lid: u16,
    pub(super) mtu: u16,
    /// One of the constants below.
    pub(super) network: u8,
    pub(super) needs_global_route: u8,
    pub(super) reads_served: u8,
    pub(super) flags: u8,
    /// Non-zero if `btl_verbs_if_include` names it.
    pub(super) is_named: u8,
    pub(super) ordinal: u8,
    pub(super) megabits: u32,
    pub(super) partition_key: PartitionKey,
    /// How much farther the port is from its rank than the nearest.
    pub(super) distance: u8,
    pub(super) most_rails: u8,
    /// Random. Only the job can read it, so a datagram that quotes it comes from the job.
    pub(super) secret: u64,
}

pin_layout!(Address, size = 120, {
    gid: 0, datagram_pair: 16, max_send_size: 20, max_transfer: 24, queues: 28, ip: 76, prefix: 92, routed: 93,
    lid: 94, mtu: 96, network: 98, needs_global_route: 99, reads_served: 100, flags: 101, is_named: 102,
    ordinal: 103, megabits: 104, partition_key: 108, distance: 110, most_rails: 111, secret: 112,
});

const INFINIBAND: u8 = 0;
const ROCE_V1: u8 = 1;
const ROCE_V2: u8 = 2;

impl Address {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }

    pub(super) fn network_of(kind: GidType) -> u8 {
        match kind {
            GidType::RoceV1 => ROCE_V1,
            GidType::RoceV2 => ROCE_V2,
            _ => INFINIBAND,
        }
    }

    pub(super) fn queue_count(&self) -> usize {
        self.queues.iter().take_while(|[size, _]| *size > 0).count()
    }

    /// The same from either end. The error says why the two ports cannot talk.
    pub(super) fn reach(&self, other: &Self) -> Result<Reach, &'static str> {
        // Each must be in the other's subnet, so the longer prefix decides.
        let subnet = Subnet { address: self.gid, prefix: self.prefix.max(other.prefix) };
        let [ours, theirs] = [self, other].map(|end| Ipv6Addr::from(end.gid).to_ipv4_mapped());
        let keys = [self, other].map(|end| end.partition_key);
        if self.network != other.network || ours.is_some() != theirs.is_some() {
            Err("their GIDs are of different kinds; see btl_verbs_gid_index")
        } else if keys[0].partition() != keys[1].partition() {
            Err("they are in different partitions; set btl_verbs_pkey")
        } else if !keys[0].is_full() && !keys[1].is_full() {
            Err("both are only limited members of their partition")
        } else if subnet.contains(other.gid) {
            Ok(Reach::Direct)
        } else if self.routed != 0 && other.routed != 0 {
            Ok(Reach::Routed)
        } else {
            Err("they are in different subnets, with no gateway; see btl_verbs_routed")
        }
    }

    pub(super) fn rate(&self, other: &Self) -> Rating {
        let is_link_local = |end: &Self| {
            let address = Ipv6Addr::from(end.gid);
            let is_local = address
                .to_ipv4_mapped()
                .map_or(address.is_unicast_link_local(), |v4| v4.is_link_local());
            end.network != INFINIBAND && is_local
        };
        Rating {
            megabits: self.megabits.min(other.megabits),
            distance: u32::from(self.distance) + u32::from(other.distance),
            is_link_local: is_link_local(self) || is_link_local(other),
            is_crossed: self.ordinal != other.ordinal,
            most_rails: self.most_rails.min(other.most_rails).into(),
            is_named: self.is_named != 0 && other.is_named != 0,
        }
    }
}

/// The one datagram of the handshake. It describes its sender in full, so any copy of it will do.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Handshake {
    /// The receiver's [`Address::secret`].
    pub(super) receiver_secret: u64,
    pub(super) from: Address,
    pub(super) message: Message,
    pub(super) offer: Offer,
    pub(super) rank: u32,
    pub(super) padding: u32,
}

pin_layout!(Handshake, size = 208, { receiver_secret: 0, from: 8, message: 128, offer: 152, rank: 200, padding: 204 });

/// The sender's end of a connection, while it has one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Offer {
    /// One for each receive queue.
    pub(super) pairs: [u32; MAX_QUEUES],
    pub(super) first_packet: u32,
    pub(super) mtu: u32,
    /// The address and key of its [counter of atomics](super::recovery).
    pub(super) counter: [u64; 2],
}

pin_layout!(Offer, size = 48, { pairs: 0, first_packet: 24, mtu: 28, counter: 32 });

impl Offer {
    pub(super) fn counter(&self) -> Remote {
        Remote { address: self.counter[0], key: RemoteKey(self.counter[1] as u32) }
    }
}

/// Where a peer is to write its small frames: the payload of a [`SendKind::Ring`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RingOffer {
    pub(super) address: u64,
    pub(super) key: u32,
    /// Non-zero if the ring's adapter may place the bytes of a write in any order.
    pub(super) wants_checksums: u32,
}

pin_layout!(RingOffer, size = 16, { address: 0, key: 8, wants_checksums: 12 });

/// The immediate value of a send, so that the buffer holds nothing but header and payload.
///
/// From the top: 18 bits of returned credits, 6 of header length, 8 of kind.
#[derive(Clone, Copy)]
pub(super) struct Immediate(pub(super) u32);

/// What a send carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SendKind {
    Frame {
        kind: Kind,
        header: usize,
    },
    /// Nothing but a completion that wakes the receiver. It takes a credit, as a frame does.
    Alert,
    /// Nothing but returned credits. It takes none: receive buffers are reserved for it.
    Credits,
    /// The sender is closing, and all that it sent has arrived. It takes no credit.
    Closing,
    /// The address and key of the sender's eager ring. It takes a credit.
    Ring,
}

impl Immediate {
    pub(super) const MAX_CREDITS: u32 = (1 << 18) - 1;
    const RING: u32 = 60;
    const CLOSING: u32 = 61;
    const ALERT: u32 = 62;
    const CREDITS: u32 = 63;

    #[inline(always)]
    pub(super) fn new(content: SendKind, credits: u32) -> Self {
        const { assert!(MAX_HEADER < Self::RING as usize) };
        let (length, kind) = match content {
            SendKind::Frame { kind, header } => (header as u32, kind.0),
            SendKind::Closing => (Self::CLOSING, 0),
            SendKind::Ring => (Self::RING, 0),
            SendKind::Alert => (Self::ALERT, 0),
            SendKind::Credits => (Self::CREDITS, 0),
        };
        Self(length << 8 | u32::from(kind)).with_credits(credits)
    }

    /// Adds returned credits to a value that has none yet.
    #[inline(always)]
    pub(super) fn with_credits(self, credits: u32) -> Self {
        Self(credits << 14 | self.0)
    }

    #[inline(always)]
    pub(super) fn credits(self) -> u32 {
        self.0 >> 14
    }

    #[inline(always)]
    pub(super) fn content(self) -> SendKind {
        match self.0 >> 8 & 63 {
            Self::CLOSING => SendKind::Closing,
            Self::RING => SendKind::Ring,
            Self::ALERT => SendKind::Alert,
            Self::CREDITS => SendKind::Credits,
            header => SendKind::Frame { kind: Kind(self.0 as u8), header: header as usize },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn immediate_data_holds_its_largest_values() {
        let frame = SendKind::Frame { kind: Kind(255), header: MAX_HEADER };
        for content in [frame, SendKind::Alert, SendKind::Credits, SendKind::Closing] {
            for credits in [0, Immediate::MAX_CREDITS] {
                let immediate = Immediate::new(content, credits);
                assert_eq!((immediate.content(), immediate.credits()), (content, credits));
            }
        }
    }

    #[test]
    fn reach_needs_one_network_and_is_the_same_from_both_ends() {
        let end = |network, subnet: &str, routed| {
            let Subnet { address, prefix } = Subnet::list(subnet).unwrap()[0];
            Address {
                network,
                gid: address,
                prefix,
                routed,
                partition_key: PartitionKey(0xffff),
                ..Address::zeroed()
            }
        };
        let (ib, v4) = (end(INFINIBAND, "fe80::1/64", 0), end(ROCE_V2, "10.0.0.1/23", 1));
        let with_key =
            |key| Address { partition_key: PartitionKey(key), ..end(INFINIBAND, "fe80::2/64", 0) };
        for (a, b, reach) in [
            (ib, end(INFINIBAND, "fe80::2/64", 0), Reach::Direct),
            (ib, with_key(0x7fff), Reach::Direct),
            (with_key(0x7fff), with_key(0x7fff), Reach::No),
            (ib, with_key(0x8001), Reach::No),
            (ib, end(INFINIBAND, "fec0::2/64", 0), Reach::No),
            (ib, end(ROCE_V1, "fe80::2/64", 0), Reach::No),
            (v4, end(ROCE_V2, "10.0.1.2/23", 0), Reach::Direct),
            (v4, end(ROCE_V2, "10.0.1.2/24", 0), Reach::No),
            (v4, end(ROCE_V2, "10.0.2.2/23", 1), Reach::Routed),
            (v4, end(ROCE_V2, "2001:db8::1/64", 1), Reach::No),
        ] {
            assert_eq!(
                [a.reach(&b), b.reach(&a)].map(|found| found.unwrap_or(Reach::No)),
                [reach; 2]
            );
        }
    }
}
