//! The table of the regions that a rank has attached to a dynamic window.
//!
//! A region keeps its numbered slot for as long as it is attached. The slots lie in chunks that never
//! move, each twice as long as the last, so the table takes memory only as it grows.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::regions::Region;

const FIRST_CHUNK: u64 = 64;
/// These hold more than 2^31 slots.
pub(crate) const CHUNKS: usize = 26;

/// What a slot holds, in a chunk or in the journal. An empty region means that it is vacant.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub(crate) region: Region,
    pub(crate) slot: u64,
    /// Shows a reader that the owner was changing the entry meanwhile.
    checksum: u64,
}

ironrail_datatype::pin_layout!(Entry, size = 104, { region: 0, slot: 88, checksum: 96 });

impl Entry {
    pub(crate) fn new(slot: u64, region: Region) -> Self {
        Self {
            region,
            slot,
            checksum: BuildHasherDefault::<DefaultHasher>::new().hash_one((slot, region)),
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.checksum == Self::new(self.slot, self.region).checksum
    }
}

/// A slot's chunk, and its place there.
pub(crate) fn place_of(slot: u64) -> (usize, usize) {
    let chunk = (slot / FIRST_CHUNK + 1).ilog2();
    (chunk as usize, (slot - FIRST_CHUNK * ((1 << chunk) - 1)) as usize)
}

pub(crate) fn chunk_len(chunk: usize) -> usize {
    (FIRST_CHUNK as usize) << chunk
}

/// The owner's table, or an origin's copy of it.
#[derive(Default)]
pub(crate) struct Table {
    /// By start and slot. A copy may for a while hold two regions that were attached one after the other.
    regions: BTreeMap<(u64, u64), Region>,
    /// The start of each slot's region.
    starts: FxHashMap<u64, u64>,
    /// The chunks, in the owner's addresses.
    pub(crate) chunks: Vec<Region>,
    pub(crate) own: Owned,
}

/// What only the owner keeps.
#[derive(Default)]
pub(crate) struct Owned {
    /// The chunks' memory, which is written only through their addresses.
    pub(crate) memory: Vec<Vec<Entry>>,
    pub(crate) slots_used: u64,
    pub(crate) vacant: Vec<u64>,
    /// The slots of the regions at each address, oldest first. All but one of them are empty.
    pub(crate) attached: FxHashMap<u64, SmallVec<[u64; 1]>>,
}

impl Table {
    /// Returns what the slot held, unless that was empty.
    pub(crate) fn set(&mut self, slot: u64, region: Region) -> Option<Region> {
        let old = self.starts.remove(&slot).and_then(|start| self.regions.remove(&(start, slot)));
        if region.len > 0 {
            self.starts.insert(slot, region.start);
            self.regions.insert((region.start, slot), region);
        }
        old
    }

    /// The last region that starts at or before `address`.
    pub(crate) fn last_from(&self, address: u64) -> Option<&Region> {
        self.regions.range(..=(address, u64::MAX)).next_back().map(|(_, region)| region)
    }
}

#[test]
fn slots_fill_each_chunk_in_turn() {
    let places = (0..6).flat_map(|chunk| (0..chunk_len(chunk)).map(move |place| (chunk, place)));
    assert!((0..).zip(places).all(|(slot, place)| place_of(slot) == place));
    assert!(place_of(1 << 31).0 < CHUNKS);
}
