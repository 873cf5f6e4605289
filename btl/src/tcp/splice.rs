//! Sends long data without copying it: its pages go into a pipe, and from there to the socket.
//!
//! The kernel reads them until the peer has the data. That is safe for puts and gets, whose memory is
//! lent until then anyway.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::io::Errno;
use rustix::pipe::{self, PipeFlags, SpliceFlags};
use socket2::Socket;

use crate::signals::without_sigpipe;
use crate::{kernel_copy_is_slow, valgrind};

/// A smaller pipe is no faster than copying, and a larger one takes more of the user's quota.
const PIPE_SIZE: usize = 256 << 10;

/// A module's one pipe, which serves one connection at a time. The others copy meanwhile.
#[derive(Clone)]
pub(super) struct Splicer {
    /// The shortest data that it takes; 0 for none.
    least: usize,
    /// The outer `None` is for a pipe that has not been needed yet.
    spare: Arc<Mutex<Option<Option<Pipe>>>>,
}

pub(super) struct Pipe {
    read_end: OwnedFd,
    write_end: OwnedFd,
    held: usize,
}

impl Splicer {
    pub(super) fn new(least: usize) -> Self {
        Self { least, spare: Arc::default() }
    }

    /// On one host, the receiver copies straight from the source.
    pub(super) fn suits(&self, source: usize, destination: u64, len: usize) -> bool {
        (1..=len).contains(&self.least) && !kernel_copy_is_slow(source as u64, destination)
    }

    pub(super) fn take(&self) -> Option<Pipe> {
        let open = || {
            let (read_end, write_end) =
                pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
            pipe::fcntl_setpipe_size(&write_end, PIPE_SIZE).ok()?;
            Some(Pipe { read_end, write_end, held: 0 })
        };
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(open).take()
    }

    pub(super) fn give_back(&self, pipe: Pipe) {
        *self.spare.lock().unwrap_or_else(PoisonError::into_inner) = Some(Some(pipe));
    }

    /// Has the next [`take`](Self::take) make a new pipe, in place of one that was dropped with data in it.
    pub(super) fn replace_pipe(&self) {
        *self.spare.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Pipe {
    pub(super) fn is_empty(&self) -> bool {
        self.held == 0
    }

    /// Takes what fits of some memory, and says how much that is: none if its pages cannot be lent.
    pub(super) fn fill(&mut self, address: usize, len: usize) -> usize {
        let pages = libc::iovec { iov_base: address as *mut _, iov_len: len };
        // SAFETY: into a pipe, the call only reads, and the kernel checks the range.
        let taken = valgrind::unchecked(|| unsafe {
            libc::vmsplice(self.write_end.as_raw_fd(), &pages, 1, libc::SPLICE_F_NONBLOCK)
        });
        self.held += taken.max(0) as usize;
        taken.max(0) as usize
    }

    /// Passes on what the socket takes. Returns whether that was anything, or `None` if the system
    /// refuses the call.
    pub(super) fn drain(&mut self, socket: &Socket) -> io::Result<Option<bool>> {
        let splice =
            || pipe::splice(&self.read_end, None, socket, None, self.held, SpliceFlags::NONBLOCK);
        let moved = match without_sigpipe(splice, self.held) {
            Err(Errno::AGAIN | Errno::INTR) => 0,
            Err(Errno::PERM | Errno::ACCESS | Errno::NOSYS | Errno::INVAL) => return Ok(None),
            moved => moved?,
        };
        self.held -= moved;
        Ok(Some(moved > 0))
    }

    /// Closes the pipe, and gives what it held.
    pub(super) fn into_bytes(self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.held];
        File::from(self.read_end).read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_closed_connection_is_an_error_and_no_signal() {
        static RAISED: AtomicBool = AtomicBool::new(false);
        extern "C" fn note(_: libc::c_int) {
            RAISED.store(true, Relaxed);
        }
        // SAFETY: the handler only stores a flag.
        unsafe { libc::signal(libc::SIGPIPE, note as *const () as libc::sighandler_t) };
        let socket = Socket::from(OwnedFd::from(UnixStream::pair().unwrap().0));
        let (mut pipe, data) = (Splicer::new(1).take().unwrap(), [1u8; 100]);
        assert_eq!(pipe.fill(data.as_ptr().addr(), data.len()), 100);
        assert_eq!(pipe.drain(&socket).unwrap_err().kind(), io::ErrorKind::BrokenPipe);
        assert!(!RAISED.load(Relaxed));
    }
}
