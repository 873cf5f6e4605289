//! The variables that make a program run on Ironrail, although it was built for another MPI library.
//!
//! Each foreign ABI has a folder whose libraries have the names of the originals. It is enough to have that folder on
//! `LD_LIBRARY_PATH`, which harms no other program. Only against a `DT_RPATH` must the libraries be preloaded.

pub(crate) mod detection;
pub(crate) mod env;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use ironrail_mca::launch::Variables;

/// The variable that carries `--abi` to every host.
pub(crate) const CHOICE: &str = "IRONRAIL_RUN_ABI";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Abi {
    /// That of MPICH, MVAPICH, Intel MPI and Cray MPICH
    Mpich,
    /// That of Open MPI 3, 4 and 5
    Openmpi,
    /// That of MPI 5.0
    Standard,
    /// Leave the program with the library that it finds by itself
    None,
}

impl Abi {
    const FOREIGN: [Self; 2] = [Self::Mpich, Self::Openmpi];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The names under which programs ask for its C library. The first is the usual one.
    fn libraries(self) -> &'static [&'static str] {
        match self {
            Self::Mpich => &["libmpi.so.12", "libmpich.so.12"],
            Self::Openmpi => &["libmpi.so.40"],
            Self::Standard => &["libmpi_abi.so.1"],
            Self::None => &[],
        }
    }
}

/// What `--abi` has said for a program with these variables.
pub(crate) fn chosen(variables: &Variables) -> Option<Abi> {
    Abi::from_str(variables.get(OsStr::new(CHOICE))?.to_str()?, false).ok()
}

/// Paths to put at the front of a variable that is a list.
pub(crate) type Addition = (&'static str, Vec<PathBuf>);

/// An installation's libraries.
pub(crate) struct Libraries {
    /// `PREFIX/lib`.
    home: PathBuf,
}

impl Libraries {
    /// `None` if this program is not installed.
    pub(crate) fn installed() -> Option<Self> {
        ironrail_mca::install_prefix().map(|prefix| Self { home: prefix.join("lib") })
    }

    fn folder(&self, abi: Abi) -> PathBuf {
        match abi {
            Abi::Standard | Abi::None => self.home.clone(),
            _ => self.home.join("ironrail").join(abi.name()),
        }
    }

    /// For a program that may turn out to need either foreign ABI, or none.
    fn for_any(&self) -> Vec<Addition> {
        let folders =
            Abi::FOREIGN.map(|abi| self.folder(abi)).into_iter().filter(|folder| folder.is_dir());
        // mpi4py's wheel would try the libraries beside its interpreter first.
        let for_python = Abi::FOREIGN.map(|abi| self.folder(abi).join(abi.libraries()[0]));
        vec![
            ("LD_LIBRARY_PATH", folders.collect()),
            (
                "MPI4PY_LIBMPI",
                for_python.into_iter().filter(|file| file.exists()).take(1).collect(),
            ),
        ]
    }

    /// For a program of one ABI.
    fn for_one(&self, abi: Abi, preloads: bool) -> Result<Vec<Addition>, String> {
        let Some(name) = abi.libraries().first() else {
            return Ok(Vec::new());
        };
        let (folder, abi_name) = (self.folder(abi), abi.name());
        let mut files = vec![folder.join(name)];
        if !files[0].exists() {
            return Err(format!(
                "{} is missing; install Ironrail with {abi_name} in ABIS",
                files[0].display()
            ));
        }
        let separators: &[u8] = if preloads { b": " } else { b":;" };
        if folder.as_os_str().as_bytes().iter().any(|byte| separators.contains(byte)) {
            return Err(format!(
                "the dynamic linker cannot load the libraries for --abi {abi_name} from {folder:?}; \
                 move Ironrail to a path without spaces, colons and semicolons"
            ));
        }
        if abi != Abi::Standard {
            let others =
                fs::read_dir(&folder).into_iter().flatten().flatten().map(|file| file.path());
            files.extend(others.filter(|file| !file.ends_with(name)));
            files[1..].sort();
        }
        files.retain(|_| preloads);
        Ok(vec![("LD_LIBRARY_PATH", vec![folder]), ("LD_PRELOAD", files)])
    }

    /// A list's new value. What an outer job has added for a foreign ABI is dropped.
    fn merge(&self, (name, paths): &Addition, old: &OsStr) -> OsString {
        let is_separator = |&byte: &u8| byte == b':' || byte == b' ' && *name == "LD_PRELOAD";
        let old = old.as_bytes().split(is_separator).filter(|_| !old.is_empty());
        let old = old.map(|path| Path::new(OsStr::from_bytes(path))).filter(|&path| {
            !path.starts_with(self.home.join("ironrail")) && !paths.iter().any(|new| new == path)
        });
        let new = paths.iter().map(PathBuf::as_path);
        // A profiler that the user preloads must stay ahead of the library.
        let all: Vec<_> = match *name {
            "LD_PRELOAD" => old.chain(new).map(Path::as_os_str).collect(),
            _ => new.chain(old).map(Path::as_os_str).collect(),
        };
        all.join(":".as_ref())
    }
}
