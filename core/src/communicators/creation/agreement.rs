//! How the ranks of a tree agree on a new communicator's contexts.
//!
//! ```text
//! leader                      every other rank, along the tree
//!   | -- PROPOSE id -->       reserves the id, unless it is in use here
//!   | <-- vote --             yes, if all ranks below it said so too
//!   | -- ACCEPT -->           or another PROPOSE, or EXHAUSTED
//! ```
//!
//! Each rank of the job proposes only from its own share of the ids, so creations that run at once
//! never compete, and none waits for another. A leader goes round its share. A vote is no only
//! where an id of the round before is still in use.

use std::collections::{HashMap, HashSet};

use ironrail_coll::Executor;
use ironrail_pml::{Pml, Stale};

use super::messages;
use super::messages::{CreationKey, Inbox};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::communicators::table::{CommTable, ContextId};
use crate::engine::Engine;
use crate::{CommId, Error, ErrorClass, Result, Status, Table};

const PROPOSE: u32 = 0;
const ACCEPT: u32 = 1;
const EXHAUSTED: u32 = 2;

#[derive(Clone, Copy)]
enum Stage {
    /// The leader must propose.
    Choosing,
    /// Waiting for word from above.
    Listening,
    /// The first `heard` ranks below have voted.
    Polling { heard: usize, yes: bool },
}

struct ContextAgreement {
    tree: CreationTree,
    stage: Stage,
    /// `None` on a rank that will not be in a new communicator.
    target: Option<(CommId, CommSpec)>,
    reserved: Option<ContextId>,
    /// How many ids the leader has considered.
    tried: usize,
    /// Its handle among the outcomes.
    ticket: u64,
}

/// The communicators that this rank is making.
#[derive(Default)]
pub(crate) struct Creations {
    pub(super) inbox: Inbox,
    pending: HashMap<CreationKey, ContextAgreement>,
    /// The key of each pending one, by the id of the communicator that it will make.
    keys: HashMap<usize, CreationKey>,
    /// Each agreement's parent, and `None` while it is pending.
    outcomes: Table<(ContextId, Option<Result<()>>)>,
    reserved: HashSet<ContextId>,
    /// The place in this rank's share of the next id to propose.
    next: u32,
}

pub(crate) fn exhausted() -> Error {
    Error::other("too many communicators are in use; free some, or raise mpi_context_ids")
}

impl Creations {
    /// How an agreement ended, or `None` if it is pending. An outcome ends the ticket.
    pub(super) fn take(&mut self, ticket: u64) -> Option<Result<()>> {
        self.outcomes.get(ticket)?.1.as_ref()?;
        self.outcomes.remove(ticket)?.1
    }

    /// The same for a request.
    pub(crate) fn status(&mut self, ticket: u64, take: bool) -> Result<Option<Status>, Stale> {
        let (parent, outcome) = self.outcomes.get(ticket).ok_or(Stale)?;
        let status =
            outcome.as_ref().map(|ended| Status::of_creation(parent.user(), ended.is_ok()));
        if take {
            self.take(ticket);
        }
        Ok(status)
    }

    /// The communicator that is being made under this id.
    pub(crate) fn spec(&mut self, id: CommId) -> Option<&mut CommSpec> {
        Some(&mut self.pending.get_mut(self.keys.get(&id.0)?)?.target.as_mut()?.1)
    }

    fn try_reserve(
        &mut self,
        id: ContextId,
        comms: &mut CommTable,
        pml: &Pml,
        runs: &Executor,
    ) -> bool {
        comms.is_vacant(id, pml, runs) && self.reserved.insert(id)
    }

    /// The next id of this rank's share that is free here, unless it has been all the way round.
    fn choose(
        &mut self,
        tried: &mut usize,
        comms: &mut CommTable,
        pml: &Pml,
        runs: &Executor,
    ) -> Option<ContextId> {
        while *tried < comms.share.len() {
            *tried += 1;
            let id = ContextId(comms.share.start + self.next);
            self.next = (self.next + 1) % comms.share.len() as u32;
            if self.try_reserve(id, comms, pml, runs) {
                return Some(id);
            }
        }
        None
    }

    /// Takes an agreement as far as it can go. Returns whether it has reached an id.
    fn step(
        &mut self,
        it: &mut ContextAgreement,
        comms: &mut CommTable,
        pml: &mut Pml,
        runs: &Executor,
    ) -> Result<bool> {
        let (CreationTree { key, above, below, .. }, me) = (&it.tree, comms.me);
        loop {
            let word = match it.stage {
                Stage::Choosing => {
                    it.reserved.map(|id| self.reserved.remove(&id));
                    it.reserved = self.choose(&mut it.tried, comms, pml, runs);
                    it.reserved.map_or(vec![EXHAUSTED], |id| vec![PROPOSE, id.0])
                }
                Stage::Listening => match self.inbox.take(key, *above) {
                    Some((_, word)) => word,
                    None => return Ok(false),
                },
                Stage::Polling { heard, yes } if heard < below.len() => {
                    let Some((_, vote)) = self.inbox.take(key, Some(below[heard])) else {
                        return Ok(false);
                    };
                    it.stage = Stage::Polling { heard: heard + 1, yes: yes && vote == [1] };
                    continue;
                }
                Stage::Polling { yes: true, .. } if above.is_none() => vec![ACCEPT],
                Stage::Polling { yes, .. } => {
                    above.map_or(Ok(()), |to| messages::send(pml, me, to, key, &[yes.into()]))?;
                    it.stage = if above.is_some() { Stage::Listening } else { Stage::Choosing };
                    continue;
                }
            };
            below.iter().rev().try_for_each(|&to| messages::send(pml, me, to, key, &word))?;
            let id = match word[..] {
                [PROPOSE, id] => ContextId(id),
                [ACCEPT] => return Ok(true),
                _ => return Err(exhausted()),
            };
            if above.is_some() && it.target.is_some() {
                it.reserved.map(|id| self.reserved.remove(&id));
                it.reserved = self.try_reserve(id, comms, pml, runs).then_some(id);
            }
            let yes = it.reserved.is_some() || it.target.is_none();
            it.stage = Stage::Polling { heard: 0, yes };
        }
    }
}

impl Engine {
    /// Starts an agreement, at whose end `target` is installed. Returns the ticket for its outcome.
    pub(super) fn start_agreement(
        &mut self,
        tree: CreationTree,
        target: Option<CommSpec>,
    ) -> Result<(Option<CommId>, u64)> {
        if self.creations.pending.contains_key(&tree.key) {
            let cause = "another thread is making a communicator with this tag; give each its own";
            return Err(Error::new(ErrorClass::Tag, cause));
        }
        let target = target.map(|spec| (self.comms.reserve(), spec));
        let parent = tree.parent.as_ref().map_or(ContextId::SELF, |parent| parent.1);
        let (id, ticket) =
            (target.as_ref().map(|new| new.0), self.creations.outcomes.insert((parent, None)));
        self.creations.keys.extend(id.map(|id| (id.0, tree.key.clone())));
        let stage = if tree.above.is_some() { Stage::Listening } else { Stage::Choosing };
        self.advance(ContextAgreement { tree, stage, target, reserved: None, tried: 0, ticket });
        self.advance_creations();
        Ok((id, ticket))
    }

    /// Lets a pending agreement finish for the other ranks' sake, with nothing to come of it here.
    pub(super) fn withdraw(&mut self, id: CommId, ticket: u64) {
        self.creations.outcomes.remove(ticket);
        match self.creations.keys.remove(&id.0).and_then(|key| self.creations.pending.get_mut(&key))
        {
            Some(pending) => pending.target.take().map_or((), |_| self.comms.unreserve(id)),
            None => drop(self.comms.free(id, &self.pml, &self.collectives)),
        }
    }

    fn advance(&mut self, mut it: ContextAgreement) {
        let Self { creations, comms, pml, collectives, .. } = self;
        let mut outcome = match creations.step(&mut it, comms, pml, collectives) {
            Ok(false) => {
                creations.pending.insert(it.tree.key.clone(), it);
                return;
            }
            ended => ended.map(drop),
        };
        it.reserved.map(|id| creations.reserved.remove(&id));
        if let Some((id, spec)) = it.target {
            creations.keys.remove(&id.0);
            outcome = outcome
                .and_then(|()| comms.install(id, it.reserved.expect("this rank said yes"), spec))
                .inspect_err(|_| comms.unreserve(id));
        }
        if let Some(place) = creations.outcomes.get(it.ticket) {
            place.1 = Some(outcome);
        }
    }

    /// Reads the messages that have come, and acts on them. Returns whether there were any.
    #[inline(never)]
    pub(crate) fn advance_creations(&mut self) -> bool {
        let mut happened = false;
        while let Some(key) = self.creations.inbox.receive_one(&mut self.pml) {
            happened = true;
            if let Some(agreement) = self.creations.pending.remove(&key) {
                self.advance(agreement);
            }
        }
        self.collectives.set_guest(!self.creations.pending.is_empty());
        happened
    }
}
