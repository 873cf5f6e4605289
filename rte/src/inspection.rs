//! The sockets through which `ironrail ps` finds a user's launchers and ranks on this host, and gets their reports.
//!
//! Each listens under an abstract name, which the kernel lists and which ends with its process. Whoever connects gets
//! a report and then the end of the file. Both sides talk only to their own user.

use std::fs;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use rustix::net::sockopt::socket_peercred;
use rustix::net::{SendFlags, send};
use rustix::process::geteuid;

use crate::JobId;

/// How long either side waits for the other.
const PATIENCE: Duration = Duration::from_secs(4);

/// A process that can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reporter {
    /// Its job; for a launcher, the first one's.
    pub job: u64,
    /// `None` for a launcher.
    pub rank: Option<u32>,
    /// The job's size.
    pub size: u32,
    /// Its process.
    pub pid: u32,
}

fn stem() -> String {
    format!("ironrail-ps/{}/", geteuid().as_raw())
}

/// Whether the other end of a socket belongs to this user.
pub fn is_own(socket: impl AsFd) -> bool {
    socket_peercred(socket).is_ok_and(|peer| peer.uid == geteuid())
}

impl Reporter {
    fn address(self) -> io::Result<SocketAddr> {
        let rank = self.rank.map_or("launcher".into(), |rank| rank.to_string());
        SocketAddr::from_abstract_name(format!(
            "{}{}/{rank}/{}/{}",
            stem(),
            self.job,
            self.size,
            self.pid
        ))
    }

    /// Those of this user in this network namespace, in order.
    pub fn all() -> io::Result<Vec<Self>> {
        let (table, stem) = (fs::read("/proc/net/unix")?, format!(" @{}", stem()));
        let parse = |line: &str| {
            let [job, rank, size, pid] =
                line.split_once(&stem)?.1.split('/').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Self {
                job: job.parse().ok()?,
                rank: rank.parse().ok(),
                size: size.parse().ok()?,
                pid: pid.parse().ok()?,
            })
        };
        let mut all: Vec<_> = String::from_utf8_lossy(&table).lines().filter_map(parse).collect();
        all.sort();
        all.dedup();
        Ok(all)
    }

    /// Asks for its report.
    pub fn ask(self) -> io::Result<Report> {
        let stream = UnixStream::connect_addr(&self.address()?)?;
        if is_own(&stream) {
            Ok(Report(stream))
        } else {
            Err(io::ErrorKind::PermissionDenied.into())
        }
    }
}

/// A report that has been asked for.
pub struct Report(UnixStream);

impl Report {
    /// Waits for it, for at most `time` at each step.
    pub fn read(mut self, time: Duration) -> io::Result<String> {
        let mut text = String::new();
        self.0.set_read_timeout(Some(time))?;
        self.0.read_to_string(&mut text).map(|_| text)
    }
}

/// The listening side.
pub struct ReportSocket(UnixListener);

/// Somebody who waits for a report.
pub struct Asker(UnixStream);

impl ReportSocket {
    /// `None` where the system forbids such a socket. The job is then not listed, and runs all the same.
    pub fn open(JobId(job): JobId, rank: Option<u32>, size: u32, pid: u32) -> Option<Self> {
        let listener =
            UnixListener::bind_addr(&Reporter { job, rank, size, pid }.address().ok()?).ok()?;
        listener.set_nonblocking(true).ok().map(|()| Self(listener))
    }

    /// Those who have asked. It does not wait.
    pub fn askers(&self) -> Vec<Asker> {
        self.0.incoming().map_while(Result::ok).filter(|stream| is_own(stream)).map(Asker).collect()
    }
}

impl AsFd for ReportSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Asker {
    /// One who has gone, or does not read, goes without.
    pub fn answer(self, report: &str) {
        let (_, mut rest) = (self.0.set_write_timeout(Some(PATIENCE)), report.as_bytes());
        while let Ok(sent @ 1..) = send(&self.0, rest, SendFlags::NOSIGNAL) {
            rest = &rest[sent..];
        }
    }
}
