//! Sends in every mode and form.

use std::ffi::c_int;

use ironrail_core::{Address, Mode};

use crate::arguments::{Out, Source};
use crate::call_error::CallResult;
use crate::handles::{Comm, Datatype, Request};
use crate::runtime::{running, runtime};

/// The fast path, in as few instructions as possible. Returns false for any other case, errors included.
#[inline(always)]
fn try_fast_send(buf: Source, count: impl Into<i64>, datatype: Datatype, to: Address) -> bool {
    buf.with_bytes(
        count,
        datatype,
        #[inline(always)]
        |bytes| match running() {
            Some(runtime) => runtime.try_send(to, bytes),
            None => false,
        },
    )
}

#[inline(never)]
fn send(
    mode: Mode,
    buf: Source,
    count: impl Into<i64>,
    datatype: Datatype,
    to: Address,
) -> CallResult {
    // SAFETY: the standard requires the caller to leave the buffer alone until the send completes.
    Ok(unsafe { runtime()?.send(to, buf.buffer(count, datatype)?, mode) }?)
}

#[inline(never)]
fn isend(
    mode: Mode,
    buf: Source,
    count: impl Into<i64>,
    datatype: Datatype,
    to: Address,
    request: Out<Request>,
) -> CallResult {
    // SAFETY: as in `send`.
    request.start(|| unsafe { runtime()?.isend(to, buf.buffer(count, datatype)?, mode) })
}

fn prepare(
    mode: Mode,
    buf: Source,
    count: impl Into<i64>,
    datatype: Datatype,
    to: Address,
    request: Out<Request>,
) -> CallResult {
    request.start(|| runtime()?.persistent(to, buf.buffer(count, datatype)?, Some(mode)))
}

functions! {
    fn Send, Send_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm) on comm
    first { try_fast_send(buf, count, datatype, comm.at_ordinary(dest, tag)) } {
        send(Mode::Standard, buf, count, datatype, comm.at(dest, tag))
    }
    fn Ssend, Ssend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm) on comm {
        send(Mode::Synchronous, buf, count, datatype, comm.at(dest, tag))
    }
    fn Bsend, Bsend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm) on comm {
        send(Mode::Buffered, buf, count, datatype, comm.at(dest, tag))
    }
    fn Rsend, Rsend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm) on comm {
        send(Mode::Ready, buf, count, datatype, comm.at(dest, tag))
    }

    fn Isend, Isend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm
    first { request.try_fill(#[inline(always)] || try_fast_send(buf, count, datatype, comm.at_ordinary(dest, tag)).then_some(ironrail_core::Request::SENT.into())) } {
        isend(Mode::Standard, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Issend, Issend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        isend(Mode::Synchronous, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Ibsend, Ibsend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        isend(Mode::Buffered, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Irsend, Irsend_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        isend(Mode::Ready, buf, count, datatype, comm.at(dest, tag), request)
    }

    fn Send_init, Send_init_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        prepare(Mode::Standard, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Ssend_init, Ssend_init_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        prepare(Mode::Synchronous, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Bsend_init, Bsend_init_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        prepare(Mode::Buffered, buf, count, datatype, comm.at(dest, tag), request)
    }
    fn Rsend_init, Rsend_init_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        prepare(Mode::Ready, buf, count, datatype, comm.at(dest, tag), request)
    }
}
