//! Puts, gets and atomics of a rail that is down, carried out by the two ranks' processors.
//!
//! ```text
//! put      Write... Read of nothing -->    <-- Done
//! get      Read -->                        <-- Write... Done
//! atomic   Atomic -->                      <-- Fetched
//! ```
//!
//! The addresses are those that the rail's adapter would have been given, so they are as trustworthy as the rails.

use std::collections::VecDeque;

use ironrail_btl::{Operation, Path, Token};

use super::records::Record;
use super::tunnel::{Tunnel, WINDOW};

/// The bytes in one record.
const PART: usize = 64 << 10;

/// Memory of this rank that is to be written to the peer.
struct Copy {
    source: u64,
    destination: u64,
    len: u64,
    then: Record<'static>,
}

/// The data that waits for room in one peer's tunnel.
#[derive(Default)]
pub(super) struct Relay(VecDeque<Copy>);

impl Relay {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// # Safety
    /// As for [`Operation::start`] on that path.
    pub(super) unsafe fn start(
        &mut self,
        tunnel: &mut Tunnel,
        path: Path,
        operation: Operation,
        token: Token,
    ) {
        match operation {
            Operation::Put(local, remote) => self.0.push_back(Copy {
                source: local.base as u64,
                destination: remote.address,
                len: local.len as u64,
                then: Record::Read { token, source: 0, destination: 0, len: 0 },
            }),
            Operation::Get(local, remote) => tunnel.push_record(Record::Read {
                token,
                source: remote.address,
                destination: local.base as u64,
                len: local.len as u64,
            }),
            Operation::Atomic(word, atomic) => tunnel.push_record(Record::Atomic {
                token,
                module: path.their_module,
                word,
                atomic,
            }),
        }
    }

    /// Answers a [`Record::Read`].
    ///
    /// # Safety
    /// The source stays readable until the peer has the answer, or this value is dropped.
    pub(super) unsafe fn answer(&mut self, token: Token, source: u64, destination: u64, len: u64) {
        self.0.push_back(Copy { source, destination, len, then: Record::Done { token } });
    }

    /// Moves data into the tunnel, and leaves room there for frames.
    pub(super) fn fill(&mut self, tunnel: &mut Tunnel) {
        while tunnel.len() < WINDOW - 2 * PART
            && let Some(copy) = self.0.front_mut()
        {
            let len = copy.len.min(PART as u64);
            if len > 0 {
                // SAFETY: whoever queued the copy vouched for its source.
                let bytes =
                    unsafe { std::slice::from_raw_parts(copy.source as *const u8, len as usize) };
                tunnel.push_record(Record::Write { address: copy.destination, bytes });
            }
            (copy.source, copy.destination, copy.len) =
                (copy.source + len, copy.destination + len, copy.len - len);
            if let Some(done) = self.0.pop_front_if(|copy| copy.len == 0) {
                tunnel.push_record(done.then);
            }
        }
    }
}
