//! Gives the launcher time to speak first. A lost link may only follow from a peer's death, and the launcher
//! then ends this rank and names the right one as the cause.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

const LAST_WORDS: Duration = Duration::from_millis(400);

/// When this rank first lost a link.
#[derive(Default)]
pub(crate) struct FirstFailure(OnceLock<Instant>);

impl FirstFailure {
    pub(crate) fn note(&self) {
        self.0.get_or_init(Instant::now);
    }

    /// Returns at once if no link was lost, or that is long ago.
    pub(crate) fn await_launcher(&self) {
        if let Some(time) = self.0.get() {
            std::thread::sleep(LAST_WORDS.saturating_sub(time.elapsed()));
        }
    }
}
