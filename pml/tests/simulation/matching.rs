//! Random programs, checked against a matcher that searches two plain lists.

use fastrand::Rng;
use ironrail_btl::sim::Faults;
use ironrail_btl::{Flags, Mover, Properties};
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, RequestId, Status, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

/// Only rank 0 sends in it, so that any source is no race even when flows are paused.
const ONE_SENDER: Context = Context(2);

struct Send {
    to: usize,
    envelope: Envelope,
    len: usize,
    mode: Mode,
    memory: Memory,
    /// `None` once it is complete.
    request: Option<RequestId>,
    matched: bool,
}

#[derive(Clone, Copy)]
struct Wanted {
    context: Context,
    source: Option<u32>,
    tag: Option<Tag>,
}

impl Wanted {
    fn accepts(self, envelope: Envelope) -> bool {
        self.context == envelope.context
            && self.source.is_none_or(|source| source == envelope.source)
            && self.tag.is_none_or(|tag| tag == envelope.tag)
    }

    fn pattern(self) -> Pattern {
        Pattern::new(self.context, self.source, self.tag)
    }
}

struct Receive {
    rank: usize,
    wanted: Wanted,
    room: usize,
    memory: Memory,
    request: Option<RequestId>,
    /// The send that the naive matcher gave it.
    message: Option<usize>,
}

struct Program {
    job: Job,
    random: Rng,
    /// Which of two senders is first is a race, so with this the job settles when the sender changes.
    any_source: bool,
    last_sender: usize,
    sends: Vec<Send>,
    receives: Vec<Receive>,
    /// The naive matcher: unmatched sends and receives, oldest first.
    unmatched: Vec<usize>,
    posted: Vec<usize>,
}

/// Tiny limits that differ between ranks and rails.
fn random_rail(random: &mut Rng) -> Properties {
    let mut properties = Properties::new("sim");
    properties.latency = random.u32(1..3);
    properties.latency_is_set = random.u8(..4) == 0;
    properties.bandwidth = random.u32(..1000);
    properties.flags = Flags::from_bits_truncate(random.u8(..) | random.u8(..));
    properties.eager_limit = random.usize(..300);
    properties.rndv_eager_limit = random.usize(..400);
    properties.max_send_size = random.usize(64..200);
    properties.buffer_alignment = 1 << random.u32(..8);
    properties.rdma_pipeline_frag_size = random.usize(1..500);
    properties.rdma_pipeline_depth = random.usize(1..4);
    properties
}

impl Program {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let faults = Faults {
            busy: random.u8(..60),
            late: random.u8(..80),
            no_registration: random.u8(..40),
        };
        let shape = (random.u32(1..5), random.u8(1..4));
        let mut settings = Settings::new();
        let budgets = [(); 2].map(|()| random.choice([0, 1000, 5000, 1 << 20]).unwrap());
        settings.set("pml_ob1_eager_budget", budgets[0]);
        settings.set("pml_ob1_unexpected_budget", budgets[1]);
        let may_pause = budgets[1] < 1 << 20;
        let job = Job::new(shape, seed, (faults, settings), |network, rank, rail| {
            let mover = [Mover::Device, Mover::Caller, Mover::Peer][random.usize(..3)];
            network.module(rank, rail, random_rail(&mut random)).moved_by(mover)
        });
        // A paused sender can be overtaken by another, and the naive matcher does not know of that.
        let any_source = random.bool() && (shape.0 == 1 || !may_pause);
        let (sends, receives, unmatched, posted) = Default::default();
        Self { job, random, any_source, last_sender: 0, sends, receives, unmatched, posted }
    }

    fn rank(&mut self) -> usize {
        self.random.usize(..self.job.ranks.len())
    }

    fn memory(&mut self, len: usize) -> Memory {
        Memory::new(len, self.random.usize(..64), self.random.u8(..4) == 0)
    }

    fn length(&mut self) -> usize {
        let most = [1, 40, 400, 3000][self.random.usize(..4)];
        self.random.usize(..most)
    }

    fn wanted(&mut self) -> Wanted {
        let (context, source) = (self.context(), self.rank() as u32);
        let may_be_any = self.any_source || context == ONE_SENDER;
        let source = Some(source).filter(|_| !may_be_any || self.random.bool());
        let tag = Some(Tag(self.random.u32(..3))).filter(|_| self.random.u8(..3) > 0);
        Wanted { context, source, tag }
    }

    fn context(&mut self) -> Context {
        Context(self.random.u32(..=ONE_SENDER.0))
    }

    fn send(&mut self) {
        let from = if self.random.bool() { self.last_sender } else { self.rank() };
        if std::mem::replace(&mut self.last_sender, from) != from && self.any_source {
            self.job.settle();
        }
        let (to, len, number) = (self.rank(), self.length(), self.sends.len());
        let context = Some(self.context()).filter(|&context| context != ONE_SENDER || from == 0);
        let envelope =
            Envelope::new(context.unwrap_or(Context(0)), from as u32, Tag(self.random.u32(..3)));
        let mode = if self.random.u8(..4) == 0 { Mode::Synchronous } else { Mode::Standard };
        let mut memory = self.memory(len).holding(number as u64);
        let pml = &mut self.job.ranks[from];
        // SAFETY: the memory is kept to the end, and reused only after completion.
        let request = unsafe {
            if mode == Mode::Standard && self.random.u8(..8) == 0 {
                pml.send_owned(Rank(to as u32), envelope, memory.buffer().to_vec()).map(|()| None)
            } else {
                pml.send(Rank(to as u32), envelope, memory.buffer(), mode)
            }
        };
        let request = request.unwrap();
        if request.is_none() {
            assert_eq!(mode, Mode::Standard);
            memory.reuse();
        }
        let accepts = |&index: &usize| {
            self.receives[index].rank == to && self.receives[index].wanted.accepts(envelope)
        };
        let place = self.posted.iter().position(accepts);
        match place {
            Some(place) => self.receives[self.posted.remove(place)].message = Some(number),
            None => self.unmatched.push(number),
        }
        self.sends.push(Send {
            to,
            envelope,
            len,
            mode,
            memory,
            request,
            matched: place.is_some(),
        });
    }

    /// The place in `unmatched` of the message that a receive would get.
    fn naive_find(&self, rank: usize, wanted: Wanted) -> Option<usize> {
        self.unmatched.iter().position(|&index| {
            self.sends[index].to == rank && wanted.accepts(self.sends[index].envelope)
        })
    }

    fn receive(&mut self, rank: usize, wanted: Wanted, by_claim: bool) {
        let room = if self.random.u8(..5) == 0 { self.length() } else { 3000 };
        let mut memory = self.memory(room);
        let message = self.naive_find(rank, wanted).map(|place| self.unmatched.remove(place));
        let pml = &mut self.job.ranks[rank];
        // SAFETY: the memory is kept to the end, and read only after completion.
        let request = unsafe {
            if by_claim {
                let claimed = pml.claim(wanted.pattern());
                assert_eq!(claimed.is_some(), message.is_some());
                let Some((claimed, _)) = claimed else { return };
                let request = pml.receive_claimed(claimed, memory.buffer()).unwrap();
                assert!(pml.receive_claimed(claimed, memory.buffer()).is_err());
                request
            } else {
                pml.receive(wanted.pattern(), memory.buffer())
            }
        };
        match message {
            Some(message) => self.sends[message].matched = true,
            None => self.posted.push(self.receives.len()),
        }
        self.receives.push(Receive { rank, wanted, room, memory, request: Some(request), message });
    }

    fn probe(&mut self, rank: usize, wanted: Wanted) {
        let expected =
            self.naive_find(rank, wanted).map(|place| &self.sends[self.unmatched[place]]);
        let found = self.job.ranks[rank].probe(wanted.pattern());
        assert_eq!(
            found.map(|status| (status.envelope, status.len)),
            expected.map(|send| (send.envelope, send.len))
        );
    }

    /// Cancels a receive, which works exactly if it has no message.
    fn cancel_receive(&mut self, index: usize) {
        let Receive { rank, request: Some(request), .. } = self.receives[index] else {
            return;
        };
        self.job.ranks[rank].cancel(request).unwrap();
        self.posted.retain(|&posted| posted != index);
    }

    /// Cancels a send that may be anywhere on its way.
    fn cancel_send(&mut self, index: usize) {
        let Send { envelope, request: Some(request), matched, .. } = self.sends[index] else {
            return;
        };
        if matched {
            // Otherwise it could still be taken back, and the naive matcher has given it away.
            self.job.settle();
        }
        let from = envelope.source as usize;
        self.job.ranks[from].cancel(request).unwrap();
        self.job.settle();
        let status =
            self.job.ranks[from].take(request).unwrap().expect("a cancelled send completes");
        let send = &mut self.sends[index];
        assert!(!(status.cancelled && matched));
        assert!(status.cancelled || matched || send.mode == Mode::Standard);
        send.request = None;
        send.memory.reuse();
        self.unmatched.retain(|&other| other != index || !status.cancelled);
    }

    fn check_receive(receive: &Receive, status: Status, sends: &[Send]) {
        assert_eq!(status.cancelled, receive.message.is_none());
        let Some(number) = receive.message else {
            return assert!(receive.memory.holds(0, 0));
        };
        let send = &sends[number];
        assert_eq!((status.envelope, status.message_len), (send.envelope, send.len));
        assert_eq!(status.len, send.len.min(receive.room));
        assert!(receive.memory.holds(number as u64, status.len), "message {number} is corrupt");
    }

    /// Checks each request as soon as it is complete.
    fn collect(&mut self) {
        for send in &mut self.sends {
            let pml = &mut self.job.ranks[send.envelope.source as usize];
            if let Some(status) = send.request.and_then(|request| pml.take(request).unwrap()) {
                assert!(!status.cancelled && (send.matched || send.mode == Mode::Standard));
                assert!(pml.take(send.request.take().unwrap()).is_err());
                send.memory.reuse();
            }
        }
        for receive in &mut self.receives {
            let pml = &mut self.job.ranks[receive.rank];
            if let Some(status) = receive.request.and_then(|request| pml.take(request).unwrap()) {
                receive.request = None;
                Self::check_receive(receive, status, &self.sends);
            }
        }
    }

    fn run(mut self) {
        for _ in 0..300 {
            let (rank, wanted, choice) = (self.rank(), self.wanted(), self.random.u8(..100));
            if (90..97).contains(&choice) {
                self.job.settle();
            }
            let recent = |random: &mut Rng, len: usize| len.checked_sub(random.usize(1..6));
            // A message in a paused flow comes only once something has asked for it, and a send that
            // was cancelled there uses up the question.
            for _ in (0..4).filter(|_| (90..95).contains(&choice)) {
                self.job.ranks[rank].probe(wanted.pattern());
                self.job.settle();
            }
            match choice {
                0..30 => self.send(),
                30..55 => self.receive(rank, wanted, false),
                55..90 => self.job.step(rank),
                90..93 => self.probe(rank, wanted),
                93..95 => self.receive(rank, wanted, true),
                95..97 => recent(&mut self.random, self.receives.len())
                    .map_or((), |at| self.cancel_receive(at)),
                _ => {
                    recent(&mut self.random, self.sends.len()).map_or((), |at| self.cancel_send(at))
                }
            }
            self.collect();
        }
        while let Some(&index) = self.unmatched.first() {
            let Send { to, envelope, .. } = self.sends[index];
            self.receive(
                to,
                Wanted { context: envelope.context, source: Some(envelope.source), tag: None },
                false,
            );
        }
        self.job.settle();
        while let Some(&index) = self.posted.last() {
            self.cancel_receive(index);
        }
        self.collect();
        assert!(self.sends.iter().all(|send| send.request.is_none()));
        assert!(self.receives.iter().all(|receive| receive.request.is_none()));
        self.job.assert_clean();
    }
}

#[test]
fn random_programs_agree_with_a_naive_matcher() {
    for seed in crate::job::seeds() {
        let outcome = std::panic::catch_unwind(|| Program::new(seed).run());
        assert!(outcome.is_ok(), "seed {seed} failed");
    }
}
