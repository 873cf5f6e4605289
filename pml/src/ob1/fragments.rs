//! The short way for the fragments of a matched message. Where processors copy them in and out, the
//! receiver is the slower side, and each instruction between two fragments delays the message.

use ironrail_btl::Frame;
use ironrail_rte::Rank;

use super::Ob1;
use super::peer::Arriving;
use super::wire::{Data, Header, More, Open};
use crate::Envelope;
use crate::base::{Base, RequestKey};

/// A matched message that comes whole without being asked for, and needs no answer.
#[derive(Clone, Copy)]
pub(super) struct EagerReceive {
    pub(super) request: RequestKey,
    envelope: Envelope,
    len: usize,
    position: usize,
}

impl Ob1 {
    /// Begins such a message with the payload of its first frame.
    pub(super) fn begin_eager(
        &mut self,
        base: &mut Base,
        from: Rank,
        request: RequestKey,
        open: Open,
        payload: &[u8],
    ) {
        let receive =
            EagerReceive { request, envelope: open.envelope, len: open.len as usize, position: 0 };
        self.peers[from].arriving = Arriving::Eager(receive);
        self.eager_receives += 1;
        self.store_eager(base, from, payload);
    }

    /// Returns `None`, and does nothing, unless the peer's message is of that kind and has room for the bytes.
    #[inline]
    pub(super) fn store_eager(&mut self, base: &mut Base, from: Rank, bytes: &[u8]) -> Option<()> {
        let arriving = &mut self.peers.get_mut(from)?.arriving;
        let Arriving::Eager(EagerReceive { request, envelope, len, position }) = arriving else {
            return None;
        };
        let left = (*len - *position).checked_sub(bytes.len())?;
        // SAFETY: the caller of `receive` lent the buffer until the request completes.
        unsafe { base.buffer(*request).write(*position, bytes) };
        *position += bytes.len();
        self.no_receives_left = false;
        if left == 0 {
            base.complete_receive(*request, *envelope, *len);
            *arriving = Arriving::Nothing;
            self.eager_receives -= 1;
            self.no_receives_left = base.posted.is_empty() && self.receives.is_empty();
        }
        Some(())
    }

    /// Takes a fragment that is in order and leaves nothing to send, and nothing else. Returns whether it
    /// completed the last receive.
    #[inline(never)]
    pub(super) fn receive_fragment(&mut self, base: &mut Base, frame: Frame<'_>) -> Option<bool> {
        if frame.kind == Data::KIND {
            let Data { receive, offset } = Data::parse(frame.header)?;
            self.receives.get(receive as usize).filter(|receive| !receive.owes_fin)?;
            self.no_receives_left = false;
            self.store_asked(base, (frame.from, receive as u32), offset as usize, frame.payload)?;
        } else {
            let peer = self.peers.get_mut(frame.from).filter(|peer| peer.early.is_empty())?;
            More::parse(frame.header).filter(|more| more.sequence == peer.next_in)?;
            self.store_eager(base, frame.from, frame.payload)?;
            let peer = &mut self.peers[frame.from];
            peer.next_in = peer.next_in.wrapping_add(1);
        }
        Some(self.no_receives_left)
    }
}
