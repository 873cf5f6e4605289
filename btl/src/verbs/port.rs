//! Chooses the port to use, and its GID.

use std::cmp::Reverse;
use std::fmt;
use std::net::Ipv6Addr;

use ironrail_verbs::{Context, Device, Gid, GidEntry, GidType, LinkLayer, Port};

use super::Config;
use crate::Error;

/// A device, or one port of it, as a user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    device: String,
    port: Option<u8>,
}

impl Pattern {
    pub(super) fn list(text: &str) -> Result<Vec<Self>, String> {
        let parse = |word: &str| {
            let (device, port) = match word.split_once(':') {
                Some((device, port)) => (device, Some(port.parse().ok().filter(|&port| port > 0)?)),
                None => (word, None),
            };
            let device = device.to_owned();
            (!device.is_empty()).then_some(Self { device, port })
        };
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let patterns: Option<_> = words.map(parse).collect();
        patterns.ok_or_else(|| "expected a list of DEVICE or DEVICE:PORT, with ports from 1".into())
    }

    fn matches(&self, device: &str, port: u8) -> bool {
        self.device == device && self.port.is_none_or(|own| own == port)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.device),
            None => f.write_str(&self.device),
        }
    }
}

/// A port that a module can run on.
pub(super) struct Usable {
    pub(super) context: Context,
    pub(super) port: Port,
    pub(super) gid: GidEntry,
}

impl Usable {
    pub(super) fn name(&self) -> String {
        format!("{}:{}", self.context.name(), self.port.number)
    }
}

pub(super) fn setup_error(cause: String) -> Error {
    Error::Setup {
        component: "verbs",
        cause,
    }
}

/// A reason for having no module. It stops the job only if the user asked for a device by name.
pub(super) fn unusable(config: &Config, why: String) -> Error {
    match config.include.first() {
        Some(first) => setup_error(format!("cannot use btl_verbs_if_include ({first}): {why}")),
        None => Error::Unavailable(why),
    }
}

/// The ports that can be used, fastest first. There is at least one.
pub(super) fn usable(config: &Config) -> Result<Vec<Usable>, Error> {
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
    if let Some(pattern) = named
        .iter()
        .find(|pattern| !names.contains(&pattern.device.as_str()))
    {
        return Err(absent(
            pattern,
            format!("the devices here are {}", names.join(", ")),
        ));
    }

    let (mut found, mut reasons, mut misconfigured) = (Vec::new(), Vec::new(), None);
    for device in &devices {
        let name = device.name();
        let patterns = || named.iter().filter(|pattern| pattern.device == name);
        // A device that is ruled out is not even opened: it may be ruled out because that hangs.
        let ruled_out = match config.include.is_empty() {
            true => patterns().any(|pattern| pattern.port.is_none()),
            false => patterns().next().is_none(),
        };
        if ruled_out {
            continue;
        }
        let context = match open(device) {
            Ok(context) => context,
            Err(why) => {
                reasons.push(why);
                continue;
            }
        };
        let ports = context.limits().ports;
        if let Some(pattern) = patterns().find(|pattern| pattern.port > Some(ports)) {
            return Err(absent(
                pattern,
                format!("the last port of {name} is {ports}"),
            ));
        }
        for number in 1..=ports {
            let is_named = patterns().any(|pattern| pattern.matches(name, number));
            if is_named != config.include.is_empty() {
                match examine(config, &context, number) {
                    Ok(port) => found.push(port),
                    Err(Error::Unavailable(why)) => reasons.push(why),
                    Err(error) => misconfigured = misconfigured.or(Some(error)),
                }
            }
        }
    }
    if found.is_empty() {
        let why = match reasons.is_empty() {
            true => format!("{parameter} leaves no port"),
            false => reasons.join(", "),
        };
        return Err(misconfigured.unwrap_or_else(|| unusable(config, why)));
    }
    // The order of the list varies, and ranks on like machines should choose alike.
    found.sort_by_cached_key(|usable| {
        let port = &usable.port;
        (
            Reverse(port.megabits),
            port.link_layer != LinkLayer::InfiniBand,
            usable.name(),
        )
    });
    Ok(found)
}

fn open(device: &Device) -> Result<Context, String> {
    let name = device.name();
    if !device.has_infiniband_transport() {
        return Err(format!("{name} is neither InfiniBand nor RoCE"));
    }
    let context = device.open().map_err(|error| error.to_string())?;
    match context.limits().shared_queue_depth {
        0 => Err(format!("{name} has no shared receive queues")),
        _ => Ok(context),
    }
}

fn examine(config: &Config, context: &Context, number: u8) -> Result<Usable, Error> {
    let name = context.name();
    let unavailable = |error: ironrail_verbs::Error| Error::Unavailable(error.to_string());
    let port = context.port(number).map_err(unavailable)?;
    if !port.is_active {
        return Err(Error::Unavailable(format!(
            "{name}:{number} is {}",
            port.state
        )));
    }
    let gids = context.gids(&port).map_err(unavailable)?;
    let gid = match u8::try_from(config.gid_index.get(name, number)) {
        Ok(index) => gids
            .iter()
            .find(|entry| entry.index == index)
            .ok_or_else(|| {
                let rows: Vec<_> = gids
                    .iter()
                    .map(|row| format!("{} ({})", row.index, row.gid))
                    .collect();
                setup_error(format!(
                    "{name}:{number} has no GID {index}; set btl_verbs_gid_index to one of {}",
                    rows.join(", ")
                ))
            })?,
        Err(_) => (gids
            .iter()
            .min_by_key(|entry| preference(entry.kind, entry.gid)))
        .ok_or_else(|| Error::Unavailable(format!("{name}:{number} has no address")))?,
    };
    Ok(Usable {
        context: context.clone(),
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

    #[test]
    fn patterns_name_devices_or_ports() {
        let patterns = Pattern::list("mlx5_0, mlx5_1:2").unwrap();
        assert!(patterns[0].matches("mlx5_0", 2) && patterns[1].matches("mlx5_1", 2));
        assert!(!patterns[0].matches("mlx5_01", 1) && !patterns[1].matches("mlx5_1", 1));
        for bad in [":1", "a:", "a:0", "a:256", "a:1:2"] {
            assert!(Pattern::list(bad).is_err(), "{bad}");
        }
    }
}
