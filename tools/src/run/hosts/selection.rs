//! The hosts that a program names with `--host` and `--hostfile`, among those that the job has.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::file;
use super::host::{Host, Names};
use super::hostfile::{self, HostSlots};
use super::values::{parse_count, quote};
use crate::diagnostics::print_warning;

/// What the words of a list refer to.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) known: Known<'a>,
    /// Whether a host has ranks of an earlier program.
    pub(super) is_used: &'a dyn Fn(&Host) -> bool,
    /// The slots that `HOST:*` gives to a host that is not known.
    pub(super) cores: &'a dyn Fn() -> u32,
}

/// The hosts that a list chooses among.
#[derive(Clone, Copy)]
pub(super) enum Known<'a> {
    /// A plain name without a number has its slots there, whatever the domain.
    Allocation(&'a [HostSlots]),
    /// The same, but the domain must agree.
    Hostfile(&'a [HostSlots]),
    /// They mean nothing to plain names, and are read only for other words.
    Default(&'a dyn Fn() -> Result<Vec<HostSlots>, String>),
}

/// A word of a list, which may be one of Open MPI's relative ones.
enum Word {
    Plain(HostSlots),
    /// `HOST:*`
    Whole(Host),
    /// `+nI`, perhaps with slots
    Nth(usize, Option<u32>),
    /// `+e`, perhaps with a number of hosts
    Unused(Option<u32>),
    /// `^HOST`
    Excluded(Host),
}

impl Word {
    fn parse(text: &str) -> Result<Self, String> {
        let whole = text.strip_suffix(":*").or(text.strip_suffix(":auto"));
        let name = whole.unwrap_or(text);
        let (head, count) = name.split_once(':').map_or((name, None), |it| (it.0, Some(it.1)));
        let count = || count.map(parse_count).transpose();
        Ok(match head.strip_prefix("+n").map(str::parse) {
            Some(Ok(index)) => Self::Nth(index, count()?),
            _ if head == "+e" => Self::Unused(count()?),
            _ if let Some(name) = name.strip_prefix('^') => {
                Self::Excluded(HostSlots::parse(name)?.host)
            }
            _ if whole.is_some() => Self::Whole(Host::parse(name)?),
            _ => Self::Plain(HostSlots::parse(name)?),
        })
    }
}

/// Gives the hosts of each word of a list in turn.
struct Reader<'a> {
    context: Context<'a>,
    /// The lines of the known hosts, and each of those hosts once.
    lines: Vec<HostSlots>,
    hosts: Vec<HostSlots>,
    places: HashMap<Host, usize>,
    by_short_name: HashMap<Host, usize>,
    excluded: Vec<Host>,
    /// The known hosts that are left for `+e`.
    unused: std::vec::IntoIter<Host>,
    /// Those that relative words have given.
    relative: HashSet<Host>,
}

impl<'a> Reader<'a> {
    /// `words` are the whole list, since `+e` must leave the hosts that later ones name.
    fn new(context: Context<'a>, words: Vec<Word>) -> Result<Self, String> {
        let lines = match context.known {
            Known::Allocation(lines) | Known::Hostfile(lines) => lines.to_vec(),
            Known::Default(_) if words.iter().all(|word| matches!(word, Word::Plain(_))) => {
                Vec::new()
            }
            Known::Default(read) => read()?,
        };
        let hosts = hostfile::merge(lines.iter().cloned());
        let (mut named, mut excluded) = (Vec::new(), Vec::new());
        for word in words {
            match word {
                Word::Plain(HostSlots { host, .. }) | Word::Whole(host) => named.push(host),
                Word::Nth(index, _) => named.extend(hosts.get(index).map(|it| it.host.clone())),
                Word::Excluded(host) => excluded.push(host),
                Word::Unused(_) => {}
            }
        }
        let taken = Names::of(named.iter().chain(&excluded));
        let unused = hosts.iter().filter(|it| it.slots() > 0).map(|it| &it.host);
        let unused = unused.filter(|host| !taken.contains(host) && !(context.is_used)(host));
        let short_names = hosts.iter().map(|it| it.host.without_domain()).zip(0..);
        Ok(Self {
            context,
            places: hosts.iter().map(|it| it.host.clone()).zip(0..).collect(),
            by_short_name: short_names
                .take_while(|_| matches!(context.known, Known::Allocation(_)))
                .collect(),
            unused: Vec::from_iter(unused.cloned()).into_iter(),
            relative: HashSet::new(),
            lines,
            hosts,
            excluded,
        })
    }

    fn find(&self, host: &Host) -> Option<&HostSlots> {
        let place =
            self.places.get(host).or_else(|| self.by_short_name.get(&host.without_domain()));
        place.map(|&place| &self.hosts[place])
    }

    fn lacks(&self, word: &str, count: usize) -> String {
        let word = quote(word);
        match self.hosts.is_empty() {
            true => format!(
                "{word} counts among the hosts of an allocation or a hostfile; there is none"
            ),
            false => format!("{word} asks for more hosts than the {count} that it can choose from"),
        }
    }

    fn read(&mut self, word: &str) -> Result<Vec<HostSlots>, String> {
        let (hosts, slots) = match Word::parse(word)? {
            Word::Excluded(_) => return Ok(Vec::new()),
            Word::Plain(entry) => {
                let host = self.find(&entry.host).map_or(entry.host, |known| known.host.clone());
                return Ok(vec![HostSlots { host, ..entry }]);
            }
            Word::Whole(host) => {
                let known =
                    self.find(&host).map(|known| HostSlots::new(known.host.clone(), known.slots()));
                return Ok(vec![
                    known.unwrap_or_else(|| HostSlots::new(host, (self.context.cores)())),
                ]);
            }
            Word::Nth(index, slots) => {
                let known =
                    self.hosts.get(index).ok_or_else(|| self.lacks(word, self.hosts.len()))?;
                (vec![known.host.clone()], slots)
            }
            Word::Unused(count) if self.unused.len() < count.unwrap_or(1) as usize => {
                return Err(self.lacks(word, self.unused.len()));
            }
            Word::Unused(count) => {
                (self.unused.by_ref().take(count.unwrap_or(u32::MAX) as usize).collect(), None)
            }
        };
        self.relative.extend(hosts.iter().cloned());
        Ok(hosts.into_iter().map(|host| HostSlots { host, slots, max_slots: None }).collect())
    }

    /// A host that is named once and without a number has its known slots. A list that only excludes has all the others.
    fn finish(self, mut lines: Vec<HostSlots>) -> Vec<HostSlots> {
        let merged = hostfile::merge(lines.iter().cloned());
        let bare: HashSet<_> =
            merged.iter().filter(|it| it.slots.is_none()).map(|it| &it.host).collect();
        let lends_to_all = !matches!(self.context.known, Known::Default(_));
        for line in lines.iter_mut().filter(|it| lends_to_all || self.relative.contains(&it.host)) {
            if let Some(known) = self.find(&line.host) {
                line.max_slots = line.max_slots.or(known.max_slots);
                line.slots = if bare.contains(&line.host) { known.slots } else { line.slots };
            }
        }
        if self.excluded.is_empty() {
            return lines;
        }
        let all = Names::of(lines.iter().chain(&self.hosts).map(|it| &it.host));
        if let Some(host) = self.excluded.iter().find(|host| !all.contains(host)) {
            print_warning(format_args!("^{host} excludes nothing, since there is no such host"));
        }
        let (mut lines, excluded) =
            (if lines.is_empty() { self.lines } else { lines }, Names::of(&self.excluded));
        lines.retain(|line| !excluded.contains(&line.host));
        lines
    }
}

/// The words that `parse` finds in a text, if any may be relative. Its mistakes show when it is read in earnest.
fn preview<E>(
    text: &str,
    parse: impl FnOnce(&str, hostfile::Read) -> Result<Vec<HostSlots>, E>,
) -> Vec<Word> {
    let mut words = Vec::new();
    if text.contains(['+', '^', '*']) || text.contains(":auto") {
        let _ = parse(text, &mut |word| {
            Word::parse(word).map(|word| words.push(word)).and(Ok(Vec::new()))
        });
    }
    words
}

fn from_lists(lists: &[String], context: Context) -> Result<Vec<HostSlots>, String> {
    let list = Vec::from_iter(lists.iter().map(|list| list.trim_end_matches(','))).join(",");
    let mut reader = Reader::new(context, preview(&list, hostfile::parse_list_with))?;
    let lines = hostfile::parse_list_with(&list, &mut |word| reader.read(word));
    Ok(reader.finish(lines.map_err(|why| format!("in the hosts {}: {why}", quote(&list)))?))
}

fn from_file(path: &Path, context: Context) -> Result<Vec<HostSlots>, String> {
    file::read(path, |text| {
        let reader = Reader::new(context, preview(text, hostfile::parse_with));
        let mut reader = reader.map_err(|why| vec![(1, why)])?;
        let lines = hostfile::parse_with(text, &mut |word| reader.read(word))?;
        Ok(reader.finish(lines))
    })
}

/// With both options, `--host` picks from the file.
pub(super) fn named_hosts(
    lists: &[String],
    hostfile: Option<&Path>,
    context: Context,
) -> Result<Vec<HostSlots>, String> {
    let Some(path) = hostfile else { return from_lists(lists, context) };
    let in_file = from_file(path, context)?;
    if lists.is_empty() {
        return Ok(in_file);
    }
    let known = match context.known {
        Known::Allocation(_) => Known::Allocation(&in_file),
        _ => Known::Hostfile(&in_file),
    };
    let picked = hostfile::merge(from_lists(lists, Context { known, ..context })?);
    let in_file: HashSet<_> = in_file.iter().map(|entry| &entry.host).collect();
    match picked.iter().find(|entry| !in_file.contains(&entry.host)) {
        Some(entry) => {
            Err(format!("--host names {}, which {} does not list", entry.host, path.display()))
        }
        None => Ok(picked),
    }
}
