//! Converts the elements of named types to and from external32.

use ironrail_core::Scalar;

use crate::predefined::{MEMBERS, MPI_LONG, MPI_LONG_INT, MPI_UNSIGNED_LONG};

/// One element of a named type.
#[derive(Clone)]
pub(crate) struct Element {
    /// A value and an index at most.
    scalars: [Option<Scalar>; 2],
    /// Its packed bytes in memory.
    pub(crate) native: usize,
    pub(crate) external: usize,
}

impl Element {
    pub(crate) fn of(handle: usize) -> Self {
        let row = MEMBERS.iter().find(|row| row.0 == handle);
        let mut all = row.into_iter().flat_map(|&(_, members)| {
            let is_long = matches!(handle, MPI_LONG | MPI_UNSIGNED_LONG | MPI_LONG_INT);
            members.iter().flat_map(move |&basic| {
                let (scalar, count) = Scalar::of(basic, is_long);
                std::iter::repeat_n(scalar, count)
            })
        });
        let scalars = [all.next(), all.next()];
        let total = |size: fn(&Scalar) -> usize| scalars.iter().flatten().map(size).sum();
        Self { scalars, native: total(|it| it.native), external: total(|it| it.external) }
    }

    fn swaps_all(&self, from: &[u8], to: &mut [u8]) -> bool {
        let [first, second] = self.scalars;
        first.is_some_and(|first| {
            second.is_none_or(|second| second == first) && first.swap_all(from, to)
        })
    }

    /// Converts some elements from memory's packed form.
    pub(crate) fn encode(&self, mut native: &[u8], mut external: &mut [u8]) {
        if !self.swaps_all(native, external) {
            for scalar in self.scalars.iter().flatten().cycle() {
                let Some(from) = native.split_off(..scalar.native) else { break };
                scalar.encode(
                    from,
                    external.split_off_mut(..scalar.external).expect("both have as many elements"),
                );
            }
        }
    }

    /// Converts some elements to memory's packed form.
    pub(crate) fn decode(&self, mut external: &[u8], mut native: &mut [u8]) {
        if !self.swaps_all(external, native) {
            for scalar in self.scalars.iter().flatten().cycle() {
                let Some(from) = external.split_off(..scalar.external) else { break };
                scalar.decode(
                    from,
                    native.split_off_mut(..scalar.native).expect("both have as many elements"),
                );
            }
        }
    }
}
