//! The [flat](crate::sm::flat) collectives without a schedule: for contiguous buffers and predefined
//! operations, when no earlier collective of the team is in the slots.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use ironrail_datatype::{Kernel, copy_small};
use ironrail_pml::{Buffer, Pml};

use super::Team;
use crate::component::AnyComponent;
use crate::key::{Form, SplitCall};
use crate::shared_slots::{SHORTEST_STREAMED, SharedSlots};
use crate::sm::flat::{Flat, Shape};
use crate::{Blocks, Error, Operation, Reduction, Root};

/// A collective as plain numbers, which stay in registers. Nothing has been checked.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct ShortCall {
    pub operation: Operation,
    /// 0 if it has none.
    pub root: u32,
    pub input: Side,
    pub output: Side,
    pub kernel: Option<Kernel>,
}

/// The input or the output of a [`ShortCall`].
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Side {
    /// It is not given: the data is in place.
    Absent,
    /// Contiguous blocks of this length, as many as the operation has.
    Blocks(*mut u8, usize),
    /// Anything else, which matters only where it is significant.
    Other,
}

/// A collective that [`Team::begin_short`] has begun.
#[doc(hidden)]
pub struct ShortRun {
    flat: Flat,
    /// This rank's part of its own input.
    own: *const u8,
    output: *mut u8,
    kernel: Option<Kernel>,
    /// The next source, and in a reduction where the result so far lies.
    next: u32,
    result: *const u8,
    /// What some rank that disagrees has published, or else what this one has.
    other_len: usize,
}

impl ShortCall {
    /// A barrier.
    pub const BARRIER: Self = Self {
        operation: Operation::Barrier,
        root: 0,
        input: Side::Absent,
        output: Side::Blocks(std::ptr::dangling_mut(), 0),
        kernel: None,
    };

    /// The length of a block, and where this rank's input and output begin, unless they are in place. `None` if
    /// a buffer is missing, or the lengths differ.
    #[inline(always)]
    fn buffers(&self, is_root: bool) -> Option<(usize, Option<*mut u8>, Option<*mut u8>)> {
        use Operation::*;
        match (self.operation, self.input, self.output) {
            (Gather | Reduce, Side::Blocks(input, block), _) if !is_root => {
                Some((block, Some(input), None))
            }
            (Gather | Reduce, ..) if !is_root => None,
            (Scatter, _, Side::Blocks(output, block)) if !is_root => {
                Some((block, None, Some(output)))
            }
            (Scatter, Side::Blocks(input, block), Side::Absent) if is_root => {
                Some((block, Some(input), None))
            }
            (Scatter, Side::Absent, _) => None,
            (_, Side::Absent, Side::Blocks(output, block)) => Some((block, None, Some(output))),
            (_, Side::Blocks(input, block), Side::Blocks(output, other)) if block == other => {
                Some((block, Some(input), Some(output)))
            }
            _ => None,
        }
    }
}

impl SplitCall {
    /// The same as a short call on a team, if it may be one.
    #[inline]
    pub fn as_short(&self, team: &Team) -> Option<ShortCall> {
        use Operation::*;
        let (operation, size) = (self.key.operation, team.short_slots()?.size as usize);
        let side = |form, blocks: &Blocks, is_divided| match (form, blocks) {
            (Form::Absent, _) => Side::Absent,
            (_, Blocks::Even(buffer)) if let Some(start) = buffer.run() => {
                let count = if is_divided { size } else { 1 };
                if buffer.len().is_multiple_of(count) {
                    Side::Blocks(start, buffer.len() / count)
                } else {
                    Side::Other
                }
            }
            _ => Side::Other,
        };
        let (forms, operands) = (self.key.forms, &self.operands);
        let holds_input = operation == ReduceScatterBlock && forms.0 == Form::Absent;
        let (Root::Rank(root), None | Some(Reduction::Builtin(_))) =
            (self.key.root.unwrap_or(Root::Rank(0)), &operands.reduction)
        else {
            return None;
        };
        let call = ShortCall {
            operation,
            root,
            input: side(
                forms.0,
                &operands.input,
                matches!(operation, Scatter | Alltoall | ReduceScatterBlock),
            ),
            output: side(
                forms.1,
                &operands.output,
                holds_input || matches!(operation, Gather | Allgather | Alltoall),
            ),
            kernel: if let Some(Reduction::Builtin(kernel)) = operands.reduction {
                Some(kernel)
            } else {
                None
            },
        };
        let is_whole = |side| !matches!(side, Side::Blocks(_, block) if !block.is_multiple_of(self.key.element));
        (is_whole(call.input) && is_whole(call.output)).then_some(if operation == Barrier {
            ShortCall::BARRIER
        } else {
            call
        })
    }

    /// Whether [`as_short`](Self::as_short) is worth asking.
    #[inline(always)]
    pub fn may_be_short(&self) -> bool {
        use Operation::*;
        !self.key.has_lists()
            && !matches!(
                self.key.operation,
                Gatherv | Scatterv | NeighbourAllgather | NeighbourAlltoall
            )
    }
}

/// # Safety
/// Both runs are alive, and are the same or apart.
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    if from != to {
        // SAFETY: the caller's promise.
        unsafe { copy_small(from_raw_parts_mut(to, len), from_raw_parts(from, len)) }
    }
}

impl Team {
    /// A bit for each operation whose flat calls go to `sm`, and not to a component before it.
    pub(super) fn flat_operations(&self) -> u32 {
        let goes_to_sm = |&&operation: &&Operation| {
            let taken = self.components.iter().find_map(|component| match component {
                AnyComponent::BuiltIn(it) if it.takes_flat_calls(operation) => Some(true),
                AnyComponent::BuiltIn(it) if !it.covers(&self.info, operation) => None,
                // A component from outside may take some lengths and leave others.
                _ => Some(false),
            });
            taken == Some(true)
        };
        Operation::ALL.iter().filter(goes_to_sm).map(|&operation| 1 << operation as u32).sum()
    }

    #[inline(always)]
    fn short_slots(&self) -> Option<&SharedSlots> {
        Some(&self.info.slots.as_deref()?.slots)
    }

    /// Leaves every later collective to the executor, whose caller refuses it: a member has failed.
    #[doc(hidden)]
    pub fn close_shortcuts(&mut self) {
        (self.flat, self.exchanged) = (0, 0);
    }

    /// Begins a collective if it needs no schedule, and otherwise does nothing. Poll
    /// [`end_short`](Self::end_short), and start nothing else on the team meanwhile.
    ///
    /// # Safety
    /// As for [`Executor::start`](crate::Executor::start), though the buffers may overlap. A reduction has a
    /// kernel, and its blocks are whole elements.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn begin_short(&mut self, call: ShortCall, pml: &mut Pml) -> Option<ShortRun> {
        let ShortCall { operation, root, kernel, .. } = call;
        // Other ranks may take the scheduled form, and go on from it to set up the long slots.
        if self.flat >> operation as u32 & 1 == 0 || self.wants_shm_setup() {
            return None;
        }
        let (slots, settings) = (self.short_slots()?, self.info.sm.as_ref()?);
        let round = slots.current();
        let (rank, size) = (round.rank, round.size);
        let (block, input, output) = call.buffers(rank == root)?;
        let shape = Shape { operation, size, root, block };
        if root >= size || !shape.is_flat(settings) || !slots.is_idle() {
            return None;
        }
        if let (Some(input), Some(output)) = (input, output)
            && input.addr() < output.addr() + shape.output_len()
            && output.addr() < input.addr() + shape.each()
        {
            return None;
        }
        let flat = shape.flat(
            rank,
            if operation == Operation::Scatter { output.is_none() } else { input.is_none() },
        );
        let output = output.unwrap_or(std::ptr::dangling_mut());
        let own_block = output.wrapping_add(rank as usize * flat.stride);
        let mut input = input
            .unwrap_or(if operation == Operation::Alltoall { output } else { own_block })
            .cast_const();
        // SAFETY: the claim is this rank's, the lengths agree, and the caller vouches for the buffers.
        unsafe {
            if flat.publishes {
                let (data, len) = (round.claim(flat.each)?, flat.each);
                match len {
                    SHORTEST_STREAMED.. => {
                        _ = slots.stream(
                            &Buffer::bytes(input, len),
                            &Buffer::bytes(data, len),
                            None,
                        )
                    }
                    _ => copy_small(from_raw_parts_mut(data, len), from_raw_parts(input, len)),
                }
                round.publish(len);
                round.wake_sleepers(pml);
                input = if flat.reads_own_slot { data } else { input };
            }
            if !flat.folds && flat.sources.contains(&rank) {
                copy(input.add(flat.part.start), own_block, block);
            }
        }
        slots.reserve_rounds(1);
        self.next_envelope(false);
        let own = input.wrapping_add(flat.part.start);
        Some(ShortRun {
            own,
            output,
            kernel,
            next: flat.sources.start,
            result: own,
            other_len: flat.each,
            flat,
        })
    }

    /// Ends that collective, or returns `None` if some rank that it needs has not come within so many `tries`.
    ///
    /// # Safety
    /// The run is this team's, and has not ended.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn end_short(
        &mut self,
        run: &mut ShortRun,
        tries: u32,
        pml: &mut Pml,
    ) -> Option<Result<(), Error>> {
        let round = self.short_slots()?.current();
        let ShortRun {
            ref flat,
            own,
            output,
            kernel,
            ref mut next,
            ref mut result,
            ref mut other_len,
        } = *run;
        let len = flat.part.end - flat.part.start;
        while *next < flat.sources.end {
            let (source, mut part) = (*next, own);
            if source != round.rank {
                let published = round.published(source, tries)?;
                *other_len = if published == flat.each { *other_len } else { published };
                part = round.data(source, flat.each).wrapping_add(flat.part.start);
                if !flat.publishes {
                    round.read_ahead(source);
                }
            }
            *next += 1;
            // SAFETY: each part has `len` bytes, and stays until we leave the round. The output has room.
            unsafe {
                match kernel {
                    _ if *other_len != flat.each => {}
                    Some(kernel) if source > 0 => {
                        kernel.apply(std::mem::replace(result, output), part, output, len)
                    }
                    Some(_) if *next < flat.sources.end => *result = part,
                    None if flat.folds || source == round.rank => {}
                    _ => copy(part, output.add(source as usize * flat.stride), len),
                }
            }
        }
        round.leave(flat.sources == (0..round.size));
        round.wake_sleepers(pml);
        Some(if *other_len == flat.each {
            Ok(())
        } else {
            Error::check_amount(*other_len, flat.each)
        })
    }

    /// Asks for a wake-up from the rank that such a collective waits for.
    #[doc(hidden)]
    pub fn arm(&self) {
        self.short_slots().into_iter().filter(|slots| !slots.is_idle()).for_each(SharedSlots::arm);
    }
}
