//! The `posix` component: any file that the operating system can open.
//!
//! | file system | a write of many short runs | consistency between hosts |
//! |---|---|---|
//! | local | stores into a [mapping](mapped) | not needed |
//! | NFS | sieved under a lock, if locks reach the other hosts | `O_DIRECT`, and a lock around every access unless locks are refused |
//! | any other | a call for each run; with `romio_ds_write=enable`, as on NFS | its own |

mod file_system;
mod locks;
mod lustre;
mod mapped;
mod open_file;
mod system;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use self::file_system::{FileSystem, split_prefix};
use self::open_file::OpenFile;
use crate::{AccessMode, Component, Hint, Hints, Module};

pub(crate) struct Posix;

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Gives the file, and whether it can be read. Writing short runs needs that even if the program only writes.
fn open(path: &Path, mode: AccessMode, hints: &Hints) -> io::Result<(fs::File, bool)> {
    let permissions = hints.get(Hint::FilePermissions).unwrap_or(0o666) as u32;
    let creates = mode.contains(AccessMode::CREATE);
    let is_made = creates && lustre::create_striped(path, permissions, hints)?;
    let mut options = OpenOptions::new();
    options.write(mode.writes()).create(creates).mode(permissions);
    options.create_new(creates && !is_made && mode.contains(AccessMode::EXCLUSIVE));
    match options.read(true).open(path) {
        Err(error)
            if error.kind() == io::ErrorKind::PermissionDenied
                && mode.contains(AccessMode::WRITE_ONLY) =>
        {
            Ok((options.read(false).open(path)?, false))
        }
        opened => Ok((opened?, true)),
    }
}

impl Component for Posix {
    fn name(&self) -> &'static str {
        "posix"
    }

    fn description(&self) -> &'static str {
        "Files of any mounted file system"
    }

    fn priority(&self) -> i64 {
        10
    }

    fn accepts(&self, _: &Path) -> bool {
        true
    }

    fn open(&self, name: &Path, mode: AccessMode, hints: &Hints) -> io::Result<Box<dyn Module>> {
        let (is_named_nfs, path) = split_prefix(name);
        let (file, is_readable) = match open(path, mode, hints) {
            // NFS remembers that a name was missing, until its folder is opened.
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && fs::File::open(folder_of(path)).is_ok() =>
            {
                open(path, mode, hints)
            }
            opened => opened,
        }?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        let system = FileSystem::of(rustix::fs::fstatfs(&file)?);
        Ok(Box::new(OpenFile::new(
            file,
            &metadata,
            (system, is_named_nfs),
            (is_readable, mode.writes()),
        )))
    }

    fn absolute(&self, name: &Path) -> PathBuf {
        std::path::absolute(split_prefix(name).1).unwrap_or_else(|_| name.into())
    }

    fn delete(&self, name: &Path) -> io::Result<()> {
        fs::remove_file(split_prefix(name).1)
    }
}
