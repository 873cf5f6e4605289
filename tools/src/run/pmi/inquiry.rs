//! What the launcher sends to ranks unasked: the question of what they wait for, and notices of deaths.

use std::os::fd::AsFd;

use ironrail_rte::JobId;
use ironrail_rte::wire::{self, field};
use rustix::event::PollFlags;

use super::{Client, Server, Stage};
use crate::run::handle::Handle;
use crate::run::poll::Poller;

const ANSWER_LINES: usize = 40;
const DEATHS_PER_LINE: usize = 256;

/// What a rank says that it is waiting for.
#[derive(Clone, Default)]
pub(crate) struct WaitState {
    pub(crate) lines: Vec<String>,
    pub(crate) awaited: Vec<usize>,
    pub(crate) is_complete: bool,
}

fn send_if_room(socket: &Handle, line: &str) -> bool {
    socket.has_room().then(|| socket.write(line.as_bytes())).is_some()
}

impl Client {
    pub(super) fn record_wait_state(&mut self, command: &str, line: &str) {
        let answer = &mut self.answer;
        match command {
            wire::LISTENING => self.answers_queries = true,
            // A question that was repeated may be answered twice.
            _ if answer.is_complete => {}
            wire::TELL => answer.lines.extend(
                line.split_once(' ')
                    .map(|parts| parts.1.trim_end().into())
                    .filter(|_| answer.lines.len() < ANSWER_LINES),
            ),
            _ => {
                answer.awaited =
                    field(line, "waits").unwrap_or("").split(',').flat_map(str::parse).collect();
                answer.is_complete = true;
            }
        }
    }

    fn owes_answer(&self) -> bool {
        self.answers_queries
            && self.stage == Stage::Joined
            && self.socket.is_some()
            && !self.answer.is_complete
    }
}

impl Server {
    pub(in crate::run) fn forget_answers(&mut self) {
        self.clients.iter_mut().for_each(|client| client.answer = WaitState::default());
    }

    pub(in crate::run) fn is_owed_answers(&self) -> bool {
        self.clients.iter().any(Client::owes_answer)
    }

    /// Asks the ranks that have not answered. Questions that a stopped rank has not read must leave
    /// room for replies, so one is sent only while the socket is nearly empty.
    pub(in crate::run) fn ask(&self) {
        let line = format!("cmd={}\n", wire::ASK);
        for socket in self
            .clients
            .iter()
            .filter(|client| client.owes_answer())
            .flat_map(|client| &client.socket)
        {
            send_if_room(socket, &line);
        }
    }

    /// Tells the ranks that listen of the `deaths` that are new to them, in the same way.
    pub(in crate::run) fn announce(&mut self, deaths: &[(JobId, usize)], poller: &mut Poller) {
        for client in self.clients.iter_mut().filter(|client| client.answers_queries) {
            while let Some(socket) = &client.socket
                && let Some(&(job, _)) = deaths.get(client.deaths_told)
            {
                let new = deaths[client.deaths_told..].iter().take(DEATHS_PER_LINE);
                let ranks: Vec<_> = new
                    .take_while(|death| death.0 == job)
                    .map(|death| death.1.to_string())
                    .collect();
                let line = format!("cmd={} job={} ranks={}\n", wire::DIED, job.0, ranks.join(","));
                if !send_if_room(socket, &line) {
                    // A duplex gets room when its link reads it, which ends the wait in any case.
                    if let Handle::Descriptor(fd) = &**socket {
                        poller.watch(fd.as_fd(), PollFlags::OUT);
                    }
                    break;
                }
                client.deaths_told += ranks.len();
            }
        }
    }

    /// Each rank's answer, or what is known of it here.
    pub(in crate::run) fn answers(&self) -> Vec<WaitState> {
        let answer = |client: &Client| {
            let line = match client.stage {
                _ if client.answer.is_complete => return client.answer.clone(),
                Stage::Outside => "has not called MPI_Init, or has finalized",
                Stage::InBarrier => "waits for the other ranks in MPI_Init or MPI_Finalize",
                Stage::Leaving => "has finished with MPI, and waits for the other ranks to finish",
                Stage::Aborted | Stage::Exited => "has exited",
                Stage::Joined if client.answers_queries => "does not answer; it may be stopped",
                Stage::Joined => {
                    "is in MPI_Init, has a session with no communicator yet, or does not use Ironrail"
                }
            };
            WaitState { lines: vec![line.into()], ..WaitState::default() }
        };
        self.clients.iter().map(answer).collect()
    }
}
