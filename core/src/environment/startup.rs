//! How a rank comes to reach its peers.
//!
//! A runtime begins with no transports, which is enough for a session's groups and datatypes. It opens
//! them for its first communicator, in one of two ways.
//!
//! ```text
//! with the whole job:  put locality | fence | node map, with fences | open what the job needs, put address | fence
//! early:               put locality, open everything, put address; wait for the members' to appear
//! ```
//!
//! A rank that opened early still goes through the fences if the whole job meets later.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::PoisonError;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::Duration;

use ironrail_btl::{Spread, Transports, with_signals_blocked};
use ironrail_osc::Osc;
use ironrail_pml::{Pml, Selection};
use ironrail_rte::Rank;

use super::job_settings::JobSettings;
use super::launcher::{ADDRESS, address_of, quietly};
use super::node_map::Gathered;
use super::startup_state::{Progress, Startup};
use crate::communicators::table::CommTable;
use crate::engine::background::Background;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::engine::listener::Listener;
use crate::tools::report;
use crate::{Error, Group, Result, Runtime};

/// The first and the longest pause between two looks for a peer that has not started.
const PAUSES: [Duration; 2] = [Duration::from_micros(200), Duration::from_millis(50)];

fn no_thread(error: io::Error) -> Error {
    Error::other(format_args!("cannot start the progress engine: {error}"))
}

impl Runtime {
    /// Makes every rank reachable. All ranks call it, and the first call waits for them.
    pub fn join_all(&self, call: &'static str) -> Result<()> {
        let _joining_all = self.startup.joining_all.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.startup.has_joined_all.load(Acquire) {
            quietly(|| self.open_with_job(call))?;
            self.startup.has_joined_all.store(true, Release);
        }
        Ok(())
    }

    fn open_with_job(&self, call: &'static str) -> Result<()> {
        let rte = &*self.rte;
        // Peers may need this rank for what they do before they come here.
        let is_needed = self.startup.is_open();
        let fence =
            || if is_needed { self.while_polling(call, || rte.fence())? } else { rte.fence() };
        self.put_locality()?;
        let gathered = self.startup.nodes.gather(fence).map_err(Error::other)?;
        let settings = self.open_transports(Some(gathered))?;
        fence().map_err(Error::other)?;
        settings
            .agree_on_pml(rte, fence)
            .inspect_err(|_| self.shared.with(|engine| engine.worker.pml.close_fabric()))?;
        settings.agree_on_types(rte, gathered.unchecked)?;
        if rte.rank() == Rank(0) {
            self.note_if_only_tcp();
        }
        self.start_threads()
    }

    /// Tells the user if the first rank on another node is reached by TCP, although this host has an adapter.
    fn note_if_only_tcp(&self) {
        let nodes = &self.startup.nodes;
        let remote =
            (1..self.rte.size()).map(Rank).find(|&peer| nodes.of(peer) != nodes.of(Rank(0)));
        let why = remote.and_then(|peer| {
            let address = address_of(&*self.rte, peer).ok()?;
            self.shared.with(|engine| report::only_tcp(&engine.worker.pml, peer, &address))
        });
        let _ = io::stderr().write_all(why.unwrap_or_default().as_bytes());
    }

    /// Makes the members of a group reachable, for a communicator that they are all making. The group
    /// `is_whole` unless it is one side of an intercommunicator.
    pub(crate) fn join_group(&self, group: &Group, is_whole: bool) -> Result<()> {
        const CALL: &str = "the making of a communicator";
        let own_job = Group::range(Rank(0), self.rte.size());
        let is_own = self.startup.has_joined_all.load(Acquire) || group.is_within(&own_job);
        let group = &if is_own { group.clone() } else { group.intersection(&own_job) };
        let has_joined_all = || self.startup.has_joined_all.load(Acquire);
        let has_peers = !is_whole || group.size() > 1;
        if has_joined_all() {
            return Ok(());
        } else if group.size() == self.rte.size() || has_peers && !self.rte.serves_subgroups() {
            return self.join_all(CALL);
        }
        let settings = quietly(|| {
            self.put_locality()?;
            self.open_transports(None).and_then(|settings| self.start_threads().map(|()| settings))
        })?;
        let missing: Vec<_> = {
            let Progress { found, groups, .. } = &mut *self.startup.progress();
            if is_whole && has_peers {
                groups.insert(group.members().collect::<BTreeSet<_>>().into_iter().collect());
            }
            group.members().filter(|peer| *peer != self.rank() && !found.contains(peer)).collect()
        };
        let find = |&peer: &Rank| {
            let mut pause = PAUSES[0];
            while !has_joined_all() && !settings.has_joined(&*self.rte, peer)? {
                thread::sleep(pause);
                pause = PAUSES[1].min(2 * pause);
            }
            // Otherwise the communicator would ask the launcher for it under the engine's lock.
            self.startup.nodes.of(peer);
            self.startup.progress().found.insert(peer);
            Ok(())
        };
        if missing.is_empty() {
            return Ok(());
        }
        self.while_polling(CALL, || quietly(|| missing.iter().try_for_each(find)))
            .map_err(Error::other)?
    }

    fn put_locality(&self) -> Result<()> {
        let mut progress = self.startup.progress();
        if progress.is_outside {
            self.rte.rejoin().map_err(Error::other)?;
            progress.is_outside = false;
        }
        if !std::mem::replace(&mut progress.has_put_locality, true) {
            self.startup.nodes.publish(self.startup.config.check_types).map_err(Error::other)?;
        }
        Ok(())
    }

    /// Opens them unless they are open: for a job that has been gathered, or else for any job.
    fn open_transports(&self, gathered: Option<Gathered>) -> Result<JobSettings> {
        let mut progress = self.startup.progress();
        if let Some(settings) = &progress.settings {
            return Ok(settings.clone());
        }
        let (Startup { config, registry, .. }, rte) = (&self.startup, &*self.rte);
        let (rank, size) = (rte.rank(), rte.size());
        let spread = gathered.map_or(Spread::Anywhere, |job| job.spread);
        // Before the job has met, only the launcher can say which ranks share this host.
        let place =
            gathered.map(|job| (job.local_rank, job.local_size)).or_else(|| rte.place_on_host());
        let local_rank = place.map_or(rank.0, |(number, _)| number);
        let mut pml = config.pml.clone();
        pml.set_local_rank(local_rank);
        // The parameters may name a provider that cannot leave this host.
        let selection =
            Selection::new(&pml, rank, size, spread).or_else(|error| match gathered {
                None => Selection::new(&pml, rank, size, Spread::OneHost),
                Some(_) => Err(error),
            })?;
        let settings = JobSettings::new(&selection, config.check_types);
        let share = CommTable::new(config, rank, size, selection.description().contexts)?.share;
        let mut btl = config.btl.clone();
        btl.set_local_rank(local_rank);
        place.into_iter().for_each(|(_, count)| btl.set_local_size(count));
        let mut transports = Transports::open_for(&btl, rank, spread).map_err(Error::other)?;
        selection.advertise(&mut transports);
        if rank == Rank(0) {
            let _ = io::stderr()
                .write_all(report::idle_settings(registry, &transports, &selection).as_bytes());
        }

        rte.put(ADDRESS, &transports.address()).map_err(Error::other)?;
        let directory = self.rte.clone();
        let mut pml =
            Pml::new(selection, transports, size, move |peer| address_of(&*directory, peer))?;
        pml.endpoints_mut().defer_lookups();
        pml.register(Osc::new(config.osc.clone()));
        self.shared.connect(pml).map_err(no_thread)?;
        self.shared.with(|engine| engine.objects.comms.share = share);
        (progress.settings, progress.transports) = (Some(settings.clone()), Some(btl));
        settings.publish(rte, gathered.is_none())?;
        if gathered.is_none() {
            rte.commit().map_err(Error::other)?;
        }
        Ok(settings)
    }

    /// Starts those that are not running. A process without a launcher has one to listen to after its first spawn.
    pub(crate) fn start_threads(&self) -> Result<()> {
        let _progress = self.startup.progress();
        if self.background.get().is_none() {
            let background = Background::start(&self.shared).map_err(no_thread)?;
            self.background.get_or_init(|| background);
        }
        if self.listener.get().is_none() && (self.rte.inquirer().is_some() || self.rte.is_listed())
        {
            let listener = Listener::start(&self.shared, &self.rte).map_err(no_thread)?;
            self.listener.get_or_init(|| listener);
        }
        Ok(())
    }

    /// Has a thread wait for the launcher or a socket, while this one drives the engine.
    pub(crate) fn while_polling<T: Send>(
        &self,
        call: &'static str,
        wait: impl FnOnce() -> T + Send,
    ) -> Result<T, ironrail_rte::Error> {
        let (shared, is_over) = (&*self.shared, &AtomicBool::new(false));
        let wait = move || {
            let outcome = catch_unwind(AssertUnwindSafe(wait));
            is_over.store(true, Release);
            // This wakes the caller, if that has gone to sleep.
            shared.with(|_| ());
            outcome
        };
        // A scope would give the program's main thread a handle that is never freed.
        // SAFETY: the thread is joined below, and the wait before that ends the process if it panics.
        let waiter =
            with_signals_blocked(|| unsafe { thread::Builder::new().spawn_unchecked(wait) })
                .map_err(|error| {
                    ironrail_rte::Error::Other(
                        format!("cannot start a thread to wait for the launcher: {error}").into(),
                    )
                })?;
        self.shared.wait(
            || BlockingCall(call, Awaited::Unknown),
            |engine| {
                engine.awaits_memory = false;
                is_over.load(Acquire).then_some(())
            },
        );
        Ok(waiter.join().flatten().unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
