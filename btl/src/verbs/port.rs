//! Chooses the ports to use, and their GIDs.

use std::cmp::Reverse;
use std::fs;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::path::PathBuf;

use ironrail_rte::Rank;
use ironrail_verbs::{Context, Device, Gid, GidEntry, GidType, LinkLayer, Port, Route};

use super::config::Config;
use super::interface::{Interface, has_gateway};
use super::nearness;
use super::partition::PartitionKey;
use crate::{Error, Properties};

/// In Mb/s, for a link whose speed is not known.
const ASSUMED_BANDWIDTH: u32 = 10_000;
/// DSCP 26 with ECN, which is the lossless class where a RoCE fabric follows its vendor's guide.
const ROCE_TRAFFIC_CLASS: u8 = 106;

/// A port that a module can run on.
#[derive(Clone)]
pub(super) struct UsablePort {
    pub(super) context: Context,
    pub(super) port: Port,
    pub(super) gid: GidEntry,
    /// The leading bits of the GID that its subnet shares.
    pub(super) prefix: u8,
    /// Whether it reaches other subnets.
    pub(super) routed: bool,
    /// Its figures, with any that the user has set.
    pub(super) properties: Properties,
    /// The row of its partition key, and the key.
    pub(super) partition: (u16, PartitionKey),
    /// `None` unless the user or the administrator has set one.
    pub(super) traffic_class: Option<u8>,
    /// How much farther it is from this rank's CPUs than the nearest port.
    pub(super) distance: u8,
    /// Its place, by name, among the host's ports that are just as good.
    pub(super) ordinal: u8,
}

/// Devices or ports that have no module, each with its label and the reason.
pub(super) type PassedOver = Vec<(String, String)>;

impl UsablePort {
    /// The port's GID, or on InfiniBand the address of its IPoIB interface.
    pub(super) fn ip_address(&self) -> Option<[u8; 16]> {
        match self.gid.kind {
            GidType::InfiniBand => {
                Interface::address_of_port(self.context.name(), self.port.number)
            }
            _ => Some(self.gid.gid.0),
        }
    }

    /// A socket address as this port reaches it: an IPv6 one is scoped to its interface.
    pub(super) fn socket(&self, ip: [u8; 16]) -> SocketAddr {
        match Ipv6Addr::from(ip).to_canonical() {
            IpAddr::V6(v6) => SocketAddrV6::new(v6, 0, 0, self.gid.interface).into(),
            v4 => SocketAddr::new(v4, 0),
        }
    }

    /// Gives a route its traffic class. One from rdma_cm may have the fabric's already.
    pub(super) fn classify(&self, route: Route) -> Route {
        let is_wanted = self.port.link_layer == LinkLayer::Ethernet && !route.has_traffic_class();
        let class = self.traffic_class.or(is_wanted.then_some(ROCE_TRAFFIC_CLASS));
        class.map_or(route, |class| route.traffic_class(class))
    }

    pub(super) fn name(&self) -> String {
        format!("{}:{}", self.context.name(), self.port.number)
    }
}

pub(super) fn setup_error(cause: String) -> Error {
    Error::Setup { component: "verbs", cause }
}

/// A reason for having no module. It stops the job only if the user asked for a device by name.
pub(super) fn unusable(config: &Config, why: String) -> Error {
    match config.include.first() {
        Some(first) => setup_error(format!("cannot use btl_verbs_if_include ({first}): {why}")),
        None => Error::Unavailable(why),
    }
}

/// Whether the kernel knows of an RDMA port that is up, whatever libibverbs says.
pub(crate) fn has_active_port() -> bool {
    let entries =
        |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut ports = entries("/sys/class/infiniband".into())
        .flat_map(|device: PathBuf| entries(device.join("ports")));
    ports.any(|port| {
        fs::read_to_string(port.join("state")).is_ok_and(|state| state.ends_with(" ACTIVE\n"))
    })
}

/// The ports that can be used, best first.
pub(super) fn usable(
    config: &Config,
    rank: Rank,
    passed_over: &mut PassedOver,
) -> Result<Vec<UsablePort>, Error> {
    let devices = Device::list().map_err(|error| unusable(config, error.to_string()))?;
    if devices.is_empty() {
        return Err(unusable(config, "this machine has no RDMA device".into()));
    }
    let (parameter, named) = match config.include.is_empty() {
        true => ("btl_verbs_if_exclude", &config.exclude),
        false => ("btl_verbs_if_include", &config.include),
    };
    let absent =
        |pattern, present| setup_error(format!("{parameter} names {pattern}, but {present}"));
    let names: Vec<_> = devices.iter().map(Device::name).collect();
    // A file for a whole cluster may exclude devices that only some machines have.
    if let Some(pattern) =
        config.include.iter().find(|pattern| !names.contains(&pattern.device.as_str()))
    {
        return Err(absent(pattern, format!("the devices here are {}", names.join(", "))));
    }

    let (mut found, mut misconfigured) = (Vec::new(), None);
    let left_out = format!("left out by {parameter}");
    let mut pass_over = |name: &str, why: String| passed_over.push((format!("verbs {name}"), why));
    for device in &devices {
        let name = device.name();
        let patterns = || named.iter().filter(|pattern| pattern.device == name);
        // A device that is ruled out is not even opened: it may be ruled out because that hangs.
        let ruled_out = match config.include.is_empty() {
            true => patterns().any(|pattern| pattern.port.is_none()),
            false => patterns().next().is_none(),
        };
        if ruled_out {
            pass_over(name, left_out.clone());
            continue;
        }
        let context = match open(device) {
            Ok(context) => context,
            Err(why) => {
                pass_over(name, why);
                continue;
            }
        };
        let ports = context.limits().ports;
        if let Some(pattern) = config
            .include
            .iter()
            .find(|pattern| pattern.device == name && pattern.port > Some(ports))
        {
            return Err(absent(pattern, format!("the last port of {name} is {ports}")));
        }
        let mut opened = Some(context);
        for number in 1..=ports {
            let label = format!("{name}:{number}");
            if patterns().any(|pattern| pattern.matches(name, number)) == config.include.is_empty()
            {
                pass_over(&label, left_out.clone());
                continue;
            }
            // A context of its own gives each module all of the device's events.
            let context = opened.take().map_or_else(|| open(device), Ok);
            match context
                .map_err(Error::Unavailable)
                .and_then(|context| query_port(config, &context, number))
            {
                Ok(port) => found.push(port),
                Err(Error::Setup { cause, .. }) => {
                    pass_over(&label, cause.clone());
                    misconfigured.get_or_insert(cause);
                }
                Err(error) => pass_over(&label, error.to_string()),
            }
        }
    }
    if let Some(cause) = misconfigured.filter(|_| found.is_empty()) {
        return Err(setup_error(cause));
    }
    sort(&mut found, config.local_rank.unwrap_or(rank.0));
    Ok(found)
}

/// By speed, and then by nearness. The ranks of a host begin in turn with each of the ports that tie.
fn sort(ports: &mut [UsablePort], local_rank: u32) {
    let nearest = ports.iter().map(|port| port.distance).min().unwrap_or(0);
    ports.iter_mut().for_each(|port| port.distance -= nearest);
    let merit = |usable: &UsablePort| {
        let is_ethernet = usable.port.link_layer != LinkLayer::InfiniBand;
        (
            Reverse(usable.properties.bandwidth),
            is_ethernet,
            preference(usable.gid.kind, usable.gid.gid),
            usable.distance,
        )
    };
    // The order of the device list varies.
    ports.sort_by_cached_key(|usable| (merit(usable), usable.name()));
    for equals in ports.chunk_by_mut(|one, other| merit(one) == merit(other)) {
        equals.iter_mut().zip(0..=u8::MAX).for_each(|(port, ordinal)| port.ordinal = ordinal);
        equals.rotate_left(local_rank as usize % equals.len());
    }
}

fn open(device: &Device) -> Result<Context, String> {
    let name = device.name();
    if !device.has_infiniband_transport() {
        return Err(format!("{name} is neither InfiniBand nor RoCE"));
    }
    device.open().map_err(|error| error.to_string())
}

fn query_port(config: &Config, context: &Context, number: u8) -> Result<UsablePort, Error> {
    let name = context.name();
    let unavailable = |error: ironrail_verbs::Error| Error::Unavailable(error.to_string());
    let port = context.port(number).map_err(unavailable)?;
    if !port.is_active {
        return Err(Error::Unavailable(format!("{name}:{number} is {}", port.state)));
    }
    let gids = context.gids(&port).map_err(unavailable)?;
    let gid = match u8::try_from(config.gid_index.get(name, number)) {
        Ok(index) => gids.iter().find(|entry| entry.index == index).ok_or_else(|| {
            let rows: Vec<_> =
                gids.iter().map(|row| format!("{} ({})", row.index, row.gid)).collect();
            setup_error(format!(
                "{name}:{number} has no GID {index}; set btl_verbs_gid_index to one of {}",
                rows.join(", ")
            ))
        })?,
        Err(_) => {
            let wanted = |entry: &&GidEntry| {
                entry.kind == GidType::InfiniBand
                    || config.subnets.is_empty()
                    || config.subnets.iter().any(|subnet| subnet.contains(entry.gid.0))
            };
            let best =
                gids.iter().filter(wanted).min_by_key(|entry| preference(entry.kind, entry.gid));
            best.ok_or_else(|| {
                Error::Unavailable(match gids.is_empty() {
                    true => format!("{name}:{number} has no address"),
                    false => format!("{name}:{number} has no address in btl_verbs_ipaddr_include"),
                })
            })?
        }
    };
    let interface = Interface::with_index(gid.interface);
    let address = Ipv6Addr::from(gid.gid.0);
    let ipv4 = address.to_ipv4_mapped().is_some();
    let subnets = interface.iter().flat_map(Interface::subnets);
    let subnet = subnets.into_iter().find(|subnet| subnet.address == gid.gid.0);
    let routed = config
        .routed
        .get(name, number)
        .unwrap_or_else(|| gid.kind == GidType::RoceV2 && has_gateway(gid.interface, ipv4));
    let wanted = PartitionKey(config.partition_key.get(name, number) as u16);
    let partition =
        PartitionKey::choose(context.partition_keys(&port), wanted).map_err(unavailable)?;
    let partition = partition.ok_or_else(|| match wanted.partition() {
        0 => Error::Unavailable(format!("{name}:{number} is in no partition")),
        wanted => setup_error(format!(
            "{name}:{number} is not in partition {wanted:#06x}, which btl_verbs_pkey names"
        )),
    })?;
    // A RoCE port rounds its speed to one that InfiniBand has.
    let megabits = interface.and_then(|interface| interface.megabits()).or(port.megabits);
    let folder = context.sysfs_folder();
    // NVIDIA's driver shows there what the administrator has set.
    let own_class = || {
        let text = fs::read_to_string(folder.join(format!("tc/{number}/traffic_class"))).ok()?;
        text.lines().next()?.strip_prefix("Global tclass=")?.parse().ok()
    };
    Ok(UsablePort {
        properties: config.properties.get(
            name,
            Some(number),
            megabits.unwrap_or(ASSUMED_BANDWIDTH),
        ),
        partition,
        traffic_class: u8::try_from(config.traffic_class.get(name, number)).ok().or_else(own_class),
        distance: nearness::distance(&folder).unwrap_or(nearness::LOCAL),
        ordinal: 0,
        context: context.clone(),
        // InfiniBand's prefix has 64 bits. So has that of a link-local GID, which an interface may not list.
        prefix: subnet.map_or(if ipv4 { 128 } else { 64 }, |subnet| subnet.prefix),
        routed: routed && gid.kind == GidType::RoceV2 && !address.is_unicast_link_local(),
        port,
        gid: *gid,
    })
}

/// Lower is better. On InfiniBand all tie, so the first row, which is the port's own, is taken.
fn preference(kind: GidType, gid: Gid) -> (bool, u8) {
    let address = Ipv6Addr::from(gid.0);
    let scope = match address.to_ipv4_mapped() {
        _ if kind == GidType::InfiniBand => 0,
        Some(v4) if v4.is_link_local() => 2,
        Some(_) => 0,
        None if address.is_unicast_link_local() => 3,
        None => 1,
    };
    (kind != GidType::RoceV2, scope)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roce_v2_and_routable_addresses_are_preferred() {
        let best_first = [
            (GidType::RoceV2, "::ffff:10.0.0.1"),
            (GidType::RoceV2, "2001:db8::1"),
            (GidType::RoceV2, "::ffff:169.254.0.1"),
            (GidType::RoceV2, "fe80::1"),
            (GidType::RoceV1, "::ffff:10.0.0.1"),
        ];
        let ranks = best_first
            .map(|(kind, text)| preference(kind, Gid(text.parse::<Ipv6Addr>().unwrap().octets())));
        assert!(ranks.is_sorted_by(|a, b| a < b));
    }
}
