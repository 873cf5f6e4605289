//! The values of `--map-by`, `--bind-to`, `--rank-by` and `--cpu-set`, as Open MPI and Hydra write them.

use ironrail_rte::topology::{Level, parse_cpu_list};

use crate::run::hosts::values::{parse_count, quote};

const LEVELS: &str = "hwthread, core, l1cache, l2cache, l3cache, numa, package";

/// The order in which hosts take ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::run) enum Dealing {
    /// Each fills its slots before the next.
    #[default]
    Slots,
    /// One rank to each in turn.
    Nodes,
    /// One rank to each line of the hostfile.
    Lines,
    /// In turn, each as many as it has parts of the mapping's level.
    Span,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::run) enum Binding {
    /// The mapping's part, or else equal shares of the cores, if there are enough.
    #[default]
    Shares,
    Nowhere,
    To(Level),
    /// The CPUs of each of a host's ranks in turn, by the kernel's numbers.
    Listed(Vec<Vec<usize>>),
}

/// How the places on the hosts are numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::run) enum Ranking {
    /// In the order in which they were mapped.
    #[default]
    AsMapped,
    /// The same, but host by host.
    Slot,
    /// Host by host, and there from the first CPU to the last.
    Fill,
    /// Over the mapping's parts of all hosts in turn.
    Span,
    /// Over these parts in turn: of all hosts if they are nodes, and otherwise of one host after the other.
    By(Level),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::run) struct Policy {
    /// What it was parsed from, in the order of [`parse`](Self::parse).
    pub(in crate::run) words: [String; 4],
    pub(in crate::run) dealing: Dealing,
    /// The parts of a host that take ranks in turn.
    pub(in crate::run) level: Option<Level>,
    /// With `ppr`, how many ranks each of those takes.
    pub(in crate::run) per_part: Option<u32>,
    /// With Hydra's `-ppn`, how many ranks a host takes at a time.
    pub(in crate::run) per_host: Option<u32>,
    pub(in crate::run) cpus_per_rank: Option<u32>,
    /// Whether hosts may take more ranks than they have slots, if that was said.
    pub(in crate::run) oversubscribes: Option<bool>,
    pub(in crate::run) skips_this_host: bool,
    /// Whether a hardware thread counts as a CPU, rather than a core.
    pub(in crate::run) counts_threads: bool,
    pub(in crate::run) binding: Binding,
    /// Whether ranks may be bound to the same core.
    pub(in crate::run) overloads: bool,
    pub(in crate::run) ranking: Ranking,
    /// The CPUs to use, counted from 0 among those of the job.
    pub(in crate::run) cpu_set: Option<Vec<usize>>,
}

fn cpu_list(text: &str) -> Result<Vec<usize>, String> {
    parse_cpu_list(text).ok_or_else(|| format!("{} is not a list such as 0-3,8", quote(text)))
}

impl Policy {
    /// An empty value is the default.
    pub(in crate::run) fn parse(words: [String; 4]) -> Result<Self, String> {
        let [map_by, bind_to, rank_by, cpu_set] =
            words.each_ref().map(|word| word.to_ascii_lowercase());
        let mut policy = Self::default();
        policy
            .read_mapping(&map_by)
            .map_err(|why| format!("--map-by {}: {why}", quote(&words[0])))?;
        policy
            .read_binding(&bind_to)
            .map_err(|why| format!("--bind-to {}: {why}", quote(&words[1])))?;
        policy.counts_threads |=
            policy.cpus_per_rank.is_some() && policy.binding == Binding::To(Level::Hwthread);
        policy.ranking = match rank_by.split_once(':').unwrap_or((&rank_by, "")) {
            ("", "") => Ranking::AsMapped,
            ("slot", "") => Ranking::Slot,
            ("fill", "") | (_, "fill") => Ranking::Fill,
            ("span", "") | (_, "span") => Ranking::Span,
            (name, "") if let Some(level) = Level::named(name) => Ranking::By(level),
            _ => {
                return Err(format!(
                    "--rank-by {}: use slot, node, fill, span, or one of {LEVELS}",
                    quote(&words[2])
                ));
            }
        };
        if !cpu_set.is_empty() {
            policy.cpu_set = Some(cpu_list(&cpu_set).map_err(|why| format!("--cpu-set: {why}"))?);
        }
        Ok(Self { words, ..policy })
    }

    /// For ranks that may run wherever the launcher does.
    pub(in crate::run) fn unbound() -> Self {
        Self::parse(["", "none", "", ""].map(String::from)).expect("it is valid")
    }

    fn read_mapping(&mut self, text: &str) -> Result<(), String> {
        // Open MPI 4 parts modifiers by commas, and 5 has them in a list of CPUs.
        let words = text
            .split(':')
            .flat_map(|word| word.split(if word.starts_with("pe-list=") { ':' } else { ',' }));
        let words: Vec<&str> = words.collect();
        let modifiers = match &words[..] {
            ["" | "slot" | "none", rest @ ..] => rest,
            // Each rank takes the adapter nearest to it, so no NUMA node is better than another.
            ["dist", rest @ ..] => (self.level = Some(Level::Numa), rest).1,
            ["seq", rest @ ..] => (self.dealing = Dealing::Lines, rest).1,
            ["ppr", count, name, rest @ ..] if let Some(level) = Level::named(name) => {
                (self.per_part, self.level) = (Some(parse_count(count)?), Some(level));
                rest
            }
            ["node", rest @ ..] => (self.dealing = Dealing::Nodes, rest).1,
            [name, rest @ ..] if let Some(level) = Level::named(name) => {
                (self.level = Some(level), rest).1
            }
            [first, ..] if first.starts_with("pe-list=") => &words[..],
            _ => return Err(format!("use slot, node, seq, ppr:N:WHAT, or one of {LEVELS}")),
        };
        self.counts_threads = self.level == Some(Level::Hwthread);
        for &modifier in modifiers {
            match modifier.split_once('=').unwrap_or((modifier, "")) {
                ("pe", count) => self.cpus_per_rank = Some(parse_count(count)?),
                ("npernode" | "npersocket" | "ppn", _)
                    if self.per_part.or(self.per_host).is_some() =>
                {
                    return Err("it has two numbers of ranks; give only one of -ppn, -npernode, -npersocket and ppr".into());
                }
                ("npernode", count) => {
                    self.per_host = Some(parse_count(count)?);
                    self.oversubscribes.get_or_insert(false);
                }
                ("npersocket", count) => {
                    (self.per_part, self.level) = (Some(parse_count(count)?), Some(Level::Package))
                }
                ("ppn", count) => self.per_host = Some(parse_count(count)?),
                // Hydra's core:2.
                (count, "")
                    if self.level >= Some(Level::Core)
                        && let Ok(count) = parse_count(count) =>
                {
                    self.cpus_per_rank = Some(count)
                }
                ("pe-list", list) => self.cpu_set = Some(cpu_list(list)?),
                ("ordered", "") => self.binding = Binding::To(Level::Core),
                ("span", "") => self.dealing = Dealing::Span,
                ("oversubscribe", "") => self.oversubscribes = Some(true),
                ("nooversubscribe", "") => self.oversubscribes = Some(false),
                ("nolocal", "") => self.skips_this_host = true,
                ("hwtcpus", "") => self.counts_threads = true,
                ("corecpus", "") => self.counts_threads = false,
                // Spawned jobs never inherit a mapping.
                ("" | "inherit" | "noinherit", "") => {}
                _ => {
                    return Err(format!(
                        "{} is unknown; add PE=N, PE-LIST=CPUS, ORDERED, SPAN, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL or HWTCPUS",
                        quote(modifier)
                    ));
                }
            }
        }
        let is_only_a_list = self.level.is_none() && self.cpus_per_rank.is_none();
        if self.cpu_set.is_some() && is_only_a_list && self.binding == Binding::Shares {
            self.binding = Binding::Nowhere;
        }
        Ok(())
    }

    fn read_binding(&mut self, text: &str) -> Result<(), String> {
        let (name, modifiers) = text.split_once(':').unwrap_or((text, ""));
        self.binding = match name {
            "" => self.binding.clone(),
            "none" => Binding::Nowhere,
            "rr" => Binding::To(Level::Hwthread),
            "cpu-list" => Binding::To(Level::Core),
            "user" => {
                let lists = modifiers.split(',').map(|cpus| cpu_list(&cpus.replace('+', ",")));
                return lists
                    .collect::<Result<_, _>>()
                    .map(|lists| self.binding = Binding::Listed(lists));
            }
            _ => Binding::To(Level::named(name).ok_or(format!("use none, or one of {LEVELS}"))?),
        };
        for modifier in modifiers.split([':', ',']) {
            match modifier {
                "overload-allowed" | "overload" => self.overloads = true,
                "no-overload" => self.overloads = false,
                // A system that forbids binding never stops a job.
                "" | "if-supported" | "ordered" | "report" => {}
                // Hydra's socket:1.
                "1" => {}
                _ if matches!(self.binding, Binding::To(Level::Core | Level::Hwthread))
                    && let Ok(count) = parse_count(modifier) =>
                {
                    self.cpus_per_rank = Some(count)
                }
                _ => {
                    return Err(format!(
                        "{} is unknown; add only overload-allowed or if-supported",
                        quote(modifier)
                    ));
                }
            }
        }
        Ok(())
    }
}
