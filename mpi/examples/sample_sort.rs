//! Sorts records that are spread over the ranks: samples choose the splitters, and one all-to-all sends
//! each record to the rank that owns its range of keys.

use ironrail::collective::op::{Custom, Sum};
use ironrail::collective::{Collective, InPlace, Split};
use ironrail::{Communicator, Mpi, Plain, Result};

const RECORDS: u32 = 50_000;
/// For each rank. More of them balance the ranks better.
const SAMPLES: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Plain)]
struct Record {
    key: u64,
    serial: u32,
}

fn sort(world: &Communicator, mut records: Vec<Record>) -> Result<Vec<Record>> {
    let size = world.size() as usize;
    records.sort_unstable();
    let own: [Record; SAMPLES] =
        std::array::from_fn(|index| records[index * records.len() / SAMPLES]);
    let mut samples = vec![Record::default(); SAMPLES * size];
    world.allgather(&own, &mut samples)?;
    samples.sort_unstable();

    let start_of = |rank: usize| match samples.get(rank * SAMPLES) {
        Some(splitter) => records.partition_point(|record| record < splitter),
        None => records.len(),
    };
    let sent: Vec<usize> = (0..size).map(|rank| start_of(rank + 1) - start_of(rank)).collect();
    let mut received = vec![0; size];
    world.alltoall(&sent, &mut received)?;
    let mut sorted = vec![Record::default(); received.iter().sum()];
    world.alltoall(Split::by_counts(&records, sent)?, Split::by_counts(&mut sorted, received)?)?;
    sorted.sort_unstable();
    Ok(sorted)
}

/// The number of all ranks' records, and a sum that would change if one did.
fn fingerprint(world: &Communicator, records: &[Record]) -> Result<[u64; 2]> {
    let mixed =
        records.iter().map(|record| record.key.wrapping_mul(2 * u64::from(record.serial) + 1));
    let mut sums = [records.len() as u64, mixed.fold(0, u64::wrapping_add)];
    world.allreduce(InPlace, &mut sums, Sum)?;
    Ok(sums)
}

fn check(mpi: &Mpi) -> Result<()> {
    let world = &mpi.world();
    let mut random = fastrand::Rng::with_seed(world.rank().into());
    let record = |index| Record { key: random.u64(..), serial: world.rank() * RECORDS + index };
    let records: Vec<Record> = (0..RECORDS).map(record).collect();
    let before = fingerprint(world, &records)?;

    let sorted = sort(world, records)?;

    assert_eq!(fingerprint(world, &sorted)?, before);
    let (last, mut earlier) = ([sorted.last().copied().unwrap_or_default()], [Record::default()]);
    world.run(Collective::exscan(&last, &mut earlier, Custom::commutative(Record::max)))?;
    assert!(earlier.iter().chain(&sorted).is_sorted());
    println!("rank {} has {} of {} records", world.rank(), sorted.len(), before[0]);
    Ok(())
}

fn main() -> Result<()> {
    ironrail::run(check)
}

#[ironrail::test(ranks = [1, 2, 5])]
fn the_ranks_end_in_order(mpi: &Mpi) -> Result<()> {
    check(mpi)
}
