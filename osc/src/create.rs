//! Making and freeing a window, which all its ranks do together.
//!
//! ```text
//! all tell: their size and components    the first rank of each node makes the node's memory
//! all tell: the ticket of that memory    each maps it, and registers its own part with one port
//! all tell: their card                   if every port is an adapter:
//!     all tell: their transports' address, then whether they reach every port
//! ```
//!
//! A rank that fails says so in the next round, so all ranks return the same error.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Access, Flags, Mover, Rail, Registration, SharedRegion, Ticket};
use ironrail_pml::Pml;
use ironrail_rte::Rank;

use crate::control::{self, Block};
use crate::regions::Region;
use crate::state::{Card, NO_PORT, State, Target};
use crate::{Driver, Error, Result, Window};

const PAGE: u64 = 4096;

/// A rank of a window.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    rank: Rank,
    node: u32,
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
struct Wish {
    /// The bytes that the library is to allocate.
    len: u64,
    control_len: u64,
    /// Ranks that differ in this would look for each other's memory in the wrong place.
    flavour: u64,
    apart: u16,
    /// Whether its parameters allow each component, and whether they rate `sm` higher.
    sm: u16,
    rdma: u16,
    prefers_sm: u16,
}

/// Gives every rank's bytes, in order of rank.
trait Gather: FnMut(&[u8]) -> Result<Vec<Vec<u8>>> {}
impl<F: FnMut(&[u8]) -> Result<Vec<Vec<u8>>>> Gather for F {}

/// One round: every rank's value, or the first rank's complaint.
fn tell<T: Pod>(gather: &mut impl Gather, mine: std::io::Result<T>) -> Result<Vec<T>> {
    let told = match mine {
        Ok(value) => [&[0], bytemuck::bytes_of(&value)].concat(),
        Err(error) => format!("\n{error}").into_bytes(),
    };
    let hear = |(rank, bytes): (usize, Vec<u8>)| match bytes.split_first() {
        Some((0, value)) if value.len() == size_of::<T>() => {
            Ok(bytemuck::pod_read_unaligned(value))
        }
        _ => {
            let cause = String::from_utf8_lossy(&bytes);
            Err(Error::NoMemory(format!(
                "rank {rank} cannot set up the window's memory: {}",
                cause.trim()
            )))
        }
    };
    gather(&told)?.into_iter().enumerate().map(hear).collect()
}

/// Chooses the component. Returns whether the ranks of a node map each other's memory: `sm` does
/// that for one node, and as the on-node level of `rdma` unless it is rated lower.
fn select(shape: &Shape, wishes: &[Wish]) -> Result<bool> {
    let all = |field: fn(&Wish) -> u16| wishes.iter().all(|wish| field(wish) != 0);
    if let Some(rank) = wishes.iter().position(|wish| wish.flavour != wishes[0].flavour) {
        return Err(Error::MixedFlavours(rank as u32));
    }
    let is_one_node = shape.members.iter().all(|member| member.node == shape.members[0].node);
    let (sm, rdma) = (all(|wish| wish.sm), all(|wish| wish.rdma));
    match shape.memory {
        Memory::Shared(_) | Memory::SharedApart(_) if !is_one_node => Err(Error::NotShared(
            "the ranks of a shared window must be on one node; split the communicator by MPI_COMM_TYPE_SHARED",
        )),
        Memory::Shared(_) | Memory::SharedApart(_) if !sm => Err(Error::NoComponent(
            "a shared window needs the sm component; allow it in the osc parameter",
        )),
        Memory::Shared(_) | Memory::SharedApart(_) => Ok(true),
        _ if rdma => Ok(sm && all(|wish| wish.prefers_sm)),
        _ if sm && is_one_node => Ok(true),
        _ => Err(Error::NoComponent(
            "no osc component is left for this window; allow rdma in the osc parameter",
        )),
    }
}

/// Where each rank of this node has its control block and its data in the node's memory.
struct Plan {
    places: Vec<Option<(usize, usize)>>,
    len: usize,
}

impl Plan {
    fn new(wishes: &[Wish], is_local: impl Fn(usize) -> bool) -> Self {
        let locals = || wishes.iter().enumerate().filter(|&(rank, _)| is_local(rank));
        let alignment = if wishes.iter().all(|wish| wish.apart != 0) { PAGE } else { 1 };
        let mut control = 0;
        let mut data =
            locals().map(|(_, wish)| wish.control_len).sum::<u64>().next_multiple_of(PAGE);
        let mut places = vec![None; wishes.len()];
        for (rank, wish) in locals() {
            places[rank] = Some((control as usize, data as usize));
            control += wish.control_len;
            // No machine has memory for a length that saturates.
            data = data.saturating_add(wish.len).min(1 << 62).next_multiple_of(alignment);
        }
        Self { places, len: data as usize }
    }
}

/// Registers memory with a rank's port. Peers have the target serve what is not registered.
///
/// # Safety
/// The memory stays mapped until it is deregistered.
pub(crate) unsafe fn register(
    pml: &mut Pml,
    port: Option<Rail>,
    address: usize,
    len: usize,
    access: Access,
) -> Option<Registration> {
    // Ranks of this node write it with no registration.
    ironrail_btl::valgrind::mark_defined(address, len);
    let access = access | Access::LOCAL_WRITE | Access::REMOTE_READ;
    // SAFETY: the caller's promise is passed on.
    unsafe { pml.module(port?).register(address as *mut u8, len, access) }.ok()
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
        made.inspect_err(|_| window.dismantle(driver)).map(|()| window)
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
        let config = driver.with(|osc, _| osc.config.clone());
        let (allocated, is_allocated) = match shape.memory {
            Memory::Allocated(len) | Memory::Shared(len) | Memory::SharedApart(len) => (len, true),
            Memory::Lent(..) | Memory::Dynamic => (0, false),
        };
        let is_dynamic = shape.memory == Memory::Dynamic;
        let control_len = control::len(if is_dynamic { config.max_attach } else { 0 });
        let wish = Wish {
            len: allocated as u64,
            control_len: control_len as u64,
            flavour: match shape.memory {
                Memory::Lent(..) => 0,
                Memory::Allocated(_) => 1,
                Memory::Shared(_) | Memory::SharedApart(_) => 2,
                Memory::Dynamic => 3,
            },
            apart: (!matches!(shape.memory, Memory::Shared(_))).into(),
            sm: config.sm.is_some().into(),
            rdma: config.rdma.is_some().into(),
            prefers_sm: (config.sm >= config.rdma && config.sm_is_reachable).into(),
        };
        let wishes = tell(gather, Ok(wish))?;
        let maps_node = select(shape, &wishes)?;
        let is_local = |rank: usize| rank == me || maps_node && members[rank].node == node;
        let plan = Plan::new(&wishes, is_local);

        let leader = (0..members.len()).find(|&rank| is_local(rank)).unwrap_or(me);
        let mut made = None;
        let ticket = match leader == me {
            true => SharedRegion::create(plan.len)
                .map(|(region, ticket)| (made = Some(region), ticket).1),
            false => Ok(Ticket::zeroed()),
        };
        let ticket = tell(gather, ticket)?[leader];
        let (own_control, own_data) = plan.places[me].expect("a rank is on its own node");
        let memory = made.map_or_else(|| SharedRegion::attach(ticket), Ok).and_then(|memory| {
            // Each rank reserves its own part, which puts the pages near its core.
            memory.reserve(own_control, control_len)?;
            memory.reserve(own_data, allocated).map(|()| memory)
        });
        let mut memory = match memory {
            Ok(memory) => memory,
            Err(error) => return tell::<Card>(gather, Err(error)).map(drop),
        };
        let base = memory.base() as usize;
        let (data, data_len) = match shape.memory {
            Memory::Lent(address, len) => (address, len),
            Memory::Dynamic => (0, 0),
            _ => (base + own_data, allocated),
        };

        let strangers =
            || (0..members.len()).filter(|&rank| !is_local(rank)).map(|rank| members[rank]);
        let stranger = strangers().find(|member| member.node != node).or(strangers().next());
        let mut registrations = Vec::new();
        let (port, card) = driver.with(|_, pml| {
            let port = stranger.and_then(|member| pml.quickest_rail(member.rank).ok());
            let mut region = |address, len, access| {
                // SAFETY: `dismantle` deregisters it before the library's memory is unmapped, and
                // the caller vouches for its own.
                let registration = unsafe { register(pml, port, address, len, access) };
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
                port.flags.contains(Flags::ATOMICS) && pml.module(port).mover() == Mover::Device
            };
            let card = Card {
                data,
                control,
                unit: shape.unit as u64,
                window: self.0,
                pid: std::process::id() as i32,
                port: port.map_or(NO_PORT, |port| port.module() as u16),
                has_adapter: (control.key().is_some() && port.is_some_and(is_adapter)).into(),
            };
            (port, card)
        });
        let cards = tell(gather, Ok(card));
        memory.close();
        let target = |(rank, card): (usize, &Card)| Target {
            rank: members[rank].rank,
            card: *card,
            shift: match plan.places[rank] {
                _ if rank == me => Some(0),
                place => place
                    .filter(|_| is_allocated)
                    .map(|(_, data)| (base + data).wrapping_sub(card.data.start as usize)),
            },
            // SAFETY: the block lies in `memory`, which the window holds.
            control: plan.places[rank].map(|(control, _)| unsafe { Block::at(base + control) }),
            regions: (!is_dynamic).then_some(card.data).into_iter().collect(),
            version: 0,
            is_open: false,
            lock: None,
            path: None,
        };
        let targets: Vec<_> = cards.iter().flatten().enumerate().map(target).collect();
        let state = State {
            rank: shape.rank,
            is_all_mapped: targets.iter().all(|target| target.shift.is_some()),
            targets,
            epochs: Default::default(),
            is_dynamic,
            uses_adapters: false,
            port,
            registrations,
            refusal: None,
            _memory: memory,
        };
        driver.with(|osc, _| osc.windows.fill(self, state));
        self.choose_atomics(driver, members, &cards?, gather)
    }

    /// Its last round also tells each rank that all the others are ready for requests.
    fn choose_atomics(
        self,
        driver: &impl Driver,
        members: &[Member],
        cards: &[Card],
        gather: &mut impl Gather,
    ) -> Result<()> {
        let reaches_all = cards.iter().all(|card| card.has_adapter != 0) && {
            let addresses = gather(&driver.with(|_, pml| pml.transports().address()))?;
            driver.with(|_, pml| {
                members.iter().zip(cards).zip(&addresses).all(|((member, card), address)| {
                    let flags =
                        pml.transports().flags_towards(member.rank, address, card.port.into());
                    flags.is_some_and(|flags| flags.contains(Flags::ATOMICS))
                })
            })
        };
        let uses_adapters = !tell(gather, Ok(u8::from(reaches_all)))?.contains(&0);
        driver.with(|osc, _| osc.windows.get(self).map(|state| state.uses_adapters = uses_adapters))
    }

    /// Fails if an epoch is open, which keeps the window from being freed.
    #[doc(hidden)]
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

    fn dismantle(self, driver: &impl Driver) {
        driver.with(|osc, pml| {
            if let Some(state) = osc.windows.remove(self)
                && let Some(port) = state.port
            {
                for &(_, registration) in &state.registrations {
                    pml.module(port).deregister(registration);
                }
            }
        });
    }
}
