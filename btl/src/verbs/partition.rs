//! Chooses the InfiniBand partition of a port.
//!
//! Two ports talk if their keys name one partition, and at least one is a full member of it. On a partitioned
//! fabric the first row is often the management partition, of which a compute node is a limited member.

use bytemuck::{Pod, Zeroable};

const FULL_MEMBER: u16 = 1 << 15;

/// A P_Key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct PartitionKey(pub(super) u16);

impl PartitionKey {
    pub(super) fn partition(self) -> u16 {
        self.0 & !FULL_MEMBER
    }

    pub(super) fn is_full(self) -> bool {
        self.0 & FULL_MEMBER != 0
    }

    /// The best row of a port's table, and its key: of the `wanted` partition, or of any if that is 0.
    pub(super) fn choose<E>(
        table: impl Iterator<Item = Result<u16, E>>,
        wanted: Self,
    ) -> Result<Option<(u16, Self)>, E> {
        let mut limited = None;
        for (index, key) in (0..).zip(table) {
            let key = Self(key?);
            if key.partition() != 0 && [0, key.partition()].contains(&wanted.partition()) {
                if key.is_full() {
                    return Ok(Some((index, key)));
                }
                limited.get_or_insert((index, key));
            }
        }
        Ok(limited)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_membership_comes_first_and_the_top_bit_of_a_wish_is_ignored() {
        let row = |table: &[u16], wanted| {
            let table = table.iter().map(|&key| Ok::<_, ()>(key));
            PartitionKey::choose(table, PartitionKey(wanted)).unwrap().map(|chosen| chosen.0)
        };
        let table = [0x7fff, 0x8000, 0x000b, 0x800c, 0x800b, 0];
        let rows = [0, 0x000b, 0x800b, 0xffff, 0x000d].map(|wanted| row(&table, wanted));
        assert_eq!(rows, [Some(3), Some(4), Some(4), Some(0), None]);
        assert_eq!((row(&table[..3], 0), row(&[0x8000, 0], 0)), (Some(0), None));
    }
}
