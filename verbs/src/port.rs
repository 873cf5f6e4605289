//! A device's ports and their addresses.

use std::fmt;
use std::net::Ipv6Addr;

use ironrail_sys::*;

use crate::device::text;
use crate::{Context, Result};

/// The state of a port at the time it was queried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// Its number on the device, from 1.
    pub number: u8,
    /// Whether it can carry data.
    pub is_active: bool,
    /// Its state in words, such as `down`.
    pub state: String,
    /// InfiniBand or Ethernet.
    pub link_layer: LinkLayer,
    /// Its address within an InfiniBand subnet.
    pub lid: u16,
    /// Whether packets need a global route even within a subnet, as they always do on Ethernet.
    pub needs_global_route: bool,
    /// The largest packet payload.
    pub mtu: Mtu,
    /// The longest message, in bytes.
    pub max_message: u32,
    /// The data rate after line coding, in Mbit/s; `None` for a speed or width not known here.
    pub megabits: Option<u32>,
    gid_slots: u32,
    partition_slots: u16,
}

/// The network that a port is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkLayer {
    /// InfiniBand.
    InfiniBand,
    /// Ethernet, which means RoCE.
    Ethernet,
}

/// A packet payload size: a power of two from 256 to 4096 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mtu(pub(crate) ibv_mtu);

impl Mtu {
    /// The MTU of exactly this size, if there is one.
    pub fn from_bytes(bytes: u32) -> Option<Self> {
        (IBV_MTU_256..=IBV_MTU_4096).map(Self).find(|mtu| mtu.bytes() == bytes)
    }

    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        128 << self.0
    }
}

/// A port's global address. With RoCE v2 it is an IPv6 address or a mapped IPv4 address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gid(pub [u8; 16]);

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from(self.0).to_canonical().fmt(f)
    }
}

/// The protocol that packets from a GID use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GidType {
    /// InfiniBand.
    InfiniBand,
    /// RoCE in bare Ethernet frames.
    RoceV1,
    /// RoCE in UDP, which routers forward.
    RoceV2,
}

/// One row of a port's address table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GidEntry {
    /// Its place in the table.
    pub index: u8,
    /// The address.
    pub gid: Gid,
    /// The protocol.
    pub kind: GidType,
    /// The index of its network interface; 0 on InfiniBand.
    pub interface: u32,
}

/// `IBV_QPF_GRH_REQUIRED`, which the header takes from the kernel's through a macro.
const GRH_REQUIRED: u8 = 1;

impl Context {
    /// Queries a port.
    pub fn port(&self, number: u8) -> Result<Port> {
        let library = self.library();
        let mut raw = ibv_port_attr::default();
        // SAFETY: the context is open, and the call fills a prefix of `raw`.
        let status = unsafe { (library.ibv_query_port)(self.raw(), number, (&raw mut raw).cast()) };
        self.check("ibv_query_port", status)?;
        let link_layer = match raw.link_layer.into() {
            IBV_LINK_LAYER_ETHERNET => LinkLayer::Ethernet,
            _ => LinkLayer::InfiniBand,
        };
        Ok(Port {
            number,
            is_active: raw.state == IBV_PORT_ACTIVE,
            // SAFETY: any state has a static name.
            state: unsafe { text((library.ibv_port_state_str)(raw.state)) },
            link_layer,
            lid: raw.lid,
            needs_global_route: link_layer == LinkLayer::Ethernet || raw.flags & GRH_REQUIRED != 0,
            mtu: Mtu(raw.active_mtu.clamp(IBV_MTU_256, IBV_MTU_4096)),
            max_message: raw.max_msg_sz,
            megabits: data_rate(link_layer, raw.active_speed, raw.active_width),
            gid_slots: raw.gid_tbl_len as u32,
            partition_slots: raw.pkey_tbl_len,
        })
    }

    /// The rows of a port's table of partition keys (P_Keys), read as they are asked for. A key's top bit says
    /// that the port is a full member, and the others are 0 in an empty row.
    pub fn partition_keys(&self, port: &Port) -> impl Iterator<Item = Result<u16>> {
        let (query, number) = (self.library().ibv_query_pkey, port.number);
        (0..port.partition_slots).map(move |index| {
            let mut key = 0;
            // SAFETY: the context is open and `key` is valid for writing.
            let status = unsafe { query(self.raw(), number, index.into(), &mut key) };
            self.check("ibv_query_pkey", status).map(|()| u16::from_be(key))
        })
    }

    /// The addresses of a port that a route can name: the filled rows among the first 256.
    pub fn gids(&self, port: &Port) -> Result<Vec<GidEntry>> {
        let query = self.library()._ibv_query_gid_ex;
        let mut entries = Vec::new();
        for index in 0..port.gid_slots.min(256) {
            let mut raw = ibv_gid_entry::default();
            let size = size_of_val(&raw);
            // SAFETY: the context is open and `raw` is valid for writing `size` bytes.
            let status = unsafe { query(self.raw(), port.number.into(), index, &mut raw, 0, size) };
            if status == libc::ENODATA {
                continue;
            }
            self.check("ibv_query_gid_ex", status)?;
            let kind = match raw.gid_type {
                IBV_GID_TYPE_IB => GidType::InfiniBand,
                IBV_GID_TYPE_ROCE_V1 => GidType::RoceV1,
                IBV_GID_TYPE_ROCE_V2 => GidType::RoceV2,
                _ => continue,
            };
            // SAFETY: both members of the union are 16 plain bytes.
            let gid = Gid(unsafe { raw.gid.raw });
            entries.push(GidEntry { index: index as u8, gid, kind, interface: raw.ndev_ifindex });
        }
        Ok(entries)
    }
}

fn data_rate(link_layer: LinkLayer, speed: u8, width: u8) -> Option<u32> {
    // SDR, DDR and QDR InfiniBand spend 2 bits in 10 on line coding, and FDR 2 in 66. An Ethernet
    // port borrows the code whose nominal rate is its data rate.
    let (infiniband, ethernet) = match speed {
        1 => (2_000, 2_500),
        2 => (4_000, 5_000),
        4 => (8_000, 10_000),
        8 => (10_000, 10_000),
        16 => (13_636, 14_000),
        32 => (25_000, 25_000),
        64 => (50_000, 50_000),
        128 => (100_000, 100_000),
        _ => return None,
    };
    let lanes = match width {
        1 => 1,
        2 => 4,
        4 => 8,
        8 => 12,
        16 => 2,
        _ => return None,
    };
    Some(match link_layer {
        LinkLayer::InfiniBand => lanes * infiniband,
        LinkLayer::Ethernet => lanes * ethernet,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_rate_leaves_out_line_coding() {
        assert_eq!(data_rate(LinkLayer::InfiniBand, 4, 2), Some(32_000));
        assert_eq!(data_rate(LinkLayer::Ethernet, 4, 2), Some(40_000));
        assert_eq!(data_rate(LinkLayer::InfiniBand, 64, 16), Some(100_000));
        assert_eq!(data_rate(LinkLayer::InfiniBand, 0, 2), None);
    }

    #[test]
    fn only_five_mtus_exist() {
        let sizes: Vec<_> = (0..10_000).filter_map(Mtu::from_bytes).map(Mtu::bytes).collect();
        assert_eq!(sizes, [256, 512, 1024, 2048, 4096]);
    }
}
