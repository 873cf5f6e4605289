//! The executor's references to schedules. A run may outlive its team, but a repeated call must not
//! pay for an atomic count: so the executor keeps one reference to each, and counts its runs
//! without atomics.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use slab::Slab;

use crate::schedule::CompiledSchedule;

struct Entry {
    schedule: Arc<CompiledSchedule>,
    runs: usize,
}

#[derive(Default)]
pub(super) struct ScheduleTable {
    held: Slab<Entry>,
    /// The size at which to drop the schedules that no run or team holds any more.
    collect_at: usize,
}

impl ScheduleTable {
    #[inline(always)]
    pub(super) fn hold(&mut self, schedule: &Arc<CompiledSchedule>) -> u32 {
        let place = schedule.table_index.load(Relaxed);
        match self.held.get_mut(place as usize) {
            Some(held) if Arc::ptr_eq(&held.schedule, schedule) => {
                held.runs += 1;
                place
            }
            _ => self.add(schedule),
        }
    }

    #[cold]
    fn add(&mut self, schedule: &Arc<CompiledSchedule>) -> u32 {
        if self.held.len() >= self.collect_at {
            self.held.retain(|_, held| held.runs > 0 || Arc::strong_count(&held.schedule) > 1);
            self.collect_at = 2 * self.held.len() + 4;
        }
        let place = self.held.insert(Entry { schedule: schedule.clone(), runs: 1 }) as u32;
        schedule.table_index.store(place, Relaxed);
        place
    }

    #[inline(always)]
    pub(super) fn get(&self, place: u32) -> &CompiledSchedule {
        &self.held[place as usize].schedule
    }

    #[inline(always)]
    pub(super) fn release(&mut self, place: u32) {
        self.held[place as usize].runs -= 1;
    }
}
