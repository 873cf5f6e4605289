//! What wakes the background thread.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicBool;

use rustix::event::EventfdFlags;

pub(super) struct Alarm {
    pub(super) event: OwnedFd,
    pub(super) stopping: AtomicBool,
}

impl Alarm {
    pub(super) fn new() -> io::Result<Self> {
        let event = rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self { event, stopping: AtomicBool::new(false) })
    }

    #[cold]
    pub(super) fn ring(&self) {
        // It is watched for edges and never read, and its 64-bit count cannot fill up.
        let _ = rustix::io::write(&self.event, &1u64.to_ne_bytes());
    }
}
