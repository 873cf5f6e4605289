//! Windows between ranks that are threads, over the simulated transport.

mod atomics;
mod job;
mod locks;
mod rails;
mod scale;

use ironrail_btl::Flags;
use ironrail_btl::sim::Faults;
use ironrail_datatype::{Datatype, Primitive};
use ironrail_osc::{Driver, Error, Location, Lock, Window};
use ironrail_rte::Rank;

use job::{buffer, run, sum};

#[test]
fn the_target_refuses_what_an_origin_wrongly_takes_to_be_in_the_window() {
    const LEN: usize = 37;
    run(2, Flags::empty(), Faults::default(), |process| {
        let [real, believed] = [LEN, 2 * LEN].map(|len| (8 * len as u64).to_ne_bytes());
        let mishear = |mut told: Vec<u8>| {
            let place = told.windows(8).position(|word| word == real);
            if let Some(place) = place.filter(|_| process.rank == 1) {
                told[place..][..8].copy_from_slice(&believed);
            }
            told
        };
        let (mut memory, word) = ([5; 2 * LEN], Datatype::from(Primitive::U64));
        let apart = Datatype::vector(2, 1, LEN as isize, &word).unwrap();
        process.with_window(&mut memory[..LEN], mishear, |window| {
            if process.rank == 0 {
                return;
            }
            window.lock(process, 0, Lock::Exclusive, true).unwrap();
            let (mut ones, mut old) = ([1; 2], [9; 2]);
            let (ones, fetched) = (buffer(&mut ones), buffer(&mut old));
            let words = |first: usize| Location::new(0, first as i64, 2, &word);
            for at in [words(LEN), words(LEN - 1), Location::new(0, 0, 1, &apart)] {
                let is_refused = |started: Result<_, Error>| {
                    assert!(matches!(started, Ok(Some(_))), "the origin saw through it");
                    assert_eq!(window.flush(process, Some(0)), Err(Error::NotAttached(0)));
                };
                // SAFETY: the buffers outlive the epoch.
                unsafe {
                    is_refused(window.put(process, ones.clone(), at));
                    is_refused(window.get(process, fetched.clone(), at));
                    let fetched = Some(fetched.clone());
                    is_refused(window.accumulate(process, sum(), ones.clone(), fetched, at));
                }
            }
            // SAFETY: likewise.
            unsafe { window.accumulate(process, sum(), ones, None, words(LEN - 2)) }.unwrap();
            window.unlock(process, 0).unwrap();
            assert_eq!(old, [9; 2]);
        });
        let is_updated = |at| process.rank == 0 && (LEN - 2..LEN).contains(&at);
        assert_eq!(memory, std::array::from_fn(|at| 5 + u64::from(is_updated(at))));
    });
}

#[test]
fn no_update_is_lost_on_rails_that_are_busy_late_or_short_of_registrations() {
    const LEN: usize = 700;
    const ROUNDS: u64 = 5;
    for (flags, no_registration) in
        [(Flags::all(), 0), (Flags::all(), 40), (Flags::PUT | Flags::GET, 0), (Flags::empty(), 0)]
    {
        run(3, flags, Faults { busy: 30, late: 30, no_registration }, |process| {
            let (mut memory, word) = (vec![0; 2 * LEN], Datatype::from(Primitive::U64));
            let [locked, atomic] = [0, LEN as i64].map(|first| Location::new(0, first, LEN, &word));
            let count_up = |window: Window| {
                let (mut values, mut ones) = (vec![0; LEN], vec![1; LEN]);
                // SAFETY: the buffers are left alone until each flush or unlock.
                unsafe {
                    window.lock(process, 0, Lock::Exclusive, true)?;
                    window.get(process, buffer(&mut values), locked)?;
                    window.flush(process, Some(0))?;
                    values.iter_mut().for_each(|value| *value += 1);
                    window.put(process, buffer(&mut values), locked)?;
                    window.unlock(process, 0)?;
                    window.lock_all(process, true)?;
                    window.accumulate(process, sum(), buffer(&mut ones), None, atomic)?;
                    window.unlock_all(process)
                }
            };
            process.with_window(&mut memory, std::convert::identity, |window| {
                (0..ROUNDS).try_for_each(|_| count_up(window)).unwrap()
            });
            assert_eq!(memory, vec![if process.rank == 0 { 3 * ROUNDS } else { 0 }; 2 * LEN]);
        });
    }
}

/// Otherwise the fence would fail here while the other ranks go on to access this one.
#[test]
fn no_epoch_begins_while_a_fence_waits_for_the_other_ranks() {
    run(1, Flags::empty(), Faults::default(), |process| {
        process.with_window(&mut [0], std::convert::identity, |window| {
            let meanwhile = || {
                assert!(matches!(window.lock_all(process, true), Err(Error::Epoch(_))));
                process.barrier()
            };
            window.fence(process, true, meanwhile).unwrap();
        });
    });
}

#[test]
fn operations_on_a_rank_that_fails_end_with_an_error_and_the_others_go_on() {
    const LEN: usize = 700;
    const VICTIM: u32 = 2;
    for flags in [Flags::all(), Flags::PUT | Flags::GET, Flags::empty()] {
        run(3, flags, Faults::default(), |process| {
            let (mut memory, word) = (vec![0; 3 * LEN], Datatype::from(Primitive::U64));
            let part = |rank, part: usize| Location::new(rank, (part * LEN) as i64, LEN, &word);
            process.with_window(&mut memory, std::convert::identity, |window| {
                let (mut ones, mut fetched) = (vec![1; LEN], vec![9; LEN]);
                let (ones, fetched) = (buffer(&mut ones), buffer(&mut fetched));
                window.lock_all(process, true).unwrap();
                process.barrier().unwrap();
                if process.rank == 0 {
                    // Nothing completes, so the operations are all in flight at the cut.
                    process.network.set_faults(Faults { late: 100, ..Faults::default() });
                    // SAFETY: the buffers outlive the flush, which ends their operations.
                    let started = unsafe {
                        [
                            window.put(process, ones.clone(), part(VICTIM, 0)),
                            window.get(process, fetched.clone(), part(VICTIM, 1)),
                        ]
                    };
                    (0..VICTIM).for_each(|rank| process.network.cut(Rank(rank), Rank(VICTIM)));
                    process.network.set_faults(Faults::default());
                    assert!(matches!(window.flush(process, Some(VICTIM)), Err(Error::Peer(_))));
                    for operation in started.map(|started| started.unwrap().unwrap()) {
                        let ended = process.with(|osc, _| {
                            (osc.is_complete(operation), osc.failed_peer(operation))
                        });
                        assert_eq!(ended, (true, Some(Rank(VICTIM))));
                    }
                    // SAFETY: likewise.
                    unsafe {
                        let late =
                            window.accumulate(process, sum(), ones.clone(), None, part(VICTIM, 2));
                        assert!(matches!(late, Err(Error::Peer(_))));
                        window.put(process, ones.clone(), part(1, 0)).unwrap();
                        window.accumulate(process, sum(), ones, None, part(1, 2)).unwrap();
                    }
                    window.flush(process, Some(1)).unwrap();
                }
                process.barrier().unwrap();
                // It closes the epoch, though it cannot tell the lost ranks.
                assert!(matches!(window.unlock_all(process), Ok(()) | Err(Error::Peer(_))));
            });
            let expected = |at| u64::from(process.rank == 1 && !(LEN..2 * LEN).contains(&at));
            assert_eq!(memory, (0..3 * LEN).map(expected).collect::<Vec<_>>());
        });
    }
}
