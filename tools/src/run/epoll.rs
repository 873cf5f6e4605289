//! Waiting for the ranks' descriptors, at a cost that does not grow with their number.

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::event::Timespec;
pub(super) use rustix::event::epoll::EventFlags;
use rustix::event::epoll::{self, CreateFlags, Event, EventData};

/// A set of descriptors. Its own is readable while one of them is ready.
#[derive(Clone)]
pub(super) struct Epoll(Arc<OwnedFd>);

/// A descriptor that is in a set until it is dropped.
pub(super) struct Watched<F: AsFd> {
    fd: F,
    set: Epoll,
    number: usize,
    interest: EventFlags,
}

impl Epoll {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(epoll::create(CreateFlags::CLOEXEC)?)))
    }

    /// Watches for input, under a number.
    pub(super) fn add<F: AsFd>(&self, fd: F, number: usize) -> io::Result<Watched<F>> {
        epoll::add(self, &fd, EventData::new_u64(number as u64), EventFlags::IN)?;
        Ok(Watched { fd, set: self.clone(), number, interest: EventFlags::IN })
    }

    /// The numbers of those that are ready now, and whether each has input or an end. If they are very many, the rest
    /// come next time.
    pub(super) fn ready(&self) -> BTreeMap<usize, bool> {
        let mut events = [MaybeUninit::uninit(); 4096];
        let events = epoll::wait(self, &mut events, Some(&Timespec::default()));
        let events = events.map_or(&[][..], |(events, _)| events);
        events
            .iter()
            .map(|&Event { flags, data }| (data.u64() as usize, flags != EventFlags::OUT))
            .collect()
    }
}

impl AsFd for Epoll {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl<F: AsFd> Watched<F> {
    pub(super) fn set_interest(&mut self, interest: EventFlags) {
        if std::mem::replace(&mut self.interest, interest) != interest {
            // A closed peer is reported whatever the interest, but thus only once.
            let flags = if interest.is_empty() { EventFlags::ONESHOT } else { interest };
            epoll::modify(&self.set, &self.fd, EventData::new_u64(self.number as u64), flags)
                .expect("it is in the set");
        }
    }
}

impl<F: AsFd> Deref for Watched<F> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.fd
    }
}

impl<F: AsFd> AsFd for Watched<F> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl<F: AsFd> Drop for Watched<F> {
    /// Closing is not enough, since a child may have a copy until its `exec`.
    fn drop(&mut self) {
        let _ = epoll::delete(&self.set, &self.fd);
    }
}
