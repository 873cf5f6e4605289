//! The ids that keep one communicator's messages apart from another's.

use std::ops::Range;

use ironrail_pml::Context;

/// The number of a communicator's pair of contexts, on which its members agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ContextId(pub(crate) u32);

impl ContextId {
    pub(super) const WORLD: Self = Self(0);
    pub(crate) const SELF: Self = Self(1);
    /// For the messages by which communicators are made, and for the barriers of finalizing.
    pub(crate) const POST: Self = Self(2);
    /// For all other communicators.
    pub(super) const FREE: Range<u32> = 3..1 << 31;

    pub(crate) const fn user(self) -> Context {
        Context(2 * self.0)
    }

    pub(crate) fn collective(self) -> Context {
        Context(2 * self.0 + 1)
    }

    pub(super) fn of(context: Context) -> Self {
        Self(context.0 / 2)
    }
}
