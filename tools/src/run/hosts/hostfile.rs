//! Lists of hosts with their slots, from `--host` and `--hostfile`.

use std::collections::HashMap;
use std::net::Ipv6Addr;

use super::file::{self, LineErrors};
use super::host::Host;
use super::values::{parse_count, quote};

/// A host, and how many ranks it is to take.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) struct HostSlots {
    pub(in crate::run) host: Host,
    /// `None` if it was named once and without a number.
    pub(super) slots: Option<u32>,
    pub(super) max_slots: Option<u32>,
}

impl HostSlots {
    /// Reads `HOST` or `HOST:SLOTS`.
    fn parse(word: &str) -> Result<Self, String> {
        let is_address = word.ends_with(']')
            || word.rsplit('@').next().is_some_and(|name| name.parse::<Ipv6Addr>().is_ok());
        let (host, slots) = match word.rsplit_once(':') {
            Some((host, slots)) if !is_address => (host, Some(parse_count(slots)?)),
            _ => (word, None),
        };
        Ok(Self { host: Host::parse(host)?, slots, max_slots: None })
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

/// Reads the value of `--host`.
pub(in crate::run) fn parse_list(text: &str) -> Result<Vec<HostSlots>, String> {
    text.trim_end_matches(',').split(',').map(|word| HostSlots::parse(word.trim())).collect()
}

pub(super) fn parse(text: &str) -> Result<Vec<HostSlots>, LineErrors> {
    let mut entries = Vec::new();
    file::lines(text, |host, settings| {
        let mut entry = HostSlots::parse(host)?;
        for setting in settings {
            let (key, value) = setting.split_once('=').unwrap_or_default();
            let field = match key.to_ascii_lowercase().as_str() {
                "slots" | "cpu" | "count" => &mut entry.slots,
                "max_slots" | "max-slots" => &mut entry.max_slots,
                _ => {
                    let setting = quote(setting);
                    return Err(format!("{setting} is unknown; write HOST slots=N max_slots=N"));
                }
            };
            if field.replace(parse_count(value)?).is_some() {
                return Err(format!("{key} is given twice; keep one"));
            }
        }
        entry.slots = entry.slots.or(entry.max_slots);
        if entry.max_slots.is_some_and(|most| most < entry.slots()) {
            return Err("slots is above max_slots; lower it".into());
        }
        entries.push(entry);
        Ok(())
    })?;
    Ok(merge(entries))
}
