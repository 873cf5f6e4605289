//! The hosts that a program names with `--host` and `--hostfile`, among those that the job has.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::file;
use super::host::Host;
use super::hostfile::{self, HostSlots};
use super::values::{parse_count, quote};

/// What the names of hosts refer to.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The lines of the allocation or the default hostfile; for a spawn, the first job's hosts.
    pub(super) known: &'a [HostSlots],
    /// Whether names that differ only in their domains mean one host, as they do within an allocation.
    pub(super) ignores_domains: bool,
    /// Whether a host has ranks of an earlier program.
    pub(super) is_used: &'a dyn Fn(&Host) -> bool,
    /// The slots that `HOST:*` gives to a host that is not known.
    pub(super) cores: &'a dyn Fn() -> u32,
}

/// Reads the words of one list or file, which may be Open MPI's `+nI`, `+e`, `+e:N`, `^HOST` and `HOST:*`.
struct Reader<'a> {
    context: Context<'a>,
    /// Each known host once, in order.
    hosts: Vec<HostSlots>,
    places: HashMap<Host, usize>,
    by_short_name: HashMap<Host, usize>,
    /// Where the search for unused hosts goes on.
    next_unused: usize,
    named: HashSet<Host>,
    excluded: HashSet<Host>,
}

impl<'a> Reader<'a> {
    fn new(context: Context<'a>) -> Self {
        let hosts = hostfile::merge(context.known.iter().cloned());
        let places = hosts.iter().map(|entry| entry.host.clone()).zip(0..).collect();
        let short_names = hosts.iter().map(|it| it.host.without_domain()).zip(0..);
        let by_short_name = short_names.take_while(|_| context.ignores_domains).collect();
        let (named, excluded) = Default::default();
        Self { context, hosts, places, by_short_name, next_unused: 0, named, excluded }
    }

    fn find(&self, host: &Host) -> Option<&HostSlots> {
        let place =
            self.places.get(host).or_else(|| self.by_short_name.get(&host.without_domain()));
        place.map(|&place| &self.hosts[place])
    }

    fn known_name(&self, host: Host) -> Host {
        self.find(&host).map_or(host, |entry| entry.host.clone())
    }

    fn unused(&mut self, word: &str, count: Option<u32>) -> Result<Vec<HostSlots>, String> {
        let mut found = Vec::new();
        while count != Some(found.len() as u32)
            && let Some(HostSlots { host, .. }) = self.hosts.get(self.next_unused)
        {
            self.next_unused += 1;
            let is_taken = self.named.contains(host) || self.excluded.contains(host);
            if !is_taken && !(self.context.is_used)(host) {
                found.push(HostSlots::bare(host.clone()));
            }
        }
        match found.len() {
            left if left < count.unwrap_or(1) as usize => Err(self.lacks(word, left)),
            _ => Ok(found),
        }
    }

    fn lacks(&self, word: &str, count: usize) -> String {
        match self.hosts.is_empty() {
            true => format!(
                "{} counts among the hosts of an allocation or a hostfile; there is none",
                quote(word)
            ),
            false => format!(
                "{} asks for more hosts than the {count} that it can choose from",
                quote(word)
            ),
        }
    }

    fn read(&mut self, word: &str) -> Result<Vec<HostSlots>, String> {
        if let Some(name) = word.strip_prefix('^') {
            self.excluded.insert(self.known_name(Host::parse(name)?));
            return Ok(Vec::new());
        }
        let whole = word.strip_suffix(":*").or(word.strip_suffix(":auto"));
        let name = whole.unwrap_or(word);
        let (head, count) = name.split_once(':').map_or((name, None), |it| (it.0, Some(it.1)));
        let mut entries = if head == "+e" {
            self.unused(word, count.map(parse_count).transpose()?)?
        } else if let Some(index) = head.strip_prefix("+n").and_then(|index| index.parse().ok()) {
            let known: Option<&HostSlots> = self.hosts.get::<usize>(index);
            let host = known.ok_or_else(|| self.lacks(word, self.hosts.len()))?.host.clone();
            vec![HostSlots { slots: count.map(parse_count).transpose()?, ..HostSlots::bare(host) }]
        } else {
            let entry = HostSlots::parse(name)?;
            vec![HostSlots { host: self.known_name(entry.host), ..entry }]
        };
        for entry in &mut entries {
            if whole.is_some() {
                entry.slots =
                    Some(self.find(&entry.host).map_or_else(self.context.cores, HostSlots::slots));
            }
            self.named.insert(entry.host.clone());
        }
        Ok(entries)
    }

    /// A host that is named once and without a number has its known slots. A list that only excludes has all the others.
    fn finish(self, mut lines: Vec<HostSlots>) -> Vec<HostSlots> {
        let merged = hostfile::merge(lines.iter().cloned());
        let is_bare: HashSet<_> =
            merged.iter().filter(|it| it.slots.is_none()).map(|it| &it.host).collect();
        for line in &mut lines {
            let Some(known) = self.places.get(&line.host).map(|&place| &self.hosts[place]) else {
                continue;
            };
            line.max_slots = line.max_slots.or(known.max_slots);
            line.slots = if is_bare.contains(&line.host) { known.slots } else { line.slots };
        }
        if lines.is_empty() && !self.excluded.is_empty() {
            lines = self.context.known.to_vec();
        }
        lines.retain(|line| !self.excluded.contains(&line.host));
        lines
    }
}

fn listed(lists: &[String], context: Context) -> Result<Vec<HostSlots>, String> {
    let mut reader = Reader::new(context);
    let lists: Vec<_> = lists.iter().map(|list| list.trim_end_matches(',')).collect();
    let list = lists.join(",");
    let lines = hostfile::parse_list_with(&list, |word| reader.read(word));
    Ok(reader.finish(lines.map_err(|why| format!("in the hosts {}: {why}", quote(&list)))?))
}

/// With both options, `--host` picks from the file.
pub(super) fn named_hosts(
    lists: &[String],
    hostfile: Option<&Path>,
    context: Context,
) -> Result<Vec<HostSlots>, String> {
    let Some(path) = hostfile else { return listed(lists, context) };
    let in_file = file::read(path, |text| {
        let mut reader = Reader::new(context);
        let lines = hostfile::parse_with(text, |word| reader.read(word))?;
        Ok(reader.finish(lines))
    })?;
    if lists.is_empty() {
        return Ok(in_file);
    }
    let picked = hostfile::merge(listed(lists, Context { known: &in_file, ..context })?);
    let in_file: HashSet<_> = in_file.iter().map(|entry| &entry.host).collect();
    match picked.iter().find(|entry| !in_file.contains(&entry.host)) {
        Some(entry) => {
            Err(format!("--host names {}, which {} does not list", entry.host, path.display()))
        }
        None => Ok(picked),
    }
}
