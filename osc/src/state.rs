//! What a rank knows of its windows, and of each rank in them.

use std::collections::BTreeMap;

use ironrail_bml::{Endpoints, Garbled, User, UserId};
use ironrail_btl::{Flags, Frame, Mover, Stage};
use ironrail_handles::{Handle, Slots};
use ironrail_rte::Rank;

use crate::epochs::Epochs;
use crate::node_memory::{Arena, NodeMemory};
use crate::pending::InFlight;
use crate::polled_get::PolledGets;
use crate::ports::{NO_PORT, Ports};
use crate::serve::Server;
use crate::targets::{Path, Target, Targets, WindowAddress};
use crate::{Config, Error, Module, Result, wire};

/// Lends one rank's state to the calls of a [`Window`].
pub trait Driver {
    /// Repeats `step` until it gives a result, and makes progress between two tries. What a
    /// step waits for may change with no wake descriptor firing.
    fn wait<T>(&self, step: impl FnMut(&mut Osc, &mut Endpoints) -> Option<T>) -> T;

    /// Whether a wait of a few microseconds keeps its CPU.
    fn may_spin(&self) -> bool {
        false
    }

    /// Runs `step` once.
    fn with<T>(&self, step: impl FnOnce(&mut Osc, &mut Endpoints) -> T) -> T {
        let mut step = Some(step);
        self.wait(|osc, endpoints| step.take().map(|step| step(osc, endpoints)))
    }
}

/// The one-sided state of one rank.
pub struct Osc {
    pub(crate) config: Config,
    pub(crate) windows: Windows,
    pub(crate) in_flight: InFlight,
    pub(crate) server: Server,
    pub(crate) polled_gets: PolledGets,
    pub(crate) arena: Arena,
    /// The control blocks, by window and rank, whose words calls have waited for since it was last armed.
    pub(crate) watched: Vec<(Window, u32)>,
}

impl Osc {
    /// A rank with no windows.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            windows: Windows::default(),
            in_flight: InFlight::default(),
            server: Server::default(),
            polled_gets: PolledGets::default(),
            arena: Arena::default(),
            watched: Vec::new(),
        }
    }

    /// Whether this rank has served a request since the last call, so that another may soon follow.
    pub fn has_served(&mut self) -> bool {
        std::mem::take(&mut self.server.has_served)
    }

    /// Whether some window may get requests for this rank to serve.
    pub fn may_serve(&self) -> bool {
        self.windows.not_all_mapped > 0
    }
}

impl User for Osc {
    #[inline(always)]
    fn id() -> UserId {
        UserId::OSC
    }

    fn receive(&mut self, frame: Frame<'_>) -> std::result::Result<(), Garbled> {
        match frame.kind {
            wire::REPLY => self.take_reply(frame),
            wire::READ_REQUEST | wire::READ_REPLY => self.polled_gets.receive(frame),
            _ => self.server.receive(&mut self.windows, frame),
        }
        .ok_or(Garbled)
    }

    fn complete(&mut self, key: u32, stage: Stage) {
        self.in_flight.completed(key, stage);
    }

    fn wants_progress(&self) -> bool {
        !self.in_flight.is_empty()
            || !self.in_flight.relayed.is_empty()
            || !self.server.is_idle()
            || self.polled_gets.has_requests()
    }

    fn is_stalled(&self) -> bool {
        !self.server.is_idle() || self.in_flight.is_with_modules()
    }

    fn progress(&mut self, endpoints: &mut Endpoints) -> bool {
        self.polled_gets.serve(&mut self.windows, endpoints)
            | self.in_flight.progress(&mut self.windows, endpoints)
            | self.relay(endpoints)
            | self.server.work(&mut self.windows, endpoints)
    }

    fn peer_failed(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        self.drop_peer(endpoints, peer);
    }
}

/// A window, by handle. A stale one is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window(pub(crate) u32);

/// One rank's part of a window, as this process sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Its address, if this process can load and store there.
    pub address: Option<usize>,
    /// Its length in bytes.
    pub len: usize,
    /// The bytes in one unit of a displacement.
    pub unit: usize,
}

impl Window {
    /// The handle as a number, for other languages.
    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// A rank's part of the window.
    pub fn segment(self, driver: &impl Driver, rank: u32) -> Result<Segment> {
        driver.with(|osc, _| {
            let targets = &osc.windows.get(self)?.targets;
            let WindowAddress { data, unit, .. } = targets.address(rank)?;
            let shift = targets.get(rank).and_then(|target| target.shift);
            let address = shift.map(|shift| (data.start as usize).wrapping_add(shift));
            Ok(Segment { address, len: data.len as usize, unit: unit as usize })
        })
    }
}

#[derive(Default)]
pub(crate) struct Windows {
    /// A window has its place, and so its handle, from before its ranks have met.
    slots: Slots<Option<Box<WindowState>>>,
    /// How many of them may get requests.
    not_all_mapped: usize,
}

impl Windows {
    pub(crate) fn reserve(&mut self) -> Window {
        Window(self.slots.occupy(|| None).0.to_bits())
    }

    pub(crate) fn fill(&mut self, window: Window, state: WindowState) {
        self.not_all_mapped += usize::from(!state.is_all_mapped);
        self.slots[Handle::from_bits(window.0).index()] = Some(Box::new(state));
    }

    pub(crate) fn remove(&mut self, window: Window) -> Option<Box<WindowState>> {
        let handle = Handle::from_bits(window.0);
        self.slots.get(handle)?;
        let state = self.slots.vacate(handle.index()).take()?;
        self.not_all_mapped -= usize::from(!state.is_all_mapped);
        Some(state)
    }

    #[inline(always)]
    pub(crate) fn find(&mut self, window: Window) -> Option<&mut WindowState> {
        self.slots.get_mut(Handle::from_bits(window.0))?.as_deref_mut()
    }

    pub(crate) fn iter(&mut self) -> impl Iterator<Item = &mut WindowState> {
        self.slots.values_mut().filter_map(Option::as_deref_mut)
    }

    pub(crate) fn get(&mut self, window: Window) -> Result<&mut WindowState> {
        self.find(window).ok_or(Error::Stale)
    }
}

pub(crate) struct WindowState {
    pub(crate) rank: u32,
    pub(crate) targets: Targets,
    pub(crate) epochs: Epochs,
    pub(crate) is_dynamic: bool,
    /// Whether the control words are updated by adapters rather than processors.
    pub(crate) uses_adapters: bool,
    /// Whether every rank has every other's memory mapped, so that nothing is ever in flight.
    pub(crate) is_all_mapped: bool,
    pub(crate) ports: Ports,
    /// What has gone wrong with an operation, by target, for the next flush of that target to report.
    pub(crate) errors: BTreeMap<u32, Error>,
    /// The first failure among its ranks. A lock that is held may then never be released.
    pub(crate) lost: Option<Error>,
    /// The failed ranks that are gone for all the others too.
    pub(crate) dead: BTreeMap<u32, Error>,
    /// An outside component's, which then moves all data to and from other ranks.
    pub(crate) module: Option<Box<dyn Module>>,
    /// Holds the control blocks of this node, and the memory that the library allocated.
    pub(crate) _memory: NodeMemory,
}

impl WindowState {
    pub(crate) fn target(&mut self, rank: u32) -> Result<&mut Target> {
        self.targets.get_or_make(rank)
    }

    pub(crate) fn check_alive(&self, rank: u32) -> Result<()> {
        self.dead.get(&rank).cloned().map_or(Ok(()), Err)
    }

    /// The error that a flush of one rank, or of all, reports.
    pub(crate) fn take_error(&mut self, rank: Option<u32>) -> Result<()> {
        match rank {
            Some(rank) => self.errors.remove(&rank).map_or(self.check_alive(rank), Err),
            None if self.errors.is_empty() => Ok(()),
            None => std::mem::take(&mut self.errors).into_values().next().map_or(Ok(()), Err),
        }
    }

    pub(crate) fn own(&mut self) -> &mut Target {
        self.targets.get_mut(self.rank).expect("it is made with the window")
    }

    /// How a target is reached, which is worked out at its first use. `None` while its address is pending.
    pub(crate) fn path(&mut self, endpoints: &mut Endpoints, rank: u32) -> Result<Option<Path>> {
        let uses_adapters = self.uses_adapters;
        let target = self.target(rank)?;
        if let Some(path) = target.path {
            return Ok(Some(path));
        }
        let frames = match endpoints.connect(target.rank) {
            Err(ironrail_bml::Error::AddressPending(_)) => return Ok(None),
            connected => connected?.primary_rail(),
        };
        let port = match target.address.ports[0] {
            NO_PORT => None,
            port => endpoints.rail_to_module(target.rank, port.into(), uses_adapters)?,
        };
        let mover = |rail| endpoints.transports().mover(rail);
        let path = Path {
            frames,
            keeps_order: mover(frames) != Mover::Device,
            attaches: target.control.is_some()
                && mover(frames) == Mover::Caller
                && frames.flags.contains(Flags::PUT | Flags::GET),
            port,
            port_is_device: port.is_some_and(|port| mover(port) == Mover::Device),
        };
        Ok(Some(*target.path.insert(path)))
    }
}
