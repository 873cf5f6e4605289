//! Copies of the frames that the peer has yet to acknowledge, on a link that may fail over.

use std::collections::VecDeque;

use crate::recovery::KeptFrames;
use crate::{KeptFrame, Kind};

/// A receiver acknowledges once it has taken this many bytes of records.
const ACKNOWLEDGE_AFTER: usize = 128 << 10;

/// Both directions of one connection. The counts wrap.
#[derive(Default)]
pub(super) struct ReplayLog {
    /// The kind, the header's length and the whole length of each kept frame.
    frames: VecDeque<(Kind, u8, u32)>,
    bytes: VecDeque<u8>,
    sent: u32,
    pub(super) received: u32,
    unacknowledged: usize,
}

impl ReplayLog {
    pub(super) fn keep(&mut self, (kind, header): (Kind, &[u8]), payload: &[u8]) {
        self.frames.push_back((kind, header.len() as u8, (header.len() + payload.len()) as u32));
        self.bytes.extend(header);
        self.bytes.extend(payload);
        self.sent = self.sent.wrapping_add(1);
    }

    /// Drops what the peer has. Returns `None` if it cannot have so many frames.
    pub(super) fn acknowledged(&mut self, count: u32) -> Option<()> {
        let arrived = self.frames.len().checked_sub(self.sent.wrapping_sub(count) as usize)?;
        let len: usize = self.frames.drain(..arrived).map(|frame| frame.2 as usize).sum();
        self.bytes.drain(..len);
        Some(())
    }

    /// Counts a frame whose record is so long. Returns the count if the peer should be told it.
    pub(super) fn count_received(&mut self, len: usize) -> Option<u32> {
        self.received = self.received.wrapping_add(1);
        self.unacknowledged += len;
        (self.unacknowledged >= ACKNOWLEDGE_AFTER).then(|| {
            self.unacknowledged = 0;
            self.received
        })
    }

    /// Gives back the memory that a burst took.
    pub(super) fn shrink(&mut self) {
        self.bytes.shrink_to(2 * ACKNOWLEDGE_AFTER.max(self.bytes.len()));
    }

    pub(super) fn into_frames(mut self) -> KeptFrames {
        let frame = |&(kind, header_len, len): &(Kind, u8, u32)| KeptFrame {
            kind,
            header_len: header_len.into(),
            bytes: self.bytes.drain(..len as usize).collect(),
        };
        KeptFrames { last: self.frames.iter().map(frame).collect(), sent: self.sent }
    }
}
