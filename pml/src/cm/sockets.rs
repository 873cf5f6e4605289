//! What the kernel says of this process's TCP connections, whoever made them.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::RawFd;
use std::time::Duration;

/// The states `TCP_ESTABLISHED` and `TCP_SYN_SENT`.
const ESTABLISHED: u8 = 1;
const CONNECTING: u8 = 2;

#[derive(Clone, Copy)]
pub(super) struct Connection {
    pub(super) descriptor: RawFd,
    pub(super) local: SocketAddr,
    pub(super) remote: SocketAddr,
    pub(super) is_open: bool,
    /// Retransmissions and window probes since the last acknowledgement.
    pub(super) tries: u32,
    pub(super) since_acknowledged: Duration,
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
pub(super) fn parse(name: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = name.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let host = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => Ipv4Addr::from(*rest.first_chunk::<4>()?).into(),
        libc::AF_INET6 => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).into(),
        _ => return None,
    };
    Some(SocketAddr::new(host, u16::from_be_bytes(*port)))
}

type NameCall = unsafe extern "C" fn(RawFd, *mut libc::sockaddr, *mut libc::socklen_t) -> i32;

fn address(call: NameCall, descriptor: RawFd) -> Option<SocketAddr> {
    let mut name = [0u8; size_of::<libc::sockaddr_in6>()];
    let mut len = name.len() as libc::socklen_t;
    // SAFETY: the call writes at most `len` bytes, and only reads the descriptor, whoever owns it.
    (unsafe { call(descriptor, name.as_mut_ptr().cast(), &mut len) } == 0).then(|| parse(&name))?
}

fn connection(descriptor: RawFd) -> Option<Connection> {
    let mut len = size_of::<libc::tcp_info>() as libc::socklen_t;
    // SAFETY: the structure is all integers. The call is as the ones above.
    let info = unsafe {
        let mut info: libc::tcp_info = std::mem::zeroed();
        let place = (&raw mut info).cast();
        (libc::getsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_INFO, place, &mut len) == 0)
            .then_some(info)?
    };
    (info.tcpi_state != CONNECTING).then_some(())?;
    Some(Connection {
        descriptor,
        local: address(libc::getsockname, descriptor)?,
        remote: address(libc::getpeername, descriptor)?,
        is_open: info.tcpi_state == ESTABLISHED,
        tries: u32::from(info.tcpi_retransmits) + u32::from(info.tcpi_probes),
        since_acknowledged: Duration::from_millis(info.tcpi_last_ack_recv.into()),
    })
}

/// `None` if the system does not list a process's descriptors.
pub(super) fn connections() -> Option<Vec<Connection>> {
    let entries = std::fs::read_dir("/proc/self/fd").ok()?.flatten();
    let descriptors = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Some(descriptors.filter_map(connection).collect())
}
