//! The server side of PMI-1: one key-value space and one barrier for the job.
//!
//! ```text
//! rank                                         launcher
//!  | init -->                <-- response_to_init |
//!  | get_maxes, get_my_kvsname, get_appnum, get_universe_size -->    <-- the answer
//!  | put, get -->            <-- put_result, get_result
//!  | barrier_in -->          <-- barrier_out      (to all, once the last has entered)
//!  | ironrail_leave -->      <-- barrier_out      (once all ranks that have a peer have sent it)
//!  | ironrail_in_use -->     <-- ironrail_in_use  (whether a session or the world model is open)
//!  | finalize -->            <-- finalize_ack     (a script may then start another program)
//!  | abort -->                                    (no reply: the job ends)
//!  | ironrail_crashed -->                         (no reply: a signal is about to end the rank)
//!  | ironrail_warn -->                            (no reply: printed once for the job)
//!  |                         <-- ironrail_died    (at any time)
//! ```
//!
//! Requests that concern other jobs too are passed on to the supervisor.

mod inquiry;

use std::collections::{HashMap, HashSet};
use std::mem::MaybeUninit;

use ironrail_rte::wire::{self, field};
use rustix::io::Errno;

pub(crate) use self::inquiry::WaitState;
use super::epoll::Watched;
use super::failure::Failure;
use crate::diagnostics::print_warning;

const KEY_LIMIT: usize = 64;
const VALUE_LIMIT: usize = 1024;
const SKIPPED_EXIT_HANDLERS: &str = "finalized MPI, but left by _exit or exec while sessions had it connected \
     to other ranks, so its last messages may be lost; call exit or return from main";

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// Before `init`, or after `finalize`.
    #[default]
    Outside,
    Joined,
    InBarrier,
    /// In the `ironrail_leave` barrier, which only ranks with a peer wait in.
    Leaving,
    Aborted,
    Exited,
}

#[derive(Default)]
struct Client {
    socket: Option<Watched>,
    /// The start of a request whose newline has not come yet.
    partial: Vec<u8>,
    program: usize,
    /// How many MPI programs it has begun, as a script may run several. Ranks may be in different ones,
    /// so each has its own keys.
    run: u32,
    stage: Stage,
    /// Whether it has a session or the world model open. A client that never says counts as having one.
    is_in_use: bool,
    /// Whether it has read a peer's key, or a peer one of its own. The two may then be connected.
    has_peer: bool,
    /// The keys that it has put.
    keys: Vec<(u32, String)>,
    /// Whether the rank can be asked what it is waiting for.
    answers_queries: bool,
    answer: WaitState,
    /// How many of the launcher's deaths it has been told of.
    deaths_told: usize,
}

impl Client {
    /// Adds what has come to `partial`, or notes the end of the connection.
    fn receive(&mut self) {
        let Some(socket) = &self.socket else { return };
        let mut buffer = [MaybeUninit::uninit(); wire::LINE_LIMIT];
        match socket.read(&mut buffer) {
            Ok(bytes @ [_, ..]) => self.partial.extend_from_slice(bytes),
            Err(Errno::AGAIN | Errno::INTR) => {}
            // Whether this is a failure shows when the process ends.
            Ok(_) | Err(_) => self.socket = None,
        }
    }
}

pub(super) struct Server {
    name: String,
    size: usize,
    pub(super) universe: usize,
    /// The port of the job that has spawned this one, and whether a rank has asked for it.
    pub(super) parent_port: Option<String>,
    pub(super) has_sought_parent: bool,
    /// The requests for the supervisor, from the rank that was served last.
    pub(super) passed_on: Vec<String>,
    clients: Vec<Client>,
    /// By run and key, each with the rank that put it.
    values: HashMap<(u32, String), (usize, String)>,
    mapping: Option<String>,
    pub(super) warns_of_other_library: bool,
    in_barrier: usize,
    /// For each run, how many ranks with a peer have yet to enter the `ironrail_leave` barrier.
    not_yet_leaving: HashMap<u32, usize>,
    first_exited: Option<usize>,
    /// The topics of the warnings that have been printed.
    warned: HashSet<String>,
    /// The first rank to say that it is dying of a signal, and the signal.
    pub(super) crashed: Option<(usize, i32)>,
}

impl Server {
    /// `host_of` has the index of each rank's host.
    pub(super) fn new(name: String, host_of: &[usize]) -> Self {
        // MPICH learns from this which ranks share a machine, and can do without.
        let runs =
            host_of.chunk_by(|a, b| a == b).map(|run| format!(",({},1,{})", run[0], run.len()));
        let mapping = Some(format!("(vector{})", runs.collect::<String>()));
        let mapping = mapping.filter(|mapping| mapping.len() < VALUE_LIMIT);
        Self {
            name,
            size: host_of.len(),
            universe: host_of.len(),
            parent_port: None,
            has_sought_parent: false,
            passed_on: Vec::new(),
            clients: host_of.iter().map(|_| Client::default()).collect(),
            values: HashMap::new(),
            mapping,
            warns_of_other_library: false,
            in_barrier: 0,
            not_yet_leaving: HashMap::new(),
            first_exited: None,
            warned: HashSet::new(),
            crashed: None,
        }
    }

    pub(super) fn connect(&mut self, rank: usize, socket: Watched, program: usize) {
        self.clients[rank] = Client { socket: Some(socket), program, ..Client::default() };
    }

    pub(super) fn program(&self, rank: usize) -> usize {
        self.clients[rank].program
    }

    pub(super) fn is_connected(&self, rank: usize) -> bool {
        self.clients[rank].socket.is_some()
    }

    pub(super) fn has_aborted(&self, rank: usize) -> bool {
        self.clients.get(rank).is_some_and(|client| client.stage == Stage::Aborted)
    }

    /// Answers what a rank has sent, without waiting for more.
    pub(super) fn serve(&mut self, rank: usize) -> Result<(), Failure> {
        if !self.is_connected(rank) {
            return Ok(());
        }
        self.clients[rank].receive();
        while let Some(end) = self.clients[rank].partial.iter().position(|&byte| byte == b'\n') {
            let line: Vec<u8> = self.clients[rank].partial.drain(..=end).collect();
            self.answer(rank, &String::from_utf8_lossy(&line))?;
        }
        if self.clients[rank].partial.len() >= wire::LINE_LIMIT {
            return Err(self.disconnect_with_failure(
                rank,
                &format!("sent a PMI request of over {} bytes", wire::LINE_LIMIT),
            ));
        }
        Ok(())
    }

    /// Drops what a rank has sent, once the job is over.
    pub(super) fn discard(&mut self, rank: usize) {
        self.clients[rank].receive();
        self.clients[rank].partial.clear();
    }

    /// Reads what the ranks have sent so far, in case a notice of a crash is among it.
    pub(super) fn read_pending_requests(&mut self) {
        for rank in 0..self.clients.len() {
            // The job has failed already.
            let _ = self.serve(rank);
        }
    }

    /// Whether a rank has begun an MPI program, and not finalized.
    pub(super) fn is_inside(&self, rank: usize) -> bool {
        let client = &self.clients[rank];
        !matches!(client.stage, Stage::Outside | Stage::Aborted)
            && (client.is_in_use || client.has_peer)
    }

    /// Whether a rank has been through an MPI program, so that no other can still need it.
    pub(super) fn has_finalized(&self, rank: usize) -> bool {
        let client = &self.clients[rank];
        client.run > 0 && client.stage != Stage::Aborted && !self.is_inside(rank)
    }

    /// Notes a death that the job survives, unless other ranks wait for that one at a start.
    pub(super) fn died(&mut self, rank: usize) -> Result<(), Failure> {
        let client = &mut self.clients[rank];
        let is_awaited = std::mem::take(&mut client.has_peer) && client.stage != Stage::Leaving;
        (client.stage, client.socket) = (Stage::Exited, None);
        self.first_exited.get_or_insert(rank);
        if is_awaited {
            self.enter_leave_barrier(rank)?;
        }
        self.advance_barrier()
    }

    /// Notes that a rank has exited with status 0, which is a failure if the job still needs it.
    pub(super) fn exited(&mut self, rank: usize) -> Result<(), Failure> {
        let ended =
            self.program_ended(rank, "exited without calling MPI_Finalize or MPI_Session_finalize");
        self.clients[rank].stage = Stage::Exited;
        ended?;
        self.clients[rank].socket = None;
        self.first_exited.get_or_insert(rank);
        self.advance_barrier()
    }

    /// Judges the end of a rank's program, which fails with `if_in_use` if it left MPI open.
    ///
    /// A program that skips its exit handlers never sends `finalize`. That is harmless unless it has
    /// a peer: its last messages may not have left it, and the peer would wait for them for ever.
    fn program_ended(&mut self, rank: usize, if_in_use: &str) -> Result<(), Failure> {
        let client = &mut self.clients[rank];
        match client.stage {
            Stage::Outside => Ok(()),
            Stage::Joined if !client.is_in_use && !client.has_peer => {
                (client.stage, client.answers_queries) = (Stage::Outside, false);
                self.remove_keys(rank);
                Ok(())
            }
            _ if !client.is_in_use => {
                Err(self.disconnect_with_failure(rank, SKIPPED_EXIT_HANDLERS))
            }
            _ => Err(self.disconnect_with_failure(rank, if_in_use)),
        }
    }

    fn answer(&mut self, rank: usize, request: &str) -> Result<(), Failure> {
        let stage = self.clients[rank].stage;
        let reply = match (field(request, "cmd").unwrap_or(""), stage) {
            ("abort", _) => {
                let code =
                    field(request, "exitcode").and_then(|code| code.parse().ok()).unwrap_or(1);
                // Some clients wait for the connection to close before they exit.
                self.clients[rank].socket = None;
                self.clients[rank].stage = Stage::Aborted;
                let cause = format!("aborted the job with code {code}");
                return Err(Failure::of_rank(rank, wire::exit_status(code), cause));
            }
            (command @ (wire::LISTENING | wire::TELL | wire::TOLD), _) => {
                self.clients[rank].record_wait_state(command, request);
                return Ok(());
            }
            (wire::CRASHED, _) => {
                let signal = field(request, "signal").and_then(|signal| signal.parse().ok());
                self.crashed = self.crashed.or(signal
                    .filter(|signal| (1..128).contains(signal))
                    .map(|signal| (rank, signal)));
                return Ok(());
            }
            (wire::WARN, _) => {
                if let [_, topic, text] = request.trim_end().splitn(3, ' ').collect::<Vec<_>>()[..]
                    && self.warned.insert(topic.into())
                {
                    print_warning(text);
                }
                return Ok(());
            }
            (wire::SPAWN | wire::SHARE_FATE | wire::SUSPECT, _)
            | ("publish_name" | "unpublish_name" | "lookup_name", _) => {
                self.passed_on.push(request.into());
                return Ok(());
            }
            (wire::IN_USE, _) => {
                self.clients[rank].is_in_use = field(request, "open") != Some("0");
                format!("{} rc=0", wire::IN_USE)
            }
            ("init", _) => {
                self.program_ended(rank, "started MPI again without calling MPI_Finalize")?;
                let spoken = field(request, "pmi_version") == Some("1");
                if spoken {
                    self.clients[rank].stage = Stage::Joined;
                    self.clients[rank].is_in_use = true;
                    self.clients[rank].run += u32::from(field(request, wire::AGAIN).is_none());
                }
                format!(
                    "response_to_init pmi_version=1 pmi_subversion=1 rc={}",
                    if spoken { 0 } else { -1 }
                )
            }
            ("get_maxes", Stage::Joined) => {
                format!(
                    "maxes kvsname_max=256 keylen_max={KEY_LIMIT} vallen_max={VALUE_LIMIT} {}=1 rc=0",
                    wire::EXTENSIONS
                )
            }
            ("get_my_kvsname", Stage::Joined) => {
                if field(request, wire::EXTENSIONS).is_none()
                    && std::mem::take(&mut self.warns_of_other_library)
                {
                    print_warning(format_args!(
                        "rank {rank} runs on the MPI library that it was built with, not on Ironrail; \
                         add --abi mpich (--abi standard for libmpi_abi), or --abi none if that is meant"
                    ));
                }
                format!("my_kvsname kvsname={} rc=0", self.name)
            }
            ("get_appnum", Stage::Joined | Stage::InBarrier) => {
                format!("appnum appnum={} rc=0", self.clients[rank].program)
            }
            ("get_universe_size", Stage::Joined | Stage::InBarrier) => {
                format!("universe_size size={} rc=0", self.universe)
            }
            ("put", Stage::Joined | Stage::InBarrier) => {
                match (field(request, "key"), field(request, "value")) {
                    (Some(key), Some(value))
                        if key.len() <= KEY_LIMIT && value.len() <= VALUE_LIMIT =>
                    {
                        let client = &mut self.clients[rank];
                        if self
                            .values
                            .insert((client.run, key.into()), (rank, value.into()))
                            .is_none()
                        {
                            client.keys.push((client.run, key.into()));
                        }
                        "put_result rc=0".into()
                    }
                    _ => "put_result rc=-1 msg=key_or_value_missing_or_too_long".into(),
                }
            }
            ("get", Stage::Joined | Stage::InBarrier | Stage::Leaving) => {
                self.get(rank, request)?
            }
            ("barrier_in", Stage::Joined) => {
                self.clients[rank].stage = Stage::InBarrier;
                self.in_barrier += 1;
                return self.advance_barrier();
            }
            (wire::LEAVE, Stage::Joined) => {
                self.clients[rank].stage = Stage::Leaving;
                return if self.clients[rank].has_peer {
                    self.enter_leave_barrier(rank)
                } else {
                    self.release(rank)
                };
            }
            ("finalize", Stage::Joined) => {
                if std::mem::take(&mut self.clients[rank].has_peer) {
                    self.enter_leave_barrier(rank)?;
                }
                (self.clients[rank].stage, self.clients[rank].answers_queries) =
                    (Stage::Outside, false);
                "finalize_ack rc=0".into()
            }
            _ => {
                let start: String = request.trim_end().chars().take(60).collect();
                return Err(self.disconnect_with_failure(
                    rank,
                    &format!("sent a PMI request that is unknown or out of turn: {start:?}"),
                ));
            }
        };
        self.reply(rank, &reply)
    }

    fn get(&mut self, rank: usize, request: &str) -> Result<String, Failure> {
        let (run, key) = (self.clients[rank].run, field(request, "key").unwrap_or_default());
        if let ("PMI_process_mapping", Some(mapping)) = (key, &self.mapping) {
            return Ok(format!("get_result rc=0 value={mapping}"));
        }
        if let (wire::PARENT_PORT, Some(port), 1) = (key, &self.parent_port, run) {
            self.has_sought_parent |= rank == 0;
            return Ok(format!("get_result rc=0 value={port}"));
        }
        let Some(&(owner, ref value)) = self.values.get(&(run, key.into())) else {
            let has_exited = |&peer: &usize| {
                self.clients.get(peer).is_some_and(|client| client.stage == Stage::Exited)
            };
            return match field(request, wire::AWAITS)
                .and_then(|peer| peer.parse().ok())
                .filter(has_exited)
            {
                Some(peer) => {
                    let cause =
                        format!("exited while rank {rank} waits to make a communicator with it");
                    Err(Failure::of_rank(peer, 1, cause))
                }
                None => Ok("get_result rc=-1 msg=no_such_key".into()),
            };
        };
        for one in [owner, rank].into_iter().filter(|_| owner != rank) {
            let client = &mut self.clients[one];
            if matches!(client.stage, Stage::Joined | Stage::InBarrier)
                && client.run == run
                && !std::mem::replace(&mut client.has_peer, true)
            {
                *self.not_yet_leaving.entry(run).or_default() += 1;
            }
        }
        Ok(format!("get_result rc=0 value={value}"))
    }

    /// Counts a rank with a peer as leaving. The last such rank releases them all.
    fn enter_leave_barrier(&mut self, rank: usize) -> Result<(), Failure> {
        let run = self.clients[rank].run;
        let not_yet_leaving = self.not_yet_leaving.entry(run).or_insert(1);
        *not_yet_leaving -= 1;
        if *not_yet_leaving > 0 {
            return Ok(());
        }
        for rank in 0..self.clients.len() {
            if (self.clients[rank].stage, self.clients[rank].run) == (Stage::Leaving, run) {
                self.release(rank)?;
            }
        }
        Ok(())
    }

    /// Lets a rank out of the `ironrail_leave` barrier. Its keys are removed, since peers would take them
    /// for those of its next session.
    fn release(&mut self, rank: usize) -> Result<(), Failure> {
        let client = &mut self.clients[rank];
        (client.stage, client.has_peer) = (Stage::Joined, false);
        self.remove_keys(rank);
        self.reply(rank, "barrier_out rc=0")
    }

    fn remove_keys(&mut self, rank: usize) {
        self.clients[rank].keys.drain(..).for_each(|key| drop(self.values.remove(&key)));
    }

    fn advance_barrier(&mut self) -> Result<(), Failure> {
        if let (1.., Some(rank)) = (self.in_barrier, self.first_exited) {
            let cause = "exited while other ranks wait for it; every rank must call MPI_Init and MPI_Finalize";
            return Err(Failure::of_rank(rank, 1, cause));
        }
        if self.in_barrier == self.size {
            self.in_barrier = 0;
            for rank in 0..self.size {
                self.clients[rank].stage = Stage::Joined;
                self.reply(rank, "barrier_out rc=0")?;
            }
        }
        Ok(())
    }

    pub(super) fn reply(&mut self, rank: usize, reply: &str) -> Result<(), Failure> {
        let Some(socket) = &self.clients[rank].socket else {
            return Ok(());
        };
        let line = format!("cmd={reply}\n");
        match socket.write(line.as_bytes()) {
            Ok(sent) if sent == line.len() => Ok(()),
            // A client has one request out at a time, so its socket cannot be full.
            Ok(_) | Err(Errno::AGAIN) => {
                Err(self.disconnect_with_failure(rank, "does not read its PMI replies"))
            }
            // The rank has gone, and its exit will say why.
            Err(_) => Ok(()),
        }
    }

    fn disconnect_with_failure(&mut self, rank: usize, cause: &str) -> Failure {
        self.clients[rank].socket = None;
        Failure::of_rank(rank, 1, cause)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::run::epoll::Epoll;

    #[test]
    fn any_request_gets_whole_lines_or_fails_its_rank() {
        let words = "init pmi_version=1,put key=k value=v,get key=k,put key=,get,barrier_in,\
                     finalize,ironrail_leave,ironrail_in_use open=0,get awaits=9,ironrail_crashed signal=x,get_maxes,abort exitcode=x,init,= =,\u{0}é";
        let words: Vec<&str> = words.split(',').collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in
            0..3 * std::env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap())
        {
            let (mut client, socket) = UnixStream::pair().unwrap();
            let mut server = Server::new("job".into(), &[0]);
            server.connect(0, Epoll::new().unwrap().add(socket, 0).unwrap(), 0);
            for turn in 0..20 {
                let word = words[if turn == 0 { 0 } else { random.usize(..words.len()) }];
                let end = if random.u8(..8) == 0 {
                    "x".repeat(random.usize(..5000))
                } else {
                    "\n".into()
                };
                client.write_all(format!("cmd={word}{end}").as_bytes()).unwrap();
                if let Err(failure) = server.serve(0) {
                    assert!(failure.rank == Some(0) && failure.message.len() < 500);
                    break;
                }
                assert!(server.clients[0].partial.len() < wire::LINE_LIMIT);
            }
            drop(server);
            let mut replies = Vec::new();
            // Requests that were left unread end the replies with a reset.
            let _ = client.read_to_end(&mut replies);
            let mut lines = replies.split_inclusive(|&byte| byte == b'\n');
            assert!(lines.all(|line| line.starts_with(b"cmd=") && line.ends_with(b"\n")));
        }
    }
}
