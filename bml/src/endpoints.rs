//! The transports of one rank, and the state of each peer.
//!
//! ```text
//! unknown --connect--> connected --a link breaks, or a user says so--> failing
//! failing --every transport has let go of its memory--> failed: the users are told
//! ```

use std::sync::Arc;
use std::time::{Duration, Instant};

use ironrail_btl::{Btl, Busy, Disconnect, Kind, Operation, Properties, Rail, Token, Transports};
use ironrail_rte::{ProcessTable, Rank};

use crate::failover::Failover;
use crate::wire::{NO_RAIL, PING};
use crate::{Endpoint, Error, Parting, PeerTable};

const MOST_REMEASURED: usize = 32;
const FIRST_REMEASURED: Duration = Duration::from_millis(20);

/// Gives the time since some fixed moment.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

/// Gives the address of a rank of the own job.
type Lookup = Box<dyn FnMut(Rank) -> Result<Vec<u8>, String> + Send>;

/// An address of another job, or of the own if lookups are deferred.
#[derive(Default)]
pub(crate) enum Address {
    #[default]
    Unknown,
    Wanted,
    Found(Result<Vec<u8>, String>),
}

#[derive(Default)]
pub(crate) struct Peer {
    pub(crate) address: Address,
    pub(crate) parting: Parting,
    /// A bit for each rail on which it has pinged before there was an endpoint.
    early_pings: u8,
    endpoint: Option<Endpoint>,
    /// Set from the moment that it is failing.
    pub(crate) failure: Option<Error>,
}

/// What a layer sends through: the transports, and the endpoint of each peer.
pub struct Endpoints {
    pub(crate) transports: Transports,
    pub(crate) failover: Failover,
    pub(crate) processes: ProcessTable,
    lookup: Lookup,
    pub(crate) peers: PeerTable<Peer>,
    /// The addresses that the owner has yet to be asked for. `None` unless lookups are deferred.
    wanted: Option<Vec<Rank>>,
    /// How many it has yet to provide.
    awaited: usize,
    /// The peers that are owed a ping or a pong.
    pub(crate) pinging: Vec<Rank>,
    /// The nudges that have yet to leave, and those that have come.
    pub(crate) unsent_nudges: Vec<(Rank, u32)>,
    pub(crate) nudged: Vec<(Rank, u32)>,
    pub(crate) has_news: bool,
    pub(crate) keeps_news: bool,
    /// Some peers with a choice of rails, when each was connected, and when it is measured next.
    pub(crate) remeasured: Vec<(Rank, Duration, Duration)>,
    failing: Vec<Rank>,
    first_failure: Option<Box<Error>>,
    is_beyond_recovery: bool,
    clock: Clock,
    /// Whether this layer, or a user other than the first, wants a progress call.
    pub(crate) is_due: bool,
}

impl Endpoints {
    /// For a rank of a job of `size`. `lookup` gives a peer's [`Transports::address`], and is called
    /// when that peer is first connected.
    pub fn new(
        mut transports: Transports,
        size: u32,
        lookup: impl FnMut(Rank) -> Result<Vec<u8>, String> + Send + 'static,
    ) -> Self {
        let start = Instant::now();
        transports.enable_recovery();
        Self {
            transports,
            failover: Failover::default(),
            processes: ProcessTable::new(size),
            lookup: Box::new(lookup),
            peers: PeerTable::default(),
            wanted: None,
            awaited: 0,
            pinging: Vec::new(),
            unsent_nudges: Vec::new(),
            nudged: Vec::new(),
            has_news: false,
            keeps_news: false,
            remeasured: Vec::new(),
            failing: Vec::new(),
            first_failure: None,
            is_beyond_recovery: false,
            clock: Arc::new(move || start.elapsed()),
            is_due: false,
        }
    }

    /// The processes that this rank can reach.
    pub fn processes(&self) -> &ProcessTable {
        &self.processes
    }

    /// The transports.
    #[inline(always)]
    pub fn transports(&self) -> &Transports {
        &self.transports
    }

    /// The transports. Only [`Bml`](crate::Bml) may poll them. A frame that is given straight to them is not lost
    /// either, but it may overtake others of its rail, and is [`Busy`] for as long as that rail is down.
    #[inline(always)]
    pub fn transports_mut(&mut self) -> &mut Transports {
        &mut self.transports
    }

    /// The module under a rail, for registration.
    pub fn module(&mut self, rail: Rail) -> &mut dyn Btl {
        self.transports.module(rail)
    }

    /// The clock that rails are measured by.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Replaces that clock, so that a simulation repeats exactly.
    pub fn set_clock(&mut self, clock: Clock) {
        self.clock = clock;
    }

    /// Has the next progress call ask every user whether it [wants one](crate::User::wants_progress).
    pub fn request_progress(&mut self) {
        self.is_due = true;
    }

    /// A peer's [`Transports::address`].
    pub fn address(&mut self, peer: Rank) -> Result<Vec<u8>, Error> {
        if peer == self.transports.rank() {
            return Ok(self.transports.address());
        }
        if !self.processes.is_of_own_job(peer) {
            return match self.peers.get(peer).map(|state| &state.address) {
                Some(Address::Found(Ok(address))) => Ok(address.clone()),
                _ if peer.0 < self.processes.bound() => Err(Error::Left),
                _ => Err(Error::NoSuchRank(peer)),
            };
        }
        let found = match &mut self.wanted {
            None => (self.lookup)(peer),
            Some(wanted) => match &mut self.peers.get_or_insert_with(peer, Peer::default).address {
                Address::Found(found) => found.clone(),
                Address::Wanted => return Err(Error::AddressPending(peer)),
                unknown => {
                    *unknown = Address::Wanted;
                    wanted.push(peer);
                    (self.awaited, self.is_due) = (self.awaited + 1, true);
                    return Err(Error::AddressPending(peer));
                }
            },
        };
        found.map_err(|cause| Error::NoAddress { peer, cause })
    }

    /// Leaves the lookups in the own job to the owner, who can then wait for a launcher without holding
    /// the endpoints. The first call that needs an address fails with [`Error::AddressPending`].
    pub fn defer_lookups(&mut self) {
        self.wanted.get_or_insert_default();
    }

    /// Whether [`take_wanted_addresses`](Self::take_wanted_addresses) has any.
    #[inline(always)]
    pub fn wants_addresses(&self) -> bool {
        self.wanted.as_ref().is_some_and(|wanted| !wanted.is_empty())
    }

    /// The peers whose addresses the owner must now look up, and [provide](Self::provide_address).
    pub fn take_wanted_addresses(&mut self) -> Vec<Rank> {
        self.wanted.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Whether an address is wanted, or being looked up.
    pub fn awaits_addresses(&self) -> bool {
        self.awaited > 0
    }

    /// Takes in an address that was wanted, or the reason why it cannot be had.
    pub fn provide_address(&mut self, peer: Rank, found: Result<Vec<u8>, String>) {
        let Some(state) =
            self.peers.get_mut(peer).filter(|it| matches!(it.address, Address::Wanted))
        else {
            return;
        };
        (state.address, self.awaited) = (Address::Found(found), self.awaited - 1);
        let pinged = std::mem::take(&mut state.early_pings);
        (0..8).filter(|rail| pinged >> rail & 1 != 0).for_each(|rail| self.take_ping(peer, rail));
    }

    pub(crate) fn take_ping(&mut self, peer: Rank, rail: u8) {
        if rail == NO_RAIL {
            return;
        }
        match self.try_connect(peer) {
            Some(_) => _ = self.update(peer, |endpoint| endpoint.take_ping(rail)),
            None => self
                .peers
                .get_mut(peer)
                .into_iter()
                .for_each(|it| it.early_pings |= 1 << (rail % 8)),
        }
    }

    /// A peer's endpoint, if it is connected and has not failed.
    pub fn endpoint(&self, peer: Rank) -> Option<&Endpoint> {
        self.peers.get(peer).filter(|peer| peer.failure.is_none())?.endpoint.as_ref()
    }

    /// The peers that have one.
    pub fn connected(&self) -> impl Iterator<Item = (Rank, &Endpoint)> {
        self.peers.ranks().iter().filter_map(|&peer| Some((peer, self.endpoint(peer)?)))
    }

    /// A peer's endpoint, whose rails are found at the first call.
    pub fn connect(&mut self, peer: Rank) -> Result<&Endpoint, Error> {
        if self.endpoint(peer).is_none() {
            self.find_rails(peer)?;
        }
        Ok(self.endpoint(peer).expect("it has just been connected"))
    }

    /// Like [`connect`](Self::connect), for a progress call. A peer that cannot be reached [fails](Self::fail_peer).
    /// So after `None`, try again in each progress call until told of that.
    pub fn try_connect(&mut self, peer: Rank) -> Option<&Endpoint> {
        if let Err(error) = self.connect(peer) {
            self.fail_unless_pending(peer, error);
        }
        self.endpoint(peer)
    }

    /// [Fails](Self::fail_peer) a peer, unless the error only says that its address is yet to come.
    pub fn fail_unless_pending(&mut self, peer: Rank, error: Error) {
        if !matches!(error, Error::AddressPending(_)) {
            self.fail_peer(peer, error);
        }
    }

    #[cold]
    fn find_rails(&mut self, peer: Rank) -> Result<(), Error> {
        self.peer_failure(peer).cloned().map_or(Ok(()), Err)?;
        let address = self.address(peer)?;
        let endpoint = Endpoint::new(self.transports.connect(peer, &address)?, &self.transports);
        // It must not leave without a word to a rank that would take that for a failure.
        if !self.processes.is_of_own_job(peer) {
            self.queue_nudge(peer, 0);
        }
        if endpoint.has_choice() && self.remeasured.len() < MOST_REMEASURED {
            let now = self.clock()();
            self.remeasured.push((peer, now, now + FIRST_REMEASURED));
        }
        self.peers.get_or_insert_with(peer, Peer::default).endpoint = Some(endpoint);
        self.update_rails(peer);
        Ok(())
    }

    /// The rail to one of a peer's modules. If its endpoint has none, it `may_open` one.
    pub fn rail_to_module(
        &mut self,
        peer: Rank,
        module: usize,
        may_open: bool,
    ) -> Result<Option<Rail>, Error> {
        let found = self.connect(peer)?.from_primary().find(|rail| rail.their_module() == module);
        if found.is_some() || !may_open {
            return Ok(found);
        }
        let address = self.address(peer)?;
        Ok(self.transports.connect_to_peer_module(peer, &address, module)?)
    }

    /// Sends an active message, whose payload of `len` bytes `fill` writes in place.
    #[inline(always)]
    pub fn am_send(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        if self.failover.is_diverting() {
            return self.send_with_care(rail, (kind, header), len, fill);
        }
        self.transports.try_send(rail, kind, header, len, fill)
    }

    /// Like [`am_send`](Self::am_send), for a payload that is one run of bytes.
    #[inline(always)]
    pub fn am_send_bytes(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        if self.failover.is_diverting() {
            return self.send_bytes_with_care(rail, kind, header, payload);
        }
        self.transports.try_send_bytes(rail, kind, header, payload)
    }

    #[cold]
    #[inline(never)]
    fn send_bytes_with_care(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        match self.failover.is_down(rail) {
            true => self.send_with_care(rail, (kind, header), payload.len(), |space| {
                space.copy_from_slice(payload)
            }),
            false => self.transports.try_send_bytes(rail, kind, header, payload),
        }
    }

    /// Starts a put, get or atomic.
    ///
    /// # Safety
    /// As for [`Operation::start`].
    pub unsafe fn start(
        &mut self,
        rail: Rail,
        operation: Operation,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.failover.is_diverting() {
                true => self.start_with_care(rail, operation, token),
                false => operation.start(self.module(rail), rail.endpoint, token),
            }
        }
    }

    /// Like [`am_send`](Self::am_send), for a message that the peer must answer although it expects
    /// nothing. It wakes the peer's progress thread.
    pub fn am_request(
        &mut self,
        rail: Rail,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let sent = self.am_send(rail, kind, header, len, fill);
        // Also when the rail is full: only the peer can empty it.
        self.module(rail).alert(rail.endpoint);
        sent
    }

    /// Wakes a peer's progress thread, if a transport reaches it.
    pub fn wake(&mut self, peer: Rank) {
        if let Ok(rail) = self.connect(peer).map(Endpoint::primary_rail) {
            let _ = self.am_request(rail, PING, &[NO_RAIL], 0, |_| ());
        }
    }

    /// Makes a wake descriptor of a peer on this node readable. That is lost if its address has yet to come, or
    /// if it is of another job and has no link: it may be about to end.
    pub fn alert(&mut self, peer: Rank) {
        if (self.processes.is_of_own_job(peer) || self.endpoint(peer).is_some())
            && let Ok(rail) = self.connect(peer).map(Endpoint::primary_rail)
        {
            self.module(rail).alert(rail.endpoint);
        }
    }

    /// Takes one more sample of a peer's rails, since the first ones may have queued behind data.
    pub fn measure_again(&mut self, peer: Rank) {
        self.update(peer, |endpoint| endpoint.ping_again(false));
    }

    /// Takes another sample of the first few peers' rails, at ever longer intervals: the machine may have been busy
    /// during the earlier ones. Call it when there is time.
    #[inline]
    pub fn measure_if_due(&mut self) {
        if !self.remeasured.is_empty() {
            self.measure_due_peers();
        }
    }

    #[cold]
    fn measure_due_peers(&mut self) {
        let now = self.clock()();
        for index in 0..self.remeasured.len() {
            let (peer, connected_at, due) = &mut self.remeasured[index];
            if now >= *due {
                *due = now + (now - *connected_at) / 4;
                let peer = *peer;
                self.update(peer, |endpoint| endpoint.ping_again(true));
            }
        }
    }

    /// Changes an endpoint, and sees to the pings that it then owes.
    pub(crate) fn update<T>(
        &mut self,
        peer: Rank,
        change: impl FnOnce(&mut Endpoint) -> T,
    ) -> Option<T> {
        let state = self.peers.get_mut(peer).filter(|peer| peer.failure.is_none())?;
        let endpoint = state.endpoint.as_mut()?;
        let result = change(endpoint);
        if endpoint.owes_pings() {
            self.pinging.push(peer);
            self.is_due = true;
        }
        Some(result)
    }

    /// Returns whether a ping or pong left.
    pub(crate) fn send_pings(&mut self) -> bool {
        let mut happened = false;
        self.pinging.sort_unstable();
        self.pinging.dedup();
        self.pinging.retain(|&peer| match &mut self.peers[peer] {
            Peer { endpoint: Some(endpoint), failure: None, .. } => {
                happened |= endpoint.send_pings(&mut self.transports, &*self.clock);
                endpoint.owes_pings()
            }
            _ => false,
        });
        happened
    }

    /// Whether this layer has work of its own.
    pub(crate) fn has_work(&self) -> bool {
        !self.pinging.is_empty()
            || !self.failing.is_empty()
            || !self.unsent_nudges.is_empty()
            || !self.nudged.is_empty()
            || self.awaits_addresses()
            || self.failover.has_work()
    }

    /// Gives a peer up. Its rails are closed, and then every user is [told](crate::User::peer_failed).
    #[cold]
    pub fn fail_peer(&mut self, peer: Rank, error: Error) {
        if peer.0 >= self.processes.bound() {
            return self.fail_all(error);
        } else if self.parting(peer) == Parting::No {
            self.note_failure(&error);
        }
        let failure = &mut self.peers.get_or_insert_with(peer, Peer::default).failure;
        if failure.is_none() {
            *failure = Some(error);
            self.failing.push(peer);
            self.failover.forget(peer);
            self.is_due = true;
        }
    }

    /// Gives up every other process, after a failure that may have touched any of them.
    #[cold]
    pub(crate) fn fail_all(&mut self, error: Error) {
        self.note_failure(&error);
        let (own, strangers) = (self.transports.rank(), self.strangers().collect::<Vec<_>>());
        let others = (0..self.processes.own_size()).map(Rank).filter(|&peer| peer != own);
        others.chain(strangers).for_each(|peer| self.fail_peer(peer, error.clone()));
    }

    fn note_failure(&mut self, error: &Error) {
        self.first_failure.get_or_insert_with(|| Box::new(error.clone()));
        self.keep_news();
    }

    /// Closes the rails of the failing peers, and returns those for which that is over.
    pub(crate) fn take_failed(&mut self) -> Vec<Rank> {
        let mut failed = Vec::new();
        self.failing.retain(|&peer| {
            match self.transports.disconnect(peer) {
                Disconnect::Draining => return true,
                Disconnect::Done => failed.push(peer),
                Disconnect::Unsupported => self.is_beyond_recovery = true,
            }
            false
        });
        failed
    }

    /// Says that something may go on touching the memory of operations that will never complete.
    pub fn give_up_recovery(&mut self) {
        self.is_beyond_recovery = true;
    }

    /// Whether that is so. Their buffers then stay lent, and only the end of the process is safe.
    pub fn is_beyond_recovery(&self) -> bool {
        self.is_beyond_recovery
    }

    /// Whether a peer may need this rank to poll after the last message has been sent, to replay what a rail has lost.
    pub fn may_fail_over(&self) -> bool {
        let recovers = |module: &Properties| ["verbs", "tcp"].contains(&module.component);
        self.transports.patience().is_some() && self.transports.modules().any(recovers)
    }

    /// The first failure of any peer.
    #[inline(always)]
    pub fn failure(&self) -> Option<&Error> {
        self.first_failure.as_deref()
    }

    /// Why a peer has failed, if it has.
    pub fn peer_failure(&self, peer: Rank) -> Option<&Error> {
        self.peers.get(peer)?.failure.as_ref()
    }
}
