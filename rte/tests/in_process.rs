//! Ranks that are threads.

use std::sync::{Arc, mpsc};
use std::{thread, time::Duration};

use ironrail_rte::{Error, Rank, Rte, in_process};

/// Runs `rank` on each of `size` threads, and returns the results of those that did not panic.
fn job<T: Send + 'static>(size: u32, rank: fn(Arc<dyn Rte>) -> T) -> Vec<T> {
    let (results, finished) = mpsc::channel();
    for rte in in_process(size) {
        let results = results.clone();
        thread::spawn(move || results.send(rank(rte)));
    }
    drop(results);
    let next = || match finished.recv_timeout(Duration::from_secs(60)) {
        Err(mpsc::RecvTimeoutError::Timeout) => panic!("a rank hangs"),
        result => result.ok(),
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_fence_makes_every_put_visible() {
    let finished = job(4, |rte| {
        for round in 0..50 {
            let key = format!("round{round}");
            rte.put(&key, &[rte.rank().0 as u8, round]).unwrap();
            rte.fence().unwrap();
            for peer in 0..rte.size() {
                assert_eq!(rte.get(Rank(peer), &key).unwrap(), [peer as u8, round]);
            }
        }
    });
    assert_eq!(finished.len(), 4);
}

#[test]
fn an_abort_fails_the_fences_of_the_others() {
    let fences = job(3, |rte| if rte.rank() == Rank(1) { rte.abort(3) } else { rte.fence() });
    assert!(matches!(fences[..], [Err(Error::Left(Rank(1))), Err(Error::Left(Rank(1)))]));
}
