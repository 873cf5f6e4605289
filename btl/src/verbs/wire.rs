//! What travels between ranks: the published address, the handshake's datagram, and a frame's label.
//!
//! Numbers are in the machine's byte order, which all ranks of a job share.

use std::net::Ipv6Addr;

use bytemuck::{Pod, Zeroable};
use ironrail_verbs::GidType;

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
    pub(super) credits: u32,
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

    /// The same from either end.
    pub(super) fn reach(&self, other: &Self) -> Reach {
        let share = |bytes: usize| self.gid[..bytes] == other.gid[..bytes];
        let [ours, theirs] = [self, other].map(|end| Ipv6Addr::from(end.gid).to_ipv4_mapped());
        match self.network {
            network if network != other.network => Reach::No,
            INFINIBAND if share(8) => Reach::Direct,
            INFINIBAND => Reach::No,
            ROCE_V1 => Reach::Direct,
            _ if ours.is_some() != theirs.is_some() => Reach::No,
            // A GID has no netmask. The usual ones, /24 and /64, only rank the pairings.
            _ if share(if ours.is_some() { 15 } else { 8 }) => Reach::Direct,
            _ => Reach::Routed,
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
    /// The sender's end of the connection.
    pub(super) queue_pair: u32,
    /// One of the constants below.
    pub(super) step: u64,
}

impl Greeting {
    /// The sender has a queue pair.
    pub(super) const OFFERED: u64 = 0;
    /// It is connected, so the receiver may send.
    pub(super) const CONNECTED: u64 = 1;
    /// The sender knows that the receiver's is too, and wants no answer.
    pub(super) const READY: u64 = 2;
    /// The sender is closing, and all that it sent has arrived.
    pub(super) const LEAVING: u64 = 3;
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
}

impl Label {
    pub(super) const MAX_CREDITS: u32 = (1 << 18) - 1;
    const ALERT: u32 = 62;
    const CREDITS: u32 = 63;

    #[inline(always)]
    pub(super) fn new(content: Content, credits: u32) -> Self {
        const { assert!(MAX_HEADER < Self::ALERT as usize) };
        let (length, kind) = match content {
            Content::Frame { kind, header } => (header as u32, kind.0),
            Content::Alert => (Self::ALERT, 0),
            Content::Credits => (Self::CREDITS, 0),
        };
        Self(credits << 14 | length << 8 | u32::from(kind))
    }

    #[inline(always)]
    pub(super) fn credits(self) -> u32 {
        self.0 >> 14
    }

    #[inline(always)]
    pub(super) fn content(self) -> Content {
        match self.0 >> 8 & 63 {
            Self::ALERT => Content::Alert,
            Self::CREDITS => Content::Credits,
            header => Content::Frame {
                kind: Kind(self.0 as u8),
                header: header as usize,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_holds_its_largest_values() {
        let frame = Content::Frame {
            kind: Kind(255),
            header: MAX_HEADER,
        };
        for content in [frame, Content::Alert, Content::Credits] {
            for credits in [0, Label::MAX_CREDITS] {
                let label = Label::new(content, credits);
                assert_eq!((label.content(), label.credits()), (content, credits));
            }
        }
    }

    #[test]
    fn reach_needs_one_network_and_is_the_same_from_both_ends() {
        let end = |(network, gid): (u8, &str)| {
            let gid = gid.parse::<Ipv6Addr>().unwrap().octets();
            Address {
                network,
                gid,
                ..Address::zeroed()
            }
        };
        let v4 = (ROCE_V2, "::ffff:10.0.0.1");
        for (a, b, reach) in [
            (
                (INFINIBAND, "fe80::1"),
                (INFINIBAND, "fe80::2"),
                Reach::Direct,
            ),
            ((INFINIBAND, "fe80::1"), (INFINIBAND, "fec0::2"), Reach::No),
            ((INFINIBAND, "fe80::1"), (ROCE_V1, "fe80::2"), Reach::No),
            (v4, (ROCE_V2, "::ffff:10.0.0.2"), Reach::Direct),
            (v4, (ROCE_V2, "::ffff:10.0.1.2"), Reach::Routed),
            (v4, (ROCE_V2, "2001:db8::1"), Reach::No),
        ] {
            assert_eq!([end(a).reach(&end(b)), end(b).reach(&end(a))], [reach; 2]);
        }
    }
}
