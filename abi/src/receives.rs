//! Receives, probes, and the calls that both send and receive.

use std::ffi::c_int;

use ironrail_core::{Address, Buffer, Completion, Result};

use crate::arguments::{Destination, Out, Source};
use crate::call_error::CallResult;
use crate::completion::complete_one;
use crate::handles::{Comm, Datatype, Message, Request};
use crate::runtime::{running, runtime};
use crate::status::Status;

/// The fast path, in as few instructions as possible. Returns `None` for any other case, errors included.
#[inline(always)]
fn try_fast_receive(
    buf: Destination,
    count: impl Into<i64>,
    datatype: Datatype,
    from: Address,
) -> Option<Request> {
    let (base, len) = buf.contiguous_bytes(count.into(), datatype)?;
    // SAFETY: the standard requires the caller to leave the buffer alone until the receive completes.
    unsafe { running()?.try_irecv(from, base, len) }.map(Request::from)
}

/// Returns whether it found a message.
#[inline(always)]
fn probe(
    from: Address,
    block: bool,
    message: Option<Out<Message>>,
    status: Out<Status>,
) -> Result<bool> {
    let message = message.map(Out::place).transpose()?;
    let Some((handle, found)) = runtime()?.probe(from, block, message.is_some())? else {
        return Ok(false);
    };
    if let Some(message) = message {
        *message = handle.into();
    }
    if let Some(status) = status.optional(0) {
        status.store(found);
    }
    Ok(true)
}

fn imrecv(buffer: Buffer, message: Out<Message>) -> Result<ironrail_core::Request> {
    // SAFETY: the standard requires the caller to leave the buffer alone until the receive completes.
    message.place()?.update(|message| unsafe { runtime()?.imrecv(message, buffer) })
}

fn isendrecv(
    outgoing: Buffer,
    to: Address,
    incoming: Buffer,
    from: Address,
) -> Result<ironrail_core::Request> {
    // SAFETY: as in `imrecv`.
    unsafe { runtime()?.isendrecv(to, outgoing, from, incoming) }
}

fn sendrecv(
    outgoing: Buffer,
    to: Address,
    incoming: Buffer,
    from: Address,
    status: Out<Status>,
) -> CallResult {
    // SAFETY: the caller is in this call until both operations are complete.
    status.report(unsafe { runtime()?.sendrecv(to, outgoing, from, incoming) }?)
}

functions! {
    fn Recv, Recv_c(buf: Destination, count: Count, datatype: Datatype, source: c_int, tag: c_int, comm: Comm, status: Out<Status>) on comm {
        // SAFETY: the caller is in this call until the receive is complete.
        status.report(unsafe { runtime()?.recv(comm.at(source, tag), buf.buffer(count, datatype)?) }?)
    }
    fn Irecv, Irecv_c(buf: Destination, count: Count, datatype: Datatype, source: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm
    first { request.try_fill(#[inline(always)] || try_fast_receive(buf, count, datatype, comm.at(source, tag))) } {
        // SAFETY: the standard requires the caller to leave the buffer alone until the receive completes.
        request.start(|| unsafe { runtime()?.irecv(comm.at(source, tag), buf.buffer(count, datatype)?) })
    }
    fn Recv_init, Recv_init_c(buf: Destination, count: Count, datatype: Datatype, source: c_int, tag: c_int, comm: Comm, request: Out<Request>) on comm {
        request.start(|| runtime()?.persistent(comm.at(source, tag), buf.buffer(count, datatype)?, None))
    }

    fn Probe(source: c_int, tag: c_int, comm: Comm, status: Out<Status>) on comm {
        Ok(probe(comm.at(source, tag), true, None, status).map(drop)?)
    }
    fn Iprobe(source: c_int, tag: c_int, comm: Comm, flag: Out<c_int>, status: Out<Status>) on comm {
        flag.fill(|| probe(comm.at(source, tag), false, None, status).map(c_int::from))
    }
    fn Mprobe(source: c_int, tag: c_int, comm: Comm, message: Out<Message>, status: Out<Status>) on comm {
        Ok(probe(comm.at(source, tag), true, Some(message), status).map(drop)?)
    }
    fn Improbe(source: c_int, tag: c_int, comm: Comm, flag: Out<c_int>, message: Out<Message>, status: Out<Status>) on comm {
        flag.fill(|| probe(comm.at(source, tag), false, Some(message), status).map(c_int::from))
    }
    fn Mrecv, Mrecv_c(buf: Destination, count: Count, datatype: Datatype, message: Out<Message>, status: Out<Status>) {
        complete_one(Completion::Wait, &mut imrecv(buf.buffer(count, datatype)?, message)?, &mut 0, status)
    }
    fn Imrecv, Imrecv_c(buf: Destination, count: Count, datatype: Datatype, message: Out<Message>, request: Out<Request>) {
        request.start(|| imrecv(buf.buffer(count, datatype)?, message))
    }

    fn Sendrecv, Sendrecv_c(
        sendbuf: Source, sendcount: Count, sendtype: Datatype, dest: c_int, sendtag: c_int,
        recvbuf: Destination, recvcount: Count, recvtype: Datatype, source: c_int, recvtag: c_int,
        comm: Comm, status: Out<Status>,
    ) on comm {
        let (outgoing, incoming) = (sendbuf.buffer(sendcount, sendtype)?, recvbuf.buffer(recvcount, recvtype)?);
        sendrecv(outgoing, comm.at(dest, sendtag), incoming, comm.at(source, recvtag), status)
    }
    fn Isendrecv, Isendrecv_c(
        sendbuf: Source, sendcount: Count, sendtype: Datatype, dest: c_int, sendtag: c_int,
        recvbuf: Destination, recvcount: Count, recvtype: Datatype, source: c_int, recvtag: c_int,
        comm: Comm, request: Out<Request>,
    ) on comm {
        let (outgoing, incoming) = (sendbuf.buffer(sendcount, sendtype)?, recvbuf.buffer(recvcount, recvtype)?);
        request.start(|| isendrecv(outgoing, comm.at(dest, sendtag), incoming, comm.at(source, recvtag)))
    }
    fn Sendrecv_replace, Sendrecv_replace_c(
        buf: Destination, count: Count, datatype: Datatype, dest: c_int, sendtag: c_int,
        source: c_int, recvtag: c_int, comm: Comm, status: Out<Status>,
    ) on comm {
        let buffer = buf.buffer(count, datatype)?;
        // SAFETY: the caller is in this call.
        let copy = unsafe { buffer.to_vec() };
        sendrecv(Buffer::bytes(copy.as_ptr(), copy.len()), comm.at(dest, sendtag), buffer, comm.at(source, recvtag), status)
    }
    fn Isendrecv_replace, Isendrecv_replace_c(
        buf: Destination, count: Count, datatype: Datatype, dest: c_int, sendtag: c_int,
        source: c_int, recvtag: c_int, comm: Comm, request: Out<Request>,
    ) on comm {
        let buffer = buf.buffer(count, datatype)?;
        request.start(|| isendrecv(buffer.clone(), comm.at(dest, sendtag), buffer, comm.at(source, recvtag)))
    }
}
