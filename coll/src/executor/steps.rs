//! What each step of a schedule does.

use std::mem::{forget, replace};
use std::ptr::NonNull;
use std::slice;

use ironrail_datatype::{FloatCaller, Kernel};
use ironrail_pml::{Buffer, Envelope, Mode, Pattern, Pml, RequestId};
use ironrail_rte::Rank;

use super::Job;
use super::scratch::Memory;
use crate::schedule::{Area, Plan, REMOTE, Span, Step};
use crate::sm::Posts;
use crate::task::Operands;
use crate::{Blocks, Error, Reduction};

/// Past the steps of any schedule, also after one more.
const GIVEN_UP: usize = usize::MAX / 2;

/// Why a run stands still.
pub(super) enum Stop {
    /// A notice will come from the point-to-point layer.
    Watching,
    /// For something on the board, of which no notice comes.
    Polling,
    /// For the runs that have earlier rounds on the board.
    Queued,
    Job(Box<Job>),
    Done,
}

/// The state of one run. Its allocations serve the next.
pub(super) struct Running {
    pub(super) next: usize,
    /// Its next round on the board, and where the posts of its present one lie.
    pub(super) round: u64,
    posts: Posts,
    pub(super) envelope: Envelope,
    operands: Operands,
    /// Who started it, if its reduction may depend on that.
    caller: FloatCaller,
    pub(super) scratch: Memory,
    /// Of the input, the output and the scratch, where each is one run of bytes.
    starts: [Option<NonNull<u8>>; 3],
    /// This round's requests that have not been taken, and the bytes that each should move.
    pending: Vec<(RequestId, usize)>,
    /// The first one. Unless a peer is lost, the run goes on after it, so that other ranks do not wait for ever.
    pub(super) error: Option<Box<Error>>,
}

// SAFETY: the addresses are those of its operands and its scratch, which may both be sent.
unsafe impl Send for Running {}

impl Running {
    pub(super) fn new(envelope: Envelope) -> Self {
        let (operands, scratch) = (Operands::NONE, Memory::default());
        Self {
            next: 0,
            round: 0,
            posts: Posts::default(),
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
    pub(super) fn begin(&mut self, envelope: Envelope, operands: Operands) {
        let start = |blocks: &Blocks| match blocks {
            Blocks::Even(buffer) => buffer.run().and_then(NonNull::new),
            Blocks::Each(_) => None,
        };
        self.starts =
            [start(&operands.input), start(&operands.output), NonNull::new(self.scratch.start())];
        (self.next, self.envelope) = (0, envelope);
        if operands.reduction.as_ref().is_some_and(Reduction::may_round) {
            self.caller = FloatCaller::current();
        }
        // `end` left nothing to drop.
        forget(replace(&mut self.operands, operands));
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
    pub(super) fn note(&mut self, outcome: Result<(), Error>) {
        self.error = self.error.take().or(outcome.err().map(Box::new));
    }

    /// A span's first byte, if its whole area is one run. A plan's spans lie inside the operands
    /// that it was made or found for.
    #[inline(always)]
    fn address(&self, span: &Span) -> Option<*mut u8> {
        let area = match span.area {
            Area::Input(_) => 0,
            Area::Output(_) => 1,
            Area::Scratch => 2,
            Area::Post(rank) => return Some(self.posts.of(rank).wrapping_add(span.start)),
        };
        debug_assert_eq!(self.checked_buffer(span).len(), span.len);
        Some(self.starts[area]?.as_ptr().wrapping_add(span.start))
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
            Area::Post(_) => unreachable!("a post is one run"),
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
    pub(super) unsafe fn advance(&mut self, plan: &Plan, index: u32, pml: &mut Pml) -> Stop {
        while let Some(step) = plan.steps.get(self.next) {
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
                    Step::Copy { from, to } => {
                        self.buffer(to).copy_from(&self.buffer(from));
                        if from.len != to.len {
                            self.note(Error::check_amount(from.len, to.len));
                        }
                    }
                    Step::Reduce { left, right, out } => {
                        if let Some(job) = self.reduce([left, right, out], index) {
                            self.next += 1;
                            return Stop::Job(job);
                        }
                    }
                    Step::Enter { .. } if plan.board().round() != self.round => {
                        return Stop::Queued;
                    }
                    Step::Enter { posts } if *posts && !plan.board().has_room() => {
                        return Stop::Polling;
                    }
                    Step::Enter { .. } => {
                        (self.round, self.posts) = (self.round + 1, plan.board().posts())
                    }
                    Step::Stream { from, to } => self.stream(plan, from, to),
                    Step::Post { len } => plan.board().post(*len),
                    Step::Await { rank, len } => match plan.board().posted(*rank) {
                        None => return Stop::Polling,
                        Some(posted) if posted == *len => {}
                        Some(posted) => self.note(Error::check_amount(posted, *len)),
                    },
                    Step::Leave { all_came } => plan.board().leave(*all_came),
                    Step::Wait => {
                        if !self.collect(index, pml) {
                            return Stop::Watching;
                        }
                    }
                }
            }
            self.next += 1;
        }
        if self.collect(index, pml) { Stop::Done } else { Stop::Watching }
    }

    /// If a post and a copy follow, it may take those steps as well.
    #[inline(never)]
    unsafe fn stream(&mut self, plan: &Plan, from: &Span, to: &Span) {
        let (mark, beside) = match &plan.steps[self.next + 1..] {
            [Step::Post { len }, Step::Copy { from, to }, ..] => {
                (*len, Some([from, to].map(|span| self.buffer(span))))
            }
            _ => (0, None),
        };
        // SAFETY: the caller vouches for the memory, and such a copy is of a block that is not posted.
        if unsafe { plan.board().stream(&self.buffer(from), &self.buffer(to), beside) } {
            plan.board().post(mark);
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
                    let failure = pml.endpoints().peer_failure(peer).or(pml.failure());
                    self.give_up(
                        ironrail_pml::Error::Peer(failure.expect("a peer has failed").clone()),
                        pml,
                    );
                    continue;
                }
                Ok(Some(status)) => self.note(Error::check_amount(status.message_len, len)),
                Err(_) => self.note(Err(Error::stale())),
            }
            self.pending.pop();
        }
        true
    }

    /// Skips the remaining steps, since a peer is out of reach. Going on would pass data that never came
    /// to other ranks, as if it were right.
    #[cold]
    fn give_up(&mut self, error: ironrail_pml::Error, pml: &mut Pml) {
        self.pending.iter().for_each(|&(request, _)| _ = pml.cancel(request));
        self.note(Err(error.into()));
        self.next = GIVEN_UP;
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
        // SAFETY: the caller vouches for the memory.
        match unsafe { pml.send(to, envelope, data, Mode::Standard) } {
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
    unsafe fn reduce(&mut self, spans: [&Span; 3], index: u32) -> Option<Box<Job>> {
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
    unsafe fn reduce_unusual(&mut self, spans: [&Span; 3], index: u32) -> Option<Box<Job>> {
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
                Some(Job::new(index, function, datatype, buffers, self.caller))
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
