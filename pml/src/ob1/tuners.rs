//! The [tuners](super::protocol_tuner) for the long messages from one peer.
//!
//! Messages that are under way together cannot be timed apart. So they make a batch, which has one method and
//! gives one measurement.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::pipeline::Method;
use super::protocol_tuner::{ProtocolTuner, Setting};

/// A stream that never pauses is cut into batches of this many messages.
const LONGEST_BATCH: u32 = 64;

/// The highest four bits of a length. Messages whose lengths differ more probably come from different places in
/// the program, which leave their data in different caches.
fn class(len: u64) -> u64 {
    len & u64::MAX << len.ilog2().saturating_sub(3)
}

struct Batch {
    /// Its first message's setting, and that one's [`class`].
    tuner: (Setting, u64),
    method: Method,
    start: Duration,
    bytes: u64,
    messages: u32,
    unfinished: u32,
}

#[derive(Default)]
pub(super) struct Tuners {
    all: FxHashMap<(Setting, u64), ProtocolTuner>,
    batch: Option<Batch>,
    /// The number of that one.
    number: u32,
}

impl Tuners {
    /// The method for a message, and the number to give to [`finish`](Self::finish).
    pub(super) fn choose(
        &mut self,
        len: u64,
        setting: Setting,
        now: impl Fn() -> Duration,
    ) -> (Method, u32) {
        if self.batch.as_ref().is_some_and(|batch| batch.messages == LONGEST_BATCH) {
            self.end_batch(now());
        }
        let batch = self.batch.get_or_insert_with(|| {
            let (tuner, start) = ((setting, class(len)), now());
            let method =
                self.all.entry(tuner).or_insert_with(|| ProtocolTuner::new(setting)).choose(start);
            Batch { tuner, method, start, bytes: 0, messages: 0, unfinished: 0 }
        });
        batch.bytes = batch.bytes.saturating_add(len);
        (batch.messages, batch.unfinished) = (batch.messages + 1, batch.unfinished + 1);
        (batch.method, self.number)
    }

    /// A message of a batch has come whole.
    pub(super) fn finish(&mut self, number: u32, now: impl Fn() -> Duration) {
        if let Some(batch) = self.batch.as_mut().filter(|_| number == self.number) {
            batch.unfinished -= 1;
            if batch.unfinished == 0 {
                self.end_batch(now());
            }
        }
    }

    fn end_batch(&mut self, now: Duration) {
        self.number = self.number.wrapping_add(1);
        if let Some(Batch { tuner, method, start, bytes, .. }) = self.batch.take() {
            self.all
                .entry(tuner)
                .and_modify(|tuner| tuner.record(method, bytes as usize, start, now));
        }
    }
}
