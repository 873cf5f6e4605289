//! The parameters of the `pml` framework.

use ironrail_mca::Registry;

/// The settings of the point-to-point layer. Protocol sizes belong to the transports.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) component: Option<Component>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Component {
    Ob1,
}

impl Config {
    /// Declares the framework's parameters, reads their values, and chooses a component.
    pub fn resolve(registry: &mut Registry) -> Self {
        let filter = registry.components("pml", &[("ob1", "Matching in software, over the BTLs")]);
        let priority = registry
            .priority("pml", "ob1", 20)
            .filter(|_| filter.allows("ob1"));
        Self {
            component: ironrail_mca::by_priority(priority.zip(Some(Component::Ob1))),
        }
    }
}
