//! The contract between a byte-transfer layer and its user.

use std::os::fd::BorrowedFd;

use ironrail_rte::Rank;

use crate::{
    Access, Alias, Atomic, Error, Flags, Local, Properties, Registration, Remote, Stage, Token,
};

/// The longest header that every module carries.
pub const MAX_HEADER: usize = 56;

/// The most bytes of header and payload together in a [short send](Btl::send_short).
pub const MAX_SHORT: usize = 56;

/// What a frame is, in its user's terms. Modules carry it and never look at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub u8);

/// A module's own name for one of its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint(pub u32);

/// The module cannot take this now, and has done nothing with it. Poll, then try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Busy;

/// How well a module reaches another. The better of two pairings is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reach {
    /// Not at all.
    No,
    /// Perhaps, through a router.
    Routed,
    /// On the same subnet or machine.
    Direct,
}

/// Who moves the bytes of a put or a get, which decides the protocols that suit a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mover {
    /// An adapter, while both processors are free.
    Device,
    /// The caller's processor, at once. Frames may be as fast.
    Caller,
    /// The peer, when the request reaches it. Frames can use that time.
    Peer,
}

/// What it costs to register memory with a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegistrationCost {
    /// Next to nothing.
    Free,
    /// Much, but only the first time for a buffer that is used again.
    Cached,
    /// Much, each time.
    EachTime,
}

/// How far a module has come in closing its link to a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disconnect {
    /// Neither the module nor the peer touches this rank's memory through the link any more, and no
    /// operation on it will be reported. Also if there was no link.
    Done,
    /// Not yet. Poll, then ask again.
    Draining,
    /// The module cannot promise that.
    Unsupported,
}

/// What a module can do with one peer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Link {
    /// The peer, for later calls.
    pub endpoint: Endpoint,
    /// The operations that work with this peer.
    pub flags: Flags,
    /// The largest payload that both ends take, at least 64 bytes.
    pub max_send_size: usize,
}

impl Link {
    /// A link with all the abilities of its module.
    pub fn new(endpoint: Endpoint, properties: &Properties) -> Self {
        Self { endpoint, flags: properties.flags, max_send_size: properties.max_send_size }
    }
}

/// An arrived frame, lent for the length of one call. Neither slice has any alignment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The sender.
    pub from: Rank,
    /// The kind that it gave.
    pub kind: Kind,
    /// The header that it gave.
    pub header: &'a [u8],
    /// The payload that it gave.
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// For modules: a frame to lend to a sink.
    #[inline]
    pub fn new(from: Rank, kind: Kind, header: &'a [u8], payload: &'a [u8]) -> Self {
        Self { from, kind, header, payload }
    }
}

/// Receives what a poll finds. It cannot call the module, so it must queue any replies.
pub trait Sink {
    /// A frame arrived.
    fn frame(&mut self, frame: Frame<'_>);

    /// A put, get or atomic reached a stage.
    fn completed(&mut self, token: Token, stage: Stage);

    /// A [disconnect](Btl::disconnect) ended a put, get or atomic, and its local memory is free again.
    /// It may have been carried out wholly, partly or not at all.
    fn aborted(&mut self, _token: Token) {}

    /// A link broke down, and the error is an [`Error::Link`] that names its peer; or the whole module
    /// did. Operations in flight on it may never complete, and their memory stays lent until the peer
    /// is [disconnected](Btl::disconnect). The module may drop or refuse whatever else is sent on it.
    fn failed(&mut self, error: Error);

    /// The [health](crate::Recover::health) of a link has changed, or it has left remains. Without `is_trouble`
    /// it has only begun to work.
    fn link_changed(&mut self, _peer: Rank, _is_trouble: bool) {}

    /// Asked after each frame. True is a hint to leave further frames for a later poll, for example
    /// because no posted receive is left for them.
    #[inline]
    fn should_stop_polling(&self) -> bool {
        false
    }
}

/// One module of a byte-transfer layer: one device port, or the whole of shared memory.
///
/// - A frame that `try_send` accepted arrives exactly once and intact, or a sink hears of a
///   failure. Frames of one link arrive in order, unless the user gave `verbs` several receive
///   queues, each of which keeps only its own order. Those of different modules need not.
/// - A frame may arrive from a peer that this side has not connected.
/// - No call waits for a peer, and none calls back except `poll`.
/// - An accepted frame needs more polls from its sender only while [`has_work`](Self::has_work).
/// - [`Busy`] ends in time if both ends keep polling.
///
/// A module from another crate fails if it completes an operation that it does not have in flight,
/// or brings a frame from a peer to which it is no rail.
///
/// A module that only sends frames has no [`Flags`], and leaves registration, put, get and atomics as
/// they are.
pub trait Btl: Send {
    /// The module's name, limits and speed.
    fn properties(&self) -> &Properties;

    /// What a peer needs in order to reach this module.
    fn address(&self) -> Vec<u8>;

    /// Whether this module reaches the module of the same component that has `address`.
    /// Both ends must give the same answer.
    fn reach(&self, peer: Rank, address: &[u8]) -> Reach;

    /// Makes an endpoint for a peer within reach, or finds the one that it has.
    /// Sends may be [`Busy`] until a handshake ends.
    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error>;

    /// Gives a peer up for good, whether it is alive or dead, connected or not. Links to other peers go on.
    ///
    /// Call it, with polls in between, until it is [done](Disconnect::Done). Those polls report each
    /// operation in flight to the peer as completed or [aborted](Sink::aborted). From then on no frame
    /// of the peer arrives, whatever is sent to it is dropped or refused, and it cannot be connected
    /// again. Only registrations remain to be ended.
    ///
    /// A module from another crate need only stop touching memory. [`Transports`](crate::Transports)
    /// reports its aborted operations, and drops its late frames.
    fn disconnect(&mut self, _peer: Rank) -> Disconnect {
        Disconnect::Unsupported
    }

    /// For a module that [reaches other jobs](Properties::reaches_other_jobs): `peer` is a process of one. Both
    /// ends are told before either connects.
    fn introduce(&mut self, _peer: Rank, _alias: Alias) {}

    /// Frees what is left of such a process once its disconnect is done. Its endpoint may then be given to
    /// another peer, and its number may be introduced again.
    fn forget(&mut self, _peer: Rank) {}

    /// Sends a frame whose payload `fill` writes, in place, into a slice of `len` bytes.
    /// `fill` runs only if the frame is accepted.
    ///
    /// # Panics
    /// If the header is longer than [`MAX_HEADER`], or `len` is past the link's limit.
    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy>
    where
        Self: Sized;

    /// Like [`try_send`](Self::try_send), for a payload that is already one run of bytes:
    /// the module copies it in its own best way.
    #[inline]
    fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>
    where
        Self: Sized,
    {
        self.try_send(to, kind, header, payload.len(), |space| space.copy_from_slice(payload))
    }

    /// How many [short sends](Self::send_short) the link is sure to accept, with no poll between them.
    ///
    /// The promise holds until anything else is sent or started on this link, whatever happens on the
    /// others, and it is asked for again after each ordinary send. A module that promises none gets
    /// all its frames through [`try_send`](Self::try_send).
    fn short_send_credits(&self, _to: Endpoint) -> u32 {
        0
    }

    /// Sends a frame of at most [`MAX_SHORT`] bytes, and so uses up one of the
    /// [credits](Self::short_send_credits). It is the shortest way from `MPI_Send` to a module.
    ///
    /// The frame must need no further poll from its sender. [`Busy`] breaks the promise, and so the link.
    #[inline]
    fn send_short(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>
    where
        Self: Sized,
    {
        self.try_send_bytes(to, kind, header, payload)
    }

    /// Lends a bounded number of arrived frames and completions to `sink`.
    /// Returns whether anything happened.
    fn poll(&mut self, sink: &mut impl Sink) -> bool
    where
        Self: Sized;

    /// Makes the next poll do the checks that the module skips in most polls.
    fn request_full_poll(&mut self) {}

    /// Whether the module has peers or work, and so belongs in the progress loop.
    /// Otherwise it is polled only now and then, to hear from a first peer.
    fn is_active(&self) -> bool;

    /// Whether work that this side began or owes needs more polls, such as a handshake.
    fn has_work(&self) -> bool;

    /// Makes memory fit for put, get and atomics, from this side and from peers.
    ///
    /// # Safety
    /// The range stays mapped, and writable if `access` writes, until it is deregistered.
    /// Peers may then access it at any time, as `access` allows.
    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        let _ = (base, len, access);
        Ok(Registration::default())
    }

    /// What [`register`](Self::register) costs.
    fn registration_cost(&self) -> RegistrationCost {
        RegistrationCost::Free
    }

    /// Ends a registration of this module. No operation on it may be in flight, or begin later,
    /// although a module that caches registrations may go on honouring the key.
    fn deregister(&mut self, _registration: Registration) {}

    /// Starts writing `local` to the peer's memory. The link must have [`Flags::PUT`].
    ///
    /// # Safety
    /// Both ranges lie in live registrations that allow it. `local` does not change until the
    /// operation's first [`Stage`], and nothing else touches the remote range until its last.
    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        let _ = (to, local, remote, token);
        panic!("btl {} has no put", self.properties().component)
    }

    /// Starts reading the peer's memory into `local`. The link must have [`Flags::GET`].
    ///
    /// # Safety
    /// Both ranges lie in live registrations that allow it. Until [`Stage::Remote`], nothing
    /// else touches `local` or writes the remote range.
    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        let _ = (from, local, remote, token);
        panic!("btl {} has no get", self.properties().component)
    }

    /// Starts an update of one 64-bit word of the peer, which ends with [`Stage::Fetched`].
    /// It is atomic against updates through the same module of that peer. The link must have
    /// [`Flags::ATOMICS`].
    ///
    /// # Safety
    /// The word is aligned and lies in a live registration with [`Access::REMOTE_ATOMIC`].
    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        let _ = (to, remote, operation, token);
        panic!("btl {} has no atomic", self.properties().component)
    }

    /// Who moves the bytes of a put or a get.
    fn mover(&self) -> Mover {
        Mover::Device
    }

    /// Whether frames would beat a put or get between these two addresses.
    fn prefers_copy(&self, _source: u64, _destination: u64) -> bool {
        false
    }

    /// Descriptors that become readable when the module wants a poll: after [`arm`](Self::arm),
    /// on a peer's [`alert`](Self::alert), or for a handshake. They never change.
    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>>;

    /// Empties the wake descriptors, and asks that the next frame or completion make one
    /// readable. Poll once more before sleeping. A sleeper must bound its first sleep, which
    /// can miss a frame sent at the same instant, and any sleep while something is [`Busy`].
    fn arm(&mut self);

    /// Makes a wake descriptor of the peer readable, armed or not: for a frame that the peer
    /// must answer although it expects nothing.
    fn alert(&mut self, peer: Endpoint);

    /// Asks that the next alert or handshake signal a wake descriptor anew, even one that is
    /// readable already: for a thread that sleeps on their edges. Poll once more before sleeping.
    fn listen(&mut self) {}
}
