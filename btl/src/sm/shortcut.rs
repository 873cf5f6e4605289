//! A peer at a fixed address, so that a short frame's sender finds it without any table.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::peer::Peer;
use crate::Kind;

/// Owns a peer like a `Box`, but does not claim to be the only pointer to it.
pub(super) struct Anchored(NonNull<Peer>);

/// Leads [`Transports::try_send_short`](crate::Transports::try_send_short) straight to one peer's ring.
#[derive(Clone, Copy, Debug)]
pub struct Shortcut(NonNull<Peer>);

// SAFETY: it owns a peer, which is `Send`.
unsafe impl Send for Anchored where Peer: Send {}
// SAFETY: it is only an address, and the one function that follows it is unsafe.
unsafe impl Send for Shortcut {}

impl Anchored {
    pub(super) fn new(peer: Peer) -> Self {
        Self(NonNull::from(Box::leak(Box::new(peer))))
    }

    pub(super) fn shortcut(&self) -> Option<Shortcut> {
        self.has_ring().then_some(Shortcut(self.0))
    }
}

impl Deref for Anchored {
    type Target = Peer;

    #[inline(always)]
    fn deref(&self) -> &Peer {
        // SAFETY: the peer is ours, and a shortcut is followed only while nothing borrows us.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Anchored {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Peer {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Anchored {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl Shortcut {
    /// No frame that takes a shortcut has more bytes than this, with its header.
    pub const MOST: usize = super::ring::INLINE;

    /// # Safety
    /// The module that gave the shortcut is alive, and nothing else is using it.
    #[inline(always)]
    pub(crate) unsafe fn send(mut self, kind: Kind, header: &[u8], payload: &[u8]) -> bool {
        // SAFETY: the caller's promise. A module keeps its peers, and a peer its ring, for as long as it lives.
        unsafe { self.0.as_mut().send_short(kind, header, payload) }
    }
}
