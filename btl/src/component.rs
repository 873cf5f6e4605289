//! Components from other crates.

use std::fmt;
use std::sync::Arc;

use ironrail_mca::{Registry, Scope};
use ironrail_rte::Rank;

use crate::dispatch::Module;
use crate::outside::Outside;
use crate::{Btl, Error};

/// A kind of transport, which opens a module for each of its devices. The `btl` parameter selects it by
/// name, like a built-in one, and its modules compete with theirs by exclusivity.
pub trait Component: Send + Sync + 'static {
    /// Its modules, whose [`Properties::component`](crate::Properties::component) is its name.
    type Module: Btl + 'static;

    /// Lower-case letters and digits that no other component has.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// Declares its parameters, and keeps their values. The scope puts `btl_<name>_` before each name.
    /// [`Properties::resolve`](crate::Properties::resolve) declares those that every component has.
    fn resolve(&mut self, scope: &mut Scope<'_>);

    /// Opens one rank's modules. After [`Error::Unavailable`] the job goes on without them.
    fn open(&self, rank: Rank) -> Result<Vec<Self::Module>, Error>;
}

/// Any [`Component`], for [`Config::resolve_with`](crate::Config::resolve_with).
pub struct Plugin(Box<dyn DynComponent>);

impl Plugin {
    /// Wraps a component.
    pub fn new(component: impl Component) -> Self {
        Self(Box::new(component))
    }

    pub(crate) fn listing(&self) -> (&'static str, &'static str) {
        self.0.listing()
    }

    pub(crate) fn resolve(mut self, registry: &mut Registry) -> Arc<dyn DynComponent> {
        let (name, _) = self.listing();
        self.0.resolve(&mut registry.scope("btl", name));
        self.0.into()
    }
}

pub(crate) trait DynComponent: Send + Sync {
    fn listing(&self) -> (&'static str, &'static str);
    fn resolve(&mut self, scope: &mut Scope<'_>);
    fn open(&self, rank: Rank) -> Result<Vec<Module>, Error>;
}

impl fmt::Debug for dyn DynComponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.listing().0)
    }
}

impl<C: Component> DynComponent for C {
    fn listing(&self) -> (&'static str, &'static str) {
        (self.name(), self.description())
    }

    fn resolve(&mut self, scope: &mut Scope<'_>) {
        Component::resolve(self, scope);
    }

    fn open(&self, rank: Rank) -> Result<Vec<Module>, Error> {
        let modules = Component::open(self, rank)?;
        if let Some(stray) =
            modules.iter().find(|module| module.properties().component != self.name())
        {
            let cause =
                format!("it opened a module that calls itself {}", stray.properties().component);
            return Err(Error::Setup { component: self.name(), cause });
        }
        Ok(modules.into_iter().map(|module| Module::Outside(Outside::new(module, rank))).collect())
    }
}
