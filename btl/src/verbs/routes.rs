//! The ways to peers' ports. On Ethernet or through rdma_cm, finding one can take seconds if it leads nowhere. So a
//! thread does that, and the rank goes on with its other rails.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ironrail_verbs::{AddressHandle, Gid, LinkLayer, Mtu, ProtectionDomain, Route};
use rustc_hash::FxHashMap;

use super::port::UsablePort;
use super::wire::{Address, Handshake};
use crate::with_signals_blocked;

/// The most threads at once, and the most of them for ports that were not found the last time.
const MOST_THREADS: usize = 32;
const MOST_RETRIES: usize = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// A route that exists is usually found within this time, so polls attend to it for that long.
const ATTENTION: Duration = Duration::from_millis(100);
/// Datagrams from one port that wait for the way back. Their senders repeat any others.
const MOST_WAITING: usize = 256;

pub(super) struct Resolved {
    pub(super) route: Route,
    pub(super) handle: AddressHandle,
    /// The largest packet on the way.
    pub(super) mtu: Mtu,
}

/// Why a search failed, and when.
type Failure = (String, Instant);

struct Search {
    to: [u8; 16],
    thread: JoinHandle<Result<Resolved, String>>,
    began: Instant,
    waiting: Vec<Handshake>,
}

pub(super) enum Lookup {
    Found(Arc<Resolved>),
    Pending,
    Unreachable,
}

/// By the peer's GID, so the ranks of a host share one.
pub(super) struct Routes {
    known: FxHashMap<[u8; 16], Result<Arc<Resolved>, Failure>>,
    searches: Vec<Search>,
    service_level: u8,
    uses_rdma_cm: bool,
    wants_polls: bool,
}

impl Routes {
    pub(super) fn new(service_level: u8, uses_rdma_cm: bool) -> Self {
        Self {
            known: FxHashMap::default(),
            searches: Vec::new(),
            service_level,
            uses_rdma_cm,
            wants_polls: false,
        }
    }

    #[inline(always)]
    pub(super) fn wants_polls(&self) -> bool {
        self.wants_polls
    }

    /// Forgets all, since the local port or its address has changed.
    pub(super) fn clear(&mut self) {
        self.known.clear();
        self.searches.clear();
    }

    /// Why the last search for a port failed.
    pub(super) fn failure(&self, to: &Address) -> Option<&str> {
        Some(&self.known.get(&to.gid)?.as_ref().err()?.0)
    }

    /// Begins a search if there is none.
    pub(super) fn look_up(
        &mut self,
        (local, domain): (&UsablePort, &ProtectionDomain),
        to: &Address,
    ) -> Lookup {
        let is_sought = self.searches.iter().any(|search| search.to == to.gid);
        let (most, meanwhile) = match self.known.get(&to.gid) {
            Some(Ok(found)) => return Lookup::Found(found.clone()),
            Some(Err((_, at))) if at.elapsed() < RETRY_PAUSE => return Lookup::Unreachable,
            Some(Err(_)) => (MOST_RETRIES, Lookup::Unreachable),
            None => (MOST_THREADS, Lookup::Pending),
        };
        if is_sought || self.searches.len() >= most {
            return meanwhile;
        }
        let resolve = self.resolver(local, domain.clone(), to);
        if local.port.link_layer == LinkLayer::InfiniBand && !self.uses_rdma_cm {
            self.record(to.gid, resolve());
            return self.look_up((local, domain), to);
        }
        match with_signals_blocked(|| {
            thread::Builder::new().name("ironrail-route".into()).spawn(resolve)
        }) {
            Ok(thread) => {
                self.searches.push(Search {
                    to: to.gid,
                    thread,
                    began: Instant::now(),
                    waiting: Vec::new(),
                });
                self.wants_polls = true;
            }
            Err(error) => self.record(to.gid, Err(format!("cannot start a thread: {error}"))),
        }
        meanwhile
    }

    fn resolver(
        &self,
        local: &UsablePort,
        domain: ProtectionDomain,
        to: &Address,
    ) -> impl FnOnce() -> Result<Resolved, String> + use<> {
        let ends = self
            .uses_rdma_cm
            .then(|| [local.ip_address().unwrap_or_default(), to.ip].map(|ip| local.socket(ip)));
        let (local, to, level) = (local.clone(), *to, self.service_level);
        move || {
            let path = ends
                .map(|[from, to]| local.context.resolve_path(from, to))
                .transpose()
                .map_err(|it| it.to_string())?;
            let mut route = Route::new(local.port.number, path.map_or(to.lid, |path| path.lid))
                .service_level(path.map_or(level, |path| path.service_level));
            if local.port.needs_global_route
                || to.needs_global_route != 0
                || path.is_some_and(|path| path.is_routed)
            {
                let global = route.global(local.gid.index, Gid(to.gid));
                route =
                    local.classify(global.traffic_class(path.map_or(0, |path| path.traffic_class)));
            }
            let handle = AddressHandle::new(&domain, route).map_err(|error| error.to_string())?;
            Ok(Resolved { route, handle, mtu: path.map_or(local.port.mtu, |path| path.mtu) })
        }
    }

    fn record(&mut self, to: [u8; 16], found: Result<Resolved, String>) {
        self.known.insert(to, found.map(Arc::new).map_err(|why| (why, Instant::now())));
    }

    /// Keeps a datagram until the search for its sender has ended.
    pub(super) fn hold(&mut self, handshake: &Handshake) {
        let search = self.searches.iter_mut().find(|search| search.to == handshake.from.gid);
        if let Some(search) = search.filter(|search| search.waiting.len() < MOST_WAITING) {
            search.waiting.push(*handshake);
        }
    }

    /// Ends the searches that are over, and returns the datagrams that can now be answered.
    pub(super) fn poll(&mut self) -> Vec<Handshake> {
        let mut answerable = Vec::new();
        while let Some(index) = self.searches.iter().position(|search| search.thread.is_finished())
        {
            let Search { to, thread, mut waiting, .. } = self.searches.swap_remove(index);
            let found = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            answerable.extend(waiting.drain(..).filter(|_| found.is_ok()));
            self.record(to, found);
        }
        self.wants_polls = self.searches.iter().any(|search| search.began.elapsed() < ATTENTION);
        answerable
    }
}
