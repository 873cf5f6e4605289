//! State for each peer that costs memory only for the peers in use.

use std::ops::{Index, IndexMut};

use ironrail_rte::Rank;

/// A value for some ranks, found by one indexed load. Indexing with any other rank panics.
pub struct PeerTable<T> {
    /// Pages of it that no peer touches are never resident.
    by_rank: Vec<Option<Box<T>>>,
    ranks: Vec<Rank>,
}

impl<T> Default for PeerTable<T> {
    fn default() -> Self {
        Self { by_rank: Vec::new(), ranks: Vec::new() }
    }
}

impl<T> PeerTable<T> {
    /// A rank's value.
    #[inline(always)]
    pub fn get(&self, rank: Rank) -> Option<&T> {
        self.by_rank.get(rank.0 as usize)?.as_deref()
    }

    /// A rank's value.
    #[inline(always)]
    pub fn get_mut(&mut self, rank: Rank) -> Option<&mut T> {
        self.by_rank.get_mut(rank.0 as usize)?.as_deref_mut()
    }

    /// A rank's value, which `make` gives if there is none. The table grows to hold the rank, so
    /// check one that came from outside.
    #[inline]
    pub fn get_or_insert_with(&mut self, rank: Rank, make: impl FnOnce() -> T) -> &mut T {
        if self.get(rank).is_none() {
            self.insert(rank, Box::new(make()));
        }
        &mut self[rank]
    }

    #[cold]
    fn insert(&mut self, rank: Rank, value: Box<T>) {
        let index = rank.0 as usize;
        if index >= self.by_rank.len() {
            let longer = bytemuck::zeroed_vec((index + 1).next_power_of_two());
            let mut old = std::mem::replace(&mut self.by_rank, longer);
            for &Rank(known) in &self.ranks {
                self.by_rank[known as usize] = old[known as usize].take();
            }
        }
        self.by_rank[index] = Some(value);
        self.ranks.push(rank);
    }

    /// Takes a rank's value out.
    pub fn remove(&mut self, rank: Rank) -> Option<Box<T>> {
        let value = self.by_rank.get_mut(rank.0 as usize)?.take()?;
        self.ranks.remove(self.ranks.iter().rposition(|&other| other == rank)?);
        Some(value)
    }

    /// The ranks that have a value, in the order in which they got it.
    pub fn ranks(&self) -> &[Rank] {
        &self.ranks
    }

    /// Those ranks with their values.
    pub fn iter(&self) -> impl Iterator<Item = (Rank, &T)> {
        self.ranks.iter().map(|&rank| (rank, &self[rank]))
    }
}

const KNOWN: &str = "the peer is in the table";

impl<T> Index<Rank> for PeerTable<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, rank: Rank) -> &T {
        self.get(rank).expect(KNOWN)
    }
}

impl<T> IndexMut<Rank> for PeerTable<T> {
    #[inline(always)]
    fn index_mut(&mut self, rank: Rank) -> &mut T {
        self.get_mut(rank).expect(KNOWN)
    }
}
