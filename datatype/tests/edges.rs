//! Limits, bad arguments, and cases that random types do not reach.

use std::{ptr, thread};

use ironrail_datatype::{Cursor, Datatype, Distribution, Error, Order, Primitive};

fn byte() -> Datatype {
    Primitive::Byte.into()
}

fn int() -> Datatype {
    Primitive::I32.into()
}

fn pack(datatype: &Datatype, count: usize, memory: &[u8]) -> Vec<u8> {
    let span = datatype.span(count).unwrap();
    assert!(span.start >= 0 && span.end as usize <= memory.len());
    let mut packed = vec![0; datatype.size() * count];
    let (head, tail) = packed.split_at_mut(1);
    let mut cursor = Cursor::new(datatype, 0);
    for piece in [head, tail] {
        // SAFETY: the span lies within `memory`.
        unsafe { cursor.pack(memory.as_ptr(), piece) };
    }
    packed
}

#[test]
fn a_resized_extent_is_never_padded() {
    let six = Datatype::resized(&int(), 0, 6).unwrap();
    assert_eq!(Datatype::contiguous(1, &six).unwrap().extent(), 6);
    // The markers hold even against data that lies beyond them.
    assert_eq!(Datatype::structure(&[1, 1], &[0, 100], &[six, int()]).unwrap().extent(), 6);
}

#[test]
fn a_struct_is_padded_as_in_c() {
    let pair = Datatype::structure(&[1, 1], &[0, 8], &[Primitive::F64.into(), byte()]).unwrap();
    assert_eq!((pair.size(), pair.true_extent(), pair.extent()), (9, 9, 16));
    assert_eq!((pair.dense(1), pair.dense(2)), (Some(0), None));
    assert_eq!((pair.elements(17), pair.elements(16)), (Some(3), None));
}

#[test]
fn a_misaligned_part_keeps_its_padding() {
    let inner = Datatype::hvector(3, 4, 25, &int()).unwrap();
    assert_eq!((inner.true_extent(), inner.extent()), (66, 68));
    // The last part ends at 273 + 3 * 68 = 477.
    let outer = Datatype::hvector(2, 3, 273, &inner).unwrap();
    assert_eq!((outer.true_extent(), outer.extent()), (475, 480));
}

#[test]
fn every_block_length_is_copied_exactly() {
    let memory: Vec<u8> = (0..2000).map(|n| (n % 251) as u8).collect();
    for length in 1..=140 {
        let step = length + 3;
        let strided = Datatype::hvector(5, length, step as isize, &byte()).unwrap();
        let listed =
            Datatype::hindexed_block(length, &[0, step as isize, 3 * step as isize], &byte());
        for (datatype, blocks) in [(strided, &[0, 1, 2, 3, 4][..]), (listed.unwrap(), &[0, 1, 3])] {
            let places: Vec<usize> =
                blocks.iter().flat_map(|n| n * step..n * step + length).collect();
            let packed = pack(&datatype, 1, &memory);
            assert!(packed.iter().eq(places.iter().map(|&at| &memory[at])), "{length}");

            let (mut target, mut expected) = (vec![255; 2000], vec![255; 2000]);
            places.iter().for_each(|&at| expected[at] = memory[at]);
            // SAFETY: `pack` checked the span against a buffer of this length.
            unsafe { Cursor::new(&datatype, 0).unpack(target.as_mut_ptr(), &packed) };
            assert_eq!(target, expected, "{length}");
        }
    }
}

#[test]
fn displacements_can_be_addresses() {
    let (a, b) = (Box::new([1u8, 2]), [3u8, 4]);
    let addresses = [a.as_ptr(), b.as_ptr()].map(|at| at.expose_provenance() as isize);
    let datatype = Datatype::hindexed_block(2, &addresses, &byte()).unwrap();
    let mut packed = [0; 4];
    // SAFETY: the type covers exactly `a` and `b`.
    unsafe { Cursor::new(&datatype, 0).pack(ptr::null(), &mut packed) };
    assert_eq!(packed, [1, 2, 3, 4]);
}

#[test]
fn a_huge_type_is_small_and_can_be_entered_anywhere() {
    // 3 * 2^50 bytes, all read from the same four.
    let mut datatype = Datatype::hindexed(&[1, 2], &[0, 2], &byte()).unwrap();
    for _ in 0..50 {
        datatype = Datatype::structure(&[1, 1], &[0, 0], &[datatype.clone(), datatype]).unwrap();
    }
    assert_eq!(datatype.size(), 3 << 50);
    let mut packed = [0; 4];
    // SAFETY: the type's span is 0..4.
    unsafe { Cursor::new(&datatype, (3 << 49) - 1).pack([1u8, 2, 3, 4].as_ptr(), &mut packed) };
    assert_eq!(packed, [4, 1, 3, 4]);
}

#[test]
fn any_nesting_fits_a_small_stack() {
    let work = || {
        let mut wrapped = int();
        for _ in 0..100_000 {
            wrapped = Datatype::structure(&[1], &[1], &[wrapped]).unwrap();
        }
        assert_eq!(wrapped.dense(1), Some(100_000));

        // Ten irregular bytes at each level keep it from being merged into the next.
        let mut deep = int();
        let places = [0, 2, 5, 7, 10, 12, 15, 17, 20, 22, 25];
        for _ in 0..100_000 {
            let mut types = vec![byte(); places.len()];
            types[0] = deep;
            deep = Datatype::structure(&[1; 11], &places, &types).unwrap();
        }
        assert_eq!(pack(&deep, 2, &[7; 64]), vec![7; 2 * deep.size()]);
        assert_eq!(deep.elements(4), Some(1));
    };
    thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn overflow_is_an_error() {
    let (int, big) = (int(), isize::MAX);
    for result in [
        Datatype::contiguous(usize::MAX, &int),
        Datatype::hvector(1 << 62, 1, 0, &int),
        Datatype::vector(2, 1, big, &int),
        Datatype::hvector(usize::MAX, 1, isize::MIN, &int),
        Datatype::indexed(&[1], &[big], &int),
        Datatype::hindexed(&[1], &[big], &int),
        Datatype::hindexed_block(1, &[-big, big - 4], &int),
        Datatype::resized(&int, 1, big),
        Datatype::subarray(&[1 << 40, 1 << 40], &[1, 1], &[0, 0], Order::C, &int),
    ] {
        assert_eq!(result.unwrap_err(), Error::Overflow);
    }
    assert_eq!(int.span(usize::MAX / 2), None);
    assert_eq!(int.bytes_of_elements(usize::MAX), None);
    assert_eq!(Datatype::vector(0, usize::MAX, big, &int).unwrap().size(), 0);
}

#[test]
fn bad_arguments_are_told_apart() {
    let darray = |processes, rank, distribution| {
        Datatype::darray(processes, rank, &[10], &[distribution], &[2], Order::C, &int())
    };
    for (result, error) in [
        (Datatype::indexed(&[1], &[], &int()), Error::LengthMismatch),
        (Datatype::subarray(&[], &[], &[], Order::C, &int()), Error::NoDimensions),
        (
            Datatype::subarray(&[4], &[2], &[3], Order::C, &int()),
            Error::OutsideArray { dimension: 0 },
        ),
        (darray(3, 0, Distribution::None), Error::GridMismatch),
        (darray(2, 2, Distribution::None), Error::RankOutsideGrid),
        (darray(2, 0, Distribution::Block(Some(4))), Error::BlockTooSmall { dimension: 0 }),
        (darray(2, 0, Distribution::Cyclic(Some(0))), Error::BlockTooSmall { dimension: 0 }),
    ] {
        assert_eq!(result.unwrap_err(), error);
    }
}
