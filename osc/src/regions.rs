//! The memory that a rank has in a window, as a list in order of address.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Key, Registration};
use ironrail_pml::Buffer;

/// Addresses are the owner's.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Region {
    pub(crate) start: u64,
    pub(crate) len: u64,
    key: u64,
    is_registered: u64,
}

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

    /// Its key on the owner's port, unless it could not be registered.
    pub(crate) fn key(&self) -> Option<Key> {
        (self.is_registered != 0).then_some(Key(self.key))
    }
}

/// The region that holds the byte at `address`.
pub(crate) fn find(regions: &[Region], address: u64) -> Option<&Region> {
    let after = regions.partition_point(|region| region.start <= address);
    regions[..after].iter().rfind(|region| region.len > 0).filter(|region| address < region.end())
}

/// Whether the regions hold every byte of a run, which may cross from one into its neighbour.
pub(crate) fn cover(regions: &[Region], mut address: u64, len: u64) -> bool {
    let Some(end) = address.checked_add(len) else {
        return false;
    };
    while address < end {
        let Some(region) = find(regions, address) else {
            return false;
        };
        address = region.end();
    }
    true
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
        let regions =
            [(10, 10), (20, 5), (20, 0), (26, 4)].map(|(start, len)| Region::new(start, len, None));
        let holds = |byte: &u64| (10..25).contains(byte) || (26..30).contains(byte);
        for (start, len) in (0..35).flat_map(|start| (1..25).map(move |len| (start, len))) {
            assert_eq!(cover(&regions, start, len), (start..start + len).all(|byte| holds(&byte)));
        }
        assert!(!cover(&regions, 12, u64::MAX));
    }
}
