//! Waiting for descriptors.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// Waits until the deadline or until a read would not block, and says for which that is so.
pub(super) fn readable(fds: &[BorrowedFd], deadline: Option<Instant>) -> io::Result<Vec<bool>> {
    let mut fds: Vec<PollFd> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(&mut fds, left.and_then(|left| left.try_into().ok()).as_ref())
    })?;
    Ok(fds.iter().map(|fd| !fd.revents().is_empty()).collect())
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
