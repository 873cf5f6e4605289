//! Slots whose values outlive their handles, so that using one again allocates nothing.
//!
//! ```text
//! vacant --occupy--> open: a handle names it --close--> closed: only its index does --recycle--> vacant
//! ```

use std::ops::{Index, IndexMut};

use crate::Handle;

/// Flipped in the number of a slot that is not open. A handle with that number would name the neighbouring
/// slot, so one comparison rejects every wrong handle.
const NOT_OPEN: u32 = 1;

struct Slot<T> {
    bits: u32,
    /// While it is vacant, the next vacant slot.
    next: u32,
    value: T,
}

/// Values by handle or by index. Indexing past the last slot panics.
pub struct Slots<T> {
    slots: Vec<Slot<T>>,
    /// The first vacant slot, or the number of slots.
    vacant: u32,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), vacant: 0 }
    }
}

impl<T> Slots<T> {
    /// Slots that begin with objects which are never closed, and whose handles are 0, 1 and so on.
    pub fn with_predefined(values: impl IntoIterator<Item = T>) -> Self {
        let slots: Vec<_> =
            (0..).zip(values).map(|(bits, value)| Slot { bits, next: 0, value }).collect();
        Self { vacant: slots.len() as u32, slots }
    }

    /// Opens a slot. It has the value that it had last or, if it is new, the one from `make`.
    ///
    /// # Panics
    /// If [`Handle::LIMIT`] slots are in use.
    #[inline(always)]
    pub fn occupy(&mut self, make: impl FnOnce() -> T) -> (Handle, &mut T) {
        let index = self.vacant;
        let slot = match (index as usize) < self.slots.len() {
            true => &mut self.slots[index as usize],
            false => Self::grow(&mut self.slots, make),
        };
        let handle = Handle::after(slot.bits ^ NOT_OPEN, index);
        (slot.bits, self.vacant) = (handle.to_bits(), slot.next);
        (handle, &mut slot.value)
    }

    #[cold]
    #[inline(never)]
    fn grow(slots: &mut Vec<Slot<T>>, make: impl FnOnce() -> T) -> &mut Slot<T> {
        let limit = Handle::LIMIT;
        assert!(
            slots.len() < limit,
            "{limit} MPI objects of one kind exist; complete or free some"
        );
        let index = slots.len() as u32;
        slots.push_mut(Slot { bits: index ^ NOT_OPEN, next: index + 1, value: make() })
    }

    /// The value behind a live handle.
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Option<&T> {
        let slot = self.slots.get(handle.index() as usize)?;
        (slot.bits == handle.to_bits()).then_some(&slot.value)
    }

    /// The value behind a live handle.
    #[inline(always)]
    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut T> {
        let slot = self.slots.get_mut(handle.index() as usize)?;
        (slot.bits == handle.to_bits()).then_some(&mut slot.value)
    }

    /// Like [`get`](Self::get) by a handle's number, for a fast path: it finds only the first 65,536 slots.
    #[inline(always)]
    pub fn get_early(&self, bits: u32) -> Option<&T> {
        let slot = self.slots.get(bits as u16 as usize)?;
        (slot.bits == bits).then_some(&slot.value)
    }

    /// The value of a slot in any state, if there is such a slot.
    pub fn at(&self, index: u32) -> Option<&T> {
        Some(&self.slots.get(index as usize)?.value)
    }

    /// The handle of a slot that is open.
    #[inline]
    pub fn handle(&self, index: u32) -> Option<Handle> {
        let handle = Handle::from_bits(self.slots.get(index as usize)?.bits);
        (handle.index() == index).then_some(handle)
    }

    /// Gives an open slot its next handle.
    pub fn reissue(&mut self, index: u32) {
        debug_assert!(self.handle(index).is_some());
        let slot = &mut self.slots[index as usize];
        slot.bits = Handle::after(slot.bits, index).to_bits();
    }

    /// Makes the handle of an open slot stale.
    #[inline(always)]
    pub fn close(&mut self, index: u32) {
        debug_assert!(self.handle(index).is_some());
        self.slots[index as usize].bits ^= NOT_OPEN;
    }

    /// Lets a closed slot be used again.
    #[inline(always)]
    pub fn recycle(&mut self, index: u32) {
        debug_assert!(self.handle(index).is_none());
        self.slots[index as usize].next = self.vacant;
        self.vacant = index;
    }

    /// [Closes](Self::close) and [recycles](Self::recycle) an open slot, and gives its value.
    #[inline(always)]
    pub fn vacate(&mut self, index: u32) -> &mut T {
        debug_assert!(self.handle(index).is_some());
        let slot = &mut self.slots[index as usize];
        slot.bits ^= NOT_OPEN;
        slot.next = std::mem::replace(&mut self.vacant, index);
        &mut slot.value
    }

    /// The value of every slot, vacant ones too, in the order of their indices.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> {
        self.slots.iter().map(|slot| &slot.value)
    }

    /// The value of every slot, vacant ones too, in the order of their indices.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut T> {
        self.slots.iter_mut().map(|slot| &mut slot.value)
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        &self.slots[index as usize].value
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.slots[index as usize].value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_live_handle_names_a_slot() {
        let mut slots = Slots::with_predefined([0, 1]);
        let handles: Vec<_> = (2..70_000).map(|index| slots.occupy(|| index).0).collect();
        for handle in handles {
            let bits = handle.to_bits();
            assert!(
                (1 << 16..1 << Handle::BITS).contains(&bits) && Handle::from_bits(bits) == handle
            );
            assert_eq!(slots.get(handle), Some(&handle.index()));
            assert_eq!(slots.get_early(bits), slots.get(handle).filter(|&&index| index < 1 << 16));
            slots.close(handle.index());
            let named =
                |bits| slots.get(Handle::from_bits(bits)).or(slots.get_early(bits)).copied();
            assert!(
                (0..32).all(|bit| named(bits ^ 1 << bit) != Some(handle.index()))
                    && named(bits).is_none()
            );
        }
        assert_eq!(slots.get(Handle::from_bits(1)), Some(&1));
    }

    #[test]
    fn a_handle_comes_back_only_after_2048_uses_of_its_slot() {
        let mut slots = Slots::default();
        let mut use_once = |_| {
            let handle = slots.occupy(|| ()).0;
            slots.vacate(handle.index());
            handle
        };
        let first = use_once(0);
        assert_eq!((1..).find(|&turn| use_once(turn) == first), Some(2048));
    }
}
