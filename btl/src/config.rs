//! The parameters of the `btl` framework, and the modules that they open.

use std::sync::Arc;

use ironrail_mca::{Filter, Registry};
use ironrail_rte::Rank;

use crate::component::DynComponent;
use crate::dispatch::Module;
use crate::host::ShmDomain;
use crate::loopback::Loopback;
use crate::{Error, Patience, Plugin, Properties, Spread, sm, tcp, verbs};

const COMPONENTS: &[(&str, &str)] = &[
    ("self", "Messages from a rank to itself"),
    ("sm", "Shared memory and cross-memory attach, between ranks of one machine"),
    ("tcp", "TCP over IPv4 and IPv6"),
    ("verbs", "RDMA over InfiniBand and RoCE"),
];

/// The settings of every component.
#[derive(Clone, Debug)]
pub struct Config {
    filter: Filter,
    pub(crate) patience: Option<Patience>,
    loopback: Properties,
    sm: sm::Config,
    tcp: tcp::Config,
    verbs: verbs::Config,
    outside: Vec<Arc<dyn DynComponent>>,
}

/// The modules that opened, and why each other component or device did not.
pub(crate) struct Opened {
    pub(crate) modules: Vec<Module>,
    pub(crate) passed_over: Vec<(String, String)>,
}

impl Config {
    /// Declares the framework's parameters and reads their values. It opens nothing.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Vec::new())
    }

    /// Like [`resolve`](Self::resolve), with components from other crates too.
    pub fn resolve_with(registry: &mut Registry, outside: Vec<Plugin>) -> Self {
        let all: Vec<_> =
            COMPONENTS.iter().copied().chain(outside.iter().map(Plugin::listing)).collect();
        Self {
            filter: registry.components("btl", &all),
            patience: Patience::resolve(&mut registry.scope("btl", "")),
            loopback: Loopback::defaults().resolve(&mut registry.scope("btl", "self")),
            sm: sm::Config::resolve(&mut registry.scope("btl", "sm")),
            tcp: tcp::Config::resolve(&mut registry.scope("btl", "tcp")),
            verbs: verbs::Config::resolve(registry),
            outside: outside.into_iter().map(|plugin| plugin.resolve(registry)).collect(),
        }
    }

    /// Makes every frame leave at once, for a user that may stop polling while there is work.
    pub fn never_coalesce(&mut self) {
        self.tcp.coalesce_after = None;
    }

    /// Has each rank make its cross-memory copies alone, unless a parameter says otherwise. Where ranks share
    /// CPUs, one that helps may lose its CPU halfway.
    pub fn expect_shared_cpus(&mut self) {
        self.sm.joint_min.get_or_insert(usize::MAX);
    }

    /// Gives this rank's number among the job's ranks on its host, which take the host's adapters in turn.
    /// Without it, the number in the job serves.
    pub fn set_local_rank(&mut self, number: u32) {
        self.verbs.local_rank = Some(number);
    }

    /// Gives the number of the job's ranks on this host, which share its adapters' queue pairs. Without it, each
    /// CPU is taken to have a rank.
    pub fn set_local_size(&mut self, count: u32) {
        self.verbs.local_size = Some(count);
    }

    /// Bytes that name this process's host, user and `sm` exclusivity, for [`Spread::between`].
    pub fn locality(&self) -> Vec<u8> {
        let mut locality = bytemuck::bytes_of(&ShmDomain::here()).to_vec();
        // Ranks that rate `sm` differently may not agree that it wins.
        if self.filter.allows("sm") {
            locality.extend(self.sm.exclusivity().to_ne_bytes());
        }
        locality
    }

    /// Has a rank's death at any instruction leave shared memory fit for the others, at some cost to first messages.
    pub fn expect_deaths(&mut self) {
        self.sm.is_robust = true;
    }

    /// Opens the modules that are not among those that are `open`.
    pub(crate) fn open(
        &self,
        rank: Rank,
        spread: Spread,
        open: &[Properties],
    ) -> Result<Opened, Error> {
        let is_open = |label: &str| open.iter().any(|module| module.label() == label);
        // Only `tcp` opens more devices for a wider spread.
        let is_whole = |name: &str| name != "tcp" && open.iter().any(|it| it.component == name);
        let mut opened = Opened { modules: Vec::new(), passed_over: Vec::new() };
        type Open<'a> = &'a dyn Fn(&mut Vec<(String, String)>) -> Result<Vec<Module>, Error>;
        let mut add = |name: &str, open: Open<'_>| {
            let modules = match self.filter.allows(name) {
                true if is_whole(name) => Ok(Vec::new()),
                true => open(&mut opened.passed_over),
                false => Err(Error::Unavailable("left out by the btl parameter".into())),
            };
            match modules {
                Ok(modules) => opened.modules.extend(modules),
                Err(Error::Unavailable(why)) => opened.passed_over.push((name.into(), why)),
                Err(error) => return Err(error),
            }
            Ok(())
        };
        add("self", &|_| Ok(vec![Module::Loopback(Loopback::new(self.loopback.clone(), rank))]))?;
        add("sm", &|_| Ok(vec![Module::Sm(sm::SharedMemory::open(&self.sm, rank)?)]))?;
        let outranked = "sm reaches every rank, and has a higher exclusivity";
        add("verbs", &|passed_over| {
            // Loading the drivers and opening an adapter would be much of such a job's start.
            if spread == Spread::SharedMemory && self.verbs.yields_to(self.sm.exclusivity()) {
                return Err(Error::Unavailable(outranked.into()));
            }
            let modules = verbs::Verbs::open(&self.verbs, rank, passed_over)?;
            Ok(modules.into_iter().map(Module::Verbs).collect())
        })?;
        add("tcp", &|passed_over| {
            let modules = tcp::Tcp::open(&self.tcp, rank, spread, passed_over)?;
            let modules = modules.into_iter().map(Module::Tcp);
            Ok(modules.filter(|module| !is_open(&module.properties().label())).collect())
        })?;
        for component in &self.outside {
            add(component.listing().0, &|_| component.open(rank))?;
        }
        if spread == Spread::SharedMemory {
            let is_outranked = |module: &mut Module| {
                !matches!(module, Module::Loopback(_))
                    && module.properties().exclusivity < self.sm.exclusivity()
            };
            let closed = opened.modules.extract_if(.., is_outranked);
            opened
                .passed_over
                .extend(closed.map(|module| (module.properties().label(), outranked.into())));
        }
        Ok(opened)
    }
}
