//! How a rank parts from a process of another job, so that neither takes the other's end for a failure.
//!
//! ```text
//! this rank                      the other
//!   | -- Farewell -->               |    behind all its messages
//!   |               <-- Farewell -- |    at once, whatever its program is doing
//!   | <-- FarewellHeard -->         |    each closes the link when it has both
//! ```
//!
//! Two that have never been in contact say nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ironrail_bml::Parting;
use ironrail_rte::Rank;

use crate::communicators::context::ContextId;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::engine::signals::Signal;
use crate::environment::node_map::NodeMap;
use crate::{CommId, Result, Runtime};

/// After the other's farewell, how long its last word is waited for: on this rank's messages, and on its farewell.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Farewell {
    is_sent: bool,
    came_at: Option<Instant>,
    /// When this rank said that it has heard the other's, and whether the other has said so.
    answered_at: Option<Instant>,
    is_heard: bool,
}

pub(crate) struct Farewells {
    by_peer: BTreeMap<Rank, Farewell>,
    /// The threads that are meeting other jobs. Meanwhile no process is known to be unneeded.
    meetings: usize,
    nodes: Arc<NodeMap>,
}

impl Farewells {
    pub(crate) fn new(nodes: Arc<NodeMap>) -> Self {
        Self { by_peer: BTreeMap::new(), meetings: 0, nodes }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.by_peer.is_empty()
    }
}

/// Counts as a meeting until it is dropped.
pub(crate) struct Meeting<'a>(&'a Runtime);

impl Drop for Meeting<'_> {
    fn drop(&mut self) {
        self.0.shared.with(|engine| engine.farewells.meetings -= 1);
    }
}

impl Engine {
    fn begin_farewells(&mut self, is_needed: impl Fn(&Self, Rank) -> bool) {
        if self.worker.pml.endpoints().strangers().next().is_none() {
            return;
        }
        self.worker.pml.request_full_poll();
        self.progress();
        let strangers = self.worker.pml.endpoints().strangers().rev();
        let unneeded = strangers.filter(|&peer| self.is_reachable(peer) && !is_needed(self, peer));
        for peer in unneeded.collect::<Vec<_>>() {
            self.farewells.by_peer.entry(peer).or_default();
            match self.worker.pml.has_contact(peer) {
                true => self.worker.pml.endpoints_mut().part(peer, Parting::Begun),
                false => self.worker.pml.endpoints_mut().forget(peer),
            }
        }
        self.expect_signals();
    }

    /// Opens a link to a process of another job, or finds it gone.
    pub(crate) fn make_contact(&mut self, peer: Rank) {
        let names = self.worker.names();
        if names.table.is_of_own_job(peer) || !self.is_reachable(peer) {
            return;
        } else if !self.worker.pml.has_contact(peer) {
            self.signal(peer, (Signal::Hello, true), &[]);
        }
        let endpoints = self.worker.pml.endpoints_mut();
        if let Err(error) = endpoints.connect(peer) {
            let cause = format!("{} is gone: {error}", names.describe(peer));
            endpoints.fail_peer(peer, ironrail_bml::Error::Other(cause));
        }
    }

    pub(crate) fn hear_farewell(&mut self, from: Rank, is_answer: bool) {
        if self.is_reachable(from) {
            let farewell = self.farewells.by_peer.entry(from).or_default();
            farewell.came_at.get_or_insert_with(Instant::now);
            farewell.is_heard |= is_answer;
        }
    }

    /// Returns whether anything happened.
    pub(crate) fn advance_farewells(&mut self) -> bool {
        if self.farewells.is_idle() {
            return false;
        }
        let (mut by_peer, mut happened) = (std::mem::take(&mut self.farewells.by_peer), false);
        let (destinations, before) = (self.worker.pml.destinations(), by_peer.len());
        by_peer.retain(|&peer, farewell| {
            if !self.is_reachable(peer) {
                let endpoints = self.worker.pml.endpoints();
                return endpoints.knows(peer) && endpoints.parting(peer) != Parting::No;
            }
            let is_overdue =
                |time: Option<Instant>| time.is_some_and(|it| it.elapsed() >= PATIENCE);
            let is_owed = destinations.contains(&peer) && !is_overdue(farewell.came_at);
            if !farewell.is_sent && !is_owed && !self.is_agreeing_with(peer) {
                self.signal(peer, (Signal::Farewell, farewell.came_at.is_none()), &[]);
                (farewell.is_sent, happened) = (true, true);
            }
            if farewell.is_sent && farewell.came_at.is_some() && farewell.answered_at.is_none() {
                self.worker.pml.endpoints_mut().part(peer, Parting::Closing);
                self.signal(peer, (Signal::FarewellHeard, false), &[]);
                (farewell.answered_at, happened) = (Some(Instant::now()), true);
            } else if farewell.answered_at.is_some()
                && farewell.is_heard
                && !self.worker.pml.is_stalled()
                || is_overdue(farewell.answered_at)
            {
                self.worker.pml.endpoints_mut().forget(peer);
                happened = true;
            }
            true
        });
        happened |= by_peer.len() < before;
        self.farewells.by_peer = by_peer;
        if self.farewells.is_idle() && self.farewells.meetings == 0 {
            let endpoints = self.worker.pml.endpoints_mut();
            endpoints.remove_empty_jobs();
            self.farewells.nodes.retain_strangers(|peer| endpoints.knows(peer));
        }
        happened
    }
}

impl Runtime {
    pub(crate) fn begin_meeting(&self) -> Meeting<'_> {
        self.shared.with(|engine| engine.farewells.meetings += 1);
        Meeting(self)
    }

    pub(crate) fn await_farewells(&self, call: &'static str) {
        let blocked_in = || BlockingCall(call, Awaited::Unknown);
        self.shared.wait(blocked_in, |engine| engine.farewells.is_idle().then_some(()));
    }

    /// Parts from the processes that no communicator has, and with which nothing is under way.
    pub fn part_from_unneeded(&self) {
        self.shared.with(|engine| {
            let (comms, worker) = (&engine.objects.comms, &engine.worker);
            if engine.farewells.meetings > 0 || worker.pml.endpoints().strangers().next().is_none()
            {
                return;
            }
            let busy = worker.pml.receiving_contexts().chain(worker.collectives.contexts());
            let busy = busy.filter_map(|context| comms.with_context(context));
            let mut needed: Vec<_> = comms.alive().chain(busy).map(|comm| comm.context).collect();
            needed.sort_unstable_by_key(|context| context.0);
            needed.dedup();
            engine.begin_farewells(|engine, peer| {
                let comm = |context: &ContextId| engine.objects.comms.with_context(context.user());
                needed.iter().filter_map(comm).any(|comm| comm.has(peer))
            });
        });
        self.await_farewells("MPI_Comm_disconnect");
    }

    /// Frees the communicator of a window or a file, which may be the last that connects two jobs.
    pub(crate) fn free_internal_comm(&self, comm: CommId) -> Result<()> {
        let spans_jobs = self.shared.with(|engine| {
            let found = engine.objects.comms.find(comm);
            let mut strangers = engine.worker.pml.endpoints().strangers();
            found.is_some_and(|comm| strangers.any(|peer| comm.has(peer)))
        });
        self.free_comm(comm)?;
        if spans_jobs {
            self.part_from_unneeded();
        }
        Ok(())
    }

    /// No launcher may tell of a death in the remote group. So each rank opens a link to a member of it. Both
    /// groups choose the same pairs, so that neither of a pair leaves without a farewell.
    pub(super) fn watch_remote_group(&self, comm: CommId) {
        self.shared.with(|engine| {
            let Some(comm) = engine.objects.comms.find(comm) else { return };
            let (remote, step) = (comm.peers().clone(), comm.group.size() as usize);
            for place in (comm.rank..remote.size().max(comm.rank + 1)).step_by(step) {
                engine.make_contact(remote.member(place % remote.size()));
            }
        });
    }

    pub(crate) fn part_from_all(&self, call: &'static str) {
        self.shared.with(|engine| engine.begin_farewells(|_, _| false));
        self.await_farewells(call);
    }
}
