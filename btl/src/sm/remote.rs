//! Put, get and atomics between two processes.
//!
//! ```text
//! owner                               peer, if it polls in time
//!   |-- HelpRequest --------------------->|
//!   | claims and copies from the front    | claims and copies from the back
//!   | waits only for chunks the peer took |
//!
//!   |-- AtomicRequest, doorbell --------->| updates the word
//!   |<-------------------- AtomicReply ---|
//! ```
//!
//! A copy that the system refuses, for this buffer or for all, is done again by a [`relay`](super::relay).

use std::io;

use ironrail_rte::Rank;

use super::SharedMemory;
use super::cma::CmaCopy;
use super::config::JOINT_MIN;
use super::control::{AtomicRequest, Control, HelpRequest};
use super::deferred::JointCopy;
use super::relayed_copy::RelayedCopy;
use super::segment::JOINT_COPIES;
use super::slot::FrameInfo;
use crate::{Atomic, Busy, Endpoint, Local, Remote, Stage, Token};

impl SharedMemory {
    /// Sends a control frame with our address, so that a peer that has not attached can answer.
    pub(super) fn send_control<C: Control>(
        &mut self,
        to: Endpoint,
        control: C,
    ) -> Result<(), Busy> {
        let address = bytemuck::bytes_of(&self.address);
        let info = FrameInfo::new(C::KIND, true);
        let fill = |space: &mut [u8], _| space.copy_from_slice(address);
        self.peers[to.0 as usize].send(
            &mut self.cells,
            info,
            bytemuck::bytes_of(&control),
            address.len(),
            fill,
        )
    }

    #[inline]
    pub(crate) fn note_exchange(&mut self, peer: Endpoint, is_exchange: bool) {
        self.peers[peer.0 as usize].sending.is_exchange = is_exchange;
    }

    /// Does a put or a get, with the peer's help if it is large and the peer is polling.
    ///
    /// # Safety
    /// As for [`Btl::put`](crate::Btl::put) or [`Btl::get`](crate::Btl::get).
    pub(super) unsafe fn transfer(
        &mut self,
        peer: Endpoint,
        (local, remote): (Local, Remote),
        is_read: bool,
        token: Token,
    ) -> Result<(), Busy> {
        self.peers[peer.0 as usize].check_attached()?;
        let pid = self.peers[peer.0 as usize].pid();
        let (local_address, remote_address, len) =
            (local.base as u64, remote.address, local.len as u64);
        let span = CmaCopy { pid, local_address, remote_address, len, is_read };
        if !self.peers[peer.0 as usize].can_use_cma {
            // SAFETY: the caller's promise is passed on.
            unsafe {
                self.complete_or_relay(peer, span, token, Err(io::ErrorKind::Unsupported.into()))
            };
            return Ok(());
        }
        // An even number, or one rank would wait while the other copied the last.
        let pairs = len.div_ceil(2 * self.config.joint_chunk as u64).max(1);
        let chunk = len
            .div_ceil(2 * pairs)
            .max(len.div_ceil(u16::MAX.into()).max(1))
            .next_multiple_of(4096);
        let chunks = len.div_ceil(chunk) as u16;
        // A peer that helps in an exchange only moves lines between the caches.
        let is_exchange = std::mem::take(&mut self.peers[peer.0 as usize].sending.is_exchange);
        let joint = &self.deferred.joint_copies;
        let free = (0..JOINT_COPIES).find(|&claims| joint.iter().all(|j| j.claims != claims));
        let Some(claims) = free.filter(|_| {
            chunks > 1 && !is_exchange && local.len >= self.config.joint_min.unwrap_or(JOINT_MIN)
        }) else {
            // SAFETY: the caller's promise is passed on.
            unsafe {
                self.complete_or_relay(peer, span, token, self.peers[peer.0 as usize].copy(span))
            };
            return Ok(());
        };

        let generation = self.segment.header().claims[claims].open(chunks);
        let request = HelpRequest {
            owner_address: local_address,
            helper_address: remote_address,
            len,
            chunk,
            generation,
            claims: claims as u16,
            to_owner: is_read.into(),
        };
        // If the ring is full, every chunk falls to us.
        let _ = self.send_control(peer, request);
        let (mut next, mut helper_chunks, mut copied) = (Some(0), chunks, Ok(()));
        let target = &self.peers[peer.0 as usize];
        while let Some(index) = next {
            // SAFETY: the caller vouches for the destination, and this chunk of it is ours.
            copied = copied.and_then(|()| unsafe { target.copy(span.chunk(index, chunk)) });
            helper_chunks -= 1;
            next = self.segment.header().claims[claims].claim_front(generation);
        }
        // Also after a failure, the helper must stop before anything else touches the ranges.
        let copy = JointCopy { claims, helper_chunks, copied, peer, span, token };
        self.deferred.joint_copies.push(copy);
        self.deferred.schedule();
        Ok(())
    }

    /// Completes a put or get that was `copied`, and relays one that was not.
    ///
    /// # Safety
    /// As for [`transfer`](Self::transfer).
    pub(super) unsafe fn complete_or_relay(
        &mut self,
        to: Endpoint,
        span: CmaCopy,
        token: Token,
        copied: io::Result<()>,
    ) {
        let peer = &mut self.peers[to.0 as usize];
        let rank = peer.rank;
        if copied.is_err() {
            self.deferred.unanswered.push_back((rank, token));
        }
        match copied.map_err(|error| error.raw_os_error()) {
            Ok(()) => self.deferred.reports.complete(rank, token, Stage::Remote),
            Err(Some(libc::ESRCH)) => {
                self.fail_link(rank, "cross-memory attach failed; the peer has ended".into());
            }
            Err(Some(libc::ECONNRESET)) => self.report_revocations(),
            Err(code) => {
                // Other errors concern only this buffer.
                peer.can_use_cma &=
                    !matches!(code, Some(libc::EPERM | libc::EACCES | libc::ENOSYS));
                // SAFETY: the caller's promise is passed on.
                self.deferred.relays.push(unsafe { RelayedCopy::begin(to, span, token) });
            }
        }
        self.deferred.schedule();
    }

    pub(super) fn fail_link(&mut self, peer: Rank, cause: String) {
        self.deferred.fail(self.link_error(peer, cause));
    }

    pub(super) fn help(&mut self, owner: Endpoint, request: HelpRequest) {
        let owner = &self.peers[owner.0 as usize];
        let span = CmaCopy {
            pid: owner.pid(),
            local_address: request.helper_address,
            remote_address: request.owner_address,
            len: request.len,
            is_read: request.to_owner == 0,
        };
        let claims = &owner.header().claims[usize::from(request.claims)];
        // The permit covers the claims too, which the owner reuses once it has disconnected us.
        let help_with_one_chunk = || {
            let index = claims.claim_back(request.generation)?;
            // SAFETY: the owner's caller vouched for both ranges until the copy completes, which
            // it cannot while this chunk is claimed and unfinished.
            claims.finish(unsafe { span.chunk(index, request.chunk).copy() }.is_ok());
            Some(())
        };
        while owner.can_use_cma && owner.with_permit(help_with_one_chunk).flatten().is_some() {
            owner.wake();
        }
    }

    pub(super) fn request_atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.peers[to.0 as usize].check_attached()?;
        let sent = self.send_control(to, AtomicRequest::new(token.0, remote.address, operation));
        if sent.is_ok() {
            self.deferred.unanswered.push_back((self.peers[to.0 as usize].rank, token));
        }
        // Also when the ring is full: only the peer can empty it.
        self.peers[to.0 as usize].ring_doorbell();
        sent
    }
}
