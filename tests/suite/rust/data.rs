//! What the programs send, and over what.

/// The variable that names the component that must join the ranks.
pub(crate) const COMPONENT: &str = "SUITE_COMPONENT";

/// Lengths, in `u32`s, that take no data, one frame, several frames, and rendezvous.
pub(super) const LENGTHS: [usize; 4] = [0, 2, 2500, 40_001];

pub(super) fn numbers(len: usize, seed: u32) -> Vec<u32> {
    (0..len as u32).map(|index| index * 7 + seed + 1).collect()
}
