//! Which ABI a rank's command needs, and the variables that follow from that.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::ValueEnum;
use ironrail_mca::launch::Variables;
use rustix::fs::{Access, access};

use super::{Abi, Addition, Libraries};

/// The platform's ABI fixes its path.
const DYNAMIC_LINKER: &str = match cfg!(target_arch = "aarch64") {
    true => "/lib/ld-linux-aarch64.so.1",
    false => "/lib64/ld-linux-x86-64.so.2",
};

/// How many executables of a command are examined. The program may follow wrappers, such as `numactl`.
const MOST_EXECUTABLES: usize = 8;

/// Open MPI does not speak our launcher's protocol, and would run each rank as a job of its own. With this setting it
/// stops instead, and prints the value as the name of a component that it lacks. Job scripts leave this framework alone.
pub(crate) const STOP_OPEN_MPI: (&str, &str) =
    ("OMPI_MCA_allocator", "this-is-not-Ironrail:run-mpiexec-with--abi=openmpi");

/// A command as a rank will run it.
pub(crate) struct Invocation<'a> {
    pub(crate) command: &'a [OsString],
    pub(crate) directory: &'a Path,
    /// What the rank has on top of this process's environment.
    pub(crate) variables: &'a Variables,
}

impl Invocation<'_> {
    fn variable(&self, name: &str) -> OsString {
        self.variables
            .get(OsStr::new(name))
            .cloned()
            .or_else(|| env::var_os(name))
            .unwrap_or_default()
    }

    pub(crate) fn find(&self, word: &OsStr) -> Option<PathBuf> {
        let path = self.variable("PATH");
        let folders = env::split_paths(&path).filter(|_| !word.as_bytes().contains(&b'/'));
        let mut places =
            folders.chain([PathBuf::new()]).map(|folder| self.directory.join(folder).join(word));
        places.find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
    }

    /// The executables that the command names, with each script's interpreter in its place.
    fn executables(&self) -> Vec<PathBuf> {
        let interpreters = |file: PathBuf| {
            let mut start = Vec::new();
            let _ = File::open(&file).and_then(|file| file.take(256).read_to_end(&mut start));
            match start
                .split(|&byte| byte == b'\n')
                .next()
                .and_then(|line| line.strip_prefix(b"#!"))
            {
                Some(line) => line
                    .split(u8::is_ascii_whitespace)
                    .filter_map(|word| self.find(OsStr::from_bytes(word)))
                    .collect(),
                None => vec![file],
            }
        };
        let named = self.command.iter().take(64).filter_map(|word| self.find(word));
        named.flat_map(interpreters).take(MOST_EXECUTABLES).collect()
    }

    /// The ABI that a program or its libraries are linked to, and whether it would load a library that is not ours.
    fn linked(&self, libraries: &Libraries, program: &Path) -> Option<(Abi, bool)> {
        let listing = Command::new(DYNAMIC_LINKER)
            .arg("--list")
            .arg(program.canonicalize().ok()?)
            .env("LD_TRACE_LOADED_OBJECTS", "1")
            .envs(self.apply(libraries, libraries.for_any()))
            .env_remove("LD_PRELOAD")
            .stdin(Stdio::null())
            .output()
            .ok()?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        let found: Vec<_> =
            listing.lines().filter_map(|line| line.trim().split_once(" => ")).collect();
        let is_needed = |abi: &&Abi| found.iter().any(|(name, _)| abi.libraries().contains(name));
        let abi = *Abi::value_variants().iter().find(is_needed)?;
        let folder = libraries.folder(abi);
        let is_foreign = |(name, path): &(&str, &str)| {
            name.starts_with("libmpi")
                && folder.join(name).exists()
                && !path.starts_with(&*folder.to_string_lossy())
        };
        Some((abi, found.iter().any(is_foreign)))
    }

    fn apply(&self, libraries: &Libraries, additions: Vec<Addition>) -> Variables {
        let merged =
            additions.iter().map(|new| (new.0, libraries.merge(new, &self.variable(new.0))));
        let changed = merged.filter(|(name, value)| {
            *value != self.variable(name) || self.variables.contains_key(OsStr::new(name))
        });
        changed.map(|(name, value)| (name.into(), value)).collect()
    }

    /// The variables to set, so that the command runs on this installation.
    pub(crate) fn redirection(&self) -> Result<Variables, String> {
        let chosen = super::chosen(self.variables);
        let Some(libraries) = Libraries::installed().filter(|_| chosen != Some(Abi::None)) else {
            return Ok(Variables::new());
        };
        let executables = self.executables();
        let linked = |program: &PathBuf| self.linked(&libraries, program);
        let needs =
            |program: &PathBuf| linked(program).or_else(|| Some((beside_python(program)?, true)));
        // A later executable may be only an argument.
        let found = match chosen {
            Some(abi) => executables
                .first()
                .and_then(linked)
                .filter(|first| first.0 != abi)
                .or(Some((abi, true))),
            None => executables.iter().find_map(needs),
        };
        let additions = match found {
            Some((Abi::Standard, _)) if chosen != Some(Abi::Standard) => Vec::new(),
            Some((abi, preloads)) => libraries.for_one(abi, preloads)?,
            None => libraries.for_any(),
        };
        let mut variables = self.apply(&libraries, additions);
        variables.insert(STOP_OPEN_MPI.0.into(), STOP_OPEN_MPI.1.into());
        Ok(variables)
    }
}

/// The ABI of the MPI library in a Python's environment. The modules that need it are loaded only later.
fn beside_python(program: &Path) -> Option<Abi> {
    program.file_name()?.as_bytes().starts_with(b"python").then_some(())?;
    let prefixes =
        [program.to_owned(), program.canonicalize().ok()?].map(|file| file.with_file_name(".."));
    let mut environments = prefixes.iter().filter(|prefix| {
        ["conda-meta", "pyvenv.cfg"].iter().any(|name| prefix.join(name).exists())
    });
    environments.find_map(|prefix| {
        Abi::FOREIGN.into_iter().find(|abi| prefix.join("lib").join(abi.libraries()[0]).exists())
    })
}
