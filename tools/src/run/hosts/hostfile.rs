//! Lists of hosts with their slots, from `--host` and `--hostfile`.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv6Addr;

use super::file::{self, LineErrors};
use super::host::Host;
use super::ranges::{self, MOST_HOSTS};
use super::values::{parse_count, quote};
use crate::diagnostics::print_warning;

/// A host, and how many ranks it is to take.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) struct HostSlots {
    pub(in crate::run) host: Host,
    /// `None` if it was named once and without a number.
    pub(super) slots: Option<u32>,
    pub(super) max_slots: Option<u32>,
}

/// A host with no slots takes no ranks.
fn parse_slots(text: &str) -> Result<u32, String> {
    if text == "0" { Ok(0) } else { parse_count(text) }
}

impl HostSlots {
    /// Reads `HOST` or `HOST:SLOTS`.
    pub(super) fn parse(word: &str) -> Result<Self, String> {
        let is_address = word.ends_with(']')
            || word.rsplit('@').next().is_some_and(|name| name.parse::<Ipv6Addr>().is_ok());
        let (host, slots) = match word.rsplit_once(':') {
            Some((host, slots)) if !is_address => (host, Some(parse_slots(slots)?)),
            _ => (word, None),
        };
        Ok(Self { host: Host::parse(host)?, slots, max_slots: None })
    }

    pub(super) fn new(host: Host, slots: u32) -> Self {
        Self { host, slots: Some(slots), max_slots: None }
    }

    pub(in crate::run) fn slots(&self) -> u32 {
        self.slots.unwrap_or(1)
    }
}

/// Adds up the entries of a host that is named more than once.
pub(super) fn merge(entries: impl IntoIterator<Item = HostSlots>) -> Vec<HostSlots> {
    let (mut merged, mut host_indices) = (Vec::<HostSlots>::new(), HashMap::new());
    for entry in entries {
        let place = *host_indices.entry(entry.host.clone()).or_insert(merged.len());
        let Some(first) = merged.get_mut(place) else {
            merged.push(entry);
            continue;
        };
        if first.max_slots.or(entry.max_slots).is_some() {
            let most = |entry: &HostSlots| entry.max_slots.unwrap_or(entry.slots());
            first.max_slots = Some(most(first).saturating_add(most(&entry)));
        }
        first.slots = Some(first.slots().saturating_add(entry.slots()));
    }
    merged
}

/// Gives the hosts that a word stands for.
pub(super) type Read<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<HostSlots>, String>;

fn plain(word: &str) -> Result<Vec<HostSlots>, String> {
    Ok(vec![HostSlots::parse(word)?])
}

/// Reads hosts with commas between them.
pub(super) fn parse_list(text: &str) -> Result<Vec<HostSlots>, String> {
    parse_list_with(text, &mut plain)
}

pub(super) fn parse_list_with(text: &str, read: Read) -> Result<Vec<HostSlots>, String> {
    let (mut entries, mut room) = (Vec::new(), MOST_HOSTS);
    for item in ranges::items(text.trim_end_matches(',')) {
        for word in ranges::expand(item.trim(), room)? {
            room = room.saturating_sub(1);
            entries.extend(read(&word)?);
        }
    }
    Ok(entries)
}

/// Applies what follows a host on its line.
fn with_settings(
    mut entry: HostSlots,
    settings: &[&str],
    ignored: &mut BTreeSet<String>,
) -> Result<HostSlots, String> {
    let settings = match settings {
        // Grid Engine's: the slots, the queue and the processors.
        [slots, ..] if slots.bytes().all(|byte| byte.is_ascii_digit()) && entry.slots.is_none() => {
            entry.slots = Some(parse_slots(slots)?);
            &[]
        }
        _ => settings,
    };
    for setting in settings {
        let (key, value) = setting.split_once('=').unwrap_or_default();
        let field = match key.to_ascii_lowercase().as_str() {
            "slots" | "cpu" | "count" => &mut entry.slots,
            "max_slots" | "max-slots" | "slots_max" | "slots-max" => &mut entry.max_slots,
            "user" | "username" => {
                let port = entry.host.port;
                entry.host = Host::parse(&format!("{value}@{}", entry.host.name()))?;
                entry.host.port = port;
                continue;
            }
            "port" => {
                entry.host.port =
                    Some(value.parse().map_err(|_| format!("{} is not a port", quote(value)))?);
                continue;
            }
            key @ ("ifhn" | "binding" | "sockets" | "cores_per_socket" | "boards") => {
                ignored.insert(format!("{key}="));
                continue;
            }
            _ => {
                return Err(format!(
                    "{} is unknown; write HOST slots=N max_slots=N",
                    quote(setting)
                ));
            }
        };
        if field.replace(parse_slots(value)?).is_some() {
            return Err(format!("{key} is given twice; keep one"));
        }
    }
    entry.slots = entry.slots.or(entry.max_slots);
    match entry.max_slots.is_some_and(|most| most < entry.slots()) {
        true => Err("slots is above max_slots; lower it".into()),
        false => Ok(entry),
    }
}

/// An entry for each line, or for each host of its range.
pub(super) fn parse(text: &str) -> Result<Vec<HostSlots>, LineErrors> {
    parse_with(text, &mut plain)
}

pub(super) fn parse_with(text: &str, read: Read) -> Result<Vec<HostSlots>, LineErrors> {
    let (mut entries, mut ignored, mut room) = (Vec::new(), BTreeSet::new(), MOST_HOSTS);
    file::lines(text, |hosts, settings| {
        for item in ranges::items(hosts) {
            for word in ranges::expand(item, room)? {
                room = room.saturating_sub(1);
                for entry in read(&word)? {
                    entries.push(with_settings(
                        entry,
                        &settings[..settings.len().min(16)],
                        &mut ignored,
                    )?);
                }
            }
        }
        Ok(())
    })?;
    if !ignored.is_empty() {
        print_warning(format_args!(
            "ignoring {} in the hostfile; btl_tcp_if_include chooses the network, and --bind-to the CPUs",
            Vec::from_iter(ignored).join(" and ")
        ));
    }
    Ok(entries)
}
