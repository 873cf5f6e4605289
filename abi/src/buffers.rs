//! The buffers for buffered sends, and memory from `MPI_Alloc_mem`.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironrail_core::{BufferOwner, Error, ErrorClass};

use crate::abis;
use crate::arguments::{Destination, Out, non_negative};
use crate::call_error::{CallError, CallResult};
use crate::constants::{MPI_ERR_BASE, MPI_ERR_INFO_VALUE, MPI_ERR_NO_MEM};
use crate::handles::{Comm, Info, Request, Session};
use crate::info::hints;
use crate::runtime::runtime;
use crate::status::or_undefined;

/// `MPI_BUFFER_AUTOMATIC`, which lifts the limit on buffered sends.
const AUTOMATIC: usize = abis::address(abis::BUFFER_AUTOMATIC);
/// A cache line: every transport is fastest with buffers that are aligned to one.
const ALIGNMENT: usize = 64;

fn of_comm(comm: Comm) -> Result<BufferOwner, CallError> {
    runtime()?.rank_and_size(comm.id())?;
    Ok(BufferOwner::Comm(comm.id()))
}

fn attach(owner: BufferOwner, buffer: Destination, size: impl Into<i64>) -> CallResult {
    let size = match buffer.address() {
        AUTOMATIC => usize::MAX,
        _ => non_negative(size, ErrorClass::Arg, "size")?,
    };
    if buffer.address() == 0 && size > 0 {
        let cause = "the buffer is null, but its size is not 0";
        return Err(Error::new(ErrorClass::Buffer, cause).into());
    }
    Ok(runtime()?.attach_buffer(owner, buffer.address(), size)?)
}

fn detach<N: TryFrom<usize> + From<i32>>(
    owner: BufferOwner,
    buffer_addr: Out<c_void>,
    size: Out<N>,
) -> CallResult {
    buffer_addr.as_pointer().place().and(size.place())?;
    let (address, attached) = runtime()?.detach_buffer(owner).unwrap_or_default();
    *size.place()? = or_undefined(Some(if address == AUTOMATIC { 0 } else { attached }));
    buffer_addr.as_pointer().set(address)
}

fn flush(owner: BufferOwner) -> CallResult {
    runtime()?.flush_buffer(owner);
    Ok(())
}

fn start_flush(owner: BufferOwner, request: Out<Request>) -> CallResult {
    request.start(|| Ok(runtime()?.start_flush(owner)))
}

/// The addresses that `MPI_Alloc_mem` has given out.
fn allocations() -> MutexGuard<'static, BTreeSet<usize>> {
    static LIVE: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn alignment(info: Info) -> Result<usize, CallError> {
    let hints = hints(info)?;
    let Some(text) = hints.get(c"mpi_minimum_memory_alignment") else {
        return Ok(ALIGNMENT);
    };
    let asked = text.to_string_lossy().trim().parse::<usize>().ok();
    asked.filter(|asked| asked.is_power_of_two()).map(|asked| asked.max(ALIGNMENT)).ok_or_else(
        || {
            let cause =
                format_args!("mpi_minimum_memory_alignment is {text:?}, not a power of two");
            CallError::new(MPI_ERR_INFO_VALUE, cause)
        },
    )
}

functions! {
    fn Buffer_attach, Buffer_attach_c(buffer: Destination, size: Count) {
        attach(BufferOwner::Process, buffer, size)
    }
    fn Buffer_detach, Buffer_detach_c(buffer_addr: Out<c_void>, size: Out<Count>) {
        detach(BufferOwner::Process, buffer_addr, size)
    }
    fn Buffer_flush() {
        flush(BufferOwner::Process)
    }
    fn Buffer_iflush(request: Out<Request>) {
        start_flush(BufferOwner::Process, request)
    }
    fn Comm_attach_buffer, Comm_attach_buffer_c(comm: Comm, buffer: Destination, size: Count) on comm {
        attach(of_comm(comm)?, buffer, size)
    }
    fn Comm_detach_buffer, Comm_detach_buffer_c(comm: Comm, buffer_addr: Out<c_void>, size: Out<Count>) on comm {
        detach(of_comm(comm)?, buffer_addr, size)
    }
    fn Comm_flush_buffer(comm: Comm) on comm {
        flush(of_comm(comm)?)
    }
    fn Comm_iflush_buffer(comm: Comm, request: Out<Request>) on comm {
        start_flush(of_comm(comm)?, request)
    }
    fn Session_attach_buffer, Session_attach_buffer_c(session: Session, buffer: Destination, size: Count) on session {
        attach(session.owner()?, buffer, size)
    }
    fn Session_detach_buffer, Session_detach_buffer_c(session: Session, buffer_addr: Out<c_void>, size: Out<Count>) on session {
        detach(session.owner()?, buffer_addr, size)
    }
    fn Session_flush_buffer(session: Session) on session {
        flush(session.owner()?)
    }
    fn Session_iflush_buffer(session: Session, request: Out<Request>) on session {
        start_flush(session.owner()?, request)
    }

    fn Alloc_mem(size: isize, info: Info, baseptr: Out<c_void>) {
        let (size, alignment) = (non_negative(size as i64, ErrorClass::Arg, "size")?, alignment(info)?);
        let (place, mut base) = (baseptr.as_pointer().place()?, ptr::null_mut());
        // SAFETY: the call only writes `base`.
        if unsafe { libc::posix_memalign(&mut base, alignment, size.max(1)) } != 0 {
            return Err(CallError::new(MPI_ERR_NO_MEM, format_args!("cannot allocate {size} bytes")));
        }
        *place = base as usize;
        allocations().insert(*place);
        Ok(())
    }
    fn Free_mem(base: Destination) {
        if base.address() != 0 && !allocations().remove(&base.address()) {
            return Err(CallError::new(MPI_ERR_BASE, "the memory is freed, or is not from MPI_Alloc_mem"));
        }
        // SAFETY: it is null, or was allocated above and has just left the set.
        unsafe { libc::free(base.address() as *mut c_void) };
        Ok(())
    }
}
