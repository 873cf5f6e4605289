//! Sends in every mode and form.

use std::ffi::c_int;

use ironrail_core::{Address, Mode, Request};

use crate::arguments::{Out, Source};
use crate::environment::{running, runtime};
use crate::errors::Outcome;
use crate::handles::{Comm, Datatype};

/// The usual case in as few instructions as it can be. Anything else, errors included, is false.
#[inline(always)]
fn sent_at_once(buf: Source, count: impl Into<i64>, datatype: Datatype, to: Address) -> bool {
    buf.has_bytes(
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
) -> Outcome {
    // SAFETY: the standard has the caller leave the buffer alone until the send completes.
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
) -> Outcome {
    // SAFETY: as in `send`.
    request.fill(|| unsafe { runtime()?.isend(to, buf.buffer(count, datatype)?, mode) })
}

fn prepare(
    mode: Mode,
    buf: Source,
    count: impl Into<i64>,
    datatype: Datatype,
    to: Address,
    request: Out<Request>,
) -> Outcome {
    request.fill(|| runtime()?.persistent(to, buf.buffer(count, datatype)?, Some(mode)))
}

functions! {
    fn Send, Send_c(buf: Source, count: Count, datatype: Datatype, dest: c_int, tag: c_int, comm: Comm) on comm
    first { sent_at_once(buf, count, datatype, comm.at(dest, tag)) } {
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
    first { request.try_fill(#[inline(always)] || sent_at_once(buf, count, datatype, comm.at(dest, tag)).then_some(Request::SENT)) } {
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
