//! The parameters of the `osc` framework.

use ironrail_mca::Registry;

const COMPONENTS: &[(&str, &str)] = &[
    ("sm", "Loads, stores, CPU atomics and cross-memory attach, between ranks of one node"),
    ("rdma", "The put, get and atomics of the BTLs"),
];

/// The settings of the one-sided layer.
#[derive(Clone, Debug)]
pub struct Config {
    /// Each component's priority, unless it is left out.
    pub(crate) sm: Option<i64>,
    pub(crate) rdma: Option<i64>,
    pub(crate) max_attach: usize,
    pub(crate) zero_copy_min: usize,
    pub(crate) sm_is_reachable: bool,
}

impl Config {
    /// Declares the framework's parameters and reads their values.
    pub fn resolve(registry: &mut Registry) -> Self {
        let filter = registry.components("osc", COMPONENTS);
        let mut priority =
            |name, default| registry.priority("osc", name, default).filter(|_| filter.allows(name));
        let (sm, rdma) = (priority("sm", 100), priority("rdma", 50));
        let mut size = |component, name, default, most, help| {
            registry
                .scope("osc", component)
                .size(name, default)
                .range(1..=most)
                .level(5)
                .help(help)
                .get()
        };
        Self {
            sm,
            rdma,
            max_attach: size(
                "",
                "max_attach",
                1 << 30,
                1 << 30,
                "Regions that a rank can attach to one dynamic window",
            ),
            zero_copy_min: size(
                "rdma",
                "zero_copy_min",
                16 << 10,
                usize::MAX,
                "Shortest run of bytes that a put or get moves straight from or to the origin's buffer",
            ),
            sm_is_reachable: true,
        }
    }

    /// Keeps all but shared windows off shared memory, as when the `sm` transport is left out.
    #[doc(hidden)]
    pub fn avoid_shared_memory(&mut self) {
        self.sm_is_reachable = false;
    }
}
