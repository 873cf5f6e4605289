//! A barrier, or an allreduce that fits in one cache line, without a schedule.
//!
//! It takes the very steps of the [scheduled form](crate::sm::algorithms), so each rank decides for
//! itself whether to use it.

use ironrail_datatype::{Kernel, Op, Primitive, copy_small};
use ironrail_pml::Buffer;

use super::{Line, ShortPath, Team};
use crate::component::AnyComponent;
use crate::schedule::Step;
use crate::shared_slots::{FIRST_LINE, SharedSlots};
use crate::sm::algorithms::MAX_FLAT_RANKS;
use crate::{Call, Error, Reduction};

impl ShortPath {
    /// Allows each of the two collectives if the `sm` component would take it, with all ranks
    /// reading each other's slots.
    pub(super) fn of(team: &Team, slots: &SharedSlots) -> Self {
        // A component from outside may take some lengths and leave others.
        if team.components.iter().any(|it| matches!(it, AnyComponent::Outside(_))) {
            return Self::default();
        }
        let is_taken = |call: Call| {
            let (key, operands, lens) = call.split();
            let first = team
                .draft(&key, &operands, &lens)
                .ok()
                .and_then(|draft| draft.steps.first().copied());
            slots.size == team.info.size()
                && slots.size <= MAX_FLAT_RANKS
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

impl Team {
    /// Begins a barrier or, with an input, an allreduce, if one cache line of shared memory is enough.
    /// Otherwise it does nothing and returns false. After true, poll
    /// [`end_short`](Self::end_short), and start nothing else on the team meanwhile.
    #[inline(always)]
    pub fn begin_short(&mut self, input: Option<&[u8]>) -> bool {
        let (ShortPath { barrier, allreduce, .. }, bytes) =
            (self.short_path, input.unwrap_or_default());
        let fits = if input.is_some() { allreduce && bytes.len() <= FIRST_LINE } else { barrier };
        // Other ranks may take the scheduled form, and go on from it to set up the long slots.
        let fits = fits && !self.wants_shm_setup();
        let Some(slots) = self
            .info
            .slots
            .as_deref()
            .filter(|slots| fits && slots.is_idle() && slots.is_slot_free())
        else {
            return false;
        };
        slots.reserve_rounds(1);
        // SAFETY: the slot is this rank's, is free, and has room for a line.
        let slot = unsafe {
            std::slice::from_raw_parts_mut(slots.addresses().of(slots.rank), bytes.len())
        };
        copy_small(slot, bytes);
        slots.publish(bytes.len());
        copy_small(&mut self.short_path.own.0.as_flattened_mut()[..bytes.len()], bytes);
        self.next_envelope(false);
        true
    }

    /// Ends that collective, or returns `None` while some rank has not entered it. `output` is as
    /// long as the input was.
    #[inline(always)]
    pub fn end_short(
        &mut self,
        reduction: Option<(&Kernel, &mut [u8])>,
    ) -> Option<Result<(), Error>> {
        let slots = self.info.slots.as_deref()?;
        let len = reduction.as_ref().map_or(0, |(_, output)| output.len());
        let mut other_len = len;
        for rank in (0..slots.size).filter(|&rank| rank != slots.rank) {
            other_len = Some(slots.published(rank)?)
                .filter(|&published| published != len)
                .unwrap_or(other_len);
        }
        if let Some((kernel, output)) = reduction.filter(|_| other_len == len && len <= FIRST_LINE)
        {
            let (addresses, out) = (slots.addresses(), output.as_mut_ptr());
            let own = self.short_path.own.0.as_ptr().cast();
            let operand =
                |rank| if rank == slots.rank { own } else { addresses.of(rank).cast_const() };
            for rank in 1..slots.size {
                // SAFETY: each slot has `len` bytes, and stays until we leave the round.
                unsafe {
                    kernel.apply(if rank == 1 { operand(0) } else { out }, operand(rank), out, len)
                };
            }
        }
        slots.leave(true);
        Some(if other_len == len { Ok(()) } else { Error::check_amount(other_len, len) })
    }
}
