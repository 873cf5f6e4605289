//! The transports alone: active messages, a get and a put between two processes.
//!
//! The program starts itself again as the second process, and the two swap their addresses over a
//! socket. Its one argument may name the transport, such as `tcp` or `verbs`.

use std::error::Error;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use ironrail_btl::{
    Access, Config, Frame, Key, Kind, Local, Rail, Remote, Sink, Spread, Stage, Token, Transports,
};
use ironrail_mca::{Registry, Settings};
use ironrail_rte::Rank;

/// Its header is the address and the key of the owner's memory.
const OFFER: Kind = Kind(0);
const DONE: Kind = Kind(1);
const LEN: usize = 1 << 20;

/// The handlers. They only take notes, since a sink cannot send.
#[derive(Default)]
struct News {
    offer: Option<Remote>,
    is_done: bool,
    completed: Option<Token>,
    failure: Option<ironrail_btl::Error>,
}

impl Sink for News {
    fn frame(&mut self, frame: Frame<'_>) {
        match (frame.kind, frame.header.as_chunks().0) {
            (OFFER, &[address, key]) => {
                self.offer = Some(Remote {
                    address: u64::from_ne_bytes(address),
                    key: Key(u64::from_ne_bytes(key)),
                })
            }
            _ => self.is_done = true,
        }
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        self.completed = Some(token).filter(|_| stage == Stage::Remote);
    }

    fn failed(&mut self, error: ironrail_btl::Error) {
        self.failure = Some(error);
    }
}

struct Side {
    transports: Transports,
    rail: Rail,
    news: News,
}

impl Side {
    fn connect(
        rank: u32,
        component: &str,
        mut socket: &UnixStream,
    ) -> Result<Self, Box<dyn Error>> {
        let mut settings = Settings::new();
        settings.set("btl", component);
        let mut registry = Registry::new(settings);
        let config = Config::resolve(&mut registry);
        registry.check()?;
        let mut transports = Transports::open_for(&config, Rank(rank), Spread::OneHost)?;

        let (own, mut len) = (transports.address(), [0; 8]);
        socket.write_all(&[&own.len().to_ne_bytes()[..], &own].concat())?;
        socket.read_exact(&mut len)?;
        let mut theirs = vec![0; usize::from_ne_bytes(len)];
        socket.read_exact(&mut theirs)?;
        let rail = transports.connect(Rank(1 - rank), &theirs)?[0];
        Ok(Self { transports, rail, news: News::default() })
    }

    /// Polls until `attempt` gives something. A failure ends the process, since memory is lent.
    fn until<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = attempt(self) {
                return value;
            }
            if self.news.failure.is_some() || start.elapsed() > Duration::from_secs(60) {
                eprintln!("the other process does not answer: {:?}", self.news.failure);
                std::process::exit(1);
            }
            self.transports.poll(&mut self.news);
        }
    }

    fn send(&mut self, kind: Kind, header: &[u8]) {
        self.until(|side| side.transports.try_send_bytes(side.rail, kind, header, &[]).ok());
        self.until(|side| (!side.transports.has_work()).then_some(()));
    }
}

/// Offers its memory, and finds it reversed.
fn owner(side: &mut Side) -> Result<(), Box<dyn Error>> {
    let original: Vec<u8> = (0..LEN).map(|at| (at % 251) as u8).collect();
    let (mut memory, access) = (original.clone(), Access::REMOTE_READ | Access::REMOTE_WRITE);
    let base = memory.as_mut_ptr();
    // SAFETY: the memory is left alone until it has been deregistered.
    let registration = unsafe { side.transports.module(side.rail).register(base, LEN, access) }?;
    side.send(OFFER, [base as u64, registration.key.0].map(u64::to_ne_bytes).as_flattened());
    side.until(|side| side.news.is_done.then_some(()));
    side.transports.module(side.rail).deregister(registration);
    assert!(memory.iter().eq(original.iter().rev()));
    println!(
        "the other process reversed {LEN} bytes over {}",
        side.transports.properties(side.rail).component
    );
    Ok(())
}

fn visitor(side: &mut Side) -> Result<(), Box<dyn Error>> {
    let (remote, rail) = (side.until(|side| side.news.offer), side.rail);
    let mut memory = vec![0u8; LEN];
    let base = memory.as_mut_ptr();
    // SAFETY: the memory is used only between operations, and outlives its registration.
    let registration =
        unsafe { side.transports.module(rail).register(base, LEN, Access::LOCAL_WRITE) }?;
    let local = Local { base, len: LEN, registration };
    side.until(|side| {
        // SAFETY: both ranges are registered, and nothing touches them until the get has completed.
        unsafe { side.transports.module(rail).get(rail.endpoint, local, remote, Token(1)) }.ok()
    });
    side.until(|side| side.news.completed.take());
    // SAFETY: the get is over, and these are the vector's bytes.
    unsafe { std::slice::from_raw_parts_mut(base, LEN) }.reverse();
    side.until(|side| {
        // SAFETY: as for the get.
        unsafe { side.transports.module(rail).put(rail.endpoint, local, remote, Token(2)) }.ok()
    });
    side.until(|side| side.news.completed.take());
    side.transports.module(rail).deregister(registration);
    side.send(DONE, &[]);
    Ok(())
}

pub(crate) fn main() -> Result<(), Box<dyn Error>> {
    let component = std::env::args().nth(1).unwrap_or("sm".into());
    if std::env::args().nth(2).is_some() {
        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut side = Side::connect(1, &component, &socket)?;
        visitor(&mut side)?;
        // Closing a link is a failure to a peer that still polls, so stay until it has finished.
        socket.set_nonblocking(true)?;
        side.until(|_| socket.read(&mut [0]).ok());
        return Ok(());
    }
    let (socket, theirs) = UnixStream::pair()?;
    let mut second = Command::new(std::env::current_exe()?)
        .args([&component, "second"])
        .stdin(OwnedFd::from(theirs))
        .spawn()?;
    let mut side = Side::connect(0, &component, &socket)?;
    owner(&mut side)?;
    drop(socket);
    if second.wait()?.success() { Ok(()) } else { Err("the second process failed".into()) }
}
