//! Asks whether a silent peer's port can be reached, without the peer's help.
//!
//! A handshake needs the peer's process, which may be stopped, as in a debugger. An rdma_cm request
//! to a port number that nothing can listen on is rejected by the peer's kernel alone.

use ironrail_verbs::{
    CmEvent, CompletionQueue, ConnectionManager, RcQueuePair, SharedReceiveQueue,
};

use super::port::UsablePort;
use super::wire::Address;

/// Such a request, in progress.
pub(super) struct ReachabilityProbe {
    manager: ConnectionManager,
    _placeholder: RcQueuePair,
}

/// Whether a request that ended for this reason was answered by the peer's kernel.
pub(super) fn is_rejection(why: &str) -> bool {
    why.starts_with("RDMA_CM_EVENT_REJECTED")
}

impl ReachabilityProbe {
    /// Returns `None` without rdma_cm, or if either port has no IP address.
    pub(super) fn start(
        local: &UsablePort,
        receives: &SharedReceiveQueue,
        completions: &CompletionQueue,
        [ours, theirs]: [&Address; 2],
    ) -> Option<Self> {
        let at = |address: &Address| {
            Some(local.socket(address.cm_ip, 0)).filter(|at| !at.ip().is_unspecified())
        };
        let mut manager = ConnectionManager::new(&local.context, at(ours)?).ok()?;
        let placeholder = RcQueuePair::new(receives, completions, local.port.number, 1, 0).ok()?;
        manager.connect(at(theirs)?, placeholder.number(), [0; _]).ok()?;
        Some(Self { manager, _placeholder: placeholder })
    }

    /// Whether the peer's kernel answered, once the request has ended.
    pub(super) fn poll(&mut self) -> Option<bool> {
        let event = self.manager.next_event().transpose()?;
        Some(matches!(event, Ok((_, CmEvent::Ended(why))) if is_rejection(&why)))
    }
}
