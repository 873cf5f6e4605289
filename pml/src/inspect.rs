//! What the layer can say of itself: what is unmatched or in use, and what its rails have carried.

use ironrail_btl::Properties;
use ironrail_rte::Rank;
use rustc_hash::FxHashSet;

use crate::base::Phase;
use crate::dispatch::Messaging;
use crate::{Context, Counters, Envelope, Error, Pml, RailReport, RequestId, Tag};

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
        self.request == Some(id.key())
    }
}

impl Pml {
    /// The sends and receives that have not completed, then the messages that nobody has received.
    pub fn backlog(&self) -> impl Iterator<Item = Unmatched> {
        let base = &self.messaging().base;
        let requests = base.requests.iter().filter_map(|(index, request)| {
            let envelope = request.status.envelope;
            let kind = match request.phase {
                Phase::Sending(_) => Waiting::Send(Rank(request.order as u32)),
                Phase::Queued(key) => Waiting::Send(base.queued_for(key)),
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
        let lone = base.lone.message.map(|(peer, Envelope { context, tag, .. })| Unmatched {
            kind: Waiting::Message(peer),
            context,
            tag: Some(tag),
            len: base.lone.bytes.len(),
            request: None,
        });
        requests.chain(lone).chain(base.unexpected.messages.iter().map(|(key, message)| {
            Unmatched {
                kind: Waiting::Message(message.peer),
                context: message.envelope.context,
                tag: Some(message.envelope.tag),
                len: base.unexpected.len_of(key as u32),
                request: None,
            }
        }))
    }

    /// The context of every request that has not been taken, and of every claimed message.
    pub fn contexts_in_use(&self) -> impl Iterator<Item = Context> {
        let unexpected = &self.messaging().base.unexpected;
        let context = |&key: &u32| unexpected.messages[key as usize].envelope.context;
        self.messaging().base.requests.contexts().chain(unexpected.claimed.keys().map(context))
    }

    /// How many entries [`contexts_in_use`](Self::contexts_in_use) has to look at.
    pub fn slots(&self) -> usize {
        self.messaging().base.requests.slots() + self.messaging().base.unexpected.claimed.capacity()
    }

    /// A sentence on each budget of flow control that is spent.
    pub fn spent_budgets(&self) -> Vec<String> {
        self.messaging().base.spent_budgets()
    }

    /// Whether no request, message, credit or registration is left.
    pub fn is_clean(&self) -> bool {
        let Messaging { module, base } = self.messaging();
        self.is_flushed() && !self.has_work() && base.is_clean() && module.is_clean()
    }

    /// What carries the messages to a peer.
    pub fn rails(&mut self, peer: Rank) -> Result<Vec<Properties>, Error> {
        let (messaging, endpoints) = self.parts();
        messaging.base.add_peer(peer)?;
        messaging.module.rails(endpoints, peer)
    }

    /// What each rail has carried, for every peer that this rank has talked to or heard from.
    pub fn report(&mut self) -> Vec<RailReport> {
        let (messaging, endpoints) = self.parts();
        let mut reports = messaging.call(|module, base| module.report(base, endpoints));
        let listed: FxHashSet<_> =
            reports.iter().map(|rail| (rail.peer, rail.label.clone())).collect();
        for (peer, endpoint) in endpoints.connected() {
            let rails = endpoint.rails().iter().enumerate().map(|(index, state)| RailReport {
                peer,
                label: endpoints.transports().properties(state.rail).label(),
                is_primary: index == endpoint.primary() && !messaging.base.is_polled(),
                round_trip: state.round_trip(),
                counters: Counters::default(),
            });
            reports.extend(rails.filter(|rail| !listed.contains(&(peer, rail.label.clone()))));
        }
        reports.sort_by_key(|report| report.peer);
        reports
    }
}
