//! Does the [deferred work](super::deferred) at the end of a poll.

use super::SharedMemory;
use super::claims::Help;
use super::control::{AtomicReply, CellReturned, Control};
use super::deferred::{JointCopy, PeerRequest};
use super::relayed_copy::{BAD_BUFFER, RelayedCopy};
use super::slot::FrameInfo;
use crate::{Busy, Error, Sink};

impl SharedMemory {
    fn serve(&mut self, request: PeerRequest) -> Result<(), Error> {
        match request {
            PeerRequest::CloseRing(reader, request) => {
                if let Some(reader) = self.endpoints.get(&reader) {
                    self.peers[reader.0 as usize].close_ring(request.ring);
                }
            }
            PeerRequest::Help(requester, request) => {
                let owner = self.attach(requester.rank, requester.address, true)?;
                self.help(owner, request);
            }
            PeerRequest::Read(requester, request) => {
                let endpoint = self.attach(requester.rank, requester.address, true)?;
                // SAFETY: only ranks of this job have the segment.
                self.deferred.relays.push(unsafe { RelayedCopy::answer(endpoint, request) });
            }
            PeerRequest::ReportFault(peer) => return Err(self.link_error(peer, BAD_BUFFER.into())),
            PeerRequest::Atomic(requester, request) => {
                let endpoint = self.attach(requester.rank, requester.address, true)?;
                // SAFETY: the caller of `atomic`, a rank of this job, vouched for the word.
                let old = unsafe { request.operation().apply(request.address) };
                self.deferred
                    .replies
                    .push_back((endpoint, AtomicReply { token: request.token, old }));
            }
        }
        Ok(())
    }

    /// Returns whether a peer's files came, or never will. Each check is a system call, so one poll
    /// stops at the first peer that has not answered, and the next goes on from there.
    #[cold]
    fn attach_waiting(&mut self) -> bool {
        let before = self.deferred.attaching.len();
        while let Some(endpoint) = self.deferred.attaching.pop_front() {
            let peer = &mut self.peers[endpoint.0 as usize];
            match (peer.attach(&self.address), peer.rank) {
                (Ok(true), _) => {}
                (Ok(false), _) => {
                    self.deferred.attaching.push_back(endpoint);
                    break;
                }
                (Err(_), rank) if !peer.is_needed => _ = self.endpoints.remove(&rank),
                (Err(error), rank) => self.deferred.fail(self.attach_error(rank, &error)),
            }
        }
        self.deferred.attaching.len() < before
    }

    /// Adds cells, and gives peers theirs back. Those that cannot leave now go with the next.
    fn tend_cells(&mut self) {
        let (geometry, file) = (self.address.geometry, &self.export.files()[0]);
        self.cells.grow(|bytes| geometry.reserve_cells(file, bytes));
        let mut surplus = std::mem::take(&mut self.cells.surplus);
        surplus.retain(|kept| {
            let (info, notice) =
                (FrameInfo::new(CellReturned::KIND, true), CellReturned { cell: kept.cell });
            let owner = &mut self.peers[kept.peer.0 as usize];
            owner.send(&mut self.cells, info, bytemuck::bytes_of(&notice), 0, |_, _| ()).is_err()
        });
        self.cells.surplus = surplus;
    }

    /// Returns whether anything happened.
    #[inline(never)]
    pub(super) fn do_deferred_work(&mut self, sink: &mut impl Sink) -> bool {
        self.tend_cells();
        let mut happened = !self.deferred.requests.is_empty();
        let mut requests = std::mem::take(&mut self.deferred.requests);
        for request in requests.drain(..) {
            self.serve(request).unwrap_or_else(|error| sink.failed(error));
        }
        self.deferred.requests = requests;
        if !self.deferred.attaching.is_empty() {
            happened |= self.attach_waiting();
        }

        // A peer that cannot take its reply yet holds up no other.
        for _ in 0..self.deferred.replies.len() {
            let Some((endpoint, done)) = self.deferred.replies.pop_front() else { break };
            match self.send_control(endpoint, done) {
                Ok(()) => happened = true,
                Err(Busy) => self.deferred.replies.push_back((endpoint, done)),
            }
        }
        for index in (0..self.deferred.joint_copies.len()).rev() {
            let joint = &self.deferred.joint_copies[index];
            let help = self.segment.header().claims[joint.claims].help(joint.helper_chunks);
            if help == Help::Working {
                continue;
            }
            let JointCopy { copied, peer, span, token, .. } =
                self.deferred.joint_copies.swap_remove(index);
            // SAFETY: the copy has not completed, so its caller's promise still holds.
            unsafe {
                let copied = copied.and_then(|()| match help {
                    Help::Done => Ok(()),
                    _ => self.peers[peer.0 as usize].copy(span),
                });
                self.complete_or_relay(peer, span, token, copied);
            }
        }
        if !self.deferred.relays.is_empty() {
            happened |= self.advance_relays();
        }

        let deferred = &mut self.deferred;
        happened |= deferred.reports.deliver(sink);
        deferred.has_work = !(deferred.joint_copies.is_empty()
            && deferred.replies.is_empty()
            && deferred.relays.is_empty()
            && deferred.attaching.is_empty());
        deferred.is_due = deferred.has_work;
        happened
    }
}
