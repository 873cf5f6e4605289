//! The name of a port: `ironrail:HOST:ID:PASSWORD:REPLY:TCP_PORT:ADDRESS,...`.

use std::fmt;
use std::net::IpAddr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PortName {
    /// A digest of its host. Callers there use the Unix socket that `id` names.
    pub(super) host: u64,
    pub(super) id: u64,
    /// A caller sends the first, and the port answers with the second.
    pub(super) secrets: [u128; 2],
    pub(super) tcp_port: u16,
    pub(super) addresses: Vec<IpAddr>,
}

impl PortName {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.trim().splitn(7, ':').collect();
        let ["ironrail", host, id, password, reply, tcp_port, addresses] = fields[..] else {
            return None;
        };
        let number = |text| u128::from_str_radix(text, 16).ok();
        let addresses = addresses.split_terminator(',').map(|address| address.parse().ok());
        Some(Self {
            host: number(host)?.try_into().ok()?,
            id: number(id)?.try_into().ok()?,
            secrets: [number(password)?, number(reply)?],
            tcp_port: tcp_port.parse().ok()?,
            addresses: addresses.collect::<Option<_>>()?,
        })
    }
}

impl fmt::Display for PortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, id, secrets: [password, reply], tcp_port, addresses } = self;
        let addresses = addresses.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(",");
        write!(f, "ironrail:{host:x}:{id:x}:{password:032x}:{reply:032x}:{tcp_port}:{addresses}")
    }
}

#[test]
fn a_name_reads_back_with_any_addresses() {
    for addresses in [&[][..], &["10.0.0.1", "fd00::1"]] {
        let addresses = addresses.iter().map(|text| text.parse().unwrap()).collect();
        let name = PortName { host: 1, id: 2, secrets: [3, u128::MAX], tcp_port: 4, addresses };
        assert_eq!(PortName::parse(&format!("{name}\n")), Some(name));
    }
    assert_eq!(PortName::parse("ironrail:1:2"), None);
}
