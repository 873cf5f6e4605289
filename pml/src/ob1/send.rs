//! A send that cannot leave [directly](super::direct): chooses its protocol and sends its frames.

use std::ops::Range;

use bytemuck::Zeroable;
use ironrail_btl::{Access, Busy, Flags, Mover, Rail, Registration, Transports};
use ironrail_rte::Rank;
use smallvec::SmallVec;

use super::budget::OVERHEAD;
use super::direct::Departure;
use super::outbox::send_header;
use super::peer::{Ordered, PeerKey};
use super::route::fragment_size;
use super::wire::{Cancel, Data, Eager, Fin, Header, More, Open};
use super::{Mode, Pml};
use crate::request::Phase;
use crate::{Buffer, Envelope, Error, Protocol, RequestId, Status};

pub(super) struct Outgoing {
    pub(super) request: u32,
    pub(super) peer: PeerKey,
    /// Filled in when the send comes to the head of its queue, so that only few hold registrations.
    open: Option<Open>,
    mode: Mode,
    /// How much of what is sent unasked has left; `None` before the first frame.
    position: Option<usize>,
    awaits_fin: bool,
    cancel_asked: bool,
    /// The whole message, on each of the `keyed_rails`.
    registrations: SmallVec<[(Rail, Registration); 1]>,
    /// The message's bytes, if the caller's request has ended before they could leave.
    pub(super) copy: Option<Vec<u8>>,
}

impl Outgoing {
    pub(super) fn offers_address(&self) -> bool {
        self.open.is_some_and(|open| open.address != 0)
    }

    fn has_left(&self) -> bool {
        self.open.is_some_and(|open| self.position == Some(open.unasked_len()))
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
    (send, open): (&Outgoing, Open),
    buffer: &Buffer,
) -> Result<usize, Busy> {
    let position = send.position.unwrap_or(0);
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
    /// Queues a send behind the peer's earlier ones, and sends what the rails take now.
    /// `may_copy` lets it complete early, by [holding](Self::hold) a copy. It goes on after what has
    /// `begun` to leave directly.
    #[inline(never)]
    pub(super) fn queue_send(
        &mut self,
        (to, envelope): (Rank, Envelope),
        buffer: Buffer,
        mode: Mode,
        may_copy: bool,
        begun: Departure,
    ) -> Result<Option<RequestId>, Error> {
        if let Some(cm) = &mut self.cm {
            return cm.send(&mut self.state, (to, envelope), buffer, mode, may_copy);
        }
        let peer = self.state.peers.find_or_add(to)?;
        self.connect(peer)?;
        let state = &mut self.state;
        let entry = state.sends.vacant_entry();
        let key = entry.key() as u32;
        let (open, position) = match begun {
            Departure::Part(sent) => (Some(Open::eager(envelope, buffer.len())), Some(sent)),
            _ => (None, None),
        };
        let id = state.requests.start(Phase::Sending(key), envelope, buffer);
        entry.insert(Outgoing {
            request: id.index,
            peer,
            open,
            mode,
            position,
            awaits_fin: false,
            cancel_asked: false,
            registrations: SmallVec::new(),
            copy: None,
        });
        state.peers[peer].ordered.push_back(Ordered::Send(key));
        self.send_ordered(peer);
        if self.state.peers[peer].is_blocked() {
            self.state.peers.outbox(peer);
        }
        let is_over = self.take(id)?.is_some() || may_copy && self.hold(key, id);
        Ok((!is_over).then_some(id))
    }

    fn choose_protocol(&mut self, key: u32) -> Open {
        let send = &mut self.state.sends[key as usize];
        let request = &self.state.requests[send.request];
        let peer = &self.state.peers[send.peer];
        let route = peer.route();
        let len = request.buffer.len();
        let mut open = Open {
            envelope: request.status.envelope,
            len: len as u64,
            send: key,
            ..Open::zeroed()
        };
        send.awaits_fin =
            send.mode == Mode::Synchronous || len > route.eager_limit || peer.throttles();
        open.fin = send.awaits_fin.into();
        // The sender cannot know the receiver's offset, so it sends enough of each end for any.
        let edge =
            route.shortest_rdma().filter(|&shortest| len >= shortest).map(|shortest| shortest / 2);
        match request.buffer.run().zip(edge) {
            _ if len <= route.eager_limit => {
                open.head = if peer.throttles() { 0 } else { len as u32 }
            }
            None if peer.throttles() => {}
            None => open.head = len.min(route.rndv_eager_limit) as u32,
            Some((base, edge)) => {
                (open.address, open.head, open.tail) = (base as u64, edge as u32, edge as u32);
                if route.mover == Some(Mover::Peer) && !peer.throttles() {
                    open.head = route.rndv_eager_limit.min(len / 2).max(edge) as u32;
                }
                for (index, lane) in route.lanes.iter().enumerate() {
                    let module = self.transports.module(lane.rail);
                    if lane.rail.flags.contains(Flags::GET)
                        // SAFETY: the buffer is lent until the request completes, after `end_send`.
                        && let Ok(registration) = unsafe { module.register(base, len, Access::REMOTE_READ) }
                    {
                        open.keyed_rails |= 1 << index;
                        send.registrations.push((lane.rail, registration));
                    }
                }
            }
        }
        send.open = Some(open);
        open
    }

    /// Sends the peer's waiting messages, in order, until a rail is busy.
    /// Returns whether a frame left.
    pub(super) fn send_ordered(&mut self, key: PeerKey) -> bool {
        let first = self.state.peers[key].next_out();
        while let Some(&next) = self.state.peers[key].ordered.front() {
            let sent = match next {
                Ordered::Send(send) => self.send_next_frame(send),
                Ordered::Cancel(envelope, send) => self.send_cancel(key, envelope, send),
            };
            let Ok(was_last) = sent else { break };
            let peer = &mut self.state.peers[key];
            peer.count_queued();
            if was_last {
                peer.ordered.pop_front();
            }
        }
        let peer = &mut self.state.peers[key];
        peer.update_direct();
        let happened = peer.next_out() != first;
        if happened && peer.cancels > 0 {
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

    /// Returns whether it was the last of the message's unasked frames.
    fn send_next_frame(&mut self, key: u32) -> Result<bool, Busy> {
        let open = self.state.sends[key as usize].open.unwrap_or_else(|| self.choose_protocol(key));
        let send = &mut self.state.sends[key as usize];
        let buffer = &self.state.requests[send.request].buffer;
        let peer = &mut self.state.peers[send.peer];
        let (sequence, transports) = (peer.next_out(), &mut self.transports);
        let (mover, is_short) = (peer.route().mover, buffer.len() <= peer.route().eager_limit);
        let sent = peer.route_mut().on_quickest(|lane| {
            let (mut rail, is_first) = (lane.rail, send.position.is_none());
            rail.max_send_size = fragment_size(mover, rail, buffer.len());
            let sent = if !is_first {
                send_unasked(transports, rail, More { sequence }, (send, open), buffer)?
            } else if open.wants_fin() || buffer.len() > rail.max_send_size {
                send_unasked(transports, rail, Open { sequence, ..open }, (send, open), buffer)?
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
        let has_left = send.has_left();
        if has_left && !send.awaits_fin {
            self.end_send(key, false);
        }
        Ok(has_left)
    }

    fn send_cancel(&mut self, peer: PeerKey, envelope: Envelope, send: u32) -> Result<bool, Busy> {
        let peer = &mut self.state.peers[peer];
        let cancel = Cancel { sequence: peer.next_out(), envelope, send };
        peer.route_mut().on_quickest(|lane| {
            send_header(&mut self.transports, lane.rail, cancel)?;
            self.transports.module(lane.rail).alert(lane.rail.endpoint);
            Ok(())
        })?;
        peer.cancels -= 1;
        Ok(true)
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
            peer.ordered.retain(|&waiting| waiting != Ordered::Send(key));
            self.end_send(key, true);
        } else if send.awaits_fin && !std::mem::replace(&mut send.cancel_asked, true) {
            let envelope = self.state.requests[send.request].status.envelope;
            let to = send.peer;
            peer.ordered.push_back(Ordered::Cancel(envelope, key));
            peer.cancels += 1;
            self.send_ordered(to);
            if self.state.peers[to].cancels > 0 {
                self.alert(to);
            }
        }
    }

    fn end_send(&mut self, key: u32, cancelled: bool) {
        let send = self.state.sends.remove(key as usize);
        for (rail, registration) in send.registrations {
            self.transports.module(rail).deregister(registration);
        }
        if let Some(copy) = send.copy {
            self.state.budgets.eager_held -= copy.len() + OVERHEAD;
            self.state.spares.give_back(copy);
        }
        let requests = &mut self.state.requests;
        if cancelled {
            return requests.complete_cancelled(send.request);
        }
        let (envelope, len) =
            (requests[send.request].status.envelope, requests[send.request].buffer.len());
        requests.complete(send.request, Status::new(envelope, len, len));
    }
}
