//! The `cm` component: matching by a libfabric provider.
//!
//! ```text
//! eager          Eager + data -->
//! synchronous    Offer + data -->   <-- Last, at the match
//! rendezvous     Offer -->   <-- Wanted   piece ==>   ...   <-- Last   piece ==>
//! cancel         Offer -->   Cancel -->   <-- Cancelled
//! ```
//!
//! What the provider matches is never longer than the eager limit, and lands in a buffer of that
//! size. So it truncates nothing, and a receive that is too short asks only for what it can hold.
//! Pieces go straight between the callers' buffers, under a tag that names their receive.
//! [`matching`] says how probes and overflow work without `FI_PEEK`, which some providers lack.
//!
//! A provider may keep a whole buffer for each unexpected message, however short. So a sender has
//! only [`CREDITS`] frames that its receiver has not drawn out of the provider. Beyond that,
//! flow control is the [base](crate::base)'s.

mod component;
mod domains;
mod endpoint;
mod environment;
mod links;
mod matching;
mod providers;
mod receive;
mod send;
mod sockets;
mod tags;
mod wire;

use std::collections::VecDeque;
use std::time::Duration;

use ironrail_bml::Endpoints;
use ironrail_btl::Properties;
use ironrail_mca::Registry;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;

pub(crate) use self::component::CmComponent;
use self::component::Fabric;
use self::endpoint::{Address, Ended, Memory, Outcome, Refused};
use self::links::Links;
use self::matching::Matching;
use self::receive::Pull;
use self::send::{Offer, Unsent};
use self::wire::{Header, Reply};
use crate::base::{Announcement, Base, NewSend, Notice, RequestKey};
use crate::{Counters, Description, Error, Module, RailReport, RequestId};

/// The component's name, under which its address is advertised.
const NAME: &str = "cm";
/// The most frames under messages' tags that a peer's provider may hold for this rank.
const CREDITS: u32 = 128;
/// The clock is read for the [`Links`] once in so many polls, and after a sleep.
const POLLS_PER_LOOK: u32 = 256;
/// Receives that stand ready for replies.
const REPLY_RECEIVES: usize = 16;
/// The most polls of the provider in one progress call.
const ROUNDS: usize = 8;
/// How often a peer is woken while it owes the answer to a cancellation.
const WAKE_INTERVAL: Duration = Duration::from_millis(1);

/// Why an operation was given to the provider.
#[derive(Clone, Copy)]
enum Purpose {
    /// A header or a reply, with the length of the data that counts against the eager budget.
    Frame {
        to: Rank,
        charged: Option<usize>,
    },
    Piece {
        to: Rank,
        offer: u32,
    },
    /// The receive with this request.
    Posted(u32),
    Wildcard,
    Reply,
    Pull(u32),
}

#[derive(Default)]
struct Peer {
    /// Looked up at the first send.
    address: Option<Address>,
    /// Replies, pieces, and at most one frame under a message's tag.
    unsent: VecDeque<Unsent>,
    /// They leave after those, and before the peer's queue.
    cancels: VecDeque<Header>,
    in_flight: usize,
    /// Our frames that the peer has not said it has drawn, and its own that we have not.
    credits_used: u32,
    credits_owed: u32,
    /// Whether it is in [`Cm::waiting`].
    is_waiting: bool,
    /// Whether the provider has ever taken a send to it.
    is_reached: bool,
    counters: Counters,
}

/// One rank's module.
struct Cm {
    fabric: Fabric,
    rank: Rank,
    peers: FxHashMap<Rank, Peer>,
    /// The peers for which something waits that may leave.
    waiting: Vec<Rank>,
    in_flight: usize,
    offers: Slab<Offer>,
    /// How many cancellations each peer has yet to answer, and when those peers were last woken.
    cancelling: FxHashMap<Rank, usize>,
    woken_at: Duration,
    matching: Matching,
    pulls: Slab<Pull>,
    /// The pulls whose next piece has no receive yet.
    due_pulls: VecDeque<u32>,
    reply_receives: usize,
    queued_sends: u32,
    links: Option<Links>,
    polls_to_look: u32,
    ended: Vec<Ended<Purpose>>,
}

impl Cm {
    fn new(fabric: Fabric, rank: Rank, link_timeout: Duration) -> Self {
        Self {
            matching: Matching::new(&fabric),
            links: Links::watch(&fabric, link_timeout),
            polls_to_look: 0,
            fabric,
            rank,
            peers: FxHashMap::default(),
            waiting: Vec::new(),
            in_flight: 0,
            offers: Slab::new(),
            cancelling: FxHashMap::default(),
            woken_at: Duration::ZERO,
            pulls: Slab::new(),
            due_pulls: VecDeque::new(),
            reply_receives: 0,
            queued_sends: 0,
            ended: Vec::new(),
        }
    }

    #[cold]
    fn fail(&self, base: &mut Base, peer: Option<Rank>, cause: &str) {
        let (rank, provider) = (self.rank, &self.fabric.limits.provider);
        base.report_failure(
            peer.unwrap_or(rank),
            ironrail_bml::Error::Other(match peer {
                Some(peer) => {
                    format!("rank {rank} lost its link to rank {peer} over {provider}: {cause}")
                }
                None => format!("the provider {provider} of rank {rank} failed: {cause}"),
            }),
        );
    }

    /// The memory of an operation that was not started. Any cause but a busy provider is a failure.
    fn take_back(&self, base: &mut Base, peer: Option<Rank>, refused: Refused) -> Memory {
        refused.1.inspect(|cause| self.fail(base, peer, cause));
        refused.0
    }

    /// Returns whether anything happened.
    fn poll(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        let (mut happened, mut ended) = (false, std::mem::take(&mut self.ended));
        self.matching.count_poll();
        self.start_what_waits(base, endpoints);
        for _ in 0..ROUNDS {
            if let Err(cause) = self.fabric.endpoint.poll(&mut ended) {
                self.fail(base, None, &cause);
            }
            if ended.is_empty() {
                break;
            }
            ended.drain(..).for_each(|end| happened |= self.end(base, end));
            self.start_what_waits(base, endpoints);
        }
        self.ended = ended;
        self.polls_to_look = self.polls_to_look.checked_sub(1).unwrap_or_else(|| {
            self.look_at_links(base);
            POLLS_PER_LOOK
        });
        happened
    }

    fn look_at_links(&mut self, base: &mut Base) {
        let is_unreached =
            |rank| self.peers.get(&rank).is_some_and(|peer| peer.is_waiting && !peer.is_reached);
        if let Some(links) = &mut self.links
            && let Some((peer, cause)) = links.look(base.now(), is_unreached)
        {
            self.fail(base, Some(peer), &cause);
        }
    }

    /// Gives the provider as much as it takes.
    fn start_what_waits(&mut self, base: &mut Base, endpoints: &mut Endpoints) {
        while self.reply_receives < REPLY_RECEIVES {
            let memory = Memory::Owned(base.pool.take(Reply::LONGEST));
            let tag = (self.fabric.tags.reply(), 0);
            if let Err(refused) = self.fabric.endpoint.receive(tag, memory, Purpose::Reply) {
                self.take_back(base, None, refused);
                self.want_wildcard();
                break;
            }
            self.reply_receives += 1;
        }
        self.start_pulls(base);
        self.arrange_receives(base);
        self.send_queues(base, endpoints);
        base.requests.set_background_work(!self.is_flushed());
    }

    /// Returns false if this only cancelled the wildcard receive.
    fn end(&mut self, base: &mut Base, end: Ended<Purpose>) -> bool {
        let Ended { purpose, memory, outcome } = end;
        let peer = match purpose {
            Purpose::Frame { to, .. } | Purpose::Piece { to, .. } => Some(to),
            Purpose::Pull(key) => Some(self.pulls[key as usize].from),
            _ => None,
        };
        let len = match outcome {
            Outcome::Done(len) => Some(len),
            Outcome::Cancelled if peer.is_none() => None,
            Outcome::Cancelled => return (self.fail(base, peer, "it was closed"), true).1,
            Outcome::Failed(cause) => return (self.fail(base, peer, &cause), true).1,
        };
        let bytes = match memory {
            Memory::Owned(bytes) => bytes,
            Memory::Lent(_) => Vec::new(),
        };
        let handled = match purpose {
            Purpose::Frame { to, charged } => {
                charged.into_iter().for_each(|len| base.refund(len));
                self.count_sent(to);
                Some(())
            }
            Purpose::Piece { to, offer } => {
                self.count_sent(to);
                self.piece_sent(base, offer);
                Some(())
            }
            Purpose::Reply => {
                self.reply_receives -= 1;
                len.map_or(Some(()), |_| self.read_reply(base, &bytes))
            }
            Purpose::Pull(key) => self.piece_came(base, key, len, &bytes),
            Purpose::Posted(request) => {
                self.posted_ended(base, request, bytes, len.is_some());
                return true;
            }
            Purpose::Wildcard => {
                self.wildcard_ended(base, bytes, len.is_some());
                return len.is_some();
            }
        };
        self.require(base, handled);
        base.pool.give_back(bytes);
        true
    }

    fn require(&self, base: &mut Base, handled: Option<()>) {
        if handled.is_none() {
            self.fail(base, None, "a message makes no sense; do all ranks use the same Ironrail?");
        }
    }

    /// Wakes the peers that owe the answer to a cancellation. Nothing else would make one that is away
    /// look for it, and since it travels on another network, waking once may not do.
    fn wake_cancelling(&mut self, base: &Base, endpoints: &mut Endpoints) {
        if !self.cancelling.is_empty() && base.now() >= self.woken_at + WAKE_INTERVAL {
            self.woken_at = base.now();
            self.cancelling.keys().for_each(|&peer| endpoints.wake(peer));
        }
    }

    /// The provider, described as a rail.
    fn properties(&self) -> Properties {
        let mut properties = Properties::new(NAME);
        properties.device = Some(self.fabric.limits.provider.clone());
        properties.eager_limit = self.fabric.eager_limit;
        properties
    }
}

// SAFETY: a request ends only after the provider has reported every operation on its buffer. A provider
// cannot drop the operations of one peer, so a failure closes it.
unsafe impl Module for Cm {
    fn describe(&self) -> Description {
        self.fabric.describe()
    }

    fn notes(&self, registry: &Registry) -> Vec<String> {
        self.fabric.notes(registry)
    }

    unsafe fn send(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        send: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.queue_send(base, endpoints, send) }
    }

    fn begin_receive(
        &mut self,
        base: &mut Base,
        request: RequestKey,
        from: Rank,
        message: Announcement,
        unasked: &[u8],
    ) {
        self.accept(base, request, from, message, unasked);
    }

    fn notify(&mut self, base: &mut Base, to: Rank, notice: Notice) {
        self.reply_with(base, to, Reply::new(Reply::NOTICE, 0), notice.to_bytes());
    }

    fn progress(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        let happened = self.poll(base, endpoints);
        self.wake_cancelling(base, endpoints);
        happened
    }

    /// What waits for the provider counts as a request instead, since it gets every progress call anyway.
    fn is_stalled(&self) -> bool {
        false
    }

    fn is_flushed(&self) -> bool {
        self.waiting.is_empty()
            && self.in_flight == 0
            && self.pulls.is_empty()
            && !self.matching.is_cancelling()
    }

    fn cancel_send(&mut self, base: &mut Base, endpoints: &mut Endpoints, key: u32) {
        self.take_offer_back(base, key);
        self.start_what_waits(base, endpoints);
    }

    fn copy_send(&mut self, base: &mut Base, key: u32) {
        self.copy_if_possible(base, key);
    }

    fn close(&mut self) -> bool {
        self.fabric.endpoint.close()
    }

    fn receive_posted(&mut self, base: &mut Base, request: RequestKey) {
        self.adopt(base, request);
    }

    fn cancel_receive(&mut self, request: RequestKey) -> bool {
        self.cancel_with_provider(request)
    }

    fn request_full_poll(&mut self) {
        self.want_wildcard();
        self.polls_to_look = 0;
    }

    fn rails(&mut self, _: &mut Endpoints, _: Rank) -> Result<Vec<Properties>, Error> {
        Ok(vec![self.properties()])
    }

    fn report(&mut self, _: &mut Base, _: &mut Endpoints) -> Vec<RailReport> {
        let report = |(&peer, Peer { counters, .. }): (_, &Peer)| RailReport {
            peer,
            label: self.properties().label(),
            is_primary: true,
            round_trip: None,
            counters: counters.clone(),
        };
        self.peers.iter().map(report).collect()
    }
}
