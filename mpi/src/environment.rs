//! Starting and ending MPI.

use std::fmt;
use std::sync::Arc;

use ironrail_mca::Settings;
use ironrail_rte::Rte;

use crate::raw::{CommId, Runtime};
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

/// Start-up with parameters set in code.
#[derive(Default)]
#[must_use]
pub struct Builder {
    parameters: Vec<(String, String)>,
    rte: Option<Arc<dyn Rte>>,
}

impl Builder {
    /// Sets a parameter, above `--mca`, the environment and every file but the override file.
    pub fn set(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.parameters.push((name.to_owned(), value.to_string()));
        self
    }

    /// Joins this job instead of the launcher's. Unstable.
    #[doc(hidden)]
    pub fn rte(mut self, rte: Arc<dyn Rte>) -> Self {
        self.rte = Some(rte);
        self
    }

    /// Like [`run`], with these parameters.
    pub fn run<T, E: From<Error>>(
        self,
        program: impl FnOnce(&Mpi) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut mpi = self.init()?;
        let value = program(&mpi).inspect_err(|_| mpi.0.take().map_or((), Runtime::abandon))?;
        mpi.finalize()?;
        Ok(value)
    }

    /// Joins the job. It returns when every rank has called it.
    pub fn init(self) -> Result<Mpi> {
        let mut settings = Settings::from_environment().map_err(Error::other)?;
        for (name, value) in &self.parameters {
            settings.set(name, value);
        }
        Runtime::start(settings, self.rte).map(|runtime| Mpi(Some(runtime)))
    }
}

/// This rank's part in a job. Any number of threads may use it at once.
///
/// Dropping it finalizes, unless the thread is panicking: the launcher then ends the job.
/// Finalizing waits for every rank, so an early return with `?` waits for ever if the others are
/// waiting for this one. [`run`] has no such trap.
pub struct Mpi(Option<Runtime>);

impl Mpi {
    /// Options for start-up.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is taken only at the end")
    }

    /// All ranks of the job.
    pub fn world(&self) -> Communicator<'_> {
        Communicator::new(self.runtime(), CommId::WORLD)
    }

    /// This rank alone.
    pub fn self_comm(&self) -> Communicator<'_> {
        Communicator::new(self.runtime(), CommId::SELF)
    }

    /// Lets [buffered](crate::Mode::Buffered) sends hold copies of up to `bytes` in all.
    pub fn attach_buffer(&self, bytes: usize) -> Result<()> {
        self.runtime().attach_buffer(crate::raw::BufferOwner::Process, 0, bytes)
    }

    /// Waits until no buffered send holds a copy, and takes their space away.
    pub fn detach_buffer(&self) {
        self.runtime().detach_buffer(crate::raw::BufferOwner::Process);
    }

    /// Waits for every rank, and leaves the job. Unlike a drop, it reports errors.
    pub fn finalize(mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), Runtime::finalize)
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        match self.0.take() {
            Some(runtime) if std::thread::panicking() => runtime.abandon(),
            // The launcher reports a rank that ends without having finalized.
            runtime => drop(runtime.map(Runtime::finalize)),
        }
    }
}
