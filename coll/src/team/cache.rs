//! The schedules that a team has used lately.

use std::sync::Arc;

use ironrail_pml::Buffer;

use crate::key::{Operands, ScheduleKey};
use crate::schedule::CompiledSchedule;

const CAPACITY: usize = 32;

struct Entry {
    key: ScheduleKey,
    /// The lengths that the key has no room for.
    lens: Box<[usize]>,
    schedule: Arc<CompiledSchedule>,
}

/// Newest first. When it is full, the oldest entry is dropped.
#[derive(Default)]
pub(crate) struct Cache(Vec<Entry>);

impl Cache {
    #[inline(always)]
    pub(crate) fn find(
        &self,
        key: &ScheduleKey,
        operands: &Operands,
        lens: &[usize],
    ) -> Option<usize> {
        self.0.iter().position(|entry| {
            entry.key == *key && (!key.has_lists() || entry.has_lens(operands, lens))
        })
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &Arc<CompiledSchedule> {
        &self.0[index].schedule
    }

    pub(crate) fn insert(
        &mut self,
        key: ScheduleKey,
        operands: &Operands,
        lens: &[usize],
        schedule: CompiledSchedule,
    ) -> usize {
        self.0.truncate(CAPACITY - 1);
        let lens = operands.lens().chain(lens.iter().copied()).collect();
        self.0.insert(0, Entry { key, lens, schedule: Arc::new(schedule) });
        0
    }
}

impl Entry {
    /// The key has said how many blocks there are.
    #[inline(always)]
    fn has_lens(&self, operands: &Operands, lens: &[usize]) -> bool {
        let [input, output] = operands.lists();
        let are_same = |buffers: &[Buffer], lens: &[usize]| {
            buffers.iter().zip(lens).all(|(it, &len)| it.len() == len)
        };
        let (of_input, rest) = self.lens.split_at(input.len());
        let (of_output, rest) = rest.split_at(output.len());
        are_same(input, of_input) && are_same(output, of_output) && rest.iter().eq(lens)
    }
}
