//! The short send: a frame of one cache line goes straight to one peer's link, past every table.

use std::ptr::NonNull;

use crate::dispatch::Module;
use crate::outside::ShortLink;
use crate::{Endpoint, Kind, MAX_SHORT, Rail, Transports, sm, verbs};

/// Leads [`Transports::try_send_short`] to one rail. The default is closed, and leads nowhere.
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    // At most one of these three is set. An enum's tag would cost shared memory one more test.
    sm: Option<NonNull<sm::Peer>>,
    verbs: Option<verbs::ShortLink>,
    outside: Option<NonNull<ShortLink>>,
    endpoint: u32,
    module: u8,
    is_open: bool,
}

// SAFETY: it is only addresses, and the one function that follows them is unsafe.
unsafe impl Send for Shortcut {}

impl Shortcut {
    /// Whether it leads nowhere.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        !self.is_open
    }
}

impl Transports {
    /// A rail's shortcut. It is closed if the rail has none, or none yet: ask again after a send.
    #[inline]
    pub fn shortcut(&self, rail: Rail) -> Shortcut {
        let (endpoint, mut to) = (rail.endpoint, Shortcut::default());
        // Once they have a peer, `sm` and `verbs` never leave the progress loop.
        match &self.modules[rail.module()] {
            Module::Sm(sm) => to.sm = sm.short_link(endpoint),
            Module::Verbs(verbs) => to.verbs = Some(verbs.short_link(endpoint)),
            Module::Outside(outside) => to.outside = outside.short_link(endpoint),
            Module::Loopback(_) | Module::Tcp(_) => return to,
        }
        let is_open = to.sm.is_some() || to.verbs.is_some() || to.outside.is_some();
        Shortcut { endpoint: endpoint.0, module: rail.module() as u8, is_open, ..to }
    }

    /// Sends a frame of at most [`MAX_SHORT`] bytes if the link can take it at once, and otherwise does
    /// nothing: then use [`try_send_bytes`](Self::try_send_bytes). It also declines periodically,
    /// so that a caller that only sends still polls.
    ///
    /// It makes no call before it has decided, so a caller need not save its arguments. It leaves no
    /// work behind, unless the device then refuses the frame: that counts as sent, and the next poll
    /// reports the link as lost.
    ///
    /// # Safety
    /// The shortcut is closed, or came from this very value for a peer that has not been forgotten.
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
            // module keeps a peer until that is forgotten, and a peer keeps its ring.
            return unsafe { peer.as_mut().send_short(kind, header, payload) };
        }
        // Not rare, but it must take no registers from shared memory's path.
        std::hint::cold_path();
        if let Some(link) = &to.verbs {
            // SAFETY: as above.
            match unsafe { link.send(kind, header, payload) } {
                None => return false,
                Some(Ok(())) => {}
                // The link fails as it would on a bad completion.
                Some(Err(error)) => self.fail_verbs_link(to, error),
            }
            return true;
        }
        std::hint::cold_path();
        // SAFETY: as above.
        if !to.outside.is_some_and(|mut link| unsafe { link.as_mut() }.stage(kind, header, payload))
        {
            return false;
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.send_staged(to) };
        true
    }

    #[cold]
    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "unboxing here keeps it out of the inlined caller")]
    fn fail_verbs_link(&mut self, to: &Shortcut, error: verbs::Refusal) {
        if let Module::Verbs(verbs) = self.use_module(to.module) {
            verbs.refused(Endpoint(to.endpoint), *error);
        }
    }

    /// # Safety
    /// The shortcut came from this very value.
    #[inline(never)]
    unsafe fn send_staged(&mut self, to: &Shortcut) {
        if let (Module::Outside(outside), Some(link)) = (self.use_module(to.module), to.outside) {
            // SAFETY: the link is this module's.
            unsafe { outside.send_staged(Endpoint(to.endpoint), link) };
        }
    }
}

const _: () = assert!(MAX_SHORT == sm::INLINE);
