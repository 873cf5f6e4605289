//! Which CPUs each rank may run on. Each host works this out for its own ranks.

pub(super) mod cores;
pub(super) mod policy;

use std::cell::OnceCell;
use std::collections::HashSet;

use ironrail_rte::topology::{Level, Topology};

use self::policy::{Binding, Policy, Ranking};
use super::spawn::LocalRank;

type Cpus = Vec<usize>;

/// The CPUs of a host that a job may use.
pub(super) struct Machine {
    topology: Topology,
    /// Neighbours in the machine are neighbours here.
    cpus: Cpus,
    cores: Vec<Cpus>,
    /// For each level and CPU, the number of its part. A level is read when it is needed.
    parts: [OnceCell<Vec<usize>>; 8],
}

fn sorted(mut cpus: Cpus) -> Cpus {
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

/// Where a rank is mapped: the cores or threads that are its own.
#[derive(Clone)]
struct Place {
    own: Cpus,
    /// Whether other ranks have some of them too.
    is_shared: bool,
}

impl Machine {
    pub(super) fn read() -> Self {
        let topology = Topology::here();
        let mut cores = vec![topology.available()];
        for level in [Level::Package, Level::Numa, Level::L3, Level::Core] {
            cores = cores.iter().flat_map(|cpus| topology.divide(cpus, level)).collect();
        }
        Self { topology, cpus: cores.concat(), cores, parts: Default::default() }
    }

    fn part_of(&self, cpu: usize, level: Level) -> usize {
        let number_all = || {
            let mut numbers = vec![0; self.cpus.iter().max().map_or(0, |last| last + 1)];
            let parts = if level == Level::Core {
                self.cores.clone()
            } else {
                self.topology.divide(&self.cpus, level)
            };
            for (number, part) in parts.iter().enumerate() {
                part.iter().for_each(|&cpu| numbers[cpu] = number);
            }
            numbers
        };
        self.parts[level as usize].get_or_init(number_all)[cpu]
    }

    /// Some of its CPUs by their parts, which are in the machine's order.
    fn divide(&self, cpus: &[usize], level: Level) -> Vec<Cpus> {
        let mut cpus = cpus.to_vec();
        cpus.sort_by_key(|&cpu| self.part_of(cpu, level));
        cpus.chunk_by(|&a, &b| self.part_of(a, level) == self.part_of(b, level))
            .map(Vec::from)
            .collect()
    }

    /// The CPUs within `--cpu-set`.
    fn chosen(&self, policy: &Policy) -> Result<Cpus, String> {
        let Some(numbers) = &policy.cpu_set else { return Ok(self.cpus.clone()) };
        let level = if policy.counts_threads { Level::Hwthread } else { Level::Core };
        let units = self.divide(&self.cpus, level);
        let unit = |&number: &usize| {
            let (count, name) = (units.len(), level.name());
            units.get(number).cloned().ok_or(format!(
                "--cpu-set names {name} {number}, but the job has {count} there; they count from 0"
            ))
        };
        let mut seen = HashSet::new();
        Ok(numbers
            .iter()
            .filter(|&number| seen.insert(number))
            .map(unit)
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    /// How many parts of a level the job may use.
    pub(super) fn count(&self, policy: &Policy, level: Level) -> u32 {
        self.divide(&self.chosen(policy).unwrap_or_else(|_| self.cpus.clone()), level).len() as u32
    }

    /// Whether the CPUs are this host's own, and not those of a machine that is being tried out.
    pub(super) fn is_real(&self) -> bool {
        self.topology.is_real()
    }

    /// The number of cores or hardware threads, or fewer under a cgroup quota.
    pub(super) fn slots(&self, policy: &Policy) -> u32 {
        let all =
            self.count(policy, if policy.counts_threads { Level::Hwthread } else { Level::Core });
        if self.topology.is_real() { all.min(ironrail_rte::usable_cpus() as u32) } else { all }
    }

    /// What ranks share out among themselves, in the order in which they take it.
    fn units(&self, cpus: &[usize], policy: &Policy) -> Vec<Cpus> {
        let mut cores = self.divide(cpus, Level::Core);
        cores.sort_by_cached_key(|core| cpus.iter().position(|&cpu| cpu == core[0]));
        if policy.counts_threads && policy.binding != Binding::To(Level::Core) {
            cpus.iter().map(|&cpu| vec![cpu]).collect()
        } else if policy.binding == Binding::To(Level::Hwthread) {
            // No core gets a second rank while another has none.
            let threads = 0..cores.iter().map(Vec::len).max().unwrap_or(0);
            threads
                .flat_map(|thread| {
                    cores.iter().filter_map(move |core| Some(vec![*core.get(thread)?]))
                })
                .collect()
        } else {
            cores
        }
    }

    /// Deals the ranks to the parts, and gives each its share of the part.
    fn map(&self, cpus: &[usize], policy: &Policy, ranks: usize) -> Result<Vec<Place>, String> {
        let is_in_a_row = policy.level >= Some(Level::Core) && policy.per_part.is_none();
        let level = policy.level.filter(|_| !is_in_a_row).unwrap_or(Level::Node);
        let mut parts: Vec<_> =
            self.divide(cpus, level).iter().map(|part| self.units(part, policy)).collect();
        let wanted = policy.cpus_per_rank.map(|count| count as usize);
        if let Some(wanted) = wanted.filter(|_| level == Level::Node) {
            // No rank lies across two packages if all fit without that.
            let whole_shares = |package: &Cpus| {
                let mut units = self.units(package, policy);
                units.truncate(units.len() / wanted * wanted);
                units
            };
            let units: Vec<_> =
                self.divide(cpus, Level::Package).iter().flat_map(whole_shares).collect();
            if units.len() >= ranks.max(1) * wanted {
                parts = vec![units];
            }
        }
        let (mut counts, mut dealt) = (vec![0; parts.len()], Vec::new());
        for rank in 0..ranks {
            let is_full =
                |part: usize| (counts[part] + 1) * wanted.unwrap_or(1) > parts[part].len();
            let part = match policy.per_part.map(|each| rank / each as usize) {
                Some(part) if part >= parts.len() && policy.oversubscribes != Some(true) => {
                    return Err(format!(
                        "{ranks} ranks are too many for its {} of {}; lower -n",
                        parts.len(),
                        level.name()
                    ));
                }
                Some(part) => part % parts.len(),
                None => {
                    (0..parts.len()).min_by_key(|&part| (is_full(part), counts[part])).unwrap_or(0)
                }
            };
            dealt.push((part, counts[part]));
            counts[part] += 1;
        }
        let place = |(part, index): (usize, usize)| {
            let units = &parts[part];
            let share = wanted.unwrap_or(match policy.binding {
                Binding::To(level) if level >= Level::L2 => 1,
                _ if is_in_a_row || policy.level == Some(Level::Hwthread) => 1,
                _ => (units.len() / counts[part]).max(1),
            });
            let own = (index * share..(index + 1) * share)
                .take(units.len())
                .flat_map(|turn| &units[turn % units.len()]);
            Place { own: own.copied().collect(), is_shared: counts[part] * share > units.len() }
        };
        Ok(dealt.into_iter().map(place).collect())
    }

    fn renumber(&self, places: &mut Vec<Place>, policy: &Policy) {
        let level = match policy.ranking {
            Ranking::AsMapped | Ranking::Slot | Ranking::By(Level::Node) => return,
            Ranking::Fill | Ranking::By(Level::Core | Level::Hwthread) => Level::Node,
            Ranking::Span => policy.level.unwrap_or(Level::Node),
            Ranking::By(level) => level,
        };
        places.sort_by_key(|place| (self.part_of(place.own[0], Level::Core), place.own[0]));
        let mut taken = vec![0; self.cpus.len()];
        let turn = |place: Place| {
            let part = self.part_of(place.own[0], level);
            taken[part] += 1;
            ((taken[part], part), place)
        };
        let mut turns: Vec<_> = places.drain(..).map(turn).collect();
        turns.sort_by_key(|turn| turn.0);
        places.extend(turns.into_iter().map(|turn| turn.1));
    }

    /// The CPUs of each of this host's ranks; `None` to leave it unbound.
    ///
    /// A rank that is mapped to a part is bound to it. By default a rank gets a whole share of the cores rather
    /// than one, so that its own threads have room and small jobs side by side do not all crowd onto the first cores.
    fn place(&self, policy: &Policy, ranks: usize) -> Result<Vec<Option<Cpus>>, String> {
        let cpus = self.chosen(policy)?;
        let anywhere = policy.cpu_set.as_ref().map(|_| sorted(cpus.clone()));
        match &policy.binding {
            Binding::Nowhere => return Ok(vec![anywhere; ranks]),
            Binding::Listed(lists) => {
                return match lists.iter().flatten().find(|cpu| !cpus.contains(cpu)) {
                    Some(cpu) => Err(format!(
                        "--bind-to names CPU {cpu}, but the job has {} there",
                        describe(&sorted(cpus))
                    )),
                    None => Ok(lists
                        .iter()
                        .cycle()
                        .take(ranks)
                        .map(|list| Some(sorted(list.clone())))
                        .collect()),
                };
            }
            Binding::Shares | Binding::To(_) => {}
        }
        let mut places = self.map(&cpus, policy, ranks)?;
        let is_exclusive = policy.cpus_per_rank.is_some()
            || matches!(policy.binding, Binding::To(Level::Core | Level::Hwthread));
        let shares_cores =
            policy.counts_threads && policy.cpus_per_rank.is_none() && ranks <= cpus.len();
        if is_exclusive
            && !policy.overloads
            && !shares_cores
            && places.iter().any(|place| place.is_shared)
        {
            let (each, units) = (policy.cpus_per_rank.unwrap_or(1), self.units(&cpus, policy));
            let unit = if units.len() > self.count(policy, Level::Core) as usize {
                "hardware threads"
            } else {
                "cores"
            };
            let within = policy.level.filter(|&level| level > Level::Node && level < Level::Core);
            let within =
                within.map_or(String::new(), |level| format!(" within a {}", level.name()));
            return Err(format!(
                "{ranks} ranks that are each bound to {each} of its {} {unit} would overlap{within}; \
                 use fewer, or add --bind-to core:overload-allowed (plm_bind_to and plm_map_by set the defaults)",
                units.len()
            ));
        }
        self.renumber(&mut places, policy);
        let whole = |own: &[usize], level| {
            let parts: HashSet<_> = own.iter().map(|&cpu| self.part_of(cpu, level)).collect();
            Some(sorted(
                cpus.iter()
                    .copied()
                    .filter(|&cpu| parts.contains(&self.part_of(cpu, level)))
                    .collect(),
            ))
        };
        let bind = |Place { own, is_shared }: Place| match (&policy.binding, policy.level) {
            (&Binding::To(level), _) if is_exclusive => whole(&own, level),
            (&Binding::To(level), _) => whole(&own[..1], level),
            _ if is_exclusive => Some(sorted(own)),
            (_, Some(level)) if level > Level::Node && level < Level::Core => whole(&own, level),
            _ if !is_shared => Some(sorted(own)),
            (_, Some(level)) if level > Level::Node && policy.per_part.is_some() => {
                whole(&own, level)
            }
            _ => anywhere.clone(),
        };
        Ok(places.into_iter().map(bind).collect())
    }

    /// The same, with the cores of a rankfile for the ranks that have them.
    pub(super) fn place_all(
        &self,
        policy: &Policy,
        ranks: &[LocalRank],
    ) -> Result<Vec<Option<Cpus>>, String> {
        let own = |(local, usual): (&LocalRank, _)| match &local.cores {
            None => Ok(usual),
            Some(cores) => cores.on(self).map(Some).ok_or_else(|| {
                format!(
                    "rank {} is given slot={}, but there are no such cores; they count from 0",
                    local.rank, cores.text
                )
            }),
        };
        let usual = match ranks.iter().all(|local| local.cores.is_some()) {
            true => vec![None; ranks.len()],
            false => self.place(policy, ranks.len())?,
        };
        ranks.iter().zip(usual).map(own).collect()
    }

    /// Such as `[BB/..][../..]`: packages in brackets, cores between slashes, and `B` for a thread that is among `bound`.
    pub(super) fn draw(&self, bound: &[usize]) -> String {
        let core = |cpus: &Cpus| {
            cpus.iter().map(|cpu| if bound.contains(cpu) { 'B' } else { '.' }).collect::<String>()
        };
        let package = |cpus: &Cpus| {
            format!(
                "[{}]",
                self.divide(cpus, Level::Core).iter().map(core).collect::<Vec<_>>().join("/")
            )
        };
        self.divide(&self.cpus, Level::Package).iter().map(package).collect()
    }
}
