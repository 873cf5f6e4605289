//! First-in, first-out queues of small integers, one for each pattern, with constant-time removal.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Context, Pattern};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Ends {
    first: u32,
    last: u32,
}

#[derive(Clone, Copy)]
struct Link {
    /// Not kept up for the first item of a queue.
    previous: u32,
    next: u32,
}

pub(super) struct Queues {
    /// One queue lives outside the map, so a program with one pattern at a time never hashes.
    /// Its `first` is `NONE` when the place is free.
    hot: (Pattern, Ends),
    map: FxHashMap<Pattern, Ends>,
    /// By item.
    links: Vec<Link>,
}

impl Default for Queues {
    fn default() -> Self {
        let hot = (Pattern::new(Context(0), None, None), Ends { first: NONE, last: NONE });
        Self { hot, map: FxHashMap::default(), links: Vec::new() }
    }
}

impl Ends {
    #[inline(always)]
    fn append(&mut self, item: u32, links: &mut [Link]) {
        links[item as usize].previous = self.last;
        links[self.last as usize].next = item;
        self.last = item;
    }

    fn unlink(&mut self, item: u32, links: &mut [Link]) {
        let Link { previous, next } = links[item as usize];
        if item == self.first {
            self.first = next;
        } else {
            links[previous as usize].next = next;
            match next {
                NONE => self.last = previous,
                _ => links[next as usize].previous = previous,
            }
        }
    }
}

impl Queues {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.hot.1.first == NONE && self.map.is_empty()
    }

    #[inline(always)]
    fn is_hot(&self, pattern: Pattern) -> bool {
        self.hot.1.first != NONE && self.hot.0 == pattern
    }

    /// `item` must be in none of these queues.
    #[inline(always)]
    pub(super) fn push(&mut self, pattern: Pattern, item: u32) {
        match self.links.get_mut(item as usize) {
            Some(link) => link.next = NONE,
            None => self.grow(item),
        }
        if self.is_empty() {
            self.hot = (pattern, Ends { first: item, last: item });
        } else if self.is_hot(pattern) {
            self.hot.1.append(item, &mut self.links);
        } else {
            self.push_hashed(pattern, item);
        }
    }

    #[cold]
    fn grow(&mut self, item: u32) {
        self.links.resize(item as usize + 1, Link { previous: NONE, next: NONE });
    }

    #[inline(never)]
    fn push_hashed(&mut self, pattern: Pattern, item: u32) {
        match self.map.entry(pattern) {
            Entry::Occupied(mut ends) => ends.get_mut().append(item, &mut self.links),
            Entry::Vacant(place) => _ = place.insert(Ends { first: item, last: item }),
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, pattern: Pattern) -> Option<u32> {
        if self.is_hot(pattern) {
            let item = self.hot.1.first;
            self.hot.1.first = self.links[item as usize].next;
            return Some(item);
        }
        self.pop_hashed(pattern)
    }

    #[inline(never)]
    fn pop_hashed(&mut self, pattern: Pattern) -> Option<u32> {
        if self.map.is_empty() {
            return None;
        }
        let Entry::Occupied(mut ends) = self.map.entry(pattern) else {
            return None;
        };
        let item = ends.get().first;
        match self.links[item as usize].next {
            NONE => _ = ends.remove(),
            next => ends.get_mut().first = next,
        }
        Some(item)
    }

    /// `item` must be in the queue of `pattern`.
    pub(super) fn remove(&mut self, pattern: Pattern, item: u32) {
        if self.is_hot(pattern) {
            self.hot.1.unlink(item, &mut self.links);
        } else if let Entry::Occupied(mut ends) = self.map.entry(pattern) {
            ends.get_mut().unlink(item, &mut self.links);
            if ends.get().first == NONE {
                ends.remove();
            }
        }
    }

    pub(super) fn first(&self, pattern: Pattern) -> Option<u32> {
        if self.is_hot(pattern) {
            return Some(self.hot.1.first);
        }
        self.map.get(&pattern).map(|ends| ends.first)
    }

    /// How many queues are in the map.
    pub(super) fn hashed(&self) -> usize {
        self.map.len()
    }

    /// The patterns whose queues are not empty.
    pub(super) fn patterns(&self) -> impl Iterator<Item = Pattern> {
        let hot = (self.hot.1.first != NONE).then_some(self.hot.0);
        hot.into_iter().chain(self.map.keys().copied())
    }
}
