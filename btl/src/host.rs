//! Which machine a rank is on, and how a job is spread over machines.

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::geteuid;
use rustix::time::{ClockId, Timespec, clock_gettime};

/// Ranks with equal hosts share a loopback interface. A network namespace counts as a machine.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Host {
    boot: [u8; 16],
    net_namespace: u64,
}

pin_layout!(Host, size = 24, { boot: 0, net_namespace: 16 });

impl Host {
    pub(crate) fn here() -> Self {
        let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let boot = u128::from_str_radix(&boot_id.trim().replace('-', ""), 16);
        let namespace = fs::metadata("/proc/self/ns/net");
        Self {
            boot: boot.unwrap_or_else(|_| boot_time()).to_le_bytes(),
            net_namespace: namespace.map_or_else(|_| namespace_cookie(), |link| link.ino()),
        }
    }
}

/// The ranks that can share memory: those with the same host and the same user ID.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ShmDomain {
    /// First, so that a domain's bytes begin with its host's.
    host: Host,
    user: u64,
}

pin_layout!(ShmDomain, size = 32, { host: 0, user: 24 });

impl ShmDomain {
    pub(crate) fn here() -> Self {
        Self { host: Host::here(), user: geteuid().as_raw().into() }
    }
}

/// When the kernel started, to the nanosecond, which tells machines apart where `/proc` is missing.
/// The coarse clocks tick together, so their difference is exact.
fn boot_time() -> u128 {
    let nanoseconds = |time: Timespec| time.tv_sec as u128 * 1_000_000_000 + time.tv_nsec as u128;
    loop {
        let clocks = [ClockId::MonotonicCoarse, ClockId::RealtimeCoarse, ClockId::MonotonicCoarse];
        let [before, date, after] = clocks.map(|clock| nanoseconds(clock_gettime(clock)));
        if before == after {
            return date.wrapping_sub(before);
        }
    }
}

/// The kernel's number for this network namespace, or 0 before Linux 5.14.
fn namespace_cookie() -> u64 {
    const SO_NETNS_COOKIE: i32 = 71;
    let (mut cookie, mut len) = (0u64, size_of::<u64>() as libc::socklen_t);
    if let Ok(socket) = rustix::net::socket(AddressFamily::UNIX, SocketType::DGRAM, None) {
        let (fd, value) = (socket.as_raw_fd(), (&raw mut cookie).cast());
        // SAFETY: the call writes at most `len` bytes of the cookie.
        unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, SO_NETNS_COOKIE, value, &mut len) };
    }
    cookie
}

/// What is known of where a job's ranks are. The more is known, the less needs to be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Spread {
    /// They may be anywhere.
    Anywhere,
    /// All are on one host, so nothing listens beyond loopback.
    OneHost,
    /// All are on one host and `sm` reaches them all, so less exclusive components are not opened.
    SharedMemory,
}

impl Spread {
    /// The spread of two ranks, from their [`Config::locality`](crate::Config::locality). That of
    /// a job is the least of any one rank's with each of the others.
    pub fn between(one: &[u8], other: &[u8]) -> Self {
        let host = ..size_of::<Host>();
        if one.get(host).is_none() || one.get(host) != other.get(host) {
            Self::Anywhere
        } else if one == other && one.len() > size_of::<ShmDomain>() {
            Self::SharedMemory
        } else {
            Self::OneHost
        }
    }

    /// The part of a locality that names the host.
    pub fn host_of(locality: &[u8]) -> &[u8] {
        &locality[..size_of::<Host>().min(locality.len())]
    }

    /// Whether a rank can map the memory of those with the same locality, even with `sm` left out.
    pub fn could_share_memory(locality: &[u8]) -> bool {
        locality.len() >= size_of::<ShmDomain>()
    }
}
