//! Takes completions: arrived frames, and finished requests.

use std::mem::MaybeUninit;

use ironrail_verbs::{Completion, Status};

use super::Verbs;
use super::peer::{Duty, RequestId, State};
use super::wire::{Content, Label};
use crate::{Frame, Sink, Stage};

/// Completions that one poll takes.
const BATCH: usize = 16;
/// A flood of frames delays a handshake by at most this many polls.
const DATAGRAM_PERIOD: u32 = 16;
/// The clock is read once in this many polls.
const WATCH_PERIOD: u32 = 1024;

impl Verbs {
    #[inline(never)]
    pub(super) fn progress(&mut self, sink: &mut impl Sink) -> bool {
        let mut space = [const { MaybeUninit::uninit() }; BATCH];
        let completions = self.completions.poll(&mut space).unwrap_or_else(|error| {
            self.fail_module(error.to_string());
            &[]
        });
        for completion in completions {
            match RequestId::decode(completion.id()) {
                Some(id) => self.finished(id, completion.status(), sink),
                None => self.arrived(completion, sink),
            }
        }
        if self.inbox.free_count() >= self.queues.refill as usize
            && let Err(error) = self.refill()
        {
            self.fail_module(error.to_string());
        }

        let mut happened = !completions.is_empty();
        self.polls = self.polls.wrapping_add(1);
        if !happened || self.polls.is_multiple_of(DATAGRAM_PERIOD) {
            let greeted = self.poll_datagrams();
            // Answers that are already here are read before any is found overdue.
            if !greeted && !self.connecting.is_empty() {
                self.repeat_greetings();
            }
            happened |= greeted;
        }
        if !self.unsettled.is_empty() {
            self.settle_listed();
        }
        if self.polls.is_multiple_of(WATCH_PERIOD) {
            self.watch();
        }
        if !self.failures.is_empty() {
            self.failures.drain(..).for_each(|error| sink.failed(error));
            happened = true;
        }
        happened
    }

    pub(super) fn refill(&mut self) -> ironrail_verbs::Result<()> {
        // SAFETY: each buffer stays taken until its completion.
        unsafe { self.receives.post(self.inbox.take_all()) }
    }

    #[inline(always)]
    fn arrived(&mut self, completion: &Completion, sink: &mut impl Sink) {
        let (len, immediate) = completion.received().unwrap_or_default();
        // SAFETY: this is the completion of the buffer's receive.
        let bytes = unsafe { self.inbox.release(completion.id() as u32, len) };
        let Some(&from) = self.by_pair.get(&completion.queue_pair()) else {
            return self.fail_module("a completion names an unknown queue pair".into());
        };
        let Some(label) = immediate.map(Label) else {
            return self.fail_request(from, completion.status());
        };
        let peer = &mut self.peers[from.0 as usize];
        if peer.state == State::Connected {
            peer.state = State::Ready;
        }
        peer.credits += label.credits();
        match label.content() {
            Content::Frame { kind, header } => {
                let Some((header, payload)) = bytes.split_at_checked(header) else {
                    return self.fail_request(from, completion.status());
                };
                sink.frame(Frame::new(peer.rank, kind, header, payload));
            }
            Content::Alert => {}
            Content::Credits => return,
        }
        peer.owed += 1;
        if peer.owed >= self.queues.credit_window {
            self.settle(from);
        }
    }

    /// Retires a request, and the unsignalled ones before it.
    fn finished(&mut self, id: RequestId, status: Status, sink: &mut impl Sink) {
        let peer = &mut self.peers[id.peer.0 as usize];
        let oldest = peer.next.wrapping_sub(peer.account.outstanding());
        let count = id.number.wrapping_sub(oldest).wrapping_add(1);
        let mut buffers = 0;
        while let Some(done) = peer
            .pending
            .pop_front_if(|next| next.number.wrapping_sub(oldest) < count)
        {
            let mut release = |index| {
                buffers += 1;
                // SAFETY: a send queue completes in order, so the buffer's request is over.
                bytemuck::pod_read_unaligned(unsafe {
                    self.outbox.release(index, size_of::<u64>())
                })
            };
            let (token, stage) = match done.duty {
                Duty::Buffer(index) => {
                    release(index);
                    continue;
                }
                Duty::Transfer(token) => (token, Stage::Remote),
                Duty::Atomic(token, index) => (token, Stage::Fetched(release(index))),
            };
            self.awaited -= u32::from(peer.state != State::Failed);
            if status.is_success() {
                sink.completed(token, stage);
            }
        }
        self.budget.refund(&mut peer.account, count, buffers);
        if !status.is_success() {
            // Credits for a peer that has finished and gone are no loss. The link is dead all the
            // same, and says why at the next request that matters.
            let first = *peer.first_error.get_or_insert(status);
            if !id.dispensable {
                self.fail_request(id.peer, first);
            }
        }
    }
}
