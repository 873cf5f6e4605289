//! The files behind shared memory. They have no name, so nothing outlives the job.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{FallocateFlags, MemfdFlags, Mode, OFlags};
use rustix::io::Errno;

/// Where files are made if the system refuses `memfd_create`.
const FOLDERS: [&str; 2] = ["/dev/shm", "/tmp"];

/// Makes a file of `len` bytes that has no pages yet, in memory or on the file system of `folder`.
pub(crate) fn create(label: &str, folder: Option<&Path>, len: usize) -> io::Result<File> {
    let in_folder = |folder: &Path| {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR)
    };
    let file = File::from(match folder {
        Some(folder) => in_folder(folder)?,
        None => rustix::fs::memfd_create(label, MemfdFlags::CLOEXEC).or_else(|error| {
            FOLDERS.iter().find_map(|folder| in_folder(folder.as_ref()).ok()).ok_or(error)
        })?,
    });
    file.set_len(len as u64)?;
    Ok(file)
}

/// Gives a part its pages, so that lack of space is an error now and not a SIGBUS later.
pub(crate) fn reserve(file: impl AsFd, start: usize, len: usize) -> io::Result<()> {
    let allocate =
        || rustix::fs::fallocate(&file, FallocateFlags::empty(), start as u64, len as u64);
    match rustix::io::retry_on_intr(allocate) {
        // Where the call is refused, the pages come at their first use.
        Err(Errno::NOSYS | Errno::PERM | Errno::OPNOTSUPP) => Ok(()),
        reserved => Ok(reserved?),
    }
}
