//! Opens a module for each interface that the job may use.

use std::io;
use std::net::SocketAddr;

use ipnet::IpNet;
use ironrail_rte::Rank;

use super::address::{Address, HostAddress, Identity};
use super::interfaces::{Interface, Selector};
use super::{Config, Tcp, handshake};
use crate::host::Host;
use crate::secret::secret;
use crate::{Error, Spread};

impl Config {
    /// The addresses of an interface to listen on, or why there are none. The lists choose how to
    /// reach other hosts; ranks of one host always use loopback.
    fn choose(&self, interface: &Interface, spread: Spread) -> Result<Vec<IpNet>, &'static str> {
        let mut chosen = interface.addresses.clone();
        let listed = |list: &[Selector], address: &IpNet| {
            list.iter().any(|entry| entry.covers(&interface.name, *address))
        };
        if interface.is_loopback() {
            chosen.retain(|address| address.addr().is_loopback());
            return Ok(chosen);
        }
        chosen.retain(|address| self.include.is_empty() || listed(&self.include, address));
        if chosen.is_empty() {
            return Err("not in btl_tcp_if_include");
        }
        chosen.retain(|address| !listed(&self.exclude, address));
        if chosen.is_empty() {
            return Err("left out by btl_tcp_if_exclude");
        }
        if spread == Spread::Anywhere { Ok(chosen) } else { Err("all ranks are on this host") }
    }
}

impl Tcp {
    /// An interface that gets no module is added to `passed_over`, with the reason.
    pub(crate) fn open(
        config: &Config,
        rank: Rank,
        spread: Spread,
        passed_over: &mut Vec<(String, String)>,
    ) -> Result<Vec<Self>, Error> {
        let unavailable = |error: io::Error| Error::Unavailable(error.to_string());
        let (host, interfaces) = (Host::here(), Interface::all().map_err(unavailable)?);
        if interfaces.is_empty() {
            return Err(Error::Unavailable("no interface is up".into()));
        }
        let is_included = |interface: &Interface| {
            let covers = |entry: &Selector| {
                interface.addresses.iter().any(|&address| entry.covers(&interface.name, address))
            };
            config.include.iter().any(covers)
        };
        if spread == Spread::Anywhere
            && !config.include.is_empty()
            && !interfaces.iter().any(is_included)
        {
            let known: Vec<_> = interfaces
                .iter()
                .map(|found| format!("{} {}", found.name, found.addresses[0]))
                .collect();
            let cause = format!(
                "btl_tcp_if_include matches no interface; this host has {}",
                known.join(", ")
            );
            return Err(Error::Setup { component: "tcp", cause });
        }
        let all: Vec<IpNet> =
            interfaces.iter().flat_map(|interface| interface.addresses.clone()).collect();
        let open = |interface: &Interface| {
            let chosen = config.choose(interface, spread)?;
            let mut properties = config.properties.get(&interface.name, None, interface.speed());
            // Less exclusive, so it is used only for a peer that nothing else reaches.
            if interface.is_container_bridge() && !is_included(interface) {
                properties.exclusivity = properties.exclusivity.saturating_sub(1);
            }
            let listen = || {
                let identity = Identity { host, password: secret()?, reply_secret: secret()? };
                let mut address = Address {
                    identity,
                    entries: all.iter().map(|&other| HostAddress::new(other, 0)).collect(),
                };
                let mut listeners = Vec::new();
                for &own in &chosen {
                    let listener = match handshake::bound_socket(SocketAddr::new(own.addr(), 0)) {
                        // An IPv6 address is listed while the kernel still checks that it is unique.
                        Err(error) if error.kind() == io::ErrorKind::AddrNotAvailable => continue,
                        bound => bound?,
                    };
                    listener.listen(i32::MAX)?;
                    let port = listener.local_addr()?.as_socket().map_or(0, |bound| bound.port());
                    address.entries.push(HostAddress::new(own, port));
                    listeners.push(listener);
                }
                Self::new(config, rank, properties, address, listeners)
            };
            listen().map_err(|error: io::Error| format!("cannot listen: {error}"))
        };
        let opened = interfaces.iter().filter_map(|interface| {
            open(interface)
                .map_err(|why| passed_over.push((format!("tcp {}", interface.name), why)))
                .ok()
        });
        Ok(opened.collect())
    }
}
