//! What one module publishes, and which of a peer's addresses are worth dialling.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use bytemuck::{Pod, Zeroable};
use ipnet::IpNet;
use ironrail_datatype::pin_layout;

use crate::Reach;
use crate::host::Host;

pub(super) type Secret = [u8; 16];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Identity {
    pub(super) host: Host,
    /// The connecting side sends this to prove that it belongs to the job.
    pub(super) password: Secret,
    /// The module answers with this to prove that it is the one that was meant.
    pub(super) reply_secret: Secret,
}

pin_layout!(Identity, size = 56, { host: 0, password: 24, reply_secret: 40 });

/// One IP address of the host. The module listens on those that have a port.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HostAddress {
    ip: [u8; 16],
    prefix: u16,
    port: u16,
}

pin_layout!(HostAddress, size = 20, { ip: 0, prefix: 16, port: 18 });

impl HostAddress {
    pub(super) fn new(address: IpNet, port: u16) -> Self {
        let ip = match address.addr() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        Self { ip: ip.octets(), prefix: address.prefix_len().into(), port }
    }

    fn ip(self) -> IpAddr {
        Ipv6Addr::from(self.ip).to_canonical()
    }

    fn holds(self, other: Self) -> bool {
        IpNet::new(self.ip(), self.prefix as u8).is_ok_and(|subnet| subnet.contains(&other.ip()))
    }
}

#[derive(Clone)]
pub(super) struct Address {
    pub(super) identity: Identity,
    pub(super) entries: Vec<HostAddress>,
}

/// One way to dial a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Path {
    pub(super) reach: Reach,
    pub(super) from: IpAddr,
    pub(super) to: SocketAddr,
}

impl Address {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [bytemuck::bytes_of(&self.identity), bytemuck::cast_slice(&self.entries)].concat()
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let (identity, entries) = bytes.split_at_checked(size_of::<Identity>())?;
        let entries = entries
            .chunks(size_of::<HostAddress>())
            .map(|entry| bytemuck::try_pod_read_unaligned(entry).ok());
        Some(Self {
            identity: bytemuck::pod_read_unaligned(identity),
            entries: entries.collect::<Option<_>>()?,
        })
    }

    /// The addresses that can lead to or from `other`: on one host, loopback alone. Between two, an
    /// address that both have means something else on each, and is skipped.
    fn entries_facing(&self, other: &Self) -> impl Iterator<Item = HostAddress> {
        let one_host = self.identity.host == other.identity.host;
        let is_unique =
            |entry: &HostAddress| other.entries.iter().all(|theirs| theirs.ip != entry.ip);
        let open = self.entries.iter().copied().filter(|entry| entry.port != 0);
        open.filter(move |entry| {
            entry.ip().is_loopback() == one_host && (one_host || is_unique(entry))
        })
    }

    /// An address that one of the two listens on in vain, because both their hosts have it.
    pub(super) fn duplicate(&self, peer: &Self) -> Option<IpAddr> {
        let is_duplicate = |mine: &&HostAddress| {
            let is_same =
                |theirs: &HostAddress| theirs.ip == mine.ip && (mine.port | theirs.port) != 0;
            !mine.ip().is_loopback() && peer.entries.iter().any(is_same)
        };
        let found = self.entries.iter().find(is_duplicate);
        found.filter(|_| self.identity.host != peer.identity.host).map(|entry| entry.ip())
    }

    /// The ways to a peer, best first. The peer finds the same best reach.
    pub(super) fn paths(&self, peer: &Self) -> Vec<Path> {
        let mut paths = Vec::new();
        for theirs in peer.entries_facing(self) {
            let reach = |mine: HostAddress| {
                if mine.holds(theirs) && theirs.holds(mine) { Reach::Direct } else { Reach::Routed }
            };
            let same_family = self
                .entries_facing(peer)
                .filter(|mine| mine.ip().is_ipv4() == theirs.ip().is_ipv4());
            if let Some(mine) = same_family.max_by_key(|&mine| reach(mine)) {
                paths.push(Path {
                    reach: reach(mine),
                    from: mine.ip(),
                    to: SocketAddr::new(theirs.ip(), theirs.port),
                });
            }
        }
        paths.sort_by_key(|path| std::cmp::Reverse(path.reach));
        paths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Addresses marked with `*` are listened on.
    fn module(host: u8, addresses: &[&str]) -> Address {
        let entry = |text: &&str| {
            HostAddress::new(text.trim_matches('*').parse().unwrap(), text.contains('*').into())
        };
        let identity =
            Identity { host: bytemuck::cast([u64::from(host); 3]), ..Identity::zeroed() };
        Address::parse(
            &Address { identity, entries: addresses.iter().map(entry).collect() }.to_bytes(),
        )
        .unwrap()
    }

    fn reach(one: &Address, other: &Address) -> Option<Reach> {
        let best = |from: &Address, to| from.paths(to).first().map(|path| path.reach);
        assert_eq!(best(one, other), best(other, one));
        best(one, other)
    }

    #[test]
    fn subnets_families_and_hosts_decide_the_reach() {
        let mine = module(1, &["*10.0.0.1/24", "*fd00::1/64"]);
        assert_eq!(reach(&mine, &module(2, &["*10.0.0.2/24"])), Some(Reach::Direct));
        assert_eq!(reach(&mine, &module(2, &["*10.0.1.2/16"])), Some(Reach::Routed));
        assert_eq!(reach(&mine, &module(2, &["*10.9.0.2/24", "*fd00::2/64"])), Some(Reach::Direct));
        assert_eq!(reach(&module(1, &["*10.0.0.1/24"]), &module(2, &["*fd00::2/64"])), None);
        assert_eq!(reach(&mine, &module(1, &["*10.0.0.1/24"])), None);
        let loopback = |host| module(host, &["*127.0.0.1/8"]);
        assert_eq!(reach(&loopback(1), &loopback(1)), Some(Reach::Direct));
        assert_eq!(reach(&loopback(1), &loopback(2)), None);
    }

    #[test]
    fn an_address_that_both_hosts_have_is_skipped() {
        let bridge = module(1, &["*172.17.0.1/16", "10.0.0.1/24"]);
        assert_eq!(reach(&bridge, &module(2, &["*172.17.0.1/16", "10.0.0.2/24"])), None);
        assert_eq!(reach(&bridge, &module(2, &["172.17.0.1/16", "*10.0.0.2/24"])), None);
    }
}
