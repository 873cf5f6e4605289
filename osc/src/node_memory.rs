//! The memory that the ranks of one node share for a window: their control blocks, and what MPI allocates.
//!
//! Making and mapping a region takes far longer than the rest of a window. So the first rank of the node cuts
//! small ones from chunks that it keeps, and the others map each chunk once.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{RegionHandle, SharedRegion};
use rustc_hash::FxHashMap;

const CHUNK: usize = 1 << 20;
/// A chunk and its descriptor are kept for good, so there are few.
const MOST_CHUNKS: usize = 8;
/// Longer memory gets a region of its own, of which each rank reserves its part.
const LONGEST_BLOCK: usize = 256 << 10;
const SHORTEST_BLOCK: usize = 4096;
const OWN_REGION: u64 = u64::MAX;

/// What the other ranks need in order to find the memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Ticket {
    handle: RegionHandle,
    /// In a chunk, or [`OWN_REGION`].
    offset: u64,
}

ironrail_datatype::pin_layout!(Ticket, size = 64, { handle: 0, offset: 56 });

/// A part of one of this rank's chunks. Its length is a power of two.
#[derive(Clone)]
pub(crate) struct Block {
    chunk: Arc<SharedRegion>,
    ticket: Ticket,
}

#[derive(Default)]
struct Chunks {
    /// What is left of the last one.
    rest: Option<Block>,
    made: usize,
    /// By length.
    free: FxHashMap<usize, Vec<Block>>,
    /// Those of other ranks, by handle.
    mapped: FxHashMap<Vec<u8>, Arc<SharedRegion>>,
}

/// This rank's chunks, and those that it has mapped. It has a lock of its own, since mapping may wait.
#[derive(Clone, Default)]
pub(crate) struct Arena(Arc<Mutex<Chunks>>);

/// It begins zeroed and on a page.
pub(crate) enum NodeMemory {
    Region(SharedRegion),
    /// With its length. It goes back to the arena when it is dropped.
    Lent(Block, usize, Arena),
    Borrowed(Block),
}

impl Arena {
    fn chunks(&self) -> MutexGuard<'_, Chunks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the first rank of a node.
    pub(crate) fn make(&self, len: usize) -> io::Result<(NodeMemory, Ticket)> {
        let size = len.clamp(SHORTEST_BLOCK, CHUNK).next_power_of_two();
        let used = self.chunks().free.get_mut(&size).and_then(Vec::pop);
        // SAFETY: the block is at least that long, and its last window has been freed by all its ranks.
        used.iter().for_each(|block| unsafe { block.base().write_bytes(0, len) });
        let Some(block) = used.map_or_else(|| self.cut(size), |block| Ok(Some(block)))? else {
            let (region, handle) = SharedRegion::create(len)?;
            return Ok((NodeMemory::Region(region), Ticket { handle, offset: OWN_REGION }));
        };
        let ticket = block.ticket;
        Ok((NodeMemory::Lent(block, size, self.clone()), ticket))
    }

    /// `None` if the chunks are not for such a block, or have no room.
    fn cut(&self, size: usize) -> io::Result<Option<Block>> {
        let Chunks { rest, made, .. } = &mut *self.chunks();
        let is_full = rest.as_ref().is_none_or(|rest| rest.ticket.offset as usize + size > CHUNK);
        if size > LONGEST_BLOCK || is_full && *made == MOST_CHUNKS {
            return Ok(None);
        } else if is_full {
            let (chunk, handle) = SharedRegion::create(CHUNK)?;
            *rest = Some(Block { chunk: Arc::new(chunk), ticket: Ticket { handle, offset: 0 } });
            *made += 1;
        }
        let rest = rest.as_mut().expect("it has just been made");
        rest.chunk.reserve(rest.ticket.offset as usize, size)?;
        let block = rest.clone();
        rest.ticket.offset += size as u64;
        Ok(Some(block))
    }

    /// For the others.
    pub(crate) fn attach(&self, ticket: Ticket) -> io::Result<NodeMemory> {
        if ticket.offset == OWN_REGION {
            return SharedRegion::attach(ticket.handle).map(NodeMemory::Region);
        }
        let key = bytemuck::bytes_of(&ticket.handle);
        let known = self.chunks().mapped.get(key).cloned();
        let chunk = match known {
            Some(chunk) => chunk,
            None => {
                let mut chunk = SharedRegion::attach(ticket.handle)?;
                chunk.close();
                self.chunks().mapped.entry(key.into()).or_insert(Arc::new(chunk)).clone()
            }
        };
        Ok(NodeMemory::Borrowed(Block { chunk, ticket }))
    }
}

impl Block {
    fn base(&self) -> *mut u8 {
        self.chunk.base().wrapping_add(self.ticket.offset as usize)
    }
}

impl NodeMemory {
    pub(crate) fn base(&self) -> *mut u8 {
        match self {
            Self::Region(region) => region.base(),
            Self::Lent(block, ..) | Self::Borrowed(block) => block.base(),
        }
    }

    /// Gives this rank's own part its pages, near its core, unless it has them.
    pub(crate) fn reserve(&self, start: usize, len: usize) -> io::Result<()> {
        if let Self::Region(region) = self { region.reserve(start, len) } else { Ok(()) }
    }

    /// Call it once every rank has attached.
    pub(crate) fn close(&mut self) {
        if let Self::Region(region) = self {
            region.close();
        }
    }
}

impl Drop for NodeMemory {
    fn drop(&mut self) {
        if let Self::Lent(block, size, arena) = self {
            arena.chunks().free.entry(*size).or_default().push(block.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_windows_leave_few_chunks_behind() {
        let arena = Arena::default();
        let windows: Vec<_> = (0..100).map(|_| arena.make(LONGEST_BLOCK).unwrap().0).collect();
        drop(windows);
        let kept: usize =
            arena.chunks().free.iter().map(|(size, blocks)| size * blocks.len()).sum();
        assert_eq!(kept, MOST_CHUNKS * CHUNK);
        assert!(matches!(arena.make(LONGEST_BLOCK).unwrap().0, NodeMemory::Lent(..)));
    }
}
