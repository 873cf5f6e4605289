//! Exclusive locks beside `lock_all`, and without rank 0.

use std::convert::identity;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use ironrail_btl::Flags;
use ironrail_btl::sim::Faults;
use ironrail_osc::Lock;
use ironrail_rte::Rank;

use crate::job::run;

#[test]
fn exclusive_locks_leave_rank_0_alone_before_a_lock_all_and_soon_after() {
    for (flags, has_locked_all) in
        [(Flags::all(), false), (Flags::all(), true), (Flags::empty(), true)]
    {
        run(4, flags, Faults::default(), |process| {
            process.with_window(&mut [0], identity, |window| {
                let lock_each = |rounds| {
                    for target in (0..rounds).flat_map(|_| 1..4).filter(|_| process.rank > 0) {
                        window.lock(process, target, Lock::Exclusive, true).unwrap();
                        window.unlock(process, target).unwrap();
                    }
                    window.fence(process, false, || process.barrier()).unwrap();
                };
                lock_each(1);
                if has_locked_all {
                    window.lock_all(process, true).unwrap();
                    window.unlock_all(process).unwrap();
                    process.barrier().unwrap();
                    lock_each(4);
                }
                if process.rank > 0 {
                    process.network.cut(Rank(0), Rank(process.rank));
                }
                lock_each(10);
            });
        });
    }
}

#[test]
fn no_two_locks_that_conflict_are_held_together_while_groups_open_and_close() {
    const WRITER: i32 = 1 << 16;
    // With more than 64 ranks, a group has several.
    for (size, flags) in [(5, Flags::all()), (5, Flags::empty()), (66, Flags::all())] {
        let holders: Vec<_> = (0..size).map(|_| AtomicI32::new(0)).collect();
        run(size, flags, Faults { busy: 10, late: 30, no_registration: 0 }, |process| {
            let mut random = fastrand::Rng::with_seed(process.rank.into());
            let hold = |ranks: &[u32], weight| {
                for &rank in ranks {
                    let others = holders[rank as usize].fetch_add(weight, SeqCst);
                    assert!(others == 0 || others < WRITER && weight < WRITER);
                }
                std::thread::sleep(std::time::Duration::from_micros(100));
                ranks.iter().for_each(|&rank| _ = holders[rank as usize].fetch_sub(weight, SeqCst));
            };
            process.with_window(&mut [0], identity, |window| {
                let rounds = if process.rank >= 5 { 0 } else { 2500 / size };
                for _ in 0..rounds {
                    let (outer, inner) = (random.u32(..3), random.u32(3..5));
                    let kind = random.u8(..60);
                    if kind == 0 {
                        window.lock_all(process, true).unwrap();
                        hold(&[0, 1, 2, 3, 4], 1);
                        window.unlock_all(process).unwrap();
                        continue;
                    }
                    let (lock, weight) =
                        if kind < 15 { (Lock::Shared, 1) } else { (Lock::Exclusive, WRITER) };
                    window.lock(process, outer, lock, true).unwrap();
                    hold(&[outer], weight);
                    if kind.is_multiple_of(4) {
                        window.lock(process, inner, Lock::Exclusive, true).unwrap();
                        hold(&[inner], WRITER);
                        window.unlock(process, inner).unwrap();
                    }
                    window.unlock(process, outer).unwrap();
                }
            });
        });
    }
}
