//! What the kernel's network interfaces tell of a port: its subnet, its routes and its speed.

use std::ffi::CStr;
use std::fs::read_to_string;
use std::net::{IpAddr, Ipv6Addr};

use if_addrs::IfAddr;
use route_manager::RouteManager;

/// An address with its prefix length. IPv4 is held mapped into IPv6, as a GID holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Subnet {
    pub(super) address: [u8; 16],
    pub(super) prefix: u8,
}

impl Subnet {
    fn new(address: IpAddr, prefix: u8) -> Option<Self> {
        let (address, prefix) = match address {
            IpAddr::V4(v4) => (v4.to_ipv6_mapped(), prefix.checked_add(96)?),
            IpAddr::V6(v6) => (v6, prefix),
        };
        (prefix <= 128).then(|| Self { address: address.octets(), prefix })
    }

    pub(super) fn list(text: &str) -> Result<Vec<Self>, String> {
        let parse = |word: &str| {
            let (address, prefix) = word.split_once('/')?;
            Self::new(address.parse().ok()?, prefix.parse().ok()?)
        };
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let subnets: Option<_> = words.map(parse).collect();
        subnets.ok_or_else(|| "expected a list of subnets, as in 10.1.0.0/16,fd00::/64".into())
    }

    pub(super) fn contains(&self, address: [u8; 16]) -> bool {
        let differing = u128::from_be_bytes(self.address) ^ u128::from_be_bytes(address);
        differing.leading_zeros() >= self.prefix.into()
    }
}

/// A network interface.
pub(super) struct Interface(String);

impl Interface {
    pub(super) fn with_index(index: u32) -> Option<Self> {
        let mut name = [0; libc::IF_NAMESIZE];
        // SAFETY: the buffer has the size that the call needs, and holds a C string if it succeeds.
        unsafe {
            let found = !libc::if_indextoname(index, name.as_mut_ptr()).is_null();
            found.then(|| Self(CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()))
        }
    }

    /// The first address of an InfiniBand port's IPoIB interface that is not link-local.
    pub(super) fn address_of_port(device: &str, port: u8) -> Option<[u8; 16]> {
        let folder =
            std::fs::read_dir(format!("/sys/class/infiniband/{device}/device/net")).ok()?;
        let mut names: Vec<_> =
            folder.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        // A partition's interface, such as `ib0.8001`, comes after its parent.
        names.sort();
        let on_port = names.into_iter().filter(|name| {
            let index = read_to_string(format!("/sys/class/net/{name}/dev_port"));
            index.is_ok_and(|index| index.trim().parse() == Ok(port - 1))
        });
        let subnets = on_port.flat_map(|name| Self(name).subnets());
        subnets
            .map(|subnet| subnet.address)
            .find(|&address| !Ipv6Addr::from(address).is_unicast_link_local())
    }

    pub(super) fn megabits(&self) -> Option<u32> {
        let text = read_to_string(format!("/sys/class/net/{}/speed", self.0)).ok()?;
        text.trim().parse().ok().filter(|&speed| speed > 0)
    }

    /// Its addresses. Link-local IPv6 ones may be missing.
    pub(super) fn subnets(&self) -> Vec<Subnet> {
        let all = if_addrs::get_if_addrs().unwrap_or_default();
        // An alias is named like `eth0:1`.
        let own = all.iter().filter(|found| found.name.split(':').next() == Some(&self.0));
        own.filter_map(|found| match &found.addr {
            IfAddr::V4(v4) => Subnet::new(found.ip(), v4.prefixlen),
            IfAddr::V6(v6) => Subnet::new(found.ip(), v6.prefixlen),
        })
        .collect()
    }
}

/// Whether a route of any table leaves the interface with this index through a gateway.
pub(super) fn has_gateway(interface: u32, ipv4: bool) -> bool {
    let routes = RouteManager::new().and_then(|mut manager| manager.list()).unwrap_or_default();
    let mut own = routes.iter().filter(|route| route.if_index() == Some(interface));
    own.any(|route| route.gateway().is_some_and(|gateway| gateway.is_ipv4() == ipv4))
}
