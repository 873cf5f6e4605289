//! Partitioned communication.
//!
//! ```text
//! sender                                      receiver
//! start; ready, ready, ...                    start: posts one receive
//! the last ready   --- the whole buffer --->  every partition has arrived
//! ```
//!
//! So the two sides need not agree on the partitions. See [`pairing`](super::pairing) for how requests
//! find each other.

use ironrail_pml::{Envelope, Mode, Pml, Tag};

use super::pairing::{Channel, Pairing, exactly};
use super::transfer::{Partitioned, Phase};
use crate::engine::Engine;
use crate::requests::special::{Special, Specials};
use crate::requests::status::State;
use crate::{Address, Buffer, Error, ErrorClass, Request, Result, Runtime, error};

impl Specials {
    fn partitioned(&mut self, request: Request) -> Result<&mut Partitioned> {
        match self.get(request) {
            Ok(Special::Partitioned(transfer)) => Ok(transfer),
            _ => Err(Error::new(ErrorClass::Request, "the request is not a live partitioned one")),
        }
    }
}

/// Takes a notice if it has come.
fn take_notice(pml: &mut Pml, notice: Envelope) -> bool {
    let Some((message, _)) = pml.claim(exactly(notice)) else { return false };
    // SAFETY: there is no memory.
    let started = unsafe { pml.receive_claimed(message, Buffer::EMPTY) };
    started.and_then(|id| pml.release(id, Box::new(()))).is_ok()
}

impl Engine {
    /// `None` for any request but a partitioned one that is not settled.
    fn unsettled(
        &mut self,
        request: Request,
    ) -> Option<(&mut Partitioned, &mut Pairing, &mut Pml)> {
        let Ok(Special::Partitioned(transfer)) = self.objects.specials.get(request) else {
            return None;
        };
        if transfer.is_settled {
            return None;
        }
        let comm = self.objects.comms.get(self.objects.comms.held(&transfer.comm)).ok()?;
        let pairing = comm.partitioned.entry((transfer.address.rank, transfer.address.tag));
        Some((transfer, pairing.or_default(), &mut self.worker.pml))
    }

    /// For a request that is being started.
    fn settle_send(&mut self, request: Request) -> Result<()> {
        if let Some((transfer, pairing, pml)) = self.unsettled(request)
            && let (Some((peer, channel)), Some(_)) = (transfer.channel, &transfer.ready)
        {
            transfer.is_settled = true;
            for notice in pairing.sends.start(transfer.number).map(|freed| channel.notice(freed)) {
                // SAFETY: there is no memory.
                if let Some(id) = unsafe { pml.send(peer, notice, Buffer::EMPTY, Mode::Standard) }?
                {
                    pml.release(id, Box::new(()))?;
                }
            }
        }
        Ok(())
    }

    /// For a request that is being asked about. A receive that awaits its first message may get another number.
    pub(crate) fn seek_partner(&mut self, request: Request) {
        while let Some(moved) = self.renumbered(request) {
            for (request, number) in moved {
                let Some((transfer, _, pml)) = self.unsettled(request) else { continue };
                transfer.number = number;
                if let Phase::Moving(id) = transfer.phase {
                    let _ = pml.cancel(id);
                }
            }
        }
    }

    /// `None` once there is nothing more to do.
    fn renumbered(&mut self, request: Request) -> Option<Vec<(Request, u64)>> {
        let (transfer, Pairing { receives, .. }, pml) = self.unsettled(request)?;
        let (Phase::Moving(id), Some((_, channel))) = (transfer.phase, transfer.channel) else {
            return None;
        };
        match pml.peek(id).ok()? {
            None => {
                let was_freed = take_notice(pml, channel.notice(transfer.number));
                let has_data = |number| pml.probe(exactly(channel.data(number))).is_some();
                Some(receives.mend(transfer.number, was_freed, has_data))
                    .filter(|moved| !moved.is_empty())
            }
            Some(ended) if ended.cancelled => {
                pml.take(id).ok()?;
                // SAFETY: the promise that was made at its start still holds.
                unsafe { transfer.advance(pml, 0) };
                Some(Vec::new())
            }
            Some(_) => {
                transfer.is_settled = true;
                receives.settle(transfer.number);
                // A communicator that gets this one's contexts must not find them.
                let _ = (1..transfer.number)
                    .rfind(|&earlier| !take_notice(pml, channel.notice(earlier)));
                None
            }
        }
    }

    /// For a request that is being freed.
    pub(crate) fn withdraw_partitioned(&mut self, request: Request) {
        match self.unsettled(request) {
            Some((Partitioned { ready: None, number, .. }, pairing, _)) => {
                pairing.receives.free_unstarted(*number)
            }
            Some((transfer, pairing, _)) => pairing.sends.free_unstarted(transfer.number),
            None => {}
        }
    }
}

impl Runtime {
    /// Makes an inactive partitioned send or receive.
    pub fn partitioned(
        &self,
        address: Address,
        buffer: Buffer,
        partitions: usize,
        sends: bool,
    ) -> Result<Request> {
        self.shared.with(|engine| {
            let peer = engine.destination(address)?;
            let comm = engine.objects.comms.get(address.comm)?;
            let (sender, senders) = if sends {
                (comm.rank, comm.size)
            } else {
                (address.rank as u32, comm.peers().size())
            };
            let envelope =
                Envelope::new(comm.context.collective(), sender, Tag(address.tag as u32));
            let channel = peer.map(|(peer, _)| (peer, Channel { envelope, senders }));
            let transfer = Partitioned {
                number: 0,
                is_settled: channel.is_none(),
                comm: engine.objects.comms.hold(address.comm)?,
                address,
                channel,
                buffer,
                partitions,
                ready: sends.then(|| vec![false; partitions]),
                phase: Phase::Inactive,
            };
            let request = engine.objects.specials.add(Special::Partitioned(Box::new(transfer)));
            if let Some((transfer, pairing, _)) = engine.unsettled(request) {
                transfer.number =
                    if sends { pairing.sends.add() } else { pairing.receives.add(request) };
            }
            Ok(request)
        })
    }

    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    #[inline(never)]
    pub(crate) unsafe fn start_partitioned(&self, request: Request) -> Result<()> {
        self.shared.with_lookups(|engine| {
            engine.settle_send(request)?;
            let transfer = engine.objects.specials.partitioned(request)?;
            if transfer.is_active() {
                return Err(error::already_active().on(transfer.address.comm));
            }
            transfer.ready.iter_mut().for_each(|ready| ready.fill(false));
            let missing = transfer.ready.as_ref().map_or(0, Vec::len);
            transfer.phase = Phase::Filling(missing);
            if !transfer.heed_closing(&engine.objects.comms) {
                // SAFETY: the caller's promise is passed on.
                unsafe { transfer.advance(&mut engine.worker.pml, missing) };
            }
            Ok(())
        })
    }

    /// Marks partitions of an active send as ready.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers), for those partitions.
    pub unsafe fn mark_ready(
        &self,
        request: Request,
        mut partitions: impl Iterator<Item = i32>,
    ) -> Result<()> {
        self.shared.with_lookups(|engine| {
            let transfer = engine.objects.specials.partitioned(request)?;
            if transfer.heed_closing(&engine.objects.comms) {
                return Ok(());
            }
            partitions.try_for_each(|partition| {
                let index = transfer.index(partition)?;
                match (transfer.phase, &mut transfer.ready) {
                    (Phase::Filling(missing), Some(ready)) if !ready[index] => {
                        ready[index] = true;
                        // SAFETY: the caller's promise is passed on.
                        unsafe { transfer.advance(&mut engine.worker.pml, missing - 1) };
                        Ok(())
                    }
                    (_, None) => Err(transfer.misused("the request is not a partitioned send")),
                    (Phase::Inactive, _) => Err(transfer.misused("the request is not started")),
                    _ => Err(transfer.misused("the partition is ready already")),
                }
            })
        })
    }

    /// Whether a partition of a receive has arrived, as those of a null or inactive request have.
    pub fn has_arrived(&self, request: Request, partition: i32) -> Result<bool> {
        if request == Request::NULL {
            return Ok(true);
        }
        let check = |engine: &mut Engine| {
            engine.seek_partner(request);
            let transfer = engine.objects.specials.partitioned(request)?;
            transfer.index(partition)?;
            if transfer.ready.is_some() {
                return Err(transfer.misused("the request is not a partitioned receive"));
            }
            match transfer.state(&mut engine.worker.pml, false)? {
                State::Pending => Ok(None),
                State::Complete(status)
                    if let Err(error) = status.check()
                        && error.is_lost_link() =>
                {
                    Err(engine.worker.explain(error))
                }
                _ => Ok(Some(())),
            }
        };
        Ok(self.shared.test(|engine| check(engine).transpose()).transpose()?.is_some())
    }
}
