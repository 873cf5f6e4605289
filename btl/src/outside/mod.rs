//! A module from another crate, held to the parts of the contract that memory safety rests on.
//!
//! [`Btl`] is a safe trait, yet the layers above free a buffer when an operation completes, and act on
//! the addresses in a peer's frames. So such a module can complete only the operations that it was
//! given, each once, and can bring frames only from peers to which it is a rail.

mod dyn_btl;
mod ledger;
mod short;

use std::os::fd::BorrowedFd;
use std::ptr::NonNull;

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use self::dyn_btl::DynBtl;
use self::ledger::{CheckedSink, Ledger, PeerState, RdmaKind, Violation};
pub(crate) use self::short::ShortLink;
use crate::error::DISCONNECTED;
use crate::reports::Reports;
use crate::stable_box::StableBox;
use crate::{
    Access, Alias, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Kind, Link, Local, Mover,
    Properties, Reach, Recover, Registration, RegistrationCost, Remote, Sink, Token,
};

pub(crate) struct Outside {
    btl: Box<dyn DynBtl>,
    rank: Rank,
    /// Asked once, since the answer decides what a link may do.
    mover: Mover,
    ledger: Ledger,
    reports: Reports,
    /// By endpoint. None is ever removed, since a shortcut may point to it.
    short_links: FxHashMap<u32, StableBox<ShortLink>>,
}

impl Outside {
    pub(crate) fn new(btl: impl Btl + 'static, rank: Rank) -> Self {
        let (ledger, reports, short_links) = Default::default();
        Self { mover: btl.mover(), btl: Box::new(btl), rank, ledger, reports, short_links }
    }

    /// Of the modules that are not built in, only the simulation's own is trusted with recovery.
    pub(crate) fn as_recover(&mut self) -> Option<&mut dyn Recover> {
        #[cfg(feature = "sim")]
        if let Some(module) =
            (&mut *self.btl as &mut dyn std::any::Any).downcast_mut::<crate::sim::Recovering>()
        {
            return Some(module);
        }
        None
    }

    /// Notes whether the module is among a peer's rails, once those are chosen.
    pub(crate) fn set_rail(&mut self, peer: Rank, is_rail: bool) -> Result<(), Error> {
        if self.ledger.peers.get(&peer) == Some(&PeerState::Disconnected) {
            return Err(self.link_error(peer, DISCONNECTED.into()));
        }
        let is_rail = is_rail || self.as_recover().is_some();
        let state = if is_rail { PeerState::Rail } else { PeerState::NoRail };
        let before = self.ledger.peers.insert(peer, state);
        if is_rail || before != Some(PeerState::Unpaired) {
            return Ok(());
        }
        // Every later attempt fails too, since those frames may still be acted on.
        self.ledger.peers.insert(peer, PeerState::Unpaired);
        Err(self.violation(Violation::Frame(peer)))
    }

    fn violation(&self, violation: Violation) -> Error {
        let cause = match violation {
            Violation::Frame(peer) => {
                format!("it brought a frame from rank {peer}, to which it is no rail")
            }
            Violation::Completion => {
                "it completed an operation that it does not have in flight".into()
            }
        };
        Error::Device { rank: self.rank, device: self.properties().label(), cause }
    }

    fn record_in_flight(&mut self, Token(token): Token, operation: RdmaKind, peer: Endpoint) {
        self.ledger.in_flight.entry((token, operation)).or_default().push(peer);
        self.end_short_sends(peer);
    }

    pub(crate) fn short_link(&self, to: Endpoint) -> Option<NonNull<ShortLink>> {
        self.short_links.get(&to.0).map(StableBox::as_non_null)
    }

    /// Sends the frame that was staged in a link.
    ///
    /// # Safety
    /// The link is this module's, for that endpoint.
    pub(crate) unsafe fn send_staged(&mut self, to: Endpoint, mut link: NonNull<ShortLink>) {
        // SAFETY: the caller's promise, and nothing here borrows `short_links`.
        let link = unsafe { link.as_mut() };
        let (kind, header, payload) = link.staged();
        if self.btl.dyn_send_short(to, kind, header, payload).is_err() {
            link.set_credits(0);
            let cause = "it refused a short send that it had promised to accept".into();
            self.reports.fail(self.link_error(link.peer, cause));
        }
    }

    /// After an ordinary send, asks the module again for its short-send credits.
    fn renew_short_sends(&mut self, to: Endpoint) {
        if let Some(link) = self.short_links.get_mut(&to.0) {
            link.set_credits(self.btl.short_send_credits(to));
        }
    }

    fn end_short_sends(&mut self, to: Endpoint) {
        if let Some(link) = self.short_links.get_mut(&to.0) {
            link.set_credits(0);
        }
    }

    fn link_error(&self, peer: Rank, cause: String) -> Error {
        Error::Link { rank: self.rank, peer, device: self.properties().label(), cause }
    }
}

impl Btl for Outside {
    fn properties(&self) -> &Properties {
        self.btl.properties()
    }

    fn address(&self) -> Vec<u8> {
        self.btl.address()
    }

    fn reach(&self, peer: Rank, address: &[u8]) -> Reach {
        self.btl.reach(peer, address)
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        let mut link = self.btl.connect(peer, address)?;
        // Windows take such a link for `sm`'s, and would write to whichever process a frame names.
        if self.mover == Mover::Caller && link.flags.contains(Flags::PUT | Flags::GET) {
            link.flags -= Flags::PUT;
        }
        self.ledger.endpoints.insert(peer, link.endpoint);
        let new = || StableBox::new(ShortLink::new(peer));
        self.short_links.entry(link.endpoint.0).or_insert_with(new).peer = peer;
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.ledger.peers.insert(peer, PeerState::Disconnected);
        if let Some(&endpoint) = self.ledger.endpoints.get(&peer) {
            self.end_short_sends(endpoint);
        }
        match self.btl.disconnect(peer) {
            Disconnect::Done => {}
            // Frames are copies, so a module that only sends them has no memory to let go of.
            Disconnect::Unsupported if self.properties().flags.is_empty() => {}
            other => return other,
        }
        let endpoint = self.ledger.endpoints.remove(&peer);
        self.ledger.in_flight.retain(|&(token, _), peers| {
            let ended = peers.extract_if(.., |other| Some(*other) == endpoint);
            self.reports.abort(peer, ended.map(|_| Token(token)));
            !peers.is_empty()
        });
        self.reports.finish_disconnect(peer)
    }

    fn introduce(&mut self, peer: Rank, alias: Alias) {
        self.ledger.peers.remove(&peer);
        self.btl.introduce(peer, alias);
    }

    fn forget(&mut self, peer: Rank) {
        self.btl.forget(peer);
    }

    #[inline(never)]
    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let mut fill = Some(fill);
        // `fill` may copy as many bytes of the user's buffer as the slice has.
        let mut once = |space: &mut [u8]| fill.take().map_or((), |fill| fill(&mut space[..len]));
        let sent = self.btl.dyn_send(to, kind, header, len, &mut once);
        self.renew_short_sends(to);
        sent
    }

    #[inline(never)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        let sent = self.btl.dyn_send_bytes(to, kind, header, payload);
        self.renew_short_sends(to);
        sent
    }

    #[inline(never)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut checked = CheckedSink { sink, ledger: &mut self.ledger, violation: None };
        let happened = self.btl.dyn_poll(&mut checked);
        if let Some(violation) = checked.violation {
            self.reports.fail(self.violation(violation));
        }
        self.reports.deliver(sink) | happened
    }

    fn request_full_poll(&mut self) {
        self.btl.request_full_poll();
    }

    #[inline(always)]
    fn is_active(&self) -> bool {
        self.btl.is_active()
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        self.btl.has_work() || !self.reports.is_empty()
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        if access.writes() {
            crate::valgrind::mark_defined(base.addr(), len);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.btl.register(base, len, access) }
    }

    fn registration_cost(&self) -> RegistrationCost {
        self.btl.registration_cost()
    }

    fn deregister(&mut self, registration: Registration) {
        self.btl.deregister(registration);
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.btl.put(to, local, remote, token) }
            .map(|()| self.record_in_flight(token, RdmaKind::Put, to))
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        let started = unsafe { self.btl.get(from, local, remote, token) };
        started.map(|()| self.record_in_flight(token, RdmaKind::Get, from))
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        let started = unsafe { self.btl.atomic(to, remote, operation, token) };
        started.map(|()| self.record_in_flight(token, RdmaKind::Atomic, to))
    }

    fn mover(&self) -> Mover {
        self.mover
    }

    fn prefers_copy(&self, source: u64, destination: u64) -> bool {
        self.btl.prefers_copy(source, destination)
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.btl.wake_descriptors()
    }

    fn arm(&mut self) {
        self.btl.arm();
    }

    fn alert(&mut self, peer: Endpoint) {
        self.btl.alert(peer);
        self.end_short_sends(peer);
    }

    fn listen(&mut self) {
        self.btl.listen();
    }
}
