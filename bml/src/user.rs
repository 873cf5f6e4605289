//! The contract between this layer and those that share it.

use std::any::Any;

use ironrail_btl::{Frame, Stage};
use ironrail_rte::Rank;

use crate::{Endpoints, Garbled, UserId};

/// A layer that sends and receives active messages.
///
/// [`receive`](Self::receive) and [`complete`](Self::complete) run inside a transport's poll, so they
/// cannot send. What they leave is done in [`progress`](Self::progress), in the same call of
/// [`Bml::progress`](crate::Bml::progress).
pub trait User: Any + Send {
    /// No other user of the same [`Bml`](crate::Bml) may have it.
    fn id() -> UserId
    where
        Self: Sized;

    /// Handles an active message of one of its kinds, straight from the transport's buffer.
    fn receive(&mut self, frame: Frame<'_>) -> Result<(), Garbled>;

    /// For the first user's usual frame: it is offered every frame before that is dispatched.
    /// Returns `None` to decline it, and otherwise what [`has_enough`](Self::has_enough) would.
    #[inline(always)]
    fn receive_inline(&mut self, _frame: Frame<'_>) -> Option<bool> {
        None
    }

    /// Asked of the first user after a frame: true hints that the next is better left for a later poll.
    fn has_enough(&self) -> bool {
        false
    }

    /// A put, get or atomic whose [token](UserId::token) has `key` reached a stage.
    fn complete(&mut self, _key: u32, _stage: Stage) {}

    /// Whether it wants progress calls. The first user is asked after every poll. Any other is asked
    /// after its frames and completions, and after [`Endpoints::request_progress`].
    fn wants_progress(&self) -> bool {
        false
    }

    /// Whether it waits for something that no wake descriptor will announce, such as room on a rail.
    fn is_stalled(&self) -> bool {
        false
    }

    /// Sends what is waiting. Returns whether anything happened.
    fn progress(&mut self, _endpoints: &mut Endpoints) -> bool {
        false
    }

    /// It has changed which of a peer's rails are up, or the quickest.
    fn endpoint_changed(&mut self, _endpoints: &mut Endpoints, _peer: Rank) {}

    /// A peer has failed, and no device touches memory for it any more. Its puts, gets and atomics
    /// will never complete, and its rails must not be used again, except to end registrations.
    fn peer_failed(&mut self, _endpoints: &mut Endpoints, _peer: Rank) {}

    /// The same for a process of another job that has been [forgotten](Endpoints::forget), which is no failure.
    /// Nothing of it should be kept: its number may come to stand for another.
    fn peer_left(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        self.peer_failed(endpoints, peer);
    }
}
