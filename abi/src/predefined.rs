//! The predefined datatypes.

use std::sync::OnceLock;

use ironrail_datatype::{Datatype as Type, Kernel, Op, Primitive};

use crate::abis::current::{self, Bits};
use crate::abis::{ABI, Abi};
use crate::handles::{Handle, handles};

/// A row is one of `handles!`, and then a basic type or a pair of them.
macro_rules! predefined {
    ($($name:ident = $number:literal, $mpich:literal, $symbol:ident, $index:literal: $($member:ident)*;)*) => {
        handles! { Datatype(Bits, MPI_DATATYPE_NULL, 512) { $($name = $number, $mpich, $symbol, $index;)* } }

        pub(crate) const MEMBERS: &[(usize, &[Primitive])] = &[$(($number, &[$(Primitive::$member),*])),*];
    };
}

predefined! {
    MPI_DATATYPE_NULL = 0x200, 0x0c000000, ompi_mpi_datatype_null, 0:;
    MPI_AINT = 0x201, 0x4c000843, ompi_mpi_aint, 66: I64;
    MPI_COUNT = 0x202, 0x4c000845, ompi_mpi_count, 72: I64;
    MPI_OFFSET = 0x203, 0x4c000844, ompi_mpi_offset, 67: I64;
    MPI_PACKED = 0x207, 0x4c00010f, ompi_mpi_packed, 2: Byte;
    MPI_SHORT = 0x208, 0x4c000203, ompi_mpi_short, 37: I16;
    MPI_INT = 0x209, 0x4c000405, ompi_mpi_int, 39: I32;
    MPI_LONG = 0x20a, 0x4c000807, ompi_mpi_long, 41: I64;
    MPI_LONG_LONG_INT = 0x20b, 0x4c000809, ompi_mpi_long_long_int, 43: I64;
    MPI_UNSIGNED_SHORT = 0x20c, 0x4c000204, ompi_mpi_unsigned_short, 38: U16;
    MPI_UNSIGNED = 0x20d, 0x4c000406, ompi_mpi_unsigned, 40: U32;
    MPI_UNSIGNED_LONG = 0x20e, 0x4c000808, ompi_mpi_unsigned_long, 42: U64;
    MPI_UNSIGNED_LONG_LONG = 0x20f, 0x4c000819, ompi_mpi_unsigned_long_long, 44: U64;
    MPI_FLOAT = 0x210, 0x4c00040a, ompi_mpi_float, 45: F32;
    MPI_C_COMPLEX = 0x212, 0x4c000840, ompi_mpi_c_float_complex, 69: ComplexF32;
    MPI_CXX_FLOAT_COMPLEX = 0x213, 0x4c000834, ompi_mpi_cxx_cplex, 55: ComplexF32;
    MPI_DOUBLE = 0x214, 0x4c00080b, ompi_mpi_double, 46: F64;
    MPI_C_DOUBLE_COMPLEX = 0x216, 0x4c001041, ompi_mpi_c_double_complex, 70: ComplexF64;
    MPI_CXX_DOUBLE_COMPLEX = 0x217, 0x4c001035, ompi_mpi_cxx_dblcplex, 56: ComplexF64;
    MPI_LOGICAL = 0x218, 0x4c00041d, ompi_mpi_logical, 6: I32;
    MPI_INTEGER = 0x219, 0x4c00041b, ompi_mpi_integer, 7: I32;
    MPI_REAL = 0x21a, 0x4c00041c, ompi_mpi_real, 13: F32;
    MPI_COMPLEX = 0x21b, 0x4c00081e, ompi_mpi_cplex, 18: ComplexF32;
    MPI_DOUBLE_PRECISION = 0x21c, 0x4c00081f, ompi_mpi_dblprec, 17: F64;
    MPI_DOUBLE_COMPLEX = 0x21d, 0x4c001022, ompi_mpi_dblcplex, 22: ComplexF64;
    MPI_CHARACTER = 0x21e, 0x4c00011a, ompi_mpi_character, 5: U8;
    MPI_LONG_DOUBLE = 0x220, 0x4c00100c, ompi_mpi_long_double, 47: LongDouble;
    MPI_C_LONG_DOUBLE_COMPLEX = 0x224, 0x4c002042, ompi_mpi_c_long_double_complex, 71: ComplexLongDouble;
    MPI_CXX_LONG_DOUBLE_COMPLEX = 0x225, 0x4c002036, ompi_mpi_cxx_ldblcplex, 57: ComplexLongDouble;
    MPI_FLOAT_INT = 0x228, 0x8c000000, ompi_mpi_float_int, 48: F32 I32;
    MPI_DOUBLE_INT = 0x229, 0x8c000001, ompi_mpi_double_int, 49: F64 I32;
    MPI_LONG_INT = 0x22a, 0x8c000002, ompi_mpi_long_int, 51: I64 I32;
    MPI_2INT = 0x22b, 0x4c000816, ompi_mpi_2int, 52: I32 I32;
    MPI_SHORT_INT = 0x22c, 0x8c000003, ompi_mpi_short_int, 53: I16 I32;
    MPI_LONG_DOUBLE_INT = 0x22d, 0x8c000004, ompi_mpi_longdbl_int, 50: LongDouble I32;
    MPI_2REAL = 0x230, 0x4c000821, ompi_mpi_2real, 23: F32 F32;
    MPI_2DOUBLE_PRECISION = 0x231, 0x4c001023, ompi_mpi_2dblprec, 24: F64 F64;
    MPI_2INTEGER = 0x232, 0x4c000820, ompi_mpi_2integer, 25: I32 I32;
    MPI_C_BOOL = 0x238, 0x4c00013f, ompi_mpi_c_bool, 68: Bool;
    MPI_CXX_BOOL = 0x239, 0x4c000133, ompi_mpi_cxx_bool, 54: Bool;
    MPI_WCHAR = 0x23c, 0x4c00040e, ompi_mpi_wchar, 33: WChar;
    MPI_INT8_T = 0x240, 0x4c000137, ompi_mpi_int8_t, 58: I8;
    MPI_UINT8_T = 0x241, 0x4c00013b, ompi_mpi_uint8_t, 59: U8;
    MPI_CHAR = 0x243, 0x4c000101, ompi_mpi_char, 34: I8;
    MPI_SIGNED_CHAR = 0x244, 0x4c000118, ompi_mpi_signed_char, 36: I8;
    MPI_UNSIGNED_CHAR = 0x245, 0x4c000102, ompi_mpi_unsigned_char, 35: U8;
    MPI_BYTE = 0x247, 0x4c00010d, ompi_mpi_byte, 1: Byte;
    MPI_INT16_T = 0x248, 0x4c000238, ompi_mpi_int16_t, 60: I16;
    MPI_UINT16_T = 0x249, 0x4c00023c, ompi_mpi_uint16_t, 61: U16;
    MPI_INT32_T = 0x250, 0x4c000439, ompi_mpi_int32_t, 62: I32;
    MPI_UINT32_T = 0x251, 0x4c00043d, ompi_mpi_uint32_t, 63: U32;
    MPI_INT64_T = 0x258, 0x4c00083a, ompi_mpi_int64_t, 64: I64;
    MPI_UINT64_T = 0x259, 0x4c00083e, ompi_mpi_uint64_t, 65: U64;
    MPI_LOGICAL1 = 0x2c0, 0x4c000147, ompi_mpi_logical1, 29: I8;
    MPI_INTEGER1 = 0x2c1, 0x4c00012d, ompi_mpi_integer1, 8: I8;
    MPI_LOGICAL2 = 0x2c8, 0x4c000248, ompi_mpi_logical2, 30: I16;
    MPI_INTEGER2 = 0x2c9, 0x4c00022f, ompi_mpi_integer2, 9: I16;
    MPI_REAL2 = 0x2ca, 0x4c000226, ompi_mpi_real2, 28: F16;
    MPI_LOGICAL4 = 0x2d0, 0x4c000449, ompi_mpi_logical4, 31: I32;
    MPI_INTEGER4 = 0x2d1, 0x4c000430, ompi_mpi_integer4, 10: I32;
    MPI_REAL4 = 0x2d2, 0x4c000427, ompi_mpi_real4, 14: F32;
    MPI_COMPLEX4 = 0x2d3, 0x4c00042e, ompi_mpi_complex4, 73: ComplexF16;
    MPI_LOGICAL8 = 0x2d8, 0x4c00084a, ompi_mpi_logical8, 32: I64;
    MPI_INTEGER8 = 0x2d9, 0x4c000831, ompi_mpi_integer8, 11: I64;
    MPI_REAL8 = 0x2da, 0x4c000829, ompi_mpi_real8, 15: F64;
    MPI_COMPLEX8 = 0x2db, 0x4c000828, ompi_mpi_complex8, 19: ComplexF32;
    MPI_LOGICAL16 = 0x2e0, 0x4c00104b, ompi_mpi_logical16, 77: I128;
    MPI_INTEGER16 = 0x2e1, 0x4c001032, ompi_mpi_integer16, 12: I128;
    MPI_REAL16 = 0x2e2, 0x4c00102b, ompi_mpi_real16, 16: F128;
    MPI_COMPLEX16 = 0x2e3, 0x4c00102a, ompi_mpi_complex16, 20: ComplexF64;
    MPI_COMPLEX32 = 0x2eb, 0x4c00202c, ompi_mpi_complex32, 21: ComplexF128;
    // The standard ABI lacks the rest. Where MPICH does too, a row has its null handle.
    MPI_LB = 0x2f0, 0x4c000010, ompi_mpi_lb, 4:;
    MPI_UB = 0x2f1, 0x4c000011, ompi_mpi_ub, 3:;
    MPI_2COMPLEX = 0x2f2, 0x0c000000, ompi_mpi_2cplex, 26: ComplexF32 ComplexF32;
    MPI_2DOUBLE_COMPLEX = 0x2f3, 0x0c000000, ompi_mpi_2dblcplex, 27: ComplexF64 ComplexF64;
    MPIX_C_FLOAT16 = 0x2f4, 0x4c000246, ompi_mpi_short_float, 74: F16;
    MPIX_C_SHORT_FLOAT_COMPLEX = 0x2f5, 0x0c000000, ompi_mpi_c_short_float_complex, 75: ComplexF16;
    MPIX_CXX_SHORT_FLOAT_COMPLEX = 0x2f6, 0x0c000000, ompi_mpi_cxx_sfltcplex, 76: ComplexF16;
}

/// Whether an ABI has the predefined handle with this number.
pub(crate) const fn exists(number: usize, abi: Abi) -> bool {
    number < MPI_LB || !matches!(abi, Abi::Standard)
}

/// The numbers of all predefined datatypes lie in `FIRST..FIRST + SPAN`.
const FIRST: usize = 0x200;
const SPAN: usize = 0x100;

static BASIC_SIZES: [u8; SPAN] = {
    let mut sizes = [0; SPAN];
    let mut row = 0;
    while row < MEMBERS.len() {
        if let (handle, [basic]) = MEMBERS[row]
            && exists(handle, ABI)
        {
            sizes[handle - FIRST] = basic.size() as u8;
        }
        row += 1;
    }
    sizes
};

/// The size of a basic type: all that a message of it needs.
#[inline(always)]
pub(crate) fn basic_size(datatype: Datatype) -> Option<usize> {
    Some(current::basic_size(datatype.bits())).filter(|&size| size != 0)
}

/// The same by number, or 0 for any other type.
#[inline(always)]
pub(crate) const fn size_by_number(number: usize) -> usize {
    let index = number.wrapping_sub(FIRST);
    if index < SPAN { BASIC_SIZES[index] as usize } else { 0 }
}

/// The datatype of a predefined handle.
pub(crate) fn datatype(handle: usize) -> Option<&'static Type> {
    static MADE: [OnceLock<Option<Type>>; SPAN] = [const { OnceLock::new() }; SPAN];
    let make = || match *MEMBERS.iter().find(|row| row.0 == handle && exists(handle, ABI))?.1 {
        [] if handle != MPI_DATATYPE_NULL => Type::contiguous(0, &Primitive::Byte.into()).ok(),
        [basic] => Some(Type::primitive(basic)),
        [value, index] => {
            let offset = value.size().next_multiple_of(index.align()) as isize;
            Type::structure(&[1, 1], &[0, offset], &[value, index].map(Type::primitive)).ok()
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
