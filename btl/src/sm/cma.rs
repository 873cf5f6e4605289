//! Cross-memory attach: the kernel copies between two processes.

use std::io;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags};

use crate::valgrind;

/// One copy between this process and another.
#[derive(Clone, Copy)]
pub(super) struct CmaCopy {
    pub(super) pid: i32,
    pub(super) local_address: u64,
    pub(super) remote_address: u64,
    pub(super) len: u64,
    /// Whether the bytes go from the other process to this one.
    pub(super) is_read: bool,
}

impl CmaCopy {
    /// The piece numbered `index`, when cut into pieces of `size` bytes.
    pub(super) fn chunk(self, index: u16, size: u64) -> Self {
        let offset = u64::from(index) * size;
        let len = size.min(self.len - offset);
        Self {
            local_address: self.local_address + offset,
            remote_address: self.remote_address + offset,
            len,
            ..self
        }
    }

    /// # Safety
    /// The destination may be overwritten, and nothing else is using it.
    pub(super) unsafe fn copy(self) -> io::Result<()> {
        let call = if self.is_read { libc::process_vm_readv } else { libc::process_vm_writev };
        let mut done = 0;
        // One call moves less than 2 GiB.
        while done < self.len {
            let rest = |base: u64| libc::iovec {
                iov_base: (base + done) as *mut _,
                iov_len: (self.len - done) as usize,
            };
            // SAFETY: the kernel checks both ranges, and the caller vouches for the write.
            let copy = || unsafe {
                call(self.pid, &rest(self.local_address), 1, &rest(self.remote_address), 1, 0)
            };
            match valgrind::unchecked(copy) {
                -1 => return Err(io::Error::last_os_error()),
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                moved => done += moved as u64,
            }
        }
        Ok(())
    }
}

/// Whether this process may attach to `pid`, which holds `secret` at `address`.
pub(super) fn probe(pid: i32, address: u64, secret: u64) -> bool {
    let mut found = !secret;
    let span = CmaCopy {
        pid,
        local_address: &raw mut found as u64,
        remote_address: address,
        len: 8,
        is_read: true,
    };
    // SAFETY: the destination is the local above.
    unsafe { span.copy() }.is_ok() && found == secret
}

/// Whether every thread of a process has ended, even if its parent has not waited for it yet.
pub(super) fn has_ended(pid: u32) -> bool {
    let Some(pid) = Pid::from_raw(pid as i32) else { return true };
    match process::pidfd_open(pid, PidfdFlags::empty()) {
        Ok(process) => {
            let watched = &mut [PollFd::new(&process, PollFlags::IN)];
            rustix::event::poll(watched, Some(&Timespec::default())) == Ok(1)
        }
        Err(_) => process::test_kill_process(pid) == Err(Errno::SRCH),
    }
}

/// Whether the system call is allowed at all, tried on this process.
pub fn may_attach() -> bool {
    let secret = 1u64;
    probe(std::process::id() as i32, &raw const secret as u64, secret)
}
