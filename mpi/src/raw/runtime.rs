//! Joining a job, and leaving it.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use ironrail_btl::Transports;
use ironrail_mca::{Registry, Settings};
use ironrail_osc::Osc;
use ironrail_pml::Pml;
use ironrail_rte::{Rank, Rte};

use super::attributes::Attributes;
use super::comms::Comms;
use super::derivation::TypeNotes;
use super::diagnosis::{Awaited, Doing};
use super::{CommId, Config, report, survey};
use crate::engine::{Background, Inquiries, Shared};
use crate::{Error, Result};

/// The key under which each rank publishes its transports' address.
const ADDRESS: &str = "btl";

/// One rank of a running job.
pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    pub(super) attributes: Mutex<Attributes>,
    pub(super) type_notes: Mutex<TypeNotes>,
    threads: (Option<Background>, Option<Inquiries>),
    rte: Arc<dyn Rte>,
    reports: bool,
}

impl Runtime {
    /// Joins a job: the one that `rte` stands for, or else the one that started this process.
    pub fn start(settings: Settings, rte: Option<Arc<dyn Rte>>) -> Result<Self> {
        let mut registry = Registry::new(settings);
        let mut config = Config::resolve(&mut registry);
        registry.check().map_err(Error::other)?;
        let rte = rte.map_or_else(|| config.rte.open(), Ok).map_err(Error::other)?;
        let (rank, size) = (rte.rank(), rte.size());
        if rank == Rank(0) && std::env::var_os(ironrail_mca::launch::CHECKED).is_none() {
            for warning in registry.warnings() {
                let _ = writeln!(io::stderr(), "ironrail: warning: {warning}");
            }
        }

        let (spread, nodes) =
            survey::survey(&*rte, &config.btl.locality()).map_err(Error::other)?;
        let nodes = Arc::new(nodes);
        let placement = nodes.clone();
        config.coll.set_nodes(Arc::new(move |rank| placement.of(rank)));
        if !nodes.use_shared_memory {
            config.osc.avoid_shared_memory();
        }
        let comms = Comms::new(&config, rank, size)?;
        let transports = Transports::open_for(&config.btl, rank, spread).map_err(Error::other)?;
        if rank == Rank(0) {
            let _ =
                io::stderr().write_all(report::idle_settings(&registry, &transports).as_bytes());
        }
        rte.put(ADDRESS, &transports.address()).map_err(Error::other)?;
        let directory = rte.clone();
        let lookup = move |peer| directory.get(peer, ADDRESS).map_err(|error| error.to_string());
        let pml = Pml::new(&config.pml, transports, size, lookup)?;
        let no_thread =
            |error| Error::other(format_args!("cannot start the progress engine: {error}"));
        let shared = Arc::new(
            Shared::new(pml, Osc::new(config.osc), comms, nodes, rte.clone(), config.waiting)
                .map_err(no_thread)?,
        );
        rte.fence().map_err(Error::other)?;
        let threads = (
            Background::start(&shared).map_err(no_thread)?,
            Inquiries::start(&shared, &rte).map_err(no_thread)?,
        );
        Ok(Self {
            shared,
            attributes: Mutex::default(),
            type_notes: Mutex::default(),
            threads,
            rte,
            reports: config.report,
        })
    }

    /// This process's place in the job.
    pub fn rank(&self) -> Rank {
        self.rte.rank()
    }

    /// Which of the launcher's programs this process runs, if there is a launcher.
    pub fn program(&self) -> Option<u32> {
        self.rte.program()
    }

    /// Waits for every rank, and leaves the job. After an error the runtime is leaked, since peers
    /// may still be using memory that it owns.
    pub fn finalize(self) -> Result<()> {
        let flush = || {
            self.shared.wait(
                || Doing("MPI_Finalize", Awaited::Unknown),
                |engine| (engine.pml.is_flushed() && !engine.pml.has_mail()).then_some(()),
            )
        };
        self.shared.with(|engine| engine.finalizing = true);
        // Peers keep polling until we join the barrier, so this ends even if nobody receives.
        flush();
        if self.reports {
            let text = self.shared.with(|engine| report::text(&mut engine.pml));
            let _ = io::stderr().write_all(text.as_bytes());
        }
        let ended = self.barrier(CommId::WORLD).and_then(|()| {
            // A receive that was freed may have matched only now, and still need its sender.
            self.shared.with(|engine| {
                engine.pml.sweep();
                while engine.progress() {}
                engine.pml.cancel_receives();
            });
            flush();
            // After this one, no rank needs anything more from us.
            self.barrier(CommId::WORLD)?;
            flush();
            self.shared.with(|engine| engine.ending = true);
            self.rte.fence().map_err(Error::other)
        });
        if ended.is_err() {
            self.abandon();
            return ended;
        }
        let Self { shared, threads, rte, .. } = self;
        drop((threads, shared));
        rte.finalize().map_err(Error::other)
    }

    /// Stops working without waiting for anyone, and leaks what peers may still be using.
    pub fn abandon(self) {
        drop(self.threads);
        std::mem::forget(self.shared);
    }

    /// Ends the whole job with an exit status.
    pub fn abort(&self, status: i32) -> ! {
        self.rte.abort(status)
    }
}
