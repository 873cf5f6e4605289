//! Tells the user what carried the traffic, and which settings had no effect.

use ironrail_btl::{Properties, Transports};
use ironrail_mca::{PriorityStatus, Registry};
use ironrail_pml::{Pml, Protocol, RailReport, Selection};
use ironrail_rte::Rank;

/// A file may have thousands, which nobody would read.
const MOST_DEVICE_SETTINGS: usize = 50;

fn describe(rail: &RailReport) -> String {
    let mut facts = Vec::new();
    if rail.is_primary {
        facts.push("takes small messages".to_owned());
    }
    if let Some(round_trip) = rail.round_trip {
        let tenths = (round_trip.as_nanos() + 50) / 100;
        facts.push(format!("round trip {}.{} us", tenths / 10, tenths % 10));
    }
    let used = rail.counters.used();
    facts.extend(used.map(|(protocol, tally)| {
        format!("{protocol} {} messages {} bytes", tally.messages, tally.bytes)
    }));
    if rail.counters.used().any(|(protocol, _)| matches!(protocol, Protocol::Get | Protocol::Put)) {
        facts.push(format!("unaligned {}", rail.counters.unaligned()));
    }
    if facts.is_empty() { "unused".to_owned() } else { facts.join("; ") }
}

/// What `mpi_report` prints: a line for each rail to each peer, and for each module, device or component that is not used.
pub(crate) fn text(pml: &mut Pml) -> String {
    let rails = pml.report();
    let transports = pml.transports();
    let mut lines: Vec<_> = rails
        .iter()
        .map(|rail| format!("peer {} by {}: {}", rail.peer, rail.label, describe(rail)))
        .collect();
    let is_unused =
        |(_, module): &(_, &Properties)| rails.iter().all(|rail| rail.label != module.label());
    for (index, module) in transports.modules().enumerate().filter(is_unused) {
        let (label, exclusivity) = (module.label(), module.exclusivity);
        if rails.iter().any(|rail| rail.label.starts_with("cm ")) {
            lines.push(format!("passed over {label}: pml cm carries the messages"));
            continue;
        }
        if let Some(why) = transports.why_left_out(index) {
            lines.push(format!("passed over {label}: {why}"));
            continue;
        }
        lines.push(format!("passed over {label}: it reaches no peer in use, or its exclusivity of {exclusivity} is not the highest"));
    }
    lines.extend(transports.passed_over().map(|(name, why)| format!("passed over {name}: {why}")));
    lines.iter().map(|line| format!("ironrail: rank {}: {line}\n", transports.rank())).collect()
}

/// A note if messages to a peer go by TCP although this host has an RDMA adapter.
pub(crate) fn only_tcp(pml: &Pml, peer: Rank, address: &[u8]) -> Option<String> {
    let is_on_fabric = Transports::advertised(address, "cm").is_some();
    let why = pml.transports().why_only_tcp(peer, address).filter(|_| !is_on_fabric)?;
    Some(format!(
        "ironrail: note: the job uses TCP, although rank 0's host has an RDMA adapter: {why} (--mca btl ^verbs silences this)\n"
    ))
}

/// The parameters of a component that the user has set, other than its priority.
fn set_for<'a>(registry: &'a Registry, framework: &str, component: &str) -> Vec<&'a str> {
    let own = registry
        .parameters()
        .chain(registry.device_settings().map(|(_, set)| set).take(MOST_DEVICE_SETTINGS))
        .filter(|parameter| parameter.framework == framework && parameter.component == component);
    own.filter(|parameter| parameter.is_set_by_name() && !parameter.name.ends_with("_priority"))
        .map(|parameter| parameter.name.as_str())
        .collect()
}

/// A note on the settings that name a device or port which a transport in use has not opened.
fn idle_devices(registry: &Registry, transports: &Transports, component: &str) -> String {
    let modules = transports.modules().filter(|module| module.component == component);
    let opened: Vec<_> = modules.filter_map(|module| module.device.as_deref()).collect();
    let is_open = |named: &str| {
        opened.iter().any(|&port| {
            port == named || port.rsplit_once(':').is_some_and(|(device, _)| device == named)
        })
    };
    let idle = registry.device_settings().filter(|(device, set)| {
        set.framework == "btl" && set.component == component && !is_open(device)
    });
    let names: Vec<_> = idle.take(MOST_DEVICE_SETTINGS).map(|(_, set)| set.name.as_str()).collect();
    if names.is_empty() {
        return String::new();
    }
    format!(
        "ironrail: note: btl {component} uses only {} at rank 0, so these have no effect there: {}\n",
        opened.join(", "),
        names.join(", ")
    )
}

/// A note for each component that has settings of its own but is not in use.
pub(crate) fn idle_settings(
    registry: &Registry,
    transports: &Transports,
    pml: &Selection,
) -> String {
    let mut notes: String =
        pml.notes(registry).iter().map(|note| format!("ironrail: note: {note}\n")).collect();
    for framework in
        registry.frameworks().map(|framework| &framework.name).filter(|name| *name != "pml")
    {
        for (name, standing) in registry.ranking(framework) {
            let set = set_for(registry, framework, name).join(", ");
            if !matches!(standing, PriorityStatus::Priority(_)) && !set.is_empty() {
                notes += &format!(
                    "ironrail: note: {framework} {name} is not in use, so these have no effect: {set}\n"
                );
            }
        }
    }
    for component in registry
        .frameworks()
        .filter(|framework| framework.name == "btl")
        .flat_map(|btl| &btl.components)
    {
        let name = component.name.as_str();
        let set = set_for(registry, "btl", name);
        if transports.modules().any(|module| module.component == name) {
            notes += &idle_devices(registry, transports, name);
            continue;
        }
        if set.is_empty() {
            continue;
        }
        // The last reason is that of the device that came nearest to being used.
        let reason = transports
            .passed_over()
            .filter(|(label, _)| label.split(' ').next() == Some(name))
            .last();
        let why = reason.map_or(String::new(), |(_, why)| format!(" ({why})"));
        notes += &format!(
            "ironrail: note: btl {name} is not in use{why}, so these have no effect: {}",
            set.join(", ")
        );
        if set.iter().any(|parameter| parameter.ends_with("eager_limit")) {
            notes += "; btl_eager_limit sets the limit for every transport";
        }
        notes.push('\n');
    }
    notes
}
