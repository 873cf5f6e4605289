//! The sender's half: the sends that wait to leave for one peer, and the flows that it has paused.

use std::collections::hash_map::Entry;

use ironrail_rte::Rank;
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::{Budgets, Lent, TINY};
use super::fifo::Fifo;
use super::{Flow, Notice, Payload};
use crate::base::{Base, Mode, NewSend, Phase, RequestId, RequestKey};
use crate::{Buffer, Envelope, Tag};

/// Cancelled sends stay in a queue until there are so many, and they are half of it.
const MOST_CANCELLED: usize = 1024;

enum Data {
    Copy(Payload),
    /// With its key among the rank's [`Lent`] sends.
    Lent {
        key: u32,
        len: usize,
    },
}

struct Queued {
    envelope: Envelope,
    data: Data,
}

impl Queued {
    fn len(&self) -> usize {
        match &self.data {
            Data::Copy(payload) => payload.bytes().len(),
            Data::Lent { len, .. } => *len,
        }
    }
}

/// A send that is the next to leave for its peer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leaving {
    /// Its request, which the module has to [end](Base::end_send).
    pub request: RequestKey,
    /// When it completes.
    pub mode: Mode,
    /// The receiver has no room for it, and gets only its envelope.
    pub is_withheld: bool,
    /// Whether a [copy](Base::copy_under_way) could still complete the request early.
    pub may_copy: bool,
    /// The request's buffer, if the caller's own request has ended. Keep it until the send ends.
    pub copy: Option<Vec<u8>>,
}

/// A flow that is paused, or still has sends from when it was.
#[derive(Default)]
struct Backlog {
    sends: Fifo<Queued>,
    is_paused: bool,
    /// Whether it is in [`SendQueue::movable`].
    is_listed: bool,
    /// What the receiver keeps of it beyond its budget, which counts against ours.
    debt: usize,
    wanted: FxHashSet<Tag>,
    /// How many of the sends have each tag, from the first `Want` on.
    tags: Option<FxHashMap<Tag, usize>>,
    /// How many tags are both wanted and here.
    due: usize,
    /// After a wanted message, so many bytes follow unasked. Those with other tags count as skipped.
    window: Option<(Tag, usize)>,
}

/// Why the first send of a [`Backlog`] may leave.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    Free,
    Wanted(Tag),
    /// It goes whole, as a debt.
    Owed,
    Withheld,
}

impl Backlog {
    fn push(&mut self, send: Queued) {
        if let Some(tags) = &mut self.tags {
            let count = tags.entry(send.envelope.tag).or_default();
            self.due += usize::from(*count == 0 && self.wanted.contains(&send.envelope.tag));
            *count += 1;
        }
        self.sends.push(send);
    }

    fn has(&mut self, tag: Tag) -> bool {
        let count = || {
            let mut tags = FxHashMap::default();
            self.sends.iter().for_each(|send| *tags.entry(send.envelope.tag).or_default() += 1);
            tags
        };
        self.tags.get_or_insert_with(count).contains_key(&tag)
    }

    fn want(&mut self, tag: Tag) {
        let is_new = self.wanted.insert(tag);
        self.due += usize::from(is_new && tag != Tag::ANY && self.has(tag));
    }

    /// `affords` says whether the eager budget has room for a length.
    fn release(&mut self, slack: usize, affords: impl Fn(usize) -> bool) -> Option<Release> {
        let send = self.sends.first()?;
        let (tag, len) = (send.envelope.tag, send.len());
        if !self.is_paused {
            return Some(Release::Free);
        }
        if let Some(wanted) = [tag, Tag::ANY].into_iter().find(|tag| self.wanted.remove(tag)) {
            self.due -= usize::from(wanted != Tag::ANY);
            self.window = Some((wanted, slack));
            return Some(Release::Wanted(wanted));
        }
        let may_owe = len <= TINY && (matches!(send.data, Data::Copy(_)) || affords(len));
        let skipped = if may_owe { Release::Owed } else { Release::Withheld };
        // Envelopes let the receiver fetch a batch. For a lone message its `Want` is quicker.
        let may_skip = may_owe || self.sends.len() > 1;
        if let Some((open_to, left)) = &mut self.window
            && let Some(rest) = left.checked_sub(Payload::cost(len))
            && let is_open = [tag, Tag::ANY].contains(open_to)
            && (is_open || may_skip)
        {
            *left = rest;
            return Some(if is_open { Release::Free } else { skipped });
        }
        (self.due > 0).then_some(skipped)
    }

    fn pop(&mut self) -> Queued {
        let send = self.sends.pop().expect("a send was released");
        if let Some(tags) = &mut self.tags
            && let Entry::Occupied(mut count) = tags.entry(send.envelope.tag)
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        send
    }
}

#[derive(Default)]
pub(crate) struct SendQueue {
    /// In the order of sending. When its turn comes, a send whose flow has a backlog joins that.
    sends: Fifo<Queued>,
    backlogs: FxHashMap<Flow, Backlog>,
    /// The backlogs that have changed since they last had to stop.
    movable: Vec<Flow>,
    cancelled: usize,
    /// The peer takes no message of any flow until a rail has caught up.
    pub(crate) is_stopped: bool,
}

impl SendQueue {
    /// Whether every send may leave without a look at the queue.
    pub(crate) fn is_clear(&self) -> bool {
        self.sends.is_empty() && self.backlogs.is_empty() && !self.is_stopped
    }

    pub(crate) fn has_sends(&self) -> bool {
        !self.sends.is_empty() || self.backlogs.values().any(|backlog| !backlog.sends.is_empty())
    }

    /// Whether this one may.
    pub(crate) fn is_clear_for(&self, envelope: Envelope) -> bool {
        !self.is_stopped && !self.can_move() && !self.backlogs.contains_key(&Flow::of(envelope))
    }

    /// False if nothing can leave until the peer sends a notice.
    pub(crate) fn can_move(&self) -> bool {
        (!self.sends.is_empty() || !self.movable.is_empty()) && !self.is_stopped
    }

    pub(super) fn is_paused(&self) -> bool {
        self.backlogs.values().any(|backlog| backlog.is_paused && !backlog.sends.is_empty())
    }

    /// A flow's backlog, which the next departure will look at.
    fn stir(&mut self, flow: Flow) -> Option<&mut Backlog> {
        let backlog = self.backlogs.get_mut(&flow)?;
        if !std::mem::replace(&mut backlog.is_listed, true) {
            self.movable.push(flow);
        }
        Some(backlog)
    }

    fn next(&mut self, slack: usize, affords: impl Fn(usize) -> bool) -> Option<(Queued, Release)> {
        loop {
            while let Some(flow) = self.movable.last() {
                let backlog = self.backlogs.get_mut(flow).expect("a listed flow has a backlog");
                if let Some(release) = backlog.release(slack, &affords) {
                    let send = backlog.pop();
                    if release == Release::Owed {
                        backlog.debt += Payload::cost(send.len());
                    }
                    return Some((send, release));
                }
                backlog.is_listed = false;
                if !backlog.is_paused {
                    self.backlogs.remove(flow);
                }
                self.movable.pop();
            }
            let send = self.sends.pop()?;
            match self.stir(Flow::of(send.envelope)) {
                Some(backlog) => backlog.push(send),
                None => return Some((send, Release::Free)),
            }
        }
    }

    fn len(&self) -> usize {
        self.sends.len() + self.backlogs.values().map(|backlog| backlog.sends.len()).sum::<usize>()
    }

    fn retain(&mut self, mut keep: impl FnMut(&Queued) -> bool) {
        self.sends.retain(&mut keep);
        for backlog in self.backlogs.values_mut() {
            backlog.sends.retain(&mut keep);
            (backlog.tags, backlog.due) = (None, 0);
            std::mem::take(&mut backlog.wanted).into_iter().for_each(|tag| backlog.want(tag));
        }
    }
}

impl Base {
    /// Puts a send at the end of a peer's queue. If it `may_copy`, it completes as soon as the
    /// budget affords that; `None` is returned if it does now.
    ///
    /// # Safety
    /// The buffer's memory stays alive and unchanged until the send completes.
    pub unsafe fn enqueue(&mut self, send: NewSend) -> Option<RequestId> {
        let NewSend { to: peer, envelope, buffer, mode, may_copy, .. } = send;
        let len = buffer.len();
        self.queued.count += 1;
        let (data, id) = if may_copy && self.budgets.affords(len) {
            // SAFETY: the caller vouches for the memory.
            (Data::Copy(unsafe { self.copy_for_queue(&buffer) }), None)
        } else {
            let key = self.queued.lent.vacant_key() as u32;
            let id = self.requests.start(Phase::Queued(key), envelope, buffer);
            self.queued.lent.insert(Lent::Waiting { request: id.key(), mode, peer });
            if may_copy {
                self.queued.copyable.insert((len, key));
            }
            (Data::Lent { key, len }, Some(id))
        };
        self.peers[peer].queue.sends.push(Queued { envelope, data });
        id
    }

    /// Queues a send to a peer whose [address is pending](ironrail_bml::Error::AddressPending). It does not
    /// complete before the peer is [connected](Self::peer_connected), since it may yet be out of reach.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    #[cold]
    pub unsafe fn enqueue_unconnected(&mut self, send: NewSend) -> Option<RequestId> {
        let (peer, may_copy) = (send.to, send.may_copy);
        // SAFETY: the caller's promise is passed on.
        let id = unsafe { self.enqueue(NewSend { may_copy: false, ..send }) };
        self.peers[peer].uncopied.extend(id.filter(|_| may_copy));
        id
    }

    /// Lets copies complete the sends of up to `eager_limit` bytes that waited for a peer's address.
    pub fn peer_connected(&mut self, peer: Rank, eager_limit: usize) {
        for id in std::mem::take(&mut self.peers[peer].uncopied) {
            if let Ok(request) = self.requests.get(id)
                && let Phase::Queued(key) = request.phase
                && request.buffer.len() <= eager_limit
            {
                self.queued.copyable.insert((request.buffer.len(), key));
            }
        }
        self.copy_waiting_sends();
    }

    /// Takes the next send that may leave out of a peer's queue.
    pub fn next_send(&mut self, peer: Rank) -> Option<Leaving> {
        loop {
            let (budgets, queue) = (&mut self.budgets, &mut self.peers[peer].queue);
            let (send, release) = queue.next(budgets.slack, |len| budgets.affords(len))?;
            match release {
                Release::Owed => budgets.eager_held += Payload::cost(send.len()),
                Release::Wanted(tag) => self.send_notice(
                    peer,
                    Notice::new(Notice::SERVED, Flow::of(send.envelope), tag, 0),
                ),
                Release::Free | Release::Withheld => {}
            }
            let is_withheld = release == Release::Withheld;
            let payload = match send.data {
                Data::Copy(payload) => payload,
                Data::Lent { key, len } => match self.queued.lent.remove(key as usize) {
                    Lent::Copied(payload) => payload,
                    Lent::Cancelled => {
                        self.peers[peer].queue.cancelled -= 1;
                        continue;
                    }
                    Lent::Waiting { request, mode, .. } => {
                        self.queued.count -= 1;
                        let may_copy = self.queued.copyable.remove(&(len, key));
                        return Some(Leaving { request, mode, is_withheld, may_copy, copy: None });
                    }
                },
            };
            self.queued.count -= 1;
            self.requests.end_work();
            let copy = payload.into_vec(&mut self.pool);
            let buffer = Buffer::bytes(copy.as_ptr(), copy.len());
            let request = self.requests.start_released(Phase::Matched, send.envelope, buffer);
            let (mode, copy) = (Mode::Standard, Some(copy));
            return Some(Leaving { request, mode, is_withheld, may_copy: false, copy });
        }
    }

    /// Cancels the send in [`Phase::Queued`] with this key.
    pub(crate) fn cancel_queued(&mut self, key: u32) {
        let lent = &mut self.queued.lent;
        let Lent::Waiting { request, peer, .. } =
            std::mem::replace(&mut lent[key as usize], Lent::Cancelled)
        else {
            unreachable!("a queued request waits")
        };
        self.queued.copyable.remove(&(self.requests[request].buffer.len(), key));
        self.queued.count -= 1;
        self.requests.complete_cancelled(request);
        let queue = &mut self.peers[peer].queue;
        queue.cancelled += 1;
        if queue.cancelled.is_multiple_of(MOST_CANCELLED) && 2 * queue.cancelled > queue.len() {
            queue.cancelled = 0;
            queue.retain(|send| match send.data {
                Data::Lent { key, .. } if matches!(lent[key as usize], Lent::Cancelled) => {
                    lent.remove(key as usize);
                    false
                }
                _ => true,
            });
        }
    }

    /// Empties a peer's queue, and fails its sends because `cause` has failed.
    pub(crate) fn fail_queue(&mut self, peer: Rank, cause: Rank) {
        let SendQueue { sends, backlogs, .. } = std::mem::take(&mut self.peers[peer].queue);
        self.budgets.eager_held -= backlogs.values().map(|backlog| backlog.debt).sum::<usize>();
        for mut sends in backlogs.into_values().map(|backlog| backlog.sends).chain([sends]) {
            while let Some(send) = sends.pop() {
                let len = send.len();
                let lent = match send.data {
                    Data::Copy(payload) => Lent::Copied(payload),
                    Data::Lent { key, .. } => {
                        self.queued.copyable.remove(&(len, key));
                        self.queued.lent.remove(key as usize)
                    }
                };
                match lent {
                    Lent::Cancelled => continue,
                    Lent::Waiting { request, .. } => self.requests.complete_failed(request, cause),
                    Lent::Copied(_) => {
                        self.budgets.eager_held -= Budgets::cost(len);
                        self.requests.end_work();
                    }
                }
                self.queued.count -= 1;
            }
        }
        self.copy_waiting_sends();
    }

    /// Acts on a receiver's notice. Returns `None` if it makes no sense.
    pub(super) fn obey(&mut self, peer: Rank, notice: Notice) -> Option<()> {
        let queue = &mut self.peers[peer].queue;
        if notice.kind == Notice::PAUSE {
            let backlog = queue.backlogs.entry(notice.flow).or_default();
            backlog.wanted.clear();
            (backlog.is_paused, backlog.due, backlog.window) = (true, 0, None);
        }
        let backlog = queue.stir(notice.flow).filter(|backlog| backlog.is_paused)?;
        match notice.kind {
            Notice::PAUSE | Notice::EXCESS => {}
            Notice::RESUME if notice.excess == 0 => backlog.is_paused = false,
            Notice::WANT => backlog.want(notice.tag),
            _ => return None,
        }
        let debt = self.budgets.eager_limit.min(notice.excess as usize);
        self.budgets.eager_held -= std::mem::replace(&mut backlog.debt, debt);
        self.budgets.eager_held += debt;
        self.copy_waiting_sends();
        Some(())
    }
}
