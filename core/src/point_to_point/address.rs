//! How a call names its peer and its tag.

use crate::CommId;

/// In place of a source, accepts any.
pub const ANY_SOURCE: i32 = -1;
/// In place of a tag, accepts any.
pub const ANY_TAG: i32 = -2;
/// The largest tag.
pub const MAX_TAG: u32 = i32::MAX as u32;
/// In place of a peer, makes the call do nothing.
pub const PROC_NULL: i32 = -3;

/// The other end of a point-to-point call.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// The communicator.
    pub comm: CommId,
    /// A rank in it, [`PROC_NULL`] or, for a receive, [`ANY_SOURCE`].
    pub rank: i32,
    /// A tag or, for a receive, [`ANY_TAG`].
    pub tag: i32,
}
