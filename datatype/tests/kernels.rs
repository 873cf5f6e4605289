//! The reduction kernels against naive references.

use std::cmp::Ordering::{Greater, Less};

use half::f16;
use ironrail_datatype::Primitive::{self, *};
use ironrail_datatype::{Datatype, Kernel, Op};
use rustc_apfloat::{Float, FloatConvert, ieee};

const OPS: [Op; 14] = [
    Op::Max,
    Op::Min,
    Op::Sum,
    Op::Prod,
    Op::LogicalAnd,
    Op::LogicalOr,
    Op::LogicalXor,
    Op::BitAnd,
    Op::BitOr,
    Op::BitXor,
    Op::MinLoc,
    Op::MaxLoc,
    Op::Replace,
    Op::NoOp,
];
const SIGNED: [Primitive; 5] = [I8, I16, I32, I64, I128];
const UNSIGNED: [Primitive; 5] = [U8, U16, U32, U64, U128];
const REALS: [Primitive; 5] = [F16, F32, F64, F128, LongDouble];
const COMPLEX: [Primitive; 5] =
    [ComplexF16, ComplexF32, ComplexF64, ComplexF128, ComplexLongDouble];

/// Every instruction set, with each way of sharing the output, at odd addresses and on lengths
/// around the vector loop's. Elements are given as bytes.
fn check(op: Op, datatype: &Datatype, rows: &[[Vec<u8>; 3]]) {
    let kernels = Kernel::variants(op, datatype);
    assert!(!kernels.is_empty(), "{op:?} on {datatype:?}");
    for (kernel, count) in
        kernels.iter().flat_map(|it| [0, 1, 7, 128, rows.len() + 131].map(|count| (it, count)))
    {
        assert_eq!(kernel.element_size(), rows[0][0].len());
        let column = |at: usize| -> Vec<u8> {
            let bytes = rows.iter().cycle().take(count).flat_map(|row| row[at].clone());
            [0xAA].into_iter().chain(bytes).chain([0xAA]).collect()
        };
        let expected = column(2);
        for target in 0..3 {
            let mut buffers = [column(0), column(1), vec![0xAA; expected.len()]];
            let starts = buffers.each_mut().map(|buffer| buffer.as_mut_ptr().wrapping_add(1));
            // SAFETY: each buffer has that many bytes between its guards.
            unsafe { kernel.apply(starts[0], starts[1], starts[target], expected.len() - 2) };
            assert_eq!(buffers[target], expected, "{op:?} on {count} of {datatype:?}");
        }
    }
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(|&left| values.iter().map(move |&right| (left, right)))
}

#[test]
fn integers_booleans_and_bytes() {
    for primitive in SIGNED.into_iter().chain(UNSIGNED).chain([Bool, Byte]) {
        let (size, unused) = (primitive.size(), 128 - 8 * primitive.size() as u32);
        let (all, top) = (u128::MAX >> unused, 1 << (127 - unused));
        let values = [0, 1, 2, 3, all, top, top - 1, all / 3, all / 7 * 5];
        // Flipping the top bit orders signed numbers as unsigned ones.
        let order = |value: &u128| if SIGNED.contains(&primitive) { value ^ top } else { *value };
        let ops = match primitive {
            Bool => &OPS[4..7],
            Byte => &OPS[7..10],
            _ => &OPS[..10],
        };
        for &op in ops.iter().chain(&OPS[12..]) {
            let result = |a: u128, b: u128| match op {
                Op::Max => std::cmp::max_by_key(a, b, order),
                Op::Min => std::cmp::min_by_key(a, b, order),
                Op::Sum => a.wrapping_add(b),
                Op::Prod => a.wrapping_mul(b),
                Op::LogicalAnd => (a != 0 && b != 0).into(),
                Op::LogicalOr => (a != 0 || b != 0).into(),
                Op::LogicalXor => ((a == 0) != (b == 0)).into(),
                Op::BitAnd => a & b,
                Op::BitOr => a | b,
                Op::BitXor => a ^ b,
                Op::Replace => b,
                _ => a,
            };
            let row =
                |(a, b)| [a, b, result(a, b)].map(|value| value.to_le_bytes()[..size].to_vec());
            check(op, &primitive.into(), &pairs(&values).map(row).collect::<Vec<_>>());
        }
    }
}

/// A number that the type holds exactly.
fn encode(primitive: Primitive, value: f64) -> Vec<u8> {
    fn widen<T: Float>(value: f64) -> Vec<u8>
    where
        ieee::Double: FloatConvert<T>,
    {
        let wide: T = ieee::Double::from_bits(value.to_bits().into()).convert(&mut false).value;
        wide.to_bits().to_le_bytes().into()
    }
    let value = if value.is_nan() { f64::NAN } else { value };
    match primitive {
        F16 => f16::from_f64(value).to_le_bytes().into(),
        F32 => (value as f32).to_le_bytes().into(),
        F64 => value.to_le_bytes().into(),
        LongDouble if cfg!(target_arch = "x86_64") => widen::<ieee::X87DoubleExtended>(value),
        F128 | LongDouble => widen::<ieee::Quad>(value),
        _ => (value as i64).to_le_bytes()[..primitive.size()].into(),
    }
}

#[test]
fn reals() {
    let values = [0.0, 1.0, -1.0, 2.5, -0.375, 17.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    for (primitive, op) in REALS.into_iter().flat_map(|it| OPS[..4].iter().map(move |&op| (it, op)))
    {
        let result = |a: f64, b: f64| match op {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Op::Max => a.max(b),
            Op::Min => a.min(b),
            Op::Sum => a + b,
            _ => a * b,
        };
        let row = |(a, b)| [a, b, result(a, b)].map(|value| encode(primitive, value));
        check(op, &primitive.into(), &pairs(&values).map(row).collect::<Vec<_>>());
    }
}

#[test]
fn wide_reals_keep_their_precision() {
    for primitive in [F128, LongDouble] {
        let is_x87 = primitive == LongDouble && cfg!(target_arch = "x86_64");
        let (one, tiny) =
            (encode(primitive, 1.0), encode(primitive, 0.5f64.powi(if is_x87 { 63 } else { 112 })));
        let mut next = one.clone();
        next[0] = 1;
        check(Op::Sum, &primitive.into(), &[[one.clone(), tiny, next.clone()]]);
        check(Op::Max, &primitive.into(), &[[one, next.clone(), next]]);
    }
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn binary128_follows_the_rounding_mode() {
    #[link(name = "m")]
    unsafe extern "C" {
        safe fn fesetround(direction: i32) -> i32;
    }
    let [nearest, upward, downward, toward_zero] = match cfg!(target_arch = "x86_64") {
        true => [0, 0x800, 0x400, 0xc00],
        false => [0, 1 << 22, 2 << 22, 3 << 22],
    };
    // The number that is `steps` representable values further from zero than `value`.
    let beyond = |value: f64, steps: u8| [&[steps], &encode(F128, value)[1..]].concat();
    let tiny = 0.5f64.powi(200);
    // For each mode, whether it rounds a positive and a negative number away from zero.
    for (mode, away) in
        [(nearest, [0, 0]), (upward, [1, 0]), (downward, [0, 1]), (toward_zero, [0, 0])]
    {
        for (sign, away) in [1.0, -1.0].into_iter().zip(away) {
            let sum = [beyond(sign, 0), encode(F128, sign * tiny), beyond(sign, away)];
            // (1 + e)(1 + e) is 1 + 2e, and a little more.
            let product = [beyond(sign, 1), beyond(1.0, 1), beyond(sign, 2 + away)];
            let complex_sum = sum.clone().map(|part| part.repeat(2));
            // (s + s t i)(1 - i) is (s + s t) + (s t - s) i, which is just nearer to zero than -s.
            let imaginary =
                match mode == nearest || mode == [downward, upward][usize::from(sign < 0.0)] {
                    true => beyond(-sign, 0),
                    false => {
                        let bits = u128::from_le_bytes(beyond(-sign, 0).try_into().unwrap());
                        (bits - 1).to_le_bytes().into()
                    }
                };
            let complex_product = [
                [&sum[0][..], &sum[1]].concat(),
                [encode(F128, 1.0), encode(F128, -1.0)].concat(),
                [&sum[2][..], &imaginary].concat(),
            ];
            assert_eq!(fesetround(mode), 0);
            check(Op::Sum, &F128.into(), &[sum]);
            check(Op::Prod, &F128.into(), &[product]);
            check(Op::Sum, &ComplexF128.into(), &[complex_sum]);
            check(Op::Prod, &ComplexF128.into(), &[complex_product]);
            fesetround(nearest);
        }
    }
}

#[test]
fn the_bits_of_a_nan_do_not_depend_on_the_operands() {
    let row =
        [0x7FC0_0001, 0xFFC0_0002, f32::NAN.to_bits()].map(|bits: u32| bits.to_le_bytes().to_vec());
    for op in [Op::Sum, Op::Prod] {
        check(op, &F32.into(), std::slice::from_ref(&row));
    }
}

#[test]
fn extremes_of_zeros_subnormals_and_nans_of_either_sign() {
    macro_rules! of {
        ($($type:ty: $primitive:ident),*) => {$(
            let signalling = <$type>::from_bits(<$type>::INFINITY.to_bits() + 1);
            let sizes = [0, 1, !0 >> 1].map(<$type>::from_bits).into_iter();
            let sizes = sizes.chain([<$type>::MAX, <$type>::INFINITY, signalling, <$type>::NAN]);
            let values: Vec<_> = sizes.flat_map(|size| [size, -size]).collect();
            for (op, wanted) in [(Op::Max, Greater), (Op::Min, Less)] {
                let one_nan = |(a, b): &($type, $type)| !a.is_nan() || !b.is_nan() || a.to_bits() == b.to_bits();
                let row = |(a, b): ($type, $type)| {
                    let wins = a.is_nan() || !b.is_nan() && a.total_cmp(&b) == wanted;
                    [a, b, if wins { a } else { b }].map(|value| value.to_le_bytes().to_vec())
                };
                check(op, &$primitive.into(), &pairs(&values).filter(one_nan).map(row).collect::<Vec<_>>());
            }
        )*};
    }
    of!(f16: F16, f32: F32, f64: F64);
}

#[test]
fn complex_numbers() {
    let values =
        [(1.0, 0.0), (0.5, 1.0), (2.5, -3.0), (-7.0, 0.25), (4.0, 6.0), (f64::INFINITY, 1.0)];
    for (complex, real) in COMPLEX.into_iter().zip(REALS) {
        for op in [Op::Sum, Op::Prod] {
            let row = |((a, b), (c, d)): ((f64, f64), (f64, f64))| {
                let result =
                    if op == Op::Sum { (a + c, b + d) } else { (a * c - b * d, a * d + b * c) };
                [(a, b), (c, d), result]
                    .map(|(re, im)| [encode(real, re), encode(real, im)].concat())
            };
            check(op, &complex.into(), &pairs(&values).map(row).collect::<Vec<_>>());
        }
    }
}

fn pair(value: Primitive, index: Primitive) -> Datatype {
    let offset = value.size().next_multiple_of(index.align()) as isize;
    Datatype::structure(&[1, 1], &[0, offset], &[value.into(), index.into()]).unwrap()
}

#[test]
fn value_index_pairs() {
    let values = [(-3.0, 5.0), (-3.0, -2.0), (0.0, 1.0), (4.0, 9.0), (4.0, 0.0), (100.0, 3.0)];
    let with_int = [F32, F64, I64, I32, I16, LongDouble].map(|value| (value, I32));
    for (value, index) in with_int.into_iter().chain([(F32, F32), (F64, F64)]) {
        for op in [Op::MinLoc, Op::MaxLoc] {
            let row = |(a, b): ((f64, f64), (f64, f64))| {
                let best = if op == Op::MinLoc { a.0.min(b.0) } else { a.0.max(b.0) };
                let place = [a, b]
                    .iter()
                    .filter(|it| it.0 == best)
                    .fold(f64::MAX, |least, it| least.min(it.1));
                [a, b, (best, place)].map(|it| [encode(value, it.0), encode(index, it.1)].concat())
            };
            check(op, &pair(value, index), &pairs(&values).map(row).collect::<Vec<_>>());
        }
    }
}

#[test]
fn only_what_the_standard_allows_has_a_kernel() {
    let allowed = |datatype: Datatype| -> Vec<Op> {
        OPS[..12].iter().copied().filter(|&op| Kernel::new(op, &datatype).is_some()).collect()
    };
    let groups: [(&[Primitive], &[Op]); 7] = [
        (&SIGNED, &OPS[..10]),
        (&UNSIGNED, &OPS[..10]),
        (&REALS, &OPS[..4]),
        (&COMPLEX, &OPS[2..4]),
        (&[Bool], &OPS[4..7]),
        (&[Byte], &OPS[7..10]),
        (&[WChar], &[]),
    ];
    for (primitives, ops) in groups {
        primitives
            .iter()
            .for_each(|&primitive| assert_eq!(allowed(primitive.into()), ops, "{primitive:?}"));
    }
    let column = Datatype::vector(3, 2, 5, &F64.into()).unwrap();
    let with_empty_member = [column, I8.into(), F64.into()];
    assert_eq!(
        allowed(Datatype::structure(&[1, 0, 2], &[0, 200, 300], &with_empty_member).unwrap()),
        OPS[..4]
    );
    assert_eq!(
        allowed(Datatype::structure(&[1, 1, 2], &[0, 200, 300], &with_empty_member).unwrap()),
        []
    );
    assert_eq!(allowed(Datatype::contiguous(4, &pair(F64, I32)).unwrap()), OPS[10..12]);
    let mixed = [pair(F64, I32), pair(I64, I32)];
    assert_eq!(allowed(Datatype::structure(&[1, 1], &[0, 16], &mixed).unwrap()), []);
}

#[test]
fn a_kernel_is_made_again_from_its_bits() {
    let basics = [&SIGNED[..], &UNSIGNED, &REALS, &COMPLEX, &[Byte]].concat();
    let pair = |&value: &Primitive| {
        Datatype::structure(&[1, 1], &[0, value.size() as isize], &[value.into(), I32.into()])
    };
    let pairs = [I16, I32, I64, F32, F64, LongDouble].iter().map(|value| pair(value).unwrap());
    let datatypes: Vec<_> = basics.into_iter().map(Datatype::from).chain(pairs).collect();
    let bytes = |step: usize| Vec::from_iter((0..960).map(|at| (at * step % 251) as u8));
    let (left, right) = (bytes(7), bytes(13));
    let behaviour = |kernel: Kernel| {
        let mut out = vec![0u8; left.len()];
        // SAFETY: all three are equally long.
        unsafe { kernel.apply(left.as_ptr(), right.as_ptr(), out.as_mut_ptr(), out.len()) };
        (kernel.op(), kernel.element_size(), kernel.to_bits(), out)
    };
    for op in OPS {
        for kernel in datatypes.iter().filter_map(|datatype| Kernel::new(op, datatype)) {
            assert_eq!(kernel.op(), op);
            assert_eq!(Kernel::from_bits(kernel.to_bits()).map(behaviour), Some(behaviour(kernel)));
        }
    }
    let sum = Kernel::new(Op::Sum, &F32.into()).unwrap().to_bits();
    for garbled in [sum | 0xff, sum | 0xff00, sum & 0xffff, sum & !0xff | Op::BitOr as u32] {
        assert!(Kernel::from_bits(garbled).is_none(), "{garbled:#x}");
    }
}

/// Only an optimised build has vector instructions, whose spare lanes are what this is about.
#[test]
fn no_instruction_set_raises_an_exception_that_the_operands_do_not_imply() {
    #[link(name = "m")]
    unsafe extern "C" {
        safe fn feclearexcept(which: i32) -> i32;
        safe fn fetestexcept(which: i32) -> i32;
    }
    // x86-64 keeps its flag for subnormal operands out of this.
    const ALL: i32 = if cfg!(target_arch = "x86_64") { 0x3d } else { 0x1f };
    macro_rules! cases {
        ($type:ty, $real:ident, $complex:ident) => {{
            // 64 of these overflow, as 49 + 16 would in a lane of the product below.
            let (unit, large) = (<$type>::powi(2.0, <$type>::MAX_EXP - 6), <$type>::MAX);
            let (nan, infinity) = (<$type>::NAN, <$type>::INFINITY);
            [
                (Op::Max, Primitive::$real, [nan, 1.0], [2.0, nan]),
                (Op::Min, Primitive::$real, [nan, -infinity], [nan, nan]),
                (Op::Sum, Primitive::$real, [large, infinity], [-large, 1.0]),
                (Op::Prod, Primitive::$real, [infinity, 0.0], [-2.0, large]),
                (Op::Sum, Primitive::$complex, [large, -large], [-large, large]),
                (Op::Prod, Primitive::$complex, [7.0 * unit, 4.0 * unit], [7.0, 4.0]),
            ]
            .map(|(op, primitive, left, right)| {
                (
                    op,
                    primitive,
                    [left, right].map(|pair| pair.map(<$type>::to_ne_bytes).concat().repeat(100)),
                )
            })
        }};
    }
    for (op, primitive, [left, right]) in
        [cases!(f32, F32, ComplexF32), cases!(f64, F64, ComplexF64)].concat()
    {
        for (kernel, count) in Kernel::variants(op, &primitive.into())
            .into_iter()
            .flat_map(|kernel| (1..100).map(move |count| (kernel, count)))
        {
            let mut out = vec![0; count * kernel.element_size()];
            feclearexcept(ALL);
            // SAFETY: the operands are longer than `out`.
            unsafe { kernel.apply(left.as_ptr(), right.as_ptr(), out.as_mut_ptr(), out.len()) };
            assert_eq!(fetestexcept(ALL), 0, "{op:?} of {count} {primitive:?}");
        }
    }
}
