//! Which protocol a message takes, seen from the traffic that it causes.

use ironrail_btl::sim::{Faults, Traffic};
use ironrail_btl::{Flags, Mover, Properties};
use ironrail_mca::Settings;
use ironrail_pml::{Buffer, Context, Envelope, Error, Mode, Pattern, RequestId, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

const LEN: usize = 10_000;
const ENVELOPE: Envelope = Envelope::new(Context(0), 0, Tag(1));

fn pair(rails: u8, flags: Flags, faults: Faults) -> Job {
    pair_moved_by(Mover::Device, rails, flags, faults)
}

fn pair_moved_by(mover: Mover, rails: u8, flags: Flags, faults: Faults) -> Job {
    Job::new((2, rails), 1, (faults, Settings::new()), |network, rank, rail| {
        let mut properties = Properties::new("sim");
        properties.flags = flags;
        properties.eager_limit = 1000;
        properties.rndv_eager_limit = 2000;
        properties.max_send_size = 256;
        properties.buffer_alignment = 64;
        properties.rdma_pipeline_frag_size = 1000;
        network.module(rank, rail, properties).moved_by(mover)
    })
}

fn send(job: &mut Job, source: &mut Memory, mode: Mode) -> Option<RequestId> {
    // SAFETY: each test keeps the memory until the job has settled.
    unsafe { job.ranks[0].send(Rank(1), ENVELOPE, source.buffer(), mode) }.unwrap()
}

fn receive(job: &mut Job, destination: &mut Memory) -> RequestId {
    // SAFETY: as above.
    unsafe { job.ranks[1].receive(Pattern::new(Context(0), None, None), destination.buffer()) }
}

/// Moves one long message, and checks that it is whole and leaves nothing behind.
fn transfer(job: &mut Job, source: Memory, mut destination: Memory) -> Traffic {
    let mut source = source.holding(7);
    let (sent, received) =
        (send(job, &mut source, Mode::Standard).unwrap(), receive(job, &mut destination));
    job.settle();
    assert!(job.ranks[0].take(sent).unwrap().is_some());
    assert_eq!(job.ranks[1].take(received).unwrap().unwrap().len, LEN);
    assert!(destination.holds(7, LEN));
    job.assert_clean();
    job.network.take_traffic()
}

fn run(offset: usize) -> Memory {
    Memory::new(LEN, offset, false)
}

#[test]
fn flags_decide_between_get_put_and_copy() {
    for (flags, gets, puts) in
        [(Flags::all(), true, false), (Flags::PUT, false, true), (Flags::ATOMICS, false, false)]
    {
        let traffic = transfer(&mut pair(1, flags, Faults::default()), run(0), run(0));
        assert_eq!((!traffic.gets.is_empty(), !traffic.puts.is_empty()), (gets, puts));
        assert_eq!(traffic.copied < 200, gets || puts);
    }
}

#[test]
fn scattered_data_and_memory_that_cannot_be_registered_are_copied() {
    let scattered = || Memory::new(LEN, 0, true);
    let no_registration = Faults { no_registration: 100, ..Faults::default() };
    for (source, destination, faults) in [
        (scattered(), run(0), Faults::default()),
        (run(0), scattered(), Faults::default()),
        (run(0), run(0), no_registration),
    ] {
        let traffic = transfer(&mut pair(1, Flags::all(), faults), source, destination);
        assert!(traffic.gets.is_empty() && traffic.puts.is_empty() && traffic.copied >= LEN);
    }
}

#[test]
fn every_piece_is_aligned_at_the_receiver_for_every_pair_of_offsets() {
    for flags in [Flags::GET, Flags::PUT] {
        let mut job = pair(2, flags, Faults::default());
        for (from, to) in (0..64 * 64).map(|both| (both / 64, both % 64)) {
            let Traffic { gets, puts, .. } = transfer(&mut job, run(from), run(to));
            let pieces = [gets, puts].concat();
            assert!(pieces.iter().all(|&(_, address, len)| address % 64 == 0 && len % 64 == 0));
            assert!([0, 1].iter().all(|rail| pieces.iter().any(|piece| piece.0 == *rail)));
        }
    }
}

#[test]
fn a_head_fills_the_wait_for_a_peer_that_serves_gets() {
    let mut job = pair_moved_by(
        Mover::Peer,
        1,
        Flags::GET,
        Faults { busy: 30, late: 30, ..Faults::default() },
    );
    for (from, to) in (0..64 * 64).step_by(7).map(|both| (both / 64, both % 64)) {
        let Traffic { copied, gets, .. } = transfer(&mut job, run(from), run(to));
        let fetched: usize = gets.iter().map(|get| get.2).sum();
        assert!(copied >= 2000 && fetched < LEN - 1900 && gets.iter().all(|get| get.1 % 64 == 0));
    }
}

#[test]
fn fragments_are_tried_only_where_the_caller_would_copy_anyway() {
    for (mover, is_tried) in [(Mover::Device, false), (Mover::Caller, true)] {
        let mut job = pair_moved_by(mover, 1, Flags::GET, Faults::default());
        let is_copied = |_: &u32| transfer(&mut job, run(0), run(0)).gets.is_empty();
        assert_eq!((0..30).filter(is_copied).count() > 0, is_tried);
    }
}

#[test]
fn a_get_needs_nothing_more_from_the_sender() {
    let mut job = pair(1, Flags::GET, Faults::default());
    let (mut source, mut destination) = (run(3).holding(7), run(9));
    send(&mut job, &mut source, Mode::Standard);
    let received = receive(&mut job, &mut destination);
    (0..100).for_each(|_| job.step(1));
    assert!(job.ranks[1].is_complete(received).unwrap() && destination.holds(7, LEN));
    job.settle();
}

#[test]
fn only_a_standard_send_within_the_eager_limit_completes_before_its_match() {
    for (len, mode, early) in
        [(1000, Mode::Standard, true), (1001, Mode::Standard, false), (0, Mode::Synchronous, false)]
    {
        let mut job = pair(1, Flags::all(), Faults::default());
        let (mut source, mut destination) =
            (Memory::new(len, 0, false), Memory::new(len, 0, false));
        let sent = send(&mut job, &mut source, mode);
        let is_complete =
            |job: &Job| sent.is_none_or(|sent| job.ranks[0].is_complete(sent).unwrap());
        job.settle();
        assert_eq!(is_complete(&job), early);
        receive(&mut job, &mut destination);
        job.settle();
        assert!(is_complete(&job));
    }
}

#[test]
fn an_eager_message_is_whole_wherever_a_busy_rail_stops_its_frames() {
    let mut job = pair(1, Flags::all(), Faults { busy: 30, ..Faults::default() });
    let mut stopped_midway = 0;
    for message in 0..200 {
        job.network.take_traffic();
        let mut source = Memory::new(1000, 0, false).holding(message);
        assert!(send(&mut job, &mut source, Mode::Standard).is_none());
        stopped_midway += usize::from((256..1000).contains(&job.network.take_traffic().copied));
        source.reuse();
        let mut destination = Memory::new(1000, 0, false);
        let received = receive(&mut job, &mut destination);
        job.settle();
        assert_eq!(job.ranks[1].take(received).unwrap().unwrap().len, 1000);
        assert!(destination.holds(message, 1000));
    }
    assert!(stopped_midway > 20);
    job.assert_clean();
}

#[test]
fn a_send_that_no_receive_has_matched_can_be_cancelled() {
    let mut job = pair(1, Flags::all(), Faults::default());
    let mut source = run(0);
    let sent = send(&mut job, &mut source, Mode::Standard).unwrap();
    job.settle();
    job.ranks[0].cancel(sent).unwrap();
    job.settle();
    assert!(job.ranks[0].take(sent).unwrap().unwrap().cancelled);
    job.assert_clean();
}

#[test]
fn a_rank_outside_the_job_is_refused() {
    let mut job = pair(1, Flags::all(), Faults::default());
    // SAFETY: the buffer is empty.
    let refused = unsafe { job.ranks[0].send(Rank(2), ENVELOPE, Buffer::EMPTY, Mode::Standard) };
    assert_eq!(refused, Err(Error::Peer(ironrail_bml::Error::NoSuchRank(Rank(2)))));
    job.assert_clean();
}
