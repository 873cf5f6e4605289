//! Registration, put, get and atomics.

use ironrail_verbs::{LocalKey, Operation, RemoteKey, Segment};

use super::Verbs;
use super::peer::{MAIN_LANE, State, Transfer};
use super::work_request::{OnCompletion, PostKind};
use crate::recovery::Unfinished;
use crate::{Access, Atomic, Busy, Endpoint, Error, Key, Registration, Remote, Token, valgrind};

/// Set in the handle of a real registration, above its local key.
const REGISTERED: u64 = 1 << 32;
const OLD_VALUE: usize = size_of::<u64>();
/// A value that no word is likely to have.
const UNLIKELY: u64 = 0x9e37_79b9_7f4a_7c15;

fn remote_address(remote: Remote) -> ironrail_verbs::Remote {
    ironrail_verbs::Remote { address: remote.address, key: RemoteKey(remote.key.0 as u32) }
}

impl Verbs {
    /// # Safety
    /// As for [`Btl::register`](crate::Btl::register).
    pub(super) unsafe fn register_memory(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        use ironrail_verbs::Access as Rights;
        // Some devices refuse an empty region, and an empty request needs none.
        if len == 0 {
            return Ok(Registration::default());
        }
        let mut rights = Rights::empty();
        for (asked, right) in [
            (Access::LOCAL_WRITE, Rights::LOCAL_WRITE),
            (Access::REMOTE_READ, Rights::REMOTE_READ),
            (Access::REMOTE_WRITE, Rights::REMOTE_WRITE),
            (Access::REMOTE_ATOMIC, Rights::REMOTE_ATOMIC),
        ] {
            if access.contains(asked) {
                rights |= right;
            }
        }
        // A window's memory is watched by loads, which must see the writes in order.
        if self.relaxes_order
            && !access.intersects(Access::REMOTE_ATOMIC)
            && !access.contains(Access::REMOTE_READ | Access::REMOTE_WRITE)
        {
            rights |= Rights::RELAXED_ORDERING;
        }
        let start = base.expose_provenance();
        if access.writes() {
            valgrind::mark_defined(start, len);
        }
        let mut cache = self.cache.lock();
        // SAFETY: the caller vouches for the memory.
        let (local, remote) =
            unsafe { cache.acquire(self.number, &self.domain, start..start + len, rights) }
                .map_err(Error::Registration)?;
        Ok(Registration { handle: REGISTERED | u64::from(local.0), key: Key(remote.0.into()) })
    }

    pub(super) fn deregister_memory(&mut self, registration: Registration) {
        if registration.handle & REGISTERED != 0 {
            self.cache.lock().release(self.number, LocalKey(registration.handle as u32));
        }
    }

    /// # Safety
    /// As for [`Operation::start`](crate::Operation::start).
    pub(super) unsafe fn start(
        &mut self,
        to: Endpoint,
        operation: crate::Operation,
        token: Token,
    ) -> Result<(), Busy> {
        let peer = &self.peers[to.0 as usize];
        if peer.state != State::Ready {
            return Err(self.await_connection(to));
        } else if peer.unposted.is_some() || !self.has_room(to, MAIN_LANE, false) {
            return Err(Busy);
        }
        let (request, local, remote): (fn(_) -> _, _, _) = match operation {
            crate::Operation::Put(local, remote) => (Operation::Write, local, remote),
            crate::Operation::Get(local, remote) => (Operation::Read, local, remote),
            crate::Operation::Atomic(word, atomic) => {
                return self.post_atomic(to, word, atomic, token);
            }
        };
        let peer = &mut self.peers[to.0 as usize];
        peer.operations.push_back(Unfinished { token, operation, atomic_number: None });
        peer.unposted = Some(Transfer {
            operation: request,
            local: local.base.expose_provenance(),
            key: LocalKey(local.registration.handle as u32),
            remote,
            len: local.len,
        });
        self.rdma_in_flight += 1;
        self.post_or_defer(to);
        Ok(())
    }

    /// Posts as many pieces of the peer's transfer as fit. The last one ends the operation.
    pub(super) fn post_pieces(&mut self, to: Endpoint) {
        while self.has_room_to_finish(to, MAIN_LANE) {
            let peer = &mut *self.peers[to.0 as usize];
            let Some(unposted) = &mut peer.unposted else { return };
            let longest = self.address.max_transfer.min(peer.address.max_transfer);
            let len = unposted.len.min(longest as usize);
            let segment = Segment::new(unposted.local as *const u8, len as u32, unposted.key);
            let operation = (unposted.operation)(remote_address(unposted.remote));
            unposted.local += len;
            unposted.remote.address += len as u64;
            unposted.len -= len;
            let on_completion = peer
                .unposted
                .take_if(|unposted| unposted.len == 0)
                .map(|_| OnCompletion::ReportTransfer);
            // SAFETY: whoever began the transfer keeps the range until the token is reported.
            unsafe {
                self.post(to, MAIN_LANE, operation, segment, PostKind::Awaited(on_completion))
            };
        }
    }

    fn post_atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        atomic: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        let (peer, resources) =
            (&mut *self.peers[to.0 as usize], &mut self.send_resources[MAIN_LANE]);
        if !resources.budget.allows_two(&peer.lanes.main.usage) {
            if resources.budget.lacks_buffers(&peer.lanes.main.usage) {
                self.lack_send_buffer(MAIN_LANE);
            }
            return Err(Busy);
        }
        let word = remote_address(remote);
        let request = match atomic {
            // Adding 0 would write the word back, and could undo a store that comes in between.
            Atomic::FetchAdd(0) => {
                Operation::CompareSwap { word, expected: UNLIKELY, new: UNLIKELY }
            }
            Atomic::FetchAdd(addend) => Operation::FetchAdd(word, addend),
            Atomic::CompareSwap { expected, new } => Operation::CompareSwap { word, expected, new },
        };
        // The buffer takes the old value, and after it holds the count for the peer's counter.
        let (index, space) = resources.pool.take(OLD_VALUE + size_of::<u32>()).ok_or(Busy)?;
        let atomic_number =
            (atomic != Atomic::FetchAdd(0) && self.patience.is_some()).then_some(peer.atomics_sent);
        peer.atomics_sent = peer.atomics_sent.wrapping_add(atomic_number.is_some().into());
        space[OLD_VALUE..].copy_from_slice(&peer.atomics_sent.to_ne_bytes());
        let [old, count] = [(0, OLD_VALUE), (OLD_VALUE, size_of::<u32>())]
            .map(|(at, len)| resources.pool.segment(index, at, len));
        let operation = crate::Operation::Atomic(remote, atomic);
        peer.operations.push_back(Unfinished { token, operation, atomic_number });
        self.rdma_in_flight += 1;
        let counter = Operation::Write(peer.their_counter);
        // SAFETY: the buffer stays taken until the atomic's completion, which follows the write's. A queue pair that
        // has refused the first request flushes the second.
        unsafe {
            if atomic_number.is_some() {
                self.post(to, MAIN_LANE, counter, count, PostKind::Control);
            }
            self.post(
                to,
                MAIN_LANE,
                request,
                old,
                PostKind::Awaited(Some(OnCompletion::ReportAtomic(index))),
            );
        }
        Ok(())
    }
}
