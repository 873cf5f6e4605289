//! What a [`Shortcut`](crate::Shortcut) does on verbs: one inline request.

use std::num::NonZeroU8;
use std::ptr::NonNull;

use ironrail_datatype::copy_small;
use ironrail_verbs::{Operation, Segment};

use super::Verbs;
use super::budget::Budget;
use super::peer::{Lane, MAIN_LANE, Peer};
use super::ring::{self, Ring, TRAILER};
use super::wire::{Immediate, SendKind};
use super::work_request::PostKind;
use crate::{Endpoint, Kind, MAX_SHORT};

/// Boxed, so that success comes back in a register.
pub(crate) type Refusal = Box<ironrail_verbs::Error>;

const _: () = assert!(MAX_SHORT <= ring::CAPACITY);

/// A peer, and the budget of its main lane.
#[derive(Clone, Copy)]
pub(crate) struct ShortLink {
    peer: NonNull<Peer>,
    budget: NonNull<Budget>,
}

impl Verbs {
    pub(crate) fn short_link(&self, endpoint: Endpoint) -> ShortLink {
        let peer = self.peers[endpoint.0 as usize].as_non_null();
        ShortLink { peer, budget: self.send_resources[MAIN_LANE].budget.as_non_null() }
    }
}

impl ShortLink {
    /// Posts the frame if it can go inline and does not take the last credit.
    ///
    /// # Safety
    /// The module that gave the link is alive, and nothing else is using it.
    #[inline(always)]
    pub(crate) unsafe fn send(
        &self,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Option<Result<(), Refusal>> {
        // SAFETY: the caller's promise. A module keeps its peers and its outboxes.
        let (peer, budget) = unsafe { (&mut *self.peer.as_ptr(), &mut *self.budget.as_ptr()) };
        let (lane, len) = (&mut peer.lanes.main, header.len() + payload.len());
        if len > lane.short || lane.credits <= 1 || !budget.allows(&lane.usage, false) {
            return None;
        }
        // SAFETY: no lane's limit is higher, and two slices' lengths cannot overflow.
        unsafe {
            std::hint::assert_unchecked(
                len <= MAX_SHORT && payload.len() <= MAX_SHORT - header.len(),
            )
        };
        let len = NonZeroU8::new(len as u8)?;
        let immediate = Immediate::new(SendKind::Frame { kind, header: header.len() }, 0);
        // SAFETY: only the lane of a peer that is ready admits a frame.
        let frame = unsafe { lane.log.short(lane.next, immediate, len.get().into()) };
        frame[..header.len()].copy_from_slice(header);
        copy_small(&mut frame[header.len()..][..payload.len()], payload);
        let frame = NonNull::from(frame);
        // SAFETY: the budget has just allowed it, and the frame is in the next request's slot.
        Some(unsafe { peer.post_short(budget, immediate, frame, len) })
    }
}

impl Peer {
    /// Posts the first `len` bytes of a frame.
    ///
    /// # Safety
    /// The budget allows a request, and nothing else uses the frame.
    #[inline(never)]
    unsafe fn post_short(
        &mut self,
        budget: &mut Budget,
        immediate: Immediate,
        mut frame: NonNull<[u8; MAX_SHORT + TRAILER]>,
        len: NonZeroU8,
    ) -> Result<(), Refusal> {
        let (lane, len) = (&mut self.lanes.main, usize::from(len.get()));
        // SAFETY: the caller's promises, and it has checked the length against the shortest frame's.
        let frame = unsafe { frame.as_mut().get_unchecked_mut(..len + TRAILER) };
        lane.credits -= 1;
        let immediate = immediate.with_credits(std::mem::take(&mut lane.credits_owed));
        if let Some(ring) = self.ring.as_mut().filter(|ring| ring.is_open()) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { lane.write_short(budget, immediate, frame, ring) };
        }
        let frame = Segment::inline(&frame[..len]);
        // SAFETY: inline bytes are copied during the call.
        Ok(unsafe {
            lane.post(budget, Operation::SendWithImmediate(immediate.0), frame, PostKind::Short)
        }?)
    }
}

impl Lane {
    /// Writes the short frame into the peer's ring. Inlined, it would make a send save registers
    /// that it does not use.
    ///
    /// # Safety
    /// The budget allows a request.
    #[inline(never)]
    unsafe fn write_short(
        &mut self,
        budget: &mut Budget,
        immediate: Immediate,
        entry: &mut [u8],
        ring: &mut Ring,
    ) -> Result<(), Refusal> {
        let write = ring.seal(entry, immediate, self.sends_posted());
        // SAFETY: inline bytes are copied during the call.
        Ok(unsafe { self.post(budget, write, Segment::inline(entry), PostKind::Short) }?)
    }
}
