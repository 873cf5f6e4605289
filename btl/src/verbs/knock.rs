//! Asks whether a silent peer's port can be reached, without the peer's help.
//!
//! A handshake needs the peer's process, which may be stopped, as in a debugger. A call through
//! rdma_cm to a port number that nothing can listen on is rejected by the peer's kernel alone.

use std::net::SocketAddr;

use ironrail_verbs::{CallEvent, ConnectionManager, RcQueuePair};

use super::Verbs;
use super::calls::socket;
use super::wire::Address;

/// Such a call, in progress.
pub(super) struct Knock {
    manager: ConnectionManager,
    _placeholder: RcQueuePair,
}

/// Whether a call that ended for this reason was answered by the peer's kernel.
pub(super) fn is_rejection(why: &str) -> bool {
    why.starts_with("RDMA_CM_EVENT_REJECTED")
}

impl Knock {
    /// Whether the peer's kernel answered, once the call is over.
    pub(super) fn poll(&mut self) -> Option<bool> {
        let event = self.manager.next_event().transpose()?;
        Some(matches!(event, Ok((_, CallEvent::Ended(why))) if is_rejection(&why)))
    }
}

impl Verbs {
    /// Returns `None` without rdma_cm, or if either port has no IP address.
    pub(super) fn knock(&self, theirs: &Address) -> Option<Knock> {
        let at = |address: &Address| -> Option<SocketAddr> {
            Some(socket(&self.local, address.manager_ip, 0)).filter(|at| !at.ip().is_unspecified())
        };
        let mut manager = ConnectionManager::new(&self.local.context, at(&self.address)?).ok()?;
        let (receives, port) = (&self.inboxes[0].receives, self.local.port.number);
        let placeholder = RcQueuePair::new(receives, &self.completions, port, 1, 0).ok()?;
        manager.call(at(theirs)?, placeholder.number(), [0; _]).ok()?;
        Some(Knock { manager, _placeholder: placeholder })
    }
}
