//! A checkpoint: the number of steps taken, and then the whole square row by row. Nothing in it depends on the number
//! of ranks.

use std::path::Path;

use ironrail::file::AccessMode;
use ironrail::{Communicator, Error, ErrorClass, Result};

use crate::Row;

const HEADER: u64 = size_of::<i32>() as u64;

/// Each rank writes its band, which begins at row `first`. The file gets its name only once it is whole.
pub(crate) fn save(
    world: &Communicator<'_>,
    path: &Path,
    steps: i32,
    first: usize,
    band: &[Row],
) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let mut header =
        world.open_file::<i32>(&partial, AccessMode::CREATE | AccessMode::WRITE_ONLY)?;
    header.write_all(0, &[steps][..usize::from(world.rank() == 0)])?;
    let mut rows = header.into_view::<Row>(HEADER)?;
    rows.write_all(first as u64, band)?;
    rows.sync()?;
    rows.close()?;
    if world.rank() == 0 {
        std::fs::rename(partial, path).map_err(Error::other)?;
    }
    world.barrier()
}

/// Fills the band and gives the steps, if there is a checkpoint.
pub(crate) fn load(
    world: &Communicator<'_>,
    path: &Path,
    first: usize,
    band: &mut [Row],
) -> Result<Option<i32>> {
    let mut header = match world.open_file::<i32>(path, AccessMode::READ_ONLY) {
        Err(error) if error.class() == ErrorClass::NoSuchFile => return Ok(None),
        opened => opened?,
    };
    let mut steps = [0];
    header.read_all(0, &mut steps)?;
    let mut rows = header.into_view::<Row>(HEADER)?;
    let is_whole = rows.read_all(first as u64, band)? == band.len();
    rows.close()?;
    is_whole
        .then_some(Some(steps[0]))
        .ok_or_else(|| Error::other(format_args!("{} is cut short", path.display())))
}
