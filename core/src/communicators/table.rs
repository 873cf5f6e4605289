//! The table of communicators: their handles, their contexts, and how long they live.
//!
//! A send or receive takes no reference to its communicator, which would cost the small-message
//! path. Instead a freed communicator lingers until a sweep finds no operation in its contexts.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use ironrail_coll::{Executor, Team};
use ironrail_pml::{Context, Pml};
use ironrail_rte::Rank;
use rustc_hash::FxHashSet;

use super::communicator::{Comm, CommSpec};
use super::group::Stride;
use crate::error::Origin;
use crate::{Config, Error, ErrorClass, ErrorHandler, Group, Result, SessionId, Table};

/// A communicator: an index in its low half and, unless it is predefined, a serial number above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommId(pub usize);

/// Set in the id that a communicator answers to once the program has freed it.
const FREED: usize = 1 << 63;
/// How many communicators that outlived their handles are remembered after their end. An error is
/// raised once its request is gone, and another thread may sweep in between.
const REMEMBERED: usize = 64;
/// A sweep looks at every slot for a request, and waits until each free pays for only so many.
const SLOTS_PER_FREE: usize = 256;
/// The fewest context ids that a fabric's narrow tags leave to each rank.
const LEAST_SHARE: u32 = 1024;

impl CommId {
    /// All ranks of the job.
    pub const WORLD: Self = Self(0);
    /// This rank alone.
    pub const SELF: Self = Self(1);

    #[inline(always)]
    fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

/// The number of a communicator's pair of contexts, on which its members agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ContextId(pub(crate) u32);

impl ContextId {
    const WORLD: Self = Self(0);
    pub(crate) const SELF: Self = Self(1);
    /// For the messages by which communicators are made, and for the barriers of finalizing.
    pub(crate) const POST: Self = Self(2);
    /// For all other communicators.
    const FREE: Range<u32> = 3..1 << 31;

    pub(crate) const fn user(self) -> Context {
        Context(2 * self.0)
    }

    pub(crate) fn collective(self) -> Context {
        Context(2 * self.0 + 1)
    }

    fn of(context: Context) -> Self {
        Self(context.0 / 2)
    }
}

/// All that a send or receive needs of a communicator.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    id: CommId,
    pub(crate) context: Context,
    pub(crate) rank: u32,
    /// How many ranks can be addressed.
    pub(crate) peers: u32,
    /// Those ranks, or none if they are not evenly spaced.
    pub(crate) stride: Stride,
}

impl Route {
    /// No index is this large, so no id finds it.
    const CLOSED: Self = Self {
        id: CommId(usize::MAX),
        context: Context(0),
        rank: 0,
        peers: 0,
        stride: Stride { first: 0, step: 0, size: 0 },
    };
}

struct Entry {
    comm: Comm,
    /// Each [`CommRef`] has a clone.
    token: Arc<()>,
    /// A sweep has found it in use after it was freed.
    lingered: bool,
}

/// Keeps a communicator alive until it is dropped, even if the program frees its handle.
#[derive(Clone)]
pub(crate) struct CommRef {
    index: usize,
    _token: Arc<()>,
}

pub(crate) struct CommTable {
    routes: Vec<Route>,
    /// By the same index. `None` if it is vacant or reserved.
    entries: Vec<Option<Box<Entry>>>,
    vacancies: Vec<usize>,
    serial: u32,
    indices: HashMap<ContextId, usize>,
    /// The communicators that are freed, but not yet swept away.
    freed: Vec<usize>,
    /// How many of them the last sweep left.
    survivors: usize,
    departed: VecDeque<(CommId, ContextId, ErrorHandler)>,
    pub(crate) groups: Table<(Group, Option<SessionId>)>,
    pub(crate) me: Rank,
    /// Its handler takes the errors that belong to no object.
    pub(crate) catch_all: CommId,
    /// The ids that this rank may propose. No other rank's are among them.
    pub(crate) share: Range<u32>,
    coll: ironrail_coll::Config,
}

#[cold]
pub(crate) fn no_such_comm() -> Error {
    Error::new(ErrorClass::Comm, "the communicator is null, freed, or was never made")
}

impl CommTable {
    /// A table with the two predefined communicators. A fabric matches only in the contexts below
    /// `matched`, so the shares shrink to stay there, though not below [`LEAST_SHARE`].
    pub(crate) fn new(config: &Config, me: Rank, size: u32, matched: Option<u32>) -> Result<Self> {
        let fitting = matched.map_or(u32::MAX, |end| (end / 2 - ContextId::FREE.start) / size);
        let each = (ContextId::FREE.len() as u32 / size).min(fitting.max(LEAST_SHARE));
        let first = ContextId::FREE.start + me.0 * each;
        let mut comms = Self {
            routes: vec![Route::CLOSED; 2],
            entries: vec![None, None],
            vacancies: Vec::new(),
            serial: 0,
            indices: HashMap::new(),
            freed: Vec::new(),
            survivors: 0,
            departed: VecDeque::new(),
            groups: Table::default(),
            me,
            catch_all: if config.compat_mpi3 { CommId::WORLD } else { CommId::SELF },
            share: first..first + each.min(config.context_ids),
            coll: config.coll.clone(),
        };
        for (id, context, group, name) in [
            (CommId::WORLD, ContextId::WORLD, Group::range(Rank(0), size), "MPI_COMM_WORLD"),
            (CommId::SELF, ContextId::SELF, Group::range(me, 1), "MPI_COMM_SELF"),
        ] {
            comms.install(id, context, CommSpec::new(group, ErrorHandler::Fatal, None))?;
            comms.get(id)?.name = name.into();
        }
        Ok(comms)
    }

    /// The world again, for finalizing: its barriers must not meet a collective of the program's.
    pub(crate) fn for_finalizing(&mut self) -> Result<CommId> {
        let spec = CommSpec::new(self.get(CommId::WORLD)?.group.clone(), ErrorHandler::Fatal, None);
        let id = self.reserve();
        self.install(id, ContextId::POST, spec).map(|()| id)
    }

    #[inline(always)]
    pub(crate) fn route(&self, id: CommId) -> Option<&Route> {
        self.routes.get(id.index()).filter(|route| route.id == id)
    }

    #[inline(always)]
    pub(crate) fn find(&self, id: CommId) -> Option<&Comm> {
        self.route(id)?;
        Some(&self.entries.get(id.index())?.as_ref()?.comm)
    }

    #[inline(always)]
    fn entry(&mut self, id: CommId) -> Result<&mut Entry> {
        self.route(id).ok_or_else(no_such_comm)?;
        self.entries.get_mut(id.index()).and_then(Option::as_deref_mut).ok_or_else(no_such_comm)
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, id: CommId) -> Result<&mut Comm> {
        Ok(&mut self.entry(id)?.comm)
    }

    pub(crate) fn hold(&mut self, id: CommId) -> Result<CommRef> {
        Ok(CommRef { index: id.index(), _token: self.entry(id)?.token.clone() })
    }

    /// The id by which a held communicator can be reached now. Freeing it changes that.
    #[inline]
    pub(crate) fn held(&self, hold: &CommRef) -> CommId {
        self.routes[hold.index].id
    }

    /// An id that names nothing until it is [installed](Self::install).
    pub(crate) fn reserve(&mut self) -> CommId {
        let index = self.vacancies.pop().unwrap_or_else(|| {
            self.routes.push(Route::CLOSED);
            self.entries.push(None);
            self.routes.len() - 1
        });
        self.serial = self.serial % i32::MAX as u32 + 1;
        CommId((self.serial as usize) << 32 | index)
    }

    /// Gives back an id that was not installed.
    pub(crate) fn unreserve(&mut self, id: CommId) {
        self.vacancies.push(id.index());
    }

    pub(crate) fn install(&mut self, id: CommId, context: ContextId, spec: CommSpec) -> Result<()> {
        let comm = Comm::new(&self.coll, context, self.me, spec)?;
        self.routes[id.index()] = Route {
            id,
            context: context.user(),
            rank: comm.rank,
            peers: comm.peers().size(),
            stride: comm.peers().stride().unwrap_or(Route::CLOSED.stride),
        };
        self.entries[id.index()] =
            Some(Box::new(Entry { comm, token: Arc::new(()), lingered: false }));
        self.indices.insert(context, id.index());
        Ok(())
    }

    /// The communicator that has a context, even if it has been freed.
    pub(crate) fn with_context(&self, context: Context) -> Option<&Comm> {
        Some(&self.entries[*self.indices.get(&ContextId::of(context))?].as_ref()?.comm)
    }

    /// Whether a new communicator may have these contexts.
    pub(crate) fn is_vacant(&mut self, context: ContextId, pml: &Pml, runs: &Executor) -> bool {
        let is_freed = |&index: &usize| self.routes[index].id.0 & FREED != 0;
        if self.indices.get(&context).is_some_and(is_freed) {
            self.sweep(pml, runs);
        }
        !self.indices.contains_key(&context)
    }

    /// Ends a handle. Operations on the communicator go on.
    pub(crate) fn free(&mut self, id: CommId, pml: &Pml, runs: &Executor) -> Result<()> {
        self.entry(id)?;
        self.routes[id.index()].id.0 |= FREED;
        self.freed.push(id.index());
        let slots = pml.slots() + runs.contexts().size_hint().1.unwrap_or(0);
        // Doubling keeps the cost of a free constant, however many communicators linger.
        if self.freed.len() > 2 * self.survivors + slots / SLOTS_PER_FREE {
            self.sweep(pml, runs);
        } else if let Some(entry) = &mut self.entries[id.index()] {
            entry.lingered = true;
            // No collective can start any more, so its shared memory and schedules need not wait.
            if Arc::strong_count(&entry.token) == 1 {
                let (context, alone) = (entry.comm.context.collective(), self.me.0..self.me.0 + 1);
                if let Ok(team) = Team::new(&self.coll, context, 0, Arc::new(alone)) {
                    entry.comm.team = team;
                }
            }
        }
        Ok(())
    }

    /// Ends the freed communicators that nothing uses any more.
    fn sweep(&mut self, pml: &Pml, runs: &Executor) {
        let context = |&index: &usize| Some(self.entries[index].as_ref()?.comm.context);
        let mut unused: FxHashSet<_> = self.freed.iter().filter_map(context).collect();
        for context in pml.contexts_in_use().chain(runs.contexts()) {
            unused.remove(&ContextId::of(context));
        }
        self.departed.truncate(REMEMBERED);
        self.freed.retain(|&index| {
            let Some(entry) = self.entries[index].take_if(|entry| {
                let used =
                    !unused.contains(&entry.comm.context) || Arc::strong_count(&entry.token) > 1;
                entry.lingered |= used;
                !used
            }) else {
                return true;
            };
            let id = std::mem::replace(&mut self.routes[index], Route::CLOSED).id;
            self.indices.remove(&entry.comm.context);
            self.vacancies.push(index);
            if entry.lingered || self.survivors > 0 {
                self.departed.push_front((id, entry.comm.context, entry.comm.handler));
            }
            false
        });
        self.survivors = self.freed.len();
    }

    /// The communicator that an operation's error belongs to, freed or not, and its handler.
    pub(crate) fn blame(&self, origin: Origin) -> Option<(CommId, ErrorHandler)> {
        let handle = |id: CommId| CommId(id.0 & !FREED);
        let fits = |id, context| match origin {
            Origin::Comm(wanted) => handle(wanted) == handle(id),
            Origin::Context(wanted) => ContextId::of(wanted) == context,
        };
        let index = match origin {
            Origin::Comm(id) => Some(id.index()),
            Origin::Context(context) => self.indices.get(&ContextId::of(context)).copied(),
        };
        let present = index.and_then(|index| {
            let comm = &self.entries.get(index)?.as_ref()?.comm;
            Some((self.routes[index].id, comm.context, comm.handler.clone()))
        });
        let mut known = present.iter().chain(&self.departed);
        known.find(|found| fits(found.0, found.1)).map(|found| (handle(found.0), found.2.clone()))
    }
}
