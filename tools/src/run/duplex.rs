//! A pair of sockets in the launcher's own memory. A large job has more ranks than a process may have descriptors.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::io::{Errno, Result};

use super::epoll::{EventFlags, Registration};

/// The most that waits to be read at one end.
const CAPACITY: usize = 64 << 10;

/// One end of a pair. It behaves as a socket that does not block.
pub(super) struct Duplex {
    ends: Arc<Mutex<[End; 2]>>,
    own: usize,
}

#[derive(Default)]
struct End {
    unread: Vec<u8>,
    is_closed: bool,
    registration: Option<Registration>,
}

impl End {
    /// As with a socket, it is not writable until it is mostly empty.
    fn has_room(&self) -> bool {
        self.unread.len() <= CAPACITY / 4
    }
}

impl Duplex {
    pub(super) fn pair() -> [Self; 2] {
        let ends = Arc::default();
        [0, 1].map(|own| Self { ends: Arc::clone(&ends), own })
    }

    fn lock(&self) -> MutexGuard<'_, [End; 2]> {
        self.ends.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a change to this end and the other, and tells their sets what each is then ready for.
    fn change<T>(&self, change: impl FnOnce(&mut End, &mut End) -> T) -> T {
        let mut ends = self.lock();
        let [own, other] = ends.get_disjoint_mut([self.own, 1 - self.own]).expect("they differ");
        let result = change(own, other);
        for (end, peer) in [(&own, &other), (&other, &own)] {
            let mut events = EventFlags::empty();
            events.set(EventFlags::IN, !end.unread.is_empty() || peer.is_closed);
            events.set(EventFlags::OUT, peer.has_room());
            end.registration.iter().for_each(|registration| registration.report(events));
        }
        result
    }

    pub(super) fn register(&self, registration: Registration) {
        self.change(|own, _| own.registration = Some(registration));
    }

    pub(super) fn read<'a>(&self, space: &'a mut [MaybeUninit<u8>]) -> Result<&'a [u8]> {
        self.change(|own, other| {
            if own.unread.is_empty() && !other.is_closed {
                return Err(Errno::AGAIN);
            }
            let (taken, rest) = own.unread.split_at(own.unread.len().min(space.len()));
            let bytes = space[..taken.len()].write_copy_of_slice(taken);
            // A rank that has fallen silent then costs no memory.
            own.unread = rest.to_vec();
            Ok(&*bytes)
        })
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<usize> {
        self.change(|_, other| match CAPACITY - other.unread.len() {
            _ if other.is_closed => Err(Errno::PIPE),
            0 => Err(Errno::AGAIN),
            room => {
                other.unread.extend_from_slice(&bytes[..room.min(bytes.len())]);
                Ok(room.min(bytes.len()))
            }
        })
    }

    pub(super) fn has_room(&self) -> bool {
        self.lock()[1 - self.own].has_room()
    }
}

impl Drop for Duplex {
    fn drop(&mut self) {
        self.change(|own, _| {
            own.registration.iter().for_each(|it| it.report(EventFlags::empty()));
            *own = End { is_closed: true, ..End::default() };
        });
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;
    use std::thread;
    use std::time::{Duration, Instant};

    use super::*;
    use crate::run::epoll::{Epoll, Watched};
    use crate::run::handle::Handle;
    use crate::run::poll::readable;

    fn watched(duplex: Duplex) -> (Epoll, Watched) {
        let set = Epoll::new().unwrap();
        let watched = set.add(Handle::Duplex(duplex), 7).unwrap();
        (set, watched)
    }

    /// What the set reports within a time, which must agree with its descriptor.
    fn ready(set: &Epoll, seconds: u64) -> Option<bool> {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        let is_readable = readable(&[set.as_fd()], Some(deadline)).unwrap()[0];
        let ready = set.ready().remove(&7);
        assert_eq!(is_readable, ready.is_some());
        ready
    }

    #[test]
    fn a_set_is_ready_just_while_there_is_something_to_do() {
        let [near, far] = Duplex::pair();
        assert_eq!(far.write(b"early"), Ok(5));
        let ((set, mut near), mut space) = (watched(near), [MaybeUninit::uninit(); 3]);
        for part in [&b"ear"[..], b"ly"] {
            assert_eq!((ready(&set, 0), near.read(&mut space)), (Some(true), Ok(part)));
        }
        assert_eq!((ready(&set, 0), near.read(&mut space)), (None, Err(Errno::AGAIN)));

        near.set_interest(EventFlags::OUT);
        assert_eq!((ready(&set, 0), near.write(&[0; CAPACITY + 1])), (Some(false), Ok(CAPACITY)));
        assert_eq!((ready(&set, 0), near.write(b"x")), (None, Err(Errno::AGAIN)));

        assert_eq!(far.write(b"bye"), Ok(3));
        drop(far);
        assert_eq!((ready(&set, 0), near.write(b"x")), (Some(false), Err(Errno::PIPE)));
        near.set_interest(EventFlags::IN);
        for part in [&b"bye"[..], b""] {
            assert_eq!((ready(&set, 0), near.read(&mut space)), (Some(true), Ok(part)));
        }
        drop(near);
        assert_eq!(ready(&set, 0), None);
    }

    #[test]
    fn bytes_pass_between_threads_that_sleep() {
        let sent: Vec<u8> = (0..4 << 20).map(|index: u32| (index % 251) as u8).collect();
        let [(for_reading, reader), (for_writing, mut writer)] = Duplex::pair().map(watched);
        let (mut received, mut rest) = (Vec::new(), &sent[..]);
        thread::scope(|scope| {
            scope.spawn(move || {
                writer.set_interest(EventFlags::OUT);
                while !rest.is_empty() {
                    assert_eq!(ready(&for_writing, 60), Some(false));
                    let most = rest.len().min(fastrand::usize(1..2 * CAPACITY));
                    rest = &rest[writer.write(&rest[..most]).unwrap()..];
                }
            });
            let mut space = [MaybeUninit::uninit(); 5000];
            while ready(&for_reading, 60) == Some(true)
                && let bytes @ [_, ..] = reader.read(&mut space).unwrap()
            {
                received.extend_from_slice(bytes);
            }
        });
        assert!(received == sent);
    }
}
