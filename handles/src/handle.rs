//! How a handle packs a slot's index and its generation.
//!
//! ```text
//! bit    31..28    27   26..16       15..0
//!        0         1    generation   index        the first 65,536 slots
//!        0         0    index                     all later ones, and predefined objects
//! ```
//!
//! Only a program that has had more than 65,536 objects of a kind at once gets a later slot. There a stale
//! handle may go unnoticed.

const HAS_GENERATION: u32 = 1 << 27;
const GENERATION: u32 = 1 << 16;

/// Names a slot, and one use of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    bits: u32,
    index: u32,
}

impl Handle {
    /// A handle's number has this many bits, which leaves four of 32 for its kind.
    pub const BITS: u32 = 28;
    /// Only a predefined object has a lower number.
    pub const LEAST: u32 = GENERATION;
    /// The most objects in one table.
    pub const LIMIT: usize = HAS_GENERATION as usize;

    /// The handle with a number. Any number will do: one that was not given out names nothing.
    #[inline(always)]
    pub const fn from_bits(bits: u32) -> Self {
        Self { bits, index: if bits & HAS_GENERATION != 0 { bits % GENERATION } else { bits } }
    }

    /// Its number.
    #[inline(always)]
    pub const fn to_bits(self) -> u32 {
        self.bits
    }

    /// Its slot.
    #[inline(always)]
    pub const fn index(self) -> u32 {
        self.index
    }

    /// The next handle of a slot, whose last one had the number `last`.
    #[inline(always)]
    pub(crate) fn after(last: u32, index: u32) -> Self {
        if index >= GENERATION {
            std::hint::cold_path();
            return Self { bits: index, index };
        }
        Self { bits: ((last + GENERATION) % HAS_GENERATION) | HAS_GENERATION, index }
    }
}
