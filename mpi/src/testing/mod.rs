//! `#[ironrail::test]`: the test's process starts its own binary again for each rank, and serves them
//! as their launcher.

mod link;
mod ranks;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, ExitCode, Termination};
use std::sync::Arc;
use std::time::Duration;

use crate::Mpi;

/// Holds `RANK SIZE`, in a process that is a rank.
const PLACE: &str = "IRONRAIL_TEST_RANK";
/// A rank's own output follows this line; what comes before is the test harness's.
const BEGIN: &str = "\nironrail: the rank begins\n";
const MOST_RANKS: u32 = 256;

/// Runs the test at `path` once with each number of ranks, and panics if any rank fails.
#[track_caller]
pub fn run_test<R: Termination>(
    path: &str,
    sizes: &[u32],
    seconds: u64,
    body: impl FnOnce(&Mpi) -> R,
) {
    if let Ok(place) = std::env::var(PLACE) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| be_rank(&place, body)));
        let _ = io::stdout().flush();
        // Returning would let `should_panic` judge the rank as well as the test.
        process::exit(outcome.unwrap_or(101));
    }
    assert!(
        !sizes.is_empty() && sizes.iter().all(|size| (1..=MOST_RANKS).contains(size)),
        "a test runs on 1 to {MOST_RANKS} ranks"
    );
    // The harness's names lack the crate's.
    let name = path.split_once("::").map_or(path, |(_, name)| name);
    for &size in sizes {
        if let Err(failure) = ranks::run(name, size, Duration::from_secs(seconds)) {
            panic!("on {size} ranks: {failure}");
        }
    }
}

fn be_rank<R: Termination>(place: &str, body: impl FnOnce(&Mpi) -> R) -> i32 {
    print!("{BEGIN}");
    let rte = link::Remote::join(place).expect("the rank joins its test");
    let mpi = Mpi::builder().rte(Arc::new(rte)).init().unwrap_or_else(|error| panic!("{error}"));
    if body(&mpi).report() != ExitCode::SUCCESS {
        // Finalizing would wait for ranks that may be waiting for this one.
        std::mem::forget(mpi);
        return 1;
    }
    mpi.finalize().unwrap_or_else(|error| panic!("{error}"));
    0
}
