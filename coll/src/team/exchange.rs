//! The collectives in which each block goes straight to its rank as a message, without a schedule: for short,
//! contiguous blocks. Their lengths often change from call to call, and a schedule would be used only once.
//!
//! The messages are those of `nbc`'s linear algorithms, so each rank decides for itself which way it takes.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use ironrail_datatype::copy_small;
use ironrail_pml::{Buffer, Mode, Pattern, Pml, RequestId, SendOptions};
use smallvec::SmallVec;

use super::Team;
use crate::component::AnyComponent;
use crate::schedule::SHORT;
use crate::{Error, Operation};

/// With up to this many peers nothing is allocated.
const USUAL_PEERS: usize = 32;

/// The start and the length of a block, by its number, if it is contiguous and valid.
type BlockAt<'a> = &'a dyn Fn(usize) -> Option<(*mut u8, usize)>;

/// A collective whose arguments have not been checked. Only the blocks that matter at this rank are asked for.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct ExchangeCall<'a> {
    pub operation: Operation,
    /// 0 if it has none.
    pub root: u32,
    pub input: BlockAt<'a>,
    pub output: BlockAt<'a>,
}

/// The state of one such collective.
#[doc(hidden)]
#[derive(Default)]
pub struct Exchange {
    /// The requests, each with the bytes that it should move.
    pending: SmallVec<[(RequestId, usize); USUAL_PEERS]>,
    error: Option<Box<Error>>,
}

#[derive(Clone, Copy)]
struct Block {
    peer: u32,
    start: *mut u8,
    len: usize,
}

type BlockList = SmallVec<[Block; USUAL_PEERS]>;

impl Block {
    fn overlaps(&self, other: &Self) -> bool {
        self.start.addr() < other.start.addr() + other.len
            && other.start.addr() < self.start.addr() + self.len
    }
}

/// Lists the blocks with these numbers, for these peers.
#[inline(always)]
fn list(
    into: &mut BlockList,
    blocks: BlockAt<'_>,
    mut all: impl Iterator<Item = (usize, u32)>,
) -> Option<()> {
    all.try_for_each(|(number, peer)| {
        let (start, len) = blocks(number).filter(|&(_, len)| len <= SHORT)?;
        into.push(Block { peer, start, len });
        Some(())
    })
}

impl Team {
    /// A bit for each operation that goes to a component whose algorithm is such an exchange.
    pub(super) fn exchanged_operations(&self) -> u32 {
        let is_exchanged = |&&operation: &&Operation| {
            let taken = self.components.iter().find_map(|component| match component {
                AnyComponent::BuiltIn(it) if !it.covers(&self.info, operation) => None,
                AnyComponent::BuiltIn(it) => Some(it.exchanges_at_once(&self.info, operation)),
                AnyComponent::Outside(_) => Some(false),
            });
            taken == Some(true)
        };
        Operation::ALL.iter().filter(is_exchanged).map(|&operation| 1 << operation as u32).sum()
    }

    /// What this rank sends and receives, in order. A block for itself comes last in both.
    #[inline(always)]
    fn list_blocks(
        &self,
        call: ExchangeCall<'_>,
        [sent, received]: [&mut BlockList; 2],
    ) -> Option<()> {
        let ExchangeCall { operation, root, input, output } = call;
        let (rank, size) = (self.info.rank, self.info.size());
        let all = || (rank + 1..size).chain(0..rank + 1).map(|peer| (peer as usize, peer));
        let (one, gathers) = (std::iter::once((0, root)), operation == Operation::Gatherv);
        match operation {
            Operation::Alltoallv => {
                list(sent, input, all()).and_then(|()| list(received, output, all()))
            }
            Operation::Gatherv | Operation::Scatterv if root < size => {
                let ((own, own_blocks), (every, blocks)) = match gathers {
                    true => ((sent, input), (received, output)),
                    false => ((received, output), (sent, input)),
                };
                list(own, own_blocks, one)?;
                if rank == root { list(every, blocks, all()) } else { Some(()) }
            }
            Operation::NeighbourAllgather | Operation::NeighbourAlltoall => {
                let graph = self.info.neighbours.as_deref()?;
                // The arguments are checked even where there is no neighbour.
                for (blocks, peers) in [(input, &graph.destinations), (output, &graph.sources)] {
                    peers.first()?;
                    let mut unused = (0..peers.len()).filter(|&number| peers[number].is_none());
                    unused.try_for_each(|number| blocks(number).map(drop))?;
                }
                let destinations = graph.destinations.iter().enumerate();
                list(
                    sent,
                    input,
                    destinations.filter_map(|(number, &peer)| Some((number, peer?))),
                )?;
                list(
                    received,
                    output,
                    graph.arrivals().map(|(number, peer)| (number as usize, peer)),
                )?;
                sent.iter()
                    .chain(&*received)
                    .all(|block| block.peer != rank && block.peer < size)
                    .then_some(())
            }
            _ => None,
        }
    }

    /// Begins a collective if it needs no schedule, and otherwise does nothing. Then [poll](Exchange::poll) it.
    ///
    /// # Safety
    /// As for [`Executor::start`](crate::Executor::start), though a peer's two blocks may overlap.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn begin_exchange(
        &mut self,
        call: ExchangeCall<'_>,
        exchange: &mut Exchange,
        pml: &mut Pml,
    ) -> Option<()> {
        // After the call that makes shared memory due, the ranks that took a schedule set it up.
        if self.exchanged >> call.operation as u32 & 1 == 0 || self.started + 1 >= self.shm_setup_at
        {
            return None;
        }
        let (mut sent, mut received) = (BlockList::new(), BlockList::new());
        self.list_blocks(call, [&mut sent, &mut received])?;
        let (mut sent, mut received, mut own) = (&sent[..], &received[..], None);
        if let (Some((from, other_sent)), Some((to, other_received))) =
            (sent.split_last(), received.split_last())
        {
            let nth = |blocks: &[Block], last: &Block, index| *blocks.get(index).unwrap_or(last);
            let mut pairs = 0..sent.len().max(received.len());
            if pairs.any(|index| nth(sent, from, index).overlaps(&nth(received, to, index))) {
                return None;
            }
            if from.peer == self.info.rank {
                own = Some((from, Some(to).filter(|to| to.len == from.len)?));
                (sent, received) = (other_sent, other_received);
            }
        }
        let envelope = self.next_envelope(false);
        // SAFETY: the caller lends the blocks, and this rank's own two are apart and equally long.
        unsafe {
            for &Block { peer, start, len } in sent {
                let (to, options) = (
                    self.info.local.member(peer),
                    SendOptions { may_copy: true, is_awaited: true },
                );
                if pml.try_send_short(to, envelope, from_raw_parts(start, len)) {
                    continue;
                }
                match pml.send_with(
                    to,
                    envelope,
                    Buffer::bytes(start, len),
                    Mode::Standard,
                    options,
                ) {
                    Ok(request) => exchange.pending.extend(request.map(|request| (request, len))),
                    Err(error) => {
                        exchange.give_up(error, pml);
                        return Some(());
                    }
                }
            }
            for &Block { peer, start, len } in received {
                let pattern = Pattern::new(envelope.context, Some(peer), Some(envelope.tag));
                exchange.pending.push((pml.receive(pattern, Buffer::bytes(start, len)), len));
            }
            if let Some((from, to)) = own {
                copy_small(
                    from_raw_parts_mut(to.start, to.len),
                    from_raw_parts(from.start, from.len),
                );
            }
        }
        Some(())
    }
}

impl Exchange {
    /// How it went, once it is over.
    #[inline(always)]
    pub fn poll(&mut self, pml: &mut Pml) -> Option<Result<(), Error>> {
        while let Some(&(request, len)) = self.pending.last() {
            let taken = pml.take(request).transpose()?;
            self.pending.pop();
            match taken {
                Ok(status) if status.message_len == len => {}
                Ok(status) if let Some(peer) = status.failed_peer() => {
                    self.give_up(crate::error::lost(peer, pml), pml)
                }
                Ok(status) => self.record_error(Error::check_amount(status.message_len, len)),
                Err(_) => self.record_error(Err(Error::stale())),
            }
        }
        Some(self.error.take().map_or(Ok(()), |error| Err(*error)))
    }

    #[cold]
    fn record_error(&mut self, outcome: Result<(), Error>) {
        self.error = self.error.take().or(outcome.err().map(Box::new));
    }

    #[cold]
    fn give_up(&mut self, error: ironrail_pml::Error, pml: &mut Pml) {
        self.pending.iter().for_each(|&(request, _)| _ = pml.cancel(request));
        self.record_error(Err(error.into()));
    }
}
