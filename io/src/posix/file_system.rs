//! The kinds of file system that are treated differently, and the prefixes that name them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileSystem {
    /// One page cache serves all its users, and a write that finds no space fails at once.
    Local,
    Nfs,
    Lustre,
    Other,
}

/// The magic numbers of ext2 to ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs, ramfs and overlayfs.
const LOCAL: [u32; 9] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
    0x0102_1994,
    0x8584_58f6,
    0x794c_7630,
];

impl FileSystem {
    pub(super) fn of(status: rustix::fs::StatFs) -> Self {
        match status.f_type as u32 {
            0x6969 => Self::Nfs,
            0x0bd0_0bd0 => Self::Lustre,
            magic if LOCAL.contains(&magic) => Self::Local,
            _ => Self::Other,
        }
    }
}

/// ROMIO's names for file systems that can be mounted.
const PREFIXES: [&str; 9] =
    ["ufs", "nfs", "lustre", "gpfs", "panfs", "pvfs2", "xfs", "beegfs", "quobyte"];

/// Whether a name's prefix asks for the rules of NFS, and the path after it. Any other colon belongs to the path.
pub(super) fn split_prefix(name: &Path) -> (bool, &Path) {
    let mut parts = name.as_os_str().as_bytes().splitn(2, |&byte| byte == b':');
    match (parts.next(), parts.next()) {
        (Some(prefix), Some(path))
            if PREFIXES.iter().any(|known| prefix.eq_ignore_ascii_case(known.as_bytes())) =>
        {
            (prefix.eq_ignore_ascii_case(b"nfs"), Path::new(OsStr::from_bytes(path)))
        }
        _ => (false, name),
    }
}
