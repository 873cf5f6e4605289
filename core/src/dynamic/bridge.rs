//! Swaps words over a socket, between the leaders of two groups. Its calls block, whether the socket does or not.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags, recv, send};

/// It leads each message, and changes with their meaning.
const MAGIC: u32 = u32::from_le_bytes(*b"IRJ1");
const MOST_WORDS: u32 = 1 << 28;

pub(super) fn await_any(watched: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<()> {
    let ready = retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(watched, left.and_then(|left| left.try_into().ok()).as_ref())
    })?;
    if ready > 0 { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
}

/// Writes all of `outgoing` while it fills `incoming`, and reads no further.
pub(super) fn transfer(
    socket: BorrowedFd<'_>,
    mut outgoing: &[u8],
    mut incoming: &mut [u8],
    deadline: Option<Instant>,
) -> io::Result<()> {
    let unless_busy = |moved| if moved == Err(Errno::AGAIN) { Ok(None) } else { moved };
    loop {
        if !outgoing.is_empty() {
            let sent = send(socket, outgoing, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
            outgoing = &outgoing[unless_busy(sent.map(Some))?.unwrap_or(0)..];
        }
        if !incoming.is_empty() {
            let received = recv(socket, &mut *incoming, RecvFlags::DONTWAIT);
            match unless_busy(received.map(|(len, _)| Some(len)))? {
                Some(0) => return Err(io::Error::other("the other side has hung up")),
                len => incoming = &mut incoming[len.unwrap_or(0)..],
            }
        }
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::OUT, !outgoing.is_empty());
        flags.set(PollFlags::IN, !incoming.is_empty());
        if flags.is_empty() {
            return Ok(());
        }
        await_any(&mut [PollFd::new(&socket, flags)], deadline)?;
    }
}

pub(super) fn swap(socket: BorrowedFd<'_>, words: &[u32]) -> io::Result<Vec<u32>> {
    use bytemuck::{cast_slice, cast_slice_mut};
    let mut head = [0u32; 2];
    transfer(socket, cast_slice(&[MAGIC, words.len() as u32]), cast_slice_mut(&mut head), None)?;
    let [MAGIC, len @ ..MOST_WORDS] = head else {
        return Err(io::Error::other("the other side is not this version of Ironrail"));
    };
    let mut theirs = vec![0; len as usize];
    transfer(socket, cast_slice(words), cast_slice_mut(&mut theirs), None).map(|()| theirs)
}
