//! A simulated module whose rail can fail and return, and which [recovers](Recover) its links.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::BorrowedFd;
use std::time::Duration;

use ironrail_rte::Rank;

use super::{NetworkState, RdmaOperation, Simulated, Work, place};
use crate::recovery::{KeptFrames, Unfinished};
use crate::{
    Access, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Frame, Health, KeptFrame, Kind, Link,
    LinkState, Local, Mover, Operation, Patience, Properties, Reach, Receipt, Recover,
    Registration, Remains, Remote, Sink, Stage, Token,
};

/// A link that stands still is reported as stalled once in so many polls, and ends at the larger number.
const STALL_POLLS: u32 = 50;
const TIMEOUT_POLLS: u32 = 20_000;

/// How a rail has failed. A rank still reaches itself on it, unless it is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    /// Nothing passes, and nobody is told.
    Silent,
    /// What this rank sends is lost, acknowledgements included.
    From(Rank),
    /// Its connections end with an error.
    Broken,
}

/// One end of a link.
#[derive(Default)]
pub(super) struct End {
    state: LinkState,
    epoch: u64,
    is_open: bool,
    is_wanted: bool,
    standstill: u32,
    /// The frames that are not acknowledged, of so many that were sent.
    frames: VecDeque<KeptFrame>,
    sent: u32,
    receipt: Receipt,
    /// Each with its result, once it has been carried out.
    operations: VecDeque<(Unfinished, Option<Stage>)>,
    atomics_sent: u32,
    remains: VecDeque<Remains>,
    /// Whether the sink has to hear of a change, and whether that is trouble.
    news: Option<bool>,
}

/// By rail, owner and peer.
pub(super) type Ends = BTreeMap<(u8, Rank, Rank), End>;

impl End {
    fn abort(&mut self, next_epoch: u64, error: Option<Error>) {
        let End { epoch, is_open, frames, sent, receipt, operations, mut remains, .. } =
            std::mem::take(self);
        let queues = vec![KeptFrames { sent, last: frames.into() }];
        let operations = operations.into_iter().map(|pair| pair.0).collect();
        remains.extend(is_open.then_some(Remains { epoch, receipt, error, queues, operations }));
        *self = End {
            state: LinkState::Down,
            epoch: next_epoch,
            remains,
            news: Some(true),
            ..End::default()
        };
    }
}

/// See [`Simulated::recovering`].
pub struct Recovering(pub(super) Simulated);

impl Recovering {
    fn with_end<T>(&self, peer: Rank, change: impl FnOnce(&mut End) -> T) -> T {
        let (me, rail) = self.0.port;
        change(self.0.network.state().ends.entry((rail, me, peer)).or_default())
    }

    fn add(&mut self, to: Endpoint, add: impl FnOnce(&mut End)) -> Result<(), Busy> {
        drop(self.0.admit(to)?);
        self.with_end(Rank(to.0), |end| end.is_open.then(|| add(end)).ok_or(Busy))
    }

    fn start(&mut self, to: Endpoint, operation: Operation, token: Token) -> Result<(), Busy> {
        self.add(to, |end| {
            let is_counted =
                matches!(operation, Operation::Atomic(_, atomic) if atomic != Atomic::FetchAdd(0));
            let atomic_number = is_counted.then_some(end.atomics_sent);
            end.atomics_sent += u32::from(is_counted);
            end.operations.push_back((Unfinished { token, operation, atomic_number }, None));
        })
    }

    fn carry_out(
        &self,
        state: &mut NetworkState,
        peer: Rank,
        Unfinished { token, operation, .. }: Unfinished,
    ) -> Stage {
        let (remote, work) = match operation {
            Operation::Put(local, remote) => {
                (remote, Work::Write { local: place(local), len: local.len })
            }
            Operation::Get(local, remote) => {
                (remote, Work::Read { local: place(local), len: local.len })
            }
            Operation::Atomic(remote, atomic) => (remote, Work::Update(atomic)),
        };
        let mut operation = RdmaOperation { token, peer, remote, work, crossed: 0 };
        match self.0.advance(state, &mut operation) {
            Stage::Local => self.0.advance(state, &mut operation),
            stage => stage,
        }
    }

    /// Moves one link on. `theirs` is `None` if the peer is this rank. Returns whether anything arrived.
    fn poll_link(
        &self,
        state: &mut NetworkState,
        (peer, ours, mut theirs): (Rank, &mut End, Option<&mut End>),
        sink: &mut impl Sink,
    ) -> bool {
        let ((me, rail), late) = (self.0.port, state.faults.late);
        let outage =
            state.outages.get(&rail).copied().filter(|&it| peer != me || it == Outage::Broken);
        let [can_send, can_hear] = [me, peer]
            .map(|from| outage.is_none_or(|it| matches!(it, Outage::From(lost) if lost != from)));
        ours.standstill = if can_send && can_hear { 0 } else { ours.standstill + 1 };
        if ours.is_open && (outage == Some(Outage::Broken) || ours.standstill > TIMEOUT_POLLS) {
            let (device, cause) = (self.0.properties.label(), "its rail has failed".into());
            ours.abort(ours.epoch + 1, Some(Error::Link { rank: me, peer, device, cause }));
        }
        if let Some(theirs) = theirs.as_ref().filter(|theirs| can_hear && theirs.epoch > ours.epoch)
        {
            match ours.is_open {
                true => ours.abort(theirs.epoch, None),
                false => ours.epoch = theirs.epoch,
            }
        }
        let is_same_epoch = theirs.as_ref().is_none_or(|theirs| theirs.epoch == ours.epoch);
        let is_asked = theirs.as_ref().is_some_and(|theirs| theirs.is_wanted || theirs.is_open);
        if ours.standstill == 0 && is_same_epoch && (ours.is_wanted || is_asked) {
            if std::mem::replace(&mut ours.state, LinkState::Up) != LinkState::Up {
                ours.news.get_or_insert(false);
            }
            ours.is_open = true;
        } else if (ours.is_open || ours.is_wanted)
            && ours.state != LinkState::Down
            && ours.standstill % STALL_POLLS == STALL_POLLS - 1
        {
            (ours.state, ours.news) = (LinkState::Stalled, Some(true));
        }
        if !(is_same_epoch && ours.is_open && theirs.as_ref().is_none_or(|theirs| theirs.is_open)) {
            return false;
        }

        let mut happened = false;
        while can_hear && !state.happens(late) {
            let sender = theirs.as_deref().unwrap_or(ours);
            let next = sender.frames.len() - (sender.sent - ours.receipt.frames[0]) as usize;
            let Some(KeptFrame { kind, header_len, bytes }) = sender.frames.get(next) else {
                break;
            };
            sink.frame(Frame::new(peer, *kind, &bytes[..*header_len], &bytes[*header_len..]));
            ours.receipt.frames[0] += 1;
            happened = true;
        }
        for index in 0..ours.operations.len() {
            let (unfinished, None) = ours.operations[index] else { continue };
            if !can_send || state.happens(late) {
                break;
            }
            ours.operations[index].1 = Some(self.carry_out(state, peer, unfinished));
            theirs.as_deref_mut().unwrap_or(ours).receipt.atomics_seen +=
                u32::from(unfinished.atomic_number.is_some());
        }
        if can_hear && !state.happens(late) {
            let lacking = ours.sent - theirs.as_deref().unwrap_or(ours).receipt.frames[0];
            ours.frames.drain(..ours.frames.len() - lacking as usize);
            while let Some((done, Some(stage))) =
                ours.operations.pop_front_if(|next| next.1.is_some())
            {
                sink.completed(done.token, stage);
                happened = true;
            }
        }
        happened
    }
}

impl Btl for Recovering {
    fn properties(&self) -> &Properties {
        self.0.properties()
    }

    fn address(&self) -> Vec<u8> {
        self.0.address()
    }

    fn reach(&self, peer: Rank, address: &[u8]) -> Reach {
        self.0.reach(peer, address)
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        self.with_end(peer, |end| end.is_wanted |= end.state == LinkState::New);
        let (me, rail) = self.0.port;
        self.0.network.state().ends.entry((rail, peer, me)).or_default();
        self.0.connect(peer, address)
    }

    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        self.with_end(peer, |end| *end = End { state: LinkState::Refused, ..End::default() });
        self.0.closed.insert(peer);
        Disconnect::Done
    }

    fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        assert!(len <= self.0.properties.max_send_size);
        self.add(to, |end| {
            let mut bytes = [header, &vec![0xEE; len]].concat();
            fill(&mut bytes[header.len()..]);
            end.frames.push_back(KeptFrame { kind, header_len: header.len(), bytes });
            end.sent += 1;
        })
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let (network, (me, rail)) = (self.0.network.clone(), self.0.port);
        let state = &mut *network.state();
        let mut ends = std::mem::take(&mut state.ends);
        let peers: Vec<_> = ends
            .range((rail, me, Rank(0))..=(rail, me, Rank(u32::MAX)))
            .map(|end| end.0.2)
            .collect();
        let mut happened = false;
        for peer in peers.into_iter().filter(|peer| !self.0.closed.contains(peer)) {
            let mut ours = ends.remove(&(rail, me, peer)).expect("it was listed");
            let theirs = (peer != me).then(|| ends.entry((rail, peer, me)).or_default());
            happened |= self.poll_link(state, (peer, &mut ours, theirs), sink);
            ours.news.take().into_iter().for_each(|is_trouble| sink.link_changed(peer, is_trouble));
            ends.insert((rail, me, peer), ours);
        }
        state.ends = ends;
        happened
    }

    fn is_active(&self) -> bool {
        true
    }

    /// Unlike an adapter, it moves nothing without a poll.
    fn has_work(&self) -> bool {
        let (state, (me, rail)) = (self.0.network.state(), self.0.port);
        let mut ends = state.ends.range((rail, me, Rank(0))..=(rail, me, Rank(u32::MAX)));
        ends.any(|(_, end)| {
            !end.frames.is_empty() || !end.operations.is_empty() || end.news.is_some()
        })
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.register(base, len, access) }
    }

    fn deregister(&mut self, registration: Registration) {
        self.0.deregister(registration);
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(to, Operation::Put(local, remote), token)
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(from, Operation::Get(local, remote), token)
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        atomic: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(to, Operation::Atomic(remote, atomic), token)
    }

    fn mover(&self) -> Mover {
        self.0.mover()
    }

    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    fn arm(&mut self) {}

    fn alert(&mut self, peer: Endpoint) {
        self.0.alert(peer);
    }
}

impl Recover for Recovering {
    fn enable(&mut self, _: Patience) {}

    fn health(&self, peer: Rank) -> Health {
        self.with_end(peer, |end| Health {
            state: end.state,
            epoch: end.epoch,
            atomics_seen: end.receipt.atomics_seen,
            oldest_atomic: end.operations.iter().find_map(|pair| pair.0.atomic_number),
        })
    }

    fn abort(&mut self, peer: Rank, epoch: u64) -> bool {
        self.with_end(peer, |end| (end.epoch <= epoch).then(|| end.abort(epoch + 1, None)));
        true
    }

    fn take_remains(&mut self, peer: Rank) -> Option<Remains> {
        self.with_end(peer, |end| end.remains.pop_front())
    }

    fn take_refusal(&mut self, _: Rank) -> Option<Error> {
        None
    }

    fn redial(&mut self, peer: Rank, _: Duration) {
        self.with_end(peer, |end| end.is_wanted = true);
    }

    fn has_connections(&self) -> bool {
        let (state, (me, rail)) = (self.0.network.state(), self.0.port);
        state
            .ends
            .range((rail, me, Rank(0))..=(rail, me, Rank(u32::MAX)))
            .any(|(_, end)| end.is_open)
    }
}
