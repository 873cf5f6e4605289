//! A send from its start to its end, and the queue of what waits to leave for each peer.

use ironrail_rte::Rank;

use super::endpoint::{Loan, Memory};
use super::wire::{HEADER, Header, Reply};
use super::{Cm, Purpose};
use crate::ob1::{OVERHEAD, State};
use crate::request::Phase;
use crate::{Buffer, Envelope, Error, Mode, Protocol, RequestId, Status};

/// The most sends to one peer that the provider has, so that a busy peer cannot take all its room.
const WINDOW: usize = 64;

/// A send that awaits a reply.
pub(super) struct Offer {
    request: u32,
    to: Rank,
    /// What its copy counts against the eager budget, if it has one.
    charge: usize,
    pieces: usize,
    /// The receiver will ask for no more.
    is_answered: bool,
    cancel_asked: bool,
}

pub(super) struct Queued {
    tag: u64,
    memory: Memory,
    purpose: Purpose,
    /// The offer that it opens.
    opens: Option<u32>,
}

impl Cm {
    pub(crate) fn peer_of(&self, offer: u32) -> Rank {
        self.offers[offer as usize].to
    }

    fn enqueue(&mut self, to: Rank, queued: Queued) {
        let queue = &mut self.peers.entry(to).or_default().queue;
        if queue.is_empty() {
            self.waiting.push(to);
        }
        queue.push_back(queued);
    }

    fn enqueue_bare(&mut self, state: &mut State, to: Rank, tag: u64, bytes: &[u8]) {
        let mut frame = state.spares.take(bytes.len());
        frame.extend(bytes);
        let purpose = Purpose::Frame { to, charge: 0 };
        self.enqueue(to, Queued { tag, memory: Memory::Owned(frame), purpose, opens: None });
    }

    pub(super) fn reply(&mut self, state: &mut State, to: Rank, reply: Reply) {
        let reply = Reply { from: self.rank.0, ..reply };
        self.enqueue_bare(state, to, self.fabric.tags.reply(), bytemuck::bytes_of(&reply));
    }

    fn connect(&mut self, peer: Rank) -> Result<(), Error> {
        let address = &mut self.peers.entry(peer).or_default().address;
        if address.is_none() {
            let name =
                if peer == self.rank { Ok(self.fabric.name.clone()) } else { (self.lookup)(peer) };
            let inserted = name.and_then(|name| self.fabric.endpoint.insert(&name));
            *address = Some(inserted.map_err(|cause| Error::NoAddress { peer, cause })?);
        }
        Ok(())
    }

    /// Starts a send as [`Pml::send`](crate::Pml::send) does, whose caller vouches for the buffer.
    /// `may_copy` lets an offer complete early.
    pub(crate) fn send(
        &mut self,
        state: &mut State,
        (to, envelope): (Rank, Envelope),
        mut buffer: Buffer,
        mode: Mode,
        may_copy: bool,
    ) -> Result<Option<RequestId>, Error> {
        state.peers.find_or_add(to)?;
        self.connect(to)?;
        let (peer, len) = (self.peers.entry(to).or_default(), buffer.len());
        let is_short = len <= self.fabric.eager_limit;
        let is_affordable = self.eager_held + len + OVERHEAD <= self.eager_budget;
        let is_backed_up = !peer.queue.is_empty() || peer.in_flight == WINDOW;
        let carries_data = len <= self.fabric.longest_unasked
            && peer.throttles_heard.is_multiple_of(2)
            && (is_affordable || !is_backed_up);
        let is_held = !carries_data && is_short && is_affordable && may_copy;
        let carried = if carries_data { len } else { 0 };
        let protocol = if carries_data { Protocol::Eager } else { Protocol::Rendezvous };
        peer.counters[protocol].add(true, carried);
        let charge = if carries_data || is_held { len + OVERHEAD } else { 0 };
        self.eager_held += charge;

        let key = self.offers.vacant_key() as u32;
        let kind = match mode {
            Mode::Standard if carries_data => Header::EAGER,
            _ if is_held || buffer.run().is_some() => Header::OFFER,
            _ => Header::SCATTERED_OFFER,
        };
        let header = Header { envelope, from: self.rank.0, len: len as u64, send: key, kind };
        let mut frame = state.spares.take(HEADER + carried);
        frame.extend(bytemuck::bytes_of(&header));
        if carries_data {
            // SAFETY: the caller has lent the buffer.
            unsafe { buffer.append_to(&mut frame) };
        }
        let (opens, mut request) = ((kind != Header::EAGER).then_some(key), None);
        if opens.is_some() {
            // SAFETY: likewise.
            let copy = is_held.then(|| unsafe { buffer.to_vec() });
            if let Some(copy) = &copy {
                buffer = Buffer::bytes(copy.as_ptr(), len);
            }
            let id = state.requests.start(Phase::Sending(key), envelope, buffer);
            self.offers.insert(Offer {
                request: id.index,
                to,
                charge: if is_held { charge } else { 0 },
                pieces: 0,
                is_answered: false,
                cancel_asked: false,
            });
            match copy {
                Some(copy) => state.requests.release(id, Box::new(copy))?,
                None => request = Some(id),
            }
        }
        let purpose = Purpose::Frame { to, charge: if is_held { 0 } else { charge } };
        let tag = self.fabric.tags.message(envelope);
        self.enqueue(to, Queued { tag, memory: Memory::Owned(frame), purpose, opens });
        if is_backed_up {
            self.progress(state);
        } else {
            self.start_what_waits(state);
        }
        Ok(request)
    }

    /// Sends what waits for each peer, in order, until the provider is busy.
    pub(super) fn send_queues(&mut self, state: &mut State) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|&to| {
            if let Err(error) = self.connect(to) {
                state.fail(error);
            }
            loop {
                let peer = self.peers.entry(to).or_default();
                let Some(address) = peer.address.filter(|_| peer.in_flight < WINDOW) else {
                    return !peer.queue.is_empty();
                };
                let Some(Queued { tag, memory, purpose, opens }) = peer.queue.pop_front() else {
                    return false;
                };
                if let Err(refused) = self.fabric.endpoint.send(address, tag, memory, purpose) {
                    let memory = self.take_back(state, Some(to), refused);
                    let queue = &mut self.peers.entry(to).or_default().queue;
                    queue.push_front(Queued { tag, memory, purpose, opens });
                    return true;
                }
                peer.in_flight += 1;
                self.in_flight += 1;
            }
        });
        self.waiting = waiting;
    }

    pub(super) fn count_sent(&mut self, to: Rank) {
        self.peers.entry(to).or_default().in_flight -= 1;
        self.in_flight -= 1;
    }

    /// Returns `None` if it makes no sense.
    pub(super) fn read_reply(&mut self, state: &mut State, bytes: &[u8]) -> Option<()> {
        let reply: Reply = bytemuck::try_pod_read_unaligned(bytes).ok()?;
        let (to, key) = (Rank(reply.from), reply.send);
        let peer = self.peers.get_mut(&to)?;
        if reply.kind == Reply::THROTTLE {
            peer.throttles_heard = peer.throttles_heard.max(reply.offset);
            return Some(());
        }
        let offer = self.offers.get_mut(key as usize);
        let offer = offer.filter(|offer| offer.to == to && !offer.is_answered)?;
        match reply.kind {
            Reply::CANCELLED if offer.cancel_asked && offer.pieces == 0 => {
                self.end_offer(state, key, true);
                return Some(());
            }
            Reply::WANTED | Reply::LAST => offer.is_answered = reply.kind == Reply::LAST,
            _ => return None,
        }
        let buffer = &state.requests[offer.request].buffer;
        let (offset, len) = (reply.offset as usize, reply.len as usize);
        let piece =
            buffer.slice(offset..offset.checked_add(len).filter(|&end| end <= buffer.len())?);
        if len > 0 {
            // SAFETY: the buffer is lent until the request completes, after its last piece.
            let memory = unsafe {
                match piece.run() {
                    Some(base) => Memory::Lent(Loan::new(base, len)),
                    None => Memory::Owned(piece.to_vec()),
                }
            };
            offer.pieces += 1;
            peer.counters[Protocol::Copy].add(offer.is_answered, len);
            let (tag, purpose) =
                (self.fabric.tags.piece(reply.receive), Purpose::Piece { to, offer: key });
            self.enqueue(to, Queued { tag, memory, purpose, opens: None });
        }
        self.end_offer_if_done(state, key);
        Some(())
    }

    pub(super) fn piece_sent(&mut self, state: &mut State, key: u32) {
        self.offers[key as usize].pieces -= 1;
        self.end_offer_if_done(state, key);
    }

    fn end_offer_if_done(&mut self, state: &mut State, key: u32) {
        if let Offer { is_answered: true, pieces: 0, .. } = self.offers[key as usize] {
            self.end_offer(state, key, false);
        }
    }

    fn end_offer(&mut self, state: &mut State, key: u32, cancelled: bool) {
        let Offer { request, charge, cancel_asked, .. } = self.offers.remove(key as usize);
        self.eager_held -= charge;
        if cancel_asked {
            self.cancelling.retain(|&other| other != key);
        }
        let requests = &mut state.requests;
        if cancelled {
            return requests.complete_cancelled(request);
        }
        let (envelope, len) = (requests[request].status.envelope, requests[request].buffer.len());
        requests.complete(request, Status::new(envelope, len, len));
    }

    pub(crate) fn cancel_send(&mut self, state: &mut State, key: u32) {
        let offer = &mut self.offers[key as usize];
        let (to, envelope) = (offer.to, state.requests[offer.request].status.envelope);
        let queue = &mut self.peers.entry(to).or_default().queue;
        if let Some(at) = queue.iter().rposition(|queued| queued.opens == Some(key)) {
            if let Some(Queued { purpose: Purpose::Frame { charge, .. }, .. }) = queue.remove(at) {
                self.eager_held -= charge;
            }
            self.end_offer(state, key, true);
        } else if !offer.is_answered && !std::mem::replace(&mut offer.cancel_asked, true) {
            self.cancelling.push(key);
            let from = self.rank.0;
            let cancel = Header { envelope, from, len: 0, send: key, kind: Header::CANCEL };
            let tag = self.fabric.tags.cancellation();
            self.enqueue_bare(state, to, tag, bytemuck::bytes_of(&cancel));
        }
        self.start_what_waits(state);
    }
}
