//! `ironrail bench --check`: tests the links between the ports of a job's hosts.
//!
//! ```text
//! all ranks:   put host and addresses | fence | rank 0 picks a rank of each host | fence
//! each round:  connect to one peer | fence | the first of the two tests, the second answers | fence
//! all ranks:   put results | fence | rank 0 judges them
//! ```
//!
//! Only the tests use the network. All else goes through the launcher, so no dead link can hold up the report.

mod host;
mod link;
mod polling;
mod port;
mod probe;
mod report;
mod round;
mod schedule;
mod verdict;

use std::collections::HashSet;
use std::time::Duration;

use clap::Args;
use ironrail_mca::{Registry, Settings};
use ironrail_rte::{Rank, Rte};

use self::host::Host;
use self::link::Link;
use self::port::{Port, PortAddress};
use self::round::Round;
use self::schedule::Schedule;
use self::verdict::Verdict;
use super::error::Result;
use super::report::Format;
use crate::diagnostics::print_message;

const HOST: &str = "check-host";
const ADDRESSES: &str = "check-addresses";
const TESTERS: &str = "check-testers";
const LINKS: &str = "check-links";

#[derive(Args)]
#[group(id = "check_options")]
#[command(next_help_heading = "Options of --check")]
pub(super) struct Options {
    /// How many other hosts each host is tested against, or `all`
    #[arg(long, value_name = "N", default_value = "32", value_parser = peers, requires = "check")]
    peers: usize,

    /// How long a link may stay silent
    #[arg(long, value_name = "SECONDS", default_value = "5", requires = "check")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,

    /// A link is bad if it is this many times slower than others of its kind
    #[arg(long, value_name = "FACTOR", default_value = "3", value_parser = factor)]
    #[arg(requires = "check")]
    tolerance: f64,
}

fn peers(text: &str) -> std::result::Result<usize, &'static str> {
    let count = if text == "all" { Some(usize::MAX) } else { text.parse().ok() };
    count.filter(|&count| count > 0).ok_or("expected a number from 1, or `all`")
}

fn factor(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|&factor| factor > 1.0).ok_or("expected a number above 1")
}

impl Options {
    /// The command line that gives these options.
    pub(super) fn arguments(&self) -> [String; 4] {
        let Self { peers, wait, tolerance } = self;
        [
            "--check".into(),
            format!("--peers={peers}"),
            format!("--wait={wait}"),
            format!("--tolerance={tolerance}"),
        ]
    }
}

/// Runs as one rank of a job. Rank 0 reports, and its status is 1 if there is a fault.
pub(super) fn main(options: &super::Options) -> Result<u8> {
    let settings = options.parameters.settings()?;
    let rte = ironrail_rte::Config::resolve(&mut Registry::new(settings.clone())).open()?;
    if rte.rank() == Rank(0) {
        let mut registry = Registry::new(settings.clone());
        ironrail_core::Config::resolve(&mut registry);
        registry.check()?;
    }
    if rte.size() == 1 {
        rte.finalize()?;
        return Err("bench needs two ranks; use -n 2, or no launcher".into());
    }
    // Others may be waiting for this rank, so only an abort is sure to end the job.
    let is_good = check(&*rte, &settings, options).unwrap_or_else(|error| {
        print_message(error);
        rte.abort(1)
    });
    rte.leave(None)?;
    rte.finalize()?;
    Ok((!is_good).into())
}

fn check(rte: &dyn Rte, settings: &Settings, options: &super::Options) -> Result<bool> {
    let (host, mut ports) = Host::open(settings, rte.rank());
    let addresses: Vec<_> = ports.iter_mut().map(Port::address).collect();
    rte.put(HOST, &host.encode()?)?;
    rte.put(ADDRESSES, &PortAddress::encode(&addresses)?)?;
    rte.fence()?;
    let mut hosts = Vec::new();
    if rte.rank() == Rank(0) {
        hosts = one_rank_of_each_host(rte)?;
        let ranks: Vec<_> = hosts.iter().map(|host| host.rank.0).collect();
        rte.put(TESTERS, &serde_json::to_vec(&ranks)?)?;
    }
    rte.fence()?;
    let testers: Vec<u32> = serde_json::from_slice(&rte.get(Rank(0), TESTERS)?)?;
    let place = testers.iter().position(|&rank| Rank(rank) == rte.rank());
    if place.is_none() {
        ports.clear();
    }

    let schedule = Schedule::new(testers.len(), options.check_options.peers);
    let wait = Duration::from_secs(options.check_options.wait);
    let mut links = Vec::new();
    for number in 0..schedule.rounds() {
        let mut round = Round::new(&mut ports, wait);
        if let Some(own) = place
            && let Some(peer) = schedule.partner(number, own)
        {
            let theirs = PortAddress::decode(&rte.get(Rank(testers[peer]), ADDRESSES)?)?;
            round.connect([own, peer], theirs);
        }
        links.extend(round.run(rte)?);
        if options.progress && rte.rank() == Rank(0) {
            print_message(format_args!("round {} of {}", number + 1, schedule.rounds()));
        }
    }
    rte.put(LINKS, &Link::encode(&links)?)?;
    rte.fence()?;
    if rte.rank() != Rank(0) {
        return Ok(true);
    }
    judge(rte, &hosts, &schedule, options.check_options.tolerance, options.format)
}

/// Ranks of one host count as two if they have different ports, or if the job has no other host.
fn one_rank_of_each_host(rte: &dyn Rte) -> Result<Vec<Host>> {
    let read = |rank| Host::decode(Rank(rank), &rte.get(Rank(rank), HOST)?);
    let (mut hosts, mut seen) = (Vec::new(), HashSet::new());
    for rank in 0..rte.size() {
        let host = read(rank)?;
        if seen.insert((host.locality.clone(), host.ports.clone())) {
            hosts.push(host);
        }
    }
    if hosts.len() == 1 {
        hosts.push(read(1)?);
    }
    Host::tell_apart(&mut hosts);
    Ok(hosts)
}

fn judge(
    rte: &dyn Rte,
    hosts: &[Host],
    schedule: &Schedule,
    tolerance: f64,
    format: Format,
) -> Result<bool> {
    let mut links = Vec::new();
    for host in hosts {
        links.extend(Link::decode(&rte.get(host.rank, LINKS)?)?);
    }
    let verdict = Verdict::new(hosts, Link::merge(links), schedule, tolerance);
    super::report::print(&report::text(&verdict, schedule, format))?;
    Ok(verdict.faults.is_empty())
}
