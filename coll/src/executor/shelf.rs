//! The executor's references to plans. A run may outlive its team, but a repeated call must not
//! pay for an atomic count: so the executor keeps one reference to each plan, and counts plainly.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use slab::Slab;

use crate::schedule::Plan;

struct Held {
    plan: Arc<Plan>,
    runs: usize,
}

#[derive(Default)]
pub(super) struct Shelf {
    held: Slab<Held>,
    /// The number of plans at which to look for those that nobody else has any more.
    sweep_at: usize,
}

impl Shelf {
    #[inline(always)]
    pub(super) fn hold(&mut self, plan: &Arc<Plan>) -> u32 {
        let place = plan.shelf.load(Relaxed);
        match self.held.get_mut(place as usize) {
            Some(held) if Arc::ptr_eq(&held.plan, plan) => {
                held.runs += 1;
                place
            }
            _ => self.add(plan),
        }
    }

    #[cold]
    fn add(&mut self, plan: &Arc<Plan>) -> u32 {
        if self.held.len() >= self.sweep_at {
            self.held.retain(|_, held| held.runs > 0 || Arc::strong_count(&held.plan) > 1);
            self.sweep_at = 2 * self.held.len() + 4;
        }
        let place = self.held.insert(Held { plan: plan.clone(), runs: 1 }) as u32;
        plan.shelf.store(place, Relaxed);
        place
    }

    #[inline(always)]
    pub(super) fn get(&self, place: u32) -> &Plan {
        &self.held[place as usize].plan
    }

    #[inline(always)]
    pub(super) fn let_go(&mut self, place: u32) {
        self.held[place as usize].runs -= 1;
    }
}
