//! The place for one unexpected message while there is no other, outside the tables.
//!
//! That is the usual state after a probe, or when a sender is just ahead. A second message moves it there.

use ironrail_rte::Rank;

use super::flow::Payload;
use super::{Base, RequestKey, Status};
use crate::{Envelope, Pattern};

/// The place keeps its memory, so it takes nothing longer.
const LONGEST: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Lone {
    /// The sender and the envelope, while the place is taken.
    pub(crate) message: Option<(Rank, Envelope)>,
    pub(crate) bytes: Vec<u8>,
}

impl Lone {
    /// What a probe says of the message, if there is one that matches.
    #[inline(always)]
    pub(crate) fn probe(&self, pattern: Pattern) -> Option<Status> {
        let (_, envelope) = self.message.filter(|(_, envelope)| pattern.accepts(*envelope))?;
        Some(Status::new(envelope, self.bytes.len(), usize::MAX))
    }
}

impl Base {
    /// Keeps a whole message that no receive has matched.
    #[inline(never)]
    pub(super) fn keep_whole(&mut self, from: (Rank, Envelope), payload: &[u8]) {
        let is_alone =
            self.lone.message.is_none() && self.unexpected.is_empty() && self.throttles.is_empty();
        if !is_alone
            || payload.len() > LONGEST
            || Payload::cost(payload.len()) > self.budgets.unexpected_limit
        {
            self.keep(from, None, payload);
            return;
        }
        self.lone.message = Some(from);
        self.lone.bytes.clear();
        self.lone.bytes.extend_from_slice(payload);
    }

    /// Gives the message to a receive, if it matches.
    #[inline(always)]
    pub(crate) fn match_lone(&mut self, pattern: Pattern, request: RequestKey) -> bool {
        let Some((_, envelope)) =
            self.lone.message.take_if(|(_, envelope)| pattern.accepts(*envelope))
        else {
            return false;
        };
        let bytes = std::mem::take(&mut self.lone.bytes);
        self.deliver_whole(request, envelope, &bytes);
        self.lone.bytes = bytes;
        true
    }

    /// Moves the message, if there is one, to the tables.
    #[inline]
    pub(crate) fn file_lone(&mut self) {
        if let Some(from) = self.lone.message.take() {
            let bytes = std::mem::take(&mut self.lone.bytes);
            self.keep(from, None, &bytes);
            self.lone.bytes = bytes;
        }
    }
}
