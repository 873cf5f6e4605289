//! A send that cannot leave [directly](super::direct): chooses its protocol and sends its frames.

use std::ops::Range;

use bytemuck::Zeroable;
use ironrail_btl::{Access, Busy, Flags, Mover, Rail, Registration, Transports};
use ironrail_rte::Rank;
use smallvec::SmallVec;

use super::direct::Departure;
use super::outbox::send_header;
use super::peer::PeerKey;
use super::route::fragment_size;
use super::wire::{Cancel, Data, Eager, Fin, Header, More, Open};
use super::{Mode, Pml};
use crate::flow::Leaving;
use crate::request::Phase;
use crate::{Buffer, Envelope, Error, Protocol, RequestId};

pub(super) struct Outgoing {
    pub(super) request: u32,
    pub(super) peer: PeerKey,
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
    transports: &mut Transports,
    rail: Rail,
    header: H,
    buffer: &Buffer,
    range: Range<usize>,
) -> Result<(), Busy> {
    // SAFETY: the caller of `send` lent the buffer until the request completes.
    match unsafe { buffer.as_slice() } {
        Some(bytes) => transports.try_send_bytes(rail, H::KIND, header.bytes(), &bytes[range]),
        // SAFETY: likewise.
        None => transports.try_send(rail, H::KIND, header.bytes(), range.len(), |space| unsafe {
            buffer.read(range.start, space);
        }),
    }
}

/// Sends as much of the keys, tail and head as one frame takes, and returns how much that is.
fn send_unasked<H: Header>(
    transports: &mut Transports,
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
        return send_range(transports, rail, header, buffer, head).map(|()| len);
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
    transports.try_send(rail, H::KIND, header.bytes(), len, fill).map(|()| len)
}

impl Pml {
    /// Sends what the rails take now, and queues the rest behind the peer's earlier sends.
    /// `may_copy` lets it complete early. It goes on after what has `begun` to leave directly.
    ///
    /// # Safety
    /// As for [`send`](Self::send).
    #[inline(never)]
    pub(super) unsafe fn queue_send(
        &mut self,
        (to, envelope): (Rank, Envelope),
        buffer: Buffer,
        mode: Mode,
        may_copy: bool,
        begun: Departure,
    ) -> Result<Option<RequestId>, Error> {
        let key = self.state.peers.find_or_add(to)?;
        if let Some(cm) = &mut self.cm {
            // SAFETY: the caller's promise is passed on.
            return unsafe { cm.send(&mut self.state, (key, envelope), buffer, mode, may_copy) };
        }
        self.connect(key)?;
        let peer = &self.state.peers[key];
        let may_copy = may_copy && buffer.len() <= peer.route().eager_limit;
        let id = if peer.is_sending() || !peer.queue.is_clear_for(envelope) {
            // SAFETY: likewise.
            unsafe { self.state.enqueue((key, envelope), buffer, mode, may_copy) }
        } else {
            let id = self.state.requests.start(Phase::Matched, envelope, buffer);
            let request = id.index;
            self.begin_send(
                key,
                Leaving { request, mode, is_withheld: false, may_copy, copy: None },
                begun,
            );
            Some(id)
        };
        self.send_ordered(key);
        if self.state.peers[key].is_blocked() {
            self.state.peers.outbox(key);
        }
        Ok(id.filter(|&id| !self.state.requests.take_if_complete(id.index)))
    }

    /// Makes a send the one whose frames leave next. Only from here on does it hold registrations.
    fn begin_send(&mut self, peer: PeerKey, leaving: Leaving, begun: Departure) {
        let Leaving { request, mode, is_withheld, may_copy, copy } = leaving;
        let key = self.state.sends.vacant_key() as u32;
        self.state.peers[peer].sending = Some(key);
        let (route, sent) = (self.state.peers[peer].route(), &mut self.state.requests[request]);
        sent.phase = Phase::Sending(key);
        let (envelope, len) = (sent.status.envelope, sent.buffer.len());
        let mut open =
            Open { envelope, len: len as u64, send: key, fin: Open::FIN, ..Open::zeroed() };
        let mut registrations = SmallVec::new();
        // The sender cannot know the receiver's offset, so it sends enough of each end for any.
        let edge =
            route.shortest_rdma().filter(|&shortest| len >= shortest).map(|shortest| shortest / 2);
        let is_short = len <= route.eager_limit;
        match sent.buffer.run().zip(edge) {
            _ if is_short && mode == Mode::Standard && is_withheld => open.fin = Open::WITHHELD,
            _ if is_short && mode == Mode::Standard => open = Open::eager(envelope, len),
            _ if is_short => open.head = if is_withheld { 0 } else { len as u32 },
            None if is_withheld => {}
            None => open.head = len.min(route.rndv_eager_limit) as u32,
            Some((base, edge)) => {
                (open.address, open.head, open.tail) = (base as u64, edge as u32, edge as u32);
                if route.mover == Some(Mover::Peer) && !is_withheld {
                    open.head = route.rndv_eager_limit.min(len / 2).max(edge) as u32;
                }
                for (index, lane) in route.lanes.iter().enumerate() {
                    let module = self.transports.module(lane.rail);
                    if lane.rail.flags.contains(Flags::GET)
                        // SAFETY: the buffer is lent until the request completes, after `end_send`.
                        && let Ok(registration) = unsafe { module.register(base, len, Access::REMOTE_READ) }
                    {
                        open.keyed_rails |= 1 << index;
                        registrations.push((lane.rail, registration));
                    }
                }
            }
        }
        self.state.sends.insert(Outgoing {
            request,
            peer,
            open,
            position: if let Departure::Part(sent) = begun { Some(sent) } else { None },
            awaits_fin: open.wants_fin(),
            cancel_asked: false,
            // A message that the peer may fetch from its present address has to stay there.
            may_copy: may_copy && open.address == 0,
            registrations,
            copy,
        });
    }

    /// Completes the caller's request of a send that cannot finish now, if the budget allows.
    pub(super) fn copy_if_possible(&mut self, key: u32) {
        let Outgoing { request, may_copy, cancel_asked, .. } = self.state.sends[key as usize];
        if may_copy
            && !cancel_asked
            && let Some((request, copy)) = self.state.copy_under_way(request)
        {
            let send = &mut self.state.sends[key as usize];
            (send.request, send.copy, send.may_copy) = (request, Some(copy), false);
        }
    }

    /// Sends the peer's waiting messages, in order, until a rail is busy.
    /// Returns whether a frame left.
    pub(super) fn send_ordered(&mut self, key: PeerKey) -> bool {
        let first = self.state.peers[key].next_out();
        loop {
            let peer = &self.state.peers[key];
            let sent = if let Some(send) = peer.sending {
                self.send_next_frame(send).inspect_err(|Busy| self.copy_if_possible(send))
            } else if let Some(&(envelope, send)) = peer.cancels.front() {
                self.send_cancel(key, envelope, send)
            } else if peer.takes_messages
                && peer.queue.can_move()
                && let Some(leaving) = self.state.next_send(key)
            {
                self.begin_send(key, leaving, Departure::None);
                continue;
            } else {
                break;
            };
            if sent.is_err() {
                break;
            }
            self.state.peers[key].count_queued();
        }
        let peer = &mut self.state.peers[key];
        peer.update_direct();
        let happened = peer.next_out() != first;
        if happened && !peer.cancels.is_empty() {
            self.alert(key);
        }
        happened
    }

    /// Has a peer that may be away empty its rails, so that a cancellation can get through.
    #[cold]
    fn alert(&mut self, peer: PeerKey) {
        for lane in &self.state.peers[peer].route().lanes {
            self.transports.module(lane.rail).alert(lane.rail.endpoint);
        }
    }

    fn send_next_frame(&mut self, key: u32) -> Result<(), Busy> {
        let send = &mut self.state.sends[key as usize];
        let open = send.open;
        let buffer = &self.state.requests[send.request].buffer;
        let peer = &mut self.state.peers[send.peer];
        let (sequence, transports) = (peer.next_out(), &mut self.transports);
        let (mover, is_short) = (peer.route().mover, buffer.len() <= peer.route().eager_limit);
        let sent = peer.route_mut().on_quickest(|lane| {
            let (mut rail, is_first) = (lane.rail, send.position.is_none());
            rail.max_send_size = fragment_size(mover, rail, buffer.len());
            let sent = if !is_first {
                send_unasked(transports, rail, More { sequence }, send, buffer)?
            } else if open.wants_fin() || buffer.len() > rail.max_send_size {
                send_unasked(transports, rail, Open { sequence, ..open }, send, buffer)?
            } else {
                let eager = Eager { sequence, envelope: open.envelope };
                send_range(transports, rail, eager, buffer, 0..buffer.len())?;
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
                self.end_send(key, false);
            } else if send.may_copy {
                self.copy_if_possible(key);
                if self.state.sends[key as usize].may_copy {
                    self.state.await_room(open.len as usize, key);
                }
            }
        }
        Ok(())
    }

    fn send_cancel(&mut self, peer: PeerKey, envelope: Envelope, send: u32) -> Result<(), Busy> {
        let peer = &mut self.state.peers[peer];
        let cancel = Cancel { sequence: peer.next_out(), envelope, send };
        peer.route_mut().on_quickest(|lane| {
            send_header(&mut self.transports, lane.rail, cancel)?;
            self.transports.module(lane.rail).alert(lane.rail.endpoint);
            Ok(())
        })?;
        peer.cancels.pop_front();
        Ok(())
    }

    /// Sends the ranges that the peer asked for, each rail taking a fragment whenever it has room.
    /// Returns whether a frame left.
    pub(super) fn send_copies(&mut self, peer: PeerKey) -> bool {
        let (state, key) = (&mut self.state, peer);
        let peer = &mut state.peers[key];
        let Some(route) = &mut peer.route else {
            return false;
        };
        let (mut happened, mut busy_in_a_row) = (false, 0);
        let lanes = route.lanes.len();
        for index in (0..lanes).cycle() {
            let lane = &mut route.lanes[index];
            let Some(copy) = peer.copies.front_mut().filter(|_| busy_in_a_row < lanes) else {
                break;
            };
            let send = state.sends.get(copy.send as usize).filter(|send| send.peer == key);
            let buffer = send.map(|send| &state.requests[send.request].buffer);
            let Some(buffer) = buffer.filter(|buffer| copy.within(buffer.len()).is_some()) else {
                peer.copies.clear();
                state.require(key, None);
                break;
            };
            let (offset, len) = (
                copy.offset as usize,
                fragment_size(route.mover, lane.rail, buffer.len()).min(copy.len as usize),
            );
            let data = Data { receive: copy.receive.into(), offset: copy.offset };
            if send_range(&mut self.transports, lane.rail, data, buffer, offset..offset + len)
                .is_err()
            {
                busy_in_a_row += 1;
                continue;
            }
            (happened, busy_in_a_row) = (true, 0);
            copy.offset += len as u64;
            copy.len -= len as u64;
            lane.counters[Protocol::Copy].add(copy.len == 0, len);
            if copy.len == 0 {
                peer.copies.pop_front();
            }
        }
        happened
    }

    pub(super) fn fin(&mut self, peer: PeerKey, fin: Fin) -> Option<()> {
        let send = self
            .state
            .sends
            .get_mut(fin.send as usize)
            .filter(|send| send.peer == peer && send.awaits_fin)?;
        send.awaits_fin = false;
        if send.has_left() {
            self.end_send(fin.send, fin.cancelled != 0);
        }
        Some(())
    }

    pub(super) fn cancel_send(&mut self, key: u32) {
        let send = &mut self.state.sends[key as usize];
        let peer = self.state.peers.outbox(send.peer);
        if send.position.is_none() {
            peer.sending = None;
            self.end_send(key, true);
        } else if send.awaits_fin && !std::mem::replace(&mut send.cancel_asked, true) {
            let envelope = self.state.requests[send.request].status.envelope;
            let to = send.peer;
            peer.cancels.push_back((envelope, key));
            self.send_ordered(to);
            if !self.state.peers[to].cancels.is_empty() {
                self.alert(to);
            }
        }
    }

    fn end_send(&mut self, key: u32, cancelled: bool) {
        let send = self.state.sends.remove(key as usize);
        if send.open.is_withheld() {
            self.state.stop_awaiting_room(send.open.len as usize, key);
        }
        for (rail, registration) in send.registrations {
            self.transports.module(rail).deregister(registration);
        }
        if let Some(copy) = send.copy {
            self.state.drop_copy(copy);
        }
        match cancelled {
            true => self.state.requests.complete_cancelled(send.request),
            false => self.state.requests.complete_send(send.request),
        }
    }
}
