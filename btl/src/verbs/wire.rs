//! What travels between ranks: the published address, the handshake's datagram, and a frame's label.
//!
//! Numbers are in the machine's byte order, which all ranks of a job share.

use std::net::Ipv6Addr;

use bytemuck::{Pod, Zeroable};
use ironrail_verbs::GidType;

use super::interface::Subnet;
use super::queues::MAX_QUEUES;
use crate::{Kind, MAX_HEADER, Reach};

/// How to reach a module, and the limits that its peers keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Address {
    pub(super) gid: [u8; 16],
    /// The queue pair that takes a [`Greeting`].
    pub(super) datagram_pair: u32,
    pub(super) max_send_size: u32,
    pub(super) max_transfer: u32,
    /// The payload size and the credits of each receive queue, then zeros.
    pub(super) queues: [[u32; 2]; MAX_QUEUES],
    /// The port's IP address, if it has one, and where rdma_cm listens: 0 in a module that uses datagrams.
    pub(super) manager_ip: [u8; 16],
    pub(super) manager_port: u16,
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
    /// Random. Only the job can read it, so a datagram that shows it is no stray.
    pub(super) token: u64,
}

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

    /// The same from either end.
    pub(super) fn reach(&self, other: &Self) -> Reach {
        // Each must be in the other's subnet, so the longer prefix decides.
        let subnet = Subnet { address: self.gid, prefix: self.prefix.max(other.prefix) };
        let [ours, theirs] = [self, other].map(|end| Ipv6Addr::from(end.gid).to_ipv4_mapped());
        if self.network != other.network || ours.is_some() != theirs.is_some() {
            Reach::No
        } else if subnet.contains(other.gid) {
            Reach::Direct
        } else if self.routed != 0 && other.routed != 0 {
            Reach::Routed
        } else {
            Reach::No
        }
    }
}

/// The one datagram of the handshake. It says all about its sender, so any copy of it will do.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Greeting {
    /// The receiver's [`Address::token`].
    pub(super) proof: u64,
    pub(super) from: Address,
    pub(super) rank: u32,
    /// One of the constants below.
    pub(super) step: u32,
    /// The sender's end of the connection, for each receive queue.
    pub(super) pairs: [u32; MAX_QUEUES],
}

impl Greeting {
    /// The sender has a queue pair.
    pub(super) const OFFERED: u32 = 0;
    /// It is connected, so the receiver may send.
    pub(super) const CONNECTED: u32 = 1;
    /// The sender knows that the receiver's is too, and wants no answer.
    pub(super) const READY: u32 = 2;
}

/// The immediate value of a send, so that the buffer holds nothing but header and payload.
///
/// From the top: 18 bits of returned credits, 6 of header length, 8 of kind.
#[derive(Clone, Copy)]
pub(super) struct Label(pub(super) u32);

/// What a send is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Frame {
        kind: Kind,
        header: usize,
    },
    /// Nothing but a completion that wakes the receiver. It takes a credit, as a frame does.
    Alert,
    /// Nothing but returned credits. It takes none: receive buffers are reserved for it.
    Credits,
    /// The sender is closing, and all that it sent has arrived. It takes no credit.
    Leaving,
    /// The address and key of the sender's eager ring. It takes a credit.
    Ring,
}

impl Label {
    pub(super) const MAX_CREDITS: u32 = (1 << 18) - 1;
    const RING: u32 = 60;
    const LEAVING: u32 = 61;
    const ALERT: u32 = 62;
    const CREDITS: u32 = 63;

    #[inline(always)]
    pub(super) fn new(content: Content, credits: u32) -> Self {
        const { assert!(MAX_HEADER < Self::RING as usize) };
        let (length, kind) = match content {
            Content::Frame { kind, header } => (header as u32, kind.0),
            Content::Leaving => (Self::LEAVING, 0),
            Content::Ring => (Self::RING, 0),
            Content::Alert => (Self::ALERT, 0),
            Content::Credits => (Self::CREDITS, 0),
        };
        Self(length << 8 | u32::from(kind)).with_credits(credits)
    }

    /// For a label that has none yet.
    #[inline(always)]
    pub(super) fn with_credits(self, credits: u32) -> Self {
        Self(credits << 14 | self.0)
    }

    #[inline(always)]
    pub(super) fn credits(self) -> u32 {
        self.0 >> 14
    }

    #[inline(always)]
    pub(super) fn content(self) -> Content {
        match self.0 >> 8 & 63 {
            Self::LEAVING => Content::Leaving,
            Self::RING => Content::Ring,
            Self::ALERT => Content::Alert,
            Self::CREDITS => Content::Credits,
            header => Content::Frame { kind: Kind(self.0 as u8), header: header as usize },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_holds_its_largest_values() {
        let frame = Content::Frame { kind: Kind(255), header: MAX_HEADER };
        for content in [frame, Content::Alert, Content::Credits, Content::Leaving] {
            for credits in [0, Label::MAX_CREDITS] {
                let label = Label::new(content, credits);
                assert_eq!((label.content(), label.credits()), (content, credits));
            }
        }
    }

    #[test]
    fn reach_needs_one_network_and_is_the_same_from_both_ends() {
        let end = |network, subnet: &str, routed| {
            let Subnet { address, prefix } = Subnet::list(subnet).unwrap()[0];
            Address { network, gid: address, prefix, routed, ..Address::zeroed() }
        };
        let (ib, v4) = (end(INFINIBAND, "fe80::1/64", 0), end(ROCE_V2, "10.0.0.1/23", 1));
        for (a, b, reach) in [
            (ib, end(INFINIBAND, "fe80::2/64", 0), Reach::Direct),
            (ib, end(INFINIBAND, "fec0::2/64", 0), Reach::No),
            (ib, end(ROCE_V1, "fe80::2/64", 0), Reach::No),
            (v4, end(ROCE_V2, "10.0.1.2/23", 0), Reach::Direct),
            (v4, end(ROCE_V2, "10.0.1.2/24", 0), Reach::No),
            (v4, end(ROCE_V2, "10.0.2.2/23", 1), Reach::Routed),
            (v4, end(ROCE_V2, "2001:db8::1/64", 1), Reach::No),
        ] {
            assert_eq!([a.reach(&b), b.reach(&a)], [reach; 2]);
        }
    }
}
