//! The way of the shortest frames: straight to one peer's link, past every table.

use std::ptr::NonNull;

use crate::dispatch::Module;
use crate::{Kind, Rail, Transports, sm, verbs};

/// Leads [`Transports::try_send_short`] to one peer, by at most one of the two transports. The default
/// leads nowhere.
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    sm: Option<NonNull<sm::Peer>>,
    /// With the number of the module.
    verbs: Option<(verbs::Way, usize)>,
}

// SAFETY: it is only addresses, and the one function that follows them is unsafe.
unsafe impl Send for Shortcut {}

impl Shortcut {
    /// No frame that takes a shortcut has more bytes than this, with its header.
    pub const MOST: usize = sm::INLINE;

    /// Whether it leads nowhere.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.sm.is_none() && self.verbs.is_none()
    }
}

#[doc(hidden)]
impl Transports {
    /// A rail's shortcut, which is closed if it has none, or none yet.
    #[inline]
    pub fn shortcut(&self, rail: Rail) -> Shortcut {
        // Once they have a peer, these modules never leave the progress loop.
        match &self.modules[rail.module()] {
            Module::Sm(sm) => Shortcut { sm: sm.shortcut(rail.endpoint), verbs: None },
            Module::Verbs(verbs) => {
                Shortcut { sm: None, verbs: Some((verbs.way(rail.endpoint), rail.module())) }
            }
            _ => Shortcut::default(),
        }
    }

    /// Sends a frame if that takes only a few stores into one cache line, or one inline request, and
    /// otherwise does nothing: then use [`try_send_bytes`](Self::try_send_bytes). It makes no call
    /// before it has decided, so a caller need not save its arguments. It leaves no work behind, unless
    /// an adapter refuses the request: the frame then counts as sent, and the next poll reports the link.
    ///
    /// # Safety
    /// The shortcut is closed, or came from this very value.
    #[inline(always)]
    pub unsafe fn try_send_short(
        &mut self,
        to: &Shortcut,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> bool {
        if let Some(mut peer) = to.sm {
            // SAFETY: modules are never removed, and this call has the only reference to them. A
            // module keeps its peers, and a peer its ring, for as long as it lives.
            return unsafe { peer.as_mut().send_short(kind, header, payload) };
        }
        // Not rare, but it must take no registers from shared memory's way.
        std::hint::cold_path();
        let Some((way, module)) = &to.verbs else {
            return false;
        };
        // SAFETY: as above.
        match unsafe { way.send(kind, header, payload) } {
            None => return false,
            Some(Ok(())) => {}
            // The link fails as it would on a bad completion.
            Some(Err(error)) => self.fail_shortcut(*module, way, error),
        }
        true
    }

    #[cold]
    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "unboxing here keeps it out of the inlined caller")]
    fn fail_shortcut(&mut self, module: usize, way: &verbs::Way, error: verbs::Refusal) {
        if let Module::Verbs(verbs) = &mut self.modules[module] {
            verbs.refused(way.endpoint, *error);
        }
    }
}
