//! Flow control for every component: senders need not wait for busy receivers, and memory is bounded.
//!
//! A *flow* is the messages from one rank to another in one context. MPI orders messages only within
//! a flow, so one can stand still while the others move.
//!
//! ```text
//! sender                                     receiver
//! messages -->                               keeps them, until its unexpected budget is spent
//!                              <-- Pause
//! copies them, until its eager budget
//! is spent; then sends wait
//!                              <-- Want      a receive or probe has a tag that no kept message has
//! up to the first with that tag -->
//! Served -->
//!                              <-- Resume    receives have made room
//! messages -->
//! ```
//!
//! So a sender that runs ahead is stopped and restarted, and no message pays a round trip. Matching
//! stays with the receiver, and a flow stays in order: a `Want` only says how far it must advance.
//! The messages that it skips travel as envelopes, and their data is [fetched](fetch) in batches.
//! Those that are hardly longer than an envelope travel whole, and go on counting against the
//! sender's budget.

mod budget;
mod fetch;
mod fifo;
mod notice;
mod payload;
mod queue;
mod throttle;
mod unpolled;

use bytemuck::{Pod, Zeroable};

pub(crate) use self::budget::{Budgets, QueuedSends};
pub(crate) use self::fetch::{Fetch, Fetches};
pub use self::notice::Notice;
pub(crate) use self::notice::Notices;
pub(crate) use self::payload::Payload;
pub use self::queue::Leaving;
pub(crate) use self::queue::SendQueue;
pub(crate) use self::throttle::Throttles;
pub(crate) use self::unpolled::Unpolled;
use crate::{Context, Envelope};

/// Names a flow between two given ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Flow {
    context: u32,
    source: u32,
}

ironrail_datatype::pin_layout!(Flow, size = 8, { context: 0, source: 4 });

impl Flow {
    fn of(envelope: Envelope) -> Self {
        Self { context: envelope.context.0, source: envelope.source }
    }

    fn context(self) -> Context {
        Context(self.context)
    }
}
