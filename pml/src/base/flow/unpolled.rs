//! Makes a rank that only sends poll now and then, or it would never hear that a flow is paused.

/// Counts what has been sent since the last poll.
#[derive(Default)]
pub(crate) struct Unpolled(usize);

impl Unpolled {
    const MOST: usize = 1 << 20;
    /// The least that a send counts, and what a short send does.
    const LEAST: usize = 4096;
    const SHORT: usize = 256;

    #[inline(always)]
    pub(crate) fn count_short(&mut self, messages: u64) {
        self.0 += messages as usize * Self::SHORT;
    }

    /// Counts a send, and returns whether it is time for a poll.
    #[inline(always)]
    pub(crate) fn is_poll_due(&mut self, len: usize) -> bool {
        self.0 += len.clamp(Self::LEAST, Self::MOST);
        let due = self.0 >= Self::MOST;
        if due {
            self.0 = 0;
        }
        due
    }
}
