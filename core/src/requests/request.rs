//! Request handles of every kind, and what they say when they complete.

use ironrail_coll::Run;
use ironrail_osc::Operation;
use ironrail_pml::{Context, RequestId, Stale};

use crate::communicators::table::ContextId;
use crate::engine::Engine;
use crate::{ANY_SOURCE, ANY_TAG, Error, ErrorClass, PROC_NULL, Result, Runtime};

/// An operation, as the standard ABI's `MPI_Request` holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Request(u64);

// The kind takes the top bits of a table index, which no table has the memory to reach.
const KIND: u64 = 7 << 29;
const MESSAGE: u64 = 1 << 29;
const PERSISTENT: u64 = 2 << 29;
const FINISHED: u64 = 3 << 29;
const COLLECTIVE: u64 = 4 << 29;
const CREATION: u64 = 5 << 29;
const SPECIAL: u64 = 7 << 29;
const ONE_SIDED: u64 = 6 << 29;
const INDEX: u64 = (1 << 29) - 1;

impl Request {
    /// No operation.
    pub const NULL: Self = Self(0x180);
    /// A send that completed when it was started, and so needs no entry in any table.
    pub const SENT: Self = Self(FINISHED);
    /// A receive from [`PROC_NULL`].
    pub(crate) const FROM_NOBODY: Self = Self(FINISHED | 1);

    #[inline(always)]
    pub(crate) fn message(id: RequestId) -> Self {
        Self(id.to_bits() | MESSAGE)
    }

    pub(crate) fn persistent(handle: u64) -> Self {
        Self(handle | PERSISTENT)
    }

    #[inline(always)]
    pub(crate) fn collective(run: Run) -> Self {
        Self(run.to_bits() | COLLECTIVE)
    }

    #[inline(always)]
    pub(crate) fn as_collective(self) -> Option<Run> {
        (self.0 & KIND == COLLECTIVE).then(|| Run::from_bits(self.0 & !KIND))
    }

    /// The operation's number lies on both sides of the kind.
    pub(crate) fn one_sided(operation: Operation) -> Self {
        Self((operation.to_bits() & !INDEX) << 3 | ONE_SIDED | operation.to_bits() & INDEX)
    }

    fn as_one_sided(self) -> Option<Operation> {
        (self.0 & KIND == ONE_SIDED)
            .then(|| Operation::from_bits(self.0 >> 32 << 29 | self.0 & INDEX))
    }

    pub(crate) fn creation(ticket: u64) -> Self {
        Self(ticket | CREATION)
    }

    pub(crate) fn special(handle: u64) -> Self {
        Self(handle | SPECIAL)
    }

    pub(crate) fn as_special(self) -> Option<u64> {
        (self.0 & KIND == SPECIAL).then_some(self.0 & !KIND)
    }

    pub(crate) fn as_creation(self) -> Option<u64> {
        (self.0 & KIND == CREATION).then_some(self.0 & !KIND)
    }

    #[inline(always)]
    pub(crate) fn as_message(self) -> Option<RequestId> {
        (self.0 & KIND == MESSAGE).then(|| RequestId::from_bits(self.0 & !KIND))
    }

    pub(crate) fn as_persistent(self) -> Option<u64> {
        (self.0 & KIND == PERSISTENT).then_some(self.0 & !KIND)
    }
}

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

    /// No message is this long, so it marks a creation that failed, and one test finds every error.
    const NOT_CREATED: usize = usize::MAX;

    /// The same for a collective whose ranks gave different amounts, and for one that failed otherwise.
    const UNEVEN: usize = usize::MAX - 1;
    const NOT_COLLECTED: usize = usize::MAX - 2;

    #[cold]
    fn of_failure(context: Context, error: &ironrail_coll::Error) -> Self {
        use ironrail_coll::Error::{Short, Truncated};
        let is_uneven = matches!(error, Truncated { .. } | Short { .. });
        Self {
            context,
            message_len: if is_uneven { Self::UNEVEN } else { Self::NOT_COLLECTED },
            ..Self::SENT
        }
    }

    /// The same for a generalized request, whose handle is in `len`.
    const TICKET: usize = usize::MAX - 15;

    pub(crate) fn of_ticket(request: Request) -> Self {
        Self { len: request.0 as usize, message_len: Self::TICKET, ..Self::SENT }
    }

    pub(crate) fn of_creation(context: Context, succeeded: bool) -> Self {
        Self { context, message_len: if succeeded { 0 } else { Self::NOT_CREATED }, ..Self::SENT }
    }

    /// Leaves the first bytes of a message out of its lengths.
    pub fn shorten(&mut self, by: usize) {
        self.len = self.len.saturating_sub(by);
        self.message_len = self.message_len.saturating_sub(by);
    }

    /// The operation's error, if it has one. The status is valid either way.
    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        if self.len < self.message_len { Err(self.truncated()) } else { Ok(()) }
    }

    #[cold]
    fn truncated(self) -> Error {
        let Self { source, tag, len, message_len, .. } = self;
        if message_len == Self::TICKET {
            return Error::of_ticket(Request(len as u64));
        }
        match message_len {
Self::NOT_CREATED => crate::communicators::creation::agreement::exhausted(),
Self::UNEVEN => Error::new(ErrorClass::Truncate, "the ranks gave a collective different amounts of data"),
Self::NOT_COLLECTED => Error::other("a collective could not reach a peer, or get memory for a user's operation"),
_ => Error::new(ErrorClass::Truncate, format_args!("a message of {message_len} bytes from rank {source} with tag {tag} does not fit the receive buffer of {len}")),
}.in_context(self.context)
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

impl Engine {
    /// With `take`, a complete request ends: it becomes null or, if it is persistent, inactive.
    #[inline(never)]
    pub(crate) fn state(&mut self, request: &mut Request, take: bool) -> Result<State, Stale> {
        let status = match (*request, request.as_message()) {
            (_, Some(id)) => {
                let status = if take { self.pml.take(id) } else { self.pml.peek(id) };
                let Some(status) = status? else {
                    return Ok(State::Pending);
                };
                status.into()
            }
            (Request::NULL, _) => return Ok(State::Inactive),
            (Request::SENT, _) => Status::SENT,
            (Request::FROM_NOBODY, _) => Status::FROM_NOBODY,
            (request, _) if let Some(run) = request.as_collective() => {
                let context = self.collectives.context(&run).ok_or(Stale)?;
                match if take { self.collectives.take(&run) } else { self.collectives.peek(&run) } {
                    None => return Ok(State::Pending),
                    Some(Ok(())) => Status::SENT,
                    Some(Err(error)) => Status::of_failure(context, &error),
                }
            }
            (request, _) if let Some(operation) = request.as_one_sided() => {
                let (osc, _) = self.osc();
                match osc.is_complete(operation) {
                    _ if !osc.has_begun(operation) => return Err(Stale),
                    true => Status::SENT,
                    false => return Ok(State::Pending),
                }
            }
            (Request(bits), _) if bits & KIND == CREATION => {
                let Some(status) = self.creations.status(bits & !KIND, take)? else {
                    return Ok(State::Pending);
                };
                status
            }
            (Request(bits), _) if bits & KIND == SPECIAL => {
                return self.special_state(request, take);
            }
            (persistent, _) => {
                let mut active = self.persistent_request(persistent)?.active;
                let state = self.state(&mut active, take);
                self.persistent_request(persistent)?.active = active;
                return state;
            }
        };
        if take {
            *request = Request::NULL;
        }
        Ok(State::Complete(status))
    }

    pub(crate) fn is_pending(&mut self, mut request: Request) -> Result<bool, Stale> {
        Ok(matches!(self.state(&mut request, false)?, State::Pending))
    }

    /// Hands `then` the status of a request that is not pending; an inactive one has the empty
    /// status. Each usual case has a call of its own, which keeps its status out of memory.
    #[inline(always)]
    pub(crate) fn if_ended<T>(
        &mut self,
        request: &mut Request,
        take: bool,
        then: impl FnOnce(Status) -> T,
    ) -> Result<Option<T>, Stale> {
        if take && let Some(id) = request.as_message() {
            let Some(status) = self.pml.take(id)? else {
                return Ok(None);
            };
            *request = Request::NULL;
            return Ok(Some(then(status.into())));
        }
        if take && *request == Request::SENT {
            *request = Request::NULL;
            return Ok(Some(then(Status::SENT)));
        }
        Ok(match self.state(request, take)? {
            State::Pending => None,
            State::Inactive => Some(then(Status::EMPTY)),
            State::Complete(status) => Some(then(status)),
        })
    }

    /// The operation behind a handle; null for a persistent one that is not started.
    pub(crate) fn operation(&mut self, request: Request) -> Result<Request, Stale> {
        match request.0 & KIND {
            MESSAGE | COLLECTIVE => Ok(request),
            FINISHED | ONE_SIDED => self.state(&mut { request }, false).map(|_| request),
            _ => Ok(self.persistent_request(request)?.active),
        }
    }
}

impl Runtime {
    /// Tries to cancel an operation, which must still be completed.
    pub fn cancel(&self, request: Request) -> Result<()> {
        self.shared.with(|engine| {
            let operation = engine.operation(request)?;
            if operation.as_collective().is_some() {
                return Err(Error::new(ErrorClass::Request, "a collective cannot be cancelled"));
            }
            Ok(operation.as_message().map_or(Ok(()), |id| engine.pml.cancel(id))?)
        })
    }

    /// Ends a handle, and lets its operation finish unwatched. `owner` is dropped, under the
    /// engine's lock, when it has.
    pub fn free_request(&self, request: &mut Request, owner: Box<dyn Send>) -> Result<()> {
        self.release(request, |_| owner)
    }

    /// The same, with an owner that is made only if the operation has yet to finish.
    pub(crate) fn release(
        &self,
        request: &mut Request,
        owner: impl FnOnce(&Engine) -> Box<dyn Send>,
    ) -> Result<()> {
        self.shared.with(|engine| {
            let operation = engine.operation(*request)?;
            if let Some(id) = operation.as_message() {
                if engine.pml.take(id)?.is_none() {
                    let owner = owner(engine);
                    engine.pml.release(id, owner)?;
                }
            } else if let Some(run) = operation.as_collective() {
                let owner = owner(engine);
                engine.collectives.release(run, owner).map_err(|_| Stale)?;
            }
            request.as_persistent().and_then(|handle| engine.persistent.remove(handle));
            *request = Request::NULL;
            Ok(())
        })
    }
}
