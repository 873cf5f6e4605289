//! The parameters of the `tcp` component.

use std::time::Duration;

use ironrail_mca::Scope;

use super::interfaces::Selector;
use crate::properties::DeviceProperties;
use crate::{Flags, Properties};

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(super) properties: DeviceProperties,
    pub(super) include: Vec<Selector>,
    pub(super) exclude: Vec<Selector>,
    pub(super) connect_timeout: Duration,
    pub(super) link_timeout: Duration,
    pub(super) zero_copy_min: usize,
    /// `None` if every frame leaves at once.
    pub(crate) coalesce_after: Option<u32>,
}

impl Config {
    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Self {
        let defaults = Properties {
            exclusivity: 100,
            latency: 30,
            bandwidth: 0,
            flags: Flags::all(),
            eager_limit: 256 << 10,
            rndv_eager_limit: 56 << 10,
            // With its headers a frame just fills two of the kernel's largest packets. A third would be nearly empty.
            max_send_size: (128 << 10) - 256,
            buffer_alignment: 64,
            rdma_pipeline_frag_size: 4 << 20,
            ..Properties::new("tcp")
        };
        let properties = defaults.resolve_per_device(scope);
        let mut selectors =
            |name, help| scope.parsed(name, "", Selector::parse_list).level(1).help(help).get();
        let include = selectors(
            "if_include",
            "Interfaces for reaching other hosts, by name or CIDR range (empty: all)",
        );
        let exclude = selectors(
            "if_exclude",
            "Interfaces not to use for reaching other hosts, by name or CIDR range",
        );
        let mut seconds = |name, default, help| {
            Duration::from_secs(
                scope.int(name, default).range(1..=30_000).level(3).help(help).get() as u64,
            )
        };
        let connect_timeout = seconds(
            "connect_timeout",
            60,
            "Seconds that an address of a peer has to answer before the next is tried",
        );
        let link_timeout = seconds(
            "link_timeout",
            30,
            "Longest outage, in seconds, that a link is sure to survive; after it the link counts as cut",
        );
        let coalesce_after = scope
            .int("coalesce_after", 4)
            .range(0..=u32::MAX.into())
            .level(5)
            .help("Back-to-back small sends that leave one by one before the rest share system calls (0: all do)")
            .get();
        let coalesce_after = Some(coalesce_after as u32).filter(|&sends| sends > 0);
        let zero_copy_min = scope
            .size("zero_copy_min", 128 << 10)
            .level(5)
            .help("Shortest put or get, in bytes, whose pages the kernel sends without a copy (0: always copy)")
            .get();
        Self {
            properties,
            include,
            exclude,
            connect_timeout,
            link_timeout,
            zero_copy_min,
            coalesce_after,
        }
    }
}
