//! Making and freeing a window, which all its ranks do together.
//!
//! ```text
//! allgather: sizes and components        the first rank of each node makes the node's memory
//! allgather: the ticket of that memory   each maps it, and registers its own part with its ports
//! allgather: window addresses            each checks that its adapter reaches its own port and a neighbour's
//! allreduce: whether all do
//! ```
//!
//! A rank that fails says so in the next round, so all ranks return the same error.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Access, Flags};
use ironrail_rte::Rank;

use crate::control::{self, Block};
use crate::gather::{ByGathering, Collectives, Gathered, Rounds};
use crate::node_memory::Ticket;
use crate::ports::Ports;
use crate::regions::Region;
use crate::selection::{Choice, Preference, Selection};
use crate::state::WindowState;
use crate::targets::{Targets, WindowAddress};
use crate::{Driver, Error, Result, Window};

const PAGE: u64 = 4096;

/// A rank of a window.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its rank in the job.
    pub rank: Rank,
    /// The same for ranks that can share memory.
    pub node: u32,
}

impl Member {
    /// A rank of the job. Ranks with the same `node` can share memory.
    pub fn new(rank: Rank, node: u32) -> Self {
        Self { rank, node }
    }
}

/// One rank's memory in a window. All ranks give the same variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// The caller's own, by address and length.
    Lent(usize, usize),
    /// So many bytes of the library's.
    Allocated(usize),
    /// The same, mapped by every rank, each part straight after the last.
    Shared(usize),
    /// The same, but each part begins on a page.
    SharedApart(usize),
    /// Whatever is [attached](Window::attach) later.
    Dynamic,
}

/// One rank's description of a window.
#[derive(Clone, Debug)]
pub struct Shape {
    rank: u32,
    members: Vec<Member>,
    memory: Memory,
    unit: usize,
    accumulates_by_word: bool,
}

impl Shape {
    /// For the member numbered `rank`, whose displacements count in `unit` bytes.
    pub fn new(rank: u32, members: Vec<Member>, memory: Memory, unit: usize) -> Self {
        Self { rank, members, memory, unit, accumulates_by_word: false }
    }

    /// Has adapters update all of this rank's memory word by word. That suits accumulates of single words at
    /// many places, and slows long ones.
    pub fn accumulating_by_word(self, accumulates_by_word: bool) -> Self {
        Self { accumulates_by_word, ..self }
    }

    /// A member whose memory is not mapped here, on another node if there is one. Where nodes have blocks of
    /// ranks, each member is the neighbour of one other.
    fn neighbour(&self, is_local: impl Fn(usize) -> bool) -> Option<u32> {
        let (size, node) = (self.members.len(), self.members[self.rank as usize].node);
        let first = self.rank as usize + self.members.iter().filter(|it| it.node == node).count();
        let unmapped = || (first..first + size).map(|rank| rank % size).filter(|&it| !is_local(it));
        let found = unmapped().find(|&rank| self.members[rank].node != node).or(unmapped().next());
        found.map(|rank| rank as u32)
    }
}

/// What a rank says in the first round.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WindowParams {
    /// The bytes that the library is to allocate.
    len: u64,
    control_len: u64,
    /// Ranks that differ in this would look for each other's memory in the wrong place.
    flavour: u32,
    apart: u32,
    preference: Preference,
}

ironrail_datatype::pin_layout!(WindowParams, size = 32, { len: 0, control_len: 8, flavour: 16, apart: 20, preference: 24 });

/// Where each rank of this node has its control block and its data in the node's memory.
struct NodeLayout {
    /// The rank, and the two offsets.
    places: Vec<(usize, usize, usize)>,
    len: usize,
}

impl NodeLayout {
    fn new(all_params: &Gathered<WindowParams>, is_local: impl Fn(usize) -> bool) -> Self {
        let locals = || all_params.iter().enumerate().filter(|&(rank, _)| is_local(rank));
        let alignment = if all_params.iter().all(|params| params.apart != 0) { PAGE } else { 1 };
        let mut control = 0;
        let mut data =
            locals().map(|(_, params)| params.control_len).sum::<u64>().next_multiple_of(PAGE);
        let mut places = Vec::new();
        for (rank, params) in locals() {
            places.push((rank, control as usize, data as usize));
            control += params.control_len;
            // No machine has memory for a length that saturates.
            data = data.saturating_add(params.len).min(1 << 62).next_multiple_of(alignment);
        }
        Self { places, len: data as usize }
    }
}

impl Window {
    /// Makes a window. `gather` gives every member the bytes of each, in order of rank.
    ///
    /// # Safety
    /// [Lent](Memory::Lent) memory stays mapped and writable until the window is freed. Other
    /// ranks may access it at any time.
    pub unsafe fn create(
        driver: &impl Driver,
        shape: Shape,
        gather: impl FnMut(&[u8]) -> Result<Vec<Vec<u8>>>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::create_with(driver, shape, &mut ByGathering(gather)) }
    }

    /// The same with collectives that need less memory on many ranks.
    ///
    /// # Safety
    /// As for [`create`](Self::create).
    pub unsafe fn create_with(
        driver: &impl Driver,
        shape: Shape,
        collectives: &mut dyn Collectives,
    ) -> Result<Self> {
        let window = driver.with(|osc, _| osc.windows.reserve());
        let mut rounds =
            Rounds { collectives, rank: shape.rank as usize, size: shape.members.len() };
        // SAFETY: the caller's promise is passed on.
        let made = unsafe { window.set_up(driver, &shape, &mut rounds) };
        made.map(|()| window).inspect_err(|error| match (window.dismantle(driver), error) {
            // It may have succeeded at other ranks, which can then write to its memory.
            (state, Error::Peer(_) | Error::Revoked) => std::mem::forget(state),
            (state, _) => drop(state),
        })
    }

    /// # Safety
    /// As for [`create`](Self::create).
    unsafe fn set_up(
        self,
        driver: &impl Driver,
        shape: &Shape,
        rounds: &mut Rounds<'_>,
    ) -> Result<()> {
        let (me, members) = (shape.rank as usize, &shape.members);
        let no_such_rank = Error::NoSuchRank { rank: shape.rank, size: members.len() };
        let node = members.get(me).ok_or(no_such_rank)?.node;
        let (config, arena) = driver.with(|osc, _| (osc.config.clone(), osc.arena.clone()));
        let (allocated, is_allocated) = match shape.memory {
            Memory::Allocated(len) | Memory::Shared(len) | Memory::SharedApart(len) => (len, true),
            Memory::Lent(..) | Memory::Dynamic => (0, false),
        };
        let is_dynamic = shape.memory == Memory::Dynamic;
        let control_len = control::len(if is_dynamic { config.max_attach } else { 0 });
        let selection = Selection::new(&config, members, shape.memory);
        let params = WindowParams {
            len: allocated as u64,
            control_len: control_len as u64,
            flavour: match shape.memory {
                Memory::Lent(..) => 0,
                Memory::Allocated(_) => 1,
                Memory::Shared(_) | Memory::SharedApart(_) => 2,
                Memory::Dynamic => 3,
            },
            apart: (!matches!(shape.memory, Memory::Shared(_))).into(),
            preference: selection.preference(),
        };
        let all_params = rounds.allgather(Ok(params))?;
        let flavour = all_params.get(0).flavour;
        if let Some(rank) = all_params.iter().position(|one| one.flavour != flavour) {
            return Err(Error::MixedFlavours(rank as u32));
        }
        let mut preferences: Vec<_> = all_params.iter().map(|params| params.preference).collect();
        preferences.dedup();
        let (maps_node, module) = match selection.choose(shape.rank, &preferences, rounds)? {
            Choice::MapsNode => (true, None),
            Choice::Rdma => (false, None),
            Choice::Outside(module) => (false, Some(module)),
        };
        let is_local = |rank: usize| rank == me || maps_node && members[rank].node == node;
        let layout = NodeLayout::new(&all_params, is_local);

        let leader = (0..members.len()).find(|&rank| is_local(rank)).unwrap_or(me);
        let mut made = None;
        let ticket = match leader == me {
            true => arena.make(layout.len).map(|(memory, ticket)| (made = Some(memory), ticket).1),
            false => Ok(Ticket::zeroed()),
        };
        let ticket = rounds.allgather(ticket)?.get(leader);
        let own = layout.places.iter().find(|place| place.0 == me);
        let &(_, own_control, own_data) = own.expect("a rank is on its own node");
        let memory = made.map_or_else(|| arena.attach(ticket), Ok).and_then(|memory| {
            memory.reserve(own_control, control_len)?;
            memory.reserve(own_data, allocated).map(|()| memory)
        });
        let mut memory = match memory {
            Ok(memory) => memory,
            Err(error) => return rounds.allgather::<WindowAddress>(Err(error)).map(drop),
        };
        let base = memory.base() as usize;
        // Another rank may have zeroed what this one wrote in an earlier window.
        ironrail_btl::valgrind::mark_defined(base, layout.len);
        let (data, data_len) = match shape.memory {
            Memory::Lent(address, len) => (address, len),
            Memory::Dynamic => (0, 0),
            _ => (base + own_data, allocated),
        };

        let neighbour = shape.neighbour(is_local);
        let towards = |rank: u32| Ports::towards(driver, members[rank as usize].rank);
        let mut ports = neighbour.map_or_else(Ports::default, towards);
        let (address, has_adapter) = driver.with(|_, endpoints| {
            // SAFETY: `dismantle` deregisters it before the library's memory is unmapped, and the caller
            // vouches for its own.
            let mut region = |bytes, access| unsafe { ports.register(endpoints, bytes, access) };
            let control = region((base + own_control, control_len), Access::REMOTE_ATOMIC);
            let data = match is_dynamic {
                true => Region::default(),
                false => region((data, data_len), Access::REMOTE_WRITE),
            };
            let address = WindowAddress {
                data,
                control,
                unit: shape.unit as u64,
                window: self.0.into(),
                ports: ports.modules(),
                pid: std::process::id() as i32,
                claims_all: shape.accumulates_by_word.into(),
            };
            (address, control.key(0).is_some() && ports.has_adapter(endpoints))
        });
        let addresses = rounds.allgather(Ok(address)).inspect_err(|_| {
            driver.with(|_, endpoints| ports.deregister_all(endpoints));
        })?;
        memory.close();
        let ranks = members.iter().map(|member| member.rank).collect();
        let mut targets = Targets::new(ranks, addresses, is_dynamic);
        for &(rank, control, data) in &layout.places {
            let target = targets.get_or_make(rank as u32).expect("it is a member");
            // SAFETY: the block lies in `memory`, which the window holds.
            target.control = Some(unsafe { Block::at(base + control) });
            if rank == me {
                target.set_shift(0);
            } else if is_allocated {
                target.set_shift((base + data).wrapping_sub(target.address.data.start as usize));
            }
        }
        let mapped = targets.iter().filter(|(_, target)| target.shift.is_some()).count();
        let state = WindowState {
            rank: shape.rank,
            is_all_mapped: mapped == members.len(),
            targets,
            epochs: Default::default(),
            is_dynamic,
            uses_adapters: false,
            ports,
            errors: Default::default(),
            lost: None,
            dead: Default::default(),
            module,
            _memory: memory,
        };
        driver.with(|osc, _| osc.windows.fill(self, state));
        let reaches = |rank| self.has_atomics_to(driver, rank);
        // This round also tells each rank that all the others are ready for requests.
        let uses_adapters =
            rounds.all(has_adapter && reaches(shape.rank) && neighbour.is_some_and(reaches))?;
        driver.with(|osc, _| osc.windows.get(self).map(|state| state.uses_adapters = uses_adapters))
    }

    /// Whether a module of this rank has atomics to the first port of a member whose address is known.
    fn has_atomics_to(self, driver: &impl Driver, rank: u32) -> bool {
        let flags = driver.with(|osc, endpoints| {
            let targets = &osc.windows.find(self)?.targets;
            let (peer, port) =
                (targets.members[rank as usize], targets.address(rank).ok()?.ports[0]);
            let address = endpoints.address(peer).ok()?;
            endpoints.transports().flags_for_peer_module(peer, &address, port.into())
        });
        flags.is_some_and(|flags| flags.contains(Flags::ATOMICS))
    }

    /// Fails if an epoch is open, which keeps the window from being freed unless it has lost a rank.
    pub fn check_closed(self, driver: &impl Driver) -> Result<()> {
        driver.with(|osc, _| {
            let state = osc.windows.get(self)?;
            if state.lost.is_some() { Ok(()) } else { state.epochs.check_closed() }
        })
    }

    /// Frees the window. `barrier` returns once every member has called it. If that fails, the window stays.
    pub fn free(self, driver: &impl Driver, barrier: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_closed(driver)?;
        let flushed = self.settle(driver, None, false);
        barrier()?;
        self.dismantle(driver);
        flushed
    }

    /// Returns what owns the window's memory.
    fn dismantle(self, driver: &impl Driver) -> Option<Box<WindowState>> {
        driver.with(|osc, endpoints| {
            let mut state = osc.windows.remove(self);
            state.iter_mut().for_each(|state| state.ports.deregister_all(endpoints));
            if osc.windows.iter().next().is_none() {
                osc.in_flight.free_staging(endpoints);
            }
            state
        })
    }
}
