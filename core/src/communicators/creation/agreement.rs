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
//! where an id of the round before is still in use, or a rank of another job has proposed it. So no process
//! ever has two communicators with one id, whichever jobs have met.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use ironrail_handles::Table;
use ironrail_pml::Stale;

use super::messages;
use super::messages::{CreationKey, Inbox};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::communicators::context::ContextId;
use crate::communicators::table::CommTable;
use crate::error::no_context_ids;
use crate::worker::Worker;
use crate::{CommId, Error, ErrorClass, Result, Status};

const PROPOSE: u32 = 0;
const ACCEPT: u32 = 1;
const EXHAUSTED: u32 = 2;

/// After each of so many first refusals a leader goes on from a random place in its share. The leaders of
/// two jobs could otherwise propose the same ids in step, and be refused them all.
const JUMPS: u32 = 8;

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
    jumps: u32,
    /// Its handle among the outcomes, unless it was withdrawn.
    ticket: Option<u32>,
}

/// The communicators that this rank is making.
#[derive(Default)]
pub(crate) struct Creations {
    pub(crate) inbox: Inbox,
    pending: HashMap<CreationKey, ContextAgreement>,
    /// The key of each pending one, by the id of the communicator that it will make.
    keys: HashMap<CommId, CreationKey>,
    /// Each agreement's parent, and `None` while it is pending.
    outcomes: Table<(ContextId, Option<Result<()>>)>,
    reserved: HashSet<ContextId>,
    /// The place in this rank's share of the next id to propose.
    next: u32,
    /// How many failed peers, dead ones and spoilt contexts the pending agreements have been checked against.
    failures_seen: [usize; 3],
}

impl Creations {
    /// How an agreement ended, or `None` if it is pending. An outcome ends the ticket.
    pub(super) fn take(&mut self, ticket: u32) -> Option<Result<()>> {
        self.outcomes.get(ticket)?.1.as_ref()?;
        self.outcomes.remove(ticket)?.1
    }

    /// The same for a request.
    pub(crate) fn status(&mut self, ticket: u32, take: bool) -> Result<Option<Status>, Stale> {
        let (parent, outcome) = self.outcomes.get(ticket).ok_or(Stale)?;
        let status = outcome.as_ref().map(|ended| Status::of_creation(parent.user(), ended));
        if take {
            self.take(ticket);
        }
        Ok(status)
    }

    /// The communicator that is being made under this id.
    pub(crate) fn spec(&mut self, id: CommId) -> Option<&mut CommSpec> {
        Some(&mut self.pending.get_mut(self.keys.get(&id)?)?.target.as_mut()?.1)
    }

    /// Goes on from a random place in this rank's share.
    pub(crate) fn jump(&mut self, comms: &CommTable) {
        self.next = (RandomState::new().hash_one(()) % comms.share.len() as u64) as u32;
    }

    pub(crate) fn is_reserved(&self, id: ContextId) -> bool {
        self.reserved.contains(&id)
    }

    pub(crate) fn release(&mut self, id: ContextId) {
        self.reserved.remove(&id);
    }

    pub(crate) fn try_reserve(
        &mut self,
        id: ContextId,
        comms: &mut CommTable,
        worker: &Worker,
    ) -> bool {
        comms.is_vacant(id, worker) && self.reserved.insert(id)
    }

    /// The next id of this rank's share that is free here, unless it has been all the way round.
    pub(crate) fn choose(
        &mut self,
        tried: &mut usize,
        comms: &mut CommTable,
        worker: &Worker,
    ) -> Option<ContextId> {
        while *tried < comms.share.len() {
            *tried += 1;
            let id = ContextId(comms.share.start + self.next);
            self.next = (self.next + 1) % comms.share.len() as u32;
            if self.try_reserve(id, comms, worker) {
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
        worker: &mut Worker,
    ) -> Result<bool> {
        it.tree.check(comms, worker)?;
        let CreationTree { key, above, below, .. } = &it.tree;
        loop {
            let word = match it.stage {
                Stage::Choosing => {
                    if it.reserved.is_some() && it.jumps < JUMPS {
                        (it.jumps, it.tried) = (it.jumps + 1, 0);
                        self.jump(comms);
                    }
                    it.reserved.map(|id| self.reserved.remove(&id));
                    it.reserved = self.choose(&mut it.tried, comms, worker);
                    it.reserved.map_or(vec![EXHAUSTED], |id| vec![PROPOSE, id.0])
                }
                Stage::Listening => match self.inbox.take(key, *above) {
                    Some((_, word)) => word,
                    None => {
                        return above
                            .map_or(Ok(()), |peer| worker.check_link(peer))
                            .map(|()| false);
                    }
                },
                Stage::Polling { heard, yes } if heard < below.len() => {
                    let Some((_, vote)) = self.inbox.take(key, Some(below[heard])) else {
                        return worker.check_link(below[heard]).map(|()| false);
                    };
                    it.stage = Stage::Polling { heard: heard + 1, yes: yes && vote == [1] };
                    continue;
                }
                Stage::Polling { yes: true, .. } if above.is_none() => vec![ACCEPT],
                Stage::Polling { yes, .. } => {
                    above.map_or(Ok(()), |to| messages::send(worker, to, key, &[yes.into()]))?;
                    it.stage = if above.is_some() { Stage::Listening } else { Stage::Choosing };
                    continue;
                }
            };
            below.iter().rev().try_for_each(|&to| messages::send(worker, to, key, &word))?;
            let id = match word[..] {
                [PROPOSE, id] => ContextId(id),
                [ACCEPT] => return Ok(true),
                _ => return Err(no_context_ids()),
            };
            if above.is_some() && it.target.is_some() {
                it.reserved.map(|id| self.reserved.remove(&id));
                it.reserved = self.try_reserve(id, comms, worker).then_some(id);
            }
            let yes = it.reserved.is_some() || it.target.is_none();
            it.stage = Stage::Polling { heard: 0, yes };
        }
    }

    /// Starts an agreement, at whose end `target` is installed. Returns the ticket for its outcome. After a
    /// failure the id stays reserved, since attributes may have been copied to it.
    pub(super) fn start(
        &mut self,
        tree: CreationTree,
        target: Option<CommSpec>,
        comms: &mut CommTable,
        worker: &mut Worker,
    ) -> Result<(Option<CommId>, u32)> {
        if self.pending.contains_key(&tree.key) {
            let cause = "another thread is making a communicator with this tag; give each its own";
            return Err(Error::new(ErrorClass::Tag, cause));
        }
        let target = target.map(|spec| (comms.reserve(), spec));
        let parent = tree.parent.as_ref().map_or(ContextId::SELF, |parent| parent.1);
        let (id, ticket) = (target.as_ref().map(|new| new.0), self.outcomes.insert((parent, None)));
        self.keys.extend(id.map(|id| (id, tree.key.clone())));
        let stage = if tree.above.is_some() { Stage::Listening } else { Stage::Choosing };
        let agreement = ContextAgreement {
            tree,
            stage,
            target,
            reserved: None,
            tried: 0,
            jumps: 0,
            ticket: Some(ticket),
        };
        self.advance(agreement, comms, worker);
        Ok((id, ticket))
    }

    /// Gives up an id that the program never got. A pending agreement finishes for the other ranks' sake.
    pub(super) fn withdraw(
        &mut self,
        id: CommId,
        ticket: Option<u32>,
        comms: &mut CommTable,
        worker: &Worker,
    ) {
        ticket.map(|ticket| self.outcomes.remove(ticket));
        if let Some(pending) = self.keys.remove(&id).and_then(|key| self.pending.get_mut(&key)) {
            (pending.ticket, pending.target) = (None, None);
        }
        if comms.free(id, worker).is_err() {
            comms.unreserve(id);
        }
    }

    fn advance(&mut self, mut it: ContextAgreement, comms: &mut CommTable, worker: &mut Worker) {
        let mut outcome = match self.step(&mut it, comms, worker) {
            Ok(false) => {
                self.pending.insert(it.tree.key.clone(), it);
                return;
            }
            ended => ended.map(drop),
        };
        it.reserved.map(|id| self.reserved.remove(&id));
        // Other ranks may have got their communicator.
        comms.spoilt.extend(it.reserved.filter(|_| outcome.is_err()));
        if let Some((id, spec)) = it.target {
            self.keys.remove(&id);
            outcome = outcome
                .and_then(|()| comms.install(id, it.reserved.expect("this rank said yes"), spec));
        }
        if let Some(place) = it.ticket.and_then(|ticket| self.outcomes.get(ticket)) {
            place.1 = Some(outcome);
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Acts on the messages that have come, and on lost links. Returns whether there were any.
    pub(crate) fn progress(&mut self, comms: &mut CommTable, worker: &mut Worker) -> bool {
        let failures = [worker.pml.failed_peers().len(), comms.dead.len(), comms.spoilt.len()];
        let mut happened = std::mem::replace(&mut self.failures_seen, failures) != failures;
        if happened {
            for agreement in std::mem::take(&mut self.pending).into_values() {
                self.advance(agreement, comms, worker);
            }
        }
        while let Some(key) = self.inbox.receive_one(worker) {
            happened = true;
            if let Some(agreement) = self.pending.remove(&key) {
                self.advance(agreement, comms, worker);
            }
        }
        happened
    }
}
