//! The launcher of a process that was started without one, which it starts for its first spawn.

use std::ffi::{CStr, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, mem};

use crate::pmi1::Pmi1;
use crate::{Error, JobId, Rank};

const PROGRAM: &str = "ironrail";

pub(crate) struct Singleton {
    /// The parameter `rte_single_launcher`.
    program: String,
    /// Parameters, as for `--mca`, that the launcher must have although no file or variable may hold them.
    parameters: Vec<[String; 2]>,
    starting: Mutex<()>,
    pub(crate) launcher: OnceLock<Pmi1>,
}

impl Singleton {
    pub(crate) fn new(program: String, parameters: Vec<[String; 2]>) -> Self {
        Self { program, parameters, starting: Mutex::default(), launcher: OnceLock::new() }
    }

    /// The launcher, which takes this process for rank 0 of a job.
    pub(crate) fn start(&self, JobId(job): JobId) -> Result<&Pmi1, Error> {
        let _alone = self.starting.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(launcher) = self.launcher.get() {
            return Ok(launcher);
        }
        let program = if self.program.is_empty() { installed() } else { (&self.program).into() };
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::Spawn(format!(
                "cannot start the launcher {program:?}: {cause}; put it on PATH, or name it in rte_single_launcher"
            ))
        };
        let (ours, theirs) = UnixStream::pair()?;
        Command::new(&program)
            .args(["adopt", &job.to_string()])
            .args(self.parameters.iter().flatten())
            .stdin(OwnedFd::from(theirs))
            .spawn()
            .map_err(|error| refusal(&error))?;
        let launcher = Pmi1::greet(ours, Rank(0), 1, false).map_err(|error| refusal(&error))?;
        Ok(self.launcher.get_or_init(|| launcher))
    }
}

/// The `ironrail` that was installed or built with this code, or else the one on `PATH`. An `mpiexec` there may be
/// another library's.
fn installed() -> PathBuf {
    // SAFETY: all zeros is a valid `Dl_info`. The call fills it in, with a name that lives as long as this code.
    let library = unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        let is_found = libc::dladdr(installed as *const _, &mut found) != 0;
        (is_found && !found.dli_fname.is_null())
            .then(|| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes())))
    };
    let homes = library.and_then(|path| path.canonicalize().ok()).into_iter();
    let homes = homes.chain(env::current_exe().ok());
    let mut places = homes.flat_map(|home| {
        ["../bin", "../../../bin", ".", ".."]
            .map(|folder| home.with_file_name(folder).join(PROGRAM))
    });
    places.find(|path| path.is_file()).unwrap_or(PROGRAM.into())
}
