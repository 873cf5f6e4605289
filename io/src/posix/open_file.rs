//! One rank's descriptor, and the way in which its file system has it used.

use std::fs::{File, Metadata};
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};

use ironrail_datatype::Op;
use rustix::fs::{Advice, OFlags};

use super::file_system::FileSystem;
use super::locks::{self, FAR_BYTE, Locks, Reach};
use super::{lustre, mapped, system};
use crate::hints::ENABLE;
use crate::{Error, Facts, Group, Hint, Hints, Module, Result};

/// How many short runs are written at once.
#[derive(Clone, Copy, PartialEq)]
enum Scattering {
    Never,
    Mapped,
    /// By reading, changing and writing their whole span. Every write then takes a lock.
    Sieved,
}

pub(super) struct OpenFile {
    file: File,
    system: FileSystem,
    /// Whether the file system or the name's prefix calls for the rules of NFS.
    is_nfs: bool,
    /// It may be a device, such as `/dev/null`.
    is_regular: bool,
    is_readable: bool,
    is_writable: bool,
    block_size: usize,
    device: u64,
    /// `None` unless accesses take locks.
    locks: Option<Locks>,
    scattering: Scattering,
}

impl OpenFile {
    pub(super) fn new(
        file: File,
        metadata: &Metadata,
        (system, is_named_nfs): (FileSystem, bool),
        (is_readable, is_writable): (bool, bool),
    ) -> Self {
        Self {
            file,
            system,
            is_nfs: is_named_nfs || system == FileSystem::Nfs,
            is_regular: metadata.is_file(),
            is_readable,
            is_writable,
            block_size: metadata.blksize() as usize,
            device: metadata.dev(),
            locks: None,
            scattering: Scattering::Never,
        }
    }

    fn locked<T>(
        &self,
        bytes: Range<u64>,
        is_exclusive: bool,
        access: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        match &self.locks {
            Some(locks) if is_exclusive || self.is_nfs => {
                locks.around(&self.file, (bytes, is_exclusive), access)
            }
            _ => access(),
        }
    }

    fn sieve(&self, runs: &[Range<u64>], mut bytes: &[u8]) -> io::Result<()> {
        let span = runs[0].start..runs[runs.len() - 1].end;
        let mut all = vec![0; (span.end - span.start) as usize];
        self.locked(span.clone(), true, || {
            let mut done = 0;
            while let len @ 1.. = self.file.read_at(&mut all[done..], span.start + done as u64)? {
                done += len;
            }
            for run in runs {
                let place =
                    &mut all[(run.start - span.start) as usize..(run.end - span.start) as usize];
                place.copy_from_slice(
                    bytes.split_off(..place.len()).expect("the runs have their bytes"),
                );
            }
            self.file.write_all_at(&all, span.start)
        })
    }
}

impl Module for OpenFile {
    fn settle(&mut self, group: &dyn Group, hints: &Hints) -> Result<Facts> {
        // The server of NFS may see the file as a local one.
        let is_limited = !self.is_readable || !self.is_regular;
        let locks_at_server =
            self.system == FileSystem::Nfs && locks::are_kept_by_server(self.device);
        let mut any = [self.is_nfs, self.system != FileSystem::Local, is_limited, !locks_at_server]
            .map(u64::from);
        group.allreduce(&mut any, Op::Max)?;
        let [is_nfs, is_remote, is_limited, may_lock_locally] = any.map(|flag| flag != 0);
        let is_local = !is_nfs && !is_remote;
        self.is_nfs = is_nfs;
        if is_local && !is_limited {
            self.scattering = Scattering::Mapped;
        } else if is_nfs || hints.get(Hint::DsWrite) == Some(ENABLE) {
            let reach = locks::try_out(&self.file, self.is_readable, group)?;
            // Ranks of one host would see each other's locks even if no other host could.
            let is_proven = !is_remote
                || !may_lock_locally
                || (1..group.size()).any(|rank| group.host_of(rank) != group.host_of(0));
            if reach == Reach::Group && is_proven && !is_limited {
                self.scattering = Scattering::Sieved;
            }
            if reach != Reach::Refused {
                self.locks = (is_nfs || self.scattering == Scattering::Sieved).then(Locks::default);
            }
            // Locks empty the cache anyway. With it, a write that the server refuses seems to succeed, and releasing
            // its lock waits for as long as the disk stays full.
            if self.system == FileSystem::Nfs && self.is_regular {
                let direct = rustix::fs::fcntl_setfl(&self.file, OFlags::DIRECT);
                direct.map_err(|error| Error::from(io::Error::from(error)))?;
            }
        }
        let is_asked = self.system == FileSystem::Lustre && group.rank() == 0;
        let (block_size, stripe_count) = is_asked
            .then(|| lustre::striping(&self.file))
            .flatten()
            .unwrap_or((self.block_size, 0));
        Ok(Facts {
            is_local,
            block_size,
            stripe_count,
            scatters: self.scattering != Scattering::Never,
        })
    }

    fn advise(&self, hints: &Hints) {
        if hints.get(Hint::AccessStyle).is_some() {
            let advice = match ["random", "sequential"].map(|word| hints.has_style(word)) {
                [true, _] => Advice::Random,
                [_, true] => Advice::Sequential,
                _ => Advice::Normal,
            };
            // It is only advice.
            let _ = rustix::fs::fadvise(&self.file, 0, None, advice);
        }
    }

    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        let len: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        self.locked(offset..offset + len as u64, false, || {
            system::read_at(&self.file, buffers, offset)
        })
    }

    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        let len: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        self.locked(offset..offset + len as u64, true, || {
            system::write_at(&self.file, buffers, offset)
        })
    }

    fn write_scattered(&self, runs: &[Range<u64>], bytes: &[u8]) -> io::Result<bool> {
        match self.scattering {
            Scattering::Never => Ok(false),
            Scattering::Mapped => mapped::write(&self.file, runs, bytes),
            Scattering::Sieved => self.sieve(runs, bytes).map(|()| true),
        }
    }

    fn size(&self) -> io::Result<u64> {
        self.locked(FAR_BYTE, !self.is_readable, || Ok(self.file.metadata()?.len()))
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        if self.is_regular { self.file.set_len(size) } else { Ok(()) }
    }

    fn preallocate(&self, size: u64) -> io::Result<()> {
        if self.is_regular && size > 0 {
            self.locked(0..size, true, || system::preallocate(&self.file, size))
        } else {
            Ok(())
        }
    }

    fn sync(&self) -> io::Result<()> {
        match self.file.sync_all() {
            Err(error) if !self.is_regular && error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            outcome => outcome,
        }
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        let written = if self.is_writable { system::check_writeback(&self.file) } else { Ok(()) };
        written.and(system::close(self.file))
    }
}
