//! A queue whose memory follows its length. A ring buffer would touch up to twice as much, and keep it.

use std::collections::VecDeque;

const CHUNK: usize = 1024;

pub(super) struct Fifo<T> {
    /// Only the last may be empty, and then it is the only one.
    chunks: VecDeque<VecDeque<T>>,
    len: usize,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self { chunks: VecDeque::new(), len: 0 }
    }
}

impl<T> Fifo<T> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn push(&mut self, item: T) {
        self.len += 1;
        match self.chunks.back_mut() {
            Some(chunk) if chunk.len() < CHUNK => chunk.push_back(item),
            _ => self.chunks.push_back(VecDeque::from([item])),
        }
    }

    pub(super) fn first(&self) -> Option<&T> {
        self.chunks.front()?.front()
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        let item = self.chunks.front_mut()?.pop_front()?;
        self.len -= 1;
        if self.chunks[0].is_empty() && self.len > 0 {
            self.chunks.pop_front();
        }
        Some(item)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().flatten()
    }

    pub(super) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        let chunks = std::mem::take(self).chunks;
        chunks.into_iter().flatten().filter(keep).for_each(|item| self.push(item));
    }
}
