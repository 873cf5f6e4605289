//! MPICH's ABI, which MVAPICH, Intel MPI and Cray MPICH share. A handle is an `int`, and the same in Fortran.

use std::ffi::c_int;

pub(crate) use super::foreign::check_process;
use super::foreign::{Address, NO_NUMBER, duplicate, search};
use super::{Abi, address};
use crate::arguments::Out;
use crate::handles::{Datatype, Handle, Predefined};
use crate::predefined::size_by_number;

pub(crate) const ABI: Abi = Abi::Mpich;

pub(crate) type Bits = u32;

/// Turns the number of an object that the program has made into negative bits that no predefined handle has.
const MARK: u32 = 0x9000_0000;

/// A basic datatype's bits, number and size, by its lowest byte.
static BASIC_TYPES: [(u32, u16, u8); 256] = {
    let (mut types, mut at) = ([(0, 0, 0); 256], 0);
    while at < Datatype::PREDEFINED.len() {
        let Predefined { in_mpich, number, .. } = Datatype::PREDEFINED[at];
        if in_mpich >> 24 == 0x4c {
            types[in_mpich as u8 as usize] =
                (in_mpich, number as u16, size_by_number(number) as u8);
        }
        at += 1;
    }
    types
};

/// 0 for any other type.
#[inline(always)]
pub(crate) fn basic_size(bits: usize) -> usize {
    let (basic, _, size) = BASIC_TYPES[bits as u8 as usize];
    if basic == bits as u32 { size.into() } else { 0 }
}

#[inline(always)]
pub(crate) fn decode<H: Handle>(bits: usize) -> usize {
    let bits = bits as u32;
    if H::IS_DATATYPE {
        let (basic, number, _) = BASIC_TYPES[bits as u8 as usize];
        if basic == bits {
            return number.into();
        } else if bits >> 28 == MARK >> 28 {
            return (bits ^ MARK) as usize;
        }
    } else if (bits as i32) < 0 {
        return (bits ^ MARK) as usize;
    }
    search::<H>(|row| row.in_mpich == bits).unwrap_or(NO_NUMBER)
}

#[inline(always)]
pub(crate) fn encode<H: Handle>(number: usize) -> usize {
    let found = H::PREDEFINED.iter().find_map(|row| (row.number == number).then_some(row.in_mpich));
    found.unwrap_or(number as u32 ^ MARK) as usize
}

#[inline(always)]
pub(crate) fn to_integer(handle: impl Handle) -> c_int {
    handle.bits() as c_int
}

#[inline(always)]
pub(crate) fn from_integer<H: Handle>(integer: c_int) -> H {
    H::from_bits(integer as u32 as usize)
}

pub(crate) fn is_dup_fn(address: usize) -> bool {
    address == MPIR_Dup_fn as *const () as usize
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Status {
    low_bytes: u32,
    /// The rest of the length, above a bit that says whether the operation was cancelled.
    high_bytes: u32,
    pub(crate) source: c_int,
    pub(crate) tag: c_int,
    pub(crate) error: c_int,
}

impl Status {
    #[inline(always)]
    pub(crate) fn hidden(self) -> (usize, bool) {
        ((self.high_bytes as usize >> 1) << 32 | self.low_bytes as usize, self.high_bytes & 1 != 0)
    }

    #[inline(always)]
    pub(crate) fn set_hidden(&mut self, bytes: usize, is_cancelled: bool) {
        self.low_bytes = bytes as u32;
        self.high_bytes = ((bytes >> 32) as u32) << 1 | u32::from(is_cancelled);
    }
}

copy_functions!(duplicate: MPIR_Dup_fn);

common_blocks!(mpipriv1_ mpipriv2_ mpiprivc_ mpifcmb5_ mpifcmb9_ mpifcmba_);

addresses! {
    MPI_UNWEIGHTED = address(super::UNWEIGHTED) as _;
    MPI_WEIGHTS_EMPTY = address(super::WEIGHTS_EMPTY) as _;
    MPI_T_PVAR_ALL_HANDLES = address(super::PVAR_ALL_HANDLES) as _;
    // It follows `MPI_BOTTOM` and `MPI_IN_PLACE` in their block.
    MPI_F_STATUS_IGNORE = (&raw const mpipriv1_).cast::<c_int>().wrapping_add(2);
    MPI_F_STATUSES_IGNORE = (&raw const mpipriv2_).cast();
    MPI_F08_STATUS_IGNORE = (&raw const mpipriv1_).cast::<c_int>().wrapping_add(2);
    MPI_F08_STATUSES_IGNORE = (&raw const mpipriv2_).cast();
}

absent_devices!(Query_cuda_support Query_hip_support Query_ze_support);

functions! {
    prefix "MPIX_";
    fn GPU_query_support(gpu_type: c_int, is_supported: Out<c_int>) {
        is_supported.set(0)
    }
}

lacking! { "MPIX_":
    Allreduce_enqueue Allreduce_enqueue_c Async_get_state Async_spawn Async_start Comm_create_errhandler_x
    Comm_get_stream Comm_test_threadcomm Delete_error_class Delete_error_code Delete_error_string
    File_create_errhandler_x Grequest_class_allocate Grequest_class_create Grequest_start Info_set_hex Irecv_enqueue
    Irecv_enqueue_c Isend_enqueue Isend_enqueue_c Op_create_x Recv_enqueue Recv_enqueue_c Request_is_complete
    Send_enqueue Send_enqueue_c Session_create_errhandler_x Start_progress_thread Stop_progress_thread
    Stream_comm_create Stream_comm_create_multiplex Stream_create Stream_free Stream_irecv Stream_irecv_c Stream_isend
    Stream_isend_c Stream_progress Stream_recv Stream_recv_c Stream_send Stream_send_c Threadcomm_finish
    Threadcomm_free Threadcomm_init Threadcomm_start Type_iov Type_iov_len Wait_enqueue Waitall_enqueue
    Win_create_errhandler_x
}
