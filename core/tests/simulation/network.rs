//! Starts ranks on a simulated network.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use ironrail_btl::sim::{Network, Simulated};
use ironrail_btl::{Component, Error, Plugin, Properties};
use ironrail_core::{Components, Config, OnBadSettings, Runtime};
use ironrail_mca::{Registry, Scope, Settings};
use ironrail_rte::{Rank, Rte};

struct Transport(Network, u8);

impl Component for Transport {
    type Module = Simulated;

    fn name(&self) -> &'static str {
        "sim"
    }

    fn description(&self) -> &'static str {
        "A simulated network"
    }

    fn resolve(&mut self, _: &mut Scope<'_>) {}

    fn open(&self, rank: Rank) -> Result<Vec<Simulated>, Error> {
        Ok(vec![self.0.module(rank, 0, Properties::new("sim")).in_job(self.1)])
    }
}

/// One rank of the job with a number.
pub(crate) fn start(network: &Network, job: u8, rte: Arc<dyn Rte>) -> Runtime {
    let mut settings = Settings::new();
    settings
        .set("btl", "sim")
        .set("pml", "ob1")
        .set("mpi_yield_when_idle", 1)
        .set("mpi_context_ids", 16);
    let (mut registry, mut components) = (Registry::new(settings), Components::default());
    components.btl.push(Plugin::new(Transport(network.clone(), job)));
    let config = Config::resolve_with(&mut registry, components);
    Runtime::start_with(Arc::new(registry), config, Some(rte), OnBadSettings::MayBeRetried).unwrap()
}

/// Runs each on a thread, and fails as soon as one panics, or after a minute.
pub(crate) fn run_all<F: FnOnce() + Send + 'static>(ranks: impl IntoIterator<Item = F>) {
    let (report, outcomes) = mpsc::channel();
    let spawn = |rank: F| {
        let report = report.clone();
        std::thread::spawn(move || {
            report.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(rank)).is_ok())
        })
    };
    for _ in 0..ranks.into_iter().map(spawn).count() {
        assert_eq!(outcomes.recv_timeout(Duration::from_secs(60)), Ok(true));
    }
}
