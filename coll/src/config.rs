//! The parameters of the `coll` framework.

use std::fmt;
use std::sync::Arc;

use ironrail_mca::Registry;
use ironrail_rte::Rank;

use crate::Operation;
use crate::component::{AnyComponent, BuiltInComponent};
use crate::nbc::Nbc;
use crate::outside::{Component, Outside};
use crate::self_component::SelfComponent;
use crate::sm::Sm;
use crate::sm::locality::Locality;
use crate::sm::settings::Settings;
use crate::team_info::{LocalityOf, NodeOf};

/// The settings of the collectives.
#[derive(Clone)]
pub struct Config {
    /// The components that may be used, by falling priority.
    pub(crate) components: Arc<[AnyComponent]>,
    /// `None` if the `sm` component is left out.
    pub(crate) sm: Option<Settings>,
    pub(crate) nodes: Option<NodeOf>,
    pub(crate) locality: LocalityOf,
}

impl Config {
    /// Declares the framework's parameters, and reads their values.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Vec::new())
    }

    /// Like [`resolve`](Self::resolve), with components from other crates too.
    pub fn resolve_with(registry: &mut Registry, outside: Vec<Box<dyn Component>>) -> Self {
        let (nbc, settings) = (Nbc::resolve(registry), Settings::resolve(registry));
        let declined = Operation::ALL
            .iter()
            .copied()
            .filter(|&operation| nbc.is_prescribed(operation))
            .collect();
        let known: [(&str, &str, i64, Box<dyn BuiltInComponent>); _] = [
            ("self", "Copies, on communicators of one rank", 75, Box::new(SelfComponent)),
            ("sm", "Collectives on the shared memory of one node", 50, Box::new(Sm { declined })),
            ("nbc", "Schedules of sends and receives", 10, Box::new(nbc)),
        ];
        let mut known = Vec::from(known.map(|(name, what, priority, component)| {
            (name, what, priority, AnyComponent::BuiltIn(component))
        }));
        for mut component in outside {
            component.resolve(&mut registry.scope("coll", component.name()));
            let (name, what, priority) =
                (component.name(), component.description(), component.priority());
            known.push((name, what, priority, AnyComponent::Outside(Outside(component))));
        }
        let named = known.into_iter().map(|row| (row.0, row.1, row.2, (row.0, row.3)));
        let usable = registry.select("coll", named.collect());
        Self {
            sm: usable.iter().any(|&(name, _)| name == "sm").then_some(settings),
            components: usable.into_iter().map(|(_, component)| component).collect(),
            nodes: None,
            locality: Arc::new(|_| Locality::here()),
        }
    }

    /// Says which node each rank of the job is on, for teams made from now on. All ranks must
    /// agree on which ranks share one. Until this is called, each is on its own.
    pub fn set_nodes(&mut self, nodes: Arc<dyn Fn(Rank) -> u32 + Send + Sync>) {
        self.nodes = Some(nodes);
    }

    /// Says where in its node this process runs, for teams made from now on. It is asked with its own rank in
    /// the job. Until this is called, the system says.
    pub fn set_locality(&mut self, locality: Arc<dyn Fn(Rank) -> Locality + Send + Sync>) {
        self.locality = locality;
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("components", &self.components).finish_non_exhaustive()
    }
}
