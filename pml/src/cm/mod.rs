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
//! [flow control](crate::flow) is the same as `ob1`'s.

mod endpoint;
mod environment;
mod links;
mod matching;
mod providers;
mod receive;
mod selection;
mod send;
mod sockets;
mod tags;
mod wire;

use std::collections::VecDeque;
use std::time::Duration;

use ironrail_btl::Properties;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;

use self::endpoint::{Address, Ended, Memory, Outcome, Refused};
use self::links::Links;
use self::matching::Matching;
use self::receive::Pull;
use self::selection::Fabric;
pub use self::selection::Selection;
use self::send::{Offer, Unsent};
use self::wire::{Header, Reply};
use crate::ob1::{Lookup, State};
use crate::{Config, Counters, Error, RailReport};

/// The most frames under messages' tags that a peer's provider may hold for this rank.
const CREDITS: u32 = 128;
/// The clock is read for the [`Links`] once in so many polls, and after a sleep.
const POLLS_PER_LOOK: u32 = 256;
/// Receives that stand ready for replies.
const REPLY_RECEIVES: usize = 16;
/// The most polls of the provider in one progress call.
const ROUNDS: usize = 8;
/// How often a peer is woken while it owes the answer to a cancellation.
const KNOCK_INTERVAL: Duration = Duration::from_millis(1);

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
    Net,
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

/// All that `cm` adds to a rank's [`State`], whose requests and queues it shares with `ob1`.
pub(crate) struct Cm {
    fabric: Fabric,
    rank: Rank,
    lookup: Lookup,
    peers: FxHashMap<Rank, Peer>,
    /// The peers for which something waits that may leave.
    waiting: Vec<Rank>,
    in_flight: usize,
    offers: Slab<Offer>,
    /// How many cancellations each peer has yet to answer, and when those peers were last woken.
    cancelling: FxHashMap<Rank, usize>,
    knocked_at: Duration,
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
    pub(crate) fn new(config: &Config, fabric: Fabric, rank: Rank, lookup: Lookup) -> Self {
        Self {
            matching: Matching::new(&fabric),
            links: Links::watch(&fabric, config.cm.link_timeout),
            polls_to_look: 0,
            fabric,
            rank,
            lookup,
            peers: FxHashMap::default(),
            waiting: Vec::new(),
            in_flight: 0,
            offers: Slab::new(),
            cancelling: FxHashMap::default(),
            knocked_at: Duration::ZERO,
            pulls: Slab::new(),
            due_pulls: VecDeque::new(),
            reply_receives: 0,
            queued_sends: 0,
            ended: Vec::new(),
        }
    }

    #[cold]
    fn fail(&self, state: &mut State, peer: Option<Rank>, cause: &str) {
        let (rank, provider) = (self.rank, &self.fabric.limits.provider);
        state.fail(Error::Fabric(match peer {
            Some(peer) => {
                format!("rank {rank} lost its link to rank {peer} over {provider}: {cause}")
            }
            None => format!("the provider {provider} of rank {rank} failed: {cause}"),
        }));
    }

    /// The memory of an operation that was not started. Any cause but a busy provider is a failure.
    fn take_back(&self, state: &mut State, peer: Option<Rank>, refused: Refused) -> Memory {
        refused.1.inspect(|cause| self.fail(state, peer, cause));
        refused.0
    }

    /// Returns whether anything happened.
    pub(crate) fn progress(&mut self, state: &mut State) -> bool {
        let (mut happened, mut ended) = (false, std::mem::take(&mut self.ended));
        self.matching.count_poll();
        self.start_what_waits(state);
        for _ in 0..ROUNDS {
            if let Err(cause) = self.fabric.endpoint.poll(&mut ended) {
                self.fail(state, None, &cause);
            }
            if ended.is_empty() {
                break;
            }
            ended.drain(..).for_each(|end| happened |= self.end(state, end));
            self.start_what_waits(state);
        }
        self.ended = ended;
        self.polls_to_look = self.polls_to_look.checked_sub(1).unwrap_or_else(|| {
            self.look_at_links(state);
            POLLS_PER_LOOK
        });
        happened
    }

    fn look_at_links(&mut self, state: &mut State) {
        let is_unreached =
            |rank| self.peers.get(&rank).is_some_and(|peer| peer.is_waiting && !peer.is_reached);
        if let Some(links) = &mut self.links
            && let Some((peer, cause)) = links.look((state.clock)(), is_unreached)
        {
            self.fail(state, Some(peer), &cause);
        }
    }

    /// Has the next progress call do what most leave out.
    pub(crate) fn sweep(&mut self) {
        self.want_net();
        self.polls_to_look = 0;
    }

    /// Gives the provider as much as it takes.
    pub(crate) fn start_what_waits(&mut self, state: &mut State) {
        while self.reply_receives < REPLY_RECEIVES {
            let memory = Memory::Owned(state.spares.take(Reply::LONGEST));
            let tag = (self.fabric.tags.reply(), 0);
            if let Err(refused) = self.fabric.endpoint.receive(tag, memory, Purpose::Reply) {
                self.take_back(state, None, refused);
                self.want_net();
                break;
            }
            self.reply_receives += 1;
        }
        self.start_pulls(state);
        self.arrange_receives(state);
        self.send_queues(state);
        state.requests.set_errand(!self.is_flushed());
    }

    /// Returns false if this only cancelled the wildcard receive.
    fn end(&mut self, state: &mut State, end: Ended<Purpose>) -> bool {
        let Ended { purpose, memory, outcome } = end;
        let peer = match purpose {
            Purpose::Frame { to, .. } | Purpose::Piece { to, .. } => Some(to),
            Purpose::Pull(key) => Some(self.pulls[key as usize].from),
            _ => None,
        };
        let len = match outcome {
            Outcome::Done(len) => Some(len),
            Outcome::Cancelled if peer.is_none() => None,
            Outcome::Cancelled => return (self.fail(state, peer, "it was closed"), true).1,
            Outcome::Failed(cause) => return (self.fail(state, peer, &cause), true).1,
        };
        let bytes = match memory {
            Memory::Owned(bytes) => bytes,
            Memory::Lent(_) => Vec::new(),
        };
        let handled = match purpose {
            Purpose::Frame { to, charged } => {
                charged.into_iter().for_each(|len| state.refund(len));
                self.count_sent(to);
                Some(())
            }
            Purpose::Piece { to, offer } => {
                self.count_sent(to);
                self.piece_sent(state, offer);
                Some(())
            }
            Purpose::Reply => {
                self.reply_receives -= 1;
                len.map_or(Some(()), |_| self.read_reply(state, &bytes))
            }
            Purpose::Pull(key) => self.piece_came(state, key, len, &bytes),
            Purpose::Posted(request) => {
                self.posted_ended(state, request, bytes, len.is_some());
                return true;
            }
            Purpose::Net => {
                self.net_ended(state, bytes, len.is_some());
                return len.is_some();
            }
        };
        self.require(state, handled);
        state.spares.give_back(bytes);
        true
    }

    fn require(&self, state: &mut State, handled: Option<()>) {
        if handled.is_none() {
            self.fail(state, None, "a message makes no sense; do all ranks use the same Ironrail?");
        }
    }

    /// Whether all that can leave unasked has left, and no matched message is under way.
    pub(crate) fn is_flushed(&self) -> bool {
        self.waiting.is_empty()
            && self.in_flight == 0
            && self.pulls.is_empty()
            && !self.matching.is_cancelling()
    }

    /// The peers that are due to be woken. Nothing else would make one that is away look for a
    /// cancellation, and since that travels apart from the knock, one knock may not do.
    pub(crate) fn due_knocks(&mut self, state: &State) -> Vec<Rank> {
        if self.cancelling.is_empty() || (state.clock)() < self.knocked_at + KNOCK_INTERVAL {
            return Vec::new();
        }
        self.knocked_at = (state.clock)();
        self.cancelling.keys().copied().collect()
    }

    /// The provider, described as a rail.
    pub(crate) fn properties(&self) -> Properties {
        let mut properties = Properties::new("cm");
        properties.device = Some(self.fabric.limits.provider.clone());
        properties.eager_limit = self.fabric.eager_limit;
        properties
    }

    pub(crate) fn report(&self) -> impl Iterator<Item = RailReport> {
        self.peers.iter().map(|(&peer, Peer { counters, .. })| RailReport {
            peer,
            label: self.properties().label(),
            is_primary: true,
            round_trip: None,
            counters: counters.clone(),
        })
    }
}
