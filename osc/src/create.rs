//! Making and freeing a window, which all its ranks do together.
//!
//! ```text
//! allgather: sizes and components        the first rank of each node makes the node's memory
//! allgather: the ticket of that memory   each maps it, and registers its own part with one port
//! allgather: window addresses            if every port is an adapter:
//!     allgather: the transports' addresses, then whether each reaches every port
//! ```
//!
//! A rank that fails says so in the next round, so all ranks return the same error.

use bytemuck::{Pod, Zeroable};
use ironrail_bml::{Endpoint, Endpoints};
use ironrail_btl::{Access, Flags, Mover, Rail, Registration};
use ironrail_rte::Rank;

use crate::control::{self, Block};
use crate::gather::{Gather, allgather};
use crate::node_memory::Ticket;
use crate::regions::Region;
use crate::selection::{Choice, Preference, Selection};
use crate::state::{NO_PORT, Target, WindowAddress, WindowState};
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
}

impl Shape {
    /// For the member numbered `rank`, whose displacements count in `unit` bytes.
    pub fn new(rank: u32, members: Vec<Member>, memory: Memory, unit: usize) -> Self {
        Self { rank, members, memory, unit }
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
    places: Vec<Option<(usize, usize)>>,
    len: usize,
}

impl NodeLayout {
    fn new(all_params: &[WindowParams], is_local: impl Fn(usize) -> bool) -> Self {
        let locals = || all_params.iter().enumerate().filter(|&(rank, _)| is_local(rank));
        let alignment = if all_params.iter().all(|params| params.apart != 0) { PAGE } else { 1 };
        let mut control = 0;
        let mut data =
            locals().map(|(_, params)| params.control_len).sum::<u64>().next_multiple_of(PAGE);
        let mut places = vec![None; all_params.len()];
        for (rank, params) in locals() {
            places[rank] = Some((control as usize, data as usize));
            control += params.control_len;
            // No machine has memory for a length that saturates.
            data = data.saturating_add(params.len).min(1 << 62).next_multiple_of(alignment);
        }
        Self { places, len: data as usize }
    }
}

/// Registers memory with a rank's port. Peers have the target serve what is not registered.
///
/// # Safety
/// The memory stays mapped until it is deregistered.
pub(crate) unsafe fn register(
    endpoints: &mut Endpoints,
    port: Option<Rail>,
    address: usize,
    len: usize,
    access: Access,
) -> Option<Registration> {
    // Ranks of this node write it with no registration.
    ironrail_btl::valgrind::mark_defined(address, len);
    let access = access | Access::LOCAL_WRITE | Access::REMOTE_READ;
    // SAFETY: the caller's promise is passed on.
    unsafe { endpoints.module(port?).register(address as *mut u8, len, access) }.ok()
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
        mut gather: impl FnMut(&[u8]) -> Result<Vec<Vec<u8>>>,
    ) -> Result<Self> {
        let window = driver.with(|osc, _| osc.windows.reserve());
        // SAFETY: the caller's promise is passed on.
        let made = unsafe { window.set_up(driver, &shape, &mut gather) };
        made.map(|()| window).inspect_err(|error| match (window.dismantle(driver), error) {
            // It may have succeeded at other ranks, which can then write to its memory.
            (state, Error::Peer(_)) => std::mem::forget(state),
            (state, _) => drop(state),
        })
    }

    /// # Safety
    /// As for [`create`](Self::create).
    unsafe fn set_up(
        self,
        driver: &impl Driver,
        shape: &Shape,
        gather: &mut impl Gather,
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
        let all_params = allgather(gather, Ok(params))?;
        if let Some(rank) = all_params.iter().position(|one| one.flavour != all_params[0].flavour) {
            return Err(Error::MixedFlavours(rank as u32));
        }
        let preferences: Vec<_> = all_params.iter().map(|params| params.preference).collect();
        let (maps_node, module) = match selection.choose(shape.rank, &preferences, gather)? {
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
        let ticket = allgather(gather, ticket)?[leader];
        let (own_control, own_data) = layout.places[me].expect("a rank is on its own node");
        let memory = made.map_or_else(|| arena.attach(ticket), Ok).and_then(|memory| {
            memory.reserve(own_control, control_len)?;
            memory.reserve(own_data, allocated).map(|()| memory)
        });
        let mut memory = match memory {
            Ok(memory) => memory,
            Err(error) => return allgather::<WindowAddress>(gather, Err(error)).map(drop),
        };
        let base = memory.base() as usize;
        // Another rank may have zeroed what this one wrote in an earlier window.
        ironrail_btl::valgrind::mark_defined(base, layout.len);
        let (data, data_len) = match shape.memory {
            Memory::Lent(address, len) => (address, len),
            Memory::Dynamic => (0, 0),
            _ => (base + own_data, allocated),
        };

        let unmapped =
            || (0..members.len()).filter(|&rank| !is_local(rank)).map(|rank| members[rank]);
        let farthest = unmapped().find(|member| member.node != node).or(unmapped().next());
        let mut registrations = Vec::new();
        let port = farthest.and_then(|member| {
            driver.wait(|_, endpoints| match endpoints.connect(member.rank) {
                Err(ironrail_bml::Error::AddressPending(_)) => None,
                connected => Some(connected.map(Endpoint::primary_rail).ok()),
            })
        });
        let address = driver.with(|_, endpoints| {
            let mut region = |address, len, access| {
                // SAFETY: `dismantle` deregisters it before the library's memory is unmapped, and
                // the caller vouches for its own.
                let registration = unsafe { register(endpoints, port, address, len, access) };
                registrations
                    .extend(registration.map(|registration| (address as u64, registration)));
                Region::new(address, len, registration)
            };
            let control = region(base + own_control, control_len, Access::REMOTE_ATOMIC);
            let data = if is_dynamic {
                Region::default()
            } else {
                region(data, data_len, Access::REMOTE_WRITE)
            };
            let is_adapter = |port: Rail| {
                port.flags.contains(Flags::ATOMICS)
                    && endpoints.module(port).mover() == Mover::Device
            };
            WindowAddress {
                data,
                control,
                unit: shape.unit as u64,
                window: self.0.into(),
                pid: std::process::id() as i32,
                port: port.map_or(NO_PORT, |port| port.module() as u16),
                has_adapter: (control.key().is_some() && port.is_some_and(is_adapter)).into(),
            }
        });
        let addresses = allgather(gather, Ok(address));
        memory.close();
        let target = |(rank, address): (usize, &WindowAddress)| Target {
            rank: members[rank].rank,
            address: *address,
            shift: match layout.places[rank] {
                _ if rank == me => Some(0),
                place => place
                    .filter(|_| is_allocated)
                    .map(|(_, data)| (base + data).wrapping_sub(address.data.start as usize)),
            },
            // SAFETY: the block lies in `memory`, which the window holds.
            control: layout.places[rank].map(|(control, _)| unsafe { Block::at(base + control) }),
            regions: (!is_dynamic).then_some(address.data).into_iter().collect(),
            version: 0,
            is_open: false,
            lock: None,
            path: None,
            pause: Default::default(),
        };
        let targets: Vec<_> = addresses.iter().flatten().enumerate().map(target).collect();
        let state = WindowState {
            rank: shape.rank,
            is_all_mapped: targets.iter().all(|target| target.shift.is_some()),
            targets,
            epochs: Default::default(),
            is_dynamic,
            uses_adapters: false,
            port,
            registrations,
            error: None,
            lost: None,
            module,
            _memory: memory,
        };
        driver.with(|osc, _| osc.windows.fill(self, state));
        self.choose_atomics(driver, members, &addresses?, gather)
    }

    /// Its last round also tells each rank that all the others are ready for requests.
    fn choose_atomics(
        self,
        driver: &impl Driver,
        members: &[Member],
        addresses: &[WindowAddress],
        gather: &mut impl Gather,
    ) -> Result<()> {
        let reaches_all = addresses.iter().all(|address| address.has_adapter != 0) && {
            let transports = gather(&driver.with(|_, endpoints| endpoints.transports().address()))?;
            driver.with(|_, endpoints| {
                members.iter().zip(addresses).zip(&transports).all(
                    |((member, address), transports)| {
                        let flags = endpoints.transports().flags_for_peer_module(
                            member.rank,
                            transports,
                            address.port.into(),
                        );
                        flags.is_some_and(|flags| flags.contains(Flags::ATOMICS))
                    },
                )
            })
        };
        let uses_adapters = !allgather(gather, Ok(u8::from(reaches_all)))?.contains(&0);
        driver.with(|osc, _| osc.windows.get(self).map(|state| state.uses_adapters = uses_adapters))
    }

    /// Fails if an epoch is open, which keeps the window from being freed.
    pub fn check_closed(self, driver: &impl Driver) -> Result<()> {
        driver.with(|osc, _| osc.windows.get(self)?.epochs.check_closed())
    }

    /// Frees the window. `barrier` returns once every member has called it.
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
            let state = osc.windows.remove(self);
            if let Some(WindowState { port: Some(port), registrations, .. }) = state.as_deref() {
                for &(_, registration) in registrations {
                    endpoints.module(*port).deregister(registration);
                }
            }
            if osc.windows.iter().next().is_none() {
                osc.in_flight.free_staging(endpoints);
            }
            state
        })
    }
}
