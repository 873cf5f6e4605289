//! The safe interface, on ranks that the crate's own test attribute starts.

mod arrays;
mod embedding;
mod files;
mod futures;
mod harness;
mod neighbours;
mod numbers;
mod partitions;
mod scalars;
mod scopes;
mod storage;
mod structs;
mod types;
mod values;
mod waiting;

/// Lengths, in `u32`s, that take no data, one frame, several frames, and rendezvous.
const LENGTHS: [usize; 4] = [0, 2, 2500, 300_001];

fn numbers(len: usize, seed: u32) -> Vec<u32> {
    (0..len as u32).map(|index| index * 7 + seed + 1).collect()
}

/// Runs a job of threads in this process, each with a stack of its own and these parameters.
fn in_process(
    size: u32,
    parameters: &[(&str, &str)],
    rank: impl Fn(&ironrail::Mpi) -> ironrail::Result<()> + Sync,
) {
    std::thread::scope(|threads| {
        for rte in ironrail::rte::in_process(size) {
            let builder = ironrail::Mpi::builder().isolated().rte(rte);
            let builder =
                parameters.iter().fold(builder, |builder, (name, value)| builder.set(name, value));
            threads.spawn(|| builder.run(&rank).unwrap());
        }
    });
}
