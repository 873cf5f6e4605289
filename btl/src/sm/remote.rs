//! Put, get and atomics between two processes.
//!
//! ```text
//! owner                               peer, if it polls in time
//!   |-- HelpWanted ---------------------->|
//!   | claims and copies from the front    | claims and copies from the back
//!   | waits only for chunks the peer took |
//!
//!   |-- AtomicWanted, doorbell ---------->| updates the word
//!   |<--------------------- AtomicDone ---|
//! ```
//!
//! A copy that the system refuses, for this buffer or for all, is done again by a [`relay`].

use std::collections::VecDeque;
use std::io;

use ironrail_rte::Rank;

use super::address::Address;
use super::claims::Help;
use super::cma::Span;
use super::control::{
    AtomicDone, AtomicWanted, Control, Data, HelpWanted, ReadWanted, RelayDone, RingOpened,
};
use super::relay::{self, BAD_BUFFER, Relay};
use super::ring::{Consumer, Label};
use super::segment::JOINT_COPIES;
use super::{Inbox, SharedMemory};
use crate::{Atomic, Busy, Endpoint, Error, Local, Remote, Sink, Stage, Token};

/// What polls have yet to do, besides reading the rings.
#[derive(Default)]
pub(super) struct Chores {
    /// Control frames, which wait until the rings are no longer borrowed.
    errands: Vec<Errand>,
    /// Copies whose helper is still at work.
    joint: Vec<Joint>,
    pub(super) relays: Vec<Relay>,
    /// Peers whose files have not come.
    attaching: VecDeque<Endpoint>,
    replies: VecDeque<(Endpoint, AtomicDone)>,
    completed: Vec<(Token, Stage)>,
    failures: Vec<Error>,
    /// Whether any of the above holds something.
    pub(super) pending: bool,
    /// Peers some of whose relayed bytes had no place here. Nothing more of theirs completes.
    faulted: Vec<Rank>,
}

enum Errand {
    Listen(Rank, RingOpened),
    Help(Caller, HelpWanted),
    Update(Caller, AtomicWanted),
    Read(Caller, ReadWanted),
    ReportFault(Rank),
}

struct Caller {
    rank: Rank,
    address: Address,
}

struct Joint {
    claims: usize,
    helper_chunks: u16,
    /// How our own chunks went.
    copied: io::Result<()>,
    peer: Endpoint,
    span: Span,
    token: Token,
}

impl Chores {
    pub(super) fn await_files(&mut self, peer: Endpoint) {
        self.attaching.push_back(peer);
        self.pending = true;
    }

    #[inline(never)]
    pub(super) fn note(&mut self, label: Label, header: &[u8], payload: &[u8]) {
        let rank = Rank(label.source());
        let caller = || Caller { rank, address: bytemuck::pod_read_unaligned(payload) };
        match label.kind() {
            RingOpened::KIND => self.errands.push(Errand::Listen(rank, Control::parse(header))),
            Data::KIND | ReadWanted::KIND | RelayDone::KIND if self.faulted.contains(&rank) => {}
            Data::KIND => {
                // SAFETY: only ranks of this job have the segment.
                if !unsafe { relay::store(Control::parse(header), payload) } {
                    self.faulted.push(rank);
                    self.errands.push(Errand::ReportFault(rank));
                }
            }
            ReadWanted::KIND => self.errands.push(Errand::Read(caller(), Control::parse(header))),
            RelayDone::KIND => {
                self.completed.push((Token(RelayDone::parse(header).token), Stage::Remote))
            }
            HelpWanted::KIND => self.errands.push(Errand::Help(caller(), Control::parse(header))),
            AtomicWanted::KIND => {
                self.errands.push(Errand::Update(caller(), Control::parse(header)))
            }
            _ => {
                let AtomicDone { token, old } = Control::parse(header);
                self.completed.push((Token(token), Stage::Fetched(old)));
            }
        }
        self.pending = true;
    }
}

impl SharedMemory {
    /// Sends a control frame with our address, so that a peer that has not attached can answer.
    pub(super) fn call<C: Control>(&mut self, to: Endpoint, control: C) -> Result<(), Busy> {
        let address = bytemuck::bytes_of(&self.address);
        let label = Label::new(self.rank.0, C::KIND, true);
        let fill = |space: &mut [u8]| space.copy_from_slice(address);
        self.peers[to.0 as usize].send(label, bytemuck::bytes_of(&control), address.len(), fill)
    }

    /// Does a put or a get, with the peer's help if it is large and the peer is polling.
    ///
    /// # Safety
    /// As for [`Btl::put`](crate::Btl::put) or [`Btl::get`](crate::Btl::get).
    pub(super) unsafe fn transfer(
        &mut self,
        peer: Endpoint,
        (local, remote): (Local, Remote),
        inward: bool,
        token: Token,
    ) {
        let pid = self.peers[peer.0 as usize].pid();
        let (here, there, len) = (local.base as u64, remote.address, local.len as u64);
        let span = Span { pid, here, there, len, inward };
        if !self.peers[peer.0 as usize].attachable {
            // SAFETY: the caller's promise is passed on.
            return unsafe {
                self.settle(peer, span, token, Err(io::ErrorKind::Unsupported.into()))
            };
        }
        // An even number, or one rank would wait while the other copied the last.
        let pairs = len.div_ceil(2 * self.config.joint_chunk as u64).max(1);
        let chunk = len
            .div_ceil(2 * pairs)
            .max(len.div_ceil(u16::MAX.into()).max(1))
            .next_multiple_of(4096);
        let chunks = len.div_ceil(chunk) as u16;
        let joint = &self.chores.joint;
        let free = (0..JOINT_COPIES).find(|&claims| joint.iter().all(|j| j.claims != claims));
        let Some(claims) = free.filter(|_| chunks > 1 && local.len >= self.config.joint_min) else {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.settle(peer, span, token, span.copy()) };
        };

        let generation = self.segment.header().claims[claims].open(chunks);
        let wanted = HelpWanted {
            owner_address: here,
            helper_address: there,
            len,
            chunk,
            generation,
            claims: claims as u16,
            to_owner: inward.into(),
        };
        // If the ring is full, every chunk falls to us.
        let _ = self.call(peer, wanted);
        let (mut next, mut helper_chunks, mut copied) = (Some(0), chunks, Ok(()));
        while let Some(index) = next {
            // SAFETY: the caller vouches for the destination, and this chunk of it is ours.
            copied = copied.and_then(|()| unsafe { span.chunk(index, chunk).copy() });
            helper_chunks -= 1;
            next = self.segment.header().claims[claims].claim_front(generation);
        }
        // Also after a failure, the helper must stop before anything else touches the ranges.
        self.chores.joint.push(Joint { claims, helper_chunks, copied, peer, span, token });
        self.chores.pending = true;
    }

    /// Completes a put or get that was `copied`, and relays one that was not.
    ///
    /// # Safety
    /// As for [`transfer`](Self::transfer).
    unsafe fn settle(&mut self, to: Endpoint, span: Span, token: Token, copied: io::Result<()>) {
        let peer = &mut self.peers[to.0 as usize];
        match copied.map_err(|error| error.raw_os_error()) {
            Ok(()) => self.chores.completed.push((token, Stage::Remote)),
            Err(Some(libc::ESRCH)) => {
                let rank = peer.rank;
                self.fail_link(rank, "cross-memory attach failed; the peer has ended".into());
            }
            Err(code) => {
                // Other errors concern only this buffer.
                peer.attachable &= !matches!(code, Some(libc::EPERM | libc::EACCES | libc::ENOSYS));
                // SAFETY: the caller's promise is passed on.
                self.chores.relays.push(unsafe { Relay::begin(to, span, token) });
            }
        }
        self.chores.pending = true;
    }

    pub(super) fn fail_link(&mut self, peer: Rank, cause: String) {
        self.chores.failures.push(self.link_error(peer, cause));
    }

    fn help(&mut self, owner: Endpoint, wanted: HelpWanted) {
        let owner = &self.peers[owner.0 as usize];
        let span = Span {
            pid: owner.pid(),
            here: wanted.helper_address,
            there: wanted.owner_address,
            len: wanted.len,
            inward: wanted.to_owner == 0,
        };
        let claims = &owner.header().claims[usize::from(wanted.claims)];
        while owner.attachable
            && let Some(index) = claims.claim_back(wanted.generation)
        {
            // SAFETY: the owner's caller vouched for both ranges until the copy completes, which
            // it cannot while this chunk is claimed and unfinished.
            claims.finish(unsafe { span.chunk(index, wanted.chunk).copy() }.is_ok());
            owner.wake();
        }
    }

    pub(super) fn ask_atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        let sent = self.call(to, AtomicWanted::new(token.0, remote.address, operation));
        // Also when the ring is full: only the peer can empty it.
        self.peers[to.0 as usize].ring_doorbell();
        sent
    }

    fn run(&mut self, errand: Errand) -> Result<(), Error> {
        match errand {
            Errand::Listen(writer, RingOpened { queue }) => {
                // SAFETY: the one peer that took this ring announces it once, and `inboxes` is
                // dropped before the segment.
                let queue = Consumer::new(unsafe { self.segment.queue(queue) });
                let peer = self.endpoints.get(&writer).copied();
                self.inboxes.push(Inbox { queue, writer: Some(writer), peer });
            }
            Errand::Help(caller, wanted) => {
                let owner = self.attach(caller.rank, caller.address)?;
                self.help(owner, wanted);
            }
            Errand::Read(caller, wanted) => {
                let asker = self.attach(caller.rank, caller.address)?;
                // SAFETY: only ranks of this job have the segment.
                self.chores.relays.push(unsafe { Relay::answer(asker, wanted) });
            }
            Errand::ReportFault(peer) => return Err(self.link_error(peer, BAD_BUFFER.into())),
            Errand::Update(caller, wanted) => {
                let asker = self.attach(caller.rank, caller.address)?;
                // SAFETY: the caller of `atomic`, a rank of this job, vouched for the word.
                let old = unsafe { wanted.operation().apply(wanted.address) };
                self.chores.replies.push_back((asker, AtomicDone { token: wanted.token, old }));
            }
        }
        Ok(())
    }

    /// Returns whether a peer's files came, or never will. Each look is a system call, so one poll
    /// stops at the first peer that has not answered, and the next goes on from there.
    #[cold]
    fn attach_waiting(&mut self) -> bool {
        let before = self.chores.attaching.len();
        while let Some(endpoint) = self.chores.attaching.pop_front() {
            let peer = &mut self.peers[endpoint.0 as usize];
            match (peer.attach(), peer.rank) {
                (Ok(true), _) => {}
                (Ok(false), _) => {
                    self.chores.attaching.push_back(endpoint);
                    break;
                }
                (Err(error), rank) => self.chores.failures.push(self.attach_error(rank, &error)),
            }
        }
        self.chores.attaching.len() < before
    }

    /// Returns whether anything happened.
    #[inline(never)]
    pub(super) fn do_chores(&mut self, sink: &mut impl Sink) -> bool {
        let mut happened = !self.chores.errands.is_empty();
        let mut errands = std::mem::take(&mut self.chores.errands);
        for errand in errands.drain(..) {
            self.run(errand).unwrap_or_else(|error| sink.failed(error));
        }
        self.chores.errands = errands;
        if !self.chores.attaching.is_empty() {
            happened |= self.attach_waiting();
        }

        // A peer that cannot take its reply yet holds up no other.
        for _ in 0..self.chores.replies.len() {
            let Some((asker, done)) = self.chores.replies.pop_front() else { break };
            match self.call(asker, done) {
                Ok(()) => happened = true,
                Err(Busy) => self.chores.replies.push_back((asker, done)),
            }
        }
        for index in (0..self.chores.joint.len()).rev() {
            let joint = &self.chores.joint[index];
            let help = self.segment.header().claims[joint.claims].help(joint.helper_chunks);
            if help == Help::Working {
                continue;
            }
            let Joint { copied, peer, span, token, .. } = self.chores.joint.swap_remove(index);
            // SAFETY: the copy has not completed, so its caller's promise still holds.
            unsafe {
                let copied =
                    copied.and_then(|()| if help == Help::Done { Ok(()) } else { span.copy() });
                self.settle(peer, span, token, copied);
            }
        }
        if !self.chores.relays.is_empty() {
            happened |= self.advance_relays();
        }

        let chores = &mut self.chores;
        happened |= !chores.completed.is_empty() || !chores.failures.is_empty();
        chores.completed.drain(..).for_each(|(token, stage)| sink.completed(token, stage));
        chores.failures.drain(..).for_each(|error| sink.failed(error));
        chores.pending = !(chores.joint.is_empty()
            && chores.replies.is_empty()
            && chores.relays.is_empty()
            && chores.attaching.is_empty());
        happened
    }
}
