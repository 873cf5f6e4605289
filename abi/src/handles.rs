//! The handle types, and their predefined values.
//!
//! Each ABI has its own bits for a handle. This crate works with the handle's *number*, which is its value in the
//! standard ABI, and a constant such as `MPI_COMM_WORLD` is that number.

use std::ffi::c_int;

use ironrail_core::{Address, CommId};

use crate::abis::current::{self, Bits};
use crate::arguments::Out;
use crate::call_error::CallResult;
pub(crate) use crate::predefined::{Datatype, MPI_DATATYPE_NULL};
use crate::ranks;

/// A predefined handle.
#[allow(dead_code, reason = "an ABI needs only its own columns")]
pub(crate) struct Predefined {
    pub(crate) name: &'static str,
    pub(crate) number: usize,
    pub(crate) in_mpich: u32,
    /// The symbol whose address is the handle in Open MPI.
    pub(crate) symbol: &'static str,
    #[cfg(abi = "openmpi")]
    pub(crate) object: *const u8,
    /// The handle in Open MPI's Fortran.
    pub(crate) index: u8,
}

pub(crate) trait Handle: Copy + PartialEq {
    const NULL: usize;
    /// The commonest first.
    const PREDEFINED: &[Predefined];
    /// Whether there are too many of them to search.
    #[allow(dead_code, reason = "the standard ABI never searches")]
    const IS_DATATYPE: bool = Self::NULL == MPI_DATATYPE_NULL;

    /// What C holds.
    fn bits(self) -> usize;
    fn from_bits(bits: usize) -> Self;

    /// Any bits will do. Those that are no handle give a number that names nothing.
    #[inline(always)]
    fn number(self) -> usize {
        current::decode::<Self>(self.bits())
    }

    #[inline(always)]
    fn of(number: usize) -> Self {
        Self::from_bits(current::encode::<Self>(number))
    }

    #[inline(always)]
    fn null() -> Self {
        Self::of(Self::NULL)
    }

    #[inline(always)]
    fn is_null(self) -> bool {
        self == Self::null()
    }

    /// Fortran's handle.
    #[inline(always)]
    fn integer(self) -> c_int {
        current::to_integer(self)
    }

    #[inline(always)]
    fn from_integer(integer: c_int) -> Self {
        current::from_integer(integer)
    }
}

/// The language of a callback, which decides what a handle is for it.
#[derive(Clone, Copy)]
pub(crate) enum Language {
    C,
    Fortran,
}

impl Language {
    /// The handle, widened. The machines are little-endian, so a pointer to this is one to a narrower handle too.
    pub(crate) fn handle<H: Handle>(self, number: usize) -> usize {
        const { assert!(cfg!(target_endian = "little")) };
        match self {
            Self::C => H::of(number).bits(),
            Self::Fortran => H::of(number).integer() as u32 as usize,
        }
    }
}

/// A type has its C type, its null handle, and the size of Open MPI's objects, which programs make copies of. A row has
/// a handle's value in the standard ABI and in MPICH's, and Open MPI's symbol and Fortran handle.
macro_rules! handles {
    ($($type:ident($bits:ty, $null:ident, $size:literal) {
        $($name:ident = $number:literal, $mpich:literal, $symbol:ident, $index:literal;)*
    })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub(crate) struct $type($bits);

        $(
            #[allow(dead_code, reason = "some are for the header alone")]
            pub(crate) const $name: usize = $number;

            #[cfg(abi = "openmpi")]
            #[unsafe(no_mangle)]
            static mut $symbol: [u64; $size / 8] = [0; _];
        )*

        impl crate::handles::Handle for $type {
            const NULL: usize = $null;
            const PREDEFINED: &[crate::handles::Predefined] = &[$(crate::handles::Predefined {
                name: stringify!($name),
                number: $number,
                in_mpich: $mpich,
                symbol: stringify!($symbol),
                #[cfg(abi = "openmpi")]
                object: (&raw const $symbol).cast(),
                index: $index,
            }),*];

            #[inline(always)]
            fn bits(self) -> usize {
                self.0 as _
            }

            #[inline(always)]
            fn from_bits(bits: usize) -> Self {
                Self(bits as _)
            }
        }

        #[cfg(test)]
        impl crate::prototype::CType for $type {
            fn spelling() -> String {
                concat!("MPI_", stringify!($type), " ").into()
            }
        }
    )*};
}
pub(crate) use handles;

handles! {
    Comm(Bits, MPI_COMM_NULL, 512) {
        MPI_COMM_WORLD = 0x101, 0x44000000, ompi_mpi_comm_world, 0;
        MPI_COMM_SELF = 0x102, 0x44000001, ompi_mpi_comm_self, 1;
        MPI_COMM_NULL = 0x100, 0x04000000, ompi_mpi_comm_null, 2;
    }
    Errhandler(Bits, MPI_ERRHANDLER_NULL, 1024) {
        MPI_ERRHANDLER_NULL = 0x140, 0x14000000, ompi_mpi_errhandler_null, 0;
        MPI_ERRORS_ARE_FATAL = 0x141, 0x54000000, ompi_mpi_errors_are_fatal, 1;
        MPI_ERRORS_ABORT = 0x142, 0x54000003, ompi_mpi_errors_abort, 3;
        MPI_ERRORS_RETURN = 0x143, 0x54000001, ompi_mpi_errors_return, 2;
    }
    File(usize, MPI_FILE_NULL, 1536) {
        MPI_FILE_NULL = 0x118, 0x00000000, ompi_mpi_file_null, 0;
    }
    Group(Bits, MPI_GROUP_NULL, 256) {
        MPI_GROUP_NULL = 0x108, 0x08000000, ompi_mpi_group_null, 0;
        MPI_GROUP_EMPTY = 0x109, 0x48000000, ompi_mpi_group_empty, 1;
    }
    Info(Bits, MPI_INFO_NULL, 256) {
        MPI_INFO_NULL = 0x130, 0x1c000000, ompi_mpi_info_null, 0;
        MPI_INFO_ENV = 0x131, 0x5c000001, ompi_mpi_info_env, 1;
    }
    Message(Bits, MPI_MESSAGE_NULL, 256) {
        MPI_MESSAGE_NULL = 0x128, 0x2c000000, ompi_message_null, 0;
        MPI_MESSAGE_NO_PROC = 0x129, 0x6c000000, ompi_message_no_proc, 1;
    }
    Op(Bits, MPI_OP_NULL, 2048) {
        MPI_SUM = 0x21, 0x58000003, ompi_mpi_op_sum, 3;
        MPI_MIN = 0x22, 0x58000002, ompi_mpi_op_min, 2;
        MPI_MAX = 0x23, 0x58000001, ompi_mpi_op_max, 1;
        MPI_PROD = 0x24, 0x58000004, ompi_mpi_op_prod, 4;
        MPI_BAND = 0x28, 0x58000006, ompi_mpi_op_band, 6;
        MPI_BOR = 0x29, 0x58000008, ompi_mpi_op_bor, 8;
        MPI_BXOR = 0x2a, 0x5800000a, ompi_mpi_op_bxor, 10;
        MPI_LAND = 0x30, 0x58000005, ompi_mpi_op_land, 5;
        MPI_LOR = 0x31, 0x58000007, ompi_mpi_op_lor, 7;
        MPI_LXOR = 0x32, 0x58000009, ompi_mpi_op_lxor, 9;
        MPI_MINLOC = 0x38, 0x5800000b, ompi_mpi_op_minloc, 12;
        MPI_MAXLOC = 0x39, 0x5800000c, ompi_mpi_op_maxloc, 11;
        MPI_REPLACE = 0x3c, 0x5800000d, ompi_mpi_op_replace, 13;
        MPI_NO_OP = 0x3d, 0x5800000e, ompi_mpi_op_no_op, 14;
        MPI_OP_NULL = 0x20, 0x18000000, ompi_mpi_op_null, 0;
    }
    Request(Bits, MPI_REQUEST_NULL, 256) {
        MPI_REQUEST_NULL = 0x180, 0x2c000000, ompi_request_null, 0;
    }
    Session(Bits, MPI_SESSION_NULL, 512) {
        MPI_SESSION_NULL = 0x120, 0x38000000, ompi_mpi_instance_null, 0;
    }
    Win(Bits, MPI_WIN_NULL, 512) {
        MPI_WIN_NULL = 0x110, 0x20000000, ompi_mpi_win_null, 0;
    }
}

impl<H: Handle> Out<H> {
    /// Stores the null handle.
    pub(crate) fn clear(self) -> CallResult {
        self.set(H::null())
    }
}

impl From<CommId> for Comm {
    fn from(id: CommId) -> Self {
        Self::of(id.0 as usize + MPI_COMM_WORLD)
    }
}

impl Comm {
    #[inline(always)]
    pub(crate) fn id(self) -> CommId {
        CommId(self.number().wrapping_sub(MPI_COMM_WORLD) as u32)
    }

    #[inline(always)]
    pub(crate) fn at(self, rank: c_int, tag: c_int) -> Address {
        self.at_ordinary(ranks::rank_in(rank), ranks::tag_in(tag))
    }

    /// For a fast path that takes no negative rank or tag.
    #[inline(always)]
    pub(crate) fn at_ordinary(self, rank: c_int, tag: c_int) -> Address {
        Address { comm: self.id(), rank, tag }
    }
}
