//! Derived structs, with and without padding.

use ironrail::collective::op::Custom;
use ironrail::collective::{Collective, Split};
use ironrail::{ErrorClass, Mpi, Plain, Result, Typed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(C)]
struct Padded {
    flag: u8,
    weight: f64,
    count: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
struct Nested<T>(u8, [T; 2], u32);

fn padded(seed: usize) -> Padded {
    Padded { flag: seed as u8, weight: seed as f64, count: seed as u16 ^ 0xff }
}

#[test]
fn fields_travel_in_order_and_without_padding() {
    let (value, mut bytes) = (Nested(1, [0x0302u16, 0x0504], 0x0908_0706), Vec::new());
    ironrail::pack(&[value], &mut bytes);
    assert_eq!(bytes, [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    let mut copy = [Nested::default()];
    assert_eq!(ironrail::unpack(&bytes, &mut copy).unwrap(), []);
    assert_eq!(copy, [value]);
    assert_eq!(ironrail::unpack(&bytes[1..], &mut copy).unwrap_err().class(), ErrorClass::Truncate);
}

#[test]
fn external32_has_each_number_big_endian() {
    let (values, mut bytes) = ([Nested(1, [padded(2), padded(3)], 0x0405_0607); 2], vec![9]);
    ironrail::pack_external(&values, &mut bytes);
    let inner = |seed: u8| [&[seed][..], &f64::from(seed).to_be_bytes(), &[0, !seed]].concat();
    let one = [&[1][..], &inner(2), &inner(3), &[4, 5, 6, 7]].concat();
    assert_eq!(bytes, [&[9][..], &one, &one].concat());

    let mut copy = [Nested::default()];
    assert_eq!(ironrail::unpack_external(&bytes[1..], &mut copy).unwrap(), one);
    assert_eq!(copy, values[..1]);
    let error = ironrail::unpack_external(&one[1..], &mut copy).unwrap_err();
    assert_eq!(error.class(), ErrorClass::Truncate);
    assert_eq!(ironrail::unpack_external(&one, &mut [[0u32; 0]; 3]).unwrap(), one);
}

#[test]
fn a_datatype_cannot_reach_padding() {
    let error = Typed::new([padded(0)], 8, ironrail::datatype_of::<u8>()).unwrap_err();
    assert_eq!(error.class(), ErrorClass::Type);
}

#[ironrail::test]
fn messages_of_any_length_arrive(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let other = 1 - world.rank();
    for len in crate::LENGTHS {
        let values: Vec<_> =
            (0..len).map(|index| Nested(3, [padded(index), padded(index + 1)], 4)).collect();
        let sending = world.isend(values.clone(), other, 0)?;
        let (received, status) = world.recv_vec::<Nested<Padded>>(other, 0)?;
        assert!(received == values);
        assert_eq!((status.bytes(), status.count::<Nested<Padded>>()), (27 * len, Some(len)));
        sending.wait()?;
    }
    let mut own = [padded(world.rank() as usize)];
    world.sendrecv_replace(&mut own, other, 0, other, 0)?;
    assert_eq!(own, [padded(other as usize)]);
    Ok(())
}

#[ironrail::test(ranks = 3)]
fn collectives_count_in_values(mpi: &Mpi) -> Result<()> {
    let (world, rank) = (mpi.world(), mpi.world().rank() as usize);
    let mut all = [Padded::default(); 6];
    world.allgather(vec![padded(rank); rank + 1], Split::by_counts(&mut all, [1, 2, 3])?)?;
    assert_eq!(all, [0, 1, 1, 2, 2, 2].map(padded));

    let add = || {
        Custom::ordered(|left: Padded, right: Padded| Padded {
            weight: left.weight + right.weight,
            ..right
        })
    };
    for len in [6, 30_000] {
        let mine: Vec<_> = (0..len).map(|index| padded(index + rank)).collect();
        let sums: Vec<_> = (0..len)
            .map(|index| Padded { weight: (3 * index + 3) as f64, ..padded(index + 2) })
            .collect();
        let mut result = vec![Padded::default(); len];
        world.allreduce(&mine, &mut result, add())?;
        assert!(result == sums);
        let (counts, mut part) = ([1, 2, len - 3], vec![Padded::default(); [1, 2, len - 3][rank]]);
        world.run(Collective::reduce_scatter(&mine, &mut part, &counts, add()))?;
        assert!(part == sums[[0, 1, 3][rank]..][..counts[rank]]);
    }
    Ok(())
}

#[ironrail::test]
fn another_thread_can_start_what_this_one_prepared(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let own = vec![padded(world.rank() as usize); 2];
    let mut prepared = world.prepare(Collective::broadcast(own, 1))?;
    std::thread::scope(|threads| threads.spawn(|| prepared.start()).join().unwrap())?;
    prepared.wait()?;
    assert_eq!(prepared.buffers().unwrap().1, [padded(1); 2]);
    Ok(())
}
