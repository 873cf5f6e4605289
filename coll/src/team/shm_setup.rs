//! Sets up a team's [shared slots](crate::shared_slots).
//!
//! ```text
//! the first rank of each node makes the memory    allgather: the handles, and where each rank runs
//! each rank maps it, and reserves its own part    allreduce: whether all did
//! ```
//!
//! All ranks must change algorithms at the same call, so this happens only within a blocking one.
//! It happens once for the short slots, and again for the long ones if a call needs them.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{RegionHandle, SharedRegion};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_pml::{Buffer, Context};

use super::Team;
use super::cache::Cache;
use crate::shared_slots::{SharedSlots, SlotLayout, Streamer};
use crate::sm::NodeSlots;
use crate::sm::locality::Locality;
use crate::sm::tree::{RADIX, Tree};
use crate::{Blocks, Call, Reduction};

/// A team's ranks are setting up shared memory.
pub struct ShmSetup {
    is_allowed: bool,
    stage: Stage,
    /// The context, rank and size of the team that began it.
    team: (Context, u32, u32),
    /// The team's ranks on this node.
    node: Vec<u32>,
    /// Which slots are being set up is settled at the start, since another thread may finish a set-up meanwhile.
    is_long: bool,
    layout: SlotLayout,
    memory: Option<SharedRegion>,
    entries: Vec<Entry>,
    /// Boxed, because an allreduce holds its address while this value may move.
    is_ready: Box<u8>,
}

/// What each rank tells the others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// Only the first rank of a node has one.
    handle: RegionHandle,
    locality: Locality,
    /// The most bytes that it would publish in a round.
    capacity: u32,
}

ironrail_datatype::pin_layout!(Entry, size = 72, { handle: 0, locality: 56, capacity: 68 });

/// How many rounds of the longest data a rank's short slots hold.
const SHORT_ROUNDS: usize = 4;
/// The same for the long slots of a whole node, and at most for those of a rank. Among few ranks it takes a
/// large buffer for a line to leave its readers' caches before it is written again.
const LONG_ROUNDS_OF_NODE: usize = 32;
const MOST_LONG_ROUNDS: usize = 8;

enum Stage {
    Creating,
    Mapping,
    Agreeing,
    Over,
}

impl Team {
    /// Whether the team has been used enough to be worth shared memory. If this holds after a
    /// blocking collective has started, [`begin_shm_setup`](Self::begin_shm_setup) once it is over.
    /// Without that, the `sm` component is never used.
    #[inline(always)]
    pub fn wants_shm_setup(&self) -> bool {
        self.started >= self.shm_setup_at
    }

    /// Begins to set up shared memory, which is collective over the team. If any rank is not
    /// `allowed` to or fails, the team goes on without.
    pub fn begin_shm_setup(&mut self, is_allowed: bool) -> ShmSetup {
        self.shm_setup_at = u32::MAX;
        let node = self.info.ranks_on_node();
        let settings = self.info.sm.filter(|_| node.is_some() && self.info.long_slots.is_none());
        let (node, is_long) = (node.unwrap_or_default(), self.info.slots.is_some());
        let layout = match settings {
            Some(settings) if is_long => SlotLayout::new(
                settings.long_capacity,
                (LONG_ROUNDS_OF_NODE / node.len()).min(MOST_LONG_ROUNDS),
            ),
            _ => SlotLayout::new(settings.map_or(0, |settings| settings.capacity), SHORT_ROUNDS),
        };
        ShmSetup {
            is_allowed,
            stage: if layout.capacity > 0 { Stage::Creating } else { Stage::Over },
            team: (self.context, self.info.rank, self.info.size()),
            is_long,
            layout,
            node,
            memory: None,
            entries: Vec::new(),
            is_ready: Box::new(0),
        }
    }

    fn set_slots(&mut self, slots: Box<NodeSlots>, is_long: bool) {
        self.cache = Cache::default();
        // Slots are never replaced, since another thread may be in one of their rounds.
        if is_long {
            self.info.long_slots.get_or_insert(slots);
        } else if self.info.slots.is_none() {
            self.flat =
                if slots.slots.size == self.info.size() { self.flat_operations() } else { 0 };
            self.info.slots = Some(slots);
        }
    }
}

impl ShmSetup {
    /// The next collective to run to its end on the team, if any. Its buffers belong to this value.
    ///
    /// # Panics
    /// If another team began it.
    pub fn next(&mut self, team: &mut Team) -> Option<Call> {
        assert!(
            self.team == (team.context, team.info.rank, team.info.size()),
            "another team began it"
        );
        let place = self.node.partition_point(|&rank| rank < team.info.rank);
        let share = self.layout.bytes_per_rank;
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Creating => {
                self.entries = vec![Entry::zeroed(); team.info.size() as usize];
                let own = &mut self.entries[team.info.rank as usize];
                own.capacity = self.layout.capacity as u32;
                if self.node.len() > RADIX {
                    own.locality = (team.info.locality)(team.info.local.member(team.info.rank));
                }
                if place == 0
                    && self.is_allowed
                    && let Ok((memory, handle)) = SharedRegion::create(self.node.len() * share)
                {
                    (self.memory, own.handle) = (Some(memory), handle);
                }
                self.stage = Stage::Mapping;
                let entries: &mut [u8] = bytemuck::cast_slice_mut(&mut self.entries);
                Some(Call::Allgather {
                    input: None,
                    output: Blocks::Even(Buffer::bytes(entries.as_mut_ptr(), entries.len())),
                })
            }
            Stage::Mapping => {
                let memory = self.memory.take().or_else(|| {
                    SharedRegion::attach(self.entries[self.node[0] as usize].handle).ok()
                });
                let is_agreed =
                    self.entries.iter().all(|it| it.capacity as usize == self.layout.capacity);
                self.memory = memory.filter(|memory| {
                    is_agreed
                        && memory.len() == self.node.len() * share
                        && memory.reserve(place * share, share).is_ok()
                });
                *self.is_ready = (self.is_allowed && self.memory.is_some()).into();
                self.stage = Stage::Agreeing;
                let reduction = Reduction::Builtin(Kernel::new(Op::Min, &Primitive::U8.into())?);
                Some(Call::Allreduce {
                    input: None,
                    output: Buffer::bytes(&raw mut *self.is_ready, 1),
                    reduction,
                })
            }
            Stage::Agreeing => {
                let mut memory = self.memory.take().filter(|_| *self.is_ready == 1)?;
                memory.close();
                let (place, streamer) = (place as u32, Streamer::new(team.info.sm?.near));
                let members =
                    self.node.iter().map(|&rank| team.info.local.member(rank).0).collect();
                let localities: Vec<_> =
                    self.node.iter().map(|&rank| self.entries[rank as usize].locality).collect();
                let slots = NodeSlots {
                    // SAFETY: the memory is new and of that length, and every rank has reserved its share.
                    slots: Arc::new(unsafe {
                        SharedSlots::new(memory, (place, members), self.layout, streamer)
                    }),
                    by_locality: Tree::new(place, &localities),
                    by_rank: Tree::by_rank(place, localities.len()),
                };
                team.set_slots(Box::new(slots), self.is_long);
                None
            }
            Stage::Over => None,
        }
    }
}
