//! Runs the [agreements](super::consensus) of this rank, and makes communicators of the survivors.
//!
//! A shrink takes rounds. In the first, each member proposes a context id. In the next, each says whether the one
//! that won is free, and proposes another in case it is not.

use std::collections::{BTreeMap, VecDeque};

use ironrail_rte::Rank;

use super::ballot::Ballot;
use super::consensus::{Consensus, Message, is_first_parent};
use crate::communicators::communicator::CommSpec;
use crate::communicators::context::ContextId;
use crate::communicators::row::Row;
use crate::communicators::table::CommRef;
use crate::engine::Engine;
use crate::engine::signals::Signal;
use crate::error::no_context_ids;
use crate::requests::special::Special;
use crate::{CommId, Error, ErrorClass, ErrorHandler, Group, Request, Result, Status};

/// A decision is kept until a later agreement shows that all members have it. The last ones of each communicator
/// are kept until there are this many.
const MOST_DECISIONS: usize = 4096;
const MOST_ROUNDS: u32 = 64;

/// A context id, the agreement's number on that communicator, and its round.
type Key = [u32; 3];

pub(super) enum Purpose {
    /// With the address of the program's flag, if it has one.
    Agree(Option<usize>),
    /// With the new communicator's id, and the context ids that this rank has reserved: the one that won the last
    /// round, and its own proposal. Last comes its error handler.
    Shrink(CommId, [Option<ContextId>; 2], ErrorHandler),
}

struct Pending {
    consensus: Consensus,
    /// It waits here until this rank has closed its links to the dead.
    decision: Option<Ballot>,
    row: Row,
    comm: CommRef,
    purpose: Purpose,
    request: Request,
}

#[derive(Default)]
pub(super) struct Agreements {
    pending: BTreeMap<Key, Pending>,
    /// The messages for those that this rank has yet to begin.
    early: BTreeMap<Key, Vec<(Rank, Message)>>,
    decided: BTreeMap<Key, Ballot>,
    /// Their keys, oldest first, and some that are gone.
    history: VecDeque<Key>,
}

impl Agreements {
    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    fn remember(&mut self, key @ [context, ..]: Key, decision: Ballot) {
        let outdated = [context, 0, 0]..[context, decision.floor, 0];
        self.decided.extract_if(outdated.clone(), |_, _| true).for_each(drop);
        self.early.extract_if(outdated, |_, _| true).for_each(drop);
        self.decided.insert(key, decision);
        self.history.push_back(key);
        if self.history.len() > 2 * MOST_DECISIONS {
            self.history.retain(|key| self.decided.contains_key(key));
            let surplus = self.history.len().saturating_sub(MOST_DECISIONS);
            self.history.drain(..surplus).for_each(|key| _ = self.decided.remove(&key));
        }
    }
}

impl Engine {
    /// Whether the program has an agreement with a process under way.
    pub(crate) fn is_agreeing_with(&self, peer: Rank) -> bool {
        let is_programs = |it: &&Pending| !matches!(it.purpose, Purpose::Agree(None));
        let mut pending = self.faults.agreements.pending.values().filter(is_programs);
        pending.any(|it| it.row.place_of(peer).is_some())
    }

    /// The error handler of a communicator that a shrink has yet to make.
    pub(crate) fn handler_of_shrunken(&mut self, id: CommId) -> Option<&mut ErrorHandler> {
        self.faults.agreements.pending.values_mut().find_map(|it| match &mut it.purpose {
            Purpose::Shrink(new, _, handler) if *new == id => Some(handler),
            _ => None,
        })
    }

    /// Starts a barrier of a communicator's survivors.
    pub(crate) fn start_meeting_survivors(&mut self, comm: CommId) -> Result<Request> {
        self.start_consensus(comm, 0, Purpose::Agree(None)).inspect(|_| _ = self.progress())
    }

    pub(super) fn start_consensus(
        &mut self,
        id: CommId,
        flag: u32,
        purpose: Purpose,
    ) -> Result<Request> {
        let (names, hold) = (self.worker.names(), self.objects.comms.hold(id)?);
        let comm = self.objects.comms.get(id)?;
        let (context, row) = (comm.context, Row::new(&names, &comm.group, comm.remote.as_ref()));
        let key = [context.0, comm.agreements, 0];
        comm.agreements += 1;
        self.objects.comms.spoilt.insert(context);
        let request = self.objects.specials.add(Special::Verdict(None));
        self.begin_round(key, flag, (row, hold, purpose, request));
        self.expect_signals();
        Ok(request)
    }

    fn begin_round(
        &mut self,
        key: Key,
        flag: u32,
        (row, comm, mut purpose, request): (Row, CommRef, Purpose, Request),
    ) {
        let (comms, pending) = (&mut self.objects.comms, &self.faults.agreements.pending);
        let me = row.place_of(comms.me).expect("a rank is in its own communicator");
        let places = |peers: &[Rank]| peers.iter().filter_map(|&it| row.place_of(it)).collect();
        let reported = comms.find(comms.held(&comm)).map_or(0, |comm| comm.failures_reported);
        let oldest = pending.range([key[0], 0, 0]..key).next();
        let mut ballot = Ballot {
            flags: [u32::MAX; 2],
            proposal: Ballot::NO_PROPOSAL,
            floor: oldest.map_or(key[1], |(key, _)| key[1]),
            dead: places(&self.faults.confirmed),
            acknowledged: places(&self.worker.pml.failed_peers()[..reported]),
        };
        ballot.flags[row.side(me)] = flag;
        if let Purpose::Shrink(_, [_, own], _) = &mut purpose {
            *own = self.objects.creations.choose(&mut 0, comms, &self.worker);
            ballot.proposal = own.map_or(Ballot::NO_PROPOSAL, |id| [me, id.0]);
        }
        let consensus = Consensus::new(me, row.size(), ballot);
        let new = Pending { consensus, decision: None, row, comm, purpose, request };
        self.faults.agreements.pending.insert(key, new);
        for (from, message) in self.faults.agreements.early.remove(&key).unwrap_or_default() {
            self.take_message(key, from, message);
        }
    }

    fn send_message(&mut self, key: Key, to: Rank, message: Message, is_expected: bool) {
        let (kind, ballot) = match message {
            Message::Up(ballot) => (0, ballot.to_words()),
            Message::Down(ballot) => (1, ballot.to_words()),
            Message::Ask => (2, Vec::new()),
        };
        self.signal(to, (Signal::Agree, !is_expected), &[&key[..], &[kind], &ballot].concat());
    }

    pub(crate) fn hear_agreement(&mut self, from: Rank, words: &[u32]) {
        let Some((&[context, number, round, kind], rest)) = words.split_first_chunk() else {
            return;
        };
        let message = match (kind, Ballot::from_words(rest)) {
            (0, Some(ballot)) => Message::Up(ballot),
            (1, Some(ballot)) => Message::Down(ballot),
            _ => Message::Ask,
        };
        self.take_message([context, number, round], from, message);
    }

    fn take_message(&mut self, key: Key, from: Rank, message: Message) {
        let Agreements { pending, early, decided, .. } = &mut self.faults.agreements;
        match (decided.get(&key), pending.get_mut(&key), message) {
            _ if self.faults.confirmed.contains(&from) => {}
            (Some(_), _, Message::Down(_)) | (None, None, Message::Down(_)) => {}
            (Some(decision), ..) => {
                let answer = Message::Down(decision.clone());
                self.send_message(key, from, answer, true)
            }
            (None, Some(Pending { consensus, row, .. }), message) => {
                row.place_of(from).into_iter().for_each(|it| consensus.receive(it, message.clone()))
            }
            (None, None, message) => early.entry(key).or_default().push((from, message)),
        }
    }

    /// Returns whether anything happened.
    pub(crate) fn advance_agreements(&mut self) -> bool {
        let keys: Vec<_> = self.faults.agreements.pending.keys().copied().collect();
        keys.into_iter().fold(false, |happened, key| self.advance_agreement(key) | happened)
    }

    fn advance_agreement(&mut self, key: Key) -> bool {
        let mut it = self.faults.agreements.pending.remove(&key).expect("it is pending");
        let (mut outbox, mut happened) = (Vec::new(), false);
        if it.decision.is_none() {
            let is_dead = |place| {
                let member = it.row.member(place);
                self.faults.confirmed.contains(&member)
                    || !self.worker.pml.endpoints().knows(member)
            };
            it.decision = it.consensus.step(is_dead, |to, message| outbox.push((to, message)));
            happened = !outbox.is_empty();
            let me = it.row.place_of(self.objects.comms.me).unwrap_or_default();
            for (to, message) in outbox {
                let is_expected = match message {
                    Message::Up(_) => is_first_parent(to, me),
                    Message::Ask => false,
                    Message::Down(_) => true,
                };
                self.send_message(key, it.row.member(to), message, is_expected);
            }
            if let Some(decision) = &it.decision {
                self.faults.agreements.remember(key, decision.clone());
                decision.dead.iter().for_each(|&place| self.confirm_death(it.row.member(place)));
            }
        }
        let pml = &self.worker.pml;
        let is_closed = |member| {
            pml.failed_peer(member).is_some()
                || !pml.endpoints().knows(member)
                || member == self.objects.comms.me
        };
        let is_ripe =
            |decision: &mut Ballot| decision.dead.iter().all(|&at| is_closed(it.row.member(at)));
        match it.decision.take_if(is_ripe) {
            Some(decision) => self.conclude(key, it, &decision),
            None => return (self.faults.agreements.pending.insert(key, it), happened).1,
        }
        true
    }

    fn conclude(&mut self, key: Key, it: Pending, decision: &Ballot) {
        let Pending { row, comm, purpose, request, .. } = it;
        let context = ContextId(key[0]).user();
        let is_wanted = self.objects.specials.get(request).is_ok();
        let status = match purpose {
            Purpose::Agree(flag) => {
                let is_inter = row.side(row.size() - 1) == 1;
                let side = row.side(row.place_of(self.objects.comms.me).unwrap_or_default());
                if let Some(flag) = flag.filter(|_| is_wanted) {
                    let flag = std::ptr::with_exposed_provenance_mut::<u32>(flag);
                    // SAFETY: the caller lends the flag until its request is complete or freed.
                    unsafe { flag.write(decision.flags[side ^ usize::from(is_inter)]) };
                }
                let new = decision.dead.difference(&decision.acknowledged).next();
                new.map_or(Status::SENT, |&place| Status::of_lost_peer(context, row.member(place)))
            }
            Purpose::Shrink(new, reserved, handler) => {
                let creations = &mut self.objects.creations;
                reserved.iter().flatten().for_each(|&id| creations.release(id));
                let outcome = match reserved[0].filter(|_| decision.flags == [u32::MAX; 2]) {
                    Some(id) => self.install_survivors((new, id, handler), &comm, &row, decision),
                    None if decision.proposal == Ballot::NO_PROPOSAL || key[2] == MOST_ROUNDS => {
                        Err(no_context_ids())
                    }
                    None => {
                        let (id, comms) =
                            (ContextId(decision.proposal[1]), &mut self.objects.comms);
                        let is_free = creations.try_reserve(id, comms, &self.worker);
                        let purpose = Purpose::Shrink(new, [is_free.then_some(id), None], handler);
                        let (next, flag) =
                            ([key[0], key[1], key[2] + 1], if is_free { u32::MAX } else { 0 });
                        return self.begin_round(next, flag, (row, comm, purpose, request));
                    }
                };
                if outcome.is_err() || !is_wanted {
                    self.withdraw(new, None);
                }
                Status::of_creation(context, &outcome)
            }
        };
        if let Ok(Special::Verdict(verdict)) = self.objects.specials.get(request) {
            *verdict = Some(status);
        }
    }

    fn install_survivors(
        &mut self,
        (new, context, handler): (CommId, ContextId, ErrorHandler),
        old: &CommRef,
        row: &Row,
        decision: &Ballot,
    ) -> Result<()> {
        let comms = &mut self.objects.comms;
        let me = comms.me;
        let old = comms.get(comms.held(old))?;
        let lives =
            |member: &Rank| row.place_of(*member).is_some_and(|it| !decision.dead.contains(&it));
        let survivors = |group: &Group| group.members().filter(lives).collect::<Group>();
        let (group, remote) = (survivors(&old.group), old.remote.as_ref().map(survivors));
        if group.rank_of(me).is_none() || remote == Some(Group::EMPTY) {
            return Err(Error::new(ErrorClass::ProcFailed, "no communicator is left to this rank"));
        }
        let spec = CommSpec::new(group, handler, old.session);
        comms.install(new, context, CommSpec { remote, ..spec })
    }
}
