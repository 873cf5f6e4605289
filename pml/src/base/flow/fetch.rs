//! Gets the data of withheld messages before their receives come, so that those need no round trip.
//!
//! A fetch is a receive of the layer's own, into the unexpected message. It begins when the budget
//! has room, or when the program has just received the message before it.

use std::collections::BTreeMap;

use ironrail_rte::Rank;
use rustc_hash::FxHashMap;

use super::Flow;
use crate::base::{Base, Event, Phase, RequestKey, Status};
use crate::{Buffer, Envelope};

/// The most that are under way at once.
const MOST_RUNNING: usize = 256;
/// What is fetched ahead of the program may pass the budget by this many times a flow's slack.
const SLACKS_AHEAD: usize = 16;

/// How far the data of a withheld message has come.
#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    progress: Progress,
    /// Whether it was begun although the budget had no room.
    is_ahead: bool,
}

#[derive(Clone, Copy)]
enum Progress {
    Running(RequestKey),
    Done,
    Failed(Rank),
}

enum Destination {
    Message(u32),
    /// A receive has matched the message meanwhile. The fetch is still filling these bytes.
    Receive(u32, Vec<u8>),
}

type Place = (Flow, Rank, u64);

#[derive(Default)]
pub(crate) struct Fetches {
    /// The keys of the withheld messages that are not fetched, in each flow's order.
    withheld: BTreeMap<Place, u32>,
    /// By request.
    running: FxHashMap<u32, Destination>,
    /// The bytes of the messages that are fetched [ahead](Fetch::is_ahead).
    ahead: usize,
}

impl Fetches {
    pub(crate) fn is_empty(&self) -> bool {
        self.withheld.is_empty() && self.running.is_empty() && self.ahead == 0
    }

    /// Fetches no more from a peer.
    pub(crate) fn remove_peer(&mut self, peer: Rank) {
        self.withheld.retain(|place, _| place.1 != peer);
    }

    /// The requests of those that are under way.
    pub(crate) fn requests(&self) -> Vec<RequestKey> {
        self.running.keys().copied().collect()
    }
}

fn place((peer, envelope): (Rank, Envelope), order: u64) -> Place {
    (Flow::of(envelope), peer, order)
}

impl Base {
    /// Call it when a withheld message has been kept under `key`.
    pub(crate) fn note_withheld(&mut self, from: (Rank, Envelope), order: u64, key: u32) {
        self.fetches.withheld.insert(place(from, order), key);
        self.fetch_into_room();
    }

    /// Call it when one is gone whose fetch had not begun.
    pub(crate) fn forget_withheld(&mut self, from: (Rank, Envelope), order: u64) {
        self.fetches.withheld.remove(&place(from, order));
    }

    #[inline]
    pub(crate) fn fetch_into_room(&mut self) {
        while let Some((&place, &key)) = self.fetches.withheld.first_key_value()
            // Nobody would receive it, and its sender may have stopped polling.
            && !self.is_finishing
            && self.fetches.running.len() < MOST_RUNNING
            && self.unexpected.held() + self.unexpected.len_of(key) <= self.budgets.unexpected_limit
        {
            self.fetch(place, key, false);
        }
    }

    /// Call it when the program has had to wait for a withheld message: it may want the next ones too.
    pub(crate) fn fetch_ahead(&mut self, from: (Rank, Envelope), order: u64) {
        let (most, mut batch) = (SLACKS_AHEAD * self.budgets.slack, 0);
        let later = place(from, order)..place(from, u64::MAX);
        while let Some((&place, &key)) = self.fetches.withheld.range(later.clone()).next()
            && let len = self.unexpected.len_of(key)
            && self.fetches.running.len() < MOST_RUNNING
            && batch < most / 4
            && self.fetches.ahead + len <= most
        {
            batch += len;
            self.fetches.ahead += len;
            self.fetch(place, key, true);
        }
    }

    #[inline(never)]
    fn fetch(&mut self, place: Place, key: u32, is_ahead: bool) {
        self.fetches.withheld.remove(&place);
        let (_, peer, order) = place;
        let announced = self.unexpected.make_room_for_data(key);
        let (message, len) = (announced.announcement, announced.bytes.len());
        let buffer = Buffer::bytes(announced.bytes.as_mut_ptr(), len);
        let request = self.requests.start_released(Phase::Matched, message.envelope, buffer);
        announced.fetch = Some(Fetch { progress: Progress::Running(request), is_ahead });
        self.fetches.running.insert(request, Destination::Message(key));
        self.defer(Event::Fetch(peer, request, message));
        self.count_growth((peer, message.envelope), order, len);
    }

    /// Gives a receive the message whose data is being fetched into `bytes`, or has been.
    pub(crate) fn deliver_fetched(
        &mut self,
        request: u32,
        envelope: Envelope,
        fetch: Fetch,
        bytes: Vec<u8>,
    ) {
        if fetch.is_ahead {
            self.fetches.ahead -= bytes.len();
        }
        match fetch.progress {
            Progress::Running(running) => {
                self.requests[request].phase = Phase::Matched;
                self.fetches.running.insert(running, Destination::Receive(request, bytes));
            }
            Progress::Done => self.deliver_whole(request, envelope, &bytes),
            Progress::Failed(peer) => self.requests.complete_failed(request, peer),
        }
    }

    /// Completes a receive whose buffer holds as much of an announced message of `len` bytes as fits.
    pub fn complete_receive(&mut self, request: RequestKey, envelope: Envelope, len: usize) {
        self.requests.complete_with(request, |buffer| Status::new(envelope, len, buffer.len()));
        if !self.fetches.running.is_empty() {
            self.end_fetch(request, envelope, Progress::Done);
        }
    }

    /// Ends such a receive because its sender has failed.
    pub fn fail_receive(&mut self, request: RequestKey, from: Rank) {
        let envelope = self.envelope(request);
        self.requests.complete_failed(request, from);
        self.end_fetch(request, envelope, Progress::Failed(from));
    }

    /// Does nothing unless the request was a fetch.
    fn end_fetch(&mut self, request: RequestKey, envelope: Envelope, progress: Progress) {
        match self.fetches.running.remove(&request) {
            None => return,
            Some(Destination::Message(key)) => {
                let fetch =
                    self.unexpected.announced(key).and_then(|message| message.fetch.as_mut());
                fetch.expect("a message stays until it is matched").progress = progress;
            }
            Some(Destination::Receive(receive, bytes)) => {
                self.deliver_fetched(receive, envelope, Fetch { progress, is_ahead: false }, bytes)
            }
        }
        self.fetch_into_room();
    }
}
