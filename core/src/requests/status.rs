//! How an operation ended.

use ironrail_pml::{Context, REVOKED};
use ironrail_rte::Rank;

use crate::communicators::context::ContextId;
use crate::error::no_context_ids;
use crate::{ANY_SOURCE, ANY_TAG, Error, ErrorClass, FileId, PROC_NULL, Request, Result};

/// How an operation ended, or what a probe found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender's rank.
    pub source: i32,
    /// The message's tag.
    pub tag: i32,
    /// The bytes that were stored.
    pub len: usize,
    /// Whether the operation was cancelled.
    pub cancelled: bool,
    /// Whether there was no operation: the request was null, or persistent and not started.
    pub inactive: bool,
    message_len: usize,
    context: Context,
}

impl Status {
    /// What the standard calls an empty status.
    pub const EMPTY: Self = Self {
        source: ANY_SOURCE,
        tag: ANY_TAG,
        len: 0,
        cancelled: false,
        inactive: true,
        message_len: 0,
        context: ContextId::SELF.user(),
    };
    pub(crate) const SENT: Self = Self { inactive: false, ..Self::EMPTY };
    pub(crate) const FROM_NOBODY: Self = Self { source: PROC_NULL, ..Self::SENT };

    // No message is this long, so each of these marks an error, and one comparison finds them all.
    const NO_CONTEXT_IDS: usize = usize::MAX;
    /// The ranks gave a collective different amounts.
    const UNEVEN: usize = usize::MAX - 1;
    const COLLECTIVE_FAILED: usize = usize::MAX - 2;
    /// A generalized request, whose handle is in `len`.
    const TICKET: usize = usize::MAX - 3;
    /// An access to the file in `source`, with the error's class in `tag`.
    const FILE_FAILED: usize = usize::MAX - 4;
    /// A receive from any source, which has not ended.
    const UNACKNOWLEDGED: usize = usize::MAX - 5;
    /// An operation that goes on, after a wait for all has ended early.
    const UNFINISHED: usize = usize::MAX - 6;
    /// A lost link to an unknown peer. Below it, down to `FAILED`, the low half is the peer.
    const LOST: usize = usize::MAX - 7;

    pub(crate) const PENDING: Self = Self { message_len: Self::UNFINISHED, ..Self::SENT };

    /// Whether it is that of a lost peer, a revocation or an unacknowledged death.
    #[inline(always)]
    pub(crate) fn has_failed(self) -> bool {
        (ironrail_pml::Status::FAILED..=Self::UNACKNOWLEDGED).contains(&self.message_len)
    }

    fn marked(context: Context, message_len: usize) -> Self {
        Self { context, message_len, ..Self::SENT }
    }

    #[cold]
    pub(crate) fn of_failed_collective(context: Context, error: ironrail_coll::Error) -> Self {
        let error = Error::from(error);
        let is_uneven = error.class() == ErrorClass::Truncate;
        let mark = if is_uneven { Self::UNEVEN } else { Self::COLLECTIVE_FAILED };
        Self::of_fault(context, &error).unwrap_or(Self::marked(context, mark))
    }

    /// `None` unless the error is that of a failed process or a revocation.
    pub(crate) fn of_fault(context: Context, error: &Error) -> Option<Self> {
        match error.class() {
            ErrorClass::ProcFailed => Some(Self::marked(context, Self::LOST)),
            ErrorClass::Revoked => Some(Self::of_lost_peer(context, REVOKED)),
            _ => None,
        }
    }

    pub(crate) fn of_unacknowledged_failure(context: Context) -> Self {
        Self::marked(context, Self::UNACKNOWLEDGED)
    }

    pub(crate) fn of_lost_peer(context: Context, peer: Rank) -> Self {
        Self::marked(context, ironrail_pml::Status::FAILED | peer.0 as usize)
    }

    /// For an access to a file that has moved so many bytes.
    pub fn of_bytes(len: usize) -> Self {
        Self { len, ..Self::SENT }
    }

    pub(crate) fn of_failed_access(file: FileId, class: ironrail_io::Class) -> Self {
        Self {
            source: file.0 as i32,
            tag: class.0.into(),
            message_len: Self::FILE_FAILED,
            ..Self::SENT
        }
    }

    pub(crate) fn of_ticket(request: Request) -> Self {
        Self { len: request.to_bits() as usize, message_len: Self::TICKET, ..Self::SENT }
    }

    pub(crate) fn of_creation(context: Context, outcome: &Result<()>) -> Self {
        let Err(error) = outcome else { return Self::marked(context, 0) };
        Self::of_fault(context, error).unwrap_or(Self::marked(context, Self::NO_CONTEXT_IDS))
    }

    /// Leaves the first bytes of a message out of its lengths.
    pub fn shorten(&mut self, by: usize) {
        if self.message_len < ironrail_pml::Status::FAILED {
            self.len = self.len.saturating_sub(by);
            self.message_len = self.message_len.saturating_sub(by);
        }
    }

    /// The operation's error, if it has one. The status is valid either way.
    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        if self.len < self.message_len { Err(self.error()) } else { Ok(()) }
    }

    #[cold]
    fn error(self) -> Error {
        let Self { source, tag, len, message_len, .. } = self;
        let too_long = format_args!(
            "a message of {message_len} bytes from rank {source} with tag {tag} does not fit the receive buffer of {len}"
        );
        let uneven = "the ranks gave a collective different amounts of data";
        let failed = "a collective could not reach a peer, or get memory for a user's operation";
        let error = match message_len {
            Self::TICKET => return Error::of_ticket(Request::from_bits(len as u64)),
            Self::FILE_FAILED => {
                let error = ironrail_io::Error::new(
                    ironrail_io::Class(tag as u8),
                    "a read or write failed",
                );
                return Error::from(error).in_file(FileId(source as u32));
            }
            Self::NO_CONTEXT_IDS => no_context_ids(),
            Self::UNEVEN => Error::new(ErrorClass::Truncate, uneven),
            Self::COLLECTIVE_FAILED => Error::other(failed),
            Self::UNACKNOWLEDGED => Error::new(
                ErrorClass::ProcFailedPending,
                "a process has died that could have sent to this receive; acknowledge that, and wait again",
            ),
            Self::UNFINISHED => Error::new(ErrorClass::Pending, "the operation has yet to end"),
            Self::LOST => Error::lost(None),
            ironrail_pml::Status::FAILED.. => Error::lost(Some(Rank(message_len as u32))),
            _ => Error::new(ErrorClass::Truncate, too_long),
        };
        error.in_context(self.context)
    }
}

impl From<ironrail_pml::Status> for Status {
    #[inline(always)]
    fn from(status: ironrail_pml::Status) -> Self {
        if status.cancelled {
            std::hint::cold_path();
            return Self { cancelled: true, context: status.envelope.context, ..Self::SENT };
        }
        Self {
            source: status.envelope.source as i32,
            tag: status.envelope.tag.0 as i32,
            len: status.len,
            cancelled: false,
            inactive: false,
            message_len: status.message_len,
            context: status.envelope.context,
        }
    }
}

pub(crate) enum State {
    /// Null, or persistent and not started.
    Inactive,
    Pending,
    Complete(Status),
}
