//! What a program can ask of a communicator, or change in it, without the other ranks.

use super::communicator::Comm;
use crate::error::Origin;
use crate::{
    Address, CommId, Error, ErrorClass, ErrorHandler, Group, Info, Likeness, Object, ObjectKind,
    Result, Runtime,
};

impl Runtime {
    /// Runs a short step on a communicator, under the lock.
    pub(crate) fn with_comm<T>(&self, id: CommId, step: impl FnOnce(&mut Comm) -> T) -> Result<T> {
        self.shared.with(|engine| engine.objects.comms.get(id).map(step))
    }

    /// This rank's number in a communicator, and the size of its local group.
    pub fn rank_and_size(&self, comm: CommId) -> Result<(u32, u32)> {
        self.with_comm(comm, |comm| (comm.rank, comm.size))
    }

    /// A communicator's local group and, if it is an intercommunicator, its remote one.
    pub fn groups(&self, comm: CommId) -> Result<(Group, Option<Group>)> {
        self.with_comm(comm, |comm| (comm.group.clone(), comm.remote.clone()))
    }

    /// The remote group of an intercommunicator.
    pub fn remote_group(&self, comm: CommId) -> Result<Group> {
        self.groups(comm)?.1.ok_or_else(|| {
            Error::new(ErrorClass::Comm, "the call needs an intercommunicator, and this is not one")
        })
    }

    /// How alike two communicators are.
    pub fn compare(&self, one: CommId, other: CommId) -> Result<Likeness> {
        let (ours, theirs) = (self.groups(one)?, self.groups(other)?);
        let remotes = match (ours.1, theirs.1) {
            _ if one == other => return Ok(Likeness::Identical),
            (Some(ours), Some(theirs)) => ours.compare(&theirs),
            (None, None) => Likeness::Identical,
            _ => Likeness::Unequal,
        };
        Ok(ours.0.compare(&theirs.0).max(remotes).max(Likeness::Congruent))
    }

    /// A communicator's name, which is this rank's own business.
    pub fn name(&self, comm: CommId) -> Result<Vec<u8>> {
        self.with_comm(comm, |comm| comm.name.clone())
    }

    /// Replaces a communicator's name.
    pub fn set_name(&self, comm: CommId, name: &[u8]) -> Result<()> {
        self.with_comm(comm, |comm| comm.name = name.into())
    }

    /// The transports that carry messages to a rank, such as `sm` or `verbs mlx5_0:1`.
    pub fn rails(&self, comm: CommId, rank: i32) -> Result<Vec<String>> {
        self.shared.with_addresses(|engine| {
            let Some((peer, _)) = engine.destination(Address { comm, rank, tag: 0 })? else {
                return Ok(Vec::new());
            };
            Ok(engine.worker.pml.rails(peer)?.iter().map(|rail| rail.label()).collect())
        })
    }

    /// A communicator's hints.
    pub fn hints(&self, comm: CommId) -> Result<Info> {
        self.shared.with(|engine| engine.objects.comms.get(comm).map(|comm| comm.hints.clone()))
    }

    /// Changes the hints that are given.
    pub fn set_hints(&self, comm: CommId, hints: &Info) -> Result<()> {
        self.with_comm(comm, |comm| comm.hints.adopt(hints))
    }

    /// A communicator's error handler.
    pub fn error_handler(&self, comm: CommId) -> Result<ErrorHandler> {
        self.with_comm(comm, |comm| comm.handler.clone())
    }

    /// Replaces a communicator's error handler.
    pub fn set_error_handler(&self, comm: CommId, handler: ErrorHandler) -> Result<()> {
        // Language bindings set theirs on every new handle, even one whose `MPI_Comm_idup` is pending.
        self.shared.with(|engine| {
            match engine.objects.comms.get(comm) {
                Ok(comm) => comm.handler = handler,
                Err(error) => match engine.objects.creations.spec(comm) {
                    Some(spec) => spec.handler = handler,
                    None => *engine.handler_of_shrunken(comm).ok_or(error)? = handler,
                },
            }
            Ok(())
        })
    }

    /// The communicator whose handler takes the errors that belong to no object.
    pub fn catch_all(&self) -> CommId {
        self.shared.with(|engine| engine.objects.comms.catch_all)
    }

    /// For the error of a request: its file, window or communicator, which may have been freed, and that
    /// one's handler.
    pub fn blame(&self, error: &Error) -> Option<(Object, ErrorHandler)> {
        let origin = error.origin()?;
        if let Origin::File(id) = origin {
            let object = Object { kind: ObjectKind::File, id: id.0 as usize };
            return Some((
                object,
                self.file(id).map_or(ErrorHandler::Return, |file| file.handler()),
            ));
        }
        self.shared.with(|engine| {
            let (comm, handler) = engine.objects.comms.blame(origin)?;
            let mut windows = engine.objects.windows.iter().take_while(|_| error.is_lost_link());
            Some(match windows.find(|(_, entry)| entry.comm == comm) {
                Some((&window, entry)) => (Object::window(window), entry.handler.clone()),
                None => (Object::comm(comm), handler),
            })
        })
    }
}
