//! The thread that gives a process's exported files to clients that know their secret.
//!
//! It lives while anything is exported, and sleeps until a client connects.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    SocketAddrUnix, SocketFlags, SocketType,
};

use crate::secret::secret;

/// The files of one export.
pub(super) const MAX_FILES: usize = 2;
pub(super) const CONTROL_SPACE: usize = rustix::cmsg_space!(ScmRights(MAX_FILES));

pub(super) type Secret = [u8; 16];

/// The most connections on which no secret has come yet. The oldest makes way for a new one.
const SILENT_LIMIT: usize = 32;
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

pub(super) fn socket() -> rustix::io::Result<OwnedFd> {
    net::socket_with(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)
}

pub(super) fn address(number: u64) -> rustix::io::Result<SocketAddrUnix> {
    SocketAddrUnix::new_abstract_name(format!("ironrail-{number:016x}").as_bytes())
}

pub(super) struct Server {
    number: u64,
    /// A forked child has this value, but not the thread.
    process: u32,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    listener: OwnedFd,
    stop: OwnedFd,
    exports: Mutex<HashMap<Secret, Arc<[File]>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    /// The process's server, which is started if there is none.
    pub(super) fn get() -> io::Result<Arc<Self>> {
        if let Some(server) = lock(&RUNNING).upgrade().filter(|server| server.is_ours()) {
            return Ok(server);
        }
        // Two threads may each start one, which does no harm.
        let server = Arc::new(Self::start()?);
        *lock(&RUNNING) = Arc::downgrade(&server);
        Ok(server)
    }

    fn start() -> io::Result<Self> {
        let (number, listener) = (u64::from_ne_bytes(secret()?), socket()?);
        net::bind(&listener, &address(number)?)?;
        net::listen(&listener, i32::MAX)?;
        let stop = rustix::event::eventfd(0, EventfdFlags::CLOEXEC)?;
        let shared = Arc::new(Shared { listener, stop, exports: Mutex::default() });
        let (theirs, builder) = (shared.clone(), thread::Builder::new());
        let thread = crate::with_signals_blocked(|| {
            builder.name("ironrail-share".into()).spawn(move || theirs.run())
        })?;
        Ok(Self { number, process: std::process::id(), shared, thread: Some(thread) })
    }

    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    pub(super) fn add(&self, secret: Secret, files: Arc<[File]>) {
        lock(&self.shared.exports).insert(secret, files);
    }

    pub(super) fn remove(&self, secret: &Secret) {
        if self.is_ours() {
            lock(&self.shared.exports).remove(secret);
        }
    }
}

static RUNNING: Mutex<Weak<Server>> = Mutex::new(Weak::new());

impl Drop for Server {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if !self.is_ours() {
            return std::mem::forget(thread);
        }
        let mut running = lock(&RUNNING);
        if running.strong_count() == 0 {
            *running = Weak::new();
        }
        if rustix::io::write(&self.shared.stop, &1u64.to_ne_bytes()).is_ok() {
            let _ = thread.map(JoinHandle::join);
        }
        // A forked child may hold the socket open, so closing it would not refuse clients. This comes last, since
        // it leaves the socket readable, and the thread would spin.
        let _ = net::shutdown(&self.shared.listener, net::Shutdown::Both);
    }
}

impl Shared {
    fn run(&self) {
        let mut silent = VecDeque::new();
        loop {
            let sockets = [&self.stop, &self.listener].into_iter().chain(&silent);
            let mut watched: Vec<_> = sockets.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
            let _ = rustix::event::poll(&mut watched, None);
            // The program may also have closed the descriptors.
            if !watched[0].revents().is_empty() || watched[1].revents().contains(PollFlags::NVAL) {
                return;
            }
            match net::accept_with(&self.listener, FLAGS) {
                Ok(client) => silent.push_back(client),
                Err(Errno::AGAIN) => {}
                // Descriptors have run out. The client stays in the queue until one is free.
                Err(_) if silent.pop_front().is_none() => _ = self.pause(),
                Err(_) => {}
            }
            silent.retain(|client| !self.answer(client));
            if silent.len() > SILENT_LIMIT {
                silent.pop_front();
            }
        }
    }

    /// Returns false if the client has said nothing yet.
    fn answer(&self, client: &OwnedFd) -> bool {
        let mut secret: Secret = [0; _];
        let files = match net::recv(client, &mut secret, RecvFlags::empty()) {
            Err(Errno::AGAIN) => return false,
            Ok((len, _)) if len == secret.len() => lock(&self.exports).get(&secret).cloned(),
            _ => return true,
        };
        let send = |files: &[File]| {
            let descriptors: Vec<_> = files.iter().map(File::as_fd).collect();
            let mut space = [MaybeUninit::new(0); CONTROL_SPACE];
            let mut control = SendAncillaryBuffer::new(&mut space);
            if !files.is_empty() {
                control.push(SendAncillaryMessage::ScmRights(&descriptors));
            }
            net::sendmsg(client, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)
        };
        // A user may have only so many descriptors in flight, until other clients take theirs.
        let send_with_retries = |files: Arc<[File]>| loop {
            match send(&files) {
                Err(Errno::TOOMANYREFS) if self.pause() => {}
                sent => return sent.ok(),
            }
        };
        if files.and_then(send_with_retries).is_none() {
            // An answer without descriptors is a refusal.
            let _ = send(&[]);
        }
        true
    }

    /// Returns false if the server is to stop.
    fn pause(&self) -> bool {
        let stop = &mut [PollFd::new(&self.stop, PollFlags::IN)];
        rustix::event::poll(stop, Some(&PAUSE)) != Ok(1)
    }
}
