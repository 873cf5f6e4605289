//! Senders that do not wait, and receivers that do not fill up.

use ironrail_btl::Properties;
use ironrail_btl::sim::Faults;
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, Pml, Protocol, RequestId, Tag, Waiting};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

const LEN: usize = 5000;
const AMPLE: usize = 128 << 20;

/// Rank 0 receives from all the others.
fn job(ranks: u32, eager_budget: usize, unexpected_budget: usize) -> Job {
    let mut settings = Settings::new();
    settings.set("pml_ob1_eager_budget", eager_budget);
    settings.set("pml_ob1_unexpected_budget", unexpected_budget);
    Job::new((ranks, 1), 1, (Faults::default(), settings), |network, rank, rail| {
        network.module(rank, rail, Properties::new("sim"))
    })
}

#[derive(Clone, Copy)]
struct Stream {
    from: u32,
    context: u32,
    tag: u32,
    len: usize,
}

const DATA: Stream = Stream { from: 1, context: 0, tag: 0, len: LEN };
const TINY: Stream = Stream { len: 8, ..DATA };
const CONTROL: Stream = Stream { tag: 1, ..TINY };

type Sent = (Option<RequestId>, Memory);

impl Stream {
    /// Sends message `number`, and overwrites its memory if the send is complete at once.
    fn send(self, job: &mut Job, number: u64) -> Sent {
        let mut memory = Memory::new(self.len, 0, number.is_multiple_of(2)).holding(number);
        let envelope = Envelope::new(Context(self.context), self.from, Tag(self.tag));
        let pml = &mut job.ranks[self.from as usize];
        // SAFETY: each test keeps the memory of a send that is not complete.
        let request = unsafe { pml.send(Rank(0), envelope, memory.buffer(), Mode::Standard) };
        if request == Ok(None) {
            memory.reuse();
        }
        (request.unwrap(), memory)
    }

    /// Sends messages that must complete at once, while everyone polls.
    fn send_all(self, job: &mut Job, numbers: std::ops::Range<u64>) {
        for number in numbers {
            assert_eq!(self.send(job, number).0, None, "message {number}");
            job.settle();
        }
    }

    /// Sends until one has to wait, and returns how many did not.
    fn fill(self, job: &mut Job) -> (u64, Sent) {
        let waits = |number| {
            let sent = self.send(job, number);
            job.settle();
            sent.0.map(|_| (number, sent))
        };
        (0..1_000_000).find_map(waits).expect("memory is bounded")
    }

    fn pattern(self) -> Pattern {
        Pattern::new(Context(self.context), Some(self.from), Some(Tag(self.tag)))
    }

    /// Receives messages, and returns how many of them were not there yet.
    fn receive(self, job: &mut Job, numbers: std::ops::Range<u64>) -> usize {
        let was_late = |&number: &u64| {
            let mut memory = Memory::new(self.len, 0, false);
            // SAFETY: the memory is kept until the job has settled.
            let request = unsafe { job.ranks[0].receive(self.pattern(), memory.buffer()) };
            let was_late = !job.ranks[0].is_complete(request).unwrap();
            job.settle();
            assert!(job.ranks[0].take(request).unwrap().is_some(), "message {number} never came");
            assert!(memory.holds(number, self.len), "message {number} is corrupt");
            was_late
        };
        numbers.filter(was_late).count()
    }
}

fn unexpected(job: &Job) -> usize {
    job.ranks[0].backlog().filter(|item| matches!(item.kind, Waiting::Message(_))).count()
}

fn assert_complete(job: &mut Job, from: usize, sent: &Sent) {
    assert!(job.ranks[from].take(sent.0.unwrap()).unwrap().is_some());
}

#[test]
fn sends_complete_at_once_on_a_busy_rail_until_the_budget_is_spent() {
    let mut job = job(2, 10 * LEN + LEN / 2 + 1000, AMPLE);
    job.network.set_faults(Faults { busy: 100, ..Faults::default() });
    let sends: Vec<_> = (0..15).map(|number| DATA.send(&mut job, number)).collect();
    assert_eq!(sends.iter().position(|(request, _)| request.is_some()), Some(10));

    job.network.set_faults(Faults::default());
    DATA.receive(&mut job, 0..15);
    sends[10..].iter().for_each(|sent| assert_complete(&mut job, 1, sent));
    job.assert_clean();
}

#[test]
fn both_budgets_are_filled_before_a_send_waits_and_no_message_pays_a_round_trip() {
    for (stream, cost) in [(DATA, LEN + 256), (TINY, 64)] {
        let mut job = job(2, 200 * cost, 200 * cost);
        let (count, last) = stream.fill(&mut job);
        assert!((400..450).contains(&count), "{count}");
        assert_eq!(job.ranks[0].spent_budgets().len(), 1);
        assert_eq!(job.ranks[1].spent_budgets().len(), 2);

        assert_eq!(stream.receive(&mut job, 0..count + 1), 0);
        assert_complete(&mut job, 1, &last);
        assert_eq!(job.ranks[1].report()[0].counters[Protocol::Eager].messages, count + 1);
        job.assert_clean();
    }
}

#[test]
fn a_waiting_send_takes_the_room_that_another_peer_gives_back() {
    let mut job = job(3, 20 * LEN, 0);
    job.network.set_faults(Faults { busy: 100, ..Faults::default() });
    let to_another = |job: &mut Job| {
        let envelope = Envelope::new(Context(0), 1, Tag(0));
        let mut memory = Memory::new(LEN, 0, false);
        // SAFETY: the send is complete at once.
        let sent = unsafe { job.ranks[1].send(Rank(2), envelope, memory.buffer(), Mode::Standard) };
        assert_eq!(sent, Ok(None));
    };
    (0..5).for_each(|_| to_another(&mut job));
    let sends: Vec<_> = (0..17).map(|number| DATA.send(&mut job, number)).collect();
    assert!(sends[16].0.is_some());

    let mut landings: Vec<_> = (0..5).map(|_| Memory::new(LEN, 0, false)).collect();
    for memory in &mut landings {
        // SAFETY: the memory outlives the job's last step.
        unsafe { job.ranks[2].receive(DATA.pattern(), memory.buffer()) };
    }
    job.network.set_faults(Faults::default());
    job.settle();
    assert_complete(&mut job, 1, &sends[16]);
    DATA.receive(&mut job, 0..17);
}

#[test]
fn a_receive_or_probe_for_something_else_draws_nothing_in() {
    let mut job = job(4, AMPLE, 100 * 64);
    let mut memory = Memory::new(8, 0, false);
    // SAFETY: the memory outlives the request.
    let pending = unsafe {
        job.ranks[0].receive(Pattern::new(Context(0), None, Some(Tag(1))), memory.buffer())
    };
    for from in 1..4 {
        Stream { from, ..TINY }.send_all(&mut job, 0..2000);
        assert_eq!(job.ranks[0].probe(Pattern::new(Context(0), None, Some(Tag(2)))), None);
        let barrier = Stream { from, context: 1, ..TINY };
        barrier.send_all(&mut job, 0..1);
        barrier.receive(&mut job, 0..1);
    }
    assert!(unexpected(&job) < 150, "{}", unexpected(&job));

    // The other flows keep the budget spent, and this one moves in batches all the same.
    assert_eq!(Stream { from: 3, ..TINY }.receive(&mut job, 0..2000), 0);
    (1..3).for_each(|from| _ = Stream { from, ..TINY }.receive(&mut job, 0..2000));
    job.ranks[0].cancel(pending).unwrap();
    job.ranks[0].take(pending).unwrap();
    job.assert_clean();
}

#[test]
fn skipped_messages_leave_their_data_behind_and_it_follows_in_batches() {
    let mut job = job(3, AMPLE, 80 * LEN);
    for from in 1..3 {
        Stream { from, ..DATA }.send_all(&mut job, 0..500);
        let control = Stream { from, ..CONTROL };
        control.send_all(&mut job, 0..1000);
        assert!(control.receive(&mut job, 0..1000) < 10);
    }
    assert!(job.network.take_traffic().copied <= 110 * LEN + 2000 * 8);
    for from in [2, 1] {
        assert!(Stream { from, ..DATA }.receive(&mut job, 0..500) < 25);
    }
    job.assert_clean();
}

#[test]
fn a_program_that_always_skips_is_stopped_by_the_senders_budget() {
    for (stream, cost) in [(DATA, LEN), (TINY, 64)] {
        let mut job = job(2, 200 * cost, 200 * cost);
        let waits = |number| {
            let sent = stream.send(&mut job, number);
            let control = CONTROL.send(&mut job, number);
            CONTROL.receive(&mut job, number..number + 1);
            control.0.inspect(|_| assert_complete(&mut job, 1, &control));
            let request = sent.0?;
            job.ranks[1].take(request).unwrap().is_none().then_some((number, sent))
        };
        let (count, last) = (0..1000).find_map(waits).expect("memory is bounded");
        assert!((370..460).contains(&count), "{count}");
        stream.receive(&mut job, 0..count + 1);
        assert_complete(&mut job, 1, &last);
        job.assert_clean();
    }
}

#[test]
fn a_rank_that_only_sends_hears_that_it_is_paused() {
    let mut job = job(2, AMPLE, LEN);
    for number in 0..2000 {
        assert!(DATA.send(&mut job, number).0.is_none());
        job.step(0);
    }
    assert!(job.network.take_traffic().copied < 2 << 20);
}

#[test]
fn sends_that_are_cancelled_in_a_paused_flow_leave_the_others_in_order() {
    let mut job = job(2, 0, 0);
    let mut kept = Vec::new();
    for number in 0..5000 {
        let sent = TINY.send(&mut job, number / 100);
        job.settle();
        if number % 100 == 0 {
            kept.push(sent);
        } else {
            job.ranks[1].cancel(sent.0.unwrap()).unwrap();
            assert!(job.ranks[1].take(sent.0.unwrap()).unwrap().unwrap().cancelled);
            assert_eq!(job.ranks[0].probe(CONTROL.pattern()), None);
        }
    }
    TINY.receive(&mut job, 0..50);
    kept[1..].iter().for_each(|sent| assert_complete(&mut job, 1, sent));
    job.assert_clean();
}

#[test]
fn a_rank_that_finishes_lets_its_senders_finish() {
    let mut job = job(2, AMPLE, LEN);
    DATA.send_all(&mut job, 0..100);
    job.ranks[1].finish();
    assert!(!job.ranks[1].is_flushed());
    job.ranks[0].finish();
    job.settle();
    assert_eq!(unexpected(&job), 100);
}

#[test]
fn a_rank_that_finishes_asks_its_senders_for_nothing() {
    let mut job = job(2, AMPLE, LEN);
    DATA.send_all(&mut job, 0..100);
    CONTROL.send_all(&mut job, 0..1);
    CONTROL.receive(&mut job, 0..1);
    job.ranks.iter_mut().for_each(Pml::finish);
    let last_barrier = Stream { context: 1, ..TINY };
    last_barrier.send_all(&mut job, 0..1);

    // The sender has left, and polls no more.
    let mut memory = Memory::new(8, 0, false);
    // SAFETY: the message is there, so the receive is complete at once.
    unsafe { job.ranks[0].receive(last_barrier.pattern(), memory.buffer()) };
    (0..100).for_each(|_| job.step(0));
    assert!(job.ranks[0].is_flushed());
}

#[test]
fn a_skipped_send_takes_the_room_that_comes_back() {
    let mut job = job(2, 20 * LEN, 0);
    let hog = Stream { context: 1, ..DATA };
    let (count, last) = hog.fill(&mut job);
    DATA.send_all(&mut job, 0..1);
    let (mut skipped, control) = (DATA.send(&mut job, 1), CONTROL.send(&mut job, 0));
    CONTROL.receive(&mut job, 0..1);
    control.0.inspect(|_| assert_complete(&mut job, 1, &control));
    assert_eq!(job.ranks[1].is_complete(skipped.0.unwrap()), Ok(false));

    hog.receive(&mut job, 0..count + 1);
    assert_complete(&mut job, 1, &last);
    assert_complete(&mut job, 1, &skipped);
    skipped.1.reuse();
    DATA.receive(&mut job, 0..2);
    job.assert_clean();
}

#[test]
fn a_rail_that_stands_still_does_not_let_the_other_fill_the_receiver() {
    let mut settings = Settings::new();
    settings.set("pml_ob1_eager_budget", 200 * LEN);
    settings.set("pml_ob1_unexpected_budget", 200 * LEN);
    let mut job = Job::new((2, 2), 1, (Faults::default(), settings), |network, rank, rail| {
        let mut properties = Properties::new("sim");
        properties.latency_is_set = true;
        network.module(rank, rail, properties)
    });
    // A busy rail makes a frame take the other.
    job.network.set_faults(Faults { busy: 30, ..Faults::default() });
    job.network.stall(Some(1));
    let waits = |number| {
        let sent = DATA.send(&mut job, number);
        (0..20).for_each(|step| job.step(step % 2));
        let request = sent.0?;
        job.ranks[1].take(request).unwrap().is_none().then_some((number, sent))
    };
    let (count, last) = (0..2000).find_map(waits).expect("memory is bounded");
    assert!((200..300).contains(&count), "{count}");

    job.network.stall(None);
    DATA.receive(&mut job, 0..count + 1);
    assert_complete(&mut job, 1, &last);
    job.assert_clean();
}

#[test]
fn messages_with_changing_tags_pass_a_paused_one_in_batches() {
    for tags in [2, 1000] {
        let mut job = job(2, AMPLE, 400 * LEN);
        let stream = |number: u64| Stream { tag: 1 + number as u32 % tags, len: 1000, ..DATA };
        DATA.send_all(&mut job, 0..500);
        (0..1000).for_each(|number| stream(number).send_all(&mut job, number..number + 1));
        let late: usize =
            (0..1000).map(|number| stream(number).receive(&mut job, number..number + 1)).sum();
        assert!(late < 25, "{late}");
        DATA.receive(&mut job, 0..500);
        job.assert_clean();
    }
}
