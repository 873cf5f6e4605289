//! Accumulates that are one atomic of an adapter, beside those that are not.

use std::convert::identity;

use ironrail_btl::Flags;
use ironrail_btl::sim::Faults;
use ironrail_datatype::{Buffer, Datatype, Op, Primitive};
use ironrail_osc::{Location, Update, Window};

use crate::job::{Process, buffer, combine, rail, run, run_on, sum};

const UNRULY: Faults = Faults { busy: 20, late: 50, no_registration: 0 };

/// Starts an update of a word of rank 0. `old` must be left alone until a flush.
fn start(at: (&Process<'_>, Window, usize), update: Update, operands: &mut [u64], old: &mut u64) {
    let (process, window, index) = at;
    let (word, old) = (Datatype::from(Primitive::U64), buffer(std::slice::from_mut(old)));
    let at = Location::new(0, index as i64, 1, &word);
    // SAFETY: every caller flushes before it lets go of `old`.
    unsafe { window.accumulate(process, update, buffer(operands), Some(old), at) }.unwrap();
}

fn fetch(at: (&Process<'_>, Window, usize), update: Update, operands: &mut [u64]) -> u64 {
    let mut old = 0;
    start(at, update, operands, &mut old);
    at.1.flush(at.0, Some(0)).unwrap();
    old
}

#[test]
fn a_word_in_use_takes_one_round_trip() {
    for (by_word, len) in [(false, 64), (true, 120)] {
        run(2, Flags::all(), Faults::default(), |process| {
            let mut memory = vec![7; len];
            let shape = process.shape(&mut memory, 1).accumulating_by_word(by_word);
            process.with_shape(shape, identity, |window| {
                if process.rank == 0 {
                    return;
                }
                window.lock_all(process, true).unwrap();
                for index in (0..len).filter(|_| !by_word) {
                    assert_eq!(fetch((process, window, index), sum(), &mut [0]), 7);
                }
                let read = combine(Op::NoOp, Primitive::U64);
                for (update, mut operands, expected) in
                    [(sum(), vec![2], 7), (Update::CompareSwap, vec![4, 9], 9), (read, vec![], 4)]
                {
                    // Nothing completes, so a call that waited for an answer would hang.
                    process.network.set_faults(Faults { late: 100, ..Faults::default() });
                    let mut olds = vec![0; len];
                    for (index, old) in olds.iter_mut().enumerate() {
                        start((process, window, index), update, &mut operands, old);
                    }
                    process.network.set_faults(Faults::default());
                    window.flush(process, Some(0)).unwrap();
                    assert_eq!(olds, vec![expected; len]);
                }
                let traffic = process.network.take_traffic();
                assert_eq!((traffic.copied, traffic.puts.len(), traffic.gets.len()), (0, 0, 0));
                window.unlock_all(process).unwrap();
            });
        });
    }
}

#[test]
fn the_accumulates_of_one_origin_keep_their_order() {
    run(2, Flags::all(), UNRULY, |process| {
        process.with_window(&mut [0; 2], identity, |window| {
            if process.rank == 0 {
                return;
            }
            window.lock_all(process, true).unwrap();
            let (mut random, word) = (fastrand::Rng::with_seed(1), Datatype::from(Primitive::U64));
            let (at, mut value) = ((process, window, 0), 0u64);
            let (mut olds, mut expected) = (vec![0; 400], Vec::new());
            for old in &mut olds {
                let operand = random.u64(..);
                if random.u8(..4) == 0 {
                    let (replace, mut pair) = (combine(Op::Replace, Primitive::U64), [operand; 2]);
                    let both = Location::new(0, 0, 2, &word);
                    // SAFETY: the operands are read within the call.
                    unsafe { window.accumulate(process, replace, buffer(&mut pair), None, both) }
                        .unwrap();
                    value = operand;
                }
                expected.push(value);
                let (update, mut operands, new) = match random.u8(..4) {
                    0 => (Update::CompareSwap, vec![operand, value], operand),
                    1 => (combine(Op::BitXor, Primitive::U64), vec![operand], value ^ operand),
                    _ => (sum(), vec![operand], value.wrapping_add(operand)),
                };
                start(at, update, &mut operands, old);
                value = new;
            }
            window.unlock_all(process).unwrap();
            assert_eq!(olds, expected);
        });
    });
}

/// Adds 1 to so many 32-bit numbers at the start of rank 0's memory.
fn add_to_halves(process: &Process<'_>, window: Window, count: usize) {
    let (ones, half) = (vec![1u32; count], Datatype::from(Primitive::U32));
    let (update, at) = (combine(Op::Sum, Primitive::U32), Location::new(0, 0, count, &half));
    let operands = Buffer::bytes(ones.as_ptr().cast(), 4 * count);
    // SAFETY: the operands are read within the call.
    unsafe { window.accumulate(process, update, operands, None, at) }.unwrap();
}

/// An adapter's atomic writes all eight bytes, and would undo a store or a put to the others.
#[test]
fn an_accumulate_on_part_of_a_claimed_word_writes_only_that_part() {
    for by_word in [false, true] {
        run(2, Flags::all(), Faults::default(), |process| {
            let mut memory = [0; 2];
            let shape = process.shape(&mut memory, 1).accumulating_by_word(by_word);
            process.with_shape(shape, identity, |window| {
                if process.rank == 0 {
                    return;
                }
                window.lock_all(process, true).unwrap();
                for (index, count) in [(0, 1), (1, 3)] {
                    fetch((process, window, index), sum(), &mut [0]);
                    add_to_halves(process, window, count);
                    let puts = process.network.take_traffic().puts;
                    assert_eq!(Vec::from_iter(puts.iter().map(|put| put.2)), [4]);
                }
                window.unlock_all(process).unwrap();
            });
        });
    }
}

#[test]
fn accumulates_on_parts_of_a_claimed_word_and_on_all_of_it_take_turns() {
    const ROUNDS: u32 = 100;
    run(3, Flags::all(), UNRULY, |process| {
        let mut memory = [0; 2];
        let shape = process.shape(&mut memory, 1).accumulating_by_word(true);
        process.with_shape(shape, identity, |window| {
            window.lock_all(process, true).unwrap();
            (0..ROUNDS).for_each(|_| add_to_halves(process, window, 1 + process.rank as usize));
            window.unlock_all(process).unwrap();
        });
        let counts: [u32; 4] = bytemuck::cast(memory);
        assert!(process.rank > 0 || counts == [3 * ROUNDS, 2 * ROUNDS, ROUNDS, 0], "{counts:?}");
    });
}

#[test]
fn a_swap_of_sixteen_bytes_on_claimed_words_compares_them_all() {
    run(2, Flags::all(), Faults::default(), |process| {
        let mut memory = [1, 2];
        let shape = process.shape(&mut memory, 1).accumulating_by_word(true);
        process.with_shape(shape, identity, |window| {
            if process.rank == 0 {
                return;
            }
            window.lock_all(process, true).unwrap();
            let wide = Datatype::from(Primitive::U128);
            for (mut new_and_expected, before) in
                [([7, 1, 1, 3], [1, 2]), ([5, 6, 1, 2], [1, 2]), ([0; 4], [5, 6])]
            {
                let (mut old, at) = ([0; 2], Location::new(0, 0, 1, &wide));
                let (operands, fetched) = (buffer(&mut new_and_expected), Some(buffer(&mut old)));
                // SAFETY: the buffers outlive the flush.
                unsafe { window.accumulate(process, Update::CompareSwap, operands, fetched, at) }
                    .unwrap();
                window.flush(process, Some(0)).unwrap();
                assert_eq!(old, before);
            }
            window.unlock_all(process).unwrap();
        });
    });
}

/// All ranks add 1 to the words of rank 0 in every way. There are more words than can be claimed.
fn count_up(process: &Process<'_>, on_a_node: u32, by_word: bool) {
    const LEN: usize = 90;
    const ROUNDS: usize = 8;
    let mut memory = vec![0; LEN];
    let shape = process.shape(&mut memory, on_a_node).accumulating_by_word(by_word);
    let (word, half) = (Datatype::from(Primitive::U64), Datatype::from(Primitive::U32));
    // What each addition to a word has found there.
    let mut found = Vec::<[u64; 2]>::new();
    process.with_shape(shape, identity, |window| {
        window.lock_all(process, true).unwrap();
        let mut random = fastrand::Rng::with_seed(process.rank.into());
        for round in 0..ROUNDS {
            let (mut ones, mut olds) = ([1u64; LEN], [0u64; LEN]);
            let mut olds_in_halves = [0u64; LEN];
            // SAFETY: the buffers outlive the flush.
            unsafe {
                let (all, fetched) = (Location::new(0, 0, LEN, &word), Some(buffer(&mut olds)));
                window.accumulate(process, sum(), buffer(&mut ones), fetched, all).unwrap();
                let (update, fetched) =
                    (combine(Op::Sum, Primitive::U32), Some(buffer(&mut olds_in_halves)));
                let at = Location::new(0, 0, 2 * LEN, &half);
                window.accumulate(process, update, buffer(&mut ones), fetched, at).unwrap();
            }
            window.flush(process, Some(0)).unwrap();
            found.extend((0..).zip(olds).map(<[u64; 2]>::from));
            found.extend((0..).zip(olds_in_halves).map(<[u64; 2]>::from));
            for _ in 0..20 {
                let at = (process, window, random.usize(..2 + round * (LEN - 2) / (ROUNDS - 1)));
                let mut old = fetch(at, sum(), &mut [1]);
                found.push([at.2 as u64, old]);
                loop {
                    let expected = old;
                    old = fetch(at, Update::CompareSwap, &mut [expected + 1, expected]);
                    if old == expected {
                        break found.push([at.2 as u64, old]);
                    }
                }
            }
        }
        window.unlock_all(process).unwrap();
    });
    let all = process.gather(bytemuck::cast_slice(&found)).concat();
    let mut all: Vec<[u64; 2]> = all.chunks(16).map(bytemuck::pod_read_unaligned).collect();
    all.sort_unstable();
    if process.rank == 0 {
        let each = |(index, &count)| (0..count).map(move |old| [index, old]);
        assert_eq!(all, (0..).zip(&memory).flat_map(each).collect::<Vec<_>>());
    }
}

#[test]
fn every_addition_finds_another_value_whatever_its_length_or_type() {
    for (on_a_node, by_word) in [(1, false), (1, true), (2, false)] {
        run(4, Flags::all(), UNRULY, |process| count_up(process, on_a_node, by_word));
    }
}

/// Even and odd ranks have adapters on separate networks, and each rank's neighbour is on its own.
#[test]
fn a_target_uses_its_adapter_for_origins_that_cannot_reach_it() {
    let rails = |rank| {
        let mut for_frames = rail(2, Flags::empty());
        for_frames.1.exclusivity = 1;
        let mut adapter = rail(rank as u8 % 2, Flags::all());
        adapter.1.exclusivity = 2;
        vec![adapter, for_frames]
    };
    run_on(&[0, 1, 2, 3], 4, rails, UNRULY, |process| {
        count_up(process, 2, false);
        // If the window used processors, the target would have done every accumulate itself.
        assert!(process.rank > 0 || !process.network.take_traffic().puts.is_empty());
    });
}
