//! One rank's part in a collective: rounds of steps. A round starts when the last has completed.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Send,
    Receive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) action: Action,
    /// A rank of the team.
    pub(crate) peer: u32,
    /// Packed bytes of the collective's buffer, so that ranks may use different datatypes.
    pub(crate) bytes: Range<usize>,
}

impl Step {
    pub(crate) fn send(peer: u32, bytes: Range<usize>) -> Self {
        Self { action: Action::Send, peer, bytes }
    }

    pub(crate) fn receive(peer: u32, bytes: Range<usize>) -> Self {
        Self { action: Action::Receive, peer, bytes }
    }
}

pub(crate) type Schedule = Vec<Vec<Step>>;
