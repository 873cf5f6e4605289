//! The schedules that a team has used lately.

use std::sync::Arc;

use crate::schedule::Plan;
use crate::task::{Key, Operands};

const CAPACITY: usize = 32;

struct Entry {
    key: Key,
    /// The lengths that the key has no room for.
    lens: Box<[usize]>,
    plan: Arc<Plan>,
}

/// Newest first. The last makes way.
#[derive(Default)]
pub(crate) struct Cache(Vec<Entry>);

impl Cache {
    #[inline(always)]
    pub(crate) fn find(&self, key: &Key, operands: &Operands, lens: &[usize]) -> Option<usize> {
        self.0.iter().position(|entry| {
            entry.key == *key && (!key.has_lists() || entry.has_lens(operands, lens))
        })
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &Arc<Plan> {
        &self.0[index].plan
    }

    pub(crate) fn insert(
        &mut self,
        key: Key,
        operands: &Operands,
        lens: &[usize],
        plan: Plan,
    ) -> usize {
        self.0.truncate(CAPACITY - 1);
        let lens = operands.lens().chain(lens.iter().copied()).collect();
        self.0.insert(0, Entry { key, lens, plan: Arc::new(plan) });
        0
    }
}

impl Entry {
    #[inline(never)]
    fn has_lens(&self, operands: &Operands, lens: &[usize]) -> bool {
        operands.lens().chain(lens.iter().copied()).eq(self.lens.iter().copied())
    }
}
