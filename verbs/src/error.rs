//! Errors that name the call, the device and the cause.

use std::io;

/// The result of a verbs call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a verbs call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library of rdma-core is absent or too old.
    #[error(transparent)]
    Library(#[from] ironrail_sys::LoadError),
    /// The devices could not be listed.
    #[error("ibv_get_device_list failed: {0}; is the kernel module ib_uverbs loaded?")]
    NoDevices(io::Error),
    /// This kernel needs `ibv_fork_init` to make `fork` safe, and that failed.
    #[error("ibv_fork_init failed: {0}; set RDMAV_FORK_SAFE=1 in the environment")]
    Fork(io::Error),
    /// A call that pins memory was refused while the process has a locked-memory limit.
    #[error(
        "{call} on {device} could not pin memory: the locked-memory limit is {} KiB; raise it \
         with `ulimit -l unlimited`, or memlock in /etc/security/limits.conf",
        limit / 1024
    )]
    #[non_exhaustive]
    LockedMemory {
        /// The C function.
        call: &'static str,
        /// The device's name.
        device: String,
        /// The limit, in bytes.
        limit: u64,
    },
    /// Any other call failed.
    #[error("{call} on {device} failed: {cause}")]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// The device's name.
        device: String,
        /// What the system reported.
        cause: io::Error,
    },
}

impl Error {
    #[cold]
    pub(crate) fn call(call: &'static str, device: &str, cause: io::Error) -> Self {
        let device = device.to_owned();
        Self::Call { call, device, cause }
    }

    /// Like [`Error::call`], for a call that pins memory.
    #[cold]
    pub(crate) fn pinning(call: &'static str, device: &str, cause: io::Error) -> Self {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is valid for writing.
        unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) };
        let limit = limit.rlim_cur;
        let over_limit = match cause.raw_os_error() {
            Some(libc::ENOMEM) => limit != libc::RLIM_INFINITY,
            // The kernel's answer where nothing at all may be locked.
            Some(libc::EPERM) => limit == 0,
            _ => false,
        };
        if !over_limit {
            return Self::call(call, device, cause);
        }
        let device = device.to_owned();
        Self::LockedMemory { call, device, limit }
    }
}

/// The cause behind a non-zero status. Providers return an error number, its negative, or -1 with
/// `errno` set.
#[cold]
pub(crate) fn cause_of(status: i32) -> io::Error {
    match status {
        -1 => io::Error::last_os_error(),
        _ => io::Error::from_raw_os_error(status.saturating_abs()),
    }
}
