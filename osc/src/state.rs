//! What a rank knows of its windows, and of each rank in them.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Flags, Mover, Rail, Registration, SharedRegion};
use ironrail_pml::{Letter, Pml};
use ironrail_rte::Rank;
use slab::Slab;

use crate::control::Block;
use crate::epochs::Epochs;
use crate::locks::Held;
use crate::pending::InFlight;
use crate::regions::{Region, Regions};
use crate::serve::Server;
use crate::{Config, Error, Result};

/// Lends one rank's state to the calls of a [`Window`].
pub trait Driver {
    /// Repeats `step` until it gives a result, and polls both layers between two tries. What a
    /// step waits for may change with no wake descriptor firing.
    fn wait<T>(&self, step: impl FnMut(&mut Osc, &mut Pml) -> Option<T>) -> T;

    /// Runs `step` once.
    fn with<T>(&self, step: impl FnOnce(&mut Osc, &mut Pml) -> T) -> T {
        let mut step = Some(step);
        self.wait(|osc, pml| step.take().map(|step| step(osc, pml)))
    }
}

/// The one-sided state of one rank. Drop it after the [`Pml`], whose devices may be using its memory.
pub struct Osc {
    pub(crate) config: Config,
    pub(crate) windows: Windows,
    pub(crate) in_flight: InFlight,
    pub(crate) server: Server,
}

impl Osc {
    /// A rank with no windows.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            windows: Windows::default(),
            in_flight: InFlight::default(),
            server: Server::default(),
        }
    }

    /// Serves requests and takes in completions. It has work only while [`Pml::has_mail`].
    /// Returns whether anything happened.
    #[inline(never)]
    pub fn progress(&mut self, pml: &mut Pml) -> bool {
        let mut happened = false;
        while let Some(letter) = pml.take_mail() {
            happened = true;
            match letter {
                Letter::Completed(token, stage) => self.in_flight.completed(pml, token, stage),
                Letter::Frame(frame) => self.receive(pml, frame),
            }
        }
        happened |= self.server.work(&mut self.windows, pml);
        pml.expect_mail(!self.in_flight.is_empty() || self.is_stalled());
        happened
    }

    /// Whether this rank has served a request since the last call, so that another may soon follow.
    #[doc(hidden)]
    pub fn has_served(&mut self) -> bool {
        std::mem::take(&mut self.server.has_served)
    }

    /// Whether some window may get requests for this rank to serve.
    #[doc(hidden)]
    pub fn may_serve(&self) -> bool {
        self.windows.not_all_mapped > 0
    }

    /// Whether work waits that no wake descriptor will announce.
    pub fn is_stalled(&self) -> bool {
        !self.server.is_idle()
    }
}

/// A window, by handle. A stale one is detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window(pub(crate) u64);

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
    /// The handle as a number whose high half is not 0, for other languages.
    #[doc(hidden)]
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[doc(hidden)]
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// A rank's part of the window.
    pub fn segment(self, driver: &impl Driver, rank: u32) -> Result<Segment> {
        driver.with(|osc, _| {
            let Target { card, shift, .. } = osc.windows.get(self)?.target(rank)?;
            let address = shift.map(|shift| (card.data.start as usize).wrapping_add(shift));
            Ok(Segment { address, len: card.data.len as usize, unit: card.unit as usize })
        })
    }
}

#[derive(Default)]
pub(crate) struct Windows {
    /// A window has its place, and so its handle, from before its ranks have met.
    slots: Slab<(u32, Option<Box<State>>)>,
    serial: u32,
    /// How many of them may get requests.
    not_all_mapped: usize,
}

impl Windows {
    pub(crate) fn reserve(&mut self) -> Window {
        self.serial = self.serial.checked_add(1).unwrap_or(1);
        Window(u64::from(self.serial) << 32 | self.slots.insert((self.serial, None)) as u64)
    }

    pub(crate) fn fill(&mut self, window: Window, state: State) {
        self.not_all_mapped += usize::from(!state.is_all_mapped);
        self.slots[window.0 as u32 as usize].1 = Some(Box::new(state));
    }

    pub(crate) fn remove(&mut self, window: Window) -> Option<Box<State>> {
        let state = self.slots.try_remove(window.0 as u32 as usize)?.1?;
        self.not_all_mapped -= usize::from(!state.is_all_mapped);
        Some(state)
    }

    #[inline(always)]
    pub(crate) fn find(&mut self, window: Window) -> Option<&mut State> {
        let (serial, state) = self.slots.get_mut(window.0 as u32 as usize)?;
        state.as_deref_mut().filter(|_| u64::from(*serial) == window.0 >> 32)
    }

    pub(crate) fn get(&mut self, window: Window) -> Result<&mut State> {
        self.find(window).ok_or(Error::Stale)
    }
}

/// What a rank tells the others of its part.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Card {
    pub(crate) data: Region,
    pub(crate) control: Region,
    pub(crate) unit: u64,
    /// Its handle for the window.
    pub(crate) window: u64,
    pub(crate) pid: i32,
    /// The module that it registered with, by its place in the rank's address; otherwise `NO_PORT`.
    pub(crate) port: u16,
    /// Non-zero if that is an adapter which can update its control block.
    pub(crate) has_adapter: u16,
}

pub(crate) const NO_PORT: u16 = u16::MAX;

pub(crate) struct State {
    pub(crate) rank: u32,
    pub(crate) targets: Vec<Target>,
    pub(crate) epochs: Epochs,
    pub(crate) is_dynamic: bool,
    /// Whether the control words are updated by adapters rather than processors.
    pub(crate) uses_adapters: bool,
    /// Whether every rank has every other's memory mapped, so that nothing is ever in flight.
    pub(crate) is_all_mapped: bool,
    /// A rail of the module that this rank's memory is registered with.
    pub(crate) port: Option<Rail>,
    /// By the address of the region.
    pub(crate) registrations: Vec<(u64, Registration)>,
    /// A target's refusal, for the next flush to report.
    pub(crate) refusal: Option<Error>,
    /// Holds the control blocks of this node, and the memory that the library allocated.
    pub(crate) _memory: SharedRegion,
}

impl State {
    pub(crate) fn target(&mut self, rank: u32) -> Result<&mut Target> {
        let size = self.targets.len();
        self.targets.get_mut(rank as usize).ok_or(Error::NoSuchRank { rank, size })
    }

    pub(crate) fn own(&mut self) -> &mut Target {
        &mut self.targets[self.rank as usize]
    }

    /// How a target is reached, which is worked out at its first use.
    pub(crate) fn path(&mut self, pml: &mut Pml, rank: u32) -> Result<Path> {
        let uses_adapters = self.uses_adapters;
        let target = self.target(rank)?;
        if let Some(path) = &target.path {
            return Ok(**path);
        }
        let frames = pml.quickest_rail(target.rank)?;
        let port = match target.card.port {
            NO_PORT => None,
            port => pml.rail_to_module(target.rank, port.into(), uses_adapters)?,
        };
        let mut mover = |rail| pml.module(rail).mover();
        let path = Path {
            frames,
            keeps_order: mover(frames) != Mover::Device,
            attaches: target.control.is_some()
                && mover(frames) == Mover::Caller
                && frames.flags.contains(Flags::PUT | Flags::GET),
            port,
            port_is_device: port.is_some_and(|port| mover(port) == Mover::Device),
        };
        Ok(**target.path.insert(Box::new(path)))
    }
}

pub(crate) struct Target {
    pub(crate) rank: Rank,
    pub(crate) card: Card,
    /// If its data is mapped here: what to add to its addresses.
    pub(crate) shift: Option<usize>,
    pub(crate) control: Option<Block>,
    /// Its memory; for a dynamic window, as of `version` of its table.
    pub(crate) regions: Regions,
    pub(crate) version: u64,
    /// Whether a lock or a start has opened an epoch to it.
    pub(crate) is_open: bool,
    pub(crate) lock: Option<Held>,
    pub(crate) path: Option<Box<Path>>,
}

/// The ways to a target whose memory is not mapped.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    /// For requests that the target serves.
    pub(crate) frames: Rail,
    /// An adapter may have several queues, which overtake each other.
    pub(crate) keeps_order: bool,
    /// Whether cross-memory attach works.
    pub(crate) attaches: bool,
    /// To the module that its memory is registered with.
    pub(crate) port: Option<Rail>,
    pub(crate) port_is_device: bool,
}
