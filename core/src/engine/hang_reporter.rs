//! The thread that answers when the launcher asks what this rank is waiting for.
//!
//! A call says what it is doing only once it has waited for a while, so none pays for this before.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use ironrail_btl::with_signals_blocked;
use ironrail_rte::Rte;
use rustix::event::{EventfdFlags, PollFd, PollFlags};

use super::blocking_call::BlockingCall;
use super::shared::Shared;

impl Shared {
    pub(super) fn blocking_calls(&self) -> MutexGuard<'_, Vec<(usize, BlockingCall)>> {
        self.blocking_calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The running thread. Dropping this stops it.
pub(crate) struct HangReporter {
    stop: Arc<OwnedFd>,
    thread: Option<JoinHandle<()>>,
}

impl HangReporter {
    /// Starts the thread, if the launcher is one that asks.
    pub(crate) fn start(shared: &Arc<Shared>, rte: &Arc<dyn Rte>) -> io::Result<Option<Self>> {
        if rte.inquirer().is_none() {
            return Ok(None);
        }
        let stop = Arc::new(rustix::event::eventfd(0, EventfdFlags::CLOEXEC)?);
        let (shared, rte, stopped) = (shared.clone(), rte.clone(), stop.clone());
        let listen = move || {
            let Some(inquirer) = rte.inquirer() else { return };
            inquirer.announce();
            loop {
                let mut watched = [
                    PollFd::new(&stopped, PollFlags::IN),
                    PollFd::from_borrowed_fd(inquirer.descriptor(), PollFlags::IN),
                ];
                let _ = rustix::event::poll(&mut watched, None);
                match inquirer.has_asked() {
                    _ if !watched[0].revents().is_empty() => return,
                    None => return,
                    Some(false) => {}
                    Some(true) => {
                        let blocking_calls: Vec<_> =
                            shared.blocking_calls().iter().map(|blocked_in| blocked_in.1).collect();
                        let (lines, awaited) = shared.lock.visit().diagnose(&blocking_calls);
                        inquirer.answer(&lines, &awaited);
                    }
                }
            }
        };
        let thread = with_signals_blocked(|| {
            thread::Builder::new().name("ironrail-report".into()).spawn(listen)
        })?;
        Ok(Some(Self { stop, thread: Some(thread) }))
    }
}

impl Drop for HangReporter {
    fn drop(&mut self) {
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
        // A panic there has been printed, and has cost only a report.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
