//! Open MPI's ABI. A predefined handle is the address of an exported object, and in Fortran a small index.
//!
//! The loader may move those objects into the program, so their addresses are known only at run time. No handle is
//! ever followed, since one that a call ignores may be anything.

use std::cmp::Reverse;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicUsize};

use super::Abi;
pub(crate) use super::foreign::check_process;
use super::foreign::{Address, NO_NUMBER, duplicate, search};
use crate::arguments::Out;
use crate::constants::MPI_SUCCESS;
use crate::handles::{Datatype, Handle};
use crate::predefined::size_by_number;

pub(crate) const ABI: Abi = Abi::OpenMpi;

pub(crate) type Bits = usize;

/// Set in the handle of an object that the program has made, and in no address of a predefined one.
const MARK: usize = 1 << 63;

/// The predefined datatypes, in a hash table with open addressing. An address of 0 is free.
struct Types {
    addresses: [AtomicUsize; 256],
    numbers: [AtomicU16; 256],
    sizes: [AtomicU8; 256],
}

static TYPES: Types = Types {
    addresses: [const { AtomicUsize::new(0) }; _],
    numbers: [const { AtomicU16::new(0) }; _],
    sizes: [const { AtomicU8::new(0) }; _],
};

/// The slot that has an address, or else the free one where it belongs.
#[inline(always)]
fn slot_of(address: usize) -> Result<usize, usize> {
    /// Neighbouring objects fill neighbouring slots, and this leads past them all.
    const STEP: usize = 85;
    let mut slot = address / 512 % 256;
    loop {
        let found = TYPES.addresses[slot].load(Relaxed);
        if found == address {
            return Ok(slot);
        }
        std::hint::cold_path();
        if found == 0 {
            return Err(slot);
        }
        slot = (slot + STEP) % 256;
    }
}

/// The loader calls it once it has placed the objects, and before any code that links to us.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn index_types() {
        // Those that were moved into the program are in use, and get the first choice.
        let mut rows: Vec<_> = Datatype::PREDEFINED.iter().collect();
        rows.sort_by_key(|row| Reverse(row.object.addr().abs_diff((&raw const TYPES).addr())));
        for row in rows {
            let (Ok(slot) | Err(slot)) = slot_of(row.object.addr());
            TYPES.addresses[slot].store(row.object.addr(), Relaxed);
            TYPES.numbers[slot].store(row.number as u16, Relaxed);
            TYPES.sizes[slot].store(size_by_number(row.number) as u8, Relaxed);
        }
    }
    index_types
};

/// 0 for any other type.
#[inline(always)]
pub(crate) fn basic_size(bits: usize) -> usize {
    slot_of(bits).map_or(0, |slot| TYPES.sizes[slot].load(Relaxed).into())
}

#[inline(always)]
pub(crate) fn decode<H: Handle>(bits: usize) -> usize {
    if !H::IS_DATATYPE && bits == H::PREDEFINED[0].object.addr() {
        H::PREDEFINED[0].number
    } else if bits & MARK != 0 {
        bits as u32 as usize
    } else if H::IS_DATATYPE {
        slot_of(bits).map_or(NO_NUMBER, |slot| TYPES.numbers[slot].load(Relaxed).into())
    } else {
        search::<H>(|row| row.object.addr() == bits).unwrap_or(NO_NUMBER)
    }
}

#[inline(always)]
pub(crate) fn encode<H: Handle>(number: usize) -> usize {
    let found = H::PREDEFINED.iter().find_map(|row| (row.number == number).then_some(row.object));
    found.map_or(number | MARK, |object| object.addr())
}

/// An object that the program has made has a number above every index.
pub(crate) fn to_integer<H: Handle>(handle: H) -> c_int {
    let number = handle.number();
    let row = H::PREDEFINED.iter().find(|row| row.number == number);
    row.map_or(number as c_int, |row| row.index.into())
}

#[inline(always)]
pub(crate) fn from_integer<H: Handle>(integer: c_int) -> H {
    let by_index = &const {
        let (mut objects, mut at) = ([std::ptr::null(); 80], 0);
        while at < H::PREDEFINED.len() {
            objects[H::PREDEFINED[at].index as usize] = H::PREDEFINED[at].object;
            at += 1;
        }
        objects
    };
    let number = integer as u32 as usize;
    H::from_bits(by_index.get(number).map_or(number | MARK, |object| object.addr()))
}

pub(crate) fn is_dup_fn(address: usize) -> bool {
    [OMPI_C_MPI_DUP_FN, OMPI_C_MPI_COMM_DUP_FN, OMPI_C_MPI_TYPE_DUP_FN, OMPI_C_MPI_WIN_DUP_FN]
        .iter()
        .any(|&function| function as usize == address)
}

/// Fortran's statuses are aligned as integers.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(crate) struct Status {
    pub(crate) source: c_int,
    pub(crate) tag: c_int,
    pub(crate) error: c_int,
    cancelled: c_int,
    bytes: usize,
}

impl Status {
    #[inline(always)]
    pub(crate) fn hidden(self) -> (usize, bool) {
        (self.bytes, self.cancelled != 0)
    }

    #[inline(always)]
    pub(crate) fn set_hidden(&mut self, bytes: usize, is_cancelled: bool) {
        (self.bytes, self.cancelled) = (bytes, is_cancelled.into());
    }
}

fn copy_nothing(_: usize, _: Out<usize>, flag: Out<c_int>) -> ironrail_core::Result<()> {
    flag.set(0)
}

copy_functions!(duplicate: OMPI_C_MPI_DUP_FN OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_WIN_DUP_FN);
copy_functions! { copy_nothing:
    OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_WIN_NULL_COPY_FN
}

macro_rules! delete_functions {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_object: usize, _key: c_int, _value: usize, _state: usize) -> c_int {
            MPI_SUCCESS
        }
    )*};
}

delete_functions! {
    OMPI_C_MPI_NULL_DELETE_FN OMPI_C_MPI_COMM_NULL_DELETE_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN OMPI_C_MPI_WIN_NULL_DELETE_FN
}

common_blocks! {
    mpi_fortran_argv_null_ mpi_fortran_argvs_null_ mpi_fortran_bottom_ mpi_fortran_errcodes_ignore_
    mpi_fortran_in_place_ mpi_fortran_status_ignore_ mpi_fortran_statuses_ignore_ mpi_fortran_unweighted_
    mpi_fortran_weights_empty_
}

addresses! {
    MPI_F_STATUS_IGNORE = (&raw const mpi_fortran_status_ignore_).cast();
    MPI_F_STATUSES_IGNORE = (&raw const mpi_fortran_statuses_ignore_).cast();
    MPI_F08_STATUS_IGNORE = (&raw const mpi_fortran_status_ignore_).cast();
    MPI_F08_STATUSES_IGNORE = (&raw const mpi_fortran_statuses_ignore_).cast();
}

absent_devices!(Query_cuda_support Query_rocm_support);

lacking!("OMPI_": Affinity_str);
lacking!("MPI_": Session_set_info);

macro_rules! cxx_bindings {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            eprintln!("ironrail: the program uses MPI's C++ bindings, which MPI 3 removed; call the C functions");
            crate::runtime::abort(1)
        }
    )*};
}

// Up to version 4, `mpi.h` makes every C++ program import these, whether or not it uses the bindings.
cxx_bindings! {
    _ZN3MPI3Win4FreeEv _ZN3MPI4CommC2Ev _ZN3MPI8Datatype4FreeEv ompi_mpi_cxx_op_intercept ompi_op_set_cxx_callback
}
