//! Random datatypes against their type maps, written out in full as the standard defines them.

use ironrail_datatype::{Cursor, Datatype, Distribution, Order, Primitive};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

#[derive(Clone, Debug, Default)]
struct Map {
    entries: Vec<(Primitive, isize)>,
    lower_markers: Vec<isize>,
    upper_markers: Vec<isize>,
    /// The parts' upper bounds. The standard forgets these; they matter only if a part is misaligned.
    ends: Vec<isize>,
}

impl Map {
    fn true_bounds(&self) -> (isize, isize) {
        let low = self.entries.iter().map(|&(_, at)| at).min();
        let high = self.entries.iter().map(|&(basic, at)| at + basic.size() as isize).max();
        (low.unwrap_or(0), high.unwrap_or(0))
    }

    fn lower_bound(&self) -> isize {
        self.lower_markers.iter().copied().min().unwrap_or(self.true_bounds().0)
    }

    fn extent(&self) -> isize {
        if let Some(upper) = self.upper_markers.iter().max() {
            return upper - self.lower_bound();
        }
        let align = self.entries.iter().map(|(basic, _)| basic.align()).max().unwrap_or(1);
        let end = self.ends.iter().copied().fold(self.true_bounds().1, isize::max);
        ((end - self.lower_bound()) as usize).next_multiple_of(align) as isize
    }

    /// From blocks of a length, a displacement in bytes and a type.
    fn of<'a>(blocks: impl IntoIterator<Item = (usize, isize, &'a Map)>) -> Map {
        let mut map = Map::default();
        for (length, start, old) in blocks {
            let extent = old.extent();
            let end = (!old.entries.is_empty()).then(|| old.lower_bound() + extent);
            for shift in (0..length as isize).map(|index| start + index * extent) {
                map.entries.extend(old.entries.iter().map(|&(basic, at)| (basic, at + shift)));
                map.ends.extend(end.map(|end| end + shift));
                map.lower_markers.extend(old.lower_markers.iter().map(|at| at + shift));
                map.upper_markers.extend(old.upper_markers.iter().map(|at| at + shift));
            }
        }
        map
    }

    fn resized(self, low: isize, extent: isize) -> Map {
        Map { lower_markers: vec![low], upper_markers: vec![low + extent], ..self }
    }

    /// The elements of an array for which `keep(dimension, index)` holds in every dimension.
    fn picked(&self, sizes: &[usize], order: Order, keep: impl Fn(usize, usize) -> bool) -> Map {
        let mut dimensions: Vec<usize> = (0..sizes.len()).collect();
        if order == Order::C {
            dimensions.reverse();
        }
        let kept = |&position: &usize| {
            let mut rest = position;
            dimensions.iter().all(|&dimension| {
                let index = rest % sizes[dimension];
                rest /= sizes[dimension];
                keep(dimension, index)
            })
        };
        let (total, extent) = (sizes.iter().product(), self.extent());
        Map::of((0..total).filter(kept).map(|position| (1, position as isize * extent, self)))
            .resized(0, total as isize * extent)
    }

    /// The offset of each byte of the packed stream.
    fn bytes(&self) -> Vec<isize> {
        self.entries.iter().flat_map(|&(basic, at)| at..at + basic.size() as isize).collect()
    }
}

type Pair = (Datatype, Map);

fn order() -> impl Strategy<Value = Order> {
    select(&[Order::C, Order::Fortran][..])
}

fn vectors(old: BoxedStrategy<Pair>) -> impl Strategy<Value = Pair> {
    (old, 0..3, prop_oneof![0..4usize, 9..11usize], 0..4usize, -4..6isize).prop_map(
        |((old, map), form, count, length, stride)| {
            let (new, length, step) = match form {
                0 => (Datatype::contiguous(count, &old), 1, map.extent()),
                1 => (Datatype::vector(count, length, stride, &old), length, stride * map.extent()),
                _ => (Datatype::hvector(count, length, stride * 6, &old), length, stride * 6),
            };
            (new.unwrap(), Map::of((0..count as isize).map(|index| (length, index * step, &map))))
        },
    )
}

fn lists(old: BoxedStrategy<Pair>) -> impl Strategy<Value = Pair> {
    (old, 0..4, vec((0..3usize, -8..16isize), 0..12)).prop_map(|((old, map), form, blocks)| {
        let (mut lengths, places): (Vec<usize>, Vec<isize>) = blocks.into_iter().unzip();
        let length = lengths.first().copied().unwrap_or(1);
        if form >= 2 {
            lengths.fill(length);
        }
        let (new, unit) = match form {
            0 => (Datatype::indexed(&lengths, &places, &old), map.extent()),
            1 => (Datatype::hindexed(&lengths, &places, &old), 1),
            2 => (Datatype::indexed_block(length, &places, &old), map.extent()),
            _ => (Datatype::hindexed_block(length, &places, &old), 1),
        };
        (new.unwrap(), Map::of(lengths.iter().zip(places).map(|(&n, at)| (n, at * unit, &map))))
    })
}

fn structures(old: BoxedStrategy<Pair>) -> impl Strategy<Value = Pair> {
    vec((0..4usize, -20..60isize, old), 0..5).prop_map(|members| {
        let lengths: Vec<_> = members.iter().map(|member| member.0).collect();
        let places: Vec<_> = members.iter().map(|member| member.1).collect();
        let types: Vec<_> = members.iter().map(|member| member.2.0.clone()).collect();
        let map = Map::of(members.iter().map(|(length, at, (_, map))| (*length, *at, map)));
        (Datatype::structure(&lengths, &places, &types).unwrap(), map)
    })
}

fn subarrays(old: BoxedStrategy<Pair>) -> impl Strategy<Value = Pair> {
    (old, order(), vec((0..2usize, 0..4usize, 0..2usize), 1..4)).prop_map(
        |((old, map), order, cuts)| {
            let sizes: Vec<_> =
                cuts.iter().map(|(before, length, after)| before + length + after).collect();
            let (starts, lengths): (Vec<_>, Vec<_>) = cuts.iter().map(|cut| (cut.0, cut.1)).unzip();
            let new = Datatype::subarray(&sizes, &lengths, &starts, order, &old).unwrap();
            (
                new,
                map.picked(&sizes, order, |d, index| {
                    (starts[d]..starts[d] + lengths[d]).contains(&index)
                }),
            )
        },
    )
}

fn darrays(old: BoxedStrategy<Pair>) -> impl Strategy<Value = Pair> {
    let dimension = (1..9usize, 1..4usize, 0..5, 1..4usize, any::<Index>());
    (old, order(), vec(dimension, 1..3)).prop_map(|((old, map), order, dimensions)| {
        let (mut sizes, mut grid, mut distributions, mut owned) = (vec![], vec![], vec![], vec![]);
        let mut rank = 0;
        for (size, width, form, n, coordinate) in dimensions {
            let least = size.div_ceil(width);
            let (distribution, block) = match form {
                0 => (Distribution::Block(None), least),
                1 => (Distribution::Block(Some(least + n - 1)), least + n - 1),
                2 => (Distribution::Cyclic(None), 1),
                3 => (Distribution::Cyclic(Some(n)), n),
                _ => (Distribution::None, size),
            };
            let coordinate = coordinate.index(width);
            rank = rank * width + coordinate;
            sizes.push(size);
            grid.push(width);
            distributions.push(distribution);
            owned.push(move |index: usize| index / block % width == coordinate);
        }
        let new = Datatype::darray(
            grid.iter().product(),
            rank,
            &sizes,
            &distributions,
            &grid,
            order,
            &old,
        );
        (new.unwrap(), map.picked(&sizes, order, |d, index| owned[d](index)))
    })
}

fn datatypes() -> impl Strategy<Value = Pair> {
    use Primitive::*;
    let basic = select(&[Byte, I16, I32, F64, ComplexF32, LongDouble][..])
        .prop_map(|basic| (basic.into(), Map { entries: vec![(basic, 0)], ..Map::default() }));
    basic.prop_recursive(4, 64, 2, |old| {
        let resized =
            (old.clone(), -9..9isize, -12..40isize).prop_map(|((old, map), low, extent)| {
                (Datatype::resized(&old, low, extent).unwrap(), map.resized(low, extent))
            });
        prop_oneof![
            3 => vectors(old.clone()),
            2 => lists(old.clone()),
            3 => structures(old.clone()),
            2 => resized,
            1 => subarrays(old.clone()),
            1 => darrays(old),
        ]
        .prop_filter("small enough to write out", |(new, map)| {
            map.entries.len() + map.lower_markers.len() < 2000
                && new.extent().abs().max(new.true_extent()) < 50_000
        })
    })
}

fn noise(length: usize, seed: u32) -> Vec<u8> {
    (0..length as u32).map(|index| ((index + seed).wrapping_mul(0x9e37_79b9) >> 24) as u8).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn bounds_and_counts((datatype, map) in datatypes(), count in 0..4usize) {
        let (low, high) = map.true_bounds();
        assert_eq!(datatype.size(), map.bytes().len());
        assert_eq!((datatype.lower_bound(), datatype.extent()), (map.lower_bound(), map.extent()));
        assert_eq!((datatype.true_lower_bound(), datatype.true_extent()), (low, high - low));

        let all = Map::of([(count, 0, &map)]);
        let ((low, high), bytes) = (all.true_bounds(), all.bytes());
        assert_eq!(datatype.span(count), Some(low..high));
        let one_run = bytes.windows(2).all(|pair| pair[1] == pair[0] + 1);
        assert_eq!(datatype.dense(count).is_some(), one_run);
        if one_run && !bytes.is_empty() {
            assert_eq!(datatype.dense(count), Some(low));
        }

        let mut at = 0;
        for (index, (basic, _)) in all.entries.iter().enumerate() {
            assert_eq!(datatype.elements(at + 1).is_some(), basic.size() == 1);
            at += basic.size();
            assert_eq!(datatype.elements(at), Some(index + 1));
            assert_eq!(datatype.bytes_of_elements(index + 1), Some(at));
        }
    }

    #[test]
    fn locating_every_byte((datatype, map) in datatypes(), count in 1..3usize) {
        let bytes = Map::of([(count, 0, &map)]).bytes();
        for (at, &place) in bytes.iter().enumerate() {
            let (offset, len) = datatype.locate(at);
            // With the same check of the bytes between, the last one shows that they are a run.
            assert_eq!((offset, bytes[at + len - 1]), (place, place + len as isize - 1));
            assert!(len == 1 || bytes[at + 1] == place + 1 && datatype.locate(at + 1).1 == len - 1);
        }
    }

    #[test]
    fn packing_in_any_pieces(
        (datatype, map) in datatypes(),
        count in 1..5usize,
        cuts in vec(any::<Index>(), 0..6),
    ) {
        let all = Map::of([(count, 0, &map)]);
        let (low, high) = all.true_bounds();
        let places: Vec<usize> = all.bytes().iter().map(|at| (at - low) as usize).collect();
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(places.len() + 1)).collect();
        cuts.extend([0, places.len()]);
        cuts.sort();
        let mut memory = noise((high - low) as usize, 1);

        // A new cursor for each piece, last piece first.
        let mut packed = vec![0; places.len()];
        for cut in cuts.windows(2).rev() {
            let base = memory.as_ptr().wrapping_offset(-low);
            // SAFETY: `memory` holds every byte of the type map.
            unsafe { Cursor::new(&datatype, cut[0]).pack(base, &mut packed[cut[0]..cut[1]]) };
        }
        assert!(packed.iter().eq(places.iter().map(|&at| &memory[at])));

        // One cursor for all pieces.
        let input = noise(places.len(), 7777);
        let mut expected = memory.clone();
        let mut cursor = Cursor::new(&datatype, 0);
        for cut in cuts.windows(2) {
            for index in cut[0]..cut[1] {
                expected[places[index]] = input[index];
            }
            // SAFETY: as above.
            unsafe { cursor.unpack(memory.as_mut_ptr().wrapping_offset(-low), &input[cut[0]..cut[1]]) };
            assert!(memory == expected);
        }
    }
}
