//! What waits to be written to a connection: copied bytes, with lent memory between them.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::slice;

use smallvec::SmallVec;
use socket2::Socket;

/// Runs of lent memory in one system call.
const LOANS_PER_WRITE: usize = 4;

/// Memory that is written straight from where it lies.
struct Loan {
    /// It follows this many of the copied bytes.
    after: usize,
    address: usize,
    len: usize,
}

#[derive(Default)]
pub(super) struct Outbound {
    bytes: Vec<u8>,
    written: usize,
    loans: VecDeque<Loan>,
}

/// How much the socket took, which is nothing if it is full.
pub(super) fn write(socket: &Socket, parts: &[IoSlice<'_>]) -> io::Result<usize> {
    let written = match parts {
        [only] => socket.send_with_flags(only, libc::MSG_NOSIGNAL),
        _ => socket.send_vectored_with_flags(parts, libc::MSG_NOSIGNAL),
    };
    written.or_else(
        |error| {
            if error.kind() == io::ErrorKind::WouldBlock { Ok(0) } else { Err(error) }
        },
    )
}

impl Outbound {
    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.loans.is_empty()
    }

    /// The copied bytes that take up memory. It falls only when all is written.
    pub(super) fn held(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn push_with(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) {
        let start = self.bytes.len();
        self.bytes.resize(start + len, 0);
        fill(&mut self.bytes[start..]);
    }

    /// # Safety
    /// The memory stays readable until it has been written, or this value is dropped.
    pub(super) unsafe fn lend(&mut self, address: usize, len: usize) {
        if len > 0 {
            self.loans.push_back(Loan { after: self.bytes.len(), address, len });
        }
    }

    /// Writes what the socket takes in one call. Returns whether that was anything.
    pub(super) fn flush(&mut self, socket: &Socket) -> io::Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let mut parts = SmallVec::<[IoSlice<'_>; 2 * LOANS_PER_WRITE + 1]>::new();
        let mut at = self.written;
        for loan in self.loans.iter().take(LOANS_PER_WRITE) {
            parts.push(IoSlice::new(&self.bytes[at..loan.after]));
            // SAFETY: the caller of `lend` vouched for the memory.
            parts.push(IoSlice::new(unsafe {
                slice::from_raw_parts(loan.address as *const u8, loan.len)
            }));
            at = loan.after;
        }
        let end = self.loans.get(LOANS_PER_WRITE).map_or(self.bytes.len(), |next| next.after);
        parts.push(IoSlice::new(&self.bytes[at..end]));
        let written = write(socket, &parts)?;
        drop(parts);
        self.advance(written);
        Ok(written > 0)
    }

    fn advance(&mut self, mut written: usize) {
        while let Some(loan) = self.loans.front_mut()
            && written > loan.after - self.written
        {
            written -= loan.after - std::mem::replace(&mut self.written, loan.after);
            let taken = written.min(loan.len);
            (loan.address, loan.len, written) =
                (loan.address + taken, loan.len - taken, written - taken);
            if loan.len == 0 {
                self.loans.pop_front();
            }
        }
        self.written += written;
        if self.written == self.bytes.len() && self.loans.is_empty() {
            self.bytes.clear();
            self.written = 0;
        }
    }
}
