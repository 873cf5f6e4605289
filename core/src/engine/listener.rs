//! The thread that listens to the launcher. It takes in the deaths that are announced, and answers when the
//! launcher or `ironrail ps` asks what this rank is waiting for.
//!
//! A call says what it is doing only once it has waited for a while, so none pays for this before.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, process};

use ironrail_btl::with_signals_blocked;
use ironrail_rte::inspection::ReportSocket;
use ironrail_rte::{Rank, Rte};
use rustix::event::{EventfdFlags, PollFd, PollFlags};

use super::blocking_call::BlockingCall;
use super::shared::Shared;
use super::wait::timespec;

/// A collective that is under way has this long after a death to end by itself. The dead rank may have done its part.
const GRACE: Duration = Duration::from_millis(10);

impl Shared {
    pub(super) fn blocking_calls(&self) -> MutexGuard<'_, Vec<(usize, BlockingCall)>> {
        self.blocking_calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The running thread. Dropping this stops it.
pub(crate) struct Listener {
    stop: Arc<OwnedFd>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    pub(crate) fn start(shared: &Arc<Shared>, rte: &Arc<dyn Rte>) -> io::Result<Self> {
        let stop = Arc::new(rustix::event::eventfd(0, EventfdFlags::CLOEXEC)?);
        let (shared, rte, stopped) = (shared.clone(), rte.clone(), stop.clone());
        let thread = with_signals_blocked(|| {
            let builder = thread::Builder::new().name("ironrail-report".into());
            builder.spawn(move || {
                // It may touch the program's buffers.
                ironrail_rte::unblock_faults();
                listen(&shared, &*rte, &stopped)
            })
        })?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

fn report(shared: &Shared) -> (Vec<String>, Vec<Rank>) {
    let blocking_calls: Vec<_> =
        shared.blocking_calls().iter().map(|blocked_in| blocked_in.1).collect();
    shared.lock.visit().diagnose(&blocking_calls)
}

fn listen(shared: &Shared, rte: &dyn Rte, stopped: &OwnedFd) {
    let (inquirer, overseer) = (rte.inquirer(), rte.overseer());
    inquirer.inspect(|inquirer| inquirer.announce());
    let open = || ReportSocket::open(rte.job(), Some(rte.rank().0), rte.size(), process::id());
    let for_ps = rte.is_listed().then(open).flatten();
    // When each grace ends, and how many deaths had been confirmed at its start.
    let mut graces = VecDeque::<(Instant, usize)>::new();
    loop {
        let sources = [
            Some(stopped.as_fd()),
            inquirer.map(|it| it.descriptor()),
            overseer.map(|it| it.death_descriptor()),
            for_ps.as_ref().map(AsFd::as_fd),
        ];
        let mut watched: Vec<_> = sources
            .into_iter()
            .flatten()
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        let left = graces.front().map(|grace| grace.0.saturating_duration_since(Instant::now()));
        let _ = rustix::event::poll(&mut watched, left.map(timespec).as_ref());
        let has_asked = inquirer.map(|it| it.has_asked());
        if !watched[0].revents().is_empty() {
            return;
        }
        let deaths = overseer.map_or(Vec::new(), |overseer| overseer.take_deaths());
        if !deaths.is_empty() {
            shared.complete(|engine| {
                graces.push_back((Instant::now() + GRACE, engine.take_deaths(deaths)))
            });
        }
        if let Some((_, confirmed)) = graces.pop_front_if(|grace| grace.0 <= Instant::now()) {
            shared.complete(|engine| engine.settle_deaths(confirmed));
        }
        for asker in for_ps.iter().flat_map(ReportSocket::askers) {
            let (lines, awaited) = report(shared);
            let awaited: Vec<_> = awaited.iter().map(Rank::to_string).collect();
            asker.answer(&format!("{}\n{}", awaited.join(","), lines.join("\n")));
        }
        match inquirer.zip(has_asked) {
            Some((_, None)) => return,
            Some((inquirer, Some(true))) => {
                let (lines, awaited) = report(shared);
                inquirer.answer(&lines, &awaited);
            }
            _ => {}
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
        // A panic there has been printed, and has cost only a report.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
