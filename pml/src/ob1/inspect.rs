//! What the layer can say of itself: what is unmatched or in use, and what its rails have carried.

use ironrail_btl::Properties;
use ironrail_rte::Rank;

use super::Pml;
use super::peer::Peer;
use crate::request::Phase;
use crate::{Context, Error, RailReport, RequestId, Tag};

/// A send, a receive or a message that waits for its other half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmatched {
    /// Which of the three it is.
    pub kind: Waiting,
    /// Its space.
    pub context: Context,
    /// `None` for a wildcard.
    pub tag: Option<Tag>,
    /// The bytes of its message, or of a receive's buffer.
    pub len: usize,
    request: Option<u32>,
}

/// The kinds of [`Unmatched`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// A send to a rank of the job.
    Send(Rank),
    /// A receive from a source in its context, or from any.
    Receive(Option<u32>),
    /// A message that has come from a rank of the job.
    Message(Rank),
}

impl Unmatched {
    /// Whether it is this request.
    pub fn is(&self, id: RequestId) -> bool {
        self.request == Some(id.index)
    }
}

impl Pml {
    /// The sends and receives that have not completed, then the messages that nobody has received.
    #[doc(hidden)]
    pub fn backlog(&self) -> impl Iterator<Item = Unmatched> {
        let state = &self.state;
        let requests = state.requests.iter().filter_map(|(index, request)| {
            let envelope = request.status.envelope;
            let kind = match request.phase {
                Phase::Sending(key) => Waiting::Send(match &self.cm {
                    Some(cm) => cm.peer_of(key),
                    None => state.peers[state.sends[key as usize].peer].rank,
                }),
                Phase::Queued(key) => Waiting::Send(state.peers[state.queued_for(key)].rank),
                Phase::Posted => {
                    Waiting::Receive(Some(envelope.source).filter(|&source| source != u32::MAX))
                }
                _ => return None,
            };
            let tag = Some(envelope.tag).filter(|tag| tag.0 != u32::MAX);
            Some(Unmatched {
                kind,
                context: envelope.context,
                tag,
                len: request.buffer.len(),
                request: Some(index),
            })
        });
        requests.chain(state.unexpected.messages.iter().map(|(key, message)| Unmatched {
            kind: Waiting::Message(state.peers[message.peer].rank),
            context: message.envelope.context,
            tag: Some(message.envelope.tag),
            len: state.unexpected.len_of(key as u32),
            request: None,
        }))
    }

    /// The context of every request that has not been taken, and of every claimed message.
    #[doc(hidden)]
    pub fn contexts_in_use(&self) -> impl Iterator<Item = Context> {
        let unexpected = &self.state.unexpected;
        let context = |&key: &u32| unexpected.messages[key as usize].envelope.context;
        self.state.requests.contexts().chain(unexpected.claimed.iter().map(context))
    }

    /// How many entries [`contexts_in_use`](Self::contexts_in_use) has to look at.
    #[doc(hidden)]
    pub fn slots(&self) -> usize {
        self.state.requests.slots() + self.state.unexpected.claimed.capacity()
    }

    /// A sentence on each budget of flow control that is spent.
    #[doc(hidden)]
    pub fn spent_budgets(&self) -> Vec<String> {
        self.state.spent_budgets()
    }

    /// Whether no request, message or registration is left.
    #[doc(hidden)]
    pub fn is_clean(&self) -> bool {
        let state = &self.state;
        let idle = |peer: &Peer| {
            let mut lanes = peer.route.iter().flat_map(|route| &route.lanes);
            peer.early.is_empty()
                && peer.queue.is_clear()
                && peer.pulls.is_empty()
                && lanes.all(|lane| lane.pieces_in_flight == 0)
        };
        self.is_flushed()
            && !self.has_work()
            && state.requests.is_empty()
            && state.posted.is_empty()
            && state.unexpected.is_empty()
            && state.sends.is_empty()
            && state.pieces.is_empty()
            && state.budgets.are_whole()
            && state.queued.is_empty()
            && state.throttles.is_empty()
            && state.fetches.is_empty()
            && state.overtaking == 0
            && state.unexpected.held() == 0
            && state.peers.iter().all(idle)
    }

    /// The modules that carry messages to a peer.
    pub fn rails(&mut self, peer: Rank) -> Result<Vec<Properties>, Error> {
        let key = self.state.peers.find_or_add(peer)?;
        if let Some(cm) = &self.cm {
            return Ok(vec![cm.properties()]);
        }
        self.connect(key)?;
        let lanes = &self.state.peers[key].route().lanes;
        Ok(lanes.iter().map(|lane| self.transports.properties(lane.rail).clone()).collect())
    }

    /// What each rail has carried, for every peer that this rank has talked to or heard from.
    pub fn report(&mut self) -> Vec<RailReport> {
        let mut reports = Vec::new();
        match &self.cm {
            Some(cm) => reports.extend(cm.report()),
            // A peer that cannot be reached has no rails to list.
            None => self.state.peers.keys().for_each(|key| _ = self.connect(key)),
        }
        for key in self.state.peers.keys() {
            let peer = &mut self.state.peers[key];
            if peer.route.is_none() {
                continue;
            }
            let (rank, route) = (peer.rank, peer.route_mut());
            reports.extend(route.lanes.iter().enumerate().map(|(index, lane)| RailReport {
                peer: rank,
                label: self.transports.properties(lane.rail).label(),
                is_primary: index == route.primary && self.cm.is_none(),
                round_trip: lane.pings.as_ref().and_then(|pings| pings.least),
                counters: lane.counters.clone(),
            }));
        }
        reports.sort_by_key(|report| report.peer);
        reports
    }
}
