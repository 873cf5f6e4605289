//! Published names.
//!
//! Ironrail's launcher keeps them for the jobs that it has started, on whichever host. For all others, each is a file
//! in a folder that only its user can read. Its publisher holds a lock on it, so a name ends with that process.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use crate::{Error, ErrorClass, Result, Runtime};

/// These keep a request within the launcher's longest line.
const LONGEST_SERVICE: usize = 512;
const LONGEST_PORT: usize = 1023;

/// A port's name, and its file unless another job has that.
pub(super) type Published = (Vec<u8>, Option<NameFile>);

/// A name's file, which is removed with this.
pub(super) struct NameFile {
    path: PathBuf,
    /// It holds the lock.
    file: File,
}

impl Drop for NameFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn open_for_lock(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// The user's folder, locked against other publishers and readers.
struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    fn open(directory: &str) -> io::Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let path = Path::new(directory).join(format!("ironrail-names-{user}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let found = fs::symlink_metadata(&path)?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!(
                "{} is not private to this user",
                path.display()
            )));
        }
        let lock = open_for_lock(&path.join("lock"))?;
        lock.lock().map(|()| Self { path, _lock: lock })
    }

    /// A name may hold any bytes, so its file has its FNV-1a hash.
    fn path_of(&self, service: &[u8]) -> PathBuf {
        let step = |hash: u128, &byte| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
        let hash = service.iter().fold(0x6c62272e07bb014262b821756295c58d, step);
        self.path.join(format!("{hash:032x}"))
    }

    /// The name's file with its lock, or else the port that a living process has published there.
    fn claim(&self, service: &[u8]) -> io::Result<Result<NameFile, Vec<u8>>> {
        let (path, mut port) = (self.path_of(service), Vec::new());
        let mut file = open_for_lock(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Ok(NameFile { path, file })),
            Err(TryLockError::WouldBlock) => file.read_to_end(&mut port).map(|_| Err(port)),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// `None` if the name is taken.
    fn publish(&self, service: &[u8], port: &[u8]) -> io::Result<Option<NameFile>> {
        let Ok(name) = self.claim(service)? else { return Ok(None) };
        name.file.set_len(0)?;
        (&name.file).write_all(port)?;
        name.file.sync_data().map(|()| Some(name))
    }
}

impl Runtime {
    fn published(&self) -> MutexGuard<'_, HashMap<Vec<u8>, Published>> {
        self.services.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn in_folder<T>(
        &self,
        class: ErrorClass,
        work: impl FnOnce(&Folder) -> io::Result<T>,
    ) -> Result<T> {
        let directory = &self.startup.config.name_directory;
        Folder::open(directory).and_then(|folder| work(&folder)).map_err(|error| {
            Error::new(
                class,
                format_args!("cannot keep names in {directory}: {error}; set mpi_name_directory"),
            )
        })
    }

    /// Publishes a port under a name, until that is unpublished or this process ends.
    pub fn publish_name(&self, service: &[u8], port: &[u8]) -> Result<()> {
        if service.len() > LONGEST_SERVICE || port.len() > LONGEST_PORT {
            let cause = format_args!(
                "a name has at most {LONGEST_SERVICE} bytes, and a port's {LONGEST_PORT}"
            );
            return Err(Error::new(ErrorClass::Arg, cause));
        }
        let mut published = self.published();
        let file = self.in_folder(ErrorClass::Service, |folder| folder.publish(service, port))?;
        let text = service.escape_ascii();
        let is_new = match self.rte.overseer().filter(|_| !published.contains_key(service)) {
            Some(overseer) => overseer.publish(service, port).map_err(Error::other)?,
            None => file.is_some(),
        };
        if !is_new {
            return Err(Error::new(
                ErrorClass::Service,
                format_args!("`{text}` is published already"),
            ));
        } else if file.is_none() {
            // Two runs of one program must not be in each other's way.
            ironrail_rte::warn(&format!(
                "another job has published `{text}`, so only jobs of this launcher find this one's port"
            ));
        }
        published.insert(service.into(), (port.into(), file));
        Ok(())
    }

    /// For a process that has only now started a launcher. If that has gone, its next call will say so.
    pub(super) fn hand_names_to_launcher(&self) {
        for (service, (port, _)) in self.published().iter() {
            let _ = self.rte.overseer().map(|overseer| overseer.publish(service, port));
        }
    }

    /// Withdraws a name that this process has published.
    pub fn unpublish_name(&self, service: &[u8]) -> Result<()> {
        let Some(file) = self.published().remove(service) else {
            let cause = format!("this process has not published `{}`", service.escape_ascii());
            return Err(Error::new(ErrorClass::Service, cause));
        };
        self.in_folder(ErrorClass::Service, |_| {
            drop(file);
            Ok(())
        })?;
        let withdrawn = self.rte.overseer().map(|overseer| overseer.unpublish(service));
        withdrawn.transpose().map(drop).map_err(Error::other)
    }

    /// The port that is published under a name.
    pub fn look_up_name(&self, service: &[u8]) -> Result<Vec<u8>> {
        let overseer = self.rte.overseer().filter(|_| service.len() <= LONGEST_SERVICE);
        let near = overseer.map(|overseer| overseer.look_up(service)).transpose();
        let port = match near.map_err(Error::other)?.flatten() {
            None => self.in_folder(ErrorClass::Name, |folder| Ok(folder.claim(service)?.err()))?,
            found => found,
        };
        port.ok_or_else(|| {
            Error::new(
                ErrorClass::Name,
                format_args!("no port is published as `{}`", service.escape_ascii()),
            )
        })
    }
}
