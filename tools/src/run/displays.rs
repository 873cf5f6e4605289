//! What the launcher prints before a job starts, if asked.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::{fs, process};

use super::failure::Failure;
use super::hosts::mapping::Layout;
use super::job::Displays;
use super::placement::policy::Policy;
use super::placement::{Machine, describe};

fn map(layout: &Layout, machine: &Machine, policy: &Policy) -> Result<String, String> {
    let mut text = String::new();
    for (host, ranks) in &layout.hosts {
        let _ = writeln!(text, "host {host}");
        let places = match machine.place_all(policy, ranks) {
            Ok(places) => places,
            Err(why) if host.is_here() => {
                return Err(format!("cannot place the ranks on {host}: {why}"));
            }
            Err(why) => {
                let ranks = Vec::from_iter(ranks.iter().map(|local| local.rank));
                let _ = writeln!(
                    text,
                    "  ranks {}, which would not fit a host like this one: {why}",
                    describe(&ranks)
                );
                continue;
            }
        };
        for (local, cpus) in ranks.iter().zip(places) {
            let place = cpus.map_or("not bound".into(), |cpus| {
                format!("{} CPUs {}", machine.draw(&cpus), describe(&cpus))
            });
            let _ = writeln!(text, "  rank {:<4} {place}", local.rank);
        }
    }
    Ok(text)
}

pub(super) fn print(
    displays: &Displays,
    layout: &Layout,
    machine: &Machine,
    policy: &Policy,
) -> Result<(), Failure> {
    let mut text = String::new();
    for entry in layout.usable_hosts.iter().filter(|_| displays.allocation) {
        let _ = writeln!(text, "{} slots={}", entry.host, entry.slots());
    }
    if displays.map {
        text += &map(layout, machine, policy).map_err(|why| Failure::new(1, why))?;
    }
    io::stdout().write_all(text.as_bytes())?;
    let line = format!("{}\n", process::id());
    match &displays.pid {
        None => Ok(()),
        Some(path) if path.as_os_str() == "-" => Ok(io::stdout().write_all(line.as_bytes())?),
        Some(path) if path.as_os_str() == "+" => Ok(io::stderr().write_all(line.as_bytes())?),
        Some(path) => fs::write(path, line)
            .map_err(|error| Failure::new(1, format!("cannot write {}: {error}", path.display()))),
    }
}
