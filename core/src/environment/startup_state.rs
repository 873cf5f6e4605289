//! How far a rank has come in [joining](super::startup) its job.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_mca::Registry;
use ironrail_rte::Rank;

use super::job_settings::JobSettings;
use super::node_map::NodeMap;
use crate::Config;

/// What a runtime needs in order to join its job, and how far it has come.
pub(crate) struct Startup {
    pub(super) registry: Arc<Registry>,
    pub(crate) config: Config,
    pub(crate) nodes: Arc<NodeMap>,
    /// Never held while waiting for another rank.
    progress: Mutex<Progress>,
    /// Held by the thread that meets the whole job.
    pub(super) joining_all: Mutex<()>,
    pub(super) has_joined_all: AtomicBool,
}

#[derive(Default)]
pub(super) struct Progress {
    /// An earlier runtime of this process has left the job, and this one has not come back to it.
    pub(super) is_outside: bool,
    pub(super) has_put_locality: bool,
    /// Set once the transports are open.
    pub(super) settings: Option<JobSettings>,
    /// What the transports were opened with.
    pub(super) transports: Option<ironrail_btl::Config>,
    /// Peers that are known to have opened early.
    pub(super) found: HashSet<Rank>,
    /// The groups of the communicators that were made with them, each in ascending order.
    pub(super) groups: BTreeSet<Vec<Rank>>,
}

impl Startup {
    pub(crate) fn new(
        registry: Arc<Registry>,
        config: Config,
        nodes: Arc<NodeMap>,
        is_outside: bool,
    ) -> Self {
        let progress = Mutex::new(Progress { is_outside, ..Progress::default() });
        Self {
            registry,
            config,
            nodes,
            progress,
            joining_all: Mutex::default(),
            has_joined_all: false.into(),
        }
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_outside(&self) -> bool {
        self.progress().is_outside
    }

    /// The groups that this rank has met, unless it has met the whole job.
    pub(crate) fn groups(&self) -> Option<BTreeSet<Vec<Rank>>> {
        (!self.has_joined_all.load(Acquire)).then(|| self.progress().groups.clone())
    }

    pub(super) fn is_open(&self) -> bool {
        self.progress().settings.is_some()
    }
}
