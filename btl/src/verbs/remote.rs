//! Registration, put, get and atomics.

use ironrail_verbs::{LocalKey, Operation, RemoteKey, Segment};

use super::Verbs;
use super::peer::{MAIN_LANE, Transfer};
use super::work_request::{OnCompletion, PostKind};
use crate::{
    Access, Atomic, Busy, Endpoint, Error, Key, Local, Registration, Remote, Token, valgrind,
};

/// Set in the handle of a real registration, above its local key.
const REGISTERED: u64 = 1 << 32;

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
    /// As for [`Btl::put`](crate::Btl::put) or [`Btl::get`](crate::Btl::get).
    pub(super) unsafe fn transfer(
        &mut self,
        to: Endpoint,
        operation: fn(ironrail_verbs::Remote) -> Operation,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        if !self.has_room(to, MAIN_LANE, false) || self.peers[to.0 as usize].unposted.is_some() {
            return Err(Busy);
        }
        self.peers[to.0 as usize].unposted = Some(Transfer {
            operation,
            local: local.base.expose_provenance(),
            key: LocalKey(local.registration.handle as u32),
            remote,
            len: local.len,
            token,
        });
        self.post_or_defer(to);
        Ok(())
    }

    /// Posts as many pieces of the peer's transfer as fit. The last one carries the token.
    pub(super) fn post_pieces(&mut self, to: Endpoint) {
        while self.has_room(to, MAIN_LANE, false) {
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
                .map(|done| OnCompletion::ReportTransfer(done.token));
            self.rdma_in_flight += u32::from(on_completion.is_some());
            // SAFETY: whoever began the transfer keeps the range until the token is reported.
            unsafe {
                self.post(to, MAIN_LANE, operation, segment, PostKind::Awaited(on_completion))
            };
        }
    }

    pub(super) fn post_atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        atomic: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        if !self.has_room(to, MAIN_LANE, true) {
            return Err(Busy);
        }
        let word = remote_address(remote);
        let operation = match atomic {
            Atomic::FetchAdd(addend) => Operation::FetchAdd(word, addend),
            Atomic::CompareSwap { expected, new } => Operation::CompareSwap { word, expected, new },
        };
        let (index, _) = self.send_resources[MAIN_LANE].pool.take(0).ok_or(Busy)?;
        let segment = self.send_resources[MAIN_LANE].pool.segment(index, size_of::<u64>());
        self.rdma_in_flight += 1;
        // SAFETY: the buffer stays taken until the completion.
        unsafe {
            self.post(
                to,
                MAIN_LANE,
                operation,
                segment,
                PostKind::Awaited(Some(OnCompletion::ReportAtomic(token, index))),
            )
        };
        Ok(())
    }
}
