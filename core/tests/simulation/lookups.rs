//! A slow launcher holds up only the call that needs its answer.

use std::sync::{Arc, Barrier};

use ironrail_btl::sim::{Faults, Network};
use ironrail_core::{Address, Buffer, CommId, Mode, Runtime};
use ironrail_rte::{Error, Rank, Rte};

use crate::network::{run_all, start};

/// Meets the test at a barrier before and after it gives rank 1's address.
struct SlowLauncher(Arc<dyn Rte>, Arc<Barrier>);

impl Rte for SlowLauncher {
    fn rank(&self) -> Rank {
        self.0.rank()
    }

    fn size(&self) -> u32 {
        self.0.size()
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.0.put(key, value)
    }

    fn fence(&self) -> Result<(), Error> {
        self.0.fence()
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        if (self.rank(), peer, key) == (Rank(0), Rank(1), "btl") {
            self.1.wait();
            self.1.wait();
        }
        self.0.get(peer, key)
    }

    fn crowded(&self) -> bool {
        self.0.crowded()
    }

    fn finalize(&self) -> Result<(), Error> {
        self.0.finalize()
    }

    fn abort(&self, status: i32) -> ! {
        self.0.abort(status)
    }
}

fn exchange(runtime: &Runtime, rank: i32) {
    let peer = Address { comm: CommId::WORLD, rank, tag: 0 };
    // SAFETY: the buffers are empty.
    unsafe {
        runtime.send(peer, Buffer::EMPTY, Mode::Standard).unwrap();
        runtime.recv(peer, Buffer::EMPTY).unwrap().check().unwrap();
    }
}

#[test]
fn another_thread_communicates_while_an_address_is_looked_up() {
    let (network, lookup) = (Network::new(0, Faults::default()), Arc::new(Barrier::new(2)));
    run_all(ironrail_rte::in_process(3).into_iter().map(|rte| {
        let (network, lookup) = (network.clone(), lookup.clone());
        move || {
            let runtime = start(&network, 0, Arc::new(SlowLauncher(rte, lookup.clone())));
            std::thread::scope(|threads| match runtime.rank().0 {
                0 => {
                    exchange(&runtime, 2);
                    threads.spawn(|| exchange(&runtime, 1));
                    lookup.wait();
                    exchange(&runtime, 2);
                    lookup.wait();
                }
                1 => {
                    let first = Address { comm: CommId::WORLD, rank: 0, tag: 0 };
                    runtime.probe(first, true, false).unwrap();
                    exchange(&runtime, 0);
                }
                _ => (0..2).for_each(|_| exchange(&runtime, 0)),
            });
            runtime.finalize().unwrap();
        }
    }));
}
