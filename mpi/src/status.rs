//! What a receive or probe learned of a message.

use ironrail_core::Runtime;

use crate::{Plain, Result};

/// The source, tag and length of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(ironrail_core::Status);

impl Status {
    /// Fails if the operation did.
    #[inline]
    pub(crate) fn checked(runtime: &Runtime, status: ironrail_core::Status) -> Result<Self> {
        runtime.check(status).map(|()| Self(status))
    }

    /// The sender's rank. It means nothing after a send, a cancellation, or a receive from a missing neighbour.
    pub fn source(&self) -> u32 {
        self.0.source as u32
    }

    /// The message's tag, where [`source`](Self::source) has a meaning.
    pub fn tag(&self) -> u32 {
        self.0.tag as u32
    }

    /// The message's length in bytes.
    pub fn bytes(&self) -> usize {
        self.0.len
    }

    /// Its length in values of `T`, or `None` if that is not a whole number.
    pub fn count<T: Plain>(&self) -> Option<usize> {
        self.0.len.is_multiple_of(T::SHAPE.packed).then(|| self.0.len / T::SHAPE.packed.max(1))
    }

    /// Whether the operation was cancelled, and so moved nothing.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled
    }
}
