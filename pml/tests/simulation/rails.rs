//! Two rails that claim the same speed, of which the first is slow.

use std::sync::atomic::Ordering::Relaxed;

use ironrail_btl::sim::{Faults, Pace};
use ironrail_btl::{Flags, Properties};
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, Protocol, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

const SLOW: Pace = Pace { polls_per_frame: 20, bytes_per_poll: 250 };
const FAST: Pace = Pace { polls_per_frame: 1, bytes_per_poll: 1000 };

fn pair(paces: &[Pace], adjust: impl Fn(&mut Properties, u8)) -> Job {
    Job::new(
        (2, paces.len() as u8),
        1,
        (Faults::default(), Settings::new()),
        |network, rank, rail| {
            let mut properties = Properties::new("sim");
            properties.flags = Flags::GET;
            adjust(&mut properties, rail);
            network.module(rank, rail, properties).paced(paces[usize::from(rail)])
        },
    )
}

/// Moves one message, and returns the simulated time until its receive completed.
fn transfer(job: &mut Job, len: usize) -> u64 {
    let (mut source, mut destination) =
        (Memory::new(len, 0, false).holding(1), Memory::new(len, 0, false));
    let start = job.microseconds.load(Relaxed);
    // SAFETY: both are kept until the job has settled.
    let received = unsafe {
        job.ranks[0]
            .send(Rank(1), Envelope::new(Context(0), 0, Tag(0)), source.buffer(), Mode::Standard)
            .unwrap();
        job.ranks[1].receive(Pattern::new(Context(0), None, None), destination.buffer())
    };
    let steps = (0..100_000).find(|step| {
        job.step(step % 2);
        job.ranks[1].is_complete(received).unwrap()
    });
    let took = job.microseconds.load(Relaxed) - start;
    job.settle();
    assert!(steps.is_some() && destination.holds(1, len));
    took
}

fn eager_messages(job: &mut Job) -> Vec<u64> {
    job.ranks[0].report().iter().map(|rail| rail.counters[Protocol::Eager].messages).collect()
}

#[test]
fn small_messages_move_to_the_rail_that_measures_quickest() {
    let mut job = pair(&[SLOW, FAST], |_, _| ());
    (0..10).for_each(|_| _ = transfer(&mut job, 8));
    assert_eq!(eager_messages(&mut job), [1, 9]);
}

#[test]
fn a_rank_that_only_received_still_reports_its_peer() {
    let mut job = pair(&[FAST], |_, _| ());
    transfer(&mut job, 8);
    assert_eq!(job.ranks[1].report().iter().map(|rail| rail.peer).collect::<Vec<_>>(), [Rank(0)]);
}

#[test]
fn the_users_latencies_are_believed() {
    let mut job = pair(&[SLOW, FAST], |properties, rail| {
        (properties.latency, properties.latency_is_set) = (rail.into(), true);
    });
    (0..10).for_each(|_| _ = transfer(&mut job, 8));
    assert_eq!(eager_messages(&mut job), [10, 0]);
}

#[test]
fn a_large_message_is_shared_by_true_speed_and_beats_the_fast_rail_alone() {
    const LEN: usize = 1 << 20;
    let alone = transfer(&mut pair(&[FAST], |_, _| ()), LEN) as f64;
    let mut job = pair(&[SLOW, FAST], |_, _| ());
    assert!((transfer(&mut job, LEN) as f64) < alone);
    // The ideal is 0.8.
    assert!((transfer(&mut job, LEN) as f64) < 0.85 * alone);
    let fetched: Vec<_> =
        job.ranks[1].report().iter().map(|rail| rail.counters[Protocol::Get]).collect();
    assert_eq!(
        (fetched[0].bytes + fetched[1].bytes, fetched[0].messages + fetched[1].messages),
        (2 * LEN as u64, 2)
    );
}

#[test]
fn a_rail_that_was_held_up_while_it_was_measured_gets_its_turn_later() {
    let mut job = pair(&[SLOW, FAST], |_, _| ());
    // Each of its first pings waits for a long time.
    job.ranks[0].endpoints_mut().connect(Rank(1)).unwrap();
    for step in 0..20_000 {
        job.network.stall((step % 500 > 1).then_some(1));
        job.step(step % 2);
    }
    job.network.stall(None);
    transfer(&mut job, 8);
    assert_eq!(eager_messages(&mut job), [1, 0]);
    job.microseconds.fetch_add(1_000_000, Relaxed);
    job.ranks[0].request_full_poll();
    job.settle();
    transfer(&mut job, 8);
    assert_eq!(eager_messages(&mut job), [1, 1]);
}

#[test]
fn a_rail_whose_piece_was_held_up_gets_pieces_again() {
    const LEN: usize = 8 << 14;
    let got = |job: &mut Job| -> Vec<_> {
        job.ranks[1].report().iter().map(|rail| rail.counters[Protocol::Get].bytes).collect()
    };
    for delay_at in (5..250).step_by(10) {
        let mut job = pair(&[SLOW, FAST], |_, _| ());
        job.delay_at = Some(delay_at);
        for _ in 0..30 {
            transfer(&mut job, LEN);
            job.microseconds.fetch_add(10_000_000, Relaxed);
        }
        let before = got(&mut job);
        (0..3).for_each(|_| _ = transfer(&mut job, LEN));
        assert!(got(&mut job).iter().zip(before).all(|(&now, before)| now > before), "{delay_at}");
    }
}
