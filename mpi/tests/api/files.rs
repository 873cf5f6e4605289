//! Files.

use std::path::PathBuf;

use ironrail::datatype::Datatype;
use ironrail::file::{AccessMode, Position};
use ironrail::{ErrorClass, Mpi, Result, datatype_of};
use tempfile::TempDir;

const NEW: AccessMode = AccessMode::CREATE.union(AccessMode::READ_WRITE);

/// A path in rank 0's folder.
fn shared_path(mpi: &Mpi) -> Result<(TempDir, PathBuf)> {
    let (world, folder) = (mpi.world(), tempfile::tempdir().unwrap());
    let mut path = folder.path().join("data");
    world.broadcast_value(&mut path, 0)?;
    Ok((folder, path))
}

#[ironrail::test(ranks = [1, 3])]
fn futures_write_and_read_through_a_view(mpi: &Mpi) -> Result<()> {
    let (world, (_folder, path)) = (mpi.world(), shared_path(mpi)?);
    let (rank, size) = (world.rank(), world.size());
    let mut file = world.open_file_with::<u32>(&path, NEW, &[("cb_buffer_size", "64k")])?;
    file.set_view(
        4 * u64::from(rank),
        &Datatype::resized(&datatype_of::<u32>(), 0, 4 * size as isize)?,
    )?;
    let own: Vec<_> = (0..50_000).map(|index| index * size + rank).collect();
    let (back, status) = pollster::block_on(async {
        file.iwrite_all(Position::Own, own.clone())?.await?;
        file.iread(0, vec![0; 60_000])?.await
    })?;
    assert_eq!(
        (status.count::<u32>(), &back[..50_000], file.position()?),
        (Some(50_000), &own[..], 50_000)
    );

    let (mut all, mut whole) = (vec![0; 50_000 * size as usize], file.into_view::<u32>(0)?);
    assert_eq!(whole.read_all(0, &mut all)?, all.len());
    assert!(all.into_iter().eq(0..50_000 * size));
    whole.close()?;

    let mut log = world.open_file::<u32>(&path, AccessMode::READ_WRITE | AccessMode::APPEND)?;
    log.write_all(Position::Shared, &[rank])?;
    assert_eq!(log.shared_position()?, 50_001 * u64::from(size));
    log.close()
}

#[ironrail::test(ranks = 2)]
fn failures_are_errors_even_of_dropped_requests(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let missing = world.open_file::<u8>("/no/such/folder", NEW).err().unwrap();
    assert!(
        missing.class() == ErrorClass::NoSuchFile
            && missing.to_string().contains("/no/such/folder")
    );

    let file = world.open_file::<u8>("/dev/full", AccessMode::WRITE_ONLY)?;
    let full = file.iwrite(0, vec![1; 1 << 20])?.wait().unwrap_err();
    assert!(
        full.class() == ErrorClass::NoSpace && full.to_string().contains("/dev/full"),
        "{full}"
    );
    if world.rank() == 1 {
        drop(file.iwrite(0, vec![1; 1 << 20])?);
    }
    assert_eq!(file.close().unwrap_err().class(), ErrorClass::NoSpace);
    Ok(())
}
