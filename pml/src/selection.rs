//! Opens the component of highest priority that suits a job.

use ironrail_btl::{Spread, Transports};
use ironrail_mca::Registry;
use ironrail_rte::Rank;

use crate::base::Budgets;
use crate::component::settings_of;
use crate::config::Candidate;
use crate::dispatch::AnyModule;
use crate::ob1::Ob1;
use crate::{Config, Description, Error, Job, Refusal};

/// The module that a rank will use.
pub struct Selection {
    name: &'static str,
    pub(crate) module: AnyModule,
    pub(crate) budgets: Budgets,
    description: Description,
    passed_over: Vec<(&'static str, String)>,
}

/// What a [`Pml`](crate::Pml) gets its module from: a [`Selection`], or else a [`Config`], which
/// chooses among the components that need only the transports' address.
pub trait Select {
    /// The selection for a rank of a job of `size`.
    fn select(self, rank: Rank, size: u32) -> Result<Selection, Error>;
}

impl Select for Selection {
    fn select(self, _: Rank, _: u32) -> Result<Self, Error> {
        Ok(self)
    }
}

impl Select for &Config {
    fn select(self, rank: Rank, size: u32) -> Result<Selection, Error> {
        Selection::first_to_open(self, rank, size, None)
    }
}

impl Selection {
    /// Chooses for a rank that has yet to give its address to anyone. It must
    /// [`advertise`](Self::advertise) the module's first.
    pub fn new(config: &Config, rank: Rank, size: u32, spread: Spread) -> Result<Self, Error> {
        Self::first_to_open(config, rank, size, Some(spread))
    }

    fn first_to_open(
        config: &Config,
        rank: Rank,
        size: u32,
        spread: Option<Spread>,
    ) -> Result<Self, Error> {
        let job = Job {
            id: config.job,
            rank,
            local_rank: config.local_rank.unwrap_or(rank.0),
            size,
            spread,
            is_only_choice: config.candidates.len() == 1,
        };
        let mut candidates: Vec<_> = config.candidates.iter().collect();
        candidates.sort_by_key(|next| !matches!(next, Candidate::Other(it) if it.is_forced()));
        let mut passed_over = Vec::new();
        for candidate in candidates {
            let (name, opened) = match candidate {
                &Candidate::Ob1 { times_protocols } => {
                    ("ob1", Ok(AnyModule::Ob1(Ob1::new(times_protocols.unwrap_or(true)))))
                }
                Candidate::Other(component) => {
                    (component.name(), component.open(job).map(AnyModule::Other))
                }
            };
            match opened {
                Ok(module) => {
                    let budgets = Budgets::new(config.eager_budget, config.unexpected_budget);
                    let description = module.describe();
                    return Ok(Self { name, module, budgets, description, passed_over });
                }
                Err(Refusal::Unavailable(why)) => passed_over.push((name, why)),
                Err(Refusal::Failed(why)) => return Err(Error::Component(why)),
            }
        }
        Err(Error::NoComponent)
    }

    /// The component's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What its module says of itself.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Adds the module's address, if it has one, to that of the transports.
    pub fn advertise(&self, transports: &mut Transports) {
        if let Some(address) = &self.description.address {
            transports.advertise(self.name, address);
        }
    }

    /// What all ranks must agree on, in words.
    pub fn label(&self) -> String {
        format!("pml {} {}", self.name, self.description.settings).trim_end().into()
    }

    /// The components that were tried before it, and why each did not open.
    pub fn passed_over(&self) -> &[(&'static str, String)] {
        &self.passed_over
    }

    /// A sentence for each kind of setting that the user has made and this choice leaves idle.
    pub fn notes(&self, registry: &Registry) -> Vec<String> {
        let mut notes = self.module.notes(registry);
        for (name, _) in registry.ranking("pml").into_iter().filter(|other| other.0 != self.name) {
            let (set, why) =
                (settings_of(registry, name), self.passed_over.iter().find(|it| it.0 == name));
            let why = why.map_or(String::new(), |(_, why)| format!(" ({why})"));
            if !set.is_empty() {
                notes.push(format!(
                    "pml {name} is not in use{why}, so these have no effect: {}",
                    set.join(", ")
                ));
            }
        }
        notes
    }
}
