//! The parameters of the `pml` framework.

use ironrail_mca::Registry;

/// The settings of the point-to-point layer. Protocol sizes belong to the transports.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) component: Option<Component>,
    pub(crate) eager_budget: usize,
    pub(crate) unexpected_budget: usize,
    pub(crate) times_protocols: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Component {
    Ob1,
}

impl Config {
    /// Declares the framework's parameters, reads their values, and chooses a component.
    pub fn resolve(registry: &mut Registry) -> Self {
        let filter = registry.components("pml", &[("ob1", "Matching in software, over the BTLs")]);
        let priority = registry.priority("pml", "ob1", 20).filter(|_| filter.allows("ob1"));
        let mut scope = registry.scope("pml", "ob1");
        let times_protocols = scope.flag("time_protocols", true).level(5).help("On shared memory, time get against copied fragments and use the faster (0: always get)").get();
        let mut budget = |name, help| scope.size(name, 128 << 20).level(4).help(help).get();
        Self {
            component: ironrail_mca::by_priority(priority.zip(Some(Component::Ob1))),
            times_protocols,
            eager_budget: budget(
                "eager_budget",
                "Bytes of eager messages that a rank copies and holds so that their sends need not wait",
            ),
            unexpected_budget: budget(
                "unexpected_budget",
                "Bytes of unexpected messages that a rank keeps before it asks for headers alone",
            ),
        }
    }
}
