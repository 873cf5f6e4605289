//! Sets up a team's [shared slots](crate::shared_slots).
//!
//! ```text
//! the first rank of each node makes the memory    allgather: the handles
//! each rank maps it, and reserves its own part    allreduce: whether all did
//! ```
//!
//! All ranks must change algorithms at the same call, so this happens only within a blocking one.
//! It happens once for the short slots, and again for the long ones if a call needs them.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::Zeroable;
use ironrail_btl::{RegionHandle, SharedRegion};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_pml::{Buffer, Context};

use super::cache::Cache;
use super::{ShortPath, Team};
use crate::shared_slots::{SharedSlots, Streamer};
use crate::{Blocks, Call, Reduction};

/// A team's ranks are setting up shared memory.
pub struct ShmSetup {
    is_allowed: bool,
    stage: Stage,
    /// The context, rank and size of the team that began it.
    team: (Context, u32, u32),
    /// The team's ranks on this node.
    node: Vec<u32>,
    /// `capacity` and `near` say whether the short or the long slots are being set up. That is
    /// settled at the start, since another thread may finish a set-up meanwhile.
    capacity: usize,
    near: Option<Duration>,
    memory: Option<SharedRegion>,
    handles: Vec<RegionHandle>,
    /// Boxed, because an allreduce holds its address while this value may move.
    is_ready: Box<u8>,
}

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
        let (capacity, near) = match settings {
            Some(settings) if self.info.slots.is_some() => {
                (settings.long_capacity, Some(settings.near))
            }
            _ => (settings.map_or(0, |settings| settings.capacity), None),
        };
        ShmSetup {
            is_allowed,
            stage: if capacity > 0 { Stage::Creating } else { Stage::Over },
            team: (self.context, self.info.rank, self.info.size()),
            capacity,
            near,
            node: node.unwrap_or_default(),
            memory: None,
            handles: Vec::new(),
            is_ready: Box::new(0),
        }
    }

    fn set_slots(&mut self, slots: Arc<SharedSlots>, is_long: bool) {
        self.cache = Cache::default();
        // Slots are never replaced, since another thread may be in one of their rounds.
        if is_long {
            self.info.long_slots.get_or_insert(slots);
        } else if self.info.slots.is_none() {
            self.info.slots = Some(slots.clone());
            self.short_path = ShortPath::of(self, &slots);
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
        let (capacity, near) = (self.capacity, self.near);
        let place = self.node.partition_point(|&rank| rank < team.info.rank);
        let share = SharedSlots::bytes_per_rank(capacity);
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Creating => {
                self.handles = vec![RegionHandle::zeroed(); team.info.size() as usize];
                if place == 0
                    && self.is_allowed
                    && let Ok((memory, handle)) = SharedRegion::create(self.node.len() * share)
                {
                    (self.memory, self.handles[team.info.rank as usize]) = (Some(memory), handle);
                }
                self.stage = Stage::Mapping;
                let handles: &mut [u8] = bytemuck::cast_slice_mut(&mut self.handles);
                Some(Call::Allgather {
                    input: None,
                    output: Blocks::Even(Buffer::bytes(handles.as_mut_ptr(), handles.len())),
                })
            }
            Stage::Mapping => {
                let memory = self
                    .memory
                    .take()
                    .or_else(|| SharedRegion::attach(self.handles[self.node[0] as usize]).ok());
                // The length shows that the ranks agree on the size of a slot.
                self.memory = memory.filter(|memory| {
                    memory.len() == self.node.len() * share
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
                // SAFETY: the memory is new and of that length, and every rank has reserved its share.
                let slots = unsafe {
                    SharedSlots::new(
                        memory,
                        place as u32,
                        self.node.len() as u32,
                        capacity,
                        near.map(Streamer::new),
                    )
                };
                team.set_slots(Arc::new(slots), near.is_some());
                None
            }
            Stage::Over => None,
        }
    }
}
