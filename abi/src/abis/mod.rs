//! What differs between the three ABIs, other than the columns of the tables of constants and handles.
//!
//! `current` is the module of the one that is being built. Each has the same items.

#[cfg(not(abi = "standard"))]
#[macro_use]
mod foreign;
#[cfg(not(abi = "standard"))]
mod removed;

#[cfg_attr(abi = "standard", path = "standard.rs")]
#[cfg_attr(abi = "mpich", path = "mpich.rs")]
#[cfg_attr(abi = "openmpi", path = "openmpi.rs")]
pub(crate) mod current;

pub(crate) use current::ABI;

#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "a library is built for one")]
pub(crate) enum Abi {
    Standard,
    Mpich,
    OpenMpi,
}

impl Abi {
    /// Its column of a table.
    pub(crate) const fn pick<T: Copy>(self, row: [T; 3]) -> T {
        row[self as usize]
    }
}

pub(crate) const IN_PLACE: [isize; 3] = [1, -1, 1];
pub(crate) const BUFFER_AUTOMATIC: [isize; 3] = [2, -2, 4];
pub(crate) const STATUS_IGNORE: [isize; 3] = [0, 1, 0];
/// MPICH has variables for these three, so their values there are our choice.
pub(crate) const UNWEIGHTED: [isize; 3] = [10, 10, 2];
pub(crate) const WEIGHTS_EMPTY: [isize; 3] = [11, 11, 3];
pub(crate) const PVAR_ALL_HANDLES: [isize; 3] = [1, 1, -1];
pub(crate) const DISPLACEMENT_CURRENT: [i64; 3] = [-1, -54278278, -54278278];

/// One of the special addresses above.
pub(crate) const fn address(row: [isize; 3]) -> usize {
    ABI.pick(row) as usize
}
