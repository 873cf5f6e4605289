//! What each step of a schedule does.

use std::mem::{forget, replace};
use std::ptr::NonNull;
use std::slice;

use ironrail_datatype::{FloatCaller, Kernel};
use ironrail_pml::{Buffer, Envelope, Mode, Pattern, Pml, RequestId, SendOptions};
use ironrail_rte::Rank;

use super::reduction_job::ReductionJob;
use super::scratch::Memory;
use crate::key::Operands;
use crate::schedule::{Area, CompiledSchedule, REMOTE, Span, Step};
use crate::shared_slots::SharedSlots;
use crate::{Blocks, Error, Reduction};

/// Past the steps of any schedule, also after one more.
const GIVEN_UP: usize = usize::MAX / 2;

/// A long copy beside messages is made in pieces of this many bytes, with a poll after each.
const COPY_PIECE: usize = 32 << 10;

/// Why a run stands still.
pub(super) enum StopReason {
    /// A notice will come from the point-to-point layer.
    Watching,
    /// It waits for another rank in the shared slots, or is between two pieces of a copy. No notice will come.
    Polling,
    /// It waits for the runs that have earlier rounds in the shared slots.
    Queued,
    ReductionJob(Box<ReductionJob>),
    Done,
}

/// The state of one run. Its allocations serve the next.
pub(super) struct RunState {
    pub(super) next: usize,
    /// How much of that step's long copy has been made.
    pub(super) copied: usize,
    /// Its next round in the shared slots, and those of its schedule from its first round on.
    pub(super) round: u64,
    slots: *const SharedSlots,
    /// Whether its caller waits for it, and if so how often to look for another rank before stopping.
    patience: Option<u32>,
    pub(super) envelope: Envelope,
    operands: Operands,
    /// The thread that started it, if its floating-point mode may matter.
    caller: FloatCaller,
    pub(super) scratch: Memory,
    /// The first bytes of the input, the output and the scratch, for each that is contiguous.
    starts: [Option<NonNull<u8>>; 3],
    /// This round's requests that have not been taken, and the bytes that each should move.
    pending: Vec<(RequestId, usize)>,
    /// The first error. Unless a peer is lost, the run goes on after it, so that other ranks do not wait for ever.
    pub(super) error: Option<Box<Error>>,
}

// SAFETY: the addresses are those of its operands, its scratch and its slots, which may all be sent.
unsafe impl Send for RunState {}

impl RunState {
    pub(super) fn new(envelope: Envelope) -> Self {
        let (operands, scratch) = (Operands::NONE, Memory::default());
        Self {
            next: 0,
            round: 0,
            copied: 0,
            slots: std::ptr::null(),
            patience: None,
            envelope,
            operands,
            caller: FloatCaller::default(),
            scratch,
            starts: [None; 3],
            pending: Vec::new(),
            error: None,
        }
    }

    #[inline(always)]
    pub(super) fn begin(
        &mut self,
        envelope: Envelope,
        operands: &mut Operands,
        patience: Option<u32>,
    ) {
        let start = |blocks: &Blocks| match blocks {
            Blocks::Even(buffer) => buffer.run().and_then(NonNull::new),
            Blocks::Each(_) => None,
        };
        self.starts =
            [start(&operands.input), start(&operands.output), NonNull::new(self.scratch.start())];
        (self.next, self.envelope, self.patience) = (0, envelope, patience);
        if operands.reduction.as_ref().is_some_and(Reduction::may_round) {
            self.caller = FloatCaller::current();
        }
        // `end` left nothing to drop.
        forget(replace(&mut self.operands, replace(operands, Operands::NONE)));
    }

    /// Lets go of any datatypes, lists and user's function.
    #[inline(always)]
    pub(super) fn end(&mut self) {
        let is_plain = self.starts[0].is_some() && self.starts[1].is_some();
        if !is_plain || matches!(self.operands.reduction, Some(Reduction::User { .. })) {
            self.operands = Operands::NONE;
        }
    }

    #[cold]
    pub(super) fn record_error(&mut self, outcome: Result<(), Error>) {
        self.error = self.error.take().or(outcome.err().map(Box::new));
    }

    /// A span's first byte, if its whole buffer is contiguous. A schedule's spans lie inside the operands
    /// that it was made or found for.
    #[inline(always)]
    fn address(&self, span: &Span) -> Option<*mut u8> {
        let area = match span.area {
            Area::Input(_) => 0,
            Area::Output(_) => 1,
            Area::Scratch => 2,
            Area::Slot(rank) => {
                // SAFETY: such a span is only used within a round, and the schedule holds the slots.
                let data = unsafe { &*self.slots }.current().data(rank, span.start + span.len);
                return Some(data.wrapping_add(span.start));
            }
        };
        debug_assert_eq!(self.checked_buffer(span).len(), span.len);
        let start = match (self.starts[area], span.area, &self.operands) {
            (Some(start), ..) => start.as_ptr(),
            (_, Area::Input(index), Operands { input: Blocks::Each(buffers), .. })
            | (_, Area::Output(index), Operands { output: Blocks::Each(buffers), .. }) => {
                buffers[index as usize].run()?
            }
            _ => return None,
        };
        Some(start.wrapping_add(span.start))
    }

    #[inline(always)]
    fn buffer(&self, span: &Span) -> Buffer {
        match self.address(span) {
            Some(start) => Buffer::bytes(start, span.len),
            None => self.checked_buffer(span),
        }
    }

    #[inline(never)]
    fn checked_buffer(&self, span: &Span) -> Buffer {
        let range = span.start..span.start + span.len;
        let (blocks, index) = match span.area {
            Area::Input(index) => (&self.operands.input, index),
            Area::Output(index) => (&self.operands.output, index),
            Area::Scratch => return self.scratch.buffer().slice(range),
            Area::Slot(_) => unreachable!("a slot is contiguous"),
        };
        match blocks {
            Blocks::Even(buffer) => buffer.slice(range),
            Blocks::Each(buffers) => buffers[index as usize].slice(range),
        }
    }

    /// Takes steps until one must wait. `index` names the run in notices and jobs.
    ///
    /// # Safety
    /// The operands' memory is lent to the run.
    #[inline(always)]
    pub(super) unsafe fn advance(
        &mut self,
        schedule: &CompiledSchedule,
        index: u32,
        pml: &mut Pml,
    ) -> StopReason {
        while let Some(step) = schedule.steps.get(self.next) {
            // SAFETY: the memory is lent until every request is complete, and no schedule touches
            // bytes that a pending receive may write, or writes those that a pending send may read.
            unsafe {
                match step {
                    Step::Send { peer, rank, data } => {
                        if !self.send(*peer, *rank, data, pml) {
                            break;
                        }
                    }
                    Step::Receive { peer, data } => {
                        let Envelope { context, tag, .. } = self.envelope;
                        let pattern = Pattern::new(context, Some(*peer), Some(tag));
                        self.pending.push((pml.receive(pattern, self.buffer(data)), data.len));
                    }
                    Step::Copy { from, to }
                        if to.len > 2 * COPY_PIECE
                            && from.len == to.len
                            && !self.pending.is_empty() =>
                    {
                        if !self.copy_piece(from, to, pml) {
                            return StopReason::Polling;
                        }
                    }
                    Step::Mismatch { sent, room } => {
                        self.record_error(Error::check_amount(*sent, *room))
                    }
                    Step::Copy { from, to } => {
                        self.buffer(to).copy_from(&self.buffer(from));
                        if from.len != to.len {
                            self.record_error(Error::check_amount(from.len, to.len));
                        }
                    }
                    Step::Reduce { left, right, out } => {
                        if let Some(job) = self.reduce([left, right, out], index) {
                            self.next += 1;
                            return StopReason::ReductionJob(job);
                        }
                    }
                    Step::Enter { .. } if schedule.slots().round() != self.round => {
                        return StopReason::Queued;
                    }
                    Step::Enter { claim: Some(len) }
                        if schedule.slots().current().claim(*len).is_none() =>
                    {
                        return StopReason::Polling;
                    }
                    Step::Enter { .. } => {
                        (self.round, self.slots) = (self.round + 1, schedule.slots())
                    }
                    Step::Stream { from, to } => self.stream(schedule, from, to),
                    Step::Publish { len } => {
                        let round = schedule.slots().current();
                        round.publish(*len);
                        round.wake_sleepers(pml);
                    }
                    Step::Await { rank, len } => match schedule
                        .slots()
                        .current()
                        .published(*rank, self.patience.unwrap_or(0))
                    {
                        None => return StopReason::Polling,
                        Some(published) if published == *len => {}
                        Some(published) => self.record_error(Error::check_amount(published, *len)),
                    },
                    Step::Leave { all_entered } => schedule.slots().current().leave(*all_entered),
                    Step::Wait => {
                        if !self.collect(index, pml) {
                            return StopReason::Watching;
                        }
                    }
                }
            }
            self.next += 1;
        }
        if self.collect(index, pml) { StopReason::Done } else { StopReason::Watching }
    }

    /// Returns whether that was the last piece. Two spans of one area may overlap, and are copied at once. So is
    /// all that is left once the messages are done: a poll could only bring the next collective's, unexpected.
    #[inline(never)]
    unsafe fn copy_piece(&mut self, from: &Span, to: &Span, pml: &Pml) -> bool {
        let is_done = |&(request, _): &(RequestId, usize)| pml.is_complete(request).unwrap_or(true);
        let end = if from.area == to.area || self.pending.iter().all(is_done) {
            to.len
        } else {
            to.len.min(self.copied + COPY_PIECE)
        };
        let [from, piece] = [from, to].map(|span| self.buffer(&span.slice(self.copied..end)));
        // SAFETY: the caller vouches for the memory.
        unsafe { piece.copy_from(&from) };
        self.copied = end % to.len;
        self.copied == 0
    }

    /// If a publication and a copy follow, it may take those steps as well.
    #[inline(never)]
    unsafe fn stream(&mut self, schedule: &CompiledSchedule, from: &Span, to: &Span) {
        let (mark, beside) = match &schedule.steps[self.next + 1..] {
            [Step::Publish { len }, Step::Copy { from, to }, ..] => {
                (*len, Some([from, to].map(|span| self.buffer(span))))
            }
            _ => (0, None),
        };
        let (slots, from, to) = (schedule.slots(), self.buffer(from), self.buffer(to));
        // SAFETY: the caller vouches for the memory, and such a copy is of a block that is not published.
        if unsafe { slots.stream(&from, &to, beside) } {
            slots.current().publish(mark);
            self.next += 2;
        }
    }

    /// Takes the pending requests, or watches the first that is not complete.
    #[inline(always)]
    fn collect(&mut self, index: u32, pml: &mut Pml) -> bool {
        while let Some(&(request, len)) = self.pending.last() {
            match pml.take_or_watch(request, index) {
                Ok(None) => return false,
                Ok(Some(status)) if status.message_len == len => {}
                Ok(Some(status)) if let Some(peer) = status.failed_peer() => {
                    self.pending.pop();
                    self.give_up(crate::error::lost(peer, pml), pml);
                    continue;
                }
                Ok(Some(status)) => self.record_error(Error::check_amount(status.message_len, len)),
                Err(_) => self.record_error(Err(Error::stale())),
            }
            self.pending.pop();
        }
        true
    }

    /// Skips the remaining steps, since a peer is out of reach. Going on would pass data that never came
    /// to other ranks, as if it were right.
    #[cold]
    pub(super) fn give_up(&mut self, error: ironrail_pml::Error, pml: &mut Pml) {
        self.pending.iter().for_each(|&(request, _)| _ = pml.cancel(request));
        self.record_error(Err(error.into()));
        (self.next, self.copied) = (GIVEN_UP, 0);
    }

    /// Returns false if the run cannot go on.
    #[inline(always)]
    unsafe fn send(&mut self, peer: u32, to: Rank, data: &Span, pml: &mut Pml) -> bool {
        let mut envelope = self.envelope;
        envelope.source |= peer & REMOTE;
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let bytes = self.address(data).map(|start| slice::from_raw_parts(start, data.len));
            bytes.is_some_and(|bytes| pml.try_send_short(to, envelope, bytes))
                || self.send_long(to, envelope, data, pml)
        }
    }

    #[inline(never)]
    unsafe fn send_long(
        &mut self,
        to: Rank,
        envelope: Envelope,
        data: &Span,
        pml: &mut Pml,
    ) -> bool {
        let (len, data) = (data.len, self.buffer(data));
        // A copy could not end the round sooner than its receives do.
        let options =
            SendOptions { may_copy: self.pending.is_empty(), is_awaited: self.patience.is_some() };
        // SAFETY: the caller vouches for the memory.
        match unsafe { pml.send_with(to, envelope, data, Mode::Standard, options) } {
            Ok(request) => self.pending.extend(request.map(|request| (request, len))),
            Err(error) => {
                self.give_up(error, pml);
                return false;
            }
        }
        true
    }

    /// Returns a job if the function is a user's.
    #[inline(always)]
    unsafe fn reduce(&mut self, spans: [&Span; 3], index: u32) -> Option<Box<ReductionJob>> {
        if let Some(Reduction::Builtin(kernel)) = &self.operands.reduction
            && let Some(left) = self.address(spans[0])
            && let Some(right) = self.address(spans[1])
            && let Some(out) = self.address(spans[2])
            && self.error.is_none()
            && (!kernel.rounds() || self.caller == FloatCaller::current())
        {
            // SAFETY: the caller vouches for the memory, and the three spans are equally long.
            unsafe { kernel.apply(left, right, out, spans[2].len) };
            return None;
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.reduce_unusual(spans, index) }
    }

    #[inline(never)]
    unsafe fn reduce_unusual(
        &mut self,
        spans: [&Span; 3],
        index: u32,
    ) -> Option<Box<ReductionJob>> {
        // After an error, an operand may never have been written.
        let reduction = self.operands.reduction.as_ref().filter(|_| self.error.is_none())?;
        let buffers = spans.map(|span| self.buffer(span));
        match reduction {
            Reduction::Builtin(kernel) => {
                // SAFETY: the caller vouches for the memory, and the three spans are equally long.
                let reduce = || unsafe { reduce_any(kernel, &buffers) };
                if kernel.rounds() {
                    self.caller.run(reduce)
                } else {
                    reduce()
                }
                None
            }
            Reduction::User { function, datatype, .. } => {
                Some(ReductionJob::new(index, function, datatype, buffers, self.caller))
            }
        }
    }
}

/// Scattered data is packed, reduced and unpacked in pieces that stay in the first-level cache.
#[inline(never)]
unsafe fn reduce_any(kernel: &Kernel, [left, right, out]: &[Buffer; 3]) {
    const STAGE: usize = 4096;
    if let [Some(left), Some(right), Some(base)] = [left, right, out].map(Buffer::run) {
        // SAFETY: the caller vouches for the buffers.
        return unsafe { kernel.apply(left, right, base, out.len()) };
    }
    let (mut first, mut second) = ([0; STAGE], [0; STAGE]);
    let piece = STAGE - STAGE % kernel.element_size();
    for offset in (0..out.len()).step_by(piece) {
        let len = piece.min(out.len() - offset);
        // SAFETY: the caller vouches for the buffers, and the stages hold `len` bytes.
        unsafe {
            left.read(offset, &mut first[..len]);
            right.read(offset, &mut second[..len]);
            let result = second.as_mut_ptr();
            kernel.apply(first.as_ptr(), result, result, len);
            out.write(offset, &second[..len]);
        }
    }
}
