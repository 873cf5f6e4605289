//! A point-to-point component that copies every message through one rail, in frames.
//!
//! ```text
//! sender                                      receiver
//!   -- WHOLE envelope, data -->               a short standard message
//!   -- OFFER envelope, length, key -->        any other
//!   <-- ASK key, bytes that fit --            once a receive has matched it
//!   -- DATA key, offset, data -->  ...
//! ```
//!
//! Requests, matching and flow control are those of Ironrail's `pml::base`.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ironrail::bml::{Endpoints, Garbled, UserId};
use ironrail::btl::{Frame, Kind};
use ironrail::pml::base::{
    Announcement, Answer, Arrival, Base, Leaving, NewSend, Notice, Outcome, RequestKey,
};
use ironrail::pml::{
    Component, Context, Envelope, Error, Job, Mode, Module, Refusal, RequestId, Tag,
};
use ironrail::rte::Rank;

const WHOLE: Kind = UserId::PML.kind(0);
const OFFER: Kind = UserId::PML.kind(1);
const ASK: Kind = UserId::PML.kind(2);
const DATA: Kind = UserId::PML.kind(3);
const NOTICE: Kind = UserId::PML.kind(4);

/// Bytes of data in a frame. Every transport's frames hold as much.
const PIECE: usize = 1024;

/// The point-to-point component `stream`.
#[derive(Clone, Default)]
pub struct Stream {
    /// How many messages its modules have sent.
    pub sent: Arc<AtomicUsize>,
}

impl Component for Stream {
    fn name(&self) -> &'static str {
        "stream"
    }

    fn description(&self) -> &'static str {
        "Copies every message through one rail"
    }

    fn priority(&self) -> i64 {
        30
    }

    fn open(&self, _: Job) -> Result<Box<dyn Module>, Refusal> {
        Ok(Box::new(Streams { sent: self.sent.clone(), ..Streams::default() }))
    }
}

/// What waits for room on a rail.
enum Unsent {
    Control(Kind, Vec<u8>),
    Whole(Leaving),
    /// The range of a send that is still to go.
    Data(Leaving, usize, usize),
}

#[derive(Default)]
struct Streams {
    sent: Arc<AtomicUsize>,
    /// The peers that may have something to be sent to them.
    outboxes: BTreeMap<Rank, VecDeque<Unsent>>,
    /// The sends that await an `ASK`, and the receives that await data, by the peer and the send's key.
    offered: HashMap<(Rank, u32), Leaving>,
    asked: HashMap<(Rank, u32), (RequestKey, Announcement)>,
}

fn header(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn words_of(Envelope { context, source, tag, .. }: Envelope) -> [u64; 3] {
    [context.0, source, tag.0].map(u64::from)
}

fn envelope_of(context: u64, source: u64, tag: u64) -> Envelope {
    Envelope::new(Context(context as u32), source as u32, Tag(tag as u32))
}

impl Streams {
    fn outbox(&mut self, peer: Rank) -> &mut VecDeque<Unsent> {
        self.outboxes.entry(peer).or_default()
    }

    /// The first frame of a send that has left its queue.
    fn begin_send(&mut self, base: &Base, to: Rank, send: Leaving) -> Unsent {
        self.sent.fetch_add(1, Relaxed);
        let len = base.buffer(send.request).len();
        let is_short = send.mode == Mode::Standard && len <= PIECE;
        if is_short && !send.is_withheld {
            return Unsent::Whole(send);
        }
        let ([context, source, tag], key) = (words_of(base.envelope(send.request)), send.request);
        self.offered.insert((to, key), send);
        Unsent::Control(
            OFFER,
            header(&[context, source, tag, len as u64, key.into(), is_short.into()]),
        )
    }

    /// Sends one frame, unless the rail is full or the peer is not connected yet. Returns what is left of it.
    fn transmit(
        base: &mut Base,
        endpoints: &mut Endpoints,
        to: Rank,
        unsent: Unsent,
    ) -> Result<Option<Unsent>, Unsent> {
        let Some(rail) = endpoints.try_connect(to).map(|endpoint| endpoint.rails()[0].rail) else {
            return Err(unsent);
        };
        let (kind, header, data) = match &unsent {
            Unsent::Control(kind, header) => (*kind, header.clone(), None),
            Unsent::Whole(send) => (
                WHOLE,
                header(&words_of(base.envelope(send.request))),
                Some(base.buffer(send.request).clone()),
            ),
            Unsent::Data(send, start, end) => {
                let piece = base.buffer(send.request).slice(*start..*end.min(&(start + PIECE)));
                (DATA, header(&[send.request.into(), *start as u64]), Some(piece))
            }
        };
        let len = data.as_ref().map_or(0, |data| data.len());
        // SAFETY: a send's buffer is lent until it is ended, below.
        let fill = |space: &mut [u8]| data.iter().for_each(|data| unsafe { data.read(0, space) });
        if endpoints.am_send(rail, kind, &header, len, fill).is_err() {
            return Err(unsent);
        }
        match unsent {
            Unsent::Data(send, start, end) if start + len < end => {
                return Ok(Some(Unsent::Data(send, start + len, end)));
            }
            Unsent::Whole(send) | Unsent::Data(send, ..) => {
                base.end_send(send.request, send.copy, Outcome::Sent)
            }
            Unsent::Control(..) => {}
        }
        Ok(None)
    }
}

// SAFETY: it touches a buffer only while it keeps the request, which it forgets as it ends it.
unsafe impl Module for Streams {
    unsafe fn send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        mut send: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        self.outbox(send.to);
        send.may_copy = false;
        // SAFETY: the caller's promise is passed on.
        let request = unsafe { base.enqueue(send) };
        self.progress(base, endpoints);
        Ok(request)
    }

    fn begin_receive(
        &mut self,
        base: &mut Base,
        request: RequestKey,
        from: Rank,
        message: Announcement,
        _: &[u8],
    ) {
        let fitting = message.len.min(base.buffer(request).len());
        self.outbox(from)
            .push_back(Unsent::Control(ASK, header(&[message.send.into(), fitting as u64])));
        self.asked.insert((from, message.send), (request, message));
    }

    fn notify(&mut self, _: &mut Base, to: Rank, notice: Notice) {
        self.outbox(to).push_back(Unsent::Control(NOTICE, notice.to_bytes().into()));
    }

    fn receive(
        &mut self,
        base: &mut Base,
        Frame { from, kind, header, payload, .. }: Frame<'_>,
    ) -> Result<(), Garbled> {
        let words: Vec<_> = header.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        match (kind, &words[..]) {
            (WHOLE, &[context, source, tag]) => {
                _ = base.arrive(from, envelope_of(context, source, tag), payload)
            }
            (OFFER, &[context, source, tag, len, key, is_withheld]) => {
                let message = Announcement {
                    envelope: envelope_of(context, source, tag),
                    send: key as u32,
                    len: len as usize,
                    unasked_len: 0,
                    answer: if is_withheld == 1 { Answer::Withheld } else { Answer::AtMatch },
                    details: [0; 2],
                };
                if let Arrival::Matched(request) = base.announce(from, message, &[]) {
                    self.begin_receive(base, request, from, message, &[]);
                }
            }
            (ASK, &[key, fitting]) => {
                let send = self.offered.remove(&(from, key as u32)).ok_or(Garbled)?;
                let end = base.buffer(send.request).len().min(fitting as usize);
                self.outbox(from).push_back(Unsent::Data(send, 0, end));
            }
            (DATA, &[key, start]) => {
                let &(request, message) = self.asked.get(&(from, key as u32)).ok_or(Garbled)?;
                let (buffer, start) = (base.buffer(request), start as usize);
                let left = message.len.min(buffer.len()).checked_sub(start);
                let left = left.and_then(|left| left.checked_sub(payload.len())).ok_or(Garbled)?;
                // SAFETY: a receive's buffer is lent until it is completed, and the bytes fit.
                unsafe { buffer.write(start, payload) };
                if left == 0 {
                    self.asked.remove(&(from, key as u32));
                    base.complete_receive(request, message.envelope, message.len);
                }
            }
            (NOTICE, _) => {
                self.outbox(from);
                base.receive_notice(from, Notice::from_bytes(header)?)?;
            }
            _ => return Err(Garbled),
        }
        Ok(())
    }

    fn progress(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        let mut happened = false;
        for (to, mut outbox) in std::mem::take(&mut self.outboxes) {
            while let Some(unsent) = outbox
                .pop_front()
                .or_else(|| base.next_send(to).map(|send| self.begin_send(base, to, send)))
            {
                match Self::transmit(base, endpoints, to, unsent) {
                    Ok(rest) => rest.into_iter().for_each(|rest| outbox.push_front(rest)),
                    Err(unsent) => {
                        outbox.push_front(unsent);
                        self.outboxes.insert(to, outbox);
                        break;
                    }
                }
                happened = true;
            }
        }
        happened
    }

    fn is_stalled(&self) -> bool {
        !self.outboxes.is_empty()
    }

    fn is_flushed(&self) -> bool {
        self.outboxes.is_empty() && self.asked.is_empty()
    }

    fn close(&mut self) -> bool {
        *self = Self::default();
        true
    }
}
