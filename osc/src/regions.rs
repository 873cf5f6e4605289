//! The memory that a rank has in a window.

use bytemuck::{Pod, Zeroable};
use ironrail_bml::MAX_RAILS;
use ironrail_btl::Key;
use ironrail_datatype::Buffer;

use crate::table::Table;
use crate::{Error, Result};

/// Addresses are the owner's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Region {
    pub(crate) start: u64,
    pub(crate) len: u64,
    /// For each of the owner's ports.
    keys: [u64; MAX_RAILS],
    /// A bit for each port that it is registered with.
    registered: u64,
}

ironrail_datatype::pin_layout!(Region, size = 88, { start: 0, len: 8, keys: 16, registered: 80 });

impl Region {
    pub(crate) fn new(start: usize, len: usize) -> Self {
        Self { start: start as u64, len: len as u64, ..Self::default() }
    }

    pub(crate) fn set_key(&mut self, port: usize, key: Key) {
        self.keys[port] = key.0;
        self.registered |= 1 << port;
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.len
    }

    pub(crate) fn holds(&self, address: u64, len: u64) -> bool {
        address >= self.start && address.checked_add(len).is_some_and(|end| end <= self.end())
    }

    /// Its key on one of the owner's ports, if it is registered there.
    pub(crate) fn key(&self, port: usize) -> Option<Key> {
        (self.registered >> port & 1 != 0).then_some(Key(self.keys[port]))
    }
}

/// A rank's memory in one window, as far as it is known here.
pub(crate) enum Regions {
    /// What a window was made with.
    Fixed(Region),
    /// What is attached to a dynamic window. `None` until there has been something.
    Attached(Option<Box<Table>>),
}

/// A window that is not dynamic has one region.
impl FromIterator<Region> for Regions {
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        regions.into_iter().next().map_or(Self::Attached(None), Self::Fixed)
    }
}

impl Regions {
    /// The region that holds the byte at `address`.
    pub(crate) fn find(&self, address: u64) -> Option<&Region> {
        let last = match self {
            Self::Fixed(region) => Some(region),
            Self::Attached(table) => table.as_ref()?.last_from(address),
        };
        last.filter(|region| region.holds(address, 1))
    }

    /// Whether the regions hold every byte of a run, which may cross from one into its neighbour.
    pub(crate) fn cover(&self, mut address: u64, len: u64) -> bool {
        let Some(end) = address.checked_add(len) else {
            return false;
        };
        while address < end {
            let Some(region) = self.find(address) else {
                return false;
            };
            address = region.end();
        }
        true
    }

    pub(crate) fn table(&mut self) -> Result<&mut Table> {
        match self {
            Self::Fixed(_) => Err(Error::NotDynamic),
            Self::Attached(table) => Ok(table.get_or_insert_default()),
        }
    }
}

/// The runs of memory that a buffer describes, from packed byte `from` on.
pub(crate) fn runs(buffer: &Buffer, mut from: usize) -> impl Iterator<Item = (u64, usize)> {
    std::iter::from_fn(move || {
        let (address, len) = (from < buffer.len()).then(|| buffer.run_at(from))?;
        from += len;
        Some((address as u64, len))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_may_cross_between_neighbours_but_not_a_gap() {
        let mut regions = Regions::Attached(None);
        for (slot, (start, len)) in (0..).zip([(10, 10), (20, 5), (20, 0), (26, 4)]) {
            regions.table().unwrap().set(slot, Region::new(start, len));
        }
        let holds = |byte: &u64| (10..25).contains(byte) || (26..30).contains(byte);
        for (start, len) in (0..35).flat_map(|start| (1..25).map(move |len| (start, len))) {
            assert_eq!(regions.cover(start, len), (start..start + len).all(|byte| holds(&byte)));
        }
        assert!(!regions.cover(12, u64::MAX));
    }
}
