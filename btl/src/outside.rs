//! A module from another crate, held to the parts of the contract that memory safety rests on.
//!
//! [`Btl`] is a safe trait, yet the layers above free a buffer when an operation completes, and act on
//! the addresses in a peer's frames. So such a module can complete only the operations that it was
//! given, each once, and can bring frames only from peers to which it is a rail.

use std::os::fd::BorrowedFd;

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use crate::error::DISCONNECTED;
use crate::reports::Reports;
use crate::{
    Access, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Frame, Kind, Link, Local, Mover,
    Properties, Reach, Registration, Remote, Sink, Stage, Token,
};

pub(crate) struct Outside {
    btl: Box<dyn Erased>,
    rank: Rank,
    /// Asked once, since the answer decides what a link may do.
    mover: Mover,
    ledger: Ledger,
    reports: Reports,
}

#[derive(Default)]
struct Ledger {
    /// The peers of the operations that are in flight under each token.
    in_flight: FxHashMap<(u64, Operation), Vec<Endpoint>>,
    endpoints: FxHashMap<Rank, Endpoint>,
    peers: FxHashMap<Rank, Standing>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Put,
    Get,
    Atomic,
}

/// What the module is to one peer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It has brought frames, and the peer's rails are not known yet.
    Heard,
    Rail,
    NoRail,
    /// Its frames are dropped.
    Disconnected,
}

impl Ledger {
    /// Returns whether an operation in flight can reach this stage.
    fn complete(&mut self, Token(token): Token, stage: Stage) -> bool {
        let suitable: &[Operation] = match stage {
            Stage::Local => return self.in_flight.contains_key(&(token, Operation::Put)),
            Stage::Remote => &[Operation::Put, Operation::Get],
            Stage::Fetched(_) => &[Operation::Atomic],
        };
        suitable.iter().any(|&operation| {
            let Some(mut peers) = self.in_flight.remove(&(token, operation)) else { return false };
            peers.pop();
            self.in_flight.extend((!peers.is_empty()).then_some(((token, operation), peers)));
            true
        })
    }
}

impl Outside {
    pub(crate) fn new(btl: impl Btl + 'static, rank: Rank) -> Self {
        let (ledger, reports) = Default::default();
        Self { mover: btl.mover(), btl: Box::new(btl), rank, ledger, reports }
    }

    /// Notes whether the module is among a peer's rails, once those are chosen.
    pub(crate) fn set_rail(&mut self, peer: Rank, is_rail: bool) -> Result<(), Error> {
        if self.ledger.peers.get(&peer) == Some(&Standing::Disconnected) {
            let (rank, device) = (self.rank, self.properties().label());
            return Err(Error::Link { rank, peer, device, cause: DISCONNECTED.into() });
        }
        let standing = if is_rail { Standing::Rail } else { Standing::NoRail };
        let before = self.ledger.peers.insert(peer, standing);
        if is_rail || before != Some(Standing::Heard) {
            return Ok(());
        }
        // Every later attempt fails too, since those frames may still be acted on.
        self.ledger.peers.insert(peer, Standing::Heard);
        Err(self.breach(Breach::Frame(peer)))
    }

    fn breach(&self, breach: Breach) -> Error {
        let cause = match breach {
            Breach::Frame(peer) => {
                format!("it brought a frame from rank {peer}, to which it is no rail")
            }
            Breach::Completion => {
                "it completed an operation that it does not have in flight".into()
            }
        };
        Error::Device { rank: self.rank, device: self.properties().label(), cause }
    }

    fn note(&mut self, Token(token): Token, operation: Operation, peer: Endpoint) {
        self.ledger.in_flight.entry((token, operation)).or_default().push(peer);
    }
}

#[derive(Clone, Copy)]
enum Breach {
    Frame(Rank),
    Completion,
}

/// Passes on what the ledger allows.
struct Checked<'a> {
    sink: &'a mut dyn Sink,
    ledger: &'a mut Ledger,
    breach: Option<Breach>,
}

impl Sink for Checked<'_> {
    fn frame(&mut self, frame: Frame<'_>) {
        match self.ledger.peers.entry(frame.from).or_insert(Standing::Heard) {
            Standing::NoRail => self.breach = Some(Breach::Frame(frame.from)),
            Standing::Disconnected => {}
            Standing::Heard | Standing::Rail => self.sink.frame(frame),
        }
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        match self.ledger.complete(token, stage) {
            true => self.sink.completed(token, stage),
            false => self.breach = Some(Breach::Completion),
        }
    }

    fn failed(&mut self, error: Error) {
        self.sink.failed(error);
    }

    fn sated(&self) -> bool {
        self.sink.sated()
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
        Ok(link)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.ledger.peers.insert(peer, Standing::Disconnected);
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

    #[inline(always)]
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
        self.btl.erased_send(to, kind, header, len, &mut once)
    }

    #[inline(always)]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.btl.erased_send_bytes(to, kind, header, payload)
    }

    #[inline(never)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut checked = Checked { sink, ledger: &mut self.ledger, breach: None };
        let happened = self.btl.erased_poll(&mut checked);
        if let Some(breach) = checked.breach {
            self.reports.fail(self.breach(breach));
        }
        self.reports.deliver(sink) | happened
    }

    fn sweep(&mut self) {
        self.btl.sweep();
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
            .map(|()| self.note(token, Operation::Put, to))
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
        started.map(|()| self.note(token, Operation::Get, from))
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
        started.map(|()| self.note(token, Operation::Atomic, to))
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
    }

    fn listen(&mut self) {
        self.btl.listen();
    }
}

/// The generic methods of [`Btl`], in a form that a trait object can have.
trait Erased: Btl {
    fn erased_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy>;

    fn erased_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>;

    fn erased_poll(&mut self, sink: &mut Checked<'_>) -> bool;
}

impl<B: Btl> Erased for B {
    fn erased_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy> {
        self.try_send(to, kind, header, len, fill)
    }

    fn erased_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.try_send_bytes(to, kind, header, payload)
    }

    fn erased_poll(&mut self, sink: &mut Checked<'_>) -> bool {
        self.poll(sink)
    }
}
