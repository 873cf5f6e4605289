//! The modules of one rank: which of them reach a peer, and which are worth polling.

use std::os::fd::BorrowedFd;

use ironrail_rte::Rank;

use crate::config::Opened;
use crate::dispatch::Module;
use crate::modex::{self, ModuleAddress};
use crate::outside::Outside;
use crate::pairing::{self, Candidate};
use crate::roster::Roster;
use crate::{
    Alias, Btl, Busy, Config, Disconnect, Endpoint, Error, Flags, Kind, Link, Mover, Patience,
    Properties, Reach, RegistrationCost, Sink, Spread, verbs,
};

/// One bit of [`Transports::active`] each.
const MAX_MODULES: usize = u64::BITS as usize;

/// Idle modules are polled once in this many polls, to hear from a first peer.
const FULL_POLL_PERIOD: u32 = 1 << 14;

/// One way to a peer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Rail {
    module: u8,
    their_module: u8,
    /// The operations that work with this peer.
    pub flags: Flags,
    /// The peer, for calls on [`Transports::module`].
    pub endpoint: Endpoint,
    /// The largest payload of a frame.
    pub max_send_size: usize,
}

impl Rail {
    /// The index of the rail's module among this rank's modules.
    pub fn module(self) -> usize {
        self.module.into()
    }

    /// The index of the rail's module among the peer's modules.
    pub fn their_module(self) -> usize {
        self.their_module.into()
    }
}

/// All the modules of one rank.
pub struct Transports {
    rank: Rank,
    roster: Roster,
    /// What the modules were opened for.
    spread: Spread,
    pub(crate) modules: Vec<Module>,
    passed_over: Vec<(String, String)>,
    /// Entries of the address that belong to no module.
    advertised: Vec<u8>,
    /// The modules in the progress loop. Any use puts one in; a poll that finds it idle takes it out.
    active: u64,
    polls: u32,
    /// What the parameters say, and the same once recovery is enabled.
    pub(crate) configured_patience: Option<Patience>,
    pub(crate) patience: Option<Patience>,
    /// A bit for each module whose failover the user has been told of.
    pub(crate) has_warned: u64,
}

impl Transports {
    /// A rank with no modules yet.
    pub fn new(rank: Rank) -> Self {
        Self {
            rank,
            roster: Roster::new(rank),
            spread: Spread::Anywhere,
            modules: Vec::new(),
            passed_over: Vec::new(),
            advertised: Vec::new(),
            active: 0,
            polls: 0,
            configured_patience: Some(Patience::default()),
            patience: None,
            has_warned: 0,
        }
    }

    /// Opens the components that `config` allows and this machine can run.
    pub fn open(config: &Config, rank: Rank) -> Result<Self, Error> {
        Self::open_for(config, rank, Spread::Anywhere)
    }

    /// Like [`open`](Self::open), leaving out what a job of this spread cannot need.
    pub fn open_for(config: &Config, rank: Rank, spread: Spread) -> Result<Self, Error> {
        Ok(Self {
            configured_patience: config.patience,
            spread,
            ..Self::with(rank, config.open(rank, spread, &[])?)?
        })
    }

    /// Opens what was left out for a narrower spread, to reach another job. It adds to the address and to the
    /// wake descriptors, and returns whether it has. Rails that exist stay as they are.
    pub fn widen(&mut self, config: &Config, spread: Spread) -> Result<bool, Error> {
        if spread >= self.spread {
            return Ok(false);
        }
        let open: Vec<_> = self.modules().cloned().collect();
        let mut opened = config.open(self.rank, spread, &open)?;
        opened.modules.truncate(MAX_MODULES - open.len());
        for module in &mut opened.modules {
            self.roster.aliases().for_each(|(peer, alias)| module.introduce(peer, alias));
            module.as_recover().zip(self.patience).into_iter().for_each(|(it, how)| it.enable(how));
        }
        self.modules.extend(opened.modules);
        (self.passed_over, self.spread) = (opened.passed_over, spread);
        self.request_full_poll();
        Ok(true)
    }

    fn with(rank: Rank, opened: Opened) -> Result<Self, Error> {
        if let Some(extra) = opened.modules.get(MAX_MODULES) {
            let cause = format!(
                "this host needs {} modules, but a rank can have at most {MAX_MODULES}; choose \
                 devices with btl_tcp_if_include or btl_verbs_if_include",
                opened.modules.len()
            );
            return Err(Error::Setup { component: extra.properties().component, cause });
        }
        let mut transports =
            Self { modules: opened.modules, passed_over: opened.passed_over, ..Self::new(rank) };
        transports.request_full_poll();
        Ok(transports)
    }

    /// Adds a module of the caller's own. Do so before giving the address to anyone.
    pub fn add(&mut self, module: impl Btl + 'static) -> Result<(), Error> {
        if self.modules.len() == MAX_MODULES {
            let cause = format!("a rank can have at most {MAX_MODULES} modules");
            return Err(Error::Setup { component: module.properties().component, cause });
        }
        self.modules.push(Module::Outside(Outside::new(module, self.rank)));
        self.request_full_poll();
        Ok(())
    }

    /// The rank that these modules belong to.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The modules that are open.
    pub fn modules(&self) -> impl Iterator<Item = &Properties> {
        self.modules.iter().map(|module| module.properties())
    }

    /// Each component (`verbs`) or device (`verbs mlx5_0:1`) that is not open, with the reason.
    pub fn passed_over(&self) -> impl Iterator<Item = (&str, &str)> {
        self.passed_over.iter().map(|(name, why)| (name.as_str(), why.as_str()))
    }

    /// What a peer passes to [`connect`](Self::connect) to reach this rank.
    pub fn address(&self) -> Vec<u8> {
        let mut published = Vec::new();
        for module in &self.modules {
            let Properties { exclusivity, component, .. } = *module.properties();
            ModuleAddress { exclusivity, component, address: &module.address() }
                .append_to(&mut published);
        }
        published.extend(&self.advertised);
        published
    }

    /// Adds the address of a network that is no module to this rank's, so that one lookup finds both.
    pub fn advertise(&mut self, name: &str, address: &[u8]) {
        ModuleAddress { exclusivity: 0, component: name, address }.append_to(&mut self.advertised);
    }

    /// What the rank with this address has [advertised](Self::advertise) under a name.
    pub fn advertised<'a>(address: &'a [u8], name: &str) -> Option<&'a [u8]> {
        Some(modex::parse(address)?.iter().rfind(|entry| entry.component == name)?.address)
    }

    /// Makes `peer` the number of a process of another job, as [`Btl::introduce`] says.
    pub fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.roster.introduce(peer, alias);
        self.modules.iter_mut().for_each(|module| module.introduce(peer, alias));
    }

    /// How a peer sees this rank.
    pub fn alias(&self, peer: Rank) -> Alias {
        self.roster.alias(peer)
    }

    /// See [`Btl::forget`]. The peer's rails and shortcuts must not be used again.
    pub fn forget(&mut self, peer: Rank) {
        self.roster.forget(peer);
        self.modules.iter_mut().for_each(|module| module.forget(peer));
    }

    /// Closes every link to a peer, as [`Btl::disconnect`] says.
    pub fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.request_full_poll();
        let each = self.modules.iter_mut().map(|module| module.disconnect(peer));
        each.max().unwrap_or(Disconnect::Done)
    }

    /// The rails to a peer: at least one, and listed in the same order at both ends.
    pub fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Vec<Rail>, Error> {
        let rank = self.rank;
        let unreachable = |cause| Error::Unreachable { rank, peer, cause };
        let theirs =
            modex::parse(address).ok_or_else(|| unreachable("its address is garbled".into()))?;
        let pairs = self.pair(peer, &theirs);
        if pairs.is_empty() {
            return Err(unreachable(self.explain_no_rail(peer, &theirs)));
        }
        let mut has_outside_rail = false;
        for (index, module) in self.modules.iter_mut().enumerate() {
            if let Module::Outside(module) = module {
                let is_rail = pairs.iter().any(|pair| pair.0 == index);
                module.set_rail(peer, is_rail)?;
                has_outside_rail |= is_rail;
            }
        }
        if pairs.len() > 1 && pairs.iter().all(|pair| self.modules[pair.0].is_trusted()) {
            for pair in &pairs {
                self.recovery(pair.0).into_iter().for_each(|module| module.expect_failover(peer));
            }
        }
        let link = |pair: (usize, usize)| {
            let mut rail = self.link(peer, &theirs, pair)?;
            // An outside module could alter the frames that say where to put, or that a put is over.
            if has_outside_rail && !matches!(self.modules[pair.0], Module::Outside(_)) {
                rail.flags -= Flags::PUT | Flags::GET;
            }
            Ok(rail)
        };
        pairs.into_iter().map(link).collect()
    }

    pub(crate) fn link(
        &mut self,
        peer: Rank,
        theirs: &[ModuleAddress<'_>],
        (mine, their): (usize, usize),
    ) -> Result<Rail, Error> {
        let Link { flags, endpoint, max_send_size } =
            self.use_module(mine as u8).connect(peer, theirs[their].address)?;
        Ok(Rail { module: mine as u8, their_module: their as u8, flags, endpoint, max_send_size })
    }

    /// Our module that would pair with one of a peer's if its component were the only one.
    fn partner(&self, peer: Rank, theirs: &mut [ModuleAddress<'_>], their: usize) -> Option<usize> {
        let component = theirs.get(their)?.component;
        modex::keep_only(theirs, component);
        let pairs = self.all_pairs(peer, theirs);
        pairs.iter().find(|(pair, _)| pair.their == their).map(|(pair, _)| pair.mine)
    }

    /// The operations of a rail to the peer's module with index `their`, without opening that rail.
    pub fn flags_for_peer_module(&self, peer: Rank, address: &[u8], their: usize) -> Option<Flags> {
        let mine = self.partner(peer, &mut modex::parse(address)?, their)?;
        Some(self.modules[mine].properties().flags)
    }

    /// The rails to a host with the same devices and settings. They are for reports only, and
    /// cannot carry traffic.
    pub fn rails_to_identical_host(&self) -> Vec<Rail> {
        let candidates = (0..).zip(&self.modules).filter_map(|(index, module)| {
            let Properties { exclusivity, flags, max_send_size, .. } = *module.properties();
            let stays_here = match module {
                Module::Loopback(_) | Module::Sm(_) => true,
                Module::Tcp(tcp) => tcp.is_loopback(),
                _ => false,
            };
            let rail = Rail {
                module: index,
                their_module: index,
                flags,
                endpoint: Endpoint(u32::MAX),
                max_send_size,
            };
            (!stays_here && self.why_left_out(index.into()).is_none())
                .then_some((exclusivity, rail))
        });
        ironrail_mca::most_exclusive(candidates)
    }

    /// Why the RDMA port at an index of the [modules](Self::modules) would be no rail to such a host.
    pub fn why_left_out(&self, index: usize) -> Option<&'static str> {
        let like_itself = |(mine, module): (usize, &Module)| {
            let rating = module.as_verbs()?.rate(&module.address());
            Some(Candidate { mine, their: mine, component: "verbs", reach: Reach::Direct, rating })
        };
        let pairs =
            pairing::pair(self.modules.iter().enumerate().filter_map(like_itself).collect(), true);
        pairs.iter().find(|(pair, _)| pair.mine == index)?.1
    }

    /// Opens a rail to the peer's module with index `their`, even if a more exclusive one reaches
    /// the peer. Returns `None` if no module of this rank pairs with it.
    pub fn connect_to_peer_module(
        &mut self,
        peer: Rank,
        address: &[u8],
        their: usize,
    ) -> Result<Option<Rail>, Error> {
        let mut theirs = modex::parse(address).unwrap_or_default();
        let mine = self.partner(peer, &mut theirs, their);
        mine.map(|mine| self.link(peer, &theirs, (mine, their))).transpose()
    }

    /// Our modules and the peer's that make the rails to it.
    fn pair(&self, peer: Rank, theirs: &[ModuleAddress<'_>]) -> Vec<(usize, usize)> {
        let used = self.all_pairs(peer, theirs).into_iter().filter(|pair| pair.1.is_none());
        used.map(|(pair, _)| (pair.mine, pair.their)).collect()
    }

    /// See [`pairing::pair`].
    pub(crate) fn all_pairs(
        &self,
        peer: Rank,
        theirs: &[ModuleAddress<'_>],
    ) -> Vec<(Candidate, Option<&'static str>)> {
        let is_own = !self.roster.is_of_other_job(peer);
        let mut reachable = Vec::new();
        for (mine, module) in self.modules.iter().enumerate() {
            let Properties { component, exclusivity, reaches_other_jobs, .. } =
                *module.properties();
            for (their, entry) in theirs.iter().enumerate() {
                if entry.component == component
                    && (is_own || reaches_other_jobs)
                    && let reach @ (Reach::Routed | Reach::Direct) =
                        module.reach(peer, entry.address)
                {
                    let rating = module.as_verbs().and_then(|port| port.rate(entry.address));
                    let candidate = Candidate { mine, their, component, reach, rating };
                    reachable.push((entry.exclusivity.min(exclusivity), candidate));
                }
            }
        }
        pairing::pair(ironrail_mca::most_exclusive(reachable), self.alias(peer).leads)
    }

    /// Why TCP would carry the traffic to a peer although this host has an RDMA adapter, unless the parameters ask
    /// for that.
    pub fn why_only_tcp(&self, peer: Rank, address: &[u8]) -> Option<String> {
        let theirs = modex::parse(address)?;
        let rails: Vec<_> =
            self.pair(peer, &theirs).iter().map(|pair| self.modules[pair.0].properties()).collect();
        let tcp = rails.first().filter(|_| rails.iter().all(|rail| rail.component == "tcp"))?;
        let Some(port) = self.modules.iter().find_map(Module::as_verbs) else {
            let why = self.passed_over().find(|&(name, _)| name == "verbs")?.1;
            return (!why.contains("left out by") && verbs::has_active_port()).then(|| why.into());
        };
        if port.properties().exclusivity < tcp.exclusivity {
            return None;
        }
        match theirs.iter().find(|entry| entry.component == "verbs") {
            Some(entry) => port.why_unreachable(entry.address),
            None => Some(format!("rank {peer} has no usable RDMA port")),
        }
    }

    fn explain_no_rail(&self, peer: Rank, theirs: &[ModuleAddress<'_>]) -> String {
        let mine: Vec<_> = self.modules().map(Properties::label).collect();
        let components: Vec<_> = theirs.iter().map(|entry| entry.component).collect();
        let mut text = format!("it has btl [{}]", mine.join(", "));
        if peer != self.rank {
            text += &format!(" and the peer has [{}]", components.join(", "));
        }
        let duplicate = self.modules.iter().find_map(|module| {
            let Module::Tcp(tcp) = module else { return None };
            let mut on_tcp = theirs.iter().filter(|entry| entry.component == "tcp");
            on_tcp.find_map(|entry| tcp.duplicate_address(entry.address))
        });
        if let Some(address) = duplicate {
            text += &format!(
                "; both hosts have the address {address}, so name another interface in btl_tcp_if_include"
            );
        }
        for (name, why) in self.passed_over() {
            text += &format!("; {name}: {why}");
        }
        text
    }

    #[inline(always)]
    pub(crate) fn use_module(&mut self, index: u8) -> &mut Module {
        self.active |= 1u64.wrapping_shl(index.into());
        &mut self.modules[usize::from(index)]
    }

    /// The module under a rail, for registration, put, get and atomics.
    pub fn module(&mut self, rail: Rail) -> &mut dyn Btl {
        &mut **self.use_module(rail.module)
    }

    /// The properties of the module under a rail.
    pub fn properties(&self, rail: Rail) -> &Properties {
        self.modules[usize::from(rail.module)].properties()
    }

    /// Says whether long data is going both ways on a rail, for the fragments and the one get that follow. Shared
    /// memory then leaves the peer's processor to its own copying.
    #[doc(hidden)]
    #[inline]
    pub fn note_exchange(&mut self, rail: Rail, is_exchange: bool) {
        if let Module::Sm(sm) = &mut self.modules[usize::from(rail.module)] {
            sm.note_exchange(rail.endpoint, is_exchange);
        }
    }

    /// See [`Btl::registration_cost`].
    pub fn registration_cost(&self, rail: Rail) -> RegistrationCost {
        self.modules[usize::from(rail.module)].registration_cost()
    }

    /// See [`Btl::mover`].
    pub fn mover(&self, rail: Rail) -> Mover {
        self.modules[usize::from(rail.module)].mover()
    }

    /// See [`Btl::try_send`].
    #[inline(always)]
    pub fn try_send(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        self.use_module(rail.module).try_send(rail.endpoint, kind, header, len, fill)
    }

    /// See [`Btl::try_send_bytes`].
    #[inline(always)]
    pub fn try_send_bytes(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.use_module(rail.module).try_send_bytes(rail.endpoint, kind, header, payload)
    }

    /// Polls the modules that have peers or work. Returns whether anything happened.
    #[inline(always)]
    pub fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.polls = self.polls.wrapping_add(1);
        if self.polls.is_multiple_of(FULL_POLL_PERIOD) {
            self.request_full_poll();
        }
        let mut happened = false;
        let mut left = self.active;
        while left != 0 {
            let index = left.trailing_zeros();
            left &= left - 1;
            let module = &mut self.modules[index as usize];
            if module.poll(sink) {
                happened = true;
            } else if !module.is_active() {
                self.active &= !(1 << index);
            }
        }
        happened
    }

    /// Makes the next poll look at idle modules too. Call it after a sleep.
    #[inline(never)]
    pub fn request_full_poll(&mut self) {
        self.modules.iter_mut().for_each(|module| module.request_full_poll());
        self.active = u64::MAX.unbounded_shr((MAX_MODULES - self.modules.len()) as u32);
    }

    /// See [`Btl::has_work`].
    #[inline]
    pub fn has_work(&self) -> bool {
        let mut left = self.active;
        while left != 0 {
            if self.modules[left.trailing_zeros() as usize].has_work() {
                return true;
            }
            left &= left - 1;
        }
        false
    }

    /// See [`Btl::wake_descriptors`].
    pub fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.modules.iter().flat_map(|module| module.wake_descriptors()).collect()
    }

    /// See [`Btl::listen`].
    pub fn listen(&mut self) {
        self.modules.iter_mut().for_each(|module| module.listen());
    }

    /// Arms every module, as [`Btl::arm`] says, and has the next poll look at them all.
    pub fn arm(&mut self) {
        self.modules.iter_mut().for_each(|module| module.arm());
        self.request_full_poll();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loopback::Loopback;

    #[test]
    fn a_host_with_too_many_devices_is_told_to_choose() {
        let open = |count| {
            let module = |_| Module::Loopback(Loopback::new(Loopback::defaults(), Rank(0)));
            let modules = (0..count).map(module).collect();
            Transports::with(Rank(0), Opened { modules, passed_over: Vec::new() })
        };
        assert_eq!(open(MAX_MODULES).unwrap().active, u64::MAX);
        let error = open(MAX_MODULES + 1).err().unwrap().to_string();
        assert!(error.contains("65 modules") && error.contains("btl_tcp_if_include"), "{error}");
    }
}
