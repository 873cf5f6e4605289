//! Frames that make no sense end in a failure that names their sender, never in a panic.

use fastrand::Rng;
use ironrail_bml::Error;
use ironrail_btl::sim::Faults;
use ironrail_btl::{Flags, Kind, Properties};
use ironrail_mca::Settings;
use ironrail_pml::{Context, Envelope, Mode, Pattern, Tag};
use ironrail_rte::Rank;

use crate::job::{Job, Memory, seeds};

/// The length of each kind's header, in 32-bit words. The first four begin with a sequence number.
const WORDS: [usize; 11] = [4, 12, 1, 5, 2, 6, 4, 12, 2, 8, 2];
const FIRST_SEQUENCE: u32 = u32::MAX - 20;

/// Mostly values that could be real, so that frames get past the first checks.
fn word(random: &mut Rng) -> u32 {
    match random.u8(..20) {
        0 => random.u32(..),
        1 => u32::MAX,
        2..6 => [10, 100, 300][random.usize(..3)],
        6..8 => 1,
        _ => 0,
    }
}

/// Returns how many frames rank 0 took before it gave up.
fn garble(seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let mut memories: Vec<_> =
        (0..6).map(|turn| Memory::new([0, 100, 300][turn % 3], 0, turn > 2)).collect();
    let mut job =
        Job::new((2, 1), seed, (Faults::default(), Settings::new()), |network, rank, rail| {
            let mut properties = Properties::new("sim");
            (properties.flags, properties.eager_limit, properties.max_send_size) =
                (Flags::empty(), 50, 128);
            network.module(rank, rail, properties)
        });
    let rail = job.ranks[1].endpoints_mut().connect(Rank(0)).unwrap().primary_rail();
    let (mut sequence, mut unused) = (FIRST_SEQUENCE, memories.iter_mut());
    for taken in 0..40 {
        // SAFETY: the memories outlive the job.
        unsafe {
            match (random.u8(..6), unused.len() > 0) {
                (0, true) => {
                    _ = job.ranks[0].receive(
                        Pattern::new(Context(0), None, None),
                        unused.next().unwrap().buffer(),
                    )
                }
                (1, true) => {
                    _ = job.ranks[0].send(
                        Rank(1),
                        Envelope::new(Context(0), 0, Tag(0)),
                        unused.next().unwrap().buffer(),
                        Mode::Synchronous,
                    )
                }
                _ => {}
            }
        }
        let kind = if random.bool() { random.usize(..3) } else { random.usize(..12) };
        let len = WORDS.get(kind).filter(|_| random.u8(..50) > 0).map_or(3, |&len| len);
        let mut header: Vec<_> = (0..len).map(|_| word(&mut random)).collect();
        if kind < 4 && random.u8(..20) > 0 {
            (header[0], sequence) = (sequence, sequence.wrapping_add(1));
        }
        let header: Vec<_> = header.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let payload = vec![7; word(&mut random).min(128) as usize];
        job.ranks[1]
            .endpoints_mut()
            .am_send(rail, Kind(kind as u8), &header, payload.len(), |space| {
                space.copy_from_slice(&payload)
            })
            .unwrap();
        (0..3).for_each(|_| _ = job.ranks[0].progress());
        if let Some(failure) = job.ranks[0].failure() {
            assert_eq!(*failure, Error::Garbled(Rank(1)));
            return taken;
        }
    }
    40
}

#[test]
fn garbled_frames_are_refused() {
    let taken: Vec<_> =
        seeds().flat_map(|seed| (0..20).map(move |turn| garble(20 * seed + turn))).collect();
    assert!(taken.contains(&0) && taken.iter().any(|&frames| frames > 8));
}
