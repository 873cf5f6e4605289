//! A send from its start to its end, and what waits to leave for each peer.

use ironrail_bml::Endpoints;
use ironrail_btl::Transports;
use ironrail_rte::Rank;

use super::endpoint::{Loan, Memory};
use super::wire::{HEADER, Header, Reply};
use super::{CREDITS, Cm, NAME, Peer, Purpose};
use crate::base::{Base, Leaving, Mode, NewSend, Notice, Outcome};
use crate::{Error, Protocol, RequestId};

/// The most sends to one peer that the provider has, so that a busy peer cannot take all its room.
const WINDOW: usize = 64;
/// While sends have to queue, one in so many polls the provider.
const SENDS_PER_POLL: u32 = 16;

/// A send that awaits a reply.
pub(super) struct Offer {
    request: u32,
    to: Rank,
    /// The request's buffer, if the caller's own request has ended.
    copy: Option<Vec<u8>>,
    pieces: usize,
    /// The receiver will ask for no more.
    is_answered: bool,
    cancel_asked: bool,
}

/// An operation that the provider has yet to take.
pub(super) struct Unsent {
    tag: u64,
    memory: Memory,
    purpose: Purpose,
}

impl Peer {
    /// Whether a frame under a message's tag could go to the provider now.
    fn has_room(&self) -> bool {
        self.unsent.is_empty() && self.in_flight < WINDOW && self.credits_used < CREDITS
    }
}

impl Cm {
    /// The peer, which the next progress call will serve.
    pub(super) fn serve(&mut self, to: Rank) -> &mut Peer {
        let peer = self.peers.entry(to).or_default();
        if !std::mem::replace(&mut peer.is_waiting, true) {
            self.waiting.push(to);
        }
        peer
    }

    fn push_frame(&mut self, to: Rank, tag: u64, frame: Vec<u8>, charged: Option<usize>) {
        let (memory, purpose) = (Memory::Owned(frame), Purpose::Frame { to, charged });
        self.serve(to).unsent.push_back(Unsent { tag, memory, purpose });
    }

    pub(super) fn reply_with(&mut self, base: &mut Base, to: Rank, reply: Reply, rest: &[u8]) {
        let mut frame = base.pool.take(Reply::LONGEST);
        frame.extend(bytemuck::bytes_of(&Reply { from: self.rank.0, ..reply }));
        frame.extend(rest);
        self.push_frame(to, self.fabric.tags.reply(), frame, None);
    }

    pub(super) fn reply(&mut self, base: &mut Base, to: Rank, reply: Reply) {
        self.reply_with(base, to, reply, &[]);
    }

    fn connect(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        peer: Rank,
    ) -> Result<(), ironrail_bml::Error> {
        let address = &mut self.peers.entry(peer).or_default().address;
        if address.is_none() {
            let (addresses, failed) =
                (endpoints.address(peer)?, |cause| ironrail_bml::Error::NoAddress { peer, cause });
            let name = Transports::advertised(&addresses, NAME)
                .ok_or_else(|| failed("it does not use pml cm".into()))?;
            *address = Some(self.fabric.endpoint.insert(name).map_err(failed)?);
            self.links.iter_mut().for_each(|links| links.add(peer, name));
            base.add_peer(peer)?;
            base.peer_connected(peer, self.fabric.eager_limit);
        }
        Ok(())
    }

    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    pub(super) unsafe fn queue_send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        mut send: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        let to = send.to;
        match self.connect(base, endpoints, to) {
            Err(ironrail_bml::Error::AddressPending(_)) => {
                self.serve(to);
                // SAFETY: the caller's promise is passed on.
                return Ok(unsafe { base.enqueue_unconnected(send) });
            }
            connected => connected?,
        }
        send.may_copy &= send.buffer.len() <= self.fabric.eager_limit;
        let peer = self.serve(to);
        let leaves =
            peer.has_room() && peer.cancels.is_empty() && base.is_clear_for(to, send.envelope);
        let id = if leaves {
            // SAFETY: the caller's promise is passed on.
            let (id, leaving) = unsafe { base.start_send(send) };
            self.begin_send(base, to, leaving);
            Some(id)
        } else {
            self.queued_sends = self.queued_sends.wrapping_add(1);
            // SAFETY: likewise.
            unsafe { base.enqueue(send) }
        };
        if !leaves && self.queued_sends.is_multiple_of(SENDS_PER_POLL) {
            self.poll(base, endpoints);
        } else {
            self.start_what_waits(base, endpoints);
        }
        Ok(id)
    }

    fn begin_send(&mut self, base: &mut Base, to: Rank, leaving: Leaving) {
        let Leaving { request, mode, is_withheld, may_copy, copy } = leaving;
        let (buffer, envelope) =
            (&base.requests[request].buffer, base.requests[request].status.envelope);
        let (len, key) = (buffer.len(), self.offers.vacant_key() as u32);
        let carries_data = len <= self.fabric.longest_unasked && !is_withheld;
        let kind = match mode {
            Mode::Standard if carries_data => Header::EAGER,
            Mode::Standard if len <= self.fabric.eager_limit => Header::WITHHELD,
            _ if buffer.run().is_some() => Header::OFFER,
            _ => Header::SCATTERED_OFFER,
        };
        let header = Header { envelope, from: self.rank.0, len: len as u64, send: key, kind };
        let carried = if carries_data { len } else { 0 };
        let mut frame = base.pool.take(HEADER + carried);
        frame.extend(bytemuck::bytes_of(&header));
        if carries_data {
            // SAFETY: the caller of `send` has lent the buffer until the request completes.
            unsafe { buffer.append_to(&mut frame) };
            base.budgets.charge(len);
        }
        self.push_frame(to, self.fabric.tags.message(envelope), frame, carries_data.then_some(len));
        let peer = self.serve(to);
        peer.credits_used += 1;
        let protocol = if carries_data { Protocol::Eager } else { Protocol::Rendezvous };
        peer.counters[protocol].add(true, carried);

        if kind == Header::EAGER {
            return base.end_send(request, copy, Outcome::Sent);
        }
        base.set_sending(request, to, key);
        let offer = Offer { request, to, copy, pieces: 0, is_answered: false, cancel_asked: false };
        self.offers.insert(offer);
        if may_copy && !self.copy_if_possible(base, key) {
            base.await_room(len, key);
        }
    }

    /// Completes the caller's request of a withheld send, if the budget allows and the provider is
    /// not reading its buffer. Returns whether it did.
    pub(super) fn copy_if_possible(&mut self, base: &mut Base, key: u32) -> bool {
        let offer = &mut self.offers[key as usize];
        let is_idle = offer.pieces == 0 && !offer.cancel_asked;
        let copied = is_idle.then(|| base.copy_under_way(offer.request)).flatten();
        copied.map(|(request, copy)| (offer.request, offer.copy) = (request, Some(copy))).is_some()
    }

    /// Sends what waits for each peer, in order, until the provider is busy.
    pub(super) fn send_queues(&mut self, base: &mut Base, endpoints: &mut Endpoints) {
        let mut index = 0;
        while let Some(&to) = self.waiting.get(index) {
            if self.send_queue(base, endpoints, to) {
                self.peers.entry(to).or_default().is_waiting = false;
                self.waiting.swap_remove(index);
            } else {
                index += 1;
            }
        }
    }

    /// Returns whether all that may leave has.
    fn send_queue(&mut self, base: &mut Base, endpoints: &mut Endpoints, to: Rank) -> bool {
        if let Err(error) = self.connect(base, endpoints, to) {
            endpoints.fail_unless_pending(to, error);
            return false;
        }
        loop {
            let peer = self.peers.entry(to).or_default();
            let address = peer.address.expect("the peer is connected");
            if peer.in_flight < WINDOW
                && let Some(Unsent { tag, memory, purpose }) = peer.unsent.pop_front()
            {
                if let Err(refused) = self.fabric.endpoint.send(address, tag, memory, purpose) {
                    let memory = self.take_back(base, Some(to), refused);
                    self.serve(to).unsent.push_front(Unsent { tag, memory, purpose });
                    return false;
                }
                peer.in_flight += 1;
                peer.is_reached = true;
                self.in_flight += 1;
            } else if !peer.has_room() {
                return peer.unsent.is_empty() && peer.cancels.is_empty() && !base.can_send(to);
            } else if let Some(cancel) = peer.cancels.pop_front() {
                peer.credits_used += 1;
                let mut frame = base.pool.take(HEADER);
                frame.extend(bytemuck::bytes_of(&cancel));
                self.push_frame(to, self.fabric.tags.cancellation(), frame, None);
            } else if let Some(leaving) = base.next_send(to) {
                self.begin_send(base, to, leaving);
            } else {
                return true;
            }
        }
    }

    pub(super) fn count_sent(&mut self, to: Rank) {
        self.peers.entry(to).or_default().in_flight -= 1;
        self.in_flight -= 1;
    }

    /// Returns `None` if it makes no sense.
    pub(super) fn read_reply(&mut self, base: &mut Base, bytes: &[u8]) -> Option<()> {
        let (reply, rest) = bytes.split_at_checked(size_of::<Reply>())?;
        let reply: Reply = bytemuck::pod_read_unaligned(reply);
        let (to, key) = (Rank(reply.from), reply.send);
        let peer = self.peers.get_mut(&to)?;
        match reply.kind {
            Reply::CREDITS => {
                peer.credits_used = peer.credits_used.checked_sub(reply.send)?;
                return Some(());
            }
            Reply::NOTICE => {
                self.serve(to);
                return base.receive_notice(to, Notice::from_bytes(rest).ok()?).ok();
            }
            _ => {}
        }
        let offer = self.offers.get_mut(key as usize);
        let offer = offer.filter(|offer| offer.to == to && !offer.is_answered)?;
        match reply.kind {
            Reply::CANCELLED if offer.cancel_asked && offer.pieces == 0 => {
                self.end_offer(base, key, Outcome::Cancelled);
                return Some(());
            }
            Reply::WANTED | Reply::LAST => offer.is_answered = reply.kind == Reply::LAST,
            _ => return None,
        }
        let buffer = &base.requests[offer.request].buffer;
        let (offset, len) = (reply.offset as usize, reply.len as usize);
        let piece =
            buffer.slice(offset..offset.checked_add(len).filter(|&end| end <= buffer.len())?);
        if len > 0 {
            // SAFETY: the buffer is lent until the request completes, after its last piece.
            let memory = unsafe {
                match piece.run() {
                    Some(start) => Memory::Lent(Loan::new(start, len)),
                    None => Memory::Owned(piece.to_vec()),
                }
            };
            offer.pieces += 1;
            peer.counters[Protocol::Copy].add(offer.is_answered, len);
            let (tag, purpose) =
                (self.fabric.tags.piece(reply.receive), Purpose::Piece { to, offer: key });
            self.serve(to).unsent.push_back(Unsent { tag, memory, purpose });
        }
        self.end_offer_if_done(base, key);
        Some(())
    }

    pub(super) fn piece_sent(&mut self, base: &mut Base, key: u32) {
        self.offers[key as usize].pieces -= 1;
        self.end_offer_if_done(base, key);
    }

    fn end_offer_if_done(&mut self, base: &mut Base, key: u32) {
        if let Offer { is_answered: true, pieces: 0, .. } = self.offers[key as usize] {
            self.end_offer(base, key, Outcome::Sent);
        }
    }

    fn end_offer(&mut self, base: &mut Base, key: u32, outcome: Outcome) {
        let Offer { request, to, copy, cancel_asked, .. } = self.offers.remove(key as usize);
        base.end_send(request, copy, outcome);
        if cancel_asked && let Some(count) = self.cancelling.remove(&to) {
            self.cancelling.extend((count > 1).then_some((to, count - 1)));
        }
    }

    pub(super) fn take_offer_back(&mut self, base: &Base, key: u32) {
        let offer = &mut self.offers[key as usize];
        let (to, envelope) = (offer.to, base.requests[offer.request].status.envelope);
        if !offer.is_answered && !std::mem::replace(&mut offer.cancel_asked, true) {
            *self.cancelling.entry(to).or_default() += 1;
            let from = self.rank.0;
            let cancel = Header { envelope, from, len: 0, send: key, kind: Header::CANCEL };
            self.serve(to).cancels.push_back(cancel);
        }
    }
}
