//! The predefined datatypes.

use std::sync::OnceLock;

use ironrail_datatype::{Datatype, Kernel, Op, Primitive};

/// A name, its handle, and one basic type or a pair of them.
type Row = (&'static str, usize, &'static [Primitive]);

macro_rules! predefined {
    ($($name:ident = $handle:literal: $($member:ident)+;)*) => {
        pub(crate) const PREDEFINED: &[Row] = &[$((stringify!($name), $handle, &[$(Primitive::$member),+])),*];
    };
}

predefined! {
    MPI_AINT = 0x201: I64;
    MPI_COUNT = 0x202: I64;
    MPI_OFFSET = 0x203: I64;
    MPI_PACKED = 0x207: Byte;
    MPI_SHORT = 0x208: I16;
    MPI_INT = 0x209: I32;
    MPI_LONG = 0x20a: I64;
    MPI_LONG_LONG = 0x20b: I64;
    MPI_LONG_LONG_INT = 0x20b: I64;
    MPI_UNSIGNED_SHORT = 0x20c: U16;
    MPI_UNSIGNED = 0x20d: U32;
    MPI_UNSIGNED_LONG = 0x20e: U64;
    MPI_UNSIGNED_LONG_LONG = 0x20f: U64;
    MPI_FLOAT = 0x210: F32;
    MPI_C_FLOAT_COMPLEX = 0x212: ComplexF32;
    MPI_C_COMPLEX = 0x212: ComplexF32;
    MPI_CXX_FLOAT_COMPLEX = 0x213: ComplexF32;
    MPI_DOUBLE = 0x214: F64;
    MPI_C_DOUBLE_COMPLEX = 0x216: ComplexF64;
    MPI_CXX_DOUBLE_COMPLEX = 0x217: ComplexF64;
    MPI_LOGICAL = 0x218: I32;
    MPI_INTEGER = 0x219: I32;
    MPI_REAL = 0x21a: F32;
    MPI_COMPLEX = 0x21b: ComplexF32;
    MPI_DOUBLE_PRECISION = 0x21c: F64;
    MPI_DOUBLE_COMPLEX = 0x21d: ComplexF64;
    MPI_CHARACTER = 0x21e: U8;
    MPI_LONG_DOUBLE = 0x220: LongDouble;
    MPI_C_LONG_DOUBLE_COMPLEX = 0x224: ComplexLongDouble;
    MPI_CXX_LONG_DOUBLE_COMPLEX = 0x225: ComplexLongDouble;
    MPI_FLOAT_INT = 0x228: F32 I32;
    MPI_DOUBLE_INT = 0x229: F64 I32;
    MPI_LONG_INT = 0x22a: I64 I32;
    MPI_2INT = 0x22b: I32 I32;
    MPI_SHORT_INT = 0x22c: I16 I32;
    MPI_LONG_DOUBLE_INT = 0x22d: LongDouble I32;
    MPI_2REAL = 0x230: F32 F32;
    MPI_2DOUBLE_PRECISION = 0x231: F64 F64;
    MPI_2INTEGER = 0x232: I32 I32;
    MPI_C_BOOL = 0x238: Bool;
    MPI_CXX_BOOL = 0x239: Bool;
    MPI_WCHAR = 0x23c: WChar;
    MPI_INT8_T = 0x240: I8;
    MPI_UINT8_T = 0x241: U8;
    MPI_CHAR = 0x243: I8;
    MPI_SIGNED_CHAR = 0x244: I8;
    MPI_UNSIGNED_CHAR = 0x245: U8;
    MPI_BYTE = 0x247: Byte;
    MPI_INT16_T = 0x248: I16;
    MPI_UINT16_T = 0x249: U16;
    MPI_INT32_T = 0x250: I32;
    MPI_UINT32_T = 0x251: U32;
    MPI_INT64_T = 0x258: I64;
    MPI_UINT64_T = 0x259: U64;
    MPI_LOGICAL1 = 0x2c0: I8;
    MPI_INTEGER1 = 0x2c1: I8;
    MPI_LOGICAL2 = 0x2c8: I16;
    MPI_INTEGER2 = 0x2c9: I16;
    MPI_REAL2 = 0x2ca: F16;
    MPI_LOGICAL4 = 0x2d0: I32;
    MPI_INTEGER4 = 0x2d1: I32;
    MPI_REAL4 = 0x2d2: F32;
    MPI_COMPLEX4 = 0x2d3: ComplexF16;
    MPI_LOGICAL8 = 0x2d8: I64;
    MPI_INTEGER8 = 0x2d9: I64;
    MPI_REAL8 = 0x2da: F64;
    MPI_COMPLEX8 = 0x2db: ComplexF32;
    MPI_LOGICAL16 = 0x2e0: I128;
    MPI_INTEGER16 = 0x2e1: I128;
    MPI_REAL16 = 0x2e2: F128;
    MPI_COMPLEX16 = 0x2e3: ComplexF64;
    MPI_COMPLEX32 = 0x2eb: ComplexF128;
}

/// All predefined handles lie in `FIRST..FIRST + SPAN`.
const FIRST: usize = 0x200;
const SPAN: usize = 0x100;

static BASIC_SIZES: [u8; SPAN] = {
    let mut sizes = [0; SPAN];
    let mut row = 0;
    while row < PREDEFINED.len() {
        if let (_, handle, [basic]) = PREDEFINED[row] {
            sizes[handle - FIRST] = basic.size() as u8;
        }
        row += 1;
    }
    sizes
};

/// The size of a basic type: all that a message of it needs.
#[inline(always)]
pub(crate) fn basic_size(handle: usize) -> Option<usize> {
    BASIC_SIZES.get(handle.wrapping_sub(FIRST)).filter(|&&size| size != 0).map(|&size| size.into())
}

/// The datatype of a predefined handle.
pub(crate) fn datatype(handle: usize) -> Option<&'static Datatype> {
    static MADE: [OnceLock<Option<Datatype>>; SPAN] = [const { OnceLock::new() }; SPAN];
    let make = || match *PREDEFINED.iter().find(|row| row.1 == handle)?.2 {
        [basic] => Some(Datatype::primitive(basic)),
        [value, index] => {
            let offset = value.size().next_multiple_of(index.align()) as isize;
            Datatype::structure(&[1, 1], &[0, offset], &[value, index].map(Datatype::primitive))
                .ok()
        }
        _ => None,
    };
    MADE.get(handle.wrapping_sub(FIRST))?.get_or_init(make).as_ref()
}

/// A predefined operation on a predefined datatype, if it is defined there.
#[inline(always)]
pub(crate) fn kernel(op: Op, handle: usize) -> Option<Kernel> {
    static MADE: [[OnceLock<Option<Kernel>>; 16]; SPAN] =
        [const { [const { OnceLock::new() }; 16] }; SPAN];
    *MADE
        .get(handle.wrapping_sub(FIRST))?
        .get(op as usize)?
        .get_or_init(|| Kernel::new(op, datatype(handle)?))
}
