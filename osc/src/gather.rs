//! The rounds in which the ranks of a new window tell each other something.

use bytemuck::Pod;

use crate::{Error, Result};

/// Gives every rank's bytes, in order of rank.
pub(crate) trait Gather: FnMut(&[u8]) -> Result<Vec<Vec<u8>>> {}
impl<F: FnMut(&[u8]) -> Result<Vec<Vec<u8>>>> Gather for F {}

/// One round: every rank's value, or the first rank's complaint.
pub(crate) fn allgather<T: Pod>(
    gather: &mut impl Gather,
    mine: std::io::Result<T>,
) -> Result<Vec<T>> {
    let told = match mine {
        Ok(value) => [&[0], bytemuck::bytes_of(&value)].concat(),
        Err(error) => format!("\n{error}").into_bytes(),
    };
    let hear = |(rank, bytes): (usize, Vec<u8>)| match bytes.split_first() {
        Some((0, value)) if value.len() == size_of::<T>() => {
            Ok(bytemuck::pod_read_unaligned(value))
        }
        _ => {
            let cause = String::from_utf8_lossy(&bytes);
            Err(Error::NoMemory(format!(
                "rank {rank} cannot set up the window's memory: {}",
                cause.trim()
            )))
        }
    };
    gather(&told)?.into_iter().enumerate().map(hear).collect()
}
