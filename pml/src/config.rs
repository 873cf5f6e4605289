//! The parameters of the `pml` framework.

use std::fmt;
use std::sync::Arc;

use ironrail_mca::Registry;
use ironrail_rte::JobId;

use crate::Component;
use crate::cm::CmComponent;

/// The settings of the point-to-point layer. Protocol sizes belong to the transports.
#[derive(Clone, Debug)]
pub struct Config {
    /// Those that may be used, by falling priority.
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) eager_budget: usize,
    pub(crate) unexpected_budget: usize,
    pub(crate) job: JobId,
    pub(crate) local_rank: Option<u32>,
}

#[derive(Clone)]
pub(crate) enum Candidate {
    /// Its module is not boxed, so that small messages inline through it.
    Ob1 {
        /// `None` unless the user has said.
        times_protocols: Option<bool>,
    },
    Other(Arc<dyn Component>),
}

impl Candidate {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Ob1 { .. } => "ob1",
            Self::Other(component) => component.name(),
        }
    }
}

impl fmt::Debug for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Config {
    /// Declares the framework's parameters and reads their values. Resolve those of `btl` first,
    /// since `cm` follows `btl_eager_limit`.
    pub fn resolve(registry: &mut Registry) -> Self {
        Self::resolve_with(registry, Vec::new())
    }

    /// The same with more components.
    pub fn resolve_with(registry: &mut Registry, outside: Vec<Box<dyn Component>>) -> Self {
        let cm: Box<dyn Component> = Box::new(CmComponent::new(registry));
        let mut known = Vec::new();
        for mut component in [cm].into_iter().chain(outside) {
            let name = component.name();
            component.resolve(&mut registry.scope("pml", name));
            let (what, priority) = (component.description(), component.priority());
            known.push((name, what, priority, Candidate::Other(component.into())));
        }
        let mut scope = registry.scope("pml", "ob1");
        let times_protocols = scope.flag("time_protocols", true).level(5).help("Time the two ways of moving a long message on one host, and use the faster (0: always use cross-memory attach, as ranks that share CPUs do unless this is set)").get_set();
        let mut budget = |name, help| scope.size(name, 128 << 20).level(4).help(help).get();
        let eager_budget = budget(
            "eager_budget",
            "Memory, in bytes, for copies of short messages that cannot leave yet; past it, sends wait. It applies to cm too",
        );
        let unexpected_budget = budget(
            "unexpected_budget",
            "Memory, in bytes, for messages that arrive before their receive; past it, their senders are paused. It applies to cm too",
        );
        let ob1 = Candidate::Ob1 { times_protocols };
        known.insert(1, ("ob1", "Matching in software, over the BTLs", 20, ob1));
        Self {
            candidates: registry.select("pml", known),
            eager_budget,
            unexpected_budget,
            job: JobId(0),
            local_rank: None,
        }
    }

    /// Gives this rank's number among the job's ranks on its host, which take the host's adapters in turn.
    pub fn set_local_rank(&mut self, number: u32) {
        self.local_rank = Some(number);
    }

    /// Names the job, which some fabrics keep apart from others by a key.
    pub fn set_job(&mut self, job: JobId) {
        self.job = job;
    }

    /// Leaves only `ob1`, if that is allowed, since it alone goes on after a peer has failed.
    pub fn expect_deaths(&mut self) {
        let is_ob1 = |candidate: &Candidate| matches!(candidate, Candidate::Ob1 { .. });
        if self.candidates.iter().any(is_ob1) {
            self.candidates.retain(is_ob1);
        }
    }

    /// Stops `ob1` from timing its protocols, unless a parameter says otherwise. Where ranks share CPUs the
    /// times are mostly other ranks', and the protocol that copies least is the best.
    pub fn expect_shared_cpus(&mut self) {
        for candidate in &mut self.candidates {
            if let Candidate::Ob1 { times_protocols } = candidate {
                times_protocols.get_or_insert(false);
            }
        }
    }
}
