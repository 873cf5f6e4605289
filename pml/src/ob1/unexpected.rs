//! The messages that came before their receives.
//!
//! A message is queued under each shape of pattern that the program has used, so a receive looks at
//! one head.

use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;

use super::State;
use super::peer::PeerKey;
use super::queues::Queues;
use super::wire::Open;
use crate::envelope::{EXACT, SHAPES, Shape};
use crate::flow::{Fetch, Payload};
use crate::{Envelope, Pattern};

/// More room than this is made for an unexpected message only as its bytes come.
const MOST_RESERVED: usize = 1 << 20;
/// What a queue of its own adds to a message, in a hash table that is partly empty.
const QUEUE_COST: usize = 40;
/// Tables that have grown past this many messages are given back once they are empty.
const MOST_IDLE_ROOM: usize = 1 << 16;

/// A message that did not come whole in one frame.
pub(crate) struct Opened {
    pub(crate) open: Open,
    /// The payloads of its frames so far, or the place of its fetch.
    pub(crate) bytes: Vec<u8>,
    pub(crate) fetch: Option<Fetch>,
}

impl Opened {
    /// What it counts against the budget, once all that is sent unasked has come.
    fn cost(&self) -> usize {
        let fetched = self.fetch.map_or(0, |_| self.open.len as usize);
        Payload::cost(0) + size_of::<Self>() + 16 + self.open.unasked_len() + fetched
    }
}

enum Body {
    Whole(Payload),
    /// With its key among the [`Opened`], which keeps the other messages small.
    Open(u32),
}

pub(crate) struct Message {
    pub(crate) envelope: Envelope,
    pub(crate) peer: PeerKey,
    /// Its place among all messages, which also tells it from others that had its key.
    pub(super) order: u64,
    body: Body,
}

// With its link in a queue, that is what `Payload::cost` counts.
const _: () = assert!(size_of::<Message>() <= 56);

#[derive(Default)]
pub(crate) struct Unexpected {
    pub(super) messages: Slab<Message>,
    opened: Slab<Opened>,
    by_shape: [Queues; SHAPES],
    /// The wildcard shapes that are kept up.
    wild_shapes: Vec<Shape>,
    /// Those that a matched probe has taken out of the queues.
    pub(super) claimed: FxHashSet<u32>,
    /// By the senders' names for them, from the first cancellation until none is left.
    by_send: Option<FxHashMap<(PeerKey, u32), u32>>,
    arrivals: u64,
    costs: usize,
}

impl Unexpected {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// The bytes that the messages count against the budget.
    pub(crate) fn held(&self) -> usize {
        // An entry of each wildcard shape has a link too.
        let queues: usize = self.by_shape.iter().map(Queues::hashed).sum();
        self.costs + QUEUE_COST * queues + 8 * self.wild_shapes.len() * self.messages.len()
    }

    pub(crate) fn len_of(&self, key: u32) -> usize {
        match &self.messages[key as usize].body {
            Body::Whole(payload) => payload.bytes().len(),
            Body::Open(opened) => self.opened[*opened as usize].open.len as usize,
        }
    }

    pub(crate) fn opened(&mut self, key: u32) -> Option<&mut Opened> {
        match self.messages.get(key as usize)?.body {
            Body::Whole(_) => None,
            Body::Open(opened) => Some(&mut self.opened[opened as usize]),
        }
    }

    /// Gives a withheld message bytes for all its data. The caller sets its `fetch`.
    pub(crate) fn make_room_for_data(&mut self, key: u32) -> &mut Opened {
        let len = self.len_of(key);
        self.costs += len;
        let opened = self.opened(key).expect("a withheld message is opened");
        opened.bytes = vec![0; len];
        opened
    }

    fn cost(&self, body: &Body) -> usize {
        match body {
            Body::Whole(payload) => Payload::cost(payload.bytes().len()),
            Body::Open(opened) => self.opened[*opened as usize].cost(),
        }
    }

    /// The sender's name for a message, if it awaits an answer.
    fn name(&self, message: &Message) -> Option<(PeerKey, u32)> {
        let Body::Open(opened) = message.body else { return None };
        let Opened { open, fetch, .. } = &self.opened[opened as usize];
        // After a fetch the sender may have given the name to another message.
        (open.wants_fin() && fetch.is_none()).then_some((message.peer, open.send))
    }

    fn insert(&mut self, envelope: Envelope, peer: PeerKey, body: Body) -> u32 {
        self.arrivals += 1;
        let message = Message { envelope, peer, order: self.arrivals, body };
        let name = self.by_send.as_ref().and_then(|_| self.name(&message));
        let key = self.messages.insert(message) as u32;
        if let Some((by_send, name)) = self.by_send.as_mut().zip(name) {
            by_send.insert(name, key);
        }
        for &shape in [EXACT].iter().chain(&self.wild_shapes) {
            self.by_shape[shape].push(envelope.pattern(shape), key);
        }
        key
    }

    /// The oldest message that matches.
    pub(super) fn find(&mut self, pattern: Pattern) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        let shape = pattern.shape();
        if shape != EXACT && !self.wild_shapes.contains(&shape) {
            self.keep_up(shape);
        }
        self.by_shape[shape].first(pattern)
    }

    #[cold]
    fn keep_up(&mut self, shape: Shape) {
        let keys = self.messages.iter().map(|(key, _)| key as u32);
        let mut waiting: Vec<_> = keys.filter(|key| !self.claimed.contains(key)).collect();
        waiting.sort_unstable_by_key(|&key| self.messages[key as usize].order);
        for key in waiting {
            self.by_shape[shape].push(self.messages[key as usize].envelope.pattern(shape), key);
        }
        self.wild_shapes.push(shape);
    }

    /// The waiting message that a peer knows as `send`, if it can be given back.
    fn find_send(&mut self, envelope: Envelope, peer: PeerKey, send: u32) -> Option<u32> {
        if self.by_send.is_none() && !self.opened.is_empty() {
            let named = |(key, message)| Some((self.name(message)?, key as u32));
            self.by_send = Some(self.messages.iter().filter_map(named).collect());
        }
        let key = *self.by_send.as_ref()?.get(&(peer, send))?;
        // The entry of a message that has been fetched since may be out of date.
        let message = self.messages.get(key as usize)?;
        let is_it = message.envelope == envelope && self.name(message) == Some((peer, send));
        (is_it && !self.claimed.contains(&key)).then_some(key)
    }

    fn unlink(&mut self, key: u32) {
        let envelope = self.messages[key as usize].envelope;
        for &shape in [EXACT].iter().chain(&self.wild_shapes) {
            self.by_shape[shape].remove(envelope.pattern(shape), key);
        }
    }

    /// Hides a message from later receives and probes.
    pub(super) fn claim(&mut self, key: u32) {
        self.unlink(key);
        self.claimed.insert(key);
    }

    fn remove(&mut self, key: u32) -> Message {
        if self.claimed.is_empty() || !self.claimed.remove(&key) {
            self.unlink(key);
        }
        let message = self.messages.remove(key as usize);
        if let Some(name) = self.by_send.as_ref().and_then(|_| self.name(&message)) {
            self.by_send.as_mut().map(|by_send| by_send.remove(&name));
        }
        message
    }

    fn tidy(&mut self) {
        if self.is_empty() {
            self.by_send = None;
            if self.messages.capacity() > MOST_IDLE_ROOM {
                *self = Self { arrivals: self.arrivals, ..Self::default() };
            }
        }
    }
}

impl State {
    /// Keeps a message that no receive has matched, and returns its key.
    pub(crate) fn keep(
        &mut self,
        (peer, envelope): (PeerKey, Envelope),
        open: Option<Open>,
        payload: &[u8],
    ) -> u32 {
        let body = match open {
            None => Body::Whole(Payload::of(payload, &mut self.spares)),
            Some(open) => {
                let mut bytes = self.spares.take(open.unasked_len().min(MOST_RESERVED));
                bytes.extend(payload);
                let opened = Opened { open, bytes, fetch: None };
                Body::Open(self.unexpected.opened.insert(opened) as u32)
            }
        };
        let cost = self.unexpected.cost(&body);
        self.unexpected.costs += cost;
        let (key, order) = (self.unexpected.insert(envelope, peer, body), self.unexpected.arrivals);
        self.count_kept((peer, envelope), order, cost);
        if open.is_some_and(|open| open.is_withheld()) {
            self.note_withheld((peer, envelope), order, key);
        }
        key
    }

    /// Removes a message, and has `use_it` deal with its contents before the room is used again.
    #[inline(always)]
    fn remove_unexpected<T>(
        &mut self,
        key: u32,
        use_it: impl FnOnce(&mut Self, (PeerKey, Envelope), u64, Result<Payload, Opened>) -> T,
    ) -> T {
        let Message { envelope, peer, order, body } = self.unexpected.remove(key);
        let cost = self.unexpected.cost(&body);
        self.unexpected.costs -= cost;
        let contents = match body {
            Body::Whole(payload) => Ok(payload),
            Body::Open(opened) => Err(self.unexpected.opened.remove(opened as usize)),
        };
        if contents.as_ref().is_err_and(|opened| opened.open.is_withheld()) {
            self.forget_withheld((peer, envelope), order);
        }
        self.unexpected.tidy();
        self.count_taken((peer, envelope), order, cost);
        let result = use_it(self, (peer, envelope), order, contents);
        self.fetch_into_room();
        result
    }

    /// Gives a waiting message to a receive. If its data has yet to be asked for or to come, that is
    /// left to the caller, who gets the sender, the envelope and the bytes so far.
    pub(crate) fn match_unexpected(
        &mut self,
        request: u32,
        key: u32,
    ) -> Option<(PeerKey, Open, Vec<u8>)> {
        self.remove_unexpected(key, |state, (peer, envelope), order, contents| {
            match contents {
                Ok(payload) => {
                    state.deliver_whole(request, envelope, payload.bytes());
                    payload.recycle(&mut state.spares);
                }
                Err(Opened { open, bytes, fetch: Some(fetch) }) => {
                    state.deliver_fetched(request, open, fetch, bytes)
                }
                Err(Opened { open, bytes, fetch: None }) => {
                    if open.is_withheld() {
                        state.fetch_ahead((peer, envelope), order);
                    }
                    return Some((peer, open, bytes));
                }
            }
            None
        })
    }

    /// Drops the message that a peer knows as `send`. Returns false if a receive has it.
    pub(crate) fn give_back(&mut self, (peer, envelope): (PeerKey, Envelope), send: u32) -> bool {
        let found = self.unexpected.find_send(envelope, peer, send);
        let recycle = |state: &mut Self, _, _, contents: Result<_, Opened>| {
            contents.err().map(|opened| state.spares.give_back(opened.bytes))
        };
        found.map(|key| self.remove_unexpected(key, recycle)).is_some()
    }
}
