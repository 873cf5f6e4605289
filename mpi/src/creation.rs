//! Making communicators, and owning them.

use std::future::poll_fn;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Poll;

use ironrail_core::{CommId, Completion, Info, Runtime, SplitType, error};

use crate::owner::Owner;
use crate::{Communicator, Error, ErrorClass, Group, Result};

/// A [`Communicator`] that the program has made, and that is freed with the last clone of this value.
///
/// Dropping it waits for nobody. Requests, persistent ones too, and claimed messages go on.
///
/// ```
/// ironrail::run(|mpi| {
///     let world = mpi.world();
///     let half = world.split(world.rank() % 2, 0)?.expect("this rank gave a colour");
///     assert_eq!(half.rank(), world.rank() / 2);
///     half.barrier()
/// })?;
/// # Ok::<(), ironrail::Error>(())
/// ```
#[derive(Clone)]
pub struct OwnedCommunicator<'mpi> {
    comm: Communicator<'mpi>,
    _owner: Arc<Owner<'mpi>>,
}

impl<'mpi> Deref for OwnedCommunicator<'mpi> {
    type Target = Communicator<'mpi>;

    fn deref(&self) -> &Self::Target {
        &self.comm
    }
}

impl<'mpi> OwnedCommunicator<'mpi> {
    fn new(runtime: &'mpi Runtime, id: CommId) -> Self {
        let owner = Arc::new(Owner { runtime, id });
        let mut comm = Communicator::new(runtime, id);
        comm.owner = Arc::downgrade(&owner);
        Self { comm, _owner: owner }
    }

    /// Drops it, and parts from the processes of other jobs that no communicator has any more. From then on their
    /// end, good or bad, does not touch this job.
    pub fn disconnect(self) {
        let runtime = self.runtime;
        drop(self);
        runtime.part_from_unneeded();
    }
}

/// A duplicate that is being made. Dropping it does not block, and the other ranks still get theirs.
#[must_use]
pub struct PendingCommunicator<'mpi> {
    runtime: &'mpi Runtime,
    id: CommId,
    request: ironrail_core::Request,
    /// Whether a wait has handed the communicator over.
    made: bool,
}

impl<'mpi> PendingCommunicator<'mpi> {
    /// Polls once. If this gives true, [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> Result<bool> {
        Ok(self.runtime.complete_one(Completion::Peek, &mut self.request)?.is_some())
    }

    /// Like [`wait`](Self::wait), as a future.
    pub async fn completion(mut self) -> Result<OwnedCommunicator<'mpi>> {
        poll_fn(|task| {
            let is_made = self.test()?;
            if !is_made && !self.runtime.wake_after(self.request, task.waker()) {
                task.waker().wake_by_ref();
            }
            if is_made { Poll::Ready(Ok::<_, Error>(())) } else { Poll::Pending }
        })
        .await?;
        self.wait()
    }

    /// Waits until all ranks have started to make it.
    pub fn wait(mut self) -> Result<OwnedCommunicator<'mpi>> {
        let status = self.runtime.complete_one(Completion::Wait, &mut self.request)?;
        self.runtime.check(status.expect("a wait ends with a status"))?;
        self.made = true;
        Ok(OwnedCommunicator::new(self.runtime, self.id))
    }
}

impl Drop for PendingCommunicator<'_> {
    fn drop(&mut self) {
        if !self.made {
            self.runtime.abandon_duplicate(self.id, self.request);
        }
    }
}

/// Unless it says otherwise, each of these is called by all ranks, in the same order as collectives.
/// On an intercommunicator, those that give `Option` make intercommunicators, and give `None` where
/// either side would be empty.
impl<'mpi> Communicator<'mpi> {
    pub(crate) fn own(&self, id: CommId) -> OwnedCommunicator<'mpi> {
        OwnedCommunicator::new(self.runtime, id)
    }

    /// The same ranks and topology, with a space of messages of its own.
    pub fn duplicate(&self) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime.duplicate(self.id, &Info::default()).map(|id| self.own(id))
    }

    /// Starts to make a duplicate, which goes on while the program computes.
    pub fn iduplicate(&self) -> Result<PendingCommunicator<'mpi>> {
        let (id, request) = self.runtime.start_duplicate(self.id, &Info::default())?;
        Ok(PendingCommunicator { runtime: self.runtime, id, request, made: false })
    }

    /// One communicator for each colour, with its ranks in the order of their keys and then of their
    /// ranks here. A rank that gives `None` gets `None`.
    pub fn split(
        &self,
        colour: impl Into<Option<u32>>,
        key: i32,
    ) -> Result<Option<OwnedCommunicator<'mpi>>> {
        Ok(self.runtime.split(self.id, colour.into(), key)?.map(|id| self.own(id)))
    }

    /// One communicator for each set of ranks that can share memory.
    pub fn split_shared(&self) -> Result<OwnedCommunicator<'mpi>> {
        let part =
            self.runtime.split_type(self.id, Some(SplitType::Shared), 0, &Info::default())?;
        let lonely = || {
            Error::new(ErrorClass::Comm, "no rank of the remote group shares memory with this one")
        };
        part.map(|id| self.own(id)).ok_or_else(lonely)
    }

    /// A communicator of a subgroup, or `None` outside it. The ranks' groups are equal or disjoint.
    pub fn create(&self, group: &Group) -> Result<Option<OwnedCommunicator<'mpi>>> {
        Ok(self.runtime.create(self.id, &group.0)?.map(|id| self.own(id)))
    }

    /// The same, called by the subgroup's members alone. Threads that call it at once give different tags.
    pub fn create_group(&self, group: &Group, tag: u32) -> Result<Option<OwnedCommunicator<'mpi>>> {
        let tag = i32::try_from(tag).map_err(|_| error::bad_tag(tag.into()))?;
        Ok(self.runtime.create_group(self.id, &group.0, tag)?.map(|id| self.own(id)))
    }

    /// An intercommunicator between this group and a disjoint one that makes the same call. Rank 0
    /// of each finds the other's as rank `remote_leader` of `peers`, under a tag that both give.
    pub fn connect(
        &self,
        peers: &Self,
        remote_leader: u32,
        tag: u32,
    ) -> Result<OwnedCommunicator<'mpi>> {
        self.check_same_stack(peers)?;
        let other = peers.address(remote_leader, tag)?;
        self.runtime
            .create_intercomm(self.id, 0, other.comm, other.rank, other.tag)
            .map(|id| self.own(id))
    }

    /// Both groups of an intercommunicator as one. If only one says `high`, it comes second.
    pub fn merge(&self, high: bool) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime.merge(self.id, high).map(|id| self.own(id))
    }
}
