//! The rounds in which the ranks of a new window tell each other something.
//!
//! Most of what they tell is the same on all of them. So the ranks of a large window first find out, by a
//! reduction, which bytes differ, and then gather and keep only those.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::{Error, Result};

/// Up to so many ranks, the reduction costs more than it saves.
const FEW: usize = 32;
/// The most bytes of a complaint.
const COMPLAINT: usize = 1024;

/// The collectives with which a window is made. All its ranks make the same calls, with the same lengths.
pub trait Collectives {
    /// Fills `all` with every rank's bytes, in order of rank.
    fn allgather(&mut self, mine: &[u8], all: &mut [u8]) -> Result<()>;

    /// Sets every bit of `bytes` that is set on any rank.
    fn allreduce_or(&mut self, bytes: &mut [u8]) -> Result<()>;
}

/// Makes both of a function that gives every rank's bytes.
pub(crate) struct ByGathering<F>(pub(crate) F);

impl<F: FnMut(&[u8]) -> Result<Vec<Vec<u8>>>> Collectives for ByGathering<F> {
    fn allgather(&mut self, mine: &[u8], all: &mut [u8]) -> Result<()> {
        self.0(mine).map(|each| all.copy_from_slice(&each.concat()))
    }

    fn allreduce_or(&mut self, bytes: &mut [u8]) -> Result<()> {
        for theirs in self.0(bytes)? {
            bytes.iter_mut().zip(theirs).for_each(|(byte, theirs)| *byte |= theirs);
        }
        Ok(())
    }
}

/// A value of each rank.
pub(crate) struct Gathered<T> {
    /// This rank's, and after it a byte that says whether it has failed.
    own: Vec<u8>,
    /// The places at which some ranks' bytes differ.
    varying: Vec<usize>,
    /// Each rank's bytes at those places.
    rows: Vec<u8>,
    size: usize,
    _values: PhantomData<T>,
}

impl<T: Pod> Gathered<T> {
    fn row(&self, rank: usize) -> &[u8] {
        &self.rows[rank * self.varying.len()..][..self.varying.len()]
    }

    pub(crate) fn get(&self, rank: usize) -> T {
        let is_whole = self.varying.len() == self.own.len();
        let bytes = if is_whole { self.row(rank) } else { &self.own };
        let mut value = bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]);
        if !is_whole {
            let bytes = bytemuck::bytes_of_mut(&mut value);
            self.varying.iter().zip(self.row(rank)).for_each(|(&at, &byte)| bytes[at] = byte);
        }
        value
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = T> {
        (0..self.size).map(|rank| self.get(rank))
    }

    fn first_failed(&self) -> Option<usize> {
        match self.varying.last() == Some(&size_of::<T>()) {
            true => (0..self.size).find(|&rank| self.row(rank).last() != Some(&0)),
            false => (self.own[size_of::<T>()] != 0).then_some(0),
        }
    }
}

/// One rank's end of the rounds.
pub(crate) struct Rounds<'a> {
    pub(crate) collectives: &'a mut dyn Collectives,
    pub(crate) rank: usize,
    pub(crate) size: usize,
}

impl Rounds<'_> {
    /// Every rank's value, or the first rank's complaint.
    pub(crate) fn allgather<T: Pod>(&mut self, mine: std::io::Result<T>) -> Result<Gathered<T>> {
        let value = mine.as_ref().map_or(T::zeroed(), |value| *value);
        let own = [bytemuck::bytes_of(&value), &[mine.is_err().into()]].concat();
        let mut varying: Vec<_> = (0..own.len()).collect();
        if self.size > FEW {
            let mut seen: Vec<_> = own.iter().flat_map(|&byte| [byte, !byte]).collect();
            self.collectives.allreduce_or(&mut seen)?;
            varying.retain(|&at| seen[2 * at] & seen[2 * at + 1] != 0);
        }
        let row: Vec<_> = varying.iter().map(|&at| own[at]).collect();
        let mut rows = vec![0; row.len() * self.size];
        if !row.is_empty() {
            self.collectives.allgather(&row, &mut rows)?;
        }
        let all = Gathered { own, varying, rows, size: self.size, _values: PhantomData };
        let Some(rank) = all.first_failed() else { return Ok(all) };
        let complaint = mine.err().filter(|_| rank == self.rank);
        let mut cause = complaint.map_or(Vec::new(), |error| error.to_string().into_bytes());
        cause.resize(COMPLAINT, 0);
        self.collectives.allreduce_or(&mut cause)?;
        Err(Error::NoMemory(format!(
            "rank {rank} cannot set up the window's memory: {}",
            String::from_utf8_lossy(&cause).trim_end_matches('\0')
        )))
    }

    /// Whether every rank says yes.
    pub(crate) fn all(&mut self, yes: bool) -> Result<bool> {
        let mut refused = [u8::from(!yes)];
        self.collectives.allreduce_or(&mut refused).map(|()| refused == [0])
    }

    /// Every rank's bytes, which may differ in length.
    pub(crate) fn allgather_bytes(&mut self, mut mine: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let lens = self.allgather(Ok(mine.len()))?;
        mine.resize(lens.iter().fold(1, usize::max), 0);
        let mut all = vec![0; mine.len() * self.size];
        self.collectives.allgather(&mine, &mut all)?;
        Ok(all.chunks(mine.len()).zip(lens.iter()).map(|(row, len)| row[..len].to_vec()).collect())
    }
}
