//! The connection to the launcher, which several threads share.
//!
//! A request has the replies to itself until its own comes. A barrier or a spawn does not, so that addresses can
//! be looked up meanwhile. Its end, like a question or a notice from the launcher, is read by whoever comes first.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::socket;
use crate::wire::{self, field};
use crate::{Error, JobId, Rank};

const BARRIER_OUT: &str = "barrier_out";

pub(super) struct Link {
    /// Outside the lock, so that an abort can pass a thread that waits for a reply.
    pub(super) requests: UnixStream,
    replies: Mutex<Replies>,
    /// For each [`Late`] reply, readable once that has been read.
    released: [OwnedFd; 2],
    /// Readable once the notice of a death has been read.
    pub(super) bereaved: OwnedFd,
}

/// The replies that may take long.
#[derive(Clone, Copy)]
pub(super) enum Late {
    Barrier,
    Spawn,
}

struct Replies {
    reader: BufReader<UnixStream>,
    late: [Option<String>; 2],
    deaths: Vec<(JobId, Rank)>,
    /// Nothing but the inquiries' thread waits for a question. The launcher repeats it until that has looked.
    is_asked: bool,
}

pub(super) fn succeeded(reply: &str) -> bool {
    field(reply, "rc").is_none_or(|code| code == "0")
}

fn checked(reply: String, expected: &'static str) -> Result<String, Error> {
    if succeeded(&reply) { Ok(reply) } else { Err(Error::Protocol { expected, reply }) }
}

impl Link {
    pub(super) fn new(stream: UnixStream) -> io::Result<Self> {
        let reader = BufReader::new(stream.try_clone()?);
        let event = || eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK);
        let (late, deaths) = Default::default();
        Ok(Self {
            requests: stream,
            replies: Mutex::new(Replies { reader, late, deaths, is_asked: false }),
            released: [event()?, event()?],
            bereaved: event()?,
        })
    }

    fn replies(&self) -> MutexGuard<'_, Replies> {
        self.replies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a line, and returns it if it is the reply to a request.
    fn read(&self, replies: &mut Replies, expected: &'static str) -> Result<Option<String>, Error> {
        let mut reply = String::new();
        if replies.reader.by_ref().take(wire::LINE_LIMIT as u64).read_line(&mut reply)? == 0 {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        match reply.pop().filter(|&end| end == '\n').and_then(|_| field(&reply, "cmd")) {
            Some(wire::ASK) => replies.is_asked = true,
            Some(command @ (BARRIER_OUT | wire::SPAWN_RESULT)) => {
                let late = if command == BARRIER_OUT { Late::Barrier } else { Late::Spawn };
                replies.late[late as usize] = Some(reply);
                let _ = rustix::io::write(&self.released[late as usize], &1u64.to_ne_bytes());
            }
            Some(wire::DIED) => {
                let job = field(&reply, "job").and_then(|job| job.parse().ok()).map(JobId);
                let ranks = field(&reply, "ranks").unwrap_or("").split(',').flat_map(str::parse);
                replies.deaths.extend(ranks.filter_map(|rank| Some((job?, Rank(rank)))));
                let _ = rustix::io::write(&self.bereaved, &1u64.to_ne_bytes());
            }
            Some(command) if command == expected => return Ok(Some(reply)),
            _ => return Err(Error::Protocol { expected, reply }),
        }
        Ok(None)
    }

    /// Reads what has come while no request is out.
    fn read_unasked(&self, replies: &mut Replies) -> Result<(), Error> {
        let watched = || [PollFd::new(&self.requests, PollFlags::IN)];
        while !replies.reader.buffer().is_empty()
            || poll(&mut watched(), Some(&Timespec::default())) == Ok(1)
        {
            self.read(replies, BARRIER_OUT)?;
        }
        Ok(())
    }

    /// Sends a request and returns the reply, which is an `expected` but may report a failure.
    pub(super) fn exchange(&self, request: &str, expected: &'static str) -> Result<String, Error> {
        let mut replies = self.replies();
        socket::send_line(&self.requests, request)?;
        let reply = loop {
            if let Some(reply) = self.read(&mut replies, expected)? {
                break reply;
            }
        };
        // No poll would tell of lines that are in the buffer.
        while !replies.reader.buffer().is_empty() {
            self.read(&mut replies, BARRIER_OUT)?;
        }
        Ok(reply)
    }

    pub(super) fn call(&self, request: &str, expected: &'static str) -> Result<String, Error> {
        checked(self.exchange(request, expected)?, expected)
    }

    /// Enters a barrier, and waits for its end. One thread at a time may do so.
    pub(super) fn barrier(&self, request: &str) -> Result<(), Error> {
        socket::send_line(&self.requests, request)?;
        checked(self.await_reply(Late::Barrier)?, BARRIER_OUT).map(drop)
    }

    pub(super) fn await_reply(&self, late: Late) -> Result<String, Error> {
        let released = &self.released[late as usize];
        loop {
            let mut watched =
                [PollFd::new(&self.requests, PollFlags::IN), PollFd::new(released, PollFlags::IN)];
            let _ = poll(&mut watched, None);
            let mut replies = self.replies();
            let read = self.read_unasked(&mut replies);
            if let Some(reply) = replies.late[late as usize].take() {
                let _ = rustix::io::read(released, &mut [0; 8]);
                return Ok(reply);
            }
            read?;
        }
    }

    pub(super) fn take_notices(&self) -> Vec<(JobId, Rank)> {
        let _ = rustix::io::read(&self.bereaved, &mut [0; 8]);
        std::mem::take(&mut self.replies().deaths)
    }

    /// Whether the launcher has asked since the last call.
    pub(super) fn take_question(&self) -> Result<bool, Error> {
        let mut replies = self.replies();
        self.read_unasked(&mut replies).map(|()| std::mem::take(&mut replies.is_asked))
    }
}
