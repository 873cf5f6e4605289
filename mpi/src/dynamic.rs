//! Starting other jobs, and joining those that were started apart.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;

use ironrail_core::{Child, Info, Runtime};

use crate::{Communicator, Error, ErrorClass, Mpi, OwnedCommunicator, Result};

/// A program to [spawn](Communicator::spawn).
#[derive(Clone, Debug)]
#[must_use]
pub struct Program(Result<Child>);

impl Program {
    /// So many ranks of a program, which is looked for on `PATH` and then in the current directory.
    pub fn new(program: impl AsRef<OsStr>, ranks: u32) -> Self {
        Self(Ok(Child {
            command: vec![program.as_ref().into()],
            count: ranks,
            hints: Info::default(),
        }))
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        if let Ok(child) = &mut self.0 {
            child.command.extend(arguments.into_iter().map(|word| word.as_ref().into()));
        }
        self
    }

    fn hint(self, key: &std::ffi::CStr, value: &OsStr) -> Self {
        Self(self.0.and_then(|mut child| {
            let value = CString::new(value.as_bytes());
            child.hints.set(key, &value.map_err(|error| Error::new(ErrorClass::Arg, error))?);
            Ok(child)
        }))
    }

    /// Runs it on these hosts, written as for the launcher's `--host`. Otherwise it takes the job's free slots.
    pub fn hosts(self, hosts: &str) -> Self {
        self.hint(c"host", hosts.as_ref())
    }

    /// Runs it on the hosts of a hostfile.
    pub fn hostfile(self, path: impl AsRef<OsStr>) -> Self {
        self.hint(c"hostfile", path.as_ref())
    }

    /// Starts it in a directory. Otherwise it starts in this rank's.
    pub fn directory(self, path: impl AsRef<OsStr>) -> Self {
        self.hint(c"wdir", path.as_ref())
    }
}

/// A place at which other jobs can [connect](Communicator::connect_to) to this one. Dropping it closes it.
pub struct Port<'mpi> {
    runtime: &'mpi Runtime,
    name: String,
    services: Vec<String>,
}

impl Port<'_> {
    /// What a job needs in order to connect. It holds a secret.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Lets this user's other jobs [look the name up](Mpi::look_up), for as long as the port is open.
    pub fn publish(&mut self, service: &str) -> Result<()> {
        self.runtime.publish_name(service.as_bytes(), self.name.as_bytes())?;
        self.services.push(service.into());
        Ok(())
    }
}

impl Drop for Port<'_> {
    fn drop(&mut self) {
        // A name that cannot be withdrawn leads to a closed port.
        self.services.iter().for_each(|name| _ = self.runtime.unpublish_name(name.as_bytes()));
        let _ = self.runtime.close_port(&self.name);
    }
}

impl Mpi {
    /// The intercommunicator to the ranks that have spawned this job, if any have. Only the first call gives it.
    pub fn parent(&self) -> Option<OwnedCommunicator<'_>> {
        self.runtime().take_parent_comm().map(|id| self.world().own(id))
    }

    /// How many processes can usefully run in all: the slots of the job's hosts.
    pub fn universe_size(&self) -> u32 {
        self.runtime().universe_size()
    }

    /// Opens a port.
    pub fn open_port(&self) -> Result<Port<'_>> {
        Ok(Port {
            runtime: self.runtime(),
            name: self.runtime().open_port(usize::MAX)?,
            services: Vec::new(),
        })
    }

    /// The name of the port that is [published](Port::publish) as `service`.
    pub fn look_up(&self, service: &str) -> Result<String> {
        self.runtime()
            .look_up_name(service.as_bytes())
            .map(|name| String::from_utf8_lossy(&name).into())
    }
}

/// All ranks call each of these, and get an intercommunicator. Only the arguments of rank 0 count.
impl<'mpi> Communicator<'mpi> {
    /// Starts the programs as one new job, which finds this group as its [`parent`](Mpi::parent).
    pub fn spawn(
        &self,
        programs: impl IntoIterator<Item = Program>,
    ) -> Result<OwnedCommunicator<'mpi>> {
        let children = programs.into_iter().map(|program| program.0).collect();
        self.runtime.spawn(children, 0, self.id).comm.map(|id| self.own(id))
    }

    /// Waits for a group to connect to a port that rank 0 has opened. The others may give `None`.
    pub fn accept<'a>(
        &self,
        port: impl Into<Option<&'a Port<'a>>>,
    ) -> Result<OwnedCommunicator<'mpi>> {
        let name = port.into().map_or("", Port::name);
        self.runtime.accept(Ok(name), &Info::default(), 0, self.id).map(|id| self.own(id))
    }

    /// Connects to the port of a name, and waits until that accepts.
    pub fn connect_to(&self, port: &str) -> Result<OwnedCommunicator<'mpi>> {
        self.runtime.connect_to(Ok(port), &Info::default(), 0, self.id).map(|id| self.own(id))
    }
}
