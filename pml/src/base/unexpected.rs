//! The messages that came before their receives.
//!
//! A message is queued under each shape of pattern that the program has used, so a receive looks at
//! one head.

use ironrail_handles::Table;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;

use super::flow::{Fetch, Payload};
use super::queues::Queues;
use super::{Announcement, Answer, Base, Phase, RequestKey, Status};
use crate::envelope::{EXACT, SHAPES, Shape};
use crate::{Context, Envelope, Pattern};

/// More room than this is made for an unexpected message only as its bytes come.
const MOST_RESERVED: usize = 1 << 20;
/// What a queue of its own adds to a message, in a hash table that is partly empty.
const QUEUE_COST: usize = 40;
/// Tables that have grown past this many messages are given back once they are empty.
const MOST_IDLE_ROOM: usize = 1 << 16;

/// A message that [`Pml::claim`](crate::Pml::claim) set aside for one receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageId(u32);

impl MessageId {
    /// The id as a number, for handles in other languages.
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

/// What has become of an announced message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// A receive has matched it, and is the module's to complete.
    Matched(RequestKey),
    /// It waits under this key, for [`Base::append`].
    Unexpected(u32),
}

/// A message that did not come whole in one frame.
pub(crate) struct Announced {
    pub(crate) announcement: Announcement,
    /// The payloads of its frames so far, or the place of its fetch.
    pub(crate) bytes: Vec<u8>,
    pub(crate) fetch: Option<Fetch>,
}

impl Announced {
    /// What it counts against the budget, once all that is sent unasked has come.
    fn cost(&self) -> usize {
        let fetched = self.fetch.map_or(0, |_| self.announcement.len);
        Payload::cost(0) + size_of::<Self>() + 16 + self.announcement.unasked_len + fetched
    }
}

enum Body {
    Whole(Payload),
    /// With its key among the [`Announced`], which keeps the other messages small.
    Announced(u32),
}

pub(crate) struct Message {
    pub(crate) envelope: Envelope,
    pub(crate) peer: Rank,
    /// Its place among all messages.
    pub(crate) order: u64,
    body: Body,
}

// With its link in a queue, that is what `Payload::cost` counts.
const _: () = assert!(size_of::<Message>() <= 56);

#[derive(Default)]
pub(crate) struct Unexpected {
    pub(crate) messages: Slab<Message>,
    announced: Slab<Announced>,
    by_shape: [Queues; SHAPES],
    /// The wildcard shapes that are kept up.
    wild_shapes: Vec<Shape>,
    /// Those that a matched probe has taken out of the queues.
    pub(crate) claimed: FxHashMap<u32, MessageId>,
    /// Their keys, by handle.
    claims: Table<u32>,
    /// By the senders' names for them, from the first cancellation until none is left.
    by_send: Option<FxHashMap<(Rank, u32), u32>>,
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
            Body::Announced(announced) => self.announced[*announced as usize].announcement.len,
        }
    }

    pub(crate) fn announced(&mut self, key: u32) -> Option<&mut Announced> {
        match self.messages.get(key as usize)?.body {
            Body::Whole(_) => None,
            Body::Announced(announced) => Some(&mut self.announced[announced as usize]),
        }
    }

    /// Gives a withheld message bytes for all its data. The caller sets its `fetch`.
    pub(crate) fn make_room_for_data(&mut self, key: u32) -> &mut Announced {
        let len = self.len_of(key);
        self.costs += len;
        let announced = self.announced(key).expect("a withheld message is announced");
        announced.bytes = vec![0; len];
        announced
    }

    fn cost(&self, body: &Body) -> usize {
        match body {
            Body::Whole(payload) => Payload::cost(payload.bytes().len()),
            Body::Announced(announced) => self.announced[*announced as usize].cost(),
        }
    }

    /// The sender's name for a message, if it awaits an answer.
    fn name(&self, message: &Message) -> Option<(Rank, u32)> {
        let Body::Announced(announced) = message.body else { return None };
        let Announced { announcement, fetch, .. } = &self.announced[announced as usize];
        // After a fetch the sender may have given the name to another message.
        (announcement.answer != Answer::None && fetch.is_none())
            .then_some((message.peer, announcement.send))
    }

    fn insert(&mut self, envelope: Envelope, peer: Rank, body: Body) -> u32 {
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
    #[inline]
    pub(crate) fn find(&mut self, pattern: Pattern) -> Option<u32> {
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
        let mut waiting: Vec<_> = keys.filter(|key| !self.claimed.contains_key(key)).collect();
        waiting.sort_unstable_by_key(|&key| self.messages[key as usize].order);
        for key in waiting {
            self.by_shape[shape].push(self.messages[key as usize].envelope.pattern(shape), key);
        }
        self.wild_shapes.push(shape);
    }

    /// The waiting message that a peer knows as `send`, if it can be given back.
    fn find_send(&mut self, envelope: Envelope, peer: Rank, send: u32) -> Option<u32> {
        if self.by_send.is_none() && !self.announced.is_empty() {
            let named = |(key, message)| Some((self.name(message)?, key as u32));
            self.by_send = Some(self.messages.iter().filter_map(named).collect());
        }
        let key = *self.by_send.as_ref()?.get(&(peer, send))?;
        // The entry of a message that has been fetched since may be out of date.
        let message = self.messages.get(key as usize)?;
        let is_it = message.envelope == envelope && self.name(message) == Some((peer, send));
        (is_it && !self.claimed.contains_key(&key)).then_some(key)
    }

    fn unlink(&mut self, key: u32) {
        let envelope = self.messages[key as usize].envelope;
        for &shape in [EXACT].iter().chain(&self.wild_shapes) {
            self.by_shape[shape].remove(envelope.pattern(shape), key);
        }
    }

    /// Hides a message from later receives and probes.
    pub(crate) fn claim(&mut self, key: u32) -> MessageId {
        self.unlink(key);
        let id = MessageId(self.claims.insert(key));
        self.claimed.insert(key, id);
        id
    }

    pub(crate) fn find_claimed(&mut self, id: MessageId) -> Option<(u32, Envelope)> {
        let key = *self.claims.get(id.0)?;
        Some((key, self.messages[key as usize].envelope))
    }

    /// The unclaimed messages in a context whose senders wait for no answer.
    pub(crate) fn unawaited_in(&self, context: Context) -> Vec<u32> {
        let is_unawaited = |message: &Message| match message.body {
            Body::Whole(_) => true,
            Body::Announced(key) => {
                self.announced[key as usize].announcement.answer == Answer::None
            }
        };
        let found = self.messages.iter().filter(|(_, it)| it.envelope.context == context);
        let keys = found.filter(|(_, it)| is_unawaited(it)).map(|(key, _)| key as u32);
        keys.filter(|key| !self.claimed.contains_key(key)).collect()
    }

    /// What a probe says of a message.
    pub(crate) fn status(&self, key: u32) -> Status {
        Status::new(self.messages[key as usize].envelope, self.len_of(key), usize::MAX)
    }

    fn remove(&mut self, key: u32) -> Message {
        match if self.claimed.is_empty() { None } else { self.claimed.remove(&key) } {
            Some(id) => _ = self.claims.remove(id.0),
            None => self.unlink(key),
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

impl Base {
    /// Takes in a message that has come whole. Returns whether a receive was waiting for it.
    #[inline(always)]
    pub fn arrive(&mut self, from: Rank, envelope: Envelope, payload: &[u8]) -> bool {
        match self.posted.take(envelope, &self.requests) {
            Some(request) => (self.deliver_whole(request, envelope, payload), true).1,
            None => (self.keep_whole((from, envelope), payload), false).1,
        }
    }

    /// Takes in the start of any other message, with the first of the bytes that come unasked.
    pub fn announce(&mut self, from: Rank, message: Announcement, unasked: &[u8]) -> Arrival {
        let Some(request) = self.posted.take(message.envelope, &self.requests) else {
            return Arrival::Unexpected(self.keep(
                (from, message.envelope),
                Some(&message),
                unasked,
            ));
        };
        self.requests[request].phase = Phase::Matched;
        Arrival::Matched(request)
    }

    /// Adds to the unasked bytes of an unexpected message. Returns false if it expects no more.
    pub fn append(&mut self, key: u32, bytes: &[u8]) -> bool {
        let expects = |message: &&mut Announced| {
            message.fetch.is_none()
                && message.bytes.len() + bytes.len() <= message.announcement.unasked_len
        };
        self.unexpected
            .announced(key)
            .filter(expects)
            .map(|message| message.bytes.extend(bytes))
            .is_some()
    }

    /// The oldest unexpected message that matches. If there is none, paused senders are asked for one.
    #[inline]
    pub(crate) fn find_unexpected(&mut self, pattern: Pattern) -> Option<u32> {
        let found = self.unexpected.find(pattern);
        if found.is_none() {
            self.want(pattern);
        }
        found
    }

    /// Keeps a message that no receive has matched, and returns its key.
    #[inline(never)]
    pub(super) fn keep(
        &mut self,
        (peer, envelope): (Rank, Envelope),
        announcement: Option<&Announcement>,
        payload: &[u8],
    ) -> u32 {
        self.file_lone();
        let body = match announcement {
            None => Body::Whole(Payload::of(payload, &mut self.pool)),
            Some(&announcement) => {
                let mut bytes = self.pool.take(announcement.unasked_len.min(MOST_RESERVED));
                bytes.extend(payload);
                let announced = Announced { announcement, bytes, fetch: None };
                Body::Announced(self.unexpected.announced.insert(announced) as u32)
            }
        };
        let cost = self.unexpected.cost(&body);
        self.unexpected.costs += cost;
        let (key, order) = (self.unexpected.insert(envelope, peer, body), self.unexpected.arrivals);
        self.count_kept((peer, envelope), order, cost);
        if announcement.is_some_and(|announcement| announcement.is_withheld()) {
            self.note_withheld((peer, envelope), order, key);
        }
        key
    }

    /// Removes a message, and has `use_it` deal with its contents before the room is used again.
    #[inline(always)]
    fn remove_unexpected<T>(
        &mut self,
        key: u32,
        use_it: impl FnOnce(&mut Self, (Rank, Envelope), u64, Result<Payload, Announced>) -> T,
    ) -> T {
        let Message { envelope, peer, order, body } = self.unexpected.remove(key);
        let cost = self.unexpected.cost(&body);
        self.unexpected.costs -= cost;
        let contents = match body {
            Body::Whole(payload) => Ok(payload),
            Body::Announced(announced) => Err(self.unexpected.announced.remove(announced as usize)),
        };
        if contents.as_ref().is_err_and(|announced| announced.announcement.is_withheld()) {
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
    ) -> Option<(Rank, Announcement, Vec<u8>)> {
        self.remove_unexpected(key, |base, (peer, envelope), order, contents| {
            match contents {
                Ok(payload) => {
                    base.deliver_whole(request, envelope, payload.bytes());
                    payload.recycle(&mut base.pool);
                }
                Err(Announced { bytes, fetch: Some(fetch), .. }) => {
                    base.deliver_fetched(request, envelope, fetch, bytes)
                }
                Err(Announced { announcement, bytes, fetch: None }) => {
                    if announcement.is_withheld() {
                        base.fetch_ahead((peer, envelope), order);
                    }
                    base.requests[request].phase = Phase::Matched;
                    return Some((peer, announcement, bytes));
                }
            }
            None
        })
    }

    /// Drops the message that a peer knows as `send`. Returns false if a receive has it.
    pub fn give_back(&mut self, peer: Rank, envelope: Envelope, send: u32) -> bool {
        let found = self.unexpected.find_send(envelope, peer, send);
        let recycle = |base: &mut Self, _, _, contents: Result<_, Announced>| {
            contents.err().map(|announced| base.pool.give_back(announced.bytes))
        };
        found.map(|key| self.remove_unexpected(key, recycle)).is_some()
    }
}
