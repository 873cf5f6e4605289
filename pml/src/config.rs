//! The parameters of the `pml` framework.

use std::time::Duration;

use ironrail_mca::Registry;

/// The settings of the point-to-point layer. Protocol sizes belong to the transports.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) allows_ob1: bool,
    pub(crate) cm: CmConfig,
    pub(crate) eager_budget: usize,
    pub(crate) unexpected_budget: usize,
    pub(crate) times_protocols: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct CmConfig {
    pub(crate) is_allowed: bool,
    pub(crate) outranks_ob1: bool,
    pub(crate) provider: Option<String>,
    pub(crate) domain: Option<String>,
    /// `btl_eager_limit`, if the user set it.
    pub(crate) eager_limit: Option<usize>,
    pub(crate) link_timeout: Duration,
}

const COMPONENTS: &[(&str, &str)] = &[
    ("cm", "Matching by a libfabric provider: Omni-Path, EFA, Slingshot"),
    ("ob1", "Matching in software, over the BTLs"),
];

impl CmConfig {
    fn resolve(registry: &mut Registry, is_listed: bool, ob1: Option<i64>) -> Self {
        let priority = registry.priority("pml", "cm", 25).filter(|_| is_listed);
        let general = registry.parameters().find(|parameter| parameter.name == "btl_eager_limit");
        let eager_limit = general.and_then(|set| ironrail_mca::parse_size(&set.value));
        let mut scope = registry.scope("pml", "cm");
        let help = "Seconds without an acknowledgement after which a link of a provider over TCP counts as cut";
        let link_timeout =
            scope.int("link_timeout", 25).range(1..=30_000).level(3).help(help).get();
        let mut name = |name, help| {
            Some(scope.text(name, "").level(2).help(help).get()).filter(|text| !text.is_empty())
        };
        Self {
            is_allowed: priority.is_some(),
            outranks_ob1: priority > ob1,
            provider: name(
                "provider",
                "The libfabric provider, such as psm2 or shm; naming one forces cm",
            ),
            domain: name("domain", "The provider's adapter or interface; empty for its first"),
            eager_limit,
            link_timeout: Duration::from_secs(link_timeout.unsigned_abs()),
        }
    }
}

impl Config {
    /// Declares the framework's parameters and reads their values. Resolve those of `btl` first,
    /// since `cm` follows `btl_eager_limit`.
    pub fn resolve(registry: &mut Registry) -> Self {
        let filter = registry.components("pml", COMPONENTS);
        let priority = registry.priority("pml", "ob1", 20).filter(|_| filter.allows("ob1"));
        let cm = CmConfig::resolve(registry, filter.allows("cm"), priority);
        let mut scope = registry.scope("pml", "ob1");
        let times_protocols = scope.flag("time_protocols", true).level(5).help("On shared memory, time get against copied fragments and use the faster (0: always get)").get();
        let mut budget = |name, help| scope.size(name, 128 << 20).level(4).help(help).get();
        Self {
            allows_ob1: priority.is_some(),
            cm,
            times_protocols,
            eager_budget: budget(
                "eager_budget",
                "Bytes of eager messages that a rank copies and holds so that their sends need not wait; also for cm",
            ),
            unexpected_budget: budget(
                "unexpected_budget",
                "Bytes of unexpected messages that a rank keeps before it pauses their senders; also for cm",
            ),
        }
    }
}
