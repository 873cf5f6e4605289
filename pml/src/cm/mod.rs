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

mod endpoint;
mod matching;
mod providers;
mod receive;
mod selection;
mod send;
mod tags;
mod wire;

use std::collections::VecDeque;
use std::time::Duration;

use ironrail_btl::Properties;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;

use self::endpoint::{Address, Ended, Memory, Outcome, Refused};
use self::matching::Matching;
use self::receive::Pull;
use self::selection::Fabric;
pub use self::selection::Selection;
use self::send::{Offer, Queued};
use self::wire::Reply;
use crate::ob1::{Lookup, State};
use crate::{Config, Counters, Error, RailReport};

/// Receives that stand ready for replies.
const REPLY_RECEIVES: usize = 16;
/// The most polls of the provider in one progress call.
const ROUNDS: usize = 8;
/// How often a peer is woken while it owes the answer to a cancellation.
const KNOCK_INTERVAL: Duration = Duration::from_millis(1);

/// Why an operation was given to the provider.
#[derive(Clone, Copy)]
enum Purpose {
    /// A header or a reply, with what it counts against the eager budget.
    Frame {
        to: Rank,
        charge: usize,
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
    queue: VecDeque<Queued>,
    in_flight: usize,
    /// The last count of each side's throttle replies.
    throttles_told: u64,
    throttles_heard: u64,
    counters: Counters,
}

/// All that `cm` adds to a rank's [`State`], whose requests and queues it shares with `ob1`.
pub(crate) struct Cm {
    fabric: Fabric,
    rank: Rank,
    lookup: Lookup,
    peers: FxHashMap<Rank, Peer>,
    /// The peers whose queue is not empty.
    waiting: Vec<Rank>,
    in_flight: usize,
    offers: Slab<Offer>,
    /// The offers whose cancellation is not answered, and when their peers were last woken.
    cancelling: Vec<u32>,
    knocked_at: Duration,
    matching: Matching,
    pulls: Slab<Pull>,
    /// The pulls whose next piece has no receive yet.
    due_pulls: VecDeque<u32>,
    reply_receives: usize,
    eager_held: usize,
    eager_budget: usize,
    unexpected_budget: usize,
    throttled: Vec<Rank>,
    ended: Vec<Ended<Purpose>>,
}

impl Cm {
    pub(crate) fn new(config: &Config, fabric: Fabric, rank: Rank, lookup: Lookup) -> Self {
        Self {
            matching: Matching::new(&fabric),
            fabric,
            rank,
            lookup,
            peers: FxHashMap::default(),
            waiting: Vec::new(),
            in_flight: 0,
            offers: Slab::new(),
            cancelling: Vec::new(),
            knocked_at: Duration::ZERO,
            pulls: Slab::new(),
            due_pulls: VecDeque::new(),
            reply_receives: 0,
            eager_held: 0,
            eager_budget: config.eager_budget,
            unexpected_budget: config.unexpected_budget,
            throttled: Vec::new(),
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
        happened
    }

    /// Gives the provider as much as it takes.
    pub(crate) fn start_what_waits(&mut self, state: &mut State) {
        while self.reply_receives < REPLY_RECEIVES {
            let memory = Memory::Owned(state.spares.take(size_of::<Reply>()));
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
        self.adjust_throttles(state);
        self.send_queues(state);
        state.requests.set_errand(!self.is_flushed());
    }

    /// Returns whether it was more than the lifting of the net.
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
            Purpose::Frame { to, charge } => {
                self.eager_held -= charge;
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
        let mut peers: Vec<_> = self.cancelling.iter().map(|&key| self.peer_of(key)).collect();
        peers.sort_unstable();
        peers.dedup();
        peers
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
