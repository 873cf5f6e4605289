//! MPI's predefined reductions, on packed elements.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod lanes;
mod loops;
mod operators;
mod real;
#[cfg(target_arch = "x86_64")]
mod x87;

use half::f16;

use self::lanes::Bits;
use self::loops::{Function, Instructions};
use self::operators::*;
use self::real::Quad;
#[cfg(not(target_arch = "x86_64"))]
use self::real::Quad as LongDouble;
#[cfg(target_arch = "x86_64")]
use self::x87::Extended as LongDouble;
use crate::element::Element;
use crate::{Datatype, Primitive};

/// A predefined operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The greater of two integers or reals; a NaN if there is one.
    Max,
    /// The lesser of two integers or reals; a NaN if there is one.
    Min,
    /// The sum. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Prod,
    /// 1 if both integers or booleans are non-zero, else 0.
    LogicalAnd,
    /// 1 if either is non-zero, else 0.
    LogicalOr,
    /// 1 if just one is non-zero, else 0.
    LogicalXor,
    /// The bits that both integers or bytes have.
    BitAnd,
    /// The bits that either has.
    BitOr,
    /// The bits that just one has.
    BitXor,
    /// Of two value-index pairs, that of the lesser value; on a tie, of the lesser index.
    MinLoc,
    /// Of two value-index pairs, that of the greater value; on a tie, of the lesser index.
    MaxLoc,
    /// The right operand. For one-sided operations, whose target is on the left.
    Replace,
    /// The left operand.
    NoOp,
}

/// One operation on one type of element, in the best instructions that this CPU has. All
/// instruction sets give the same bits.
///
/// ```
/// use ironrail_datatype::{Kernel, Op, Primitive};
///
/// let sum = Kernel::new(Op::Sum, &Primitive::I32.into()).unwrap();
/// let (left, mut right) = ([1, 2], [10, 20]);
/// let out = right.as_mut_ptr().cast::<u8>();
/// // SAFETY: both arrays have 8 bytes.
/// unsafe { sum.apply(left.as_ptr().cast(), out, out, 8) };
/// assert_eq!(right, [11, 22]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    function: Function,
    element_size: u16,
    rounds: bool,
    /// The operation and then the one or two basic types of an element, a byte each.
    bits: u32,
}

impl Op {
    const ALL: [Self; 14] = {
        use Op::*;
        [
            Max, Min, Sum, Prod, LogicalAnd, LogicalOr, LogicalXor, BitAnd, BitOr, BitXor, MinLoc,
            MaxLoc, Replace, NoOp,
        ]
    };
}

/// In place of the second type, if an element is not a pair.
const NO_INDEX: u8 = u8::MAX;

impl Kernel {
    /// `None` if MPI does not allow the operation on the type. A derived type counts as its
    /// elements, if they are all of one basic type or all one kind of value-index pair.
    #[inline]
    pub fn new(op: Op, datatype: &Datatype) -> Option<Self> {
        Self::using(Instructions::best(), op, datatype.0.element)
    }

    /// The kernel in each instruction set that this CPU has.
    pub fn variants(op: Op, datatype: &Datatype) -> Vec<Self> {
        Instructions::all().filter_map(|set| Self::using(set, op, datatype.0.element)).collect()
    }

    fn using(set: Instructions, op: Op, element: Element) -> Option<Self> {
        let pair_size = element.pair.map(|(value, index)| value.size() + index.size());
        let basic_size = element.basic.map(Primitive::size);
        let (function, element_size): (Function, _) = match op {
            Op::Replace => (loops::keep_right, basic_size.or(pair_size)?),
            Op::NoOp => (loops::keep_left, basic_size.or(pair_size)?),
            Op::MinLoc => (of_pair::<Min>(element.pair?)?, pair_size?),
            Op::MaxLoc => (of_pair::<Max>(element.pair?)?, pair_size?),
            _ => (of_basic(set, op, element.basic?)?, basic_size?),
        };
        let [value, index] = match element.basic.filter(|basic| basic.size() == element_size) {
            Some(basic) => [basic as u8, NO_INDEX],
            None => element.pair.map(|(value, index)| [value as u8, index as u8])?,
        };
        Some(Self {
            function,
            element_size: element_size as u16,
            rounds: matches!(op, Op::Sum | Op::Prod) && element.basic.is_some_and(is_floating),
            bits: u32::from_le_bytes([op as u8, value, index, 0]),
        })
    }

    /// Its operation.
    #[inline]
    pub fn op(&self) -> Op {
        Op::ALL[usize::from(self.bits as u8)]
    }

    /// Whether its results depend on the floating-point environment, and it may raise exceptions.
    #[inline(always)]
    pub fn rounds(&self) -> bool {
        self.rounds
    }

    /// A number below 2^24 from which another process can make the same kernel.
    pub fn to_bits(self) -> u32 {
        self.bits
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub fn from_bits(bits: u32) -> Option<Self> {
        let [op, value, index, _] = bits.to_le_bytes().map(usize::from);
        let value = *Primitive::ALL.get(value)?;
        let element = Primitive::ALL.get(index).map_or(Element::basic(value), |&index| Element {
            basic: None,
            pair: Some((value, index)),
        });
        Self::using(Instructions::best(), *Op::ALL.get(op)?, element)
    }

    /// The packed bytes of one element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element_size as usize
    }

    /// `out = left op right`, on the whole elements in `bytes`. Only a sum or a product of
    /// floating-point numbers raises exceptions, and only those of its operands.
    ///
    /// # Safety
    /// All three are valid for `bytes`, and `out` for writing. It either equals an operand or does
    /// not overlap it. None need be aligned.
    #[inline]
    pub unsafe fn apply(&self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise is passed on, and the CPU has the function's instructions.
        unsafe { (self.function)(left, right, out, bytes) }
    }
}

fn is_floating(primitive: Primitive) -> bool {
    use Primitive::*;
    matches!(
        primitive,
        F16 | F32
            | F64
            | F128
            | LongDouble
            | ComplexF16
            | ComplexF32
            | ComplexF64
            | ComplexF128
            | ComplexLongDouble
    )
}

fn of_basic(set: Instructions, op: Op, primitive: Primitive) -> Option<Function> {
    macro_rules! table {
        ($($($primitive:ident)|+ as $type:ty: $form:ident $($op:ident)+;)*) => {
            match (primitive, op) {
                $(($(Primitive::$primitive)|+, $(Op::$op)|+) => match op {
                    $(Op::$op => Some(set.$form::<$type, $op>()),)+
                    _ => None,
                },)*
                (Primitive::ComplexF32, Op::Prod) => Some(set.complex_products()[0]),
                (Primitive::ComplexF64, Op::Prod) => Some(set.complex_products()[1]),
                _ => None,
            }
        };
    }
    // Only comparisons tell signed integers from unsigned ones.
    table! {
        I8 as i8: vector Max Min;
        I16 as i16: vector Max Min;
        I32 as i32: vector Max Min;
        I64 as i64: vector Max Min;
        I128 as i128: scalar Max Min;
        U8 as u8: vector Max Min;
        U16 as u16: vector Max Min;
        U32 as u32: vector Max Min;
        U64 as u64: vector Max Min;
        U128 as u128: scalar Max Min;
        I8 | U8 as u8: vector Sum Prod;
        I8 | U8 | Bool as u8: vector LogicalAnd LogicalOr LogicalXor;
        I8 | U8 | Byte as u8: vector BitAnd BitOr BitXor;
        I16 | U16 as u16: vector Sum Prod LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor;
        I32 | U32 as u32: vector Sum Prod LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor;
        I64 | U64 as u64: vector Sum Prod LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor;
        I128 | U128 as u128: scalar Sum Prod LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor;
        F16 as Bits<i16>: scalar Max Min;
        F32 as Bits<i32>: vector Max Min;
        F64 as Bits<i64>: vector Max Min;
        F16 as f16: scalar Sum Prod;
        F32 as f32: full_lanes Sum Prod;
        F64 as f64: full_lanes Sum Prod;
        F128 as Quad: scalar Max Min Sum Prod;
        LongDouble as LongDouble: scalar Max Min Sum Prod;
        ComplexF16 as Complex<f16>: scalar Sum Prod;
        ComplexF32 as Complex<f32>: full_lanes Sum;
        ComplexF64 as Complex<f64>: full_lanes Sum;
        ComplexF128 as Complex<Quad>: scalar Sum Prod;
        ComplexLongDouble as Complex<LongDouble>: scalar Sum Prod;
    }
}

fn of_pair<E: Extreme>(pair: (Primitive, Primitive)) -> Option<Function> {
    use Primitive::{F32, F64, I16, I32, I64};
    Some(match pair {
        (I16, I32) => loops::scalar::<Pair<i16, i32>, Located<E>>,
        (I32, I32) => loops::scalar::<Pair<i32, i32>, Located<E>>,
        (I64, I32) => loops::scalar::<Pair<i64, i32>, Located<E>>,
        (F32, I32) => loops::scalar::<Pair<Bits<i32>, i32>, Located<E>>,
        (F64, I32) => loops::scalar::<Pair<Bits<i64>, i32>, Located<E>>,
        (Primitive::LongDouble, I32) => loops::scalar::<Pair<LongDouble, i32>, Located<E>>,
        (F32, F32) => loops::scalar::<Pair<Bits<i32>, Bits<i32>>, Located<E>>,
        (F64, F64) => loops::scalar::<Pair<Bits<i64>, Bits<i64>>, Located<E>>,
        _ => return None,
    })
}
