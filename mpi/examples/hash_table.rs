//! A table of counts that is spread over the ranks, and that each updates with one-sided atomics. No
//! rank ever serves a request, so none waits for another that is busy.

use ironrail::collective::op::{Keep, Sum};
use ironrail::window::Epoch;
use ironrail::{Mpi, Result};

/// For each rank. A slot is two words: its key, which is 0 while it is free, and its count.
const SLOTS: u64 = 1024;
const KEYS: u64 = 600;

struct Table<'window> {
    epoch: Epoch<'window, u64>,
    ranks: u64,
}

impl Table<'_> {
    /// The slots where a key may lie, in order, as a rank and an offset.
    fn probes(&self, key: u64) -> impl Iterator<Item = (u32, usize)> {
        let (all, first) = (self.ranks * SLOTS, key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32);
        (first..first + all)
            .map(move |slot| ((slot % all / SLOTS) as u32, 2 * (slot % SLOTS) as usize))
    }

    fn add(&self, key: u64, amount: u64) -> Result<()> {
        for (rank, offset) in self.probes(key) {
            let found = self.epoch.compare_and_swap(0, key, (rank, offset))?;
            if found == 0 || found == key {
                return self.epoch.accumulate(&[amount], (rank, offset + 1), Sum);
            }
        }
        panic!("the table is full")
    }

    fn get(&self, key: u64) -> Result<Option<u64>> {
        for (rank, offset) in self.probes(key) {
            let mut slot = [0; 2];
            self.epoch.get_accumulate(&[0; 2], &mut slot, (rank, offset), Keep)?;
            if slot[0] == 0 || slot[0] == key {
                return Ok((slot[0] == key).then_some(slot[1]));
            }
        }
        Ok(None)
    }
}

fn count(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, ranks) = (u64::from(world.rank()), u64::from(world.size()));
    let window = world.allocate_window::<u64>(2 * SLOTS as usize)?;
    let table = Table { epoch: window.lock_all()?, ranks };

    // All ranks race for the same keys.
    for index in 1..=KEYS {
        table.add(index * index, index + rank)?;
    }
    table.epoch.flush()?;
    world.barrier()?;

    for index in 1..=KEYS {
        assert_eq!(table.get(index * index)?, Some(index * ranks + ranks * (ranks - 1) / 2));
        assert_eq!(table.get(index * index + 1)?, None);
    }
    println!("rank {rank} found all {KEYS} counts right");
    Ok(())
}

fn main() -> Result<()> {
    ironrail::run(count)
}

#[ironrail::test(ranks = [1, 4])]
fn no_update_is_lost(mpi: &Mpi) -> Result<()> {
    count(mpi)
}
