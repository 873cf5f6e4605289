//! A group of ranks, and the calls that they exchange messages with.

use std::sync::Weak;

use ironrail_core::{Address, CommId, Runtime};

use crate::flight::Flight;
use crate::owner::Owner;
use crate::{
    Data, DataMut, Destination, Error, ErrorClass, Group, Likeness, Mode, Owned, Request, Result,
    Source, Status, Tag,
};

/// A group of ranks with a space of messages of its own.
///
/// A receive or probe takes its source and tag as numbers, or as [`ANY`](crate::ANY). A
/// [`Neighbour`](crate::Neighbour) can stand for a source or a destination. Two messages from one rank that both match a receive are received in the order they were sent.
///
/// In an intercommunicator, sources and destinations are ranks of the remote group. A clone does
/// not keep an [`OwnedCommunicator`](crate::OwnedCommunicator) alive: once that is freed, the
/// clone's calls fail.
#[derive(Clone)]
pub struct Communicator<'mpi> {
    pub(crate) runtime: &'mpi Runtime,
    pub(crate) id: CommId,
    rank: u32,
    size: u32,
    /// How many ranks can be addressed.
    pub(crate) peers: u32,
    is_inter: bool,
    /// Weak, so that this type has no destructor that would keep the [`Mpi`](crate::Mpi) borrowed.
    pub(crate) owner: Weak<Owner<'mpi>>,
}

impl<'mpi> Communicator<'mpi> {
    pub(crate) fn new(runtime: &'mpi Runtime, id: CommId) -> Self {
        let (rank, size) = runtime.rank_and_size(id).expect("the communicator exists");
        let remote = runtime.groups(id).ok().and_then(|groups| groups.1).map(|group| group.size());
        let (peers, is_inter) = (remote.unwrap_or(size), remote.is_some());
        Self { runtime, id, rank, size, peers, is_inter, owner: Weak::new() }
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The number of ranks, which for an intercommunicator is that of the local group.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The size of the remote group, if it is an intercommunicator.
    pub fn remote_size(&self) -> Option<u32> {
        self.is_inter.then_some(self.peers)
    }

    /// Its ranks, which for an intercommunicator are the local ones.
    pub fn group(&self) -> Result<Group> {
        self.runtime.groups(self.id).map(|groups| Group(groups.0))
    }

    /// The remote group of an intercommunicator.
    pub fn remote_group(&self) -> Result<Group> {
        self.runtime.remote_group(self.id).map(Group)
    }

    /// How alike two communicators are.
    pub fn compare(&self, other: &Self) -> Result<Likeness> {
        self.check_same_stack(other)?;
        self.runtime.compare(self.id, other.id)
    }

    /// Another stack's handle would name an unrelated communicator of this one.
    pub(crate) fn check_same_stack(&self, other: &Self) -> Result<()> {
        match std::ptr::eq(self.runtime, other.runtime) {
            true => Ok(()),
            false => {
                Err(Error::new(ErrorClass::Comm, "the communicators belong to different stacks"))
            }
        }
    }

    /// Sends a message, and returns when `data` may be reused.
    #[inline]
    pub fn send(&self, data: &(impl Data + ?Sized), to: impl Destination, tag: u32) -> Result<()> {
        let address = self.address(to, tag)?;
        if !self.runtime.checks_types()
            && data.run().is_some_and(|bytes| self.runtime.try_send(address, bytes))
        {
            return Ok(());
        }
        self.send_with(Mode::Standard, data, to, tag)
    }

    /// Sends a message in any mode.
    pub fn send_with(
        &self,
        mode: Mode,
        data: &(impl Data + ?Sized),
        to: impl Destination,
        tag: u32,
    ) -> Result<()> {
        let to = self.address(to, tag)?;
        // SAFETY: `data` is borrowed until the call returns, when the send is complete.
        self.naming_the_dead(unsafe {
            match self.runtime.checks_types() {
                true => Flight::send(self.runtime, to, mode, data)
                    .and_then(|mut it| it.wait())
                    .map(drop),
                false => self.runtime.send(to, data.buffer(), mode),
            }
        })
    }

    /// Receives a message into the start of `data`. A longer one is a
    /// [`Truncate`](ErrorClass::Truncate) error.
    #[inline]
    pub fn recv(
        &self,
        data: &mut (impl DataMut + ?Sized),
        from: impl Source,
        tag: impl Tag,
    ) -> Result<Status> {
        let from = self.address(from, tag)?;
        if self.runtime.checks_types() {
            return self.recv_labelled(data, from);
        }
        // SAFETY: `data` is borrowed until the call returns, when the receive is complete.
        let received = unsafe { self.runtime.recv(from, data.buffer_mut()) };
        self.naming_the_dead(received.and_then(|status| Status::checked(self.runtime, status)))
    }

    #[cold]
    fn recv_labelled(&self, data: &mut (impl DataMut + ?Sized), from: Address) -> Result<Status> {
        // SAFETY: as in `recv`.
        let receiving = unsafe { Flight::receive(self.runtime, from, data) };
        self.naming_the_dead(receiving.and_then(|mut flight| flight.wait()))
    }

    /// Sends and receives at once, so that a ring of such calls cannot deadlock.
    pub fn sendrecv(
        &self,
        outgoing: &(impl Data + ?Sized),
        to: impl Destination,
        send_tag: u32,
        incoming: &mut (impl DataMut + ?Sized),
        from: impl Source,
        receive_tag: impl Tag,
    ) -> Result<Status> {
        let (to, from) = (self.address(to, send_tag)?, self.address(from, receive_tag)?);
        if self.runtime.checks_types() {
            // SAFETY: `outgoing` is borrowed until the wait returns.
            let mut sending = unsafe { Flight::send(self.runtime, to, Mode::Standard, outgoing) }?;
            let received = self.recv_labelled(incoming, from);
            return self.naming_the_dead(sending.wait()).and(received);
        }
        // SAFETY: both are borrowed until the call returns, when both operations are complete.
        let received =
            unsafe { self.runtime.sendrecv(to, outgoing.buffer(), from, incoming.buffer_mut()) };
        self.naming_the_dead(received.and_then(|status| Status::checked(self.runtime, status)))
    }

    /// Sends `data`, and receives a message in its place.
    pub fn sendrecv_replace(
        &self,
        data: &mut (impl DataMut + ?Sized),
        to: impl Destination,
        send_tag: u32,
        from: impl Source,
        receive_tag: impl Tag,
    ) -> Result<Status> {
        self.sendrecv(&crate::data::copy_of(data), to, send_tag, data, from, receive_tag)
    }

    /// Starts a send. The request owns `data`, and gives it back on completion.
    pub fn isend<D: Owned>(
        &self,
        data: D,
        to: impl Destination,
        tag: u32,
    ) -> Result<Request<'mpi, D>> {
        self.isend_with(Mode::Standard, data, to, tag)
    }

    /// Starts a send in any mode.
    pub fn isend_with<D: Owned>(
        &self,
        mode: Mode,
        data: D,
        to: impl Destination,
        tag: u32,
    ) -> Result<Request<'mpi, D>> {
        let to = self.address(to, tag)?;
        // SAFETY: `begin` allows it.
        Request::begin(data, |data| unsafe { Flight::send(self.runtime, to, mode, data) })
    }

    /// Starts a receive. The request owns `data`, and gives it back on completion.
    pub fn irecv<D: Owned>(
        &self,
        data: D,
        from: impl Source,
        tag: impl Tag,
    ) -> Result<Request<'mpi, D>> {
        let from = self.address(from, tag)?;
        // SAFETY: `begin` allows it.
        Request::begin(data, |data| unsafe { Flight::receive(self.runtime, from, data) })
    }

    /// The transports that carry messages to a rank, such as `sm` or `verbs mlx5_0:1`.
    pub fn transports(&self, to: u32) -> Result<Vec<String>> {
        self.runtime.rails(self.id, self.member(to)?)
    }

    /// Ends the whole job with an exit status.
    pub fn abort(&self, status: i32) -> ! {
        self.runtime.abort(status)
    }
}
