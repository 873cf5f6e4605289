//! The state of one partitioned send or receive.

use ironrail_pml::{Context, Mode, Pml, RequestId, Stale};
use ironrail_rte::Rank;

use super::pairing::{Channel, exactly};
use crate::communicators::table::{CommRef, CommTable};
use crate::requests::status::State;
use crate::{Address, Buffer, Error, ErrorClass, Result, Status};

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Inactive,
    /// A send with this many partitions that are not ready.
    Filling(usize),
    Moving(RequestId),
    /// A send that left at once, or anything with `PROC_NULL`.
    Done,
    /// A send whose peer was out of reach when it was to leave.
    Failed(Context, Rank),
}

pub(crate) struct Partitioned {
    pub(super) comm: CommRef,
    pub(super) number: u64,
    /// A send has been started, or a receive has had a message. So it is with `PROC_NULL`.
    pub(super) is_settled: bool,
    pub(super) address: Address,
    /// `None` for `PROC_NULL`.
    pub(super) channel: Option<(Rank, Channel)>,
    pub(super) buffer: Buffer,
    pub(super) partitions: usize,
    /// Which partitions are ready. `None` for a receive.
    pub(super) ready: Option<Vec<bool>>,
    pub(super) phase: Phase,
}

impl Partitioned {
    pub(crate) fn is_active(&self) -> bool {
        !matches!(self.phase, Phase::Inactive)
    }

    pub(crate) fn state(&mut self, pml: &mut Pml, take: bool) -> Result<State, Stale> {
        let status = match self.phase {
            Phase::Inactive => return Ok(State::Inactive),
            Phase::Filling(_) => return Ok(State::Pending),
            Phase::Done if self.ready.is_none() => Status::FROM_NOBODY,
            Phase::Done => Status::SENT,
            Phase::Failed(context, peer) => Status::of_lost_peer(context, peer),
            Phase::Moving(id) => {
                let Some(ended) = if take { pml.take(id) } else { pml.peek(id) }? else {
                    return Ok(State::Pending);
                };
                let mut status = Status::from(ended);
                status.source = self.address.rank;
                status
            }
        };
        if take {
            self.phase = Phase::Inactive;
        }
        Ok(State::Complete(status))
    }

    /// Fails a transfer that has yet to start, if its communicator is closed. Returns whether it has failed.
    pub(crate) fn heed_closing(&mut self, comms: &CommTable) -> bool {
        if let (Phase::Filling(_), Some(comm)) = (self.phase, comms.find(comms.held(&self.comm)))
            && let Some(cause) = comm.closed_by
        {
            self.phase = Phase::Failed(comm.context.user(), cause);
        }
        matches!(self.phase, Phase::Failed(..))
    }

    /// Starts the transfer, unless partitions are `missing`.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub(super) unsafe fn advance(&mut self, pml: &mut Pml, missing: usize) {
        let buffer = self.buffer.clone();
        self.phase = match self.channel {
            _ if missing > 0 => Phase::Filling(missing),
            None => Phase::Done,
            Some((peer, channel)) if self.ready.is_some() => {
                let envelope = channel.data(self.number);
                // SAFETY: the caller's promise is passed on.
                let started = unsafe { pml.send(peer, envelope, buffer, Mode::Standard) };
                let failed = Phase::Failed(envelope.context, peer);
                started.map_or(failed, |started| started.map_or(Phase::Done, Phase::Moving))
            }
            Some((_, channel)) => {
                let pattern = exactly(channel.data(self.number));
                // SAFETY: likewise.
                Phase::Moving(unsafe { pml.receive(pattern, buffer) })
            }
        };
    }

    pub(super) fn index(&self, partition: i32) -> Result<usize> {
        let (count, comm) = (self.partitions, self.address.comm);
        usize::try_from(partition).ok().filter(|&index| index < count).ok_or_else(|| {
            let cause = format_args!("there is no partition {partition} in a request of {count}");
            Error::new(ErrorClass::Arg, cause).on(comm)
        })
    }

    pub(super) fn misused(&self, cause: &str) -> Error {
        Error::new(ErrorClass::Request, cause).on(self.address.comm)
    }
}
