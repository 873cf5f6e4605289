//! Registration, put, get and atomics.

use ironrail_verbs::{LocalKey, Operation, RemoteKey, Segment};

use super::Verbs;
use super::peer::{Duty, MAIN};
use super::send::Request;
use crate::{
    Access, Atomic, Busy, Endpoint, Error, Key, Local, Registration, Remote, Token, valgrind,
};

/// Set in the handle of a real registration, above its local key.
const REGISTERED: u64 = 1 << 32;

/// What is left to post of a put or get.
pub(super) struct Transfer {
    operation: fn(ironrail_verbs::Remote) -> Operation,
    // An address, not a pointer: only the adapter follows it.
    local: usize,
    key: LocalKey,
    remote: Remote,
    len: usize,
    pub(super) token: Token,
}

fn place(remote: Remote) -> ironrail_verbs::Remote {
    ironrail_verbs::Remote { address: remote.address, key: RemoteKey(remote.key.0 as u32) }
}

impl Verbs {
    /// # Safety
    /// As for [`Btl::register`](crate::Btl::register).
    pub(super) unsafe fn pin(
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

    pub(super) fn unpin(&mut self, registration: Registration) {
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
        if !self.has_room(to, MAIN, false) || self.peers[to.0 as usize].rest.is_some() {
            return Err(Busy);
        }
        self.peers[to.0 as usize].rest = Some(Transfer {
            operation,
            local: local.base.expose_provenance(),
            key: LocalKey(local.registration.handle as u32),
            remote,
            len: local.len,
            token,
        });
        self.settle(to);
        Ok(())
    }

    /// Posts as many pieces of the peer's transfer as fit. The last one carries the token.
    pub(super) fn post_pieces(&mut self, to: Endpoint) {
        while self.has_room(to, MAIN, false) {
            let peer = &mut *self.peers[to.0 as usize];
            let Some(rest) = &mut peer.rest else { return };
            let longest = self.address.max_transfer.min(peer.address.max_transfer);
            let len = rest.len.min(longest as usize);
            let segment = Segment::new(rest.local as *const u8, len as u32, rest.key);
            let operation = (rest.operation)(place(rest.remote));
            rest.local += len;
            rest.remote.address += len as u64;
            rest.len -= len;
            let duty =
                peer.rest.take_if(|rest| rest.len == 0).map(|done| Duty::Transfer(done.token));
            self.awaited += u32::from(duty.is_some());
            // SAFETY: whoever began the transfer keeps the range until the token is reported.
            unsafe { self.post(to, MAIN, operation, segment, Request::Awaited(duty)) };
        }
    }

    pub(super) fn update(
        &mut self,
        to: Endpoint,
        remote: Remote,
        atomic: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        if !self.has_room(to, MAIN, true) {
            return Err(Busy);
        }
        let word = place(remote);
        let operation = match atomic {
            Atomic::FetchAdd(addend) => Operation::FetchAdd(word, addend),
            Atomic::CompareSwap { expected, new } => Operation::CompareSwap { word, expected, new },
        };
        let (index, _) = self.outboxes[MAIN].pool.take(0).ok_or(Busy)?;
        let segment = self.outboxes[MAIN].pool.segment(index, size_of::<u64>());
        self.awaited += 1;
        // SAFETY: the buffer stays taken until the completion.
        unsafe {
            self.post(
                to,
                MAIN,
                operation,
                segment,
                Request::Awaited(Some(Duty::Atomic(token, index))),
            )
        };
        Ok(())
    }
}
