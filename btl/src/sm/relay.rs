//! Put and get through the rings, for when the system refuses cross-memory attach.
//!
//! ```text
//! put   |-- Data, ... -------------------------->| stores each piece
//!       |-- ReadRequest of nothing, doorbell --->|
//!       |<------------------------- ReadReply ---|
//!
//! get   |-- ReadRequest, doorbell -------------->|
//!       |<------------- Data, ..., ReadReply ----|
//! ```
//!
//! The doorbell wakes the peer's background thread, so a peer that computes delays neither.

use std::ptr;

use super::SharedMemory;
use super::control::{Control, Data};
use super::relayed_copy::{BAD_BUFFER, LastFrame, PIECE, RelayedCopy, is_mapped};
use super::slot::FrameInfo;

impl SharedMemory {
    /// Sends what the rings take. Returns whether that was anything.
    pub(super) fn advance_relays(&mut self) -> bool {
        let (mut relays, mut happened) = (std::mem::take(&mut self.deferred.relays), false);
        relays.retain_mut(|relay| {
            let before = relay.left;
            let is_over = self.advance_relay(relay);
            happened |= is_over || relay.left < before;
            // Only the peer can empty a full ring, and it does not expect what we begin.
            if !is_over || matches!(relay.then, LastFrame::Ask(_)) {
                self.peers[relay.peer.0 as usize].ring_doorbell();
            }
            !is_over
        });
        self.deferred.relays = relays;
        happened
    }

    /// Returns whether this side's part is over.
    fn advance_relay(&mut self, relay: &mut RelayedCopy) -> bool {
        let info = FrameInfo::new(Data::KIND, true);
        while relay.left > 0 {
            let peer = &mut self.peers[relay.peer.0 as usize];
            let len = (relay.left as usize).min(PIECE).min(peer.max_payload());
            if !is_mapped(relay.source, len) {
                let rank = peer.rank;
                self.fail_link(rank, BAD_BUFFER.into());
                return true;
            }
            let header = Data { destination: relay.destination };
            // SAFETY: whoever made the relay vouched for the source.
            let fill = |space: &mut [u8], _| unsafe {
                ptr::copy_nonoverlapping(relay.source as *const u8, space.as_mut_ptr(), len)
            };
            if peer.send(&mut self.cells, info, bytemuck::bytes_of(&header), len, fill).is_err() {
                return false;
            }
            relay.source += len as u64;
            relay.destination += len as u64;
            relay.left -= len as u64;
        }
        match relay.then {
            LastFrame::Ask(request) => self.send_control(relay.peer, request).is_ok(),
            LastFrame::Answer(done) => self.send_control(relay.peer, done).is_ok(),
        }
    }
}
