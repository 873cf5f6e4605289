//! Checks of [`Btl::disconnect`](crate::Btl::disconnect), and of the failures that lead to it.

use ironrail_rte::Rank;

use super::node::{Node, drive, drive_past_failures};
use crate::{
    Access, Atomic, Busy, Disconnect, Error, Flags, Kind, Local, Rail, Registration, Remote, Stage,
    Token,
};

const SURVIVOR: usize = 0;
const BYSTANDER: usize = 1;
const VICTIM: usize = 2;

/// Long enough to fill a socket, and for a peer to help with the copy.
const TRANSFER: usize = 1 << 19;
/// Polls in which something that must not happen has its chance.
const IDLE_POLLS: usize = 300;

/// Memory for a put, a get and an atomic in each direction, registered for everything.
struct Window {
    words: Vec<u64>,
    registration: Registration,
}

impl Window {
    fn new(node: &mut Node, rail: Rail, fill: u64) -> Self {
        let mut words = vec![fill; 4 * TRANSFER / 8 + 1];
        let (base, len) = (words.as_mut_ptr().cast(), size_of_val(&words[..]));
        // SAFETY: `Job` drops its nodes before its windows.
        let registration =
            unsafe { node.transports.module(rail).register(base, len, Access::all()) };
        Self { words, registration: registration.unwrap() }
    }

    fn local(&mut self, part: usize) -> Local {
        let base = self.words.as_mut_ptr().cast::<u8>().wrapping_add(part * TRANSFER);
        Local { base, len: TRANSFER, registration: self.registration }
    }

    fn remote(&mut self, part: usize) -> Remote {
        Remote { address: self.local(part).base as u64, key: self.registration.key }
    }
}

/// Three ranks. The survivor has exchanged frames with both others.
struct Job {
    nodes: Vec<Node>,
    /// By sender and receiver.
    rails: [[Option<Rail>; 3]; 3],
    /// The survivor's and the victim's.
    windows: [Window; 2],
}

impl Job {
    fn new(open: impl Fn(u32) -> Node) -> Self {
        let mut nodes: Vec<_> = (0..3).map(open).collect();
        let mut rails = [[None; 3]; 3];
        for other in [BYSTANDER, VICTIM] {
            for (from, to) in [(SURVIVOR, other), (other, SURVIVOR)] {
                let address = nodes[to].transports.address();
                let found = nodes[from].transports.connect(Rank(to as u32), &address);
                rails[from][to] = Some(found.unwrap()[0]);
            }
        }
        let windows = [(SURVIVOR, VICTIM), (VICTIM, SURVIVOR)].map(|(owner, to)| {
            Window::new(&mut nodes[owner], rails[owner][to].unwrap(), owner as u64)
        });
        let mut job = Self { nodes, rails, windows };
        job.exchange_frames(BYSTANDER, 1);
        job.exchange_frames(VICTIM, 40);
        job
    }

    fn try_send(&mut self, from: usize, to: usize) -> Result<(), Busy> {
        self.nodes[from].transports.try_send_bytes(
            self.rails[from][to].unwrap(),
            Kind(0),
            &[],
            &[7],
        )
    }

    /// Sends frames each way between the survivor and another rank. No others may reach the survivor.
    fn exchange_frames(&mut self, other: usize, count: usize) {
        for (from, to) in [(SURVIVOR, other), (other, SURVIVOR)] {
            let (rail, mut sent) = (self.rails[from][to].unwrap(), 0);
            drive(&mut self.nodes[..=other], |nodes| {
                let sender = &mut nodes[from].transports;
                if sent < count && sender.try_send_bytes(rail, Kind(0), &[], &[7; 100]).is_ok() {
                    sent += 1;
                }
                nodes[to].record.frames.len() >= count
            });
            assert!(
                self.nodes[to].record.frames.drain(..).all(|frame| frame.from.0 == from as u32)
            );
        }
    }

    /// Starts whichever of a put, a get and an atomic the survivor or the victim can start on the other.
    fn start_operations(&mut self, from: usize) -> Vec<Token> {
        let (rail, [ours, theirs]) = (self.rails[from][VICTIM - from].unwrap(), &mut self.windows);
        let (own, other, part) =
            if from == SURVIVOR { (ours, theirs, 0) } else { (theirs, ours, 2) };
        let (module, to) = (self.nodes[from].transports.module(rail), rail.endpoint);
        let start = |&Token(number): &Token| {
            let part = part + number as usize % 2;
            let (local, remote) = (own.local(part), other.remote(part));
            // SAFETY: each operation has parts of the windows to itself, and those outlive the nodes.
            let started = unsafe {
                match number {
                    0 if rail.flags.contains(Flags::PUT) => module.put(to, local, remote, Token(0)),
                    1 if rail.flags.contains(Flags::GET) => module.get(to, local, remote, Token(1)),
                    2 if rail.flags.contains(Flags::ATOMICS) => {
                        module.atomic(to, other.remote(4), Atomic::FetchAdd(1), Token(2))
                    }
                    _ => Err(Busy),
                }
            };
            started.is_ok()
        };
        (0..3).map(Token).filter(start).collect()
    }

    /// Disconnects the victim, which gets no poll. Each started operation must be reported once.
    fn disconnect_victim(&mut self, started: &[Token]) {
        let survivor = &mut self.nodes[SURVIVOR];
        drive_past_failures(std::slice::from_mut(survivor), |nodes| {
            let progress = nodes[0].transports.disconnect(Rank(VICTIM as u32));
            assert_ne!(progress, Disconnect::Unsupported);
            progress == Disconnect::Done
        });
        let record = std::mem::take(&mut survivor.record);
        let completed = record.completed.iter().filter(|done| done.1 != Stage::Local);
        let mut ended: Vec<_> = completed.map(|done| done.0).chain(record.aborted).collect();
        ended.sort_by_key(|token| token.0);
        assert_eq!(ended, started, "each operation completes or is aborted, once");
        for error in record.failures {
            assert!(
                matches!(error, Error::Link { peer, .. } if peer.0 == VICTIM as u32),
                "{error}"
            );
        }
    }
}

/// A rank disconnects a live peer with frames and operations in flight both ways. After that the peer
/// cannot reach its memory or its sink, and its traffic with a third rank goes on.
pub fn a_disconnected_peer_is_shut_out(open: impl Fn(u32) -> Node) {
    let mut job = Job::new(open);
    let _ = (job.try_send(SURVIVOR, VICTIM), job.try_send(VICTIM, SURVIVOR));
    let started = job.start_operations(SURVIVOR);
    job.start_operations(VICTIM);
    job.disconnect_victim(&started);

    job.windows[0].words.fill(u64::MAX);
    job.start_operations(VICTIM);
    for _ in 0..IDLE_POLLS {
        let _ = job.try_send(VICTIM, SURVIVOR);
        job.nodes[VICTIM].poll_past_failures();
        job.nodes[SURVIVOR].poll();
    }
    let _ = job.try_send(SURVIVOR, VICTIM);
    // More than any queue holds, so it needs whatever the victim's link had taken.
    job.exchange_frames(BYSTANDER, 300);
    assert!(job.windows[0].words.iter().all(|&word| word == u64::MAX), "its memory was written");

    let address = job.nodes[VICTIM].transports.address();
    let Node { transports, record } = &mut job.nodes[SURVIVOR];
    assert!(record.completed.is_empty() && record.aborted.is_empty(), "an operation ended late");
    assert!(transports.connect(Rank(VICTIM as u32), &address).is_err());
    assert_eq!(transports.disconnect(Rank(VICTIM as u32)), Disconnect::Done);
    assert_eq!(transports.disconnect(Rank(3)), Disconnect::Done, "it never had a link");
}

/// For a transport that notices a lost link: when a peer gives this rank up, the failure names that
/// peer, the operations on it are returned, and traffic with a third rank goes on.
pub fn a_lost_peer_is_named(open: impl Fn(u32) -> Node) {
    let mut job = Job::new(open);
    drive(&mut job.nodes[VICTIM..], |nodes| {
        nodes[0].transports.disconnect(Rank(SURVIVOR as u32)) == Disconnect::Done
    });
    let started = job.start_operations(SURVIVOR);
    drive_past_failures(&mut job.nodes[..1], |nodes| !nodes[0].record.failures.is_empty());
    assert_eq!(job.nodes[SURVIVOR].record.completed, []);
    job.disconnect_victim(&started);
    job.exchange_frames(BYSTANDER, 300);
    assert!(job.windows[1].words.iter().all(|&word| word == VICTIM as u64));
}
