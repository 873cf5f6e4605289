//! Finds a host's ports, and describes them for the report.

use std::collections::HashMap;

use ironrail_btl::{Config, Transports};
use ironrail_mca::{Registry, Settings};
use ironrail_rte::{Rank, host_name};

use super::port::Port;
use crate::bench::error::Result;

/// A rank has at most so many modules.
const MOST_PORTS: u32 = 64;

#[derive(Default)]
pub(super) struct Host {
    pub(super) rank: Rank,
    pub(super) name: String,
    /// Equal for the ranks of one host.
    pub(super) locality: Vec<u8>,
    /// Each port's label, such as `verbs mlx5_0:1`, and its nominal speed in Mb/s.
    pub(super) ports: Vec<(String, u32)>,
    /// Each component or port that a job would not use, with the reason.
    pub(super) passed_over: Vec<(String, String)>,
    /// What should have opened, and did not.
    pub(super) errors: Vec<String>,
}

/// `verbs` or `tcp`, from a port's label.
pub(super) fn component(label: &str) -> &str {
    label.split(' ').next().unwrap_or(label)
}

impl Host {
    /// Opens each port that a job would open, loopback aside.
    pub(super) fn open(settings: &Settings, rank: Rank) -> (Self, Vec<Port>) {
        let config = Config::resolve(&mut Registry::new(settings.clone()));
        let mut host =
            Self { rank, name: host_name(), locality: config.locality(), ..Self::default() };
        let is_network = |label: &str| ["verbs", "tcp"].contains(&component(label));
        let mut found = Vec::new();
        match Transports::open(&config, rank) {
            Ok(all) => {
                found.extend(all.modules().filter(|it| is_network(it.component)).cloned());
                let passed_over = all.passed_over().filter(|(label, _)| is_network(label));
                host.passed_over.extend(passed_over.map(|(label, why)| (label.into(), why.into())));
            }
            Err(error) => host.errors.push(error.to_string()),
        }
        found.sort_by_key(|module| (std::cmp::Reverse(module.exclusivity), module.label()));
        let mut ports = Vec::new();
        for module in found {
            let id = Rank(rank.0 * MOST_PORTS + ports.len() as u32);
            match Port::open(settings, &module, id) {
                Ok(None) => {}
                Ok(Some(port)) => {
                    host.ports.push((module.label(), module.bandwidth));
                    ports.push(port);
                }
                Err(error) => host.errors.push(format!("{}: {error}", module.label())),
            }
        }
        (host, ports)
    }

    /// Adds its rank to each name that several hosts have.
    pub(super) fn tell_apart(hosts: &mut [Self]) {
        let mut counts = HashMap::<_, usize>::new();
        hosts.iter().for_each(|host| *counts.entry(host.name.clone()).or_default() += 1);
        for host in hosts.iter_mut().filter(|host| counts[&host.name] > 1) {
            host.name += &format!(" (rank {})", host.rank);
        }
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let Self { name, locality, ports, passed_over, errors, .. } = self;
        Ok(serde_json::to_vec(&(name, locality, ports, passed_over, errors))?)
    }

    pub(super) fn decode(rank: Rank, bytes: &[u8]) -> Result<Self> {
        let (name, locality, ports, passed_over, errors) = serde_json::from_slice(bytes)?;
        Ok(Self { rank, name, locality, ports, passed_over, errors })
    }
}
