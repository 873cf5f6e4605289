//! Which CPUs each rank may run on. Each host works this out for its own ranks.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::{fs, io};

use rustix::thread::{CpuSet, sched_getaffinity};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum BindTo {
    /// One hardware thread each
    Hwthread,
    /// One physical core each, shared in turn if there are too few
    Core,
    /// All the cores of one package
    #[value(alias = "socket")]
    Package,
    /// Wherever the launcher may run
    None,
}

/// What `--bind-to` and `--map-by` ask of each host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Policy {
    pub(super) bind_to: Option<BindTo>,
    /// Whether successive ranks go to different packages.
    pub(super) by_package: bool,
    pub(super) cores_per_rank: Option<u32>,
}

/// A rankfile's `slot=`: such as `0-2,5` among all cores, or `1:0-2` and `1:*` in one package.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cores {
    pub(super) text: String,
    /// A package, and cores in it; `None` for all.
    parts: Vec<(Option<usize>, Option<RangeInclusive<usize>>)>,
}

impl FromStr for Cores {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut package = None;
        let part = |mut word: &str| {
            if let Some((number, rest)) = word.split_once(':') {
                (package, word) = (Some(number.parse().ok()?), rest);
            }
            if word == "*" {
                return Some((package, None));
            }
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let range = first.parse().ok()?..=last.parse().ok()?;
            (!range.is_empty()).then_some((package, Some(range)))
        };
        match text.split([',', ';']).map(part).collect() {
            Some(parts) if text.len() <= 1024 => Ok(Self { text: text.into(), parts }),
            _ => Err("slot= takes cores such as 0-2,5, or a package's such as 1:0-2 or 1:*".into()),
        }
    }
}

/// A physical core, as its hardware threads.
type Core = Vec<usize>;

/// The cores within this process's affinity mask, package by package.
pub(super) struct Topology {
    packages: Vec<Vec<Core>>,
}

impl Topology {
    pub(super) fn read() -> io::Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let mut packages = BTreeMap::<_, BTreeMap<_, Core>>::new();
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let first_number = |file: &str| -> Option<usize> {
                let text =
                    fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
                text.ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
            };
            // Without sysfs, each CPU passes for a core.
            let core = first_number("thread_siblings_list").unwrap_or(cpu);
            let package = packages.entry(first_number("physical_package_id")).or_default();
            package.entry(core).or_default().push(cpu);
        }
        let packages = packages.into_values().map(|cores| cores.into_values().collect());
        Ok(Self { packages: packages.collect() })
    }

    fn cores(&self) -> Vec<&Core> {
        self.packages.iter().flatten().collect()
    }

    /// The number of cores, or fewer under a cgroup quota.
    pub(super) fn usable_cores(&self) -> u32 {
        self.cores().len().min(ironrail_rte::usable_cpus()) as u32
    }

    /// The CPUs for one of this host's `ranks`; `None` to leave it unbound.
    ///
    /// By default a rank gets a whole share of the cores rather than one, so that its own threads
    /// have room and small jobs side by side do not all crowd onto the first cores.
    pub(super) fn place(&self, policy: Policy, index: usize, ranks: usize) -> Option<Vec<usize>> {
        let (cores, index, ranks) = match self.packages.len() {
            n if policy.by_package => {
                (self.packages[index % n].iter().collect(), index / n, ranks.div_ceil(n))
            }
            _ => (self.cores(), index, ranks),
        };
        let asked = policy.cores_per_rank.map(|cores| cores as usize);
        let share = match policy.bind_to {
            Some(BindTo::None) => return None,
            Some(BindTo::Core | BindTo::Hwthread) => asked.unwrap_or(1),
            Some(BindTo::Package) => asked.unwrap_or(cores.len() / ranks).max(1),
            None => asked.or(Some(cores.len() / ranks).filter(|&share| share > 0))?,
        };
        let turns = index * share..(index + 1) * share;
        let core = |turn: usize| cores[turn % cores.len()];
        Some(sorted(match policy.bind_to {
            Some(BindTo::Hwthread) => {
                turns.map(|turn| core(turn)[turn / cores.len() % core(turn).len()]).collect()
            }
            Some(BindTo::Package) => {
                let package = self.packages.iter().find(|cores| cores.contains(core(turns.start)));
                package?.concat()
            }
            _ => turns.flat_map(core).copied().collect(),
        }))
    }

    /// The CPUs of these cores, if this host has them all.
    pub(super) fn select(&self, cores: &Cores) -> Option<Vec<usize>> {
        let mut cpus = Vec::new();
        for (package, range) in &cores.parts {
            let among = match package {
                Some(package) => self.packages.get(*package)?.iter().collect(),
                None => self.cores(),
            };
            let chosen = range.clone().map_or(Some(&among[..]), |range| among.get(range))?;
            cpus.extend(chosen.iter().copied().flatten());
        }
        Some(sorted(cpus))
    }
}

fn sorted(mut cpus: Vec<usize>) -> Vec<usize> {
    cpus.sort_unstable();
    cpus.dedup();
    cpus
}

/// Sorted CPUs as the kernel lists them, such as `0-3,8`.
pub(super) fn describe(cpus: &[usize]) -> String {
    let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_packages() -> Topology {
        let package = |cores: RangeInclusive<usize>| cores.map(|c| vec![c, c + 8]).collect();
        Topology { packages: vec![package(0..=2), package(3..=5)] }
    }

    #[test]
    fn ranks_get_what_the_policy_says() {
        let bind = |to| Policy { bind_to: Some(to), ..Policy::default() };
        for (policy, index, ranks, cpus) in [
            (Policy::default(), 1, 3, Some("2-3,10-11")),
            (Policy::default(), 0, 7, None),
            (bind(BindTo::Core), 7, 8, Some("1,9")),
            (bind(BindTo::Hwthread), 7, 8, Some("9")),
            (bind(BindTo::Package), 1, 2, Some("3-5,11-13")),
            (bind(BindTo::None), 0, 1, None),
            (Policy { by_package: true, ..bind(BindTo::Core) }, 3, 4, Some("4,12")),
            (Policy { cores_per_rank: Some(2), ..Policy::default() }, 1, 2, Some("2-3,10-11")),
        ] {
            let placed = two_packages().place(policy, index, ranks);
            assert_eq!(placed.map(|cpus| describe(&cpus)).as_deref(), cpus, "{policy:?}");
        }
    }

    #[test]
    fn slots_name_cores() {
        let select = |text: &str| two_packages().select(&text.parse().unwrap());
        assert_eq!(select("0,4"), Some(vec![0, 4, 8, 12]));
        assert_eq!(select("1:0,2"), Some(vec![3, 5, 11, 13]));
        assert_eq!(select("0:*"), select("0-2"));
        assert_eq!([select("6"), select("2:0"), select("0:1-3")], [None, None, None]);
    }
}
