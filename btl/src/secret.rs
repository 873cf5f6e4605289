//! The random bytes by which a module tells the job's ranks from other processes.

use rustix::rand::{GetRandomFlags, getrandom};

pub(crate) fn secret<const N: usize>() -> rustix::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom(&mut bytes, GetRandomFlags::empty())?;
    Ok(bytes)
}
