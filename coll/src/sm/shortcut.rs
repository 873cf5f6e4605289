//! A barrier, or an allreduce that fits in one cache line, without a schedule.
//!
//! It takes the very steps of the [scheduled form](super::algorithms), so each rank decides for
//! itself whether to use it.

use ironrail_datatype::copy_small;
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_pml::Buffer;

use super::algorithms::FLAT;
use super::board::{Board, FIRST_LINE};
use crate::schedule::Step;
use crate::source::Supplier;
use crate::{Call, Error, Reduction, Team};

/// Whether the `sm` component would take each of the two, with all ranks reading each other's posts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shortcuts {
    barrier: bool,
    allreduce: bool,
    /// A private copy of this rank's post.
    own: Line,
}

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Line([[u8; 16]; FIRST_LINE / 16]);

impl Shortcuts {
    pub(crate) fn of(team: &Team, board: &Board) -> Self {
        // A component from outside may take some lengths and leave others.
        if team.config.components.iter().any(|it| matches!(it, Supplier::Outside(_))) {
            return Self::default();
        }
        let is_taken = |call: Call| {
            let (key, operands, lens) = call.split();
            let first = team
                .draft(&key, &operands, &lens)
                .ok()
                .and_then(|draft| draft.steps.first().copied());
            board.size == team.size()
                && board.size <= FLAT
                && matches!(first, Some(Step::Enter { .. }))
        };
        let longest = |kernel| Call::Allreduce {
            input: None,
            output: Buffer::bytes(std::ptr::dangling(), FIRST_LINE),
            reduction: Reduction::Builtin(kernel),
        };
        Self {
            barrier: is_taken(Call::Barrier),
            allreduce: Kernel::new(Op::Sum, &Primitive::U8.into())
                .map(longest)
                .is_some_and(is_taken),
            own: Line::default(),
        }
    }
}

#[doc(hidden)]
impl Team {
    /// Begins a barrier or, with an input, an allreduce, if that takes only a post. Then poll
    /// [`end_short`](Self::end_short), and start nothing else on the team meanwhile.
    #[inline(always)]
    pub fn begin_short(&mut self, input: Option<&[u8]>) -> bool {
        let (Shortcuts { barrier, allreduce, .. }, bytes) =
            (self.shortcuts, input.unwrap_or_default());
        let fits = if input.is_some() { allreduce && bytes.len() <= FIRST_LINE } else { barrier };
        // Other ranks may take the scheduled form, and go on from it to set up a board.
        let fits = fits && !self.should_share();
        let Some(board) =
            self.board.as_deref().filter(|board| fits && board.is_idle() && board.has_room())
        else {
            return false;
        };
        board.book(1);
        // SAFETY: the slot is this rank's, is free, and has room for a line.
        let slot =
            unsafe { std::slice::from_raw_parts_mut(board.posts().of(board.rank), bytes.len()) };
        copy_small(slot, bytes);
        board.post(bytes.len());
        copy_small(&mut self.shortcuts.own.0.as_flattened_mut()[..bytes.len()], bytes);
        self.next_envelope(false);
        true
    }

    /// Ends it, once every rank has posted. `output` is as long as the input was.
    #[inline(always)]
    pub fn end_short(
        &mut self,
        reduction: Option<(&Kernel, &mut [u8])>,
    ) -> Option<Result<(), Error>> {
        let board = self.board.as_deref()?;
        let len = reduction.as_ref().map_or(0, |(_, output)| output.len());
        let mut odd = len;
        for rank in (0..board.size).filter(|&rank| rank != board.rank) {
            odd = Some(board.posted(rank)?).filter(|&posted| posted != len).unwrap_or(odd);
        }
        if let Some((kernel, output)) = reduction.filter(|_| odd == len && len <= FIRST_LINE) {
            let (posts, out) = (board.posts(), output.as_mut_ptr());
            let own = self.shortcuts.own.0.as_ptr().cast();
            let post = |rank| if rank == board.rank { own } else { posts.of(rank).cast_const() };
            for rank in 1..board.size {
                // SAFETY: each post has `len` bytes, and stays until we leave the round.
                unsafe {
                    kernel.apply(if rank == 1 { post(0) } else { out }, post(rank), out, len)
                };
            }
        }
        board.leave(true);
        Some(if odd == len { Ok(()) } else { Error::check_amount(odd, len) })
    }
}
