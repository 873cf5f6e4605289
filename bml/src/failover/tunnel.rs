//! A reliable, ordered stream of bytes to one peer, over whichever path works.
//!
//! ```text
//! Segment: offset, bytes -->     <-- Ack: bytes received, on the same path
//! ```
//!
//! While acknowledgements do not come, empty segments go out on every path. The first path that answers becomes
//! the *carrier*, and takes all that is not acknowledged. The receiver drops repeats by their offset.

use std::collections::BTreeMap;
use std::time::Duration;

/// Users wait while this many bytes are not acknowledged.
pub(super) const WINDOW: usize = 1 << 20;
/// A carrier that brings no acknowledgement for this long is in doubt.
const SEARCH_PERIOD: Duration = Duration::from_millis(250);

/// Paths are named by this rank's module.
#[derive(Default)]
pub(super) struct Tunnel {
    /// The bytes from `acknowledged` on begin at `start`.
    outgoing: Vec<u8>,
    start: usize,
    acknowledged: u64,
    sent: u64,
    pub(super) carrier: Option<usize>,
    /// Since when an acknowledgement has been awaited, and how often all paths have been tried since.
    waiting_since: Option<Duration>,
    searches: u32,
    next_search: Duration,

    /// The bytes that have come in order, and have not been read.
    pub(super) incoming: Vec<u8>,
    pub(super) received: u64,
    /// Segments that have overtaken others, by offset.
    early: BTreeMap<u64, Vec<u8>>,
}

impl Tunnel {
    /// The bytes that are not acknowledged.
    pub(super) fn len(&self) -> usize {
        self.outgoing.len() - self.start
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The offset after the last byte.
    pub(super) fn end(&self) -> u64 {
        self.acknowledged + self.len() as u64
    }

    /// Whether the peer has read all that comes before an offset.
    pub(super) fn has_delivered(&self, offset: u64) -> bool {
        self.acknowledged >= offset
    }

    /// Appends some parts, and then so many bytes for the caller to fill.
    pub(super) fn push(&mut self, parts: &[&[u8]], len: usize) -> &mut [u8] {
        parts.iter().for_each(|part| self.outgoing.extend_from_slice(part));
        let start = self.outgoing.len();
        self.outgoing.resize(start + len, 0);
        &mut self.outgoing[start..]
    }

    /// Offers what has not been sent to `send`, with its offset, until that takes no more. Returns whether it took any.
    pub(super) fn transmit(&mut self, mut send: impl FnMut(u64, &[u8]) -> Option<usize>) -> bool {
        let first = self.sent;
        while self.sent < self.end()
            && let Some(taken) = send(
                self.sent,
                &self.outgoing[self.start + (self.sent - self.acknowledged) as usize..],
            )
        {
            self.sent += taken as u64;
        }
        self.sent > first
    }

    /// Makes a path the carrier, or none. It then has all to send again.
    pub(super) fn set_carrier(&mut self, carrier: Option<usize>) {
        (self.carrier, self.sent) = (carrier, self.acknowledged);
    }

    /// Takes in an acknowledgement. Returns `None` if it makes no sense.
    pub(super) fn acknowledge(&mut self, received: u64) -> Option<()> {
        let more = received.saturating_sub(self.acknowledged) as usize;
        self.len().checked_sub(more)?;
        if more > 0 {
            (self.start, self.acknowledged, self.sent) =
                (self.start + more, received, self.sent.max(received));
            (self.waiting_since, self.searches) = (None, 0);
        }
        if self.is_empty() {
            (self.outgoing, self.start) = (Vec::new(), 0);
        } else if self.start >= WINDOW {
            self.outgoing.drain(..std::mem::take(&mut self.start));
        }
        Some(())
    }

    /// For how long the peer has not acknowledged anything that waits.
    pub(super) fn silence(&self, now: Duration) -> Duration {
        self.waiting_since.map_or(Duration::ZERO, |since| now - since)
    }

    /// Whether the paths have been tried, and none has brought an acknowledgement since.
    pub(super) fn is_searching(&self) -> bool {
        self.searches > 0
    }

    /// If all paths should be tried now: how often that has been done in vain. There is then no carrier.
    pub(super) fn search(&mut self, now: Duration) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        if self.waiting_since.is_none() {
            (self.waiting_since, self.next_search) = (Some(now), now + SEARCH_PERIOD);
        }
        if now < self.next_search && (self.carrier.is_some() || self.searches > 0) {
            return None;
        }
        self.set_carrier(None);
        self.next_search = now + SEARCH_PERIOD * (1 + self.searches.min(3));
        self.searches += 1;
        Some(self.searches - 1)
    }

    /// Takes in a segment.
    pub(super) fn receive(&mut self, offset: u64, bytes: Vec<u8>) {
        let known = self.early.entry(offset).or_default();
        if bytes.len() > known.len() {
            *known = bytes;
        }
        while let Some(first) =
            self.early.first_entry().filter(|first| *first.key() <= self.received)
        {
            let (offset, bytes) = first.remove_entry();
            let new = bytes.get((self.received - offset) as usize..).unwrap_or_default();
            self.incoming.extend_from_slice(new);
            self.received += new.len() as u64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_that_are_lost_repeated_or_reordered_make_the_same_stream() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let stream: Vec<u8> = (0..3000).map(|_| random.u8(..)).collect();
            let (mut sender, mut receiver, mut network) =
                (Tunnel::default(), Tunnel::default(), Vec::new());
            sender.push(&[&stream], 0);
            while !sender.is_empty() {
                sender.set_carrier(Some(0));
                sender.transmit(|offset, bytes| {
                    let len = bytes.len().min(random.usize(1..300));
                    network.extend(random.bool().then(|| (offset, bytes[..len].to_vec())));
                    Some(len)
                });
                random.shuffle(&mut network);
                network
                    .drain(network.len() / 3..)
                    .for_each(|(offset, bytes)| receiver.receive(offset, bytes));
                sender.acknowledge(receiver.received).unwrap();
            }
            assert_eq!(receiver.incoming, stream);
            assert_eq!(sender.acknowledge(3001), None);
        }
    }
}
