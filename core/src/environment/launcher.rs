//! Calls into the launcher, and other libraries.

use ironrail_datatype::FloatMode;
use ironrail_rte::{Rank, Rte};

use crate::Result;

/// The key under which each rank publishes its transports' address.
pub(super) const ADDRESS: &str = "btl";

/// Runs code that may be another library's, such as libfabric's or PMIx's, so that it raises no
/// floating-point exception in the program. Threads that it starts have no trap enabled.
pub(crate) fn quietly<T>(work: impl FnOnce() -> T) -> T {
    FloatMode::current().run_quietly(work)
}

/// A key that a peer is known to have published, though perhaps not before a fence.
pub(crate) fn look_up(
    rte: &dyn Rte,
    peer: Rank,
    key: &str,
) -> Result<Vec<u8>, ironrail_rte::Error> {
    quietly(|| match rte.get(peer, key) {
        Err(missing @ ironrail_rte::Error::Missing { .. }) if rte.serves_subgroups() => {
            rte.try_get(peer, key)?.ok_or(missing)
        }
        found => found,
    })
}

/// A peer's [`Transports::address`](ironrail_btl::Transports::address). It may wait for the launcher.
pub(crate) fn address_of(rte: &dyn Rte, peer: Rank) -> Result<Vec<u8>, String> {
    look_up(rte, peer, ADDRESS).map_err(|error| error.to_string())
}
