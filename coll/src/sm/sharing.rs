//! How a team comes by its boards.
//!
//! ```text
//! the first rank of each node makes its board     allgather: the tickets
//! each rank maps it, and reserves its share       allreduce: whether all did
//! ```
//!
//! All ranks must change algorithms at the same call, so this happens only within a blocking one.
//! It happens once for the board of short posts, and again for that of long ones if it is wanted.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::Zeroable;
use ironrail_btl::{SharedRegion, Ticket};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_pml::{Buffer, Context};

use super::Board;
use crate::{Blocks, Call, Reduction, Team};

/// A team's ranks are setting up shared memory.
pub struct Sharing {
    is_allowed: bool,
    stage: Stage,
    /// The context, rank and size of the team that began it.
    team: (Context, u32, u32),
    /// The team's ranks on this node.
    node: Vec<u32>,
    /// Which board it is for. That is settled at the start, since the team may gain one meanwhile.
    room: usize,
    near: Option<Duration>,
    memory: Option<SharedRegion>,
    tickets: Vec<Ticket>,
    /// Boxed, so that it stays where a call was told it is.
    is_ready: Box<u8>,
}

enum Stage {
    Offering,
    Mapping,
    Agreeing,
    Over,
}

impl Team {
    /// Whether the team has been used enough to be worth shared memory. If this holds after a
    /// blocking collective has started, [`begin_sharing`](Self::begin_sharing) once it is over.
    /// Without that, the `sm` component is never used.
    #[inline(always)]
    pub fn should_share(&self) -> bool {
        self.started >= self.shares_at
    }

    /// Begins to set up shared memory, which is a collective act. If any rank is not `allowed` to
    /// or fails, the team goes on without.
    pub fn begin_sharing(&mut self, is_allowed: bool) -> Sharing {
        self.shares_at = u32::MAX;
        let node = self.ranks_on_node();
        let settings = self.config.sm.filter(|_| node.is_some() && self.long_board.is_none());
        let (room, near) = match settings {
            Some(settings) if self.board.is_some() => (settings.long_room, Some(settings.near)),
            _ => (settings.map_or(0, |settings| settings.room), None),
        };
        Sharing {
            is_allowed,
            stage: if room > 0 { Stage::Offering } else { Stage::Over },
            team: (self.context, self.rank(), self.size()),
            room,
            near,
            node: node.unwrap_or_default(),
            memory: None,
            tickets: Vec::new(),
            is_ready: Box::new(0),
        }
    }
}

impl Sharing {
    /// The next collective to run to its end on the team, if any. Its buffers belong to this value.
    ///
    /// # Panics
    /// If another team began it.
    pub fn next(&mut self, team: &mut Team) -> Option<Call> {
        assert!(self.team == (team.context, team.rank(), team.size()), "another team began it");
        let (room, near) = (self.room, self.near);
        let place = self.node.partition_point(|&rank| rank < team.rank());
        let share = Board::share(room);
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Offering => {
                self.tickets = vec![Ticket::zeroed(); team.size() as usize];
                if place == 0
                    && self.is_allowed
                    && let Ok((memory, ticket)) = SharedRegion::create(self.node.len() * share)
                {
                    (self.memory, self.tickets[team.rank() as usize]) = (Some(memory), ticket);
                }
                self.stage = Stage::Mapping;
                let tickets: &mut [u8] = bytemuck::cast_slice_mut(&mut self.tickets);
                Some(Call::Allgather {
                    input: None,
                    output: Blocks::Even(Buffer::bytes(tickets.as_mut_ptr(), tickets.len())),
                })
            }
            Stage::Mapping => {
                let memory = self
                    .memory
                    .take()
                    .or_else(|| SharedRegion::attach(self.tickets[self.node[0] as usize]).ok());
                // The length shows that the ranks agree on the size of a post.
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
                let board =
                    unsafe { Board::new(memory, place as u32, self.node.len() as u32, room, near) };
                team.set_board(Arc::new(board), near.is_some());
                None
            }
            Stage::Over => None,
        }
    }
}
