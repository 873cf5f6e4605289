//! The program's threads that are asleep in a wait. Another thread may do what they wait for, and the
//! transports' wake descriptors would not tell them.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::EventfdFlags;

use super::Engine;
use super::blocking_call::Awaited;

#[derive(Default)]
pub(super) struct SleepingThreads {
    /// Each with the descriptor that wakes it.
    asleep: Vec<(Arc<OwnedFd>, Awaited)>,
    spare: Vec<Arc<OwnedFd>>,
}

impl SleepingThreads {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.asleep.is_empty()
    }

    /// The descriptor for the calling thread to sleep on, unless the process can have no more.
    pub(super) fn add(&mut self, awaited: Awaited) -> Option<Arc<OwnedFd>> {
        let make = || {
            rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)
                .ok()
                .map(Arc::new)
        };
        let event = self.spare.pop().or_else(make)?;
        self.asleep.push((event.clone(), awaited));
        Some(event)
    }

    /// For a thread that is awake again.
    pub(super) fn remove(&mut self, event: Arc<OwnedFd>) {
        match self.asleep.iter().position(|(other, _)| Arc::ptr_eq(other, &event)) {
            Some(index) => _ = self.asleep.swap_remove(index),
            None => _ = rustix::io::read(&event, &mut [0; 8]),
        }
        self.spare.push(event);
    }
}

impl Engine {
    /// Whether a call that posts a receive may return without telling any other thread.
    #[inline(always)]
    pub(crate) fn may_leave_unseen(&self) -> bool {
        self.watched && self.sleeping_threads.is_empty()
    }

    /// Wakes the threads whose waits may be over.
    #[cold]
    #[inline(never)]
    pub(super) fn wake_threads(&mut self) {
        let mut asleep = std::mem::take(&mut self.sleeping_threads.asleep);
        let needs_nothing = !self.worker.is_stalled() && !self.worker.has_news();
        asleep.retain(|(event, awaited)| {
            let sleeps_on = matches!(awaited, &(Awaited::Request(request) | Awaited::Receive(request)) if needs_nothing && self.is_pending(request) == Ok(true));
            if !sleeps_on {
                // Its 64-bit count cannot fill up.
                let _ = rustix::io::write(event, &1u64.to_ne_bytes());
            }
            sleeps_on
        });
        self.sleeping_threads.asleep = asleep;
    }
}

#[cfg(test)]
mod tests {
    use ironrail_mca::Settings;

    use super::*;
    use crate::{Address, Buffer, CommId, Mode, Runtime};

    #[test]
    fn a_call_wakes_the_thread_whose_request_it_completes_and_no_other() {
        let runtime = Runtime::start(Settings::new(), ironrail_rte::in_process(1).pop()).unwrap();
        let own = |tag| Address { comm: CommId::SELF, rank: 0, tag };
        let events = [0, 1].map(|tag| {
            // SAFETY: the buffer is empty.
            let request = unsafe { runtime.irecv(own(tag), Buffer::EMPTY) }.unwrap();
            runtime.shared.lock.lock().sleeping_threads.add(Awaited::Request(request)).unwrap()
        });
        for tag in 0..2 {
            // SAFETY: likewise.
            unsafe { runtime.send(own(tag), Buffer::EMPTY, Mode::Synchronous) }.unwrap();
            let woken = events.each_ref().map(|event| rustix::io::read(event, &mut [0; 8]).is_ok());
            assert_eq!(woken, [tag == 0, tag == 1]);
        }
        runtime.finalize().unwrap();
    }

    #[test]
    fn the_fast_path_of_a_receive_declines_while_a_thread_sleeps() {
        let mut settings = Settings::new();
        settings.set("mpi_background_progress", "0");
        let runtime = Runtime::start(settings, ironrail_rte::in_process(1).pop()).unwrap();
        let own = Address { comm: CommId::SELF, rank: 0, tag: 0 };
        // SAFETY: the buffer is empty.
        let try_irecv = || unsafe { runtime.try_irecv(own, std::ptr::dangling_mut(), 0) };
        runtime.shared.lock.lock().watched = true;
        assert!(try_irecv().is_some());
        runtime.shared.lock.lock().sleeping_threads.add(Awaited::Unknown).unwrap();
        assert!(try_irecv().is_none());
        runtime.finalize().unwrap();
    }
}
