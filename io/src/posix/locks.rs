//! Byte-range locks. On NFS, taking one drops what the host has cached, and releasing one sends what it has written.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use ironrail_datatype::Op;
use libc::{F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_RDLCK, F_UNLCK, F_WRLCK};

use super::system::lock;
use crate::{Group, Result};

/// A byte that no file has, for locks that should conflict with no access.
pub(super) const FAR_BYTE: Range<u64> = 1 << 62..(1 << 62) + 1;

/// How far a file's locks reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// The file system refuses them.
    Refused,
    /// Some rank does not see another's.
    Host,
    Group,
}

/// Locks belong to the open file and not to a thread, so threads take turns.
#[derive(Default)]
pub(super) struct Locks(Mutex<()>);

impl Locks {
    pub(super) fn around<T>(
        &self,
        file: &File,
        (bytes, is_exclusive): (Range<u64>, bool),
        access: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let _turn = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lock(file, F_OFD_SETLKW, if is_exclusive { F_WRLCK } else { F_RDLCK }, &bytes)?;
        let outcome = access();
        let unlocked = lock(file, F_OFD_SETLK, F_UNLCK, &bytes);
        outcome.and_then(|value| unlocked.map(|_| value))
    }
}

/// Whether the kernel says that the server of NFS keeps the byte-range locks of a device's files.
pub(super) fn are_kept_by_server(device: u64) -> bool {
    let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    mount_sends_locks(&String::from_utf8_lossy(&mounts), &device)
}

/// A mount with `nolock` shows `local_lock=all`.
fn mount_sends_locks(mounts: &str, device: &str) -> bool {
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(device));
    let options = mount.and_then(|line| line.rsplit(' ').next()).unwrap_or_default();
    options.split(',').any(|option| matches!(option, "local_lock=none" | "local_lock=flock"))
}

/// Collective. Rank 0 takes a lock, and the others look for it.
pub(super) fn try_out(file: &File, is_readable: bool, group: &dyn Group) -> Result<Reach> {
    let (is_first, kind) = (group.rank() == 0, if is_readable { F_RDLCK } else { F_WRLCK });
    let mut faults = [(is_first && lock(file, F_OFD_SETLKW, kind, &FAR_BYTE).is_err()).into(), 0];
    group.allreduce(&mut faults, Op::Max)?;
    match (!is_first).then(|| lock(file, F_OFD_GETLK, F_WRLCK, &FAR_BYTE)) {
        Some(Err(_)) => faults[0] = 1,
        Some(Ok(F_UNLCK)) => faults[1] = 1,
        _ => {}
    }
    let agreed = group.allreduce(&mut faults, Op::Max);
    if is_first {
        let _ = lock(file, F_OFD_SETLK, F_UNLCK, &FAR_BYTE);
    }
    agreed.map(|()| match faults {
        [0, 0] => Reach::Group,
        [0, _] => Reach::Host,
        _ => Reach::Refused,
    })
}

#[test]
fn only_a_mount_that_says_so_sends_its_locks_to_the_server() {
    let mounts = "\
25 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw
61 25 0:52 / /home rw,relatime - nfs4 n1:/ rw,vers=4.2,hard,local_lock=none,addr=10.0.0.1
62 25 0:5 / /a\\040b rw shared:9 - nfs n1:/b rw,vers=3,nolock,local_lock=all,addr=10.0.0.1
63 25 0:54 / /c rw - nfs n1:/c rw,vers=3,local_lock=posix,addr=10.0.0.1
64 25 0:55 / /d rw - nfs n1:/d rw,vers=3,local_lock=flock,addr=10.0.0.1";
    let devices = ["254:0", "0:52", "0:5", "0:54", "0:55", "0:56"];
    let sends = devices.map(|device| mount_sends_locks(mounts, device));
    assert_eq!(sends, [false, true, false, false, true, false]);
}
