//! A rail fails at every step of every protocol.

use std::sync::atomic::Ordering::Relaxed;

use ironrail_btl::sim::{Faults, Outage};
use ironrail_btl::{Flags, Properties};
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory};

const OUTAGES: [Outage; 4] =
    [Outage::Silent, Outage::From(Rank(0)), Outage::From(Rank(1)), Outage::Broken];

/// What the rails can do, and the mode and the length of the message.
const PROTOCOLS: [(Flags, Mode, usize); 6] = [
    (Flags::GET, Mode::Standard, 8),
    (Flags::GET, Mode::Standard, 900),
    (Flags::GET, Mode::Synchronous, 900),
    (Flags::GET, Mode::Standard, 5000),
    (Flags::PUT, Mode::Standard, 5000),
    (Flags::empty(), Mode::Standard, 3000),
];

/// Two rails of which either may fail, or one beside a spare path.
#[derive(Clone, Copy, Debug)]
enum Rails {
    Two(u8),
    Spare,
}

/// Rank 0 sends a short message, one of the protocol, one that it cancels, and a short one. Returns the steps that took.
fn exchange(
    (flags, mode, len): (Flags, Mode, usize),
    rails: Rails,
    outage: Outage,
    cut: usize,
) -> usize {
    let faults = Faults { busy: 10, late: 20, no_registration: 10 };
    let mut job = Job::new((2, 2), len as u64, (faults, Settings::new()), |network, rank, rail| {
        let mut properties = Properties::new(if matches!(rails, Rails::Spare) && rail == 1 {
            "spare"
        } else {
            "sim"
        });
        properties.exclusivity = (properties.component == "sim").into();
        (properties.flags, properties.eager_limit, properties.rndv_eager_limit) =
            (flags, 1000, 600);
        (
            properties.max_send_size,
            properties.buffer_alignment,
            properties.rdma_pipeline_frag_size,
        ) = (256, 64, 1000);
        network.module(rank, rail, properties).recovering()
    });
    let (lens, any) = ([8, len, 8], Pattern::new(Context(0), None, None));
    let mut sources =
        [0, 1, 2].map(|index| Memory::new(lens[index], 3, false).holding(index as u64));
    let (mut destinations, mut unwanted) =
        (lens.map(|len| Memory::new(len, 9, false)), Memory::new(8, 0, false));
    let mut send = |source: &mut Memory, context, mode| {
        // SAFETY: the memory is kept until the job has settled.
        unsafe {
            job.ranks[0].send(
                Rank(1),
                Envelope::new(Context(context), 0, Tag(0)),
                source.buffer(),
                mode,
            )
        }
        .unwrap()
    };
    let mut sends = vec![send(&mut sources[0], 0, Mode::Standard), send(&mut sources[1], 0, mode)];
    let cancelled = send(&mut unwanted, 2, Mode::Synchronous).unwrap();
    sends.push(send(&mut sources[2], 0, Mode::Standard));
    // SAFETY: likewise.
    let receives =
        destinations.each_mut().map(|memory| unsafe { job.ranks[1].receive(any, memory.buffer()) });
    let requests = || {
        sends
            .iter()
            .flatten()
            .chain([&cancelled])
            .map(|&id| (0, id))
            .chain(receives.map(|id| (1, id)))
    };

    let is_over = |&step: &usize| {
        job.network.set_outage(
            if let Rails::Two(rail) = rails { rail } else { 0 },
            (step >= cut).then_some(outage),
        );
        if step == 12 {
            job.ranks[0].cancel(cancelled).unwrap();
        }
        job.microseconds.fetch_add(5000, Relaxed);
        job.step(step % 2);
        requests().all(|(rank, id)| job.ranks[rank].is_complete(id).unwrap())
            && job.ranks.iter().all(|rank| rank.is_flushed())
    };
    let steps = (0..20_000)
        .find(is_over)
        .unwrap_or_else(|| panic!("{len} bytes hang on {rails:?}, {outage:?} at step {cut}"));
    for (rank, id) in requests() {
        assert_eq!(
            job.ranks[rank].take(id).unwrap().unwrap().cancelled,
            (rank, id) == (0, cancelled)
        );
    }
    assert!((0..3).all(|index| destinations[index].holds(index as u64, lens[index])));
    assert!(job.ranks[1].probe(any).is_none());
    job.assert_clean();
    steps
}

#[test]
fn nothing_is_lost_or_doubled_whenever_a_rail_fails() {
    for protocol in PROTOCOLS {
        for rails in [Rails::Two(0), Rails::Two(1), Rails::Spare] {
            for cut in 0..exchange(protocol, rails, Outage::Silent, usize::MAX) {
                OUTAGES.into_iter().for_each(|outage| _ = exchange(protocol, rails, outage, cut));
            }
        }
    }
}
