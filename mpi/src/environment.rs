//! Starting and ending MPI.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ironrail_core::{CommId, Components, Config, OnBadSettings, Runtime, describe_counter};
use ironrail_mca::{Parameter, Registry, Settings};
use ironrail_rte::Rte;

use crate::{Communicator, Error, Result};

/// Joins the job that started this process, with the parameters of its environment and files.
pub fn init() -> Result<Mpi> {
    Mpi::builder().init()
}

/// Joins the job and runs `program`. If that fails, the error is returned at once, without waiting
/// for the other ranks; when the process then exits, the launcher ends them.
pub fn run<T, E: From<Error>>(program: impl FnOnce(&Mpi) -> Result<T, E>) -> Result<T, E> {
    Mpi::builder().run(program)
}

/// Start-up with parameters, components or a launcher of the program's own. A panic in those, once
/// messages move, ends the process: buffers may be in flight.
///
/// ```
/// let mpi = ironrail::Mpi::builder().isolated().set("btl", "self").init()?;
/// assert_eq!(mpi.parameter("btl"), Some("self"));
/// # Ok::<(), ironrail::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    parameters: Vec<(String, String)>,
    is_isolated: bool,
    rte: Option<Arc<dyn Rte>>,
    components: Components,
    on_bad_settings: OnBadSettings,
}

impl Builder {
    /// Sets a parameter, above `--mca`, the environment and every file but the override file.
    pub fn set(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.parameters.push((name.to_owned(), value.to_string()));
        self
    }

    /// Takes no parameter from the launcher, the environment or any file.
    pub fn isolated(self) -> Self {
        Self { is_isolated: true, ..self }
    }

    /// Joins this job instead of the launcher's. A process can be in any number of such jobs at once.
    pub fn rte(self, rte: Arc<dyn Rte>) -> Self {
        Self { rte: Some(rte), ..self }
    }

    /// Adds a transport, which competes with the built-in ones by exclusivity.
    pub fn transport(mut self, component: impl ironrail_btl::Component) -> Self {
        self.components.btl.push(ironrail_btl::Plugin::new(component));
        self
    }

    /// Adds a source of collectives, which competes with the built-in ones by priority.
    pub fn collectives(mut self, component: impl ironrail_coll::Component) -> Self {
        self.components.coll.push(Box::new(component));
        self
    }

    /// Adds a point-to-point component, which competes with the built-in ones by priority.
    pub fn point_to_point(mut self, component: impl ironrail_pml::Component) -> Self {
        self.components.pml.push(Box::new(component));
        self
    }

    /// Adds a one-sided component, which competes with the built-in ones by priority.
    pub fn one_sided(mut self, component: impl ironrail_osc::Component) -> Self {
        self.components.osc.push(Box::new(component));
        self
    }

    /// Adds a kind of storage for files, which competes with the built-in one by priority.
    pub fn storage(mut self, component: impl ironrail_io::Component) -> Self {
        self.components.io.push(Box::new(component));
        self
    }

    /// Promises that the process exits if [`init`](Self::init) fails. Only rank 0 then returns from it
    /// with settings that all ranks refuse. Unstable.
    #[doc(hidden)]
    pub fn exits_on_error(self) -> Self {
        Self { on_bad_settings: OnBadSettings::EndsJob, ..self }
    }

    /// Like [`run`], with these options.
    pub fn run<T, E: From<Error>>(
        self,
        program: impl FnOnce(&Mpi) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut mpi = self.init()?;
        let value =
            program(&mpi).inspect_err(|_| mpi.runtime.take().map_or((), Runtime::abandon))?;
        mpi.finalize()?;
        Ok(value)
    }

    /// Joins the job. It returns when every rank has called it.
    pub fn init(self) -> Result<Mpi> {
        let mut settings = match self.is_isolated {
            true => Settings::new(),
            false => Settings::from_environment().map_err(Error::other)?,
        };
        for (name, value) in &self.parameters {
            settings.set(name, value);
        }
        let mut registry = Registry::new(settings);
        let config = Config::resolve_with(&mut registry, self.components);
        let registry = Arc::new(registry);
        let runtime =
            Some(Runtime::start_with(registry.clone(), config, self.rte, self.on_bad_settings)?);
        Ok(Mpi { runtime, registry })
    }
}

/// This rank's part in a job. Any number of threads may use it at once.
///
/// Dropping it finalizes, unless the thread is panicking: the launcher then ends the job.
/// Finalizing waits for every rank, so an early return with `?` waits for ever if the others are
/// waiting for this one. [`run`] has no such trap.
pub struct Mpi {
    runtime: Option<Runtime>,
    registry: Arc<Registry>,
}

impl Mpi {
    /// Options for start-up.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the runtime is taken only at the end")
    }

    /// All ranks of the job.
    pub fn world(&self) -> Communicator<'_> {
        Communicator::new(self.runtime(), CommId::WORLD)
    }

    /// This rank alone.
    pub fn self_comm(&self) -> Communicator<'_> {
        Communicator::new(self.runtime(), CommId::SELF)
    }

    /// Every parameter, with its value, source and help.
    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.registry.parameters()
    }

    /// The value of a parameter, such as `btl_sm_eager_limit`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters()
            .find(|parameter| parameter.name == name)
            .map(|parameter| &*parameter.value)
    }

    /// This rank's counters by name, such as `pml_eager_messages`.
    pub fn counters(&self) -> BTreeMap<String, u64> {
        let counters = self.runtime().counters().into_iter().enumerate();
        counters.map(|(index, count)| (describe_counter(index).0, count)).collect()
    }

    /// Lets [buffered](crate::Mode::Buffered) sends hold copies of up to `bytes` in all.
    pub fn attach_buffer(&self, bytes: usize) -> Result<()> {
        self.runtime().attach_buffer(ironrail_core::BufferOwner::Process, 0, bytes)
    }

    /// Waits until no buffered send holds a copy, and takes their space away.
    pub fn detach_buffer(&self) {
        self.runtime().detach_buffer(ironrail_core::BufferOwner::Process);
    }

    /// Waits for every rank, and leaves the job. Unlike a drop, it reports errors.
    pub fn finalize(mut self) -> Result<()> {
        self.runtime.take().map_or(Ok(()), Runtime::finalize)
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        match self.runtime.take() {
            Some(runtime) if std::thread::panicking() => runtime.abandon(),
            // The launcher reports a rank that ends without having finalized.
            runtime => drop(runtime.map(Runtime::finalize)),
        }
    }
}
