//! What a component of the `pml` framework is, before it has opened its [`Module`].

use ironrail_btl::Spread;
use ironrail_mca::{Registry, Scope};
use ironrail_rte::Rank;

use crate::Module;

/// A way to move messages. The `pml` parameter selects it by name, and of those that are left, the
/// one of highest priority that opens is used. All ranks must come to the same one.
pub trait Component: Send + Sync + 'static {
    /// Lower-case letters and digits that no other component has.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// The default of `pml_<name>_priority`. That of `cm` is 25, and of `ob1` 20.
    fn priority(&self) -> i64;

    /// Declares its parameters, and keeps their values. The scope puts `pml_<name>_` before each name.
    fn resolve(&mut self, _scope: &mut Scope<'_>) {}

    /// Whether its parameters ask for it, so that it is tried before any of higher priority.
    fn is_forced(&self) -> bool {
        false
    }

    /// Opens one rank's module.
    fn open(&self, job: Job) -> Result<Box<dyn Module>, Refusal>;
}

/// What a component is opened for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job {
    /// Its id, or 0 if the layer has [not been told](crate::Config::set_job).
    pub id: ironrail_rte::JobId,
    /// This rank.
    pub rank: Rank,
    /// Its number among the job's ranks on its host, or in the job if the layer has
    /// [not been told](crate::Config::set_local_rank).
    pub local_rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// How they are spread over hosts. `None` if their addresses have been exchanged already, so that
    /// the module cannot have [one of its own](crate::Description::address).
    pub spread: Option<Spread>,
    /// Whether the parameters leave no other component.
    pub is_only_choice: bool,
}

/// Why a component did not open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It does not suit this machine or job. The next component is tried.
    Unavailable(String),
    /// It should run but cannot, so start-up stops with this message.
    Failed(String),
}

/// The parameters of a component that the user has set, other than its priority.
pub(crate) fn settings_of<'a>(registry: &'a Registry, component: &str) -> Vec<&'a str> {
    let own =
        registry.parameters().filter(|set| set.framework == "pml" && set.component == component);
    let set = own.filter(|set| set.is_set_by_name()).map(|set| set.name.as_str());
    // The budgets have `ob1`'s name, as in Open MPI, and serve every component.
    set.filter(|name| !name.ends_with("_priority") && !name.ends_with("_budget")).collect()
}
