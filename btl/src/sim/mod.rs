//! A seeded transport that misbehaves as far as the contract allows, for testing the layers above.
//!
//! It says `Busy` at random, delivers each link's frames late, carries out puts and gets late and
//! in any order, and fails registrations. It panics at any access outside a live registration.

mod recovering;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, MutexGuard};

use ironrail_rte::Rank;

pub use self::recovering::{Outage, Recovering};
use crate::{
    Access, Atomic, Btl, Busy, Disconnect, Endpoint, Error, Flags, Frame, Key, Kind, Link, Local,
    MAX_HEADER, Mover, Properties, Reach, Registration, Remote, Sink, Stage, Token,
};

/// How often, in percent, each misbehaviour happens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// A send, put, get or atomic says `Busy`.
    pub busy: u8,
    /// A poll passes over a link or an operation.
    pub late: u8,
    /// A registration fails.
    pub no_registration: u8,
}

/// What has crossed the network.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// Payload bytes in frames.
    pub copied: usize,
    /// The rail, destination address and length of each put.
    pub puts: Vec<(u8, u64, usize)>,
    /// The rail, destination address and length of each get.
    pub gets: Vec<(u8, u64, usize)>,
    /// How often a peer was alerted.
    pub alerts: usize,
}

/// The links between all simulated modules.
#[derive(Clone)]
pub struct Network(Arc<Mutex<NetworkState>>);

/// A process and one of its rails. A process has its job in the top byte of its rank.
type Port = (Rank, u8);
type Packet = (Kind, Vec<u8>, Vec<u8>);

struct NetworkState {
    random: fastrand::Rng,
    faults: Faults,
    stalled: Option<u8>,
    outages: BTreeMap<u8, Outage>,
    ends: recovering::Ends,
    /// The pairs of processes between which nothing passes, both ways round.
    cut: BTreeSet<(Rank, Rank)>,
    /// By destination, then by source.
    frames: BTreeMap<Port, BTreeMap<Rank, VecDeque<Packet>>>,
    regions: BTreeMap<u64, Region>,
    next_key: u64,
    traffic: Traffic,
}

struct Region {
    port: Port,
    start: u64,
    end: u64,
    access: Access,
}

impl NetworkState {
    fn happens(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn cut(&mut self, one: Rank, other: Rank) {
        self.cut.extend([(one, other), (other, one)]);
        self.frames.retain(|&(to, _), links| {
            links.retain(|&from, _| !self.cut.contains(&(to, from)));
            !links.is_empty()
        });
    }

    fn check(&self, port: Port, place: Remote, len: usize, access: Access) {
        let region = self.regions.get(&place.key.0).expect("the registration is not live");
        assert!(region.port == port, "the registration belongs to another module");
        assert!(region.access.contains(access), "the registration forbids {access:?}");
        let inside = region.start <= place.address && place.address + len as u64 <= region.end;
        assert!(inside, "access outside the registration");
    }
}

impl Network {
    /// An empty network.
    pub fn new(seed: u64, faults: Faults) -> Self {
        Self(Arc::new(Mutex::new(NetworkState {
            random: fastrand::Rng::with_seed(seed),
            faults,
            stalled: None,
            outages: BTreeMap::new(),
            ends: BTreeMap::new(),
            cut: BTreeSet::new(),
            frames: BTreeMap::new(),
            regions: BTreeMap::new(),
            next_key: 1,
            traffic: Traffic::default(),
        })))
    }

    /// A module of `rank` that reaches the modules on the same `rail`, its own included.
    pub fn module(&self, rank: Rank, rail: u8, mut properties: Properties) -> Simulated {
        properties.reaches_other_jobs = true;
        Simulated {
            network: self.clone(),
            port: (rank, rail),
            properties,
            operations: Vec::new(),
            pace: None,
            mover: Mover::Device,
            polls: 0,
            other_jobs: BTreeMap::new(),
            reported: BTreeSet::new(),
            closed: BTreeSet::new(),
        }
    }

    /// Changes how it misbehaves.
    pub fn set_faults(&self, faults: Faults) {
        self.state().faults = faults;
    }

    /// Lets one rail, or none, take frames and deliver none, as in an outage.
    pub fn stall(&self, rail: Option<u8>) {
        self.state().stalled = rail;
    }

    /// Makes a rail of [recovering](Simulated::recovering) modules fail, or work again.
    pub fn set_outage(&self, rail: u8, outage: Option<Outage>) {
        let outages = &mut self.state().outages;
        outages.remove(&rail);
        outages.extend(outage.map(|outage| (rail, outage)));
    }

    /// Cuts every rail between two ranks of job 0. What is in flight is lost, and both ends report it.
    pub fn cut(&self, one: Rank, other: Rank) {
        self.state().cut(one, other);
    }

    /// Whether no frame is in flight.
    pub fn is_quiet(&self) -> bool {
        self.state().frames.is_empty()
    }

    /// How many registrations are live.
    pub fn registrations(&self) -> usize {
        self.state().regions.len()
    }

    /// What has crossed since the last call.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.state().traffic)
    }

    fn state(&self) -> MutexGuard<'_, NetworkState> {
        self.0.lock().expect("a simulated rank panicked")
    }
}

/// One module on a [`Network`].
pub struct Simulated {
    network: Network,
    port: Port,
    properties: Properties,
    operations: Vec<RdmaOperation>,
    pace: Option<Pace>,
    mover: Mover,
    polls: usize,
    /// The local ranks of the connected processes of other jobs.
    other_jobs: BTreeMap<Rank, Rank>,
    /// The processes whose cut links have been reported, and those that it has begun to disconnect.
    reported: BTreeSet<Rank>,
    closed: BTreeSet<Rank>,
}

/// A module's true speed, whatever its properties claim.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// It delivers frames at every so many polls.
    pub polls_per_frame: usize,
    /// Its gets move this much at each poll, one after another.
    pub bytes_per_poll: usize,
}

struct RdmaOperation {
    token: Token,
    peer: Rank,
    remote: Remote,
    work: Work,
    /// The bytes that have crossed a paced module.
    crossed: usize,
}

enum Work {
    Read {
        local: Remote,
        len: usize,
    },
    /// A put that has not yet read its source.
    Write {
        local: Remote,
        len: usize,
    },
    /// A put between its two stages.
    Deliver(Vec<u8>),
    Update(Atomic),
}

fn place(local: Local) -> Remote {
    Remote { address: local.base as u64, key: local.registration.key }
}

impl Simulated {
    /// Changes who it says moves the bytes of its puts and gets.
    pub fn moved_by(self, mover: Mover) -> Self {
        Self { mover, ..self }
    }

    /// Moves the module to another job than 0.
    pub fn in_job(self, job: u8) -> Self {
        Self { port: (Rank(u32::from(job) << 24 | self.port.0.0), self.port.1), ..self }
    }

    /// The rank by which this module's user knows a process, if it does.
    fn local_rank(&self, process: Rank) -> Option<Rank> {
        match process.0 >> 24 == self.port.0.0 >> 24 {
            true => Some(Rank(process.0 << 8 >> 8)),
            false => self.other_jobs.get(&process).copied(),
        }
    }

    /// Makes it a module of job 0 that can fail over. It is not paced, and meets only [outages](Network::set_outage).
    pub fn recovering(self) -> Recovering {
        Recovering(self)
    }

    /// Slows the module down.
    pub fn paced(self, pace: Pace) -> Self {
        Self { pace: Some(pace), ..self }
    }

    fn admit(&self, peer: Endpoint) -> Result<MutexGuard<'_, NetworkState>, Busy> {
        let mut state = self.network.state();
        let busy = state.faults.busy;
        if state.happens(busy) || state.cut.contains(&(self.port.0, Rank(peer.0))) {
            Err(Busy)
        } else {
            Ok(state)
        }
    }

    fn start(
        &mut self,
        needs: Flags,
        peer: Endpoint,
        remote: Remote,
        token: Token,
        work: Work,
    ) -> Result<(), Busy> {
        assert!(self.properties.flags.contains(needs), "{needs:?} is turned off");
        drop(self.admit(peer)?);
        self.operations.push(RdmaOperation { token, peer: Rank(peer.0), remote, work, crossed: 0 });
        Ok(())
    }

    /// Takes an operation one stage further.
    fn advance(&self, state: &mut NetworkState, operation: &mut RdmaOperation) -> Stage {
        let (far, remote) = ((operation.peer, self.port.1), operation.remote);
        match operation.work {
            Work::Read { local, len } => {
                state.check(self.port, local, len, Access::LOCAL_WRITE);
                state.check(far, remote, len, Access::REMOTE_READ);
                state.traffic.gets.push((far.1, local.address, len));
                // SAFETY: both ranges are registered, in this process.
                unsafe {
                    std::ptr::copy(remote.address as *const u8, local.address as *mut u8, len)
                };
                Stage::Remote
            }
            Work::Write { local, len } => {
                state.check(self.port, local, len, Access::empty());
                // SAFETY: the range is registered.
                let source = unsafe { std::slice::from_raw_parts(local.address as *const u8, len) };
                operation.work = Work::Deliver(source.to_vec());
                Stage::Local
            }
            Work::Deliver(ref bytes) => {
                state.check(far, remote, bytes.len(), Access::REMOTE_WRITE);
                state.traffic.puts.push((far.1, remote.address, bytes.len()));
                // SAFETY: the range is registered, in this process.
                unsafe { std::ptr::copy(bytes.as_ptr(), remote.address as *mut u8, bytes.len()) };
                Stage::Remote
            }
            Work::Update(atomic) => {
                state.check(far, remote, 8, Access::REMOTE_ATOMIC);
                // SAFETY: the word is registered, in this process.
                Stage::Fetched(unsafe { atomic.apply(remote.address) })
            }
        }
    }
}

impl Btl for Simulated {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn address(&self) -> Vec<u8> {
        [&[self.port.1], &self.port.0.0.to_le_bytes()[..]].concat()
    }

    fn reach(&self, _: Rank, address: &[u8]) -> Reach {
        if address[0] == self.port.1 { Reach::Direct } else { Reach::No }
    }

    fn connect(&mut self, peer: Rank, address: &[u8]) -> Result<Link, Error> {
        let named = u32::from_le_bytes(address[1..].try_into().expect("it is a simulated address"));
        // Within a job, any rank's address serves for all.
        if named >> 24 == self.port.0.0 >> 24 {
            return Ok(Link::new(Endpoint(named >> 24 << 24 | peer.0), &self.properties));
        }
        self.other_jobs.insert(Rank(named), peer);
        Ok(Link::new(Endpoint(named), &self.properties))
    }

    /// It takes two calls, as an adapter's queues take time to drain.
    fn disconnect(&mut self, peer: Rank) -> Disconnect {
        let known = self.other_jobs.iter().find(|known| *known.1 == peer);
        let process = known.map_or(Rank(self.port.0.0 >> 24 << 24 | peer.0), |known| *known.0);
        if self.closed.insert(process) {
            return Disconnect::Draining;
        }
        self.network.state().cut(self.port.0, process);
        self.operations.retain(|operation| operation.peer != process);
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
        assert!(header.len() <= MAX_HEADER && len <= self.properties.max_send_size);
        let mut state = self.admit(to)?;
        let mut payload = vec![0xEE; len];
        fill(&mut payload);
        state.traffic.copied += len;
        let links = state.frames.entry((Rank(to.0), self.port.1)).or_default();
        links.entry(self.port.0).or_default().push_back((kind, header.to_vec(), payload));
        Ok(())
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let network = self.network.clone();
        let state = &mut *network.state();
        let late = state.faults.late;
        let mut happened = false;
        let mut operations = std::mem::take(&mut self.operations);
        let mut allowance = self.pace.map_or(usize::MAX, |pace| pace.bytes_per_poll);
        for &(_, process) in state.cut.iter().filter(|pair| pair.0 == self.port.0) {
            if let Some(peer) = self.local_rank(process)
                && self.reported.insert(process)
            {
                let (rank, device) = (Rank(self.port.0.0 << 8 >> 8), self.properties.label());
                sink.failed(Error::Link { rank, peer, device, cause: "it was cut".into() });
                happened = true;
            }
        }
        operations.retain_mut(|operation| {
            if state.cut.contains(&(self.port.0, operation.peer)) {
                // Until it is disconnected, a device may still be at work on this side's memory.
                if let Work::Read { local, len } | Work::Write { local, len } = operation.work {
                    state.check(self.port, local, len, Access::empty());
                }
                return true;
            }
            if let Work::Read { len, .. } = operation.work {
                let crossing = allowance.min(len - operation.crossed);
                allowance -= crossing;
                operation.crossed += crossing;
                if operation.crossed < len {
                    return true;
                }
            }
            if state.happens(late) {
                return true;
            }
            let stage = self.advance(state, operation);
            sink.completed(operation.token, stage);
            happened = true;
            stage == Stage::Local
        });
        self.operations = operations;
        self.polls += 1;
        if state.stalled == Some(self.port.1)
            || self.pace.is_some_and(|pace| !self.polls.is_multiple_of(pace.polls_per_frame))
        {
            return happened;
        }

        let mut links = state.frames.remove(&self.port).unwrap_or_default();
        links.retain(|&from, link| {
            let Some(from) = self.local_rank(from) else { return true };
            while !state.happens(late)
                && let Some((kind, header, payload)) = link.pop_front()
            {
                sink.frame(Frame::new(from, kind, &header, &payload));
                happened = true;
            }
            !link.is_empty()
        });
        if !links.is_empty() {
            state.frames.insert(self.port, links);
        }
        happened
    }

    fn is_active(&self) -> bool {
        true
    }

    fn has_work(&self) -> bool {
        !self.operations.is_empty()
    }

    unsafe fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        let mut state = self.network.state();
        let failing = state.faults.no_registration;
        if state.happens(failing) {
            return Err(Error::Registration("simulated failure".into()));
        }
        let (key, start) = (state.next_key, base as u64);
        state.next_key += 1;
        state
            .regions
            .insert(key, Region { port: self.port, start, end: start + len as u64, access });
        Ok(Registration { handle: key, key: Key(key) })
    }

    fn deregister(&mut self, registration: Registration) {
        let region = self.network.state().regions.remove(&registration.handle);
        assert!(region.is_some_and(|region| region.port == self.port), "not our registration");
    }

    unsafe fn put(
        &mut self,
        to: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(
            Flags::PUT,
            to,
            remote,
            token,
            Work::Write { local: place(local), len: local.len },
        )
    }

    unsafe fn get(
        &mut self,
        from: Endpoint,
        local: Local,
        remote: Remote,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(
            Flags::GET,
            from,
            remote,
            token,
            Work::Read { local: place(local), len: local.len },
        )
    }

    unsafe fn atomic(
        &mut self,
        to: Endpoint,
        remote: Remote,
        operation: Atomic,
        token: Token,
    ) -> Result<(), Busy> {
        self.start(Flags::ATOMICS, to, remote, token, Work::Update(operation))
    }

    fn mover(&self) -> Mover {
        self.mover
    }

    // All simulated ranks share a thread, so none of them sleeps.
    fn wake_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    fn arm(&mut self) {}

    fn alert(&mut self, _: Endpoint) {
        self.network.state().traffic.alerts += 1;
    }
}
