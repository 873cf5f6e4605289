//! Communicators, and the checks of ranks and tags against them.

use ironrail_coll::Team;
use ironrail_pml::{Context, Envelope, Pattern, Tag};
use ironrail_rte::Rank;

use super::{ANY_SOURCE, ANY_TAG, Address, Info, PROC_NULL, Runtime};
use crate::engine::Engine;
use crate::{Error, ErrorClass, Result};

/// A communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommId(pub usize);

impl CommId {
    /// All ranks of the job.
    pub const WORLD: Self = Self(0);
    /// This rank alone.
    pub const SELF: Self = Self(1);

    /// The context of the user's messages. The next one is for collectives.
    #[inline(always)]
    fn context(self) -> Context {
        Context(2 * self.0 as u32)
    }

    #[inline(always)]
    pub(super) fn of(context: Context) -> Self {
        Self(context.0 as usize / 2)
    }
}

/// What the C library does about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorHandler {
    /// End the job.
    Fatal,
    /// End the communicator's ranks, which ends the job too.
    Abort,
    /// Return the error.
    Return,
}

/// Its members are the job's ranks `first..first + size`.
pub(crate) struct Comm {
    first: u32,
    size: u32,
    rank: u32,
    pub(super) team: Team,
    pub(super) hints: Info,
    handler: ErrorHandler,
}

impl Comm {
    pub(super) fn new(
        config: &ironrail_coll::Config,
        id: CommId,
        members: std::ops::Range<u32>,
        me: Rank,
    ) -> Result<Self> {
        let (first, size, rank) = (members.start, members.len() as u32, me.0 - members.start);
        let team = Team::new(config, Context(id.context().0 + 1), rank, size, move |rank| {
            Rank(first + rank)
        })?;
        Ok(Self {
            first,
            size,
            rank,
            team,
            hints: Info::communicator_defaults(),
            handler: ErrorHandler::Fatal,
        })
    }

    #[inline(always)]
    pub(super) fn has(&self, rank: i32) -> bool {
        (rank as u32) < self.size
    }

    pub(super) fn no_such_rank(&self, class: ErrorClass, rank: i32) -> Error {
        Error::no_such_rank(class, rank.into(), self.size)
    }
}

#[cold]
pub(super) fn no_such_comm() -> Error {
    Error::new(ErrorClass::Comm, "the communicator is null, freed, or was never made")
}

impl Engine {
    #[inline(always)]
    pub(super) fn comm(&mut self, id: CommId) -> Result<&mut Comm> {
        self.comms.get_mut(id.0).ok_or_else(no_such_comm)
    }

    /// Where a send goes and what it says of itself, if it has an ordinary, valid address.
    #[inline(always)]
    pub(super) fn usual_destination(&self, to: Address) -> Option<(Rank, Envelope)> {
        let comm = self.comms.get(to.comm.0).filter(|comm| comm.has(to.rank) && to.tag >= 0)?;
        Some((
            Rank(comm.first + to.rank as u32),
            Envelope::new(to.comm.context(), comm.rank, Tag(to.tag as u32)),
        ))
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(super) fn destination(&mut self, to: Address) -> Result<Option<(Rank, Envelope)>> {
        match self.usual_destination(to) {
            None => self.check_unusual(to, to.tag >= 0).map(|()| None),
            found => Ok(found),
        }
    }

    /// What a receive accepts, if it names one source and one tag, both valid.
    #[inline(always)]
    pub(super) fn usual_pattern(&self, from: Address) -> Option<Pattern> {
        self.comms
            .get(from.comm.0)
            .filter(|comm| comm.has(from.rank) && from.tag >= 0 && from.rank >= 0)?;
        Some(Pattern::new(from.comm.context(), Some(from.rank as u32), Some(Tag(from.tag as u32))))
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(super) fn pattern(&mut self, from: Address) -> Result<Option<Pattern>> {
        let tag_is_valid = from.tag >= 0 || from.tag == ANY_TAG;
        match self.comms.get(from.comm.0) {
            Some(comm) if tag_is_valid && (comm.has(from.rank) || from.rank == ANY_SOURCE) => {
                let (source, tag) = (u32::try_from(from.rank).ok(), u32::try_from(from.tag).ok());
                Ok(Some(Pattern::new(from.comm.context(), source, tag.map(Tag))))
            }
            _ => self.check_unusual(from, tag_is_valid).map(|()| None),
        }
    }

    /// An address that names no rank is an error, unless it is [`PROC_NULL`].
    #[inline(never)]
    fn check_unusual(&mut self, address: Address, tag_is_valid: bool) -> Result<()> {
        let comm = self.comm(address.comm)?;
        if !tag_is_valid {
            return Err(Error::bad_tag(address.tag.into()));
        }
        match address.rank {
            PROC_NULL => Ok(()),
            rank => Err(comm.no_such_rank(ErrorClass::Rank, rank)),
        }
    }
}

impl Runtime {
    /// This rank's number in a communicator, and the communicator's size.
    pub fn rank_and_size(&self, comm: CommId) -> Result<(u32, u32)> {
        self.shared.with(|engine| engine.comm(comm).map(|comm| (comm.rank, comm.size)))
    }

    /// The transports that carry messages to a rank, such as `sm` or `verbs mlx5_0:1`.
    pub fn rails(&self, comm: CommId, rank: i32) -> Result<Vec<String>> {
        self.shared.with(|engine| {
            let Some((peer, _)) = engine.destination(Address { comm, rank, tag: 0 })? else {
                return Ok(Vec::new());
            };
            Ok(engine.pml.rails(peer)?.iter().map(|rail| rail.label()).collect())
        })
    }

    /// A communicator's error handler.
    pub fn error_handler(&self, comm: CommId) -> Result<ErrorHandler> {
        self.shared.with(|engine| engine.comm(comm).map(|comm| comm.handler))
    }

    /// Replaces a communicator's error handler.
    pub fn set_error_handler(&self, comm: CommId, handler: ErrorHandler) -> Result<()> {
        self.shared.with(|engine| engine.comm(comm).map(|comm| comm.handler = handler))
    }
}
