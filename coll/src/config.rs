//! The parameters of the `coll` framework.

use ironrail_mca::Registry;

/// The settings of the collectives.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) component: Option<Component>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Component {
    Nbc,
}

impl Config {
    /// Declares the framework's parameters, reads their values, and chooses a component.
    pub fn resolve(registry: &mut Registry) -> Self {
        let filter = registry.components("coll", &[("nbc", "Schedules of sends and receives")]);
        let priority = registry.priority("coll", "nbc", 10).filter(|_| filter.allows("nbc"));
        Self { component: ironrail_mca::by_priority(priority.zip(Some(Component::Nbc))) }
    }
}
