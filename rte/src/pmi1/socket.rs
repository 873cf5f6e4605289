//! The socket that a launcher leaves open in each rank.

use std::env;
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{FileType, fstat};
use rustix::io::{Errno, FdFlags, fcntl_getfd, fcntl_setfd, retry_on_intr};
use rustix::net::{SendFlags, send};

use crate::environment::number;
use crate::{Error, wire};

/// Claims the socket that `PMI_FD` names, by marking it close-on-exec.
///
/// A rank's children inherit the variable but not the socket, and may have opened something else
/// under its number; so it is examined before anything is written to it.
pub(super) fn inherit() -> Result<UnixStream, Error> {
    let stale = || {
        Error::Environment(
            "PMI_FD does not name an unused connection to a launcher; \
             a program that a rank starts needs `env -u PMI_FD` or a launcher of its own"
                .into(),
        )
    };
    let raw = number(wire::FD).and_then(|n| RawFd::try_from(n).ok()).ok_or_else(stale)?;
    // SAFETY: `F_GETFD` takes any number and changes nothing.
    if unsafe { libc::fcntl(raw, libc::F_GETFD) } < 0 {
        return Err(stale());
    }
    // SAFETY: the descriptor is open, and the borrow ends with this function. It is never closed
    // here: that keeps its number from being reused while `PMI_FD` still names it.
    let fd = unsafe { BorrowedFd::borrow_raw(raw) };

    let examine = || -> Result<bool, Errno> {
        let status = fstat(fd)?;
        // The variable may be left over from an outer launcher, about another descriptor.
        let stamp = env::var(wire::SOCKET).unwrap_or_default();
        let inode = stamp.strip_prefix(&format!("{raw}:"));
        Ok(FileType::from_raw_mode(status.st_mode) == FileType::Socket
            && !fcntl_getfd(fd)?.contains(FdFlags::CLOEXEC)
            && inode.is_none_or(|inode| inode == status.st_ino.to_string()))
    };
    if examine() != Ok(true) {
        return Err(stale());
    }
    fcntl_setfd(fd, FdFlags::CLOEXEC).map_err(io::Error::from)?;
    let stream = UnixStream::from(fd.try_clone_to_owned()?);
    stream.set_nonblocking(false)?;
    Ok(stream)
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
