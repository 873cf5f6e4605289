//! `MPI_Init`, `MPI_Finalize`, the timers, and inquiries about the library.

use std::ffi::{c_char, c_int};

use ironrail_core::{Error, ErrorClass, Result, Runtime};
use ironrail_datatype::FloatMode;

use crate::abis::ABI;
use crate::arguments::Out;
use crate::constants::*;
use crate::errors::raise;
use crate::handles::{Comm, Handle, MPI_COMM_SELF};
use crate::life_cycle::{self, started, this_thread};
use crate::runtime::{abort, die, running, runtime};

/// Every level costs the same, so each is granted as asked.
fn init(level: c_int) -> Result<c_int> {
    crate::abis::current::check_process()?;
    if ![MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE]
        .contains(&level)
    {
        return Err(Error::new(
            ErrorClass::Arg,
            format_args!("{level} is not one of the MPI_THREAD_ levels"),
        ));
    }
    life_cycle::init(level).map(|()| level)
}

fn read_clock(
    clock: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int,
) -> libc::timespec {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both clock calls only write the value above.
    unsafe { clock(libc::CLOCK_MONOTONIC, &mut time) };
    time
}

/// Rounds in integers, so that not even the exception for an inexact result is raised.
fn seconds(time: libc::timespec) -> f64 {
    let fraction = ((time.tv_nsec as u64) << 32) / 1_000_000_000;
    let ticks = (time.tv_sec as u64) << 32 | fraction;
    let excess = (u64::BITS - f64::MANTISSA_DIGITS).saturating_sub(ticks.leading_zeros());
    (ticks >> excess << excess) as i64 as f64 / (1u64 << 32) as f64
}

fn library() -> String {
    let abi = ABI.pick(["", ", libmpi.so.12", ", libmpi.so.40"]);
    format!("Ironrail {}{abi}", env!("CARGO_PKG_VERSION"))
}

functions! {
    fn Init(argc: Out<c_int>, argv: Out<Out<Out<c_char>>>) {
        Ok(init(MPI_THREAD_SINGLE).map(drop)?)
    }
    fn Init_thread(argc: Out<c_int>, argv: Out<Out<Out<c_char>>>, required: c_int, provided: Out<c_int>) {
        provided.fill(|| init(required))
    }
    fn Abort(comm: Comm, errorcode: c_int) {
        if comm.number() == MPI_COMM_SELF && running().is_some_and(|runtime| runtime.survives_deaths()) {
            die(errorcode)
        }
        abort(errorcode)
    }
    fn Initialized(flag: Out<c_int>) {
        flag.set(life_cycle::is_initialized().into())
    }
    fn Finalized(flag: Out<c_int>) {
        flag.set(life_cycle::is_finalized().into())
    }
    fn Query_thread(provided: Out<c_int>) {
        provided.set(started()?.0)
    }
    fn Is_thread_main(flag: Out<c_int>) {
        flag.set((started()?.1 == this_thread()).into())
    }
    fn Comm_rank(comm: Comm, rank: Out<c_int>) on comm {
        rank.set(runtime()?.rank_and_size(comm.id())?.0 as c_int)
    }
    fn Comm_size(comm: Comm, size: Out<c_int>) on comm {
        size.set(runtime()?.rank_and_size(comm.id())?.1 as c_int)
    }
    fn Pcontrol(level: c_int) {
        // The call is for profilers to intercept.
        Ok(())
    }
    fn Get_version(version: Out<c_int>, subversion: Out<c_int>) {
        version.set(MPI_VERSION).and(subversion.set(MPI_SUBVERSION))
    }
    fn Abi_get_version(abi_major: Out<c_int>, abi_minor: Out<c_int>) {
        abi_major.set(MPI_ABI_VERSION).and(abi_minor.set(MPI_ABI_SUBVERSION))
    }
    fn Get_library_version(version: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| version.text(library(), MPI_MAX_LIBRARY_VERSION_STRING))
    }
    fn Get_processor_name(name: Out<c_char>, resultlen: Out<c_int>) {
        resultlen.fill(|| name.text(ironrail_rte::host_name(), MPI_MAX_PROCESSOR_NAME))
    }
}

values! {
    fn Finalize() -> c_int {
        let code = |ended: Result<()>| ended.err().map(|error| raise("MPI_Finalize", None, error.into()));
        // A callback's error needs its handler, which is gone afterwards, and must not strand the peers.
        let runtime = running().filter(|_| !life_cycle::is_finalized());
        let first = code(runtime.map_or(Ok(()), Runtime::delete_predefined_attributes));
        first.or(code(life_cycle::finalize())).unwrap_or(MPI_SUCCESS)
    }
    fn Wtime() -> f64 {
        seconds(read_clock(libc::clock_gettime))
    }
    fn Wtick() -> f64 {
        let step = read_clock(libc::clock_getres);
        FloatMode::current().run_quietly(|| step.tv_sec as f64 + step.tv_nsec as f64 * 1e-9)
    }
}
