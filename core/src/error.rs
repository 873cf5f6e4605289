//! Errors, each with the standard's class and one line that names the cause.

use std::fmt;

use ironrail_pml::{Context, REVOKED};
use ironrail_rte::Rank;

use crate::{CommId, FileId, MAX_TAG, Request};

/// The result of an MPI call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The standard's error classes. Each has the number that the standard ABI gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorClass {
    /// A buffer is null or too short, or buffered sends have no room.
    Buffer = 1,
    /// A count is negative or too large.
    Count = 2,
    /// A datatype is not valid or not committed.
    Type = 3,
    /// A tag is out of range.
    Tag = 4,
    /// A communicator is not valid.
    Comm = 5,
    /// A rank is not in the communicator.
    Rank = 6,
    /// A request or message is not valid, or in the wrong state.
    Request = 7,
    /// A root is not in the communicator.
    Root = 8,
    /// A group is not valid, or does not suit the call.
    Group = 9,
    /// An operation is not valid, or not defined on the datatype.
    Op = 10,
    /// A communicator lacks the topology that the call needs, or a graph is not valid.
    Topology = 11,
    /// The dimensions of a grid do not fit.
    Dims = 12,
    /// Some other argument is not valid.
    Arg = 13,
    /// A message was longer than the buffer that received it.
    Truncate = 15,
    /// A fault of the set-up, such as a bad parameter or a peer out of reach.
    Other = 16,
    /// A fault in Ironrail.
    Intern = 17,
    /// An operation goes on, after a wait for it and others has ended with the failure of one.
    Pending = 18,
    /// A file's permissions, or the mode in which it is open, forbid the access.
    Access = 20,
    /// A file's access mode is not valid.
    Amode = 21,
    /// A file's name is not valid.
    BadFile = 23,
    /// A file exists already.
    FileExists = 28,
    /// A file is in use.
    FileInUse = 29,
    /// A file is closed, or was never open.
    File = 30,
    /// Reading or writing a file failed.
    Io = 35,
    /// An attribute's key is not valid.
    Keyval = 36,
    /// No port is published under the name.
    Name = 38,
    /// Memory has run out.
    NoMemory = 39,
    /// The ranks gave a collective call on a file different arguments.
    NotSame = 40,
    /// The disk is full.
    NoSpace = 41,
    /// A file, or its folder, does not exist.
    NoSuchFile = 42,
    /// A port's name is not valid, or the port cannot be reached.
    Port = 43,
    /// The disk quota is used up.
    Quota = 44,
    /// A file, or its file system, is read-only.
    ReadOnly = 45,
    /// Memory cannot be attached to a window, or detached.
    RmaAttach = 46,
    /// An access lies outside the target's window.
    RmaRange = 48,
    /// The ranks cannot share memory.
    RmaShared = 49,
    /// A one-sided call does not fit the epochs that are open.
    RmaSync = 50,
    /// A name cannot be published, or was not.
    Service = 51,
    /// A size is not valid.
    Size = 52,
    /// Processes could not be started.
    Spawn = 53,
    /// A file does not allow the call, as a sequential one does not allow seeking.
    UnsupportedOperation = 55,
    /// A window is not valid.
    Window = 56,
    /// A window is of the wrong kind for the call.
    RmaFlavor = 57,
    /// The call needs a process that has died or is out of reach.
    ProcFailed = 101,
    /// A receive from any source still waits, and a process that might have sent to it has died.
    ProcFailedPending = 102,
    /// The communicator has been revoked.
    Revoked = 103,
}

/// An MPI call failed.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    class: ErrorClass,
    /// What a C call returns.
    code: i32,
    is_code_given: bool,
    cause: String,
    origin: Option<Origin>,
    ticket: Option<Request>,
    link: Link,
    dead_ranks: Vec<u32>,
}

/// What an error has to do with the link to a peer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Intact,
    Lost,
    /// It is lost, and the error has yet to be given the cause. The peer may be unknown.
    Unexplained(Option<Rank>),
}

/// How an error finds the communicator or the file of its request.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    Comm(CommId),
    Context(Context),
    File(FileId),
}

impl Error {
    /// An error of a class, with one line that names the cause.
    #[cold]
    pub fn new(class: ErrorClass, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            class,
            code: class as i32,
            is_code_given: false,
            cause: cause.to_string(),
            origin: None,
            ticket: None,
            link: Link::Intact,
            dead_ranks: Vec::new(),
        }))
    }

    /// An error whose code came from a C program.
    pub fn with_code(code: i32, cause: impl fmt::Display) -> Self {
        let mut error = Self::other(cause);
        (error.0.code, error.0.is_code_given) = (code, true);
        error
    }

    /// Its class's number in the standard ABI, or the code that it was made [with](Self::with_code).
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// Whether it was made with a code, which is then in the program's ABI.
    pub fn is_code_given(&self) -> bool {
        self.0.is_code_given
    }

    pub(crate) fn of_ticket(request: Request) -> Self {
        let mut error = Self::other("a generalized request has yet to be queried");
        error.0.ticket = Some(request);
        error
    }

    /// The generalized request whose callbacks decide whether this is an error at all.
    pub(crate) fn ticket(&self) -> Option<Request> {
        self.0.ticket
    }

    /// For the failure of a peer that `cause` explains.
    pub(crate) fn of_failure(cause: impl fmt::Display) -> Self {
        let mut error = Self::new(ErrorClass::ProcFailed, cause);
        error.0.link = Link::Lost;
        error
    }

    /// Adds the dead ranks of the call's communicator.
    #[doc(hidden)]
    pub fn with_dead_ranks(mut self, ranks: Vec<u32>) -> Self {
        self.0.dead_ranks = ranks;
        self
    }

    /// The ranks of the communicator that were known to be dead when a blocking send, receive, collective or agreement
    /// failed. Any other such error names one process, in its text.
    pub fn dead_ranks(&self) -> &[u32] {
        &self.0.dead_ranks
    }

    /// For an operation that needed a peer which is out of reach, or whose communicator is [`REVOKED`].
    pub(crate) fn lost(peer: Option<Rank>) -> Self {
        if peer == Some(REVOKED) {
            return ironrail_pml::Error::Revoked.into();
        }
        let peer_text = peer.map_or("a peer".into(), |peer| format!("rank {peer}"));
        let mut error = Self::of_failure(format_args!("the link to {peer_text} is lost"));
        error.0.link = Link::Unexplained(peer);
        error
    }

    /// Replaces the text of a [`lost`](Self::lost) error with its cause, if that is known.
    pub(crate) fn explained<C: fmt::Display>(
        mut self,
        cause: impl FnOnce(Option<Rank>) -> Option<C>,
    ) -> Self {
        if let Link::Unexplained(peer) = self.0.link
            && let Some(cause) = cause(peer)
        {
            (self.0.cause, self.0.link) = (cause.to_string(), Link::Lost);
        }
        self
    }

    /// Whether the call needed a rank that has died or is out of reach. That rank stays so, and traffic with the others
    /// goes on.
    pub fn is_lost_link(&self) -> bool {
        self.0.link != Link::Intact
    }

    /// The kind of error.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }

    /// Names the communicator whose error handler applies, for a call that takes none.
    pub(crate) fn on(mut self, comm: CommId) -> Self {
        self.0.origin = Some(Origin::Comm(comm));
        self
    }

    /// The same by one of the communicator's contexts.
    pub(crate) fn in_context(mut self, context: Context) -> Self {
        self.0.origin = Some(Origin::Context(context));
        self
    }

    /// Names the file whose error handler applies.
    pub(crate) fn in_file(mut self, file: FileId) -> Self {
        self.0.origin = Some(Origin::File(file));
        self
    }

    pub(crate) fn origin(&self) -> Option<Origin> {
        self.0.origin
    }

    /// An error of the class [`Other`](ErrorClass::Other).
    pub fn other(cause: impl fmt::Display) -> Self {
        Self::new(ErrorClass::Other, cause)
    }
}

/// For a rank that is not in a communicator of `size`.
#[cold]
pub fn no_such_rank(class: ErrorClass, rank: i64, size: u32) -> Error {
    Error::new(class, format_args!("there is no rank {rank} in a communicator of size {size}"))
}

/// For a tag that is out of range.
#[cold]
pub fn bad_tag(tag: i64) -> Error {
    Error::new(ErrorClass::Tag, format_args!("the tag {tag} is not between 0 and {}", MAX_TAG))
}

/// For a creation that finds no context id.
pub(crate) fn no_context_ids() -> Error {
    Error::other("too many communicators are in use; free some, or raise mpi_context_ids")
}

/// For a persistent request that is started twice.
#[cold]
pub fn already_active() -> Error {
    Error::new(ErrorClass::Request, "the request is active; complete it before starting it again")
}

/// It is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.0.class)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}

fn is_lost_link(cause: &ironrail_bml::Error) -> bool {
    use ironrail_bml::Error::{Other, Transport};
    matches!(cause, Transport(ironrail_btl::Error::Link { .. }) | Other(_))
}

/// So that `?` works on a program's own input and output.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorClass::Io, error)
    }
}

impl From<ironrail_pml::Error> for Error {
    #[cold]
    fn from(cause: ironrail_pml::Error) -> Self {
        match &cause {
            ironrail_pml::Error::Peer(cause) if is_lost_link(cause) => Self::of_failure(cause),
            ironrail_pml::Error::Revoked => Self::new(ErrorClass::Revoked, cause),
            _ => Self::other(cause),
        }
    }
}

impl From<ironrail_pml::Stale> for Error {
    #[cold]
    fn from(_: ironrail_pml::Stale) -> Self {
        Self::new(
            ErrorClass::Request,
            "the request is null, already completed or freed, or was never made",
        )
    }
}

impl From<ironrail_coll::Error> for Error {
    #[cold]
    fn from(error: ironrail_coll::Error) -> Self {
        use ironrail_coll::Error::{Invalid, NoNeighbours, NoSuchRank, Short, Truncated};
        if let ironrail_coll::Error::Message(cause) = error {
            return cause.into();
        }
        let class = match error {
            Truncated { .. } | Short { .. } => ErrorClass::Truncate,
            NoSuchRank { .. } => ErrorClass::Root,
            NoNeighbours => ErrorClass::Topology,
            Invalid(_) => ErrorClass::Arg,
            _ => ErrorClass::Other,
        };
        Self::new(class, error)
    }
}

impl From<ironrail_osc::Error> for Error {
    #[cold]
    fn from(error: ironrail_osc::Error) -> Self {
        use ironrail_osc::Error as Osc;
        let class = match &error {
            Osc::Stale => ErrorClass::Window,
            Osc::NoSuchRank { .. } => ErrorClass::Rank,
            Osc::Epoch(_) => ErrorClass::RmaSync,
            Osc::Outside { .. } | Osc::NotAttached(_) => ErrorClass::RmaRange,
            Osc::Mismatch { .. } => ErrorClass::Type,
            Osc::Attach(_) => ErrorClass::RmaAttach,
            Osc::NotDynamic | Osc::MixedFlavours(_) => ErrorClass::RmaFlavor,
            Osc::NotShared(_) => ErrorClass::RmaShared,
            Osc::Revoked => ErrorClass::Revoked,
            Osc::NoMemory(_) => ErrorClass::NoMemory,
            Osc::Peer(cause) if is_lost_link(cause) => return Self::of_failure(cause),
            _ => ErrorClass::Other,
        };
        Self::new(class, error)
    }
}

impl From<ironrail_io::Error> for Error {
    #[cold]
    fn from(cause: ironrail_io::Error) -> Self {
        use ErrorClass::*;
        let classes = [
            Buffer,
            Count,
            Type,
            Comm,
            Request,
            Arg,
            Access,
            Amode,
            BadFile,
            FileExists,
            FileInUse,
            File,
            Io,
            NoMemory,
            NotSame,
            NoSpace,
            NoSuchFile,
            Quota,
            ReadOnly,
            UnsupportedOperation,
            ProcFailed,
            Revoked,
        ];
        let class = classes.into_iter().find(|&class| class as u8 == cause.class.0);
        let mut error = Self::new(class.unwrap_or(Other), &cause);
        error.0.code = cause.class.0.into();
        if cause.is_lost_link {
            error.0.link = Link::Lost;
        }
        error
    }
}

impl From<Error> for ironrail_io::Error {
    #[cold]
    fn from(cause: Error) -> Self {
        let mut error = Self::new(ironrail_io::Class(cause.class() as u8), &cause);
        error.is_lost_link = cause.is_lost_link();
        error
    }
}

impl From<ironrail_datatype::Error> for Error {
    fn from(error: ironrail_datatype::Error) -> Self {
        match error {
            ironrail_datatype::Error::RankOutsideGrid => Self::new(ErrorClass::Rank, error),
            _ => Self::new(ErrorClass::Arg, error),
        }
    }
}
