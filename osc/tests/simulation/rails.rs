//! Long puts and gets on several rails.

use std::convert::identity;

use ironrail_btl::Flags;
use ironrail_btl::sim::Faults;
use ironrail_datatype::{Datatype, Primitive};
use ironrail_osc::{Location, Lock, Member, Memory, Shape};
use ironrail_rte::Rank;

use crate::job::{buffer, rail, run_on};

/// In words: a MiB.
const LEN: usize = 128 << 10;

/// Puts and gets a MiB, and checks the bytes on each rail, if they are known.
fn put_and_get(is_dynamic: bool, faults: Faults, shares: Option<[usize; 3]>) {
    let rails = |_| {
        let mut rails = [0, 1, 2].map(|number| rail(number, Flags::all()));
        rails.iter_mut().zip([100, 200, 100]).for_each(|(rail, speed)| rail.1.bandwidth = speed);
        rails.to_vec()
    };
    run_on(&[0, 1], 2, rails, faults, |process| {
        let (mut memory, word) = (vec![0u64; LEN], Datatype::from(Primitive::U64));
        let mut values: Vec<_> = (1..=LEN as u64).collect();
        let members = [0, 1].map(|rank| Member::new(Rank(rank), rank)).to_vec();
        let dynamic = Shape::new(process.rank, members, Memory::Dynamic, 1);
        let shape = if is_dynamic { dynamic } else { process.shape(&mut memory, 1) };
        process.with_shape(shape, identity, |window| {
            let base = if is_dynamic { memory.as_mut_ptr() as usize } else { 0 };
            if is_dynamic {
                // SAFETY: the memory outlives the window.
                unsafe { window.attach(process, base, 8 * LEN) }.unwrap();
            }
            let base = bytemuck::pod_read_unaligned(&process.gather(&base.to_ne_bytes())[0]);
            if process.rank == 0 {
                return;
            }
            let (all, mut fetched) = (Location::new(0, base, LEN, &word), vec![0; LEN]);
            window.lock(process, 0, Lock::Shared, true).unwrap();
            // SAFETY: the buffers outlive the epoch.
            unsafe {
                window.put(process, buffer(&mut values), all).unwrap();
                window.flush(process, Some(0)).unwrap();
                window.get(process, buffer(&mut fetched), all).unwrap();
            }
            window.unlock(process, 0).unwrap();
            assert!(fetched == values);
            let traffic = process.network.take_traffic();
            for pieces in [traffic.puts, traffic.gets].iter().filter(|_| shares.is_some()) {
                // The short ones read the table of a dynamic window.
                let long = || pieces.iter().filter(|piece| piece.2 > 4096);
                let on = |rail| long().filter(|piece| piece.0 == rail).map(|piece| piece.2).sum();
                assert_eq!(Some([0, 1, 2].map(on)), shares);
            }
        });
        assert!(process.rank == 1 || memory == values);
    });
}

#[test]
fn each_rail_moves_a_share_that_suits_its_bandwidth() {
    for is_dynamic in [false, true] {
        let faults = Faults { busy: 30, late: 30, no_registration: 0 };
        put_and_get(is_dynamic, faults, Some([256 << 10, 512 << 10, 256 << 10]));
    }
}

#[test]
fn all_bytes_arrive_when_some_registrations_fail() {
    for no_registration in [10, 20, 30, 50] {
        put_and_get(true, Faults { busy: 30, late: 30, no_registration }, None);
    }
}
