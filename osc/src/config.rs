//! The parameters of the `osc` framework.

use std::fmt;
use std::sync::Arc;

use ironrail_mca::Registry;

use crate::Component;

/// The settings of the one-sided layer.
#[derive(Clone, Debug)]
pub struct Config {
    /// Those that may be used, by falling priority.
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) max_attach: usize,
    pub(crate) zero_copy_min: usize,
    pub(crate) sm_is_reachable: bool,
    pub(crate) lost_peers_are_dead: bool,
}

#[derive(Clone)]
pub(crate) enum Candidate {
    Sm,
    Rdma,
    Outside(Arc<dyn Component>),
}

impl fmt::Debug for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sm => "sm",
            Self::Rdma => "rdma",
            Self::Outside(component) => component.name(),
        })
    }
}

impl Config {
    /// Declares the framework's parameters and reads their values.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Vec::new())
    }

    /// The same with more components.
    pub fn resolve_with(registry: &mut Registry, outside: Vec<Box<dyn Component>>) -> Self {
        let mut known = vec![
            (
                "sm",
                "Loads, stores, CPU atomics and cross-memory attach, between ranks of one node",
                100,
                Candidate::Sm,
            ),
            ("rdma", "The put, get and atomics of the BTLs", 50, Candidate::Rdma),
        ];
        for mut component in outside {
            component.resolve(&mut registry.scope("osc", component.name()));
            let (name, what, priority) =
                (component.name(), component.description(), component.priority());
            known.push((name, what, priority, Candidate::Outside(component.into())));
        }
        let candidates = registry.select("osc", known);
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
            candidates,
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
            lost_peers_are_dead: false,
        }
    }

    /// Keeps all but shared windows off shared memory, as when the `sm` transport is left out.
    pub fn avoid_shared_memory(&mut self) {
        self.sm_is_reachable = false;
    }

    /// For a job that goes on after deaths, where a lost peer never releases its locks.
    pub fn expect_deaths(&mut self) {
        self.lost_peers_are_dead = true;
    }
}
