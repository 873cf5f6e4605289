//! All the paths to a peer that has had trouble, and the tunnel over them.

use std::time::Duration;

use ironrail_btl::{
    Busy, Frame, Kind, LinkState, Mover, Operation, Rail, Replay, Sink, Stage, Token, Transports,
};
use ironrail_rte::Rank;

use super::atomics::Request;
use super::path::{Course, Outcome, PathState};
use super::records::Record;
use super::relay::Relay;
use super::tunnel::{Tunnel, WINDOW};
use crate::Error;
use crate::wire::{ACK, SEGMENT, TunnelHeader};

pub(super) struct Peer {
    pub(super) rank: Rank,
    address: Vec<u8>,
    /// The rails, and then the spare paths. Empty until the peer's address is known.
    pub(super) paths: Vec<PathState>,
    rails: usize,
    pub(super) tunnel: Tunnel,
    relay: Relay,
    /// A bit for each module on whose path an acknowledgement, or an empty segment, is due.
    acks_due: u64,
    probes_due: u64,
    /// Whether the links should be looked at.
    pub(super) has_changed: bool,
}

impl Peer {
    pub(super) fn new(rank: Rank) -> Self {
        let (address, paths, tunnel, relay) = Default::default();
        Self {
            rank,
            address,
            paths,
            rails: 0,
            tunnel,
            relay,
            acks_due: 0,
            probes_due: 0,
            has_changed: true,
        }
    }

    pub(super) fn find_paths(
        &mut self,
        transports: &mut Transports,
        rails: &[Rail],
        address: Vec<u8>,
    ) {
        self.paths.extend(rails.iter().map(|&rail| PathState::new(rail.path(), Some(rail), true)));
        for path in transports.paths(self.rank, &address) {
            if rails.iter().all(|rail| rail.module() != path.module) {
                self.paths.push(PathState::new(path, None, false));
            }
        }
        (self.rails, self.address) = (rails.len(), address);
    }

    pub(super) fn index_of(&self, module: usize) -> Option<usize> {
        self.paths.iter().position(|state| state.path.module == module)
    }

    /// A spare path that cannot be opened is left out from then on.
    fn open(&mut self, transports: &mut Transports, index: usize) -> Result<Rail, Error> {
        let state = &mut self.paths[index];
        if let Some(rail) = state.rail {
            return Ok(rail);
        }
        let rail = transports.open_path(self.rank, &self.address, state.path)?;
        // A window may use an adapter that is no rail.
        (state.rail, state.is_wanted) = (Some(rail), transports.mover(rail) == Mover::Device);
        self.has_changed = true;
        Ok(rail)
    }

    pub(super) fn has_work(&self) -> bool {
        self.has_changed
            || !(self.tunnel.is_empty() && self.relay.is_empty())
            || self.acks_due != 0
            || self.paths.iter().any(|path| !path.heard.is_empty() || path.course() == Course::Held)
    }

    pub(super) fn take_segment(
        &mut self,
        TunnelHeader { offset, module }: TunnelHeader,
        bytes: Vec<u8>,
    ) {
        self.tunnel.receive(offset, bytes);
        self.acks_due |= 1u64.unbounded_shl(module as u32);
    }

    /// Returns `None` if it makes no sense.
    pub(super) fn take_ack(&mut self, TunnelHeader { offset, module }: TunnelHeader) -> Option<()> {
        self.tunnel.acknowledge(offset)?;
        let answering = self.index_of(module as usize)?;
        let carrier = self.tunnel.carrier.and_then(|module| self.index_of(module));
        if carrier.is_none_or(|carrier| answering < carrier) {
            self.tunnel.set_carrier(Some(module as usize));
        }
        self.probes_due = 0;
        Some(())
    }

    /// Sends a frame of the path at `index` through the tunnel.
    pub(super) fn send(
        &mut self,
        index: usize,
        (kind, header): (Kind, &[u8]),
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        (self.tunnel.len() < WINDOW).then_some(()).ok_or(Busy)?;
        fill(self.tunnel.push_record_with(
            Record::Frame { kind, header_len: header.len(), bytes: header },
            len,
        ));
        self.paths[index].last_frame = self.tunnel.end();
        Ok(())
    }

    /// # Safety
    /// As for [`Operation::start`] on the path at `index`.
    pub(super) unsafe fn relay(&mut self, index: usize, operation: Operation, token: Token) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.relay.start(&mut self.tunnel, self.paths[index].path, operation, token) };
    }

    /// Does all that is due. Returns whether anything happened, or why the peer is lost.
    pub(super) fn progress(
        &mut self,
        transports: &mut Transports,
        now: Duration,
        sink: &mut impl Sink,
        atomics: &mut Vec<Request>,
    ) -> Result<bool, Error> {
        let mut happened = self.read_records(transports, now, sink, atomics)?;
        for index in 0..self.paths.len() {
            happened |= self.follow_peer(transports, index, now)?;
        }
        if std::mem::take(&mut self.has_changed)
            | happened
            | self.paths.iter().any(|it| it.course() == Course::Held)
        {
            let grace = transports.patience().unwrap_or_default().stall * 2 / 5;
            for index in 0..self.paths.len() {
                let module = self.paths[index].path.module;
                // A window may have opened it.
                if transports
                    .recovery(module)
                    .is_some_and(|link| link.health(self.rank).state != LinkState::New)
                {
                    self.open(transports, index)?;
                }
                if let Some(link) = transports.recovery(module) {
                    self.paths[index].examine(link, (self.rank, now), grace, &mut self.tunnel);
                }
            }
        }
        self.relay.fill(&mut self.tunnel);
        self.choose_carrier();
        if let Some(searches) = self.tunnel.search(now) {
            self.search(transports, searches);
        }
        self.check_reachable(transports, now)?;
        Ok(self.transmit(transports) | self.send_signals(transports)? | happened)
    }

    fn read_records(
        &mut self,
        transports: &mut Transports,
        now: Duration,
        sink: &mut impl Sink,
        atomics: &mut Vec<Request>,
    ) -> Result<bool, Error> {
        let (from, mut incoming) = (self.rank, std::mem::take(&mut self.tunnel.incoming));
        let mut stream = &incoming[..];
        while let Some(record) = Record::take(&mut stream) {
            match record.ok_or(Error::Garbled(from))? {
                Record::Path { module, step } => {
                    let index = self.index_of(module).ok_or(Error::Garbled(from))?;
                    let link = transports.recovery(module).ok_or(Error::Garbled(from))?;
                    self.paths[index].hear(step, link, (from, now), &mut self.tunnel);
                }
                Record::Frame { kind, header_len, bytes } => {
                    sink.frame(Frame::new(from, kind, &bytes[..header_len], &bytes[header_len..]))
                }
                // SAFETY: the peer's put or our own get vouches for the destination until `Done`.
                Record::Write { address, bytes } => unsafe {
                    (address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                },
                // SAFETY: the peer's get vouches for the source until it has the answer.
                Record::Read { token, source, destination, len } => unsafe {
                    self.relay.answer(token, source, destination, len)
                },
                Record::Done { token } => sink.completed(token, Stage::Remote),
                Record::Atomic { token, module, word, atomic } => {
                    atomics.push(Request { origin: from, token, module, word, atomic })
                }
                Record::Fetched { token, old } => sink.completed(token, Stage::Fetched(old)),
            }
        }
        let read = incoming.len() - stream.len();
        incoming.drain(..read);
        if !incoming.is_empty() {
            self.tunnel.incoming = incoming;
        }
        Ok(read > 0)
    }

    /// Returns whether the peer's steps on a path have led to anything.
    fn follow_peer(
        &mut self,
        transports: &mut Transports,
        index: usize,
        now: Duration,
    ) -> Result<bool, Error> {
        if self.paths[index].heard.is_empty() {
            return Ok(false);
        }
        let (rail, mut happened) = (self.open(transports, index)?, false);
        while let Some(link) = transports.recovery(rail.module())
            && let Some(outcome) =
                self.paths[index].follow_peer(link, (self.rank, now), &mut self.tunnel)
        {
            match outcome {
                Outcome::Replay(replay) => self.replay(index, replay),
                Outcome::BeyondRepair(what) => {
                    let cause = format!("{}, and {what}", self.cause(index));
                    return Err(self.link_error(transports, rail, cause));
                }
            }
            happened = true;
        }
        // One of the two ends says so.
        if happened
            && index < self.rails
            && self.rank != transports.rank()
            && transports.alias(self.rank).leads
        {
            transports.warn_of_failover(rail.module(), self.rank, self.cause(index));
        }
        Ok(happened)
    }

    fn cause(&self, index: usize) -> &str {
        match &self.paths[index].error {
            Some(ironrail_btl::Error::Link { cause, .. }) => cause,
            _ => "it does not answer",
        }
    }

    fn link_error(&self, transports: &Transports, rail: Rail, cause: String) -> Error {
        let (rank, device) = (transports.rank(), transports.properties(rail).label());
        ironrail_btl::Error::Link { rank, peer: self.rank, device, cause }.into()
    }

    fn replay(&mut self, index: usize, Replay { frames, operations }: Replay) {
        // The tunnel repeats its own.
        for frame in frames.iter().filter(|frame| ![SEGMENT, ACK].contains(&frame.kind)) {
            let (kind, header_len, bytes) = (frame.kind, frame.header_len, &frame.bytes);
            self.tunnel.push_record(Record::Frame { kind, header_len, bytes });
            self.paths[index].last_frame = self.tunnel.end();
        }
        for (token, operation) in operations {
            // SAFETY: it was started on this path, and has not been reported.
            unsafe { self.relay(index, operation, token) };
        }
    }

    /// Takes the best path that works, where there is no carrier or nothing on it.
    fn choose_carrier(&mut self) {
        let carrier = self.tunnel.carrier.and_then(|module| self.index_of(module));
        let is_usable =
            |index: usize| matches!(self.paths[index].state, LinkState::New | LinkState::Up);
        if (self.tunnel.is_empty() || !carrier.is_some_and(is_usable))
            && !self.tunnel.is_searching()
        {
            self.tunnel.set_carrier(
                self.paths.iter().find(|path| path.works()).map(|path| path.path.module),
            );
        }
    }

    /// Tries the paths that are open. If none of them seems to work, or that has been in vain, it tries all.
    fn search(&mut self, transports: &mut Transports, searches: u32) {
        let is_urgent = searches > 0 || !self.paths.iter().any(PathState::works);
        for index in (0..self.paths.len()).rev() {
            if is_urgent && self.open(transports, index).is_err() {
                self.paths.remove(index);
            } else if let Some(rail) = self.paths[index].rail {
                self.probes_due |= 1 << rail.module();
                if let Some(link) = transports
                    .recovery(rail.module())
                    .filter(|_| is_urgent && self.paths[index].has_failed())
                {
                    link.redial(self.rank, Duration::ZERO);
                }
            }
        }
    }

    /// Fails if all rails have, and no spare path works: at once if each was refused, and else in time.
    fn check_reachable(&self, transports: &Transports, now: Duration) -> Result<(), Error> {
        let (rails, spares) = self.paths.split_at(self.rails);
        let is_in_vain = self.paths.iter().all(|path| path.state == LinkState::Refused)
            || transports
                .patience()
                .is_none_or(|patience| self.tunnel.silence(now) >= patience.outage);
        if !is_in_vain
            || !rails.iter().all(PathState::has_failed)
            || spares.iter().any(PathState::works)
        {
            return Ok(());
        }
        let index = rails.iter().position(|path| path.error.is_some()).unwrap_or(0);
        let others = if self.paths.len() > 1 { "; no other path works" } else { "" };
        let rail = rails[index].rail.expect("a rail is open");
        Err(self.link_error(transports, rail, format!("{}{others}", self.cause(index))))
    }

    /// Gives the carrier what it takes. Returns whether that was anything.
    pub(super) fn transmit(&mut self, transports: &mut Transports) -> bool {
        let carrier =
            self.tunnel.carrier.and_then(|module| self.paths[self.index_of(module)?].rail);
        let Some(rail) = carrier else { return false };
        let has_sent = self.tunnel.transmit(|offset, bytes| {
            let len = bytes.len().min(rail.max_send_size);
            send(transports, rail, SEGMENT, offset, &bytes[..len]).ok().map(|()| len)
        });
        if has_sent {
            transports.module(rail).alert(rail.endpoint);
        }
        has_sent
    }

    /// Sends the acknowledgements and empty segments that are due. Returns whether one left.
    fn send_signals(&mut self, transports: &mut Transports) -> Result<bool, Error> {
        let (mut happened, mut known) = (false, 0);
        for index in 0..self.paths.len() {
            let bit = 1 << self.paths[index].path.module;
            known |= bit;
            if self.acks_due & bit != 0 {
                let rail = self.open(transports, index)?;
                let has_left = send(transports, rail, ACK, self.tunnel.received, &[]).is_ok();
                // The peer asks again, on a path that works.
                if has_left || !matches!(self.paths[index].state, LinkState::New | LinkState::Up) {
                    self.acks_due &= !bit;
                }
                happened |= has_left;
            }
            if let Some(rail) = self.paths[index].rail.filter(|_| self.probes_due & bit != 0)
                && send(transports, rail, SEGMENT, 0, &[]).is_ok()
            {
                transports.module(rail).alert(rail.endpoint);
                (self.probes_due, happened) = (self.probes_due & !bit, true);
            }
        }
        self.acks_due &= known;
        Ok(happened)
    }
}

fn send(
    transports: &mut Transports,
    rail: Rail,
    kind: Kind,
    offset: u64,
    bytes: &[u8],
) -> Result<(), Busy> {
    let header = TunnelHeader { offset, module: rail.their_module() as u64 };
    transports.try_send_bytes(rail, kind, bytemuck::bytes_of(&header), bytes)
}
