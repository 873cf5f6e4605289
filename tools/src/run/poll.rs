//! Waiting for descriptors.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// Waits until the deadline or until a read would not block, and returns which descriptors are readable.
pub(super) fn readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> io::Result<Vec<bool>> {
    let mut fds: Vec<PollFd> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(&mut fds, left.and_then(|left| left.try_into().ok()).as_ref())
    })?;
    Ok(fds.iter().map(|fd| !fd.revents().is_empty()).collect())
}

/// One wait for the descriptors of several owners, who need not stay borrowed meanwhile.
#[derive(Default)]
pub(super) struct Poller {
    fds: Vec<libc::pollfd>,
    deadline: Option<Instant>,
    /// Sorted.
    ready: Vec<RawFd>,
}

impl Poller {
    pub(super) fn watch(&mut self, fd: BorrowedFd, flags: PollFlags) {
        self.fds.push(libc::pollfd { fd: fd.as_raw_fd(), events: flags.bits() as i16, revents: 0 });
    }

    pub(super) fn wake_at(&mut self, time: Instant) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }

    pub(super) fn wait(&mut self) -> io::Result<()> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let millis = left.map_or(-1, |left| left.as_micros().div_ceil(1000).min(60_000) as i32);
        // SAFETY: the pointer and length are those of a live vector.
        if unsafe { libc::poll(self.fds.as_mut_ptr(), self.fds.len() as _, millis) } < 0 {
            let error = io::Error::last_os_error();
            return if error.kind() == io::ErrorKind::Interrupted { Ok(()) } else { Err(error) };
        }
        self.ready =
            self.fds.iter().filter(|fd| fd.revents & !libc::POLLOUT != 0).map(|fd| fd.fd).collect();
        self.ready.sort_unstable();
        Ok(())
    }

    /// Whether there is something to read, or an end.
    pub(super) fn is_ready(&self, fd: BorrowedFd) -> bool {
        self.ready.binary_search(&fd.as_raw_fd()).is_ok()
    }
}

/// Writes all of `bytes`, waiting for room even if someone has made the descriptor non-blocking.
pub(super) fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(fd, bytes)) {
            Err(rustix::io::Errno::AGAIN) => {
                retry_on_intr(|| poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None))?;
            }
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}
