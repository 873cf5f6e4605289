//! A file's striping on Lustre, which is an extended attribute that can be set until the file is first opened for writing.

use std::path::Path;
use std::{fs, io};

use bytemuck::{Pod, Zeroable};
use rustix::fs::{CWD, FileType, Mode, XattrFlags};

use super::file_system::FileSystem;
use crate::{Hint, Hints};

const ATTRIBUTE: &str = "lustre.lov";
/// The magic numbers of a plain layout, and of one in a pool.
const PLAIN: [u32; 2] = [0x0bd1_0bd0, 0x0bd3_0bd0];
/// A stripe's size is a multiple of this.
const LEAST_STRIPE: u64 = 64 << 10;

/// The start of `struct lov_user_md`. A size or count of 0, and a first target of all ones, leave the choice to Lustre.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Striping {
    magic: u32,
    pattern: u32,
    object: [u32; 4],
    size: u32,
    count: u16,
    first_target: u16,
}

ironrail_datatype::pin_layout!(Striping, size = 32, { magic: 0, pattern: 4, object: 8, size: 24, count: 28, first_target: 30 });

/// Makes a file with the striping of the hints, if they have any and it is new and on Lustre. Says whether it did.
pub(super) fn create_striped(path: &Path, permissions: u32, hints: &Hints) -> io::Result<bool> {
    let asked =
        [Hint::StripingUnit, Hint::StripingFactor, Hint::StartDevice].map(|hint| hints.get(hint));
    let system = || rustix::fs::statfs(super::folder_of(path)).map(FileSystem::of);
    if asked == [None; 3] || system() != Ok(FileSystem::Lustre) {
        return Ok(false);
    }
    match rustix::fs::mknodat(CWD, path, FileType::RegularFile, Mode::from_raw_mode(permissions), 0)
    {
        Err(rustix::io::Errno::EXIST) => return Ok(false),
        made => made?,
    }
    let striping = Striping {
        magic: PLAIN[0],
        size: asked[0].map_or(0, |size| (size / LEAST_STRIPE).max(1) * LEAST_STRIPE) as u32,
        count: asked[1].unwrap_or(0) as u16,
        first_target: asked[2].map_or(u16::MAX, |target| target as u16),
        ..Striping::zeroed()
    };
    // They are only hints, and the file's info will show what it got.
    let _ =
        rustix::fs::setxattr(path, ATTRIBUTE, bytemuck::bytes_of(&striping), XattrFlags::empty());
    Ok(true)
}

/// The size and number of a file's stripes, unless those change along it.
pub(super) fn striping(file: &fs::File) -> Option<(usize, u32)> {
    // The attribute lists every target.
    let mut bytes = vec![0; 64 << 10];
    let len = rustix::fs::fgetxattr(file, ATTRIBUTE, &mut bytes[..]).ok()?;
    let found: Striping = bytemuck::pod_read_unaligned(bytes[..len].get(..size_of::<Striping>())?);
    PLAIN.contains(&found.magic).then_some((found.size as usize, found.count.into()))
}
