//! What a [`Shortcut`](crate::Shortcut) does on verbs: one inline request.

use std::num::NonZeroU8;
use std::ptr::NonNull;

use ironrail_datatype::copy_small;
use ironrail_verbs::{Operation, Segment};

use super::Verbs;
use super::budget::Budget;
use super::peer::{Lane, MAIN, Peer, State};
use super::ring::{self, Ring, TRAILER};
use super::send::Request;
use super::wire::{Content, Label};
use crate::{Endpoint, Kind, MAX_SHORT};

/// Room for the longest short frame, and a ring's trailer.
pub(super) type ShortFrame = [u8; MAX_SHORT + TRAILER];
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
        let peer = self.peers[endpoint.0 as usize].anchor();
        ShortLink { peer, budget: self.outboxes[MAIN].budget.anchor() }
    }
}

impl ShortLink {
    /// Posts the frame if it can go inline and is nothing special.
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
        let (lane, len) = (&peer.lanes.main, header.len() + payload.len());
        if payload.len() > MAX_SHORT - header.len()
            || len > lane.short
            || lane.credits <= 1
            || peer.state != State::Ready
            || !budget.allows(&lane.account, false)
        {
            return None;
        }
        let len = NonZeroU8::new(len as u8)?;
        peer.short_frame[..header.len()].copy_from_slice(header);
        copy_small(&mut peer.short_frame[header.len()..][..payload.len()], payload);
        let label = Label::new(Content::Frame { kind, header: header.len() }, 0);
        // SAFETY: the budget has just allowed it.
        Some(unsafe { peer.post_short(budget, label, len) })
    }
}

impl Peer {
    /// Posts the first `len` bytes of the short frame.
    ///
    /// # Safety
    /// The budget allows a request.
    #[inline(never)]
    unsafe fn post_short(
        &mut self,
        budget: &mut Budget,
        label: Label,
        len: NonZeroU8,
    ) -> Result<(), Refusal> {
        let (lane, len) = (&mut self.lanes.main, usize::from(len.get()));
        lane.credits -= 1;
        let label = label.with_credits(std::mem::take(&mut lane.owed));
        if let Some(ring) = self.ring.as_mut().filter(|ring| ring.is_open()) {
            let entry = &mut self.short_frame[..len + TRAILER];
            // SAFETY: the caller's promise is passed on.
            return unsafe { lane.write_short(budget, label, entry, ring) };
        }
        let frame = Segment::inline(&self.short_frame[..len]);
        // SAFETY: inline bytes are copied during the call.
        Ok(unsafe {
            lane.post(budget, Operation::SendWithImmediate(label.0), frame, Request::Short)
        }?)
    }
}

impl Lane {
    /// The same into the peer's ring. Inlined, it would make a send save registers that it does not use.
    ///
    /// # Safety
    /// The budget allows a request.
    #[inline(never)]
    unsafe fn write_short(
        &mut self,
        budget: &mut Budget,
        label: Label,
        entry: &mut [u8],
        ring: &mut Ring,
    ) -> Result<(), Refusal> {
        let write = ring.seal(entry, label, self.sends_posted);
        // SAFETY: inline bytes are copied during the call.
        Ok(unsafe { self.post(budget, write, Segment::inline(entry), Request::Short) }?)
    }
}
