//! The socket that a launcher leaves open in each rank.

use std::env;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{FileType, fstat};
use rustix::io::{FdFlags, fcntl_getfd, fcntl_setfd, retry_on_intr};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, SocketAddrUnix,
    SocketFlags, SocketType, bind, connect, recvmsg, send, socket_with,
};

use crate::environment::number;
use crate::inspection::is_own;
use crate::{Error, wire};

/// Claims the socket that `PMI_FD` names or, if a wrapper has closed that, gets it from our launcher again.
///
/// A rank's children inherit the variables, and must not take its place. So it binds a name that only one process can
/// hold, and marks the socket close-on-exec.
pub(super) fn inherit() -> Result<UnixStream, Error> {
    static HELD: Mutex<Option<OwnedFd>> = Mutex::new(None);
    let claim = env::var(wire::CLAIM).ok().and_then(|name| Some((bind_claim(&name)?, name)));
    let fd = inherited().or_else(|| claim.as_ref().and_then(|(socket, name)| fetch(socket, name)));
    let stream = UnixStream::from(fd.ok_or_else(|| {
        Error::Environment(
            "PMI_FD does not name an unused connection to a launcher; \
             a program that a rank starts needs `env -u PMI_FD` or a launcher of its own"
                .into(),
        )
    })?);
    *HELD.lock().unwrap_or_else(PoisonError::into_inner) = claim.map(|claim| claim.0);
    stream.set_nonblocking(false)?;
    Ok(stream)
}

fn bind_claim(name: &str) -> Option<OwnedFd> {
    let socket =
        socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None).ok()?;
    bind(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes()).ok()?).ok().map(|()| socket)
}

fn fetch(claim: &OwnedFd, name: &str) -> Option<OwnedFd> {
    let keeper = SocketAddrUnix::new_abstract_name(name.rsplit_once('/')?.0.as_bytes()).ok()?;
    retry_on_intr(|| connect(claim, &keeper)).ok().filter(|()| is_own(claim))?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, mut byte) = (RecvAncillaryBuffer::new(&mut space), [0]);
    retry_on_intr(|| {
        recvmsg(claim, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::CMSG_CLOEXEC)
    })
    .ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    }
}

/// The process may have opened something else under that number, so it is examined before anything is written to it.
fn inherited() -> Option<OwnedFd> {
    let raw = RawFd::try_from(number(wire::FD)?).ok()?;
    // SAFETY: `F_GETFD` takes any number and changes nothing.
    if unsafe { libc::fcntl(raw, libc::F_GETFD) } < 0 {
        return None;
    }
    // SAFETY: the descriptor is open, and the borrow ends with this function. It is never closed
    // here: that keeps its number from being reused while `PMI_FD` still names it.
    let fd = unsafe { BorrowedFd::borrow_raw(raw) };
    let status = fstat(fd).ok()?;
    // The variable may be left over from an outer launcher, about another descriptor.
    let stamp = env::var(wire::SOCKET).unwrap_or_default();
    let inode = stamp.strip_prefix(&format!("{raw}:"));
    let is_unused = FileType::from_raw_mode(status.st_mode) == FileType::Socket
        && !fcntl_getfd(fd).ok()?.contains(FdFlags::CLOEXEC)
        && inode.is_none_or(|inode| inode == status.st_ino.to_string());
    is_unused.then(|| fcntl_setfd(fd, FdFlags::CLOEXEC))?.ok()?;
    fd.try_clone_to_owned().ok()
}

/// Sends a line without risking `SIGPIPE`, whose handling belongs to the application.
pub(super) fn send_line(stream: &UnixStream, line: &str) -> io::Result<()> {
    let line = format!("{line}\n");
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        rest = &rest[retry_on_intr(|| send(stream, rest, SendFlags::NOSIGNAL))?..];
    }
    Ok(())
}
