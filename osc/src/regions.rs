//! The memory that a rank has in a window.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Key, Registration};
use ironrail_datatype::Buffer;

use crate::table::Table;
use crate::{Error, Result};

/// Addresses are the owner's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Region {
    pub(crate) start: u64,
    pub(crate) len: u64,
    key: u64,
    is_registered: u64,
}

ironrail_datatype::pin_layout!(Region, size = 32, { start: 0, len: 8, key: 16, is_registered: 24 });

impl Region {
    pub(crate) fn new(start: usize, len: usize, registration: Option<Registration>) -> Self {
        let key = registration.map_or(0, |registration| registration.key.0);
        Self {
            start: start as u64,
            len: len as u64,
            key,
            is_registered: registration.is_some().into(),
        }
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.len
    }

    pub(crate) fn holds(&self, address: u64, len: u64) -> bool {
        address >= self.start && address.checked_add(len).is_some_and(|end| end <= self.end())
    }

    /// Its key on the owner's port, unless it could not be registered.
    pub(crate) fn key(&self) -> Option<Key> {
        (self.is_registered != 0).then_some(Key(self.key))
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
            regions.table().unwrap().set(slot, Region::new(start, len, None));
        }
        let holds = |byte: &u64| (10..25).contains(byte) || (26..30).contains(byte);
        for (start, len) in (0..35).flat_map(|start| (1..25).map(move |len| (start, len))) {
            assert_eq!(regions.cover(start, len), (start..start + len).all(|byte| holds(&byte)));
        }
        assert!(!regions.cover(12, u64::MAX));
    }
}
