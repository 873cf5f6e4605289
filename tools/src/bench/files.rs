//! The rates at which all ranks write and read one file, in the usual patterns.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Instant;

use ironrail::Communicator;
use ironrail::collective::InPlace;
use ironrail::collective::op::Max;
use ironrail::datatype::{Datatype, Order, Primitive};
use ironrail::file::{AccessMode, File, Position, Seek};

use super::error::Result;
use super::report::Report;
use super::table::{Column, Table};

pub(super) const TABLE: Table = Table {
    columns: &[
        Column::new("pattern", "pattern", 0),
        Column::new("bytes", "bytes", 0),
        Column::new("write_mb_s", "write (MB/s)", 1),
        Column::new("synced_mb_s", "and sync (MB/s)", 1),
        Column::new("read_mb_s", "read (MB/s)", 1),
    ],
    footnote: "plain is pwrite and pread, and blocks the same through MPI. subarray is a 3-D array cut along its last axis, \
               and records has 64 bytes of each rank in turn; both are collective. shared has one such record in each \
               call, at the shared pointer. Reads may come from the page cache.",
};

const PATTERNS: [&str; 5] = ["plain", "blocks", "subarray", "records", "shared"];
const RECORD: usize = 64;
/// The bytes of a rank in a row of the array.
const ROW: usize = 1024;
/// The most bytes in a call of the contiguous patterns.
const CALL: usize = 1 << 20;
/// The most bytes of a rank at the shared pointer.
const MOST_SHARED: usize = 256 << 10;
const ROUNDS: usize = 3;

struct Run<'a> {
    world: &'a Communicator<'a>,
    file: File<'a, u8>,
    plain: std::fs::File,
}

impl Run<'_> {
    /// Gives the bytes of each rank, which are about `most`.
    fn set_view(&mut self, pattern: &str, most: usize) -> Result<usize> {
        let (rank, ranks) = (self.world.rank() as usize, self.world.size() as usize);
        let (byte, records) = (Primitive::U8.into(), most.next_multiple_of(RECORD));
        let part = |sizes: &[usize], subsizes: &[usize], starts: &[usize]| {
            Datatype::subarray(sizes, subsizes, starts, Order::C, &byte)
                .map_err(ironrail::Error::from)
        };
        let side = (most / ROW).isqrt().max(1);
        let (filetype, len) = match pattern {
            "subarray" => (
                part(&[side, side, ROW * ranks], &[side, side, ROW], &[0, 0, ROW * rank])?,
                side * side * ROW,
            ),
            "records" => (part(&[RECORD * ranks], &[RECORD], &[RECORD * rank])?, records),
            "shared" => (byte, records.min(MOST_SHARED)),
            _ => (byte, most),
        };
        self.file.set_view(0, &filetype)?;
        Ok(len)
    }

    fn transfer(&mut self, pattern: &str, writes: bool, data: &mut [u8]) -> Result<()> {
        let start = u64::from(self.world.rank()) * data.len() as u64;
        let call = if pattern == "shared" {
            RECORD
        } else if PATTERNS[..2].contains(&pattern) {
            CALL
        } else {
            data.len()
        };
        for (part, offset) in data.chunks_mut(call).zip((start..).step_by(call)) {
            let at = if pattern == "shared" { Position::Shared } else { offset.into() };
            match (pattern, writes) {
                ("plain", true) => self.plain.write_all_at(part, offset)?,
                ("plain", false) => self.plain.read_exact_at(part, offset)?,
                ("blocks" | "shared", true) => self.file.write(at, part)?,
                ("blocks" | "shared", false) => _ = self.file.read(at, part)?,
                (_, true) => self.file.write_all(0, part)?,
                (_, false) => _ = self.file.read_all(0, part)?,
            }
        }
        Ok(())
    }

    /// The slowest rank's seconds.
    fn timed(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<f64> {
        self.file.seek_shared(Seek::Start(0))?;
        let start = Instant::now();
        step(self)?;
        let mut took = [start.elapsed().as_secs_f64()];
        self.world.allreduce(InPlace, &mut took, Max)?;
        Ok(took[0])
    }

    /// The seconds to write, to write and sync, and to read.
    fn once(&mut self, pattern: &str, len: usize) -> Result<[f64; 3]> {
        // At the shared pointer, a rank reads any rank's records.
        let seed = if pattern == "shared" { 0 } else { self.world.rank() as usize + 1 };
        let mut data: Vec<_> =
            (0..len).map(|at| (at % RECORD + seed * (at / RECORD)) as u8).collect();
        let mut back = vec![1; len];
        self.file.set_size(0)?;
        let write = self.timed(|run| run.transfer(pattern, true, &mut data))?;
        let sync = self.timed(|run| {
            if pattern == "plain" { Ok(run.plain.sync_all()?) } else { Ok(run.file.sync()?) }
        })?;
        let read = self.timed(|run| run.transfer(pattern, false, &mut back))?;
        if back != data {
            return Err(format!("the pattern {pattern} read back wrong contents").into());
        }
        Ok([write, write + sync, read])
    }
}

/// All ranks call it, each with about `len` bytes.
pub(super) fn measure(
    world: &Communicator<'_>,
    folder: &Path,
    len: usize,
    report: &mut Report,
) -> Result<()> {
    let mut process = [std::process::id()];
    world.broadcast(&mut process, 0)?;
    let path = folder.join(format!("ironrail-bench-{}", process[0]));
    let mode = AccessMode::CREATE
        | AccessMode::EXCLUSIVE
        | AccessMode::READ_WRITE
        | AccessMode::DELETE_ON_CLOSE;
    let file = world.open_file(&path, mode)?;
    let mut run =
        Run { world, file, plain: std::fs::File::options().read(true).write(true).open(&path)? };
    report.begin()?;
    for pattern in PATTERNS {
        let len = run.set_view(pattern, len)?;
        let rounds = (0..ROUNDS).map(|_| run.once(pattern, len)).collect::<Result<Vec<_>>>()?;
        let bytes = len * world.size() as usize;
        let best = |column: usize| {
            rounds.iter().map(|times| bytes as f64 / times[column] / 1e6).fold(0.0, f64::max)
        };
        report.add(
            vec![pattern.into(), bytes.into(), best(0).into(), best(1).into(), best(2).into()],
            PATTERNS.len(),
        )?;
    }
    Ok(run.file.close()?)
}
