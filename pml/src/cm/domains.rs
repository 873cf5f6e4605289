//! Chooses the domain, which is the adapter or interface, on which a rank opens its one endpoint.
//!
//! All endpoints must reach each other. So every rank first takes the same network, that of the fastest domain. Of that
//! network's fastest domains it takes one of the nearest, which the ranks of a host share in turn.

use std::cmp::Reverse;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use if_addrs::IfAddr;

/// The loopback interface, as the providers over IP name it.
pub(super) const LOOPBACK: &str = "lo";

#[derive(Clone, Debug, Default)]
pub(super) struct Domain {
    pub(super) name: String,
    /// Equal for domains that reach each other: libfabric's name of the fabric, and any IP subnet.
    network: (String, Option<(u128, u8)>),
    /// Whether it is one device. Otherwise the provider chooses among its devices by itself.
    is_device: bool,
    /// What follows the device's name. `mlx5_0` and `mlx5_0-xrc` are one device, but cannot talk to each other.
    protocol: String,
    megabits: Option<u32>,
    /// The NUMA distance from this rank's CPUs.
    distance: Option<u8>,
}

/// The leading bits of an address of this host, and their count.
fn subnet(address: IpAddr) -> Option<(u128, u8)> {
    let interface = if_addrs::get_if_addrs().ok()?.into_iter().find(|it| it.ip() == address)?;
    Some(match interface.addr {
        IfAddr::V4(own) => ((own.ip & own.netmask).to_bits().into(), own.prefixlen),
        IfAddr::V6(own) => ((own.ip & own.netmask).to_bits(), own.prefixlen),
    })
}

/// A domain's folder under `classes`. Providers add a suffix to some devices' names, as in `rdmap0s6-rdm`.
fn device(classes: &Path, domain: &str) -> Option<PathBuf> {
    let names = [domain, domain.rsplit_once('-').map_or(domain, |parts| parts.0)];
    let under = |name| ["infiniband", "cxi", "net"].map(|class| classes.join(class).join(name));
    names.into_iter().flat_map(under).find(|folder| !domain.is_empty() && folder.is_dir())
}

/// In Mb/s. A virtual interface, such as a bridge, claims a speed that says nothing.
fn speed(device: &Path) -> Option<u32> {
    let first_number =
        |file: PathBuf| fs::read_to_string(file).ok()?.split(['.', ' ', '\n']).next()?.parse().ok();
    let ports = fs::read_dir(device.join("ports")).into_iter().flatten().flatten();
    let gigabits: Option<u32> =
        ports.filter_map(|port| first_number(port.path().join("rate"))).max();
    gigabits
        .map(|rate| rate.saturating_mul(1000))
        .or_else(|| first_number(device.join("speed")).filter(|_| device.join("device").exists()))
}

impl Domain {
    /// Adds what `/sys/class` knows to what libfabric has said.
    pub(super) fn new(name: String, fabric: String, address: Option<IpAddr>) -> Self {
        Self::under(Path::new("/sys/class"), name, (fabric, address.and_then(subnet)))
    }

    fn under(classes: &Path, name: String, network: (String, Option<(u128, u8)>)) -> Self {
        let device = device(classes, &name);
        let suffix = device.as_ref().and_then(|it| name.strip_prefix(it.file_name()?.to_str()?));
        Self {
            protocol: suffix.unwrap_or_default().into(),
            name,
            network,
            is_device: device.is_some(),
            megabits: device.as_deref().and_then(speed),
            distance: device.as_deref().and_then(ironrail_btl::numa_distance),
        }
    }
}

/// Picks one of a provider's domains, which are in its own order. Returns the index, and a line on each domain.
pub(super) fn choose(domains: &[Domain], local_rank: u32) -> (usize, Vec<String>) {
    let first = &domains[0];
    // An unknown speed may be the highest.
    let fastest = domains.iter().min_by_key(|domain| Reverse(first.megabits.and(domain.megabits)));
    let fastest = fastest.unwrap_or(first);
    let flaw = |domain: &Domain| match domain {
        _ if !first.is_device && domain.name != first.name => Some("the provider chooses a device"),
        _ if first.is_device && !domain.is_device => Some("it is not one device"),
        _ if domain.protocol != fastest.protocol => Some("it has another protocol"),
        _ if fastest.megabits.is_some() && domain.megabits < fastest.megabits => {
            Some("another is faster")
        }
        _ if domain.network != fastest.network => Some("it is on another network"),
        _ => None,
    };
    let fit: Vec<_> = (0..domains.len()).filter(|&at| flaw(&domains[at]).is_none()).collect();
    let distance = |&at: &usize| domains[at].distance.unwrap_or(u8::MAX);
    let least = fit.iter().map(distance).min();
    let nearest: Vec<_> = fit.iter().copied().filter(|at| Some(distance(at)) == least).collect();
    // Where ranks go to the packages in turn, those of one package have numbers with the same remainder.
    let turn = local_rank as usize + local_rank as usize / fit.len();
    let chosen = nearest[turn % nearest.len()];
    let line = |(at, domain): (usize, &Domain)| {
        let speed = domain.megabits.map_or("unknown speed".into(), |it| format!("{it} Mb/s"));
        let distance = domain.distance.map_or(String::new(), |it| format!(", NUMA distance {it}"));
        let (word, why) = match flaw(domain) {
            Some(flaw) => ("not domain", flaw),
            None if !nearest.contains(&at) => {
                ("not domain", "another is nearer to the rank's CPUs")
            }
            None if nearest.len() > 1 => ("domain", "the host's ranks take these in turn"),
            None => ("domain", "no other is as good"),
        };
        format!("{word} {} ({speed}{distance}): {why}", domain.name)
    };
    (chosen, domains.iter().enumerate().map(line).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each has its network, its gigabits or 0, and its distance.
    fn domains(all: &[(&str, u32, u8)]) -> Vec<Domain> {
        let domain = |(at, &(network, gigabits, distance)): (usize, &(&str, u32, u8))| Domain {
            name: format!("d{at}"),
            network: (network.into(), None),
            is_device: true,
            protocol: String::new(),
            megabits: (gigabits > 0).then_some(1000 * gigabits),
            distance: Some(distance),
        };
        all.iter().enumerate().map(domain).collect()
    }

    fn taken(domains: &[Domain], ranks: &[u32]) -> Vec<usize> {
        ranks.iter().map(|&rank| choose(domains, rank).0).collect()
    }

    #[test]
    fn ranks_share_the_nearest_of_the_fastest_on_one_network() {
        let four = domains(&[("a", 0, 32), ("a", 0, 32), ("a", 0, 10), ("a", 0, 10)]);
        assert_eq!(taken(&four, &[0, 1, 2, 3]), [2, 3, 2, 3]);
        assert_eq!(taken(&four, &[1, 3, 5, 7]), [3, 3, 2, 2]);
        let mixed = domains(&[("a", 25, 10), ("b", 200, 32), ("c", 200, 10), ("b", 100, 10)]);
        assert_eq!(taken(&mixed, &[0, 1, 2]), [1; 3]);
        assert_eq!(taken(&domains(&[("a", 0, 10), ("b", 1, 10)]), &[0, 1]), [0; 2]);
    }

    #[test]
    fn a_provider_that_chooses_by_itself_is_left_to_it() {
        let mut all = domains(&[("a", 0, 32), ("a", 100, 10)]);
        all[0].is_device = false;
        assert_eq!(taken(&all, &[0, 1]), [0; 2]);
    }

    #[test]
    fn all_ranks_keep_to_the_protocol_that_the_provider_lists_first() {
        let classes = tempfile::tempdir().unwrap();
        for device in ["infiniband/mlx5_0", "infiniband/mlx5_1"] {
            fs::create_dir_all(classes.path().join(device)).unwrap();
        }
        for names in [
            ["mlx5_0", "mlx5_0-xrc", "mlx5_1", "mlx5_1-xrc"],
            ["mlx5_0-xrc", "mlx5_0", "mlx5_1-xrc", "mlx5_1"],
        ] {
            let all =
                names.map(|name| Domain::under(classes.path(), name.into(), Default::default()));
            assert_eq!(taken(&all, &[0, 1, 2, 3]), [0, 2, 2, 0]);
        }
    }

    #[test]
    fn speeds_are_read_from_adapters_and_physical_interfaces() {
        let classes = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("infiniband/rdmap0s6/ports/1/rate", "100 Gb/sec (4X EDR)\n"),
            ("net/eth0/speed", "25000\n"),
            ("net/eth0/device/numa_node", "0\n"),
            ("net/br-1/speed", "10000\n"),
        ] {
            let file = classes.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let found = ["rdmap0s6-rdm", "eth0", "br-1", "psm2"]
            .map(|name| device(classes.path(), name).map(|folder| speed(&folder)));
        assert_eq!(found, [Some(Some(100_000)), Some(Some(25_000)), Some(None), None]);
    }
}
