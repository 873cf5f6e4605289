//! One rank moves a buffer's bytes to or from runs of a file.
//!
//! A run by itself takes one vectored call, or goes through a staging buffer if the memory is in short pieces.
//! Runs that lie close together form a *cluster*. A read takes that whole, with its gaps. A write hands it to
//! [`Module::write_scattered`].

use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::slice;

use ironrail_datatype::{Buffer, copy_small, kernel_copy_is_slow};
use smallvec::SmallVec;

use crate::buffer_pool::BufferPool;
use crate::tuning::Limits;
use crate::{Module, Result};

/// The most pieces of memory in one call, which is Linux's limit.
const PIECES: usize = 1024;
/// Memory in shorter pieces is packed first.
const LONG_PIECE: usize = 1024;
/// From this length on, a second copy costs less than a slow one.
const WORTH_ALIGNING: usize = 8 << 10;
/// The most runs in a cluster.
const RUNS: usize = 8192;

type Cluster = SmallVec<[Range<u64>; 1]>;
/// Addresses and lengths.
type Pieces = SmallVec<[(usize, usize); 1]>;

pub(crate) struct Independent<'a> {
    pub(crate) module: &'a dyn Module,
    pub(crate) pool: &'a BufferPool,
    pub(crate) limits: Limits,
}

fn len(run: &Range<u64>) -> usize {
    (run.end - run.start) as usize
}

/// Reads until the buffers are full or the file ends, and says how much that was.
pub(crate) fn read_fully(
    module: &dyn Module,
    mut buffers: &mut [IoSliceMut<'_>],
    offset: u64,
) -> io::Result<usize> {
    let mut done = 0;
    while !buffers.is_empty() {
        match module.read_at(buffers, offset + done as u64) {
            Ok(0) => break,
            Ok(len) => {
                IoSliceMut::advance_slices(&mut buffers, len);
                done += len;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

/// After a short write it goes on, and so learns the cause if there is one.
fn write_fully(
    module: &dyn Module,
    mut buffers: &mut [IoSlice<'_>],
    mut offset: u64,
) -> io::Result<()> {
    while !buffers.is_empty() {
        match module.write_at(buffers, offset) {
            Ok(0) => return Err(io::Error::other("the file system takes no more bytes")),
            Ok(len) => {
                IoSlice::advance_slices(&mut buffers, len);
                offset += len as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The first pieces of memory of some packed bytes, as far as they are long on average. It is empty if the first are not.
/// So it is if they are one long piece that the kernel would copy slowly.
fn long_pieces(data: &Buffer, is_slow: impl FnOnce(u64) -> bool) -> Pieces {
    if data.len() >= WORTH_ALIGNING && data.run().is_some_and(|base| is_slow(base.addr() as u64)) {
        return Pieces::new();
    }
    let (mut pieces, mut at) = (Pieces::new(), 0);
    while at < data.len() && pieces.len() < PIECES {
        pieces.push(data.run_at(at));
        at += pieces[pieces.len() - 1].1;
        if pieces.len() % 8 == 0 && at < pieces.len() * LONG_PIECE {
            pieces.truncate(pieces.len() - 8);
            break;
        }
    }
    pieces
}

impl Independent<'_> {
    /// Hands `visit` each cluster with its packed bytes, until that returns false.
    fn for_each_cluster(
        &self,
        runs: impl Iterator<Item = Range<u64>>,
        data: &Buffer,
        mut visit: impl FnMut(&[Range<u64>], Buffer) -> Result<bool>,
    ) -> Result<()> {
        let Limits { near, staging, .. } = self.limits;
        let (mut cluster, mut packed, mut span) = (Cluster::new(), 0..0, 0..0);
        for run in runs {
            let is_near = run.start >= span.end
                && run.end - span.end <= near
                && run.end - span.start <= staging as u64
                && cluster.len() < RUNS;
            match &mut cluster[..] {
                [] => {}
                [only] if run.start == span.end => only.end = run.end,
                [.., last] if is_near && run.start == span.end => last.end = run.end,
                _ if is_near => cluster.push(run.clone()),
                whole => match visit(whole, data.slice(packed.clone()))? {
                    true => cluster.clear(),
                    false => return Ok(()),
                },
            }
            if cluster.is_empty() {
                (span.start, packed.start) = (run.start, packed.end);
                cluster.push(run.clone());
            }
            (span.end, packed.end) = (run.end, packed.end + len(&run));
        }
        if cluster.is_empty() { Ok(()) } else { visit(&cluster, data.slice(packed)).map(drop) }
    }

    /// # Safety
    /// The data, which is as long as the runs together, can be read.
    pub(crate) unsafe fn write(
        &self,
        runs: impl Iterator<Item = Range<u64>>,
        data: &Buffer,
    ) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        self.for_each_cluster(runs, data, |cluster, data| unsafe {
            match cluster {
                [run] => self.write_run(run.start, data),
                _ => self.write_cluster(cluster, &data),
            }
            .map(|()| true)
        })
    }

    unsafe fn write_run(&self, mut offset: u64, mut data: Buffer) -> Result<()> {
        while !data.is_empty() {
            let pieces = long_pieces(&data, |address| kernel_copy_is_slow(address, offset));
            let mut done = pieces.iter().map(|piece| piece.1).sum();
            if pieces.is_empty() {
                let mut staging = self.pool.take(data.len().min(self.limits.staging), offset)?;
                // SAFETY: the caller vouches for the memory.
                unsafe { data.read(0, &mut staging) };
                write_fully(self.module, &mut [IoSlice::new(&staging)], offset)?;
                done = staging.len();
            } else {
                // SAFETY: likewise, and these are runs of it.
                let lend = |(at, len)| IoSlice::new(unsafe { slice::from_raw_parts(at as _, len) });
                let mut buffers: SmallVec<[_; 1]> = pieces.into_iter().map(lend).collect();
                write_fully(self.module, &mut buffers, offset)?;
            }
            (offset, data) = (offset + done as u64, data.slice(done..data.len()));
        }
        Ok(())
    }

    unsafe fn write_cluster(&self, cluster: &[Range<u64>], data: &Buffer) -> Result<()> {
        let mut staging;
        // SAFETY: the caller vouches for the memory.
        let mut bytes = match unsafe { data.as_slice() } {
            Some(bytes) => bytes,
            None => {
                staging = self.pool.take(data.len(), 0)?;
                // SAFETY: likewise.
                unsafe { data.read(0, &mut staging) };
                &staging
            }
        };
        if !self.module.write_scattered(cluster, bytes)? {
            for run in cluster {
                let piece = bytes.split_off(..len(run)).expect("the data is as long as the runs");
                write_fully(self.module, &mut [IoSlice::new(piece)], run.start)?;
            }
        }
        Ok(())
    }

    /// Stops at the first byte that is past the file's end, and says how many came before it.
    ///
    /// # Safety
    /// The data, which is as long as the runs together, can be written.
    pub(crate) unsafe fn read(
        &self,
        runs: impl Iterator<Item = Range<u64>>,
        data: &Buffer,
    ) -> Result<usize> {
        let mut total = 0;
        self.for_each_cluster(runs, data, |cluster, data| {
            // SAFETY: the caller's promise is passed on.
            let done = unsafe {
                match cluster {
                    [run] => self.read_run(run.start, &data),
                    _ => self.read_cluster(cluster, &data),
                }
            }?;
            total += done;
            Ok(done == data.len())
        })?;
        Ok(total)
    }

    unsafe fn read_run(&self, offset: u64, data: &Buffer) -> Result<usize> {
        let mut total = 0;
        while total < data.len() {
            let (rest, offset) = (data.slice(total..data.len()), offset + total as u64);
            let pieces = long_pieces(&rest, |address| kernel_copy_is_slow(offset, address));
            let (wanted, done) = if pieces.is_empty() {
                let mut staging = self.pool.take(rest.len().min(self.limits.staging), offset)?;
                let done = read_fully(self.module, &mut [IoSliceMut::new(&mut staging)], offset)?;
                // SAFETY: the caller vouches for the memory.
                unsafe { rest.write(0, &staging[..done]) };
                (staging.len(), done)
            } else {
                let wanted = pieces.iter().map(|piece| piece.1).sum();
                // SAFETY: likewise. These are runs of it, which the standard does not let overlap.
                let lend =
                    |(at, len)| IoSliceMut::new(unsafe { slice::from_raw_parts_mut(at as _, len) });
                let mut buffers: SmallVec<[_; 1]> = pieces.into_iter().map(lend).collect();
                (wanted, read_fully(self.module, &mut buffers, offset)?)
            };
            total += done;
            if done < wanted {
                break;
            }
        }
        Ok(total)
    }

    unsafe fn read_cluster(&self, cluster: &[Range<u64>], data: &Buffer) -> Result<usize> {
        let span = cluster[0].start..cluster[cluster.len() - 1].end;
        let mut sieve = self.pool.take(len(&span), span.start)?;
        let end = read_fully(self.module, &mut [IoSliceMut::new(&mut sieve)], span.start)?;
        let (base, mut done) = (data.run(), 0);
        for run in cluster {
            let [start, stop] =
                [run.start, run.end].map(|offset| end.min((offset - span.start) as usize));
            match base {
                Some(base) => {
                    // SAFETY: the caller vouches for the memory, which has room for all runs.
                    let place = unsafe { slice::from_raw_parts_mut(base.add(done), stop - start) };
                    copy_small(place, &sieve[start..stop]);
                }
                None => sieve.copy_within(start..stop, done),
            }
            done += stop - start;
        }
        if base.is_none() {
            // SAFETY: the caller vouches for the memory.
            unsafe { data.write(0, &sieve[..done]) };
        }
        Ok(done)
    }
}
