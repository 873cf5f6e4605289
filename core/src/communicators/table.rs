//! The table of communicators: their handles, their contexts, and how long they live.
//!
//! A send or receive takes no reference to its communicator, which would cost the small-message
//! path. Instead a freed communicator lingers until a sweep finds no operation in its contexts.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use ironrail_coll::Team;
use ironrail_handles::{Handle, Slots};
use ironrail_pml::Context;
use ironrail_rte::Rank;
use rustc_hash::FxHashSet;

use super::communicator::{Comm, CommSpec};
use super::context::ContextId;
use super::group::Stride;
use crate::error::Origin;
use crate::worker::Worker;
use crate::{CommId, Config, Error, ErrorClass, ErrorHandler, Group, Result};

/// How many communicators that outlived their handles are remembered after their end. An error is
/// raised once its request is gone, and another thread may sweep in between.
const REMEMBERED: usize = 64;
/// A sweep looks at every slot for a request, and waits until each free pays for only so many.
const SLOTS_PER_FREE: usize = 256;
/// The fewest context ids that a fabric's narrow tags leave to each rank.
const LEAST_SHARE: u32 = 1024;

/// All that a send or receive needs of a communicator.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) context: Context,
    pub(crate) rank: u32,
    /// How many ranks can be addressed: none until the communicator is made.
    pub(crate) peers: u32,
    /// Those ranks, or none if they are not evenly spaced.
    pub(crate) stride: Stride,
}

impl Route {
    const CLOSED: Self = Self {
        context: Context(0),
        rank: 0,
        peers: 0,
        stride: Stride { first: 0, step: 0, size: 0 },
    };
}

struct Entry {
    comm: Comm,
    /// The program's handle. Once that is freed, the entry answers to another.
    id: CommId,
    is_freed: bool,
    /// Each [`CommRef`] has a clone.
    token: Arc<()>,
    /// A sweep has found it in use after it was freed.
    lingered: bool,
}

/// What a handle finds.
pub(crate) struct Place {
    pub(crate) route: Route,
    /// `None` if it is vacant or reserved.
    entry: Option<Box<Entry>>,
}

impl Place {
    const EMPTY: Self = Self { route: Route::CLOSED, entry: None };

    #[inline(always)]
    pub(crate) fn comm(&self) -> Option<&Comm> {
        Some(&self.entry.as_ref()?.comm)
    }
}

/// Keeps a communicator alive until it is dropped, even if the program frees its handle.
#[derive(Clone)]
pub(crate) struct CommRef {
    index: u32,
    _token: Arc<()>,
}

pub(crate) struct CommTable {
    places: Slots<Place>,
    indices: HashMap<ContextId, u32>,
    /// The communicators that are freed, but not yet swept away.
    freed: Vec<u32>,
    /// How many of them the last sweep left.
    survivors: usize,
    departed: VecDeque<(CommId, ContextId, ErrorHandler)>,
    pub(crate) me: Rank,
    /// Its handler takes the errors that belong to no object.
    pub(crate) catch_all: CommId,
    /// The ids that this rank may propose. Those of no other rank of its job are among them.
    pub(crate) share: Range<u32>,
    /// The failed peers for which collectives have been given up.
    pub(crate) dead: Vec<Rank>,
    /// The contexts in which a message may come late, and which are therefore never used again.
    pub(crate) spoilt: FxHashSet<ContextId>,
    /// Those of them whose communicators have ended, and whose messages have yet to be dropped.
    pub(crate) to_discard: Vec<ContextId>,
    /// The intercommunicator to the job that has spawned this one, until it is freed.
    pub(crate) parent: Option<CommId>,
    coll: ironrail_coll::Config,
}

#[inline(always)]
fn handle(id: CommId) -> Handle {
    Handle::from_bits(id.0)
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
            places: Slots::with_predefined([Place::EMPTY; 2]),
            indices: HashMap::new(),
            freed: Vec::new(),
            survivors: 0,
            departed: VecDeque::new(),
            me,
            catch_all: if config.compat_mpi3 { CommId::WORLD } else { CommId::SELF },
            share: first..first + each.min(config.context_ids),
            dead: Vec::new(),
            spoilt: FxHashSet::default(),
            to_discard: Vec::new(),
            parent: None,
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
    pub(crate) fn place(&self, id: CommId) -> Option<&Place> {
        self.places.get(handle(id))
    }

    /// The same for a fast path, which may decline any call.
    #[inline(always)]
    pub(crate) fn usual_place(&self, id: CommId) -> Option<&Place> {
        self.places.get_early(id.0)
    }

    #[inline(always)]
    pub(crate) fn find(&self, id: CommId) -> Option<&Comm> {
        self.place(id)?.comm()
    }

    #[inline(always)]
    fn entry(&mut self, id: CommId) -> Result<&mut Entry> {
        let place = self.places.get_mut(handle(id));
        place.and_then(|place| place.entry.as_deref_mut()).ok_or_else(no_such_comm)
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, id: CommId) -> Result<&mut Comm> {
        Ok(&mut self.entry(id)?.comm)
    }

    #[inline(always)]
    pub(crate) fn team(&mut self, id: CommId) -> Option<&mut Team> {
        Some(&mut self.places.get_mut(handle(id))?.entry.as_deref_mut()?.comm.team)
    }

    /// Every communicator, freed ones too.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Comm> {
        self.places.values().filter_map(Place::comm)
    }

    pub(crate) fn hold(&mut self, id: CommId) -> Result<CommRef> {
        Ok(CommRef { index: handle(id).index(), _token: self.entry(id)?.token.clone() })
    }

    pub(crate) fn hold_context(&self, context: ContextId) -> Option<CommRef> {
        let token = self.entry_with(context)?.token.clone();
        Some(CommRef { index: self.indices[&context], _token: token })
    }

    /// The id by which a held communicator can be reached now. Freeing it changes that.
    #[inline]
    pub(crate) fn held(&self, hold: &CommRef) -> CommId {
        CommId(self.places.handle(hold.index).expect("the hold keeps it open").to_bits())
    }

    /// An id that names nothing until it is [installed](Self::install).
    pub(crate) fn reserve(&mut self) -> CommId {
        CommId(self.places.occupy(|| Place::EMPTY).0.to_bits())
    }

    /// Gives back an id that was not installed.
    pub(crate) fn unreserve(&mut self, id: CommId) {
        if self.place(id).is_some_and(|place| place.entry.is_none()) {
            self.places.vacate(handle(id).index());
        }
    }

    pub(crate) fn install(&mut self, id: CommId, context: ContextId, spec: CommSpec) -> Result<()> {
        let (comm, index) = (Comm::new(&self.coll, context, self.me, spec)?, handle(id).index());
        let route = Route {
            context: context.user(),
            rank: comm.rank,
            peers: comm.peers().size(),
            stride: comm.peers().stride().unwrap_or(Route::CLOSED.stride),
        };
        let entry = Entry { comm, id, is_freed: false, token: Arc::new(()), lingered: false };
        self.places[index] = Place { route, entry: Some(Box::new(entry)) };
        self.indices.insert(context, index);
        if let Some(cause) = self.find(id).and_then(|comm| comm.lost_member(&self.dead)) {
            self.break_up(context, cause, false);
        }
        Ok(())
    }

    /// Refuses a communicator's collectives from now on and, if it `closes`, its messages too.
    pub(crate) fn break_up(&mut self, context: ContextId, cause: Rank, closes: bool) {
        let Some(&index) = self.indices.get(&context) else { return };
        let Place { route, entry: Some(entry) } = &mut self.places[index] else { return };
        self.spoilt.insert(context);
        entry.comm.team.close_shortcuts();
        entry.comm.broken_by.get_or_insert(cause);
        if closes {
            (entry.comm.broken_by, entry.comm.closed_by) = (Some(cause), Some(cause));
            (route.peers, route.stride) = (0, Route::CLOSED.stride);
        }
    }

    /// The communicators that the program has not freed, or that something still holds.
    pub(crate) fn alive(&self) -> impl Iterator<Item = &Comm> {
        let entries = self.places.values().filter_map(|place| place.entry.as_deref());
        entries.filter(|it| !it.is_freed || Arc::strong_count(&it.token) > 1).map(|it| &it.comm)
    }

    fn entry_with(&self, context: ContextId) -> Option<&Entry> {
        self.places[*self.indices.get(&context)?].entry.as_deref()
    }

    /// The communicator that has a context, even if it has been freed.
    pub(crate) fn with_context(&self, context: Context) -> Option<&Comm> {
        Some(&self.entry_with(ContextId::of(context))?.comm)
    }

    pub(crate) fn with_context_mut(&mut self, context: Context) -> Option<&mut Comm> {
        Some(&mut self.places[*self.indices.get(&ContextId::of(context))?].entry.as_mut()?.comm)
    }

    /// For a collective that is about to start. After one has failed here, the others' messages for it
    /// could pass for those of a later one, or they could take this rank's part for done.
    #[inline(always)]
    pub(crate) fn check_members(&self, id: CommId, worker: &Worker) -> Result<()> {
        if !worker.has_news() {
            return Ok(());
        }
        std::hint::cold_path();
        let cause = |comm: &Comm| comm.broken_by.or(comm.lost_member(worker.pml.failed_peers()));
        self.find(id).and_then(cause).map_or(Ok(()), |cause| Err(worker.error_of(cause)))
    }

    /// Whether a new communicator may have these contexts.
    pub(crate) fn is_vacant(&mut self, context: ContextId, worker: &Worker) -> bool {
        if self.entry_with(context).is_some_and(|entry| entry.is_freed) {
            self.sweep(worker);
        }
        !self.indices.contains_key(&context) && !self.spoilt.contains(&context)
    }

    /// Ends a handle. Operations on the communicator go on.
    pub(crate) fn free(&mut self, id: CommId, worker: &Worker) -> Result<()> {
        if std::mem::replace(&mut self.entry(id)?.is_freed, true) {
            return Err(no_such_comm());
        }
        self.parent.take_if(|parent| *parent == id);
        let index = handle(id).index();
        self.places.reissue(index);
        self.freed.push(index);
        // Doubling keeps the cost of a free constant, however many communicators linger.
        if self.freed.len() > 2 * self.survivors + worker.slots() / SLOTS_PER_FREE {
            self.sweep(worker);
        } else if let Some(entry) = &mut self.places[index].entry {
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
    pub(crate) fn sweep(&mut self, worker: &Worker) {
        let context = |&index: &u32| Some(self.places[index].entry.as_ref()?.comm.context);
        let mut unused: FxHashSet<_> = self.freed.iter().filter_map(context).collect();
        for context in worker.contexts_in_use() {
            unused.remove(&ContextId::of(context));
        }
        self.departed.truncate(REMEMBERED);
        self.freed.retain(|&index| {
            let Some(entry) = self.places[index].entry.take_if(|entry| {
                let used =
                    !unused.contains(&entry.comm.context) || Arc::strong_count(&entry.token) > 1;
                entry.lingered |= used;
                !used
            }) else {
                return true;
            };
            *self.places.vacate(index) = Place::EMPTY;
            self.indices.remove(&entry.comm.context);
            self.to_discard.extend(entry.comm.broken_by.map(|_| entry.comm.context));
            if entry.lingered || self.survivors > 0 {
                self.departed.push_front((entry.id, entry.comm.context, entry.comm.handler));
            }
            false
        });
        self.survivors = self.freed.len();
    }

    /// The communicator that an operation's error belongs to, freed or not, and its handler.
    pub(crate) fn blame(&self, origin: Origin) -> Option<(CommId, ErrorHandler)> {
        let present = match origin {
            Origin::Comm(id) => {
                let place = self.places.at(handle(id).index());
                let is_named = self.place(id).is_some();
                place.and_then(|place| place.entry.as_deref()).filter(|it| is_named || it.id == id)
            }
            Origin::Context(context) => self.entry_with(ContextId::of(context)),
            Origin::File(_) => None,
        };
        present.map(|entry| (entry.id, entry.comm.handler.clone())).or_else(|| {
            let found = self.departed.iter().find(|(id, context, _)| match origin {
                Origin::Comm(wanted) => wanted == *id,
                Origin::Context(wanted) => ContextId::of(wanted) == *context,
                Origin::File(_) => false,
            });
            found.map(|(id, _, handler)| (*id, handler.clone()))
        })
    }
}
