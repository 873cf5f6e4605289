//! A send that cannot leave [directly](super::direct): chooses its protocol and sends its frames.

use std::ops::Range;

use bytemuck::Zeroable;
use ironrail_bml::Endpoints;
use ironrail_btl::{Access, Busy, Flags, Mover, Rail, Registration};
use ironrail_rte::Rank;
use smallvec::SmallVec;

use super::Ob1;
use super::outbox::send_header;
use super::route::{Route, fragment_size};
use super::wire::{Cancel, CopyWanted, Data, Fin, Header, More, Open};
use crate::base::{Base, Leaving, Mode, NewSend, Outcome};
use crate::{Buffer, Envelope, Error, Protocol, RequestId};

/// While it also receives, a rank that copies both ways sends no more fragments than this between two
/// polls. The cells that it reads are then still in its cache when it fills them again.
const FRAGMENTS_PER_TURN: usize = 16;

pub(super) struct Outgoing {
    pub(super) request: u32,
    pub(super) peer: Rank,
    open: Open,
    /// How much of what is sent unasked has left; `None` before the first frame.
    position: Option<usize>,
    awaits_fin: bool,
    cancel_asked: bool,
    /// Whether a copy could complete the caller's request.
    may_copy: bool,
    /// The whole message, on each of the `keyed_rails`.
    registrations: SmallVec<[(Rail, Registration); 1]>,
    /// The message's bytes, if the caller's request has ended before they could leave.
    copy: Option<Vec<u8>>,
}

impl Outgoing {
    fn has_left(&self) -> bool {
        self.position == Some(self.open.unasked_len())
    }
}

/// Sends a range of a buffer as one frame's payload.
fn send_range<H: Header>(
    endpoints: &mut Endpoints,
    rail: Rail,
    header: H,
    buffer: &Buffer,
    range: Range<usize>,
) -> Result<(), Busy> {
    // SAFETY: the caller of `send` lent the buffer until the request completes.
    match unsafe { buffer.as_slice() } {
        Some(bytes) => endpoints.am_send_bytes(rail, H::KIND, header.bytes(), &bytes[range]),
        // SAFETY: likewise.
        None => endpoints.am_send(rail, H::KIND, header.bytes(), range.len(), |space| unsafe {
            buffer.read(range.start, space);
        }),
    }
}

/// Sends as much of the keys, tail and head as one frame takes, and returns how much that is.
fn send_unasked<H: Header>(
    endpoints: &mut Endpoints,
    rail: Rail,
    header: H,
    send: &Outgoing,
    buffer: &Buffer,
) -> Result<usize, Busy> {
    let (open, position) = (send.open, send.position.unwrap_or(0));
    // A long head follows in frames of its own, so that the receiver can ask for the rest meanwhile.
    let is_ahead_of_long_head =
        send.position.is_none() && open.address != 0 && open.head > open.tail;
    let end = if is_ahead_of_long_head { open.preamble_len() } else { open.unasked_len() };
    let len = (end - position).min(rail.max_send_size);
    let keys_len = if position == 0 { open.keys_len() } else { 0 };
    let [tail, head] = open.locate(position + keys_len, len - keys_len);
    if head.len() == len {
        return send_range(endpoints, rail, header, buffer, head).map(|()| len);
    }
    let fill = |space: &mut [u8]| {
        let (keys, rest) = space.split_at_mut(keys_len);
        for (key, (_, registration)) in keys.as_chunks_mut().0.iter_mut().zip(&send.registrations) {
            *key = registration.key.0.to_ne_bytes();
        }
        let (tail_space, head_space) = rest.split_at_mut(tail.len());
        // SAFETY: the caller of `send` lent the buffer until the request completes.
        unsafe {
            buffer.read(tail.start, tail_space);
            buffer.read(head.start, head_space);
        }
    };
    endpoints.am_send(rail, H::KIND, header.bytes(), len, fill).map(|()| len)
}

impl Ob1 {
    /// Sends what the rails take now, and queues the rest behind the peer's earlier sends.
    ///
    /// # Safety
    /// As for [`Pml::send`](crate::Pml::send).
    #[inline]
    pub(super) unsafe fn queue_send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        mut send: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        let to = send.to;
        self.peers.add(to);
        match self.connect(base, endpoints, to) {
            Err(ironrail_bml::Error::AddressPending(_)) => {
                self.peers.outbox(to);
                // SAFETY: the caller's promise is passed on.
                return Ok(unsafe { base.enqueue_unconnected(send) });
            }
            connected => connected?,
        }
        let peer = &self.peers[to];
        send.may_copy &= send.buffer.len() <= peer.route().eager_limit;
        let id = if peer.is_sending() || !base.is_clear_for(to, send.envelope) {
            // SAFETY: the caller's promise is passed on.
            unsafe { base.enqueue(send) }
        } else {
            let is_awaited = send.is_awaited;
            // SAFETY: likewise.
            let (id, leaving) = unsafe { base.start_send(send) };
            self.begin_send(base, endpoints, (to, is_awaited), leaving);
            Some(id)
        };
        self.send_ordered(base, endpoints, to);
        if self.peers[to].is_blocked(&base.peers[to].queue) {
            self.peers.outbox(to);
        }
        Ok(id)
    }

    /// Makes a send the one whose frames leave next. Only from here on does it hold registrations.
    fn begin_send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        (peer, is_awaited): (Rank, bool),
        leaving: Leaving,
    ) {
        let Leaving { request, mode, is_withheld, may_copy, copy } = leaving;
        let key = self.sends.vacant_key() as u32;
        base.set_sending(request, peer, key);
        self.peers[peer].sending = Some(key);
        let position = self.peers[peer].partly_sent.take();
        let (route, buffer) = (self.peers[peer].route(), base.buffer(request));
        let (envelope, len) = (base.envelope(request), buffer.len());
        let mut open =
            Open { envelope, len: len as u64, send: key, fin: Open::FIN, ..Open::zeroed() };
        let mut registrations = SmallVec::new();
        // The sender cannot know the receiver's offset, so it sends enough of each end for any.
        let edge = route
            .shortest_rdma()
            .filter(|&shortest| len >= shortest && len > route.longest_copied)
            .map(|shortest| shortest / 2);
        let is_short = len <= route.eager_limit;
        match buffer.run().zip(edge) {
            _ if is_short && mode == Mode::Standard && is_withheld => open.fin = Open::WITHHELD,
            _ if is_short && mode == Mode::Standard => open = Open::eager(envelope, len),
            _ if is_short => open.head = if is_withheld { 0 } else { len as u32 },
            None if is_withheld => {}
            None => open.head = len.min(route.rndv_eager_limit) as u32,
            Some((start, edge)) => {
                (open.address, open.head, open.tail) = (start as u64, edge as u32, edge as u32);
                open.is_awaited = is_awaited.into();
                if route.sends_ahead(len) && !is_withheld {
                    open.head = route.rndv_eager_limit.min(len / 2).max(edge) as u32;
                }
                for (index, lane) in route.lanes.iter().enumerate() {
                    let module = endpoints.module(lane.rail);
                    if lane.rail.flags.contains(Flags::GET)
                        // SAFETY: the buffer is lent until the request completes, after `end_send`.
                        && let Ok(registration) = unsafe { module.register(start, len, Access::REMOTE_READ) }
                    {
                        open.keyed_rails |= 1 << index;
                        registrations.push((lane.rail, registration));
                    }
                }
            }
        }
        self.sends.insert(Outgoing {
            request,
            peer,
            open,
            position,
            awaits_fin: open.wants_fin(),
            cancel_asked: false,
            // A message that the peer may fetch from its present address has to stay there.
            may_copy: may_copy && open.address == 0,
            registrations,
            copy,
        });
    }

    /// Completes the caller's request of a send that cannot finish now, if the budget allows.
    pub(super) fn copy_if_possible(&mut self, base: &mut Base, key: u32) {
        let Outgoing { request, may_copy, cancel_asked, .. } = self.sends[key as usize];
        if may_copy
            && !cancel_asked
            && let Some((request, copy)) = base.copy_under_way(request)
        {
            let send = &mut self.sends[key as usize];
            (send.request, send.copy, send.may_copy) = (request, Some(copy), false);
        }
    }

    /// Sends the peer's waiting messages, in order, until a rail is busy.
    /// Returns whether a frame left.
    pub(super) fn send_ordered(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        to: Rank,
    ) -> bool {
        let first = self.peers[to].next_out();
        loop {
            let peer = &self.peers[to];
            let sent = if let Some(send) = peer.sending {
                self.send_next_frame(base, endpoints, send)
                    .inspect_err(|Busy| self.copy_if_possible(base, send))
            } else if let Some(&(envelope, send)) = peer.cancels.front() {
                self.send_cancel(endpoints, to, envelope, send)
            } else if base.can_send(to)
                && let Some(leaving) = base.next_send(to)
            {
                self.begin_send(base, endpoints, (to, false), leaving);
                continue;
            } else {
                break;
            };
            if sent.is_err() {
                break;
            }
            self.peers[to].count_queued();
        }
        let peer = &mut self.peers[to];
        peer.update_direct(&base.peers[to].queue);
        let happened = peer.next_out() != first;
        if happened && !peer.cancels.is_empty() {
            self.alert(endpoints, to);
        }
        happened
    }

    /// Has a peer that may be away empty its rails, so that a cancellation can get through.
    #[cold]
    fn alert(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        for lane in &self.peers[peer].route().lanes {
            endpoints.module(lane.rail).alert(lane.rail.endpoint);
        }
    }

    fn send_next_frame(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        key: u32,
    ) -> Result<(), Busy> {
        let send = &mut self.sends[key as usize];
        let (open, buffer, peer) =
            (send.open, base.buffer(send.request), &mut self.peers[send.peer]);
        let eager = peer.eager_header(open.envelope);
        let sequence = eager.sequence;
        let (mover, is_short) = (peer.route().mover, buffer.len() <= peer.route().eager_limit);
        let sent = peer.route_mut().on_quickest(|lane| {
            let (mut rail, is_first) = (lane.rail, send.position.is_none());
            rail.max_send_size = fragment_size(mover, rail, buffer.len());
            let sent = if !is_first {
                send_unasked(endpoints, rail, More { sequence }, send, buffer)?
            } else if open.wants_fin() || buffer.len() > rail.max_send_size {
                send_unasked(endpoints, rail, Open { sequence, ..open }, send, buffer)?
            } else {
                send_range(endpoints, rail, eager, buffer, 0..buffer.len())?;
                buffer.len()
            };
            let protocol = if is_short && open.middle().is_empty() {
                Protocol::Eager
            } else {
                Protocol::Rendezvous
            };
            lane.counters[protocol]
                .add(is_first, sent - if is_first { open.keys_len() } else { 0 });
            Ok(sent)
        })?;
        *send.position.get_or_insert(0) += sent;
        if send.has_left() {
            peer.sending = None;
            if !send.awaits_fin {
                self.end_send(base, endpoints, key, Outcome::Sent);
            } else if send.may_copy {
                self.copy_if_possible(base, key);
                if self.sends[key as usize].may_copy {
                    base.await_room(open.len as usize, key);
                }
            }
        }
        Ok(())
    }

    fn send_cancel(
        &mut self,
        endpoints: &mut Endpoints,
        peer: Rank,
        envelope: Envelope,
        send: u32,
    ) -> Result<(), Busy> {
        let peer = &mut self.peers[peer];
        let cancel = Cancel { sequence: peer.next_out(), envelope, send };
        peer.route_mut().on_quickest(|lane| {
            send_header(endpoints, lane.rail, cancel)?;
            endpoints.module(lane.rail).alert(lane.rail.endpoint);
            Ok(())
        })?;
        peer.cancels.pop_front();
        Ok(())
    }

    /// Sends the ranges that the peer asked for, each rail taking a fragment whenever it has room.
    /// Returns whether a frame left.
    pub(super) fn send_copies(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        key: Rank,
    ) -> bool {
        let Some(Route { lanes, mover, .. }) = &self.peers[key].route else {
            return false;
        };
        let takes_turns = *mover == Some(Mover::Caller) && !self.receives.is_empty();
        let most = if takes_turns { FRAGMENTS_PER_TURN } else { usize::MAX };
        let (mut happened, mut busy_in_a_row, lanes) = (false, 0, lanes.len());
        for index in (0..lanes).cycle().take(most) {
            let peer = &mut self.peers[key];
            let route = peer.route.as_mut().expect("it was there a moment ago");
            let lane = &mut route.lanes[index];
            let Some((copy, _)) = peer.copies.front_mut().filter(|_| busy_in_a_row < lanes) else {
                break;
            };
            let send = self.sends.get(copy.send as usize).filter(|send| send.peer == key);
            let buffer = send.map(|send| base.buffer(send.request));
            let Some(buffer) = buffer.filter(|buffer| copy.within(buffer.len()).is_some()) else {
                peer.copies.clear();
                endpoints.fail_peer(key, ironrail_bml::Error::Garbled(key));
                break;
            };
            let (offset, len) = (
                copy.offset as usize,
                fragment_size(route.mover, lane.rail, buffer.len()).min(copy.len as usize),
            );
            endpoints.transports_mut().note_exchange(lane.rail, takes_turns);
            let data = Data { receive: copy.receive.into(), offset: copy.offset };
            if !lane.is_usable
                || send_range(endpoints, lane.rail, data, buffer, offset..offset + len).is_err()
            {
                busy_in_a_row += 1;
                continue;
            }
            (happened, busy_in_a_row) = (true, 0);
            copy.offset += len as u64;
            copy.len -= len as u64;
            lane.counters[Protocol::Copy].add(copy.len == 0, len);
            if copy.len == 0
                && let Some((CopyWanted { send, .. }, true)) = peer.copies.pop_front()
                && self.answer_send(base, endpoints, (key, send), Outcome::Sent, true).is_none()
            {
                endpoints.fail_peer(key, ironrail_bml::Error::Garbled(key));
                break;
            }
        }
        happened
    }

    pub(super) fn fin(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        peer: Rank,
        fin: Fin,
    ) -> Option<()> {
        let outcome = if fin.cancelled == 0 { Outcome::Sent } else { Outcome::Cancelled };
        self.answer_send(base, endpoints, (peer, fin.send), outcome, false)
    }

    /// The peer needs no more of a send than what leaves unasked. Returns `None` if it has no such send.
    fn answer_send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        (peer, key): (Rank, u32),
        outcome: Outcome,
        is_copied: bool,
    ) -> Option<()> {
        let send =
            self.sends.get_mut(key as usize).filter(|send| send.peer == peer && send.awaits_fin)?;
        send.awaits_fin = false;
        if send.open.address != 0 {
            self.peers[peer].route_mut().note_method(send.open.len, is_copied);
        }
        if send.has_left() {
            self.end_send(base, endpoints, key, outcome);
        }
        Some(())
    }

    /// Cancels a send at once if none of it has left, and otherwise asks the peer for it.
    pub(super) fn take_back(&mut self, base: &mut Base, endpoints: &mut Endpoints, key: u32) {
        let send = &mut self.sends[key as usize];
        let (to, peer) = (send.peer, self.peers.outbox(send.peer));
        if send.position.is_none() {
            peer.sending = None;
            self.end_send(base, endpoints, key, Outcome::Cancelled);
        } else if send.awaits_fin && !std::mem::replace(&mut send.cancel_asked, true) {
            peer.cancels.push_back((base.envelope(send.request), key));
            self.send_ordered(base, endpoints, to);
            if !self.peers[to].cancels.is_empty() {
                self.alert(endpoints, to);
            }
        }
    }

    pub(super) fn end_send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        key: u32,
        outcome: Outcome,
    ) {
        let send = self.sends.remove(key as usize);
        for (rail, registration) in send.registrations {
            endpoints.module(rail).deregister(registration);
        }
        base.end_send(send.request, send.copy, outcome);
    }
}
