//! The messages of a split. Colours and keys go up the creation's tree, and only the leader sees them all. Each
//! subtree then gets back the parts that its own ranks are in.
//!
//! ```text
//! up:     rows of colour, place in the tree and key, in that order and packed
//! down:   for each part: its colour, a length, and its places in the order of their keys, packed
//! ```
//!
//! Packing turns evenly spaced rows into a first row, a step and a count. So the rows or columns of a grid take a few
//! words each, whatever their length.

use super::tree::CreationTree;
use crate::{Result, Runtime};

fn pack<const N: usize>(mut rows: &[[u32; N]]) -> Vec<u32> {
    let mut words = Vec::new();
    while let Some(first) = rows.first() {
        let step = |pair: &[[u32; N]]| -> [u32; N] {
            std::array::from_fn(|at| pair[1][at].wrapping_sub(pair[0][at]))
        };
        let mut steps = rows.windows(2).map(step);
        let step = steps.next().unwrap_or([0; N]);
        let count = rows.len().min(2) + steps.take_while(|&next| next == step).count();
        words.extend(first.iter().chain(&step).chain(&[count as u32]));
        rows = &rows[count..];
    }
    words
}

fn unpack<const N: usize>(words: &[u32]) -> impl Iterator<Item = [u32; N]> {
    words.chunks_exact(2 * N + 1).flat_map(|run| {
        (0..run[2 * N]).map(move |index| {
            std::array::from_fn(|at| run[at].wrapping_add(index.wrapping_mul(run[N + at])))
        })
    })
}

/// The leader's message for the whole tree.
fn sort_into_parts(mut rows: Vec<[u32; 3]>) -> Vec<u32> {
    rows.sort_by_key(|&[colour, place, key]| (colour, key as i32, place));
    let mut words = Vec::new();
    for part in rows.chunk_by(|one, other| one[0] == other[0]) {
        let places = pack(&part.iter().map(|row| [row[1]]).collect::<Vec<_>>());
        words.extend([part[0][0], places.len() as u32].iter().chain(&places));
    }
    words
}

/// The parts of a message down that have one of some colours, which are in order.
fn select(mut parts: &[u32], colours: &[u32]) -> Vec<u32> {
    let mut words = Vec::new();
    while let &[colour, len, ..] = parts {
        let (part, rest) = parts.split_at(2 + len as usize);
        if colours.binary_search(&colour).is_ok() {
            words.extend(part);
        }
        parts = rest;
    }
    words
}

/// What a rank knows of its subtree.
struct Subtree {
    rows: Vec<[u32; 3]>,
    /// For each rank below, the colours of that one's subtree.
    colours: Vec<Vec<u32>>,
}

impl Subtree {
    fn new(own: Option<[u32; 3]>, from_below: &[Vec<u32>]) -> Self {
        let mut this = Self { rows: own.into_iter().collect(), colours: Vec::new() };
        for words in from_below {
            let mut colours: Vec<_> = unpack::<3>(words).map(|row| row[0]).collect();
            colours.dedup();
            this.colours.push(colours);
            this.rows.extend(unpack::<3>(words));
        }
        this.rows.sort();
        this
    }
}

/// The places in the part of a colour.
fn places(parts: &[u32], colour: Option<u32>) -> Vec<u32> {
    let part = select(parts, colour.as_slice());
    unpack(part.get(2..).unwrap_or_default()).map(|[place]| place).collect()
}

impl Runtime {
    /// The places in the tree of the ranks that have this one's colour, in the order of their keys.
    pub(super) fn ranks_of_colour(
        &self,
        tree: &CreationTree,
        colour: Option<u32>,
        key: i32,
    ) -> Result<Vec<u32>> {
        let read = |&from| Ok(self.read(Some(from), tree, &tree.key)?.1);
        let from_below = tree.below.iter().map(read).collect::<Result<Vec<_>>>()?;
        let own = colour.map(|colour| [colour, tree.place, key as u32]);
        let Subtree { rows, colours } = Subtree::new(own, &from_below);
        let parts = match &tree.above {
            Some(parent) => {
                self.write(*parent, &tree.key, &pack(&rows)).and_then(|()| read(parent))?
            }
            None => sort_into_parts(rows),
        };
        for (&child, colours) in tree.below.iter().zip(&colours).rev() {
            self.write(child, &tree.key, &select(&parts, colours))?;
        }
        Ok(places(&parts, colour))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Choice = fn(u32) -> (Option<u32>, i32);

    /// Runs a split on a binomial tree, and checks some ranks' parts. Returns how many bytes each rank received.
    fn split(size: u32, choose: Choice) -> Vec<usize> {
        let below = |place: u32| {
            let children = (0..place.trailing_zeros()).map(move |bit| place + (1 << bit));
            children.take_while(|&child| child < size).map(|child| child as usize)
        };
        let empty = || vec![Vec::new(); size as usize];
        let (mut up, mut down, mut colours) = (empty(), empty(), Vec::new());
        for place in (0..size).rev() {
            let (colour, key) = choose(place);
            let from_below: Vec<_> = below(place).map(|child| up[child].clone()).collect();
            let subtree = Subtree::new(colour.map(|it| [it, place, key as u32]), &from_below);
            up[place as usize] = pack(&subtree.rows);
            colours.push(subtree.colours);
            if place == 0 {
                down[0] = sort_into_parts(subtree.rows);
            }
        }
        let received = |place: u32| {
            let parts = std::mem::take(&mut down[place as usize]);
            for (child, colours) in below(place).zip(colours.pop().unwrap()) {
                down[child] = select(&parts, &colours);
            }
            if place.is_multiple_of(size / 20 + 1) {
                let colour = choose(place).0;
                let mut alike = Vec::from_iter(0..size);
                alike.retain(|&other| colour.is_some() && choose(other).0 == colour);
                alike.sort_by_key(|&other| choose(other).1);
                assert_eq!(places(&parts, colour), alike);
            }
            4 * (parts.len() + below(place).map(|child| up[child].len()).sum::<usize>())
        };
        (0..size).map(received).collect()
    }

    #[test]
    fn scattered_colours_and_keys_give_the_right_parts() {
        let scattered: Choice = |place| {
            let hash = place.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b);
            ((hash >> 29).checked_sub(1).map(|colour| colour << 29), (hash as i32) << 28)
        };
        for size in [1, 2, 3, 19, 1000] {
            split(size, scattered);
        }
    }

    #[test]
    fn a_regular_split_of_100_000_ranks_brings_most_a_few_words() {
        let by_node: Choice = |place| (Some(place / 128), 0);
        let columns: Choice = |place| (Some(place % 316), place as i32);
        let reversed: Choice = |place| (Some(0), -(place as i32));
        for choose in [by_node, columns, reversed] {
            let mut received = split(100_000, choose);
            received.sort_unstable();
            // The table of colours and keys would be 800,000 bytes.
            assert!(received[75_000] < 200 && received[99_999] < 80_000, "{}", received[99_999]);
        }
    }
}
