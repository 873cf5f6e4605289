//! The `sm` component: collectives straight on shared memory, with no messages and no matching.
//!
//! It serves whole teams on one node, and the on-node parts of `nbc`'s two-level algorithms. It
//! declines persistent collectives, whose starts need not come in one order at all ranks.

mod algorithms;
mod board;
mod long;
mod sharing;
mod shortcut;

use std::time::Duration;

use ironrail_btl::Distance;
use ironrail_mca::Registry;

pub(crate) use self::algorithms::Writer;
pub(crate) use self::board::{Board, Posts};
pub use self::sharing::Sharing;
pub(crate) use self::shortcut::Shortcuts;
use crate::algorithms::Vectors;
use crate::schedule::{Draft, Span};
use crate::source::Source;
use crate::task::{Operation, Parts, Task};
use crate::{Root, Team};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) threshold: u32,
    pub(crate) room: usize,
    max_bytes: usize,
    /// 0 if long collectives are left to messages.
    pub(crate) long_room: usize,
    pub(crate) near: Duration,
}

impl Settings {
    pub(crate) fn resolve(registry: &mut Registry) -> Self {
        let mut scope = registry.scope("coll", "sm");
        let mut size = |name, default, range, help| {
            scope.size(name, default).range(range).level(5).help(help).get()
        };
        Self {
            threshold: size(
                "threshold",
                16,
                1..=1 << 30,
                "Collectives on a communicator after which the next blocking one sets up its shared memory",
            ) as u32,
            room: size(
                "fragment_size",
                8 << 10,
                64..=board::MOST_ROOM,
                "Bytes that a rank posts at a time; it has room for four posts on each communicator",
            ),
            max_bytes: size(
                "max_bytes",
                32 << 10,
                0..=usize::MAX,
                "Most bytes that a rank reads from the others' posts in one short collective",
            ),
            long_room: size(
                "long_fragment_size",
                128 << 10,
                0..=board::MOST_ROOM,
                "The same as fragment_size for longer allreduces and alltoalls of up to 8 ranks (0: use messages)",
            ),
            near: Distance::limit(&mut scope),
        }
    }
}

impl Team {
    /// A writer of the on-node part of a collective, if the team has a board that suits its data.
    /// Each rank reads the others' `len` bytes `reads` times over.
    pub(crate) fn on_board<'a>(
        &'a self,
        draft: &'a mut Draft,
        len: usize,
        reads: impl FnOnce(usize) -> usize,
    ) -> Option<Writer<'a>> {
        let board = self.board.as_ref()?;
        (len.saturating_mul(reads(board.size as usize)) <= self.config.sm?.max_bytes)
            .then(|| Writer::new(draft, board))
    }

    /// Whether a call is one for a board of long posts, if the team's short board is of any use.
    fn is_long(&self, task: &Task) -> bool {
        let suits = |(board, settings): (&Board, Settings)| {
            let len = task.source().len;
            board.size == self.size()
                && board.size <= algorithms::FLAT
                && settings.long_room > 0
                && match task.operation {
                    Operation::Allreduce => {
                        task.commutes
                            && len.saturating_mul(board.size as usize - 1) > settings.max_bytes
                    }
                    Operation::Alltoall => len > board.room,
                    _ => false,
                }
        };
        !task.is_persistent && self.board.as_deref().zip(self.config.sm).is_some_and(suits)
    }

    /// The first long call makes a board of long posts due.
    pub(crate) fn note_length(&mut self, task: &Task) {
        if !self.long_wanted && self.is_long(task) {
            (self.long_wanted, self.shares_at) = (true, 0);
        }
    }

    /// The same for a reduction.
    pub(crate) fn reducing_on_board<'a>(
        &'a self,
        draft: &'a mut Draft,
        vectors: Vectors,
    ) -> Option<Writer<'a>> {
        let writer = self.on_board(draft, vectors.input.len, |size| size.min(8) - 1)?;
        (vectors.element <= writer.room()).then_some(writer)
    }
}

#[derive(Debug)]
pub(crate) struct Sm {
    /// Operations whose algorithm, or order of combining, the parameters prescribe.
    pub(crate) declined: Vec<Operation>,
}

impl Source for Sm {
    fn covers(&self, _: &Team, _: Operation) -> bool {
        false
    }

    fn plan(&self, team: &Team, task: &Task) -> Option<Draft> {
        let board = team
            .board
            .as_deref()
            .filter(|board| board.size == team.size() && !task.is_persistent)?;
        let (Root::Rank(root), false) = (task.root, self.declined.contains(&task.operation)) else {
            return None;
        };
        let (mut draft, rank) = (Draft::default(), board.rank);
        let vectors = Vectors {
            input: task.source(),
            output: task.output.and_then(Parts::whole),
            element: task.element,
        };
        if let Some(board) = team.long_board.as_ref().filter(|_| team.is_long(task)) {
            let mut writer = Writer::new(&mut draft, board);
            match task.operation {
                Operation::Allreduce => writer.long_allreduce(vectors),
                _ => writer.long_alltoall(task.input.or(task.output)?, task.output?),
            }?;
            return Some(draft);
        }
        let mut exchange = |own: Span, part: std::ops::Range<usize>| {
            let mut writer = team
                .on_board(&mut draft, part.len(), |size| size - 1)
                .filter(|_| own.len <= board.room)?;
            writer.exchange(own, part, task.output);
            Some(())
        };
        match task.operation {
            Operation::Gather | Operation::Allgather => {
                let own = task
                    .input
                    .and_then(Parts::whole)
                    .or(task.output.map(|blocks| blocks.block(rank)))?;
                exchange(own, 0..own.len)?;
            }
            Operation::Alltoall => {
                let len = vectors.input.len / board.size as usize;
                exchange(vectors.input, rank as usize * len..(rank as usize + 1) * len)?;
            }
            Operation::Barrier => team
                .reducing_on_board(&mut draft, vectors)?
                .allreduce(Vectors { output: Some(Span::EMPTY), ..vectors }),
            Operation::Broadcast => {
                team.on_board(&mut draft, task.target().len, |_| 1)?.broadcast(root, task.target())
            }
            Operation::Reduce => team.reducing_on_board(&mut draft, vectors)?.reduce(root, vectors),
            Operation::Allreduce => team.reducing_on_board(&mut draft, vectors)?.allreduce(vectors),
            _ => return None,
        }
        Some(draft)
    }
}
