//! Waiting for the ranks' handles, at a cost that does not grow with their number.

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) use rustix::event::epoll::EventFlags;
use rustix::event::epoll::{self, CreateFlags, Event, EventData};
use rustix::event::{EventfdFlags, Timespec, eventfd};
use rustix::io::ioctl_fionbio;

use super::handle::Handle;

/// The number of a set's own bell.
const BELL: u64 = u64::MAX;

/// A set of handles. Its own descriptor is readable while one of them is ready.
#[derive(Clone)]
pub(super) struct Epoll(Arc<Set>);

struct Set {
    fd: OwnedFd,
    /// The handles without a descriptor that are ready. The bell is readable while there are any.
    ready: Mutex<BTreeMap<usize, bool>>,
    bell: OwnedFd,
}

/// A handle's place in a set.
#[derive(Clone)]
pub(super) struct Registration {
    set: Epoll,
    number: usize,
    interest: EventFlags,
}

/// A handle that is in a set until it is dropped.
pub(super) struct Watched {
    handle: Handle,
    registration: Registration,
}

impl Epoll {
    pub(super) fn new() -> io::Result<Self> {
        let fd = epoll::create(CreateFlags::CLOEXEC)?;
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        epoll::add(&fd, &bell, EventData::new_u64(BELL), EventFlags::IN)?;
        Ok(Self(Arc::new(Set { fd, ready: Mutex::default(), bell })))
    }

    /// Watches for input, under a number.
    pub(super) fn add(&self, handle: impl Into<Handle>, number: usize) -> io::Result<Watched> {
        let handle = handle.into();
        let registration = Registration { set: self.clone(), number, interest: EventFlags::IN };
        match &handle {
            Handle::Descriptor(fd) => {
                ioctl_fionbio(fd, true)?;
                epoll::add(self, fd, EventData::new_u64(number as u64), EventFlags::IN)?;
            }
            Handle::Duplex(duplex) => duplex.register(registration.clone()),
        }
        Ok(Watched { handle, registration })
    }

    /// The numbers of those that are ready now, and whether each has input or an end. If very many descriptors are, the
    /// rest come next time.
    pub(super) fn ready(&self) -> BTreeMap<usize, bool> {
        let mut events = [MaybeUninit::uninit(); 4096];
        let events = epoll::wait(self, &mut events, Some(&Timespec::default()));
        let events = events.map_or(&[][..], |(events, _)| events).iter().copied();
        let mut ready = self.reported().clone();
        for Event { flags, data } in events.filter(|&Event { data, .. }| data.u64() != BELL) {
            ready.insert(data.u64() as usize, flags != EventFlags::OUT);
        }
        ready
    }

    fn reported(&self) -> MutexGuard<'_, BTreeMap<usize, bool>> {
        self.0.ready.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AsFd for Epoll {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.fd.as_fd()
    }
}

impl Registration {
    /// Notes all that a handle without a descriptor is ready for now.
    pub(super) fn report(&self, events: EventFlags) {
        let (events, mut ready) = (events & self.interest, self.set.reported());
        let was_empty = ready.is_empty();
        match events.is_empty() {
            true => ready.remove(&self.number),
            false => ready.insert(self.number, events.contains(EventFlags::IN)),
        };
        match (was_empty, ready.is_empty()) {
            (true, false) => rustix::io::write(&self.set.0.bell, &1u64.to_ne_bytes()),
            (false, true) => rustix::io::read(&self.set.0.bell, &mut [0; 8]),
            _ => return,
        }
        .expect("the bell's count goes between 0 and 1");
    }
}

impl Watched {
    pub(super) fn set_interest(&mut self, interest: EventFlags) {
        if std::mem::replace(&mut self.registration.interest, interest) == interest {
            return;
        }
        let Registration { set, number, .. } = &self.registration;
        match &self.handle {
            Handle::Descriptor(fd) => {
                // A closed peer is reported whatever the interest, but thus only once.
                let flags = if interest.is_empty() { EventFlags::ONESHOT } else { interest };
                epoll::modify(set, fd, EventData::new_u64(*number as u64), flags)
                    .expect("it is in the set");
            }
            Handle::Duplex(duplex) => duplex.register(self.registration.clone()),
        }
    }
}

impl Deref for Watched {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Watched {
    /// Closing is not enough, since a child may have a copy until its `exec`.
    fn drop(&mut self) {
        if let Handle::Descriptor(fd) = &self.handle {
            let _ = epoll::delete(&self.registration.set, fd);
        }
    }
}
