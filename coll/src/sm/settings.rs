//! The parameters of the `sm` component.

use std::time::Duration;

use ironrail_btl::Distance;
use ironrail_mca::Registry;

use crate::shared_slots::MAX_CAPACITY;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) threshold: u32,
    pub(crate) capacity: usize,
    pub(super) max_bytes: usize,
    /// 0 if long collectives are left to messages.
    pub(crate) long_capacity: usize,
    pub(crate) near: Duration,
}

impl Settings {
    pub(crate) fn resolve(registry: &mut Registry) -> Self {
        let mut scope = registry.scope("coll", "sm");
        let mut size = |name, default, range, help| {
            scope.size(name, default).range(range).level(5).help(help).get()
        };
        Self {
            threshold: size(
                "threshold",
                16,
                1..=1 << 30,
                "Collectives on a communicator after which the next blocking one sets up its shared memory",
            ) as u32,
            capacity: size(
                "fragment_size",
                8 << 10,
                64..=MAX_CAPACITY,
                "Bytes that a rank writes to shared memory at a time in a short collective; it has room for four such pieces on each communicator",
            ),
            max_bytes: size(
                "max_bytes",
                32 << 10,
                0..=usize::MAX,
                "Most bytes that a rank reads from the others' slots in one short collective",
            ),
            long_capacity: size(
                "long_fragment_size",
                128 << 10,
                0..=MAX_CAPACITY,
                "Bytes that a rank writes to shared memory at a time in a long collective; it has room for two to eight such pieces (0: use messages)",
            ),
            near: Distance::limit(&mut scope),
        }
    }
}
