//! Registration, put, get and atomics.
//!
//! Every registration pins its memory anew. Nothing is cached, because nothing here would notice
//! the memory being unmapped and replaced.

use ironrail_verbs::{LocalKey, MemoryRegion, Operation, RemoteKey, Segment};

use super::Verbs;
use super::peer::Duty;
use super::send::Request;
use crate::{Access, Atomic, Busy, Endpoint, Error, Key, Local, Registration, Remote, Token};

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
    token: Token,
}

fn place(remote: Remote) -> ironrail_verbs::Remote {
    ironrail_verbs::Remote {
        address: remote.address,
        key: RemoteKey(remote.key.0 as u32),
    }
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
        // SAFETY: the caller vouches for the memory.
        let region = unsafe { MemoryRegion::new(&self.domain, base, len, rights) }
            .map_err(|error| Error::Registration(error.to_string()))?;
        let handle = REGISTERED | u64::from(region.local_key().0);
        let key = Key(region.remote_key().0.into());
        self.regions.insert(handle, region);
        Ok(Registration { handle, key })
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
        if !self.has_room(to, false) || self.peers[to.0 as usize].rest.is_some() {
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
        while self.has_room(to, false) {
            let peer = &mut self.peers[to.0 as usize];
            let Some(rest) = &mut peer.rest else { return };
            let longest = self.address.max_transfer.min(peer.address.max_transfer);
            let len = rest.len.min(longest as usize);
            let segment = Segment::new(rest.local as *const u8, len as u32, rest.key);
            let operation = (rest.operation)(place(rest.remote));
            rest.local += len;
            rest.remote.address += len as u64;
            rest.len -= len;
            let duty = peer
                .rest
                .take_if(|rest| rest.len == 0)
                .map(|done| Duty::Transfer(done.token));
            self.awaited += u32::from(duty.is_some());
            // SAFETY: whoever began the transfer keeps the range until the token is reported.
            unsafe { self.post(to, operation, segment, Request::Awaited(duty)) };
        }
    }

    pub(super) fn update(
        &mut self,
        to: Endpoint,
        remote: Remote,
        atomic: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        if !self.has_room(to, true) {
            return Err(Busy);
        }
        let word = place(remote);
        let operation = match atomic {
            Atomic::FetchAdd(addend) => Operation::FetchAdd(word, addend),
            Atomic::CompareSwap { expected, new } => Operation::CompareSwap {
                word,
                expected,
                new,
            },
        };
        let (index, _) = self.outbox.take(0).ok_or(Busy)?;
        let segment = self.outbox.segment(index, size_of::<u64>());
        self.awaited += 1;
        // SAFETY: the buffer stays taken until the completion.
        unsafe {
            self.post(
                to,
                operation,
                segment,
                Request::Awaited(Some(Duty::Atomic(token, index))),
            )
        };
        Ok(())
    }
}
