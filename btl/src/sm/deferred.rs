//! The work that a poll does after it has read the rings, when it may send again.

use std::collections::VecDeque;
use std::io;

use ironrail_rte::Rank;

use super::address::Address;
use super::cma::CmaCopy;
use super::control::{
    AtomicReply, AtomicRequest, CloseRing, Control, Data, HelpRequest, ReadReply, ReadRequest,
};
use super::relayed_copy::{self, RelayedCopy};
use super::slot::FrameInfo;
use crate::reports::Reports;
use crate::{Endpoint, Error, Stage, Token};

#[derive(Default)]
pub(super) struct DeferredWork {
    /// Control frames, which wait until the rings are no longer borrowed.
    pub(super) requests: Vec<PeerRequest>,
    /// Copies whose helper is still at work.
    pub(super) joint_copies: Vec<JointCopy>,
    pub(super) relays: Vec<RelayedCopy>,
    /// Peers whose files have not come.
    pub(super) attaching: VecDeque<Endpoint>,
    pub(super) replies: VecDeque<(Endpoint, AtomicReply)>,
    pub(super) reports: Reports,
    /// Whether any of the above holds something.
    pub(super) has_work: bool,
    /// Whether the next poll must come here: for work, or for the upkeep of the cells.
    pub(super) is_due: bool,
    /// Our atomics and relayed copies that a peer has yet to answer, and the copies that failed.
    pub(super) unanswered: VecDeque<(Rank, Token)>,
    /// Peers whose relayed bytes were meant for unmapped memory. Nothing more of theirs completes.
    faulted: Vec<Rank>,
}

/// What a control frame asks of this rank.
pub(super) enum PeerRequest {
    CloseRing(Rank, CloseRing),
    Help(Requester, HelpRequest),
    Atomic(Requester, AtomicRequest),
    Read(Requester, ReadRequest),
    ReportFault(Rank),
}

pub(super) struct Requester {
    pub(super) rank: Rank,
    pub(super) address: Address,
}

/// A put or get of ours, some of whose chunks the peer has claimed.
pub(super) struct JointCopy {
    /// The place of its [`Claims`](super::claims::Claims) in our segment.
    pub(super) claims: usize,
    pub(super) helper_chunks: u16,
    /// How our own chunks went.
    pub(super) copied: io::Result<()>,
    pub(super) peer: Endpoint,
    pub(super) span: CmaCopy,
    pub(super) token: Token,
}

impl DeferredWork {
    /// Call it after adding work.
    #[inline]
    pub(super) fn schedule(&mut self) {
        (self.has_work, self.is_due) = (true, true);
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.reports.fail(error);
        self.schedule();
    }

    #[inline(never)]
    pub(super) fn take_control_frame(
        &mut self,
        rank: Rank,
        info: FrameInfo,
        header: &[u8],
        payload: &[u8],
    ) {
        let from = || Requester { rank, address: bytemuck::pod_read_unaligned(payload) };
        let requests = &mut self.requests;
        match info.kind() {
            CloseRing::KIND => requests.push(PeerRequest::CloseRing(rank, Control::parse(header))),
            Data::KIND | ReadRequest::KIND | ReadReply::KIND if self.faulted.contains(&rank) => {}
            Data::KIND => {
                // SAFETY: only ranks of this job have the segment.
                if !unsafe { relayed_copy::store(Control::parse(header), payload) } {
                    self.faulted.push(rank);
                    requests.push(PeerRequest::ReportFault(rank));
                }
            }
            ReadRequest::KIND => requests.push(PeerRequest::Read(from(), Control::parse(header))),
            HelpRequest::KIND => requests.push(PeerRequest::Help(from(), Control::parse(header))),
            AtomicRequest::KIND => {
                requests.push(PeerRequest::Atomic(from(), Control::parse(header)))
            }
            ReadReply::KIND => {
                self.take_answer(rank, Token(ReadReply::parse(header).token), Stage::Remote)
            }
            _ => {
                let AtomicReply { token, old } = Control::parse(header);
                self.take_answer(rank, Token(token), Stage::Fetched(old));
            }
        }
        self.schedule();
    }

    fn take_answer(&mut self, peer: Rank, token: Token, stage: Stage) {
        if let Some(place) = self.unanswered.iter().position(|&asked| asked == (peer, token)) {
            self.unanswered.remove(place);
            self.reports.complete(peer, token, stage);
        }
    }

    /// Drops all work for a peer that is in no copy, and reports our operations on it as aborted.
    pub(super) fn abort(&mut self, rank: Rank, peer: Endpoint) {
        self.relays.retain(|relay| relay.peer != peer);
        self.replies.retain(|reply| reply.0 != peer);
        self.attaching.retain(|&other| other != peer);
        self.faulted.retain(|&other| other != rank);
        let joint_copies = self.joint_copies.extract_if(.., |copy| copy.peer == peer);
        self.reports.abort(rank, joint_copies.map(|copy| copy.token));
        let unanswered = self.unanswered.iter().filter(|asked| asked.0 == rank);
        self.reports.abort(rank, unanswered.map(|asked| asked.1));
        self.unanswered.retain(|asked| asked.0 != rank);
        self.schedule();
    }
}
