//! The two means of setting up connections, of which `btl_verbs_cpc_include` chooses one.

use std::net::IpAddr;

use ironrail_verbs::{CmId, ConnectionManager, RcQueuePair};
use rustc_hash::FxHashMap;

use super::datagrams::Datagrams;
use super::port::UsablePort;
use crate::Endpoint;

/// How a module finds its peers' queue pairs.
pub(super) enum Connector {
    Datagrams(Datagrams),
    RdmaCm(RdmaCm),
}

/// A listener, and the connection requests in progress.
pub(super) struct RdmaCm {
    pub(super) manager: ConnectionManager,
    /// The peer of each request in progress, and the placeholder queue pair if this side made it.
    pub(super) open: FxHashMap<CmId, (Endpoint, Option<RcQueuePair>)>,
}

impl RdmaCm {
    /// Listens on the port's IP address.
    pub(super) fn new(local: &UsablePort) -> Result<Self, Box<dyn std::error::Error>> {
        let ip = local.ip_address().ok_or(
            "rdmacm needs an IPoIB address on the port; set btl_verbs_cpc_include to udcm",
        )?;
        let manager = ConnectionManager::new(&local.context, local.socket(ip, 0))?;
        Ok(Self { manager, open: FxHashMap::default() })
    }

    /// The IP address, mapped into IPv6, and the port that it listens on.
    pub(super) fn address(&self) -> ([u8; 16], u16) {
        let address = self.manager.address();
        let ip = match address.ip() {
            IpAddr::V4(v4) => v4.to_ipv6_mapped(),
            IpAddr::V6(v6) => v6,
        };
        (ip.octets(), address.port())
    }

    pub(super) fn destroy_id(&mut self, id: CmId) {
        self.manager.destroy_id(id);
        self.open.remove(&id);
    }
}
