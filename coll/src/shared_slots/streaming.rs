//! Copies long data into a slot, past the cache if its reader is on a distant core.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ironrail_btl::{Distance, StreamingCopy, streaming_copy};
use ironrail_pml::Buffer;

use super::SharedSlots;

/// Shorter data is written with ordinary stores, whose lines have been asked for in advance.
pub(crate) const SHORTEST_STREAMED: usize = 2048;

/// Chooses between ordinary and streaming stores, by the distance to the next rank.
#[derive(Debug)]
pub(crate) struct Streamer(Mutex<State>);

#[derive(Debug)]
struct State {
    distance: Distance,
    copy: StreamingCopy,
    /// The rounds that the next rank had finished when that was last read.
    seen: u64,
}

impl Streamer {
    /// A core is near if a load from its cache takes less than `near`.
    pub(crate) fn new(near: Duration) -> Self {
        Self(Mutex::new(State { distance: Distance::new(near), copy: streaming_copy(), seen: 0 }))
    }
}

impl SharedSlots {
    /// The copy to use for `len` bytes, if the next rank is far.
    fn far_copy(&self, len: usize) -> Option<StreamingCopy> {
        let State { distance, copy, seen } = &mut *self.streamer.0.lock().ok()?;
        let finished = self.finished((self.rank + 1) % self.size);
        let has_changed = || std::mem::replace(seen, finished.load(Relaxed)) != *seen;
        (!distance.is_near(len, has_changed)).then_some(*copy)
    }

    /// Copies to a part of this rank's claim that begins on a cache line. Returns whether it has also made
    /// the copy `beside`, which it does if that costs less than making it afterwards.
    ///
    /// # Safety
    /// As for [`Buffer::copy_from`], for each pair, and `from` and `to` are equally long. Only the two of
    /// `beside` may overlap.
    #[inline(never)]
    pub(crate) unsafe fn stream(
        &self,
        from: &Buffer,
        to: &Buffer,
        beside: Option<[Buffer; 2]>,
    ) -> bool {
        // SAFETY: the caller vouches for both pairs.
        unsafe {
            match (self.far_copy(from.len()), from.as_slice(), to.run()) {
                (Some(copy), Some(bytes @ [_, ..]), Some(slot)) => {
                    let len = bytes.len();
                    let beside =
                        beside.filter(|pair| pair.iter().all(|buffer| buffer.len() == len));
                    let runs = beside.and_then(|[from, to]| from.run().zip(to.run()));
                    let apart = runs.filter(|(from, to)| from.addr().abs_diff(to.addr()) >= len);
                    let near = apart
                        .map(|(from, to)| (from_raw_parts_mut(to, len), from_raw_parts(from, len)));
                    copy((from_raw_parts_mut(slot, len), bytes), near.unwrap_or_default());
                    apart.is_some()
                }
                _ => {
                    to.copy_from(from);
                    false
                }
            }
        }
    }
}
