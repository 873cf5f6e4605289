//! The parameters of the `io` framework.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use ironrail_mca::Registry;

use crate::posix::Posix;
use crate::{Class, Component, Error, Hints, Result};

/// The settings of file I/O.
#[derive(Clone)]
pub struct Config {
    /// Those that may be used, by falling priority.
    components: Vec<Arc<dyn Component>>,
    hints: Hints,
    /// `None` leaves it to the kind of file system.
    pub(crate) sync_on_close: Option<bool>,
}

impl Config {
    /// Declares the framework's parameters and reads their values.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Vec::new())
    }

    /// The same with more components.
    pub fn resolve_with(registry: &mut Registry, outside: Vec<Box<dyn Component>>) -> Self {
        let mut known = Vec::new();
        for mut component in [Box::new(Posix) as Box<dyn Component>].into_iter().chain(outside) {
            component.resolve(&mut registry.scope("io", component.name()));
            let (name, what, priority) =
                (component.name(), component.description(), component.priority());
            known.push((name, what, priority, component.into()));
        }
        let components = registry.select("io", known);
        let mut scope = registry.scope("io", "");
        let sync_on_close = scope
            .choice("sync_on_close", None, &[("auto", None), ("true", Some(true)), ("false", Some(false))])
            .level(3)
            .help("Whether closing a file waits until its data is on the storage device; auto: unless the file is local")
            .get();
        Self { components, hints: Hints::resolve(&mut scope), sync_on_close }
    }

    /// The hints that the parameters give every file.
    pub fn hints(&self) -> Hints {
        self.hints.clone()
    }

    pub(crate) fn component(&self, name: &Path) -> Result<&Arc<dyn Component>> {
        self.components.iter().find(|component| component.accepts(name)).ok_or_else(|| {
            let cause = "no io component is left for it; allow posix in the io parameter";
            Error::new(Class::UNSUPPORTED_OPERATION, cause)
        })
    }

    /// Deletes a file.
    pub fn delete(&self, name: &Path) -> Result<()> {
        let deleted = self.component(name).and_then(|component| Ok(component.delete(name)?));
        deleted.map_err(|error| error.during("delete", name))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.components.iter().map(|component| component.name()).collect();
        f.debug_struct("Config").field("components", &names).finish_non_exhaustive()
    }
}
