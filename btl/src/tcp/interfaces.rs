//! This host's network interfaces, and the user's choice among them.

use std::net::IpAddr;
use std::{fs, io};

use if_addrs::IfAddr;
use ipnet::IpNet;

/// Bridges that container and virtual-machine tools make, by the start of their names.
const CONTAINER_BRIDGES: [&str; 8] =
    ["docker", "br-", "virbr", "lxcbr", "lxdbr", "podman", "cni", "flannel"];

/// An entry of `btl_tcp_if_include` or `btl_tcp_if_exclude`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Selector {
    Name(String),
    Range(IpNet),
}

impl Selector {
    pub(super) fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let parse =
            |word: &str| match word.parse().or_else(|_| word.parse::<IpAddr>().map(IpNet::from)) {
                Ok(range) => Ok(Self::Range(range)),
                Err(_) if word.contains('/') => {
                    Err("expected interface names, or ranges such as 10.1.0.0/16".into())
                }
                Err(_) => Ok(Self::Name(word.into())),
            };
        text.split([',', ' ', '\t']).filter(|word| !word.is_empty()).map(parse).collect()
    }

    pub(super) fn covers(&self, name: &str, address: IpNet) -> bool {
        match self {
            Self::Name(wanted) => wanted == name,
            Self::Range(range) => range.contains(&address.addr()),
        }
    }
}

pub(super) struct Interface {
    pub(super) name: String,
    /// IPv4 first. Link-local ones are left out.
    pub(super) addresses: Vec<IpNet>,
}

impl Interface {
    /// Those that are up and have an address.
    pub(super) fn all() -> io::Result<Vec<Self>> {
        let mut interfaces: Vec<Self> = Vec::new();
        for found in if_addrs::get_if_addrs()? {
            let (IfAddr::V4(if_addrs::Ifv4Addr { prefixlen, .. })
            | IfAddr::V6(if_addrs::Ifv6Addr { prefixlen, .. })) = found.addr;
            let usable = found.is_oper_up() && !(found.is_link_local() && found.ip().is_ipv6());
            let (true, Ok(address)) = (usable, IpNet::new(found.ip(), prefixlen)) else {
                continue;
            };
            match interfaces.iter_mut().find(|known| known.name == found.name) {
                Some(known) => known.addresses.push(address),
                None => interfaces.push(Self { name: found.name, addresses: vec![address] }),
            }
        }
        for interface in &mut interfaces {
            interface.addresses.sort_by_key(|address| address.addr().is_ipv6());
        }
        Ok(interfaces)
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.addresses.iter().any(|address| address.addr().is_loopback())
    }

    pub(super) fn is_container_bridge(&self) -> bool {
        CONTAINER_BRIDGES.iter().any(|start| self.name.starts_with(start))
    }

    /// In Mb/s. Virtual interfaces have no speed, and get a guess.
    pub(super) fn speed(&self) -> u32 {
        let text =
            fs::read_to_string(format!("/sys/class/net/{}/speed", self.name)).unwrap_or_default();
        text.trim().parse().unwrap_or(if self.is_loopback() { 40_000 } else { 1000 })
    }
}
