//! Partitioned communication.
//!
//! ```text
//! sender                                      receiver
//! start; ready, ready, ...                    start: posts one receive
//! the last ready   --- the whole buffer --->  every partition has arrived
//! ```
//!
//! So the two sides need not agree on the partitions. Requests pair off in the order in which they
//! were made, with no handshake: both sides count them for each peer and tag, and fold the count
//! into a source that no rank has, in the context that no wildcard reaches. A request gets its count
//! when it or a later one is first started, so one that is freed before then pairs with none.

use std::collections::BTreeMap;

use ironrail_pml::{Envelope, Mode, Pattern, Pml, RequestId, Stale, Tag};
use ironrail_rte::Rank;

use super::comms::Hold;
use super::communicator::Comm;
use super::request::State;
use super::special::{Special, Specials};
use super::{Address, Buffer, Request, Runtime, Status};
use crate::engine::Engine;
use crate::{Error, ErrorClass, Result};

/// The sources from here to just below `u32::MAX` are ours, but for the first of each sender: an
/// intercommunicator's collectives use that.
const FIRST_SOURCE: u32 = 1 << 31;

#[derive(Clone, Copy)]
enum Phase {
    Inactive,
    /// A send with this many partitions that are not ready.
    Filling(usize),
    Moving(RequestId),
    /// A send that left at once, or anything with `PROC_NULL`.
    Done,
}

/// A communicator's requests with one direction, peer and tag.
#[derive(Default)]
pub(super) struct Pairing {
    made: u64,
    counted: u32,
    /// Those that have no count yet, by their places among all that were made.
    uncounted: BTreeMap<u64, Request>,
}

pub(super) struct Partitioned {
    comm: Hold,
    /// Its place in its [`Pairing`], until it has a count.
    place: Option<u64>,
    address: Address,
    /// `None` for `PROC_NULL`.
    channel: Option<(Rank, Envelope)>,
    buffer: Buffer,
    partitions: usize,
    /// Which partitions are ready. `None` for a receive.
    ready: Option<Vec<bool>>,
    phase: Phase,
}

impl Partitioned {
    pub(super) fn is_active(&self) -> bool {
        !matches!(self.phase, Phase::Inactive)
    }

    pub(super) fn state(&mut self, pml: &mut Pml, take: bool) -> Result<State, Stale> {
        let status = match self.phase {
            Phase::Inactive => return Ok(State::Inactive),
            Phase::Filling(_) => return Ok(State::Pending),
            Phase::Done if self.ready.is_none() => Status::FROM_NOBODY,
            Phase::Done => Status::SENT,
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

    /// Starts the transfer, unless partitions are `missing`.
    ///
    /// # Safety
    /// See [the module](super).
    unsafe fn advance(&mut self, pml: &mut Pml, missing: usize) -> Result<()> {
        let buffer = self.buffer.clone();
        self.phase = match self.channel {
            _ if missing > 0 => Phase::Filling(missing),
            None => Phase::Done,
            Some((peer, envelope)) if self.ready.is_some() => {
                // SAFETY: the caller's promise is passed on.
                let started = unsafe { pml.send(peer, envelope, buffer, Mode::Standard) }?;
                started.map_or(Phase::Done, Phase::Moving)
            }
            Some((_, Envelope { context, source, tag, .. })) => {
                let pattern = Pattern::new(context, Some(source), Some(tag));
                // SAFETY: likewise.
                Phase::Moving(unsafe { pml.receive(pattern, buffer) })
            }
        };
        Ok(())
    }

    fn index(&self, partition: i32) -> Result<usize> {
        let (count, comm) = (self.partitions, self.address.comm);
        usize::try_from(partition).ok().filter(|&index| index < count).ok_or_else(|| {
            let cause = format_args!("there is no partition {partition} in a request of {count}");
            Error::new(ErrorClass::Arg, cause).on(comm)
        })
    }

    fn misused(&self, cause: &str) -> Error {
        Error::new(ErrorClass::Request, cause).on(self.address.comm)
    }
}

impl Specials {
    fn partitioned(&mut self, request: Request) -> Result<&mut Partitioned> {
        match self.get(request) {
            Ok(Special::Partitioned(transfer)) => Ok(transfer),
            _ => Err(Error::new(ErrorClass::Request, "the request is not a live partitioned one")),
        }
    }
}

impl Engine {
    /// A request's place, its communicator and the key of its [`Pairing`], unless it has a count.
    fn pairing(&mut self, request: Request) -> Option<(u64, &mut Comm, (bool, i32, i32))> {
        let Partitioned { comm, place, address, ready, .. } =
            self.specials.partitioned(request).ok()?;
        Some((
            (*place)?,
            self.comms.get(self.comms.held(comm)).ok()?,
            (ready.is_some(), address.rank, address.tag),
        ))
    }

    /// Gives a request, and those that were made before it, their counts.
    fn count_partitioned(&mut self, request: Request) -> Option<()> {
        let (place, comm, key @ (sends, peer, _)) = self.pairing(request)?;
        let (sender, senders) =
            if sends { (comm.rank, comm.size) } else { (peer as u32, comm.peers().size()) };
        let (pairing, mut sources) = (comm.partitioned.get_mut(&key)?, Vec::new());
        while let Some(first) =
            pairing.uncounted.first_entry().filter(|first| *first.key() <= place)
        {
            pairing.counted = pairing.counted % ((FIRST_SOURCE - 1) / senders - 1) + 1;
            sources.push((first.remove(), FIRST_SOURCE + pairing.counted * senders + sender));
        }
        for (request, source) in sources {
            let transfer = self.specials.partitioned(request).ok()?;
            (transfer.place, transfer.channel.as_mut()?.1.source) = (None, source);
        }
        Some(())
    }

    /// For a request that is being freed.
    pub(super) fn withdraw_partitioned(&mut self, request: Request) {
        if let Some((place, comm, key)) = self.pairing(request) {
            comm.partitioned.entry(key).or_default().uncounted.remove(&place);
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
            let comm = engine.comms.get(address.comm)?;
            let envelope =
                Envelope::new(comm.context.collective(), FIRST_SOURCE, Tag(address.tag as u32));
            let channel = peer.map(|(peer, _)| (peer, envelope));
            let pairing = comm.partitioned.entry((sends, address.rank, address.tag)).or_default();
            pairing.made += 1;
            let place = pairing.made;
            let transfer = Partitioned {
                place: channel.and(Some(place)),
                comm: engine.comms.hold(address.comm)?,
                address,
                channel,
                buffer,
                partitions,
                ready: sends.then(|| vec![false; partitions]),
                phase: Phase::Inactive,
            };
            let request = engine.add_special(Special::Partitioned(Box::new(transfer)));
            if let Some((place, comm, key)) = engine.pairing(request) {
                comm.partitioned.entry(key).or_default().uncounted.insert(place, request);
            }
            Ok(request)
        })
    }

    /// # Safety
    /// See [the module](super).
    #[inline(never)]
    pub(super) unsafe fn start_partitioned(&self, request: Request) -> Result<()> {
        self.shared.with(|engine| {
            engine.count_partitioned(request);
            let transfer = engine.specials.partitioned(request)?;
            if transfer.is_active() {
                return Err(Error::already_active().on(transfer.address.comm));
            }
            transfer.ready.iter_mut().for_each(|ready| ready.fill(false));
            let missing = transfer.ready.as_ref().map_or(0, Vec::len);
            // SAFETY: the caller's promise is passed on.
            unsafe { transfer.advance(&mut engine.pml, missing) }
        })
    }

    /// Marks partitions of an active send as ready.
    ///
    /// # Safety
    /// See [the module](super), for those partitions.
    pub unsafe fn mark_ready(
        &self,
        request: Request,
        mut partitions: impl Iterator<Item = i32>,
    ) -> Result<()> {
        self.shared.with(|engine| {
            let transfer = engine.specials.partitioned(request)?;
            partitions.try_for_each(|partition| {
                let index = transfer.index(partition)?;
                match (transfer.phase, &mut transfer.ready) {
                    (Phase::Filling(missing), Some(ready)) if !ready[index] => {
                        ready[index] = true;
                        // SAFETY: the caller's promise is passed on.
                        unsafe { transfer.advance(&mut engine.pml, missing - 1) }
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
            let transfer = engine.specials.partitioned(request)?;
            transfer.index(partition)?;
            if transfer.ready.is_some() {
                return Err(transfer.misused("the request is not a partitioned receive"));
            }
            let state = transfer.state(&mut engine.pml, false)?;
            Ok((!matches!(state, State::Pending)).then_some(()))
        };
        Ok(self.shared.test(|engine| check(engine).transpose()).transpose()?.is_some())
    }
}
