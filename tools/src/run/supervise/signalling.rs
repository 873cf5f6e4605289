//! The signals that the launcher passes on to the ranks.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Supervisor;
use crate::run::children::GRACE;
use crate::run::failure::Failure;
use crate::run::{descendants, output};

/// A batch system signals every daemon at about the same time, and perhaps the launcher. That counts once.
const ECHO: Duration = Duration::from_secs(2);

/// `timeout` signals its command and then the process group. A second `SIGTERM` so soon counts as the first.
const REPEAT: Duration = Duration::from_millis(250);

impl Supervisor<'_> {
    fn signal_all(&mut self, signal: Signal) {
        descendants::signal(self.local.keys().copied(), signal);
        self.remotes.iter_mut().for_each(|remote| remote.signal_all(signal));
    }

    /// `is_relayed` if a daemon got it.
    pub(super) fn pass_on(&mut self, signal: Signal, is_relayed: bool) {
        let last = self.last_signals.get(&signal.as_raw());
        if last.is_some_and(|&(time, was_relayed)| {
            (is_relayed || was_relayed) && time.elapsed() < ECHO
        }) {
            return;
        }
        self.last_signals.insert(signal.as_raw(), (Instant::now(), is_relayed));
        match signal {
            Signal::TSTP => {
                self.suspension.0.get_or_insert_with(Instant::now);
                self.signal_all(Signal::STOP);
            }
            Signal::CONT => {
                self.suspension.1 +=
                    self.suspension.0.take().map_or(Duration::ZERO, |since| since.elapsed());
                self.signal_all(signal);
            }
            Signal::TERM if self.terminating.is_some() => {}
            Signal::TERM => {
                self.terminating = Some(Instant::now() + self.config.term_grace);
                output::outlast_the_reader();
                self.signal_all(Signal::TERM);
                self.signal_all(Signal::CONT);
            }
            _ => {
                self.wants_report |= signal == Signal::USR1;
                self.signal_all(signal);
            }
        }
    }

    /// Fails if the job must end now. After its first `SIGTERM` it goes on, so that ranks can save their work and finalize.
    pub(super) fn check_signals(&mut self) -> Result<(), Failure> {
        let mut signal = self.signals.interruption();
        for signal in std::mem::take(&mut self.signals.passed_on) {
            self.pass_on(signal, false);
        }
        let is_term = signal == Some(libc::SIGTERM) && !self.is_finishing;
        if is_term && self.first_term.get_or_insert_with(Instant::now).elapsed() < REPEAT {
            signal = None;
            self.pass_on(Signal::TERM, false);
        }
        if let Some(deadline) = self
            .terminating
            .as_mut()
            .filter(|deadline| signal.is_some() || Instant::now() >= **deadline)
            && !self.is_finishing
        {
            (*deadline, signal) = (Instant::now(), Some(libc::SIGTERM));
        }
        self.interrupted |= signal.is_some();
        signal.map_or(Ok(()), |signal| Err(Failure::interrupted(signal)))
    }

    /// How long the processes that are left have between `SIGTERM` and `SIGKILL`.
    pub(super) fn grace(&self) -> Duration {
        self.terminating
            .map_or(GRACE, |deadline| deadline.saturating_duration_since(Instant::now()))
    }
}
