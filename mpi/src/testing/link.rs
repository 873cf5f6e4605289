//! A rank's link to its test, over the socket that is its standard input.
//!
//! ```text
//! rank                                   test
//! kind, peer, key, value       ------>   calls the rank's in-process `Rte`
//!                              <------   succeeded, value
//! ```
//!
//! Each of these is a 64-bit length and that many bytes.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Release;
use std::sync::{Mutex, PoisonError};

use ironrail_rte::{Error, Rank, Rte};
use rustix::process::{Signal, set_parent_process_death_signal};

fn write(mut socket: &UnixStream, fields: &[&[u8]]) -> io::Result<()> {
    let bytes: Vec<_> =
        fields.iter().map(|field| [&field.len().to_ne_bytes()[..], field].concat()).collect();
    socket.write_all(&bytes.concat())
}

fn read<const N: usize>(mut socket: &UnixStream) -> io::Result<[Vec<u8>; N]> {
    let mut fields = [const { Vec::new() }; N];
    for field in &mut fields {
        let mut len = [0; 8];
        socket.read_exact(&mut len)?;
        socket.take(u64::from_ne_bytes(len)).read_to_end(field)?;
    }
    Ok(fields)
}

/// Answers a rank until it hangs up.
pub(super) fn serve(socket: &UnixStream, rte: &dyn Rte, finalized: &AtomicBool) {
    while let Ok([kind, peer, key, value]) = read(socket) {
        let (peer, key) = (
            Rank(u32::from_ne_bytes(peer.try_into().unwrap_or_default())),
            String::from_utf8_lossy(&key),
        );
        let answer = match &kind[..] {
            b"put" => rte.put(&key, &value).map(|()| Vec::new()),
            b"get" => rte.get(peer, &key),
            b"fence" => rte.fence().map(|()| Vec::new()),
            _ => {
                finalized.store(true, Release);
                Ok(Vec::new())
            }
        };
        // A rank that has gone is noticed by the next read.
        let _ = match answer {
            Ok(value) => write(socket, &[b"yes", &value]),
            Err(error) => write(socket, &[b"", error.to_string().as_bytes()]),
        };
    }
}

pub(super) struct Remote {
    rank: Rank,
    size: u32,
    socket: Mutex<UnixStream>,
}

impl Remote {
    pub(super) fn join(place: &str) -> io::Result<Self> {
        // If the test has died already, the first request fails.
        set_parent_process_death_signal(Some(Signal::KILL))?;
        let numbers =
            place.split_once(' ').and_then(|(rank, size)| rank.parse().ok().zip(size.parse().ok()));
        let (rank, size) =
            numbers.ok_or_else(|| io::Error::other(format!("{} is garbled", super::PLACE)))?;
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(Self { rank: Rank(rank), size, socket: Mutex::new(socket) })
    }

    fn ask(&self, kind: &[u8], peer: Rank, key: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        let socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
        write(&socket, &[kind, &peer.0.to_ne_bytes(), key.as_bytes(), value])?;
        match read(&socket)? {
            [succeeded, why] if succeeded.is_empty() => {
                Err(Error::Other(String::from_utf8_lossy(&why).into()))
            }
            [_, value] => Ok(value),
        }
    }
}

impl Rte for Remote {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.ask(b"put", self.rank, key, value).map(drop)
    }

    fn fence(&self) -> Result<(), Error> {
        self.ask(b"fence", self.rank, "", &[]).map(drop)
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        self.ask(b"get", peer, key, &[])
    }

    fn finalize(&self) -> Result<(), Error> {
        self.ask(b"finalize", self.rank, "", &[]).map(drop)
    }

    fn abort(&self, status: i32) -> ! {
        std::process::exit(status)
    }

    /// The harness runs other tests at the same time.
    fn crowded(&self) -> bool {
        true
    }
}
