//! Senders that do not wait, and receivers that do not fill up.

use ironrail_btl::Properties;
use ironrail_btl::sim::Faults;
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, Protocol, RequestId, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

const LEN: usize = 5000;

fn pair(budget: &str, bytes: usize, busy: u8) -> Job {
    let mut settings = Settings::new();
    settings.set(budget, bytes);
    let faults = Faults { busy, ..Faults::default() };
    Job::new((2, 1), 1, (faults, settings), |network, rank, rail| {
        network.module(rank, rail, Properties::new("sim"))
    })
}

/// Sends message `number`, and overwrites its memory if the send is complete at once.
fn send(job: &mut Job, number: u32) -> (Option<RequestId>, Memory) {
    let mut memory = Memory::new(LEN, 0, number.is_multiple_of(2)).holding(number.into());
    let envelope = Envelope::new(Context(0), 0, Tag(number));
    // SAFETY: each test keeps the memory to its end.
    let request =
        unsafe { job.ranks[0].send(Rank(1), envelope, memory.buffer(), Mode::Standard) }.unwrap();
    if request.is_none() {
        memory.reuse();
    }
    (request, memory)
}

fn receive(job: &mut Job, number: u32) {
    let mut memory = Memory::new(LEN, 0, false);
    // SAFETY: the memory is kept until the job has settled.
    let request = unsafe {
        job.ranks[1].receive(Pattern::new(Context(0), None, Some(Tag(number))), memory.buffer())
    };
    job.settle();
    assert!(job.ranks[1].take(request).unwrap().is_some() && memory.holds(number.into(), LEN));
}

#[test]
fn sends_complete_at_once_on_a_busy_rail_until_the_budget_is_spent() {
    let mut job = pair("pml_ob1_eager_budget", 10 * LEN + LEN / 2 + 1000, 100);
    let sends: Vec<_> = (0..15).map(|number| send(&mut job, number)).collect();
    assert_eq!(sends.iter().position(|(request, _)| request.is_some()), Some(10));

    job.network.set_faults(Faults::default());
    (0..15).for_each(|number| receive(&mut job, number));
    for (request, _) in &sends[10..] {
        assert!(job.ranks[0].take(request.unwrap()).unwrap().is_some());
    }
    job.assert_clean();
}

#[test]
fn past_the_receivers_budget_only_headers_travel_and_a_later_message_still_matches() {
    let mut job = pair("pml_ob1_unexpected_budget", 20 * LEN, 0);
    let mut sends = Vec::new();
    for number in 0..100 {
        sends.push(send(&mut job, number));
        job.settle();
    }
    assert!(sends.iter().all(|(request, _)| request.is_none()));
    assert!(job.network.take_traffic().copied <= 21 * LEN);

    (0..100).rev().for_each(|number| receive(&mut job, number));
    job.assert_clean();
    let eager = |job: &mut Job| job.ranks[0].report()[0].counters[Protocol::Eager].messages;
    let before = eager(&mut job);
    send(&mut job, 0);
    assert_eq!(eager(&mut job), before + 1, "a drained receiver takes whole messages again");
}

#[test]
fn a_rank_that_only_sends_hears_of_the_throttle() {
    let mut job = pair("pml_ob1_unexpected_budget", LEN, 0);
    for number in 0..2000 {
        assert!(send(&mut job, number).0.is_none());
        job.step(1);
    }
    assert!(job.network.take_traffic().copied < 2 << 20);
}
