//! What the ranks of a very large job exchange with their launcher.
//!
//! No fence waits. When a key is wanted from a rank that has not run, the launcher starts that rank, and stops it
//! once it has put the key. So every rank that works for others is run, and the rest are like the neighbours here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ironrail_btl::sim::{Faults, Network};
use ironrail_core::{Address, Buffer, CommId, Mode, Runtime};
use ironrail_mca::Settings;
use ironrail_rte::{Error, Rank, Rte};

use crate::network::{run_all, start};

const RANKS: u32 = 100_000;
const NEIGHBOURS: u32 = 26;
/// The length of a real address, with eight RDMA ports and two interfaces. A simulated one counts as much.
const ADDRESS: usize = 1500;

struct Launcher {
    node_of: fn(u32) -> u32,
    values: Mutex<HashMap<(Rank, String), Vec<u8>>>,
    /// For each start of a rank, the bytes that it has exchanged.
    traffic: Mutex<Vec<usize>>,
}

struct Client {
    launcher: Arc<Launcher>,
    rank: Rank,
    /// Its index in the traffic.
    start: usize,
    /// The key after which it is stopped.
    last_key: Option<String>,
}

impl Client {
    fn new(launcher: &Arc<Launcher>, rank: Rank, last_key: Option<&str>) -> Self {
        let mut traffic = launcher.traffic.lock().unwrap();
        traffic.push(0);
        let (start, last_key) = (traffic.len() - 1, last_key.map(String::from));
        Self { launcher: launcher.clone(), rank, start, last_key }
    }

    /// PMI-1 has two digits for a byte, and a request and a reply for each piece of a value.
    fn count(&self, key: &str, len: usize) {
        let len = if key == "btl" { ADDRESS } else { len };
        self.launcher.traffic.lock().unwrap()[self.start] += 2 * len + 128 * (1 + len / 400);
    }

    fn stored(&self, peer: Rank, key: &str) -> Option<Vec<u8>> {
        self.launcher.values.lock().unwrap().get(&(peer, key.into())).cloned()
    }
}

impl Rte for Client {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> u32 {
        RANKS
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.count(key, value.len());
        self.launcher.values.lock().unwrap().insert((self.rank, key.into()), value.into());
        if self.last_key.as_deref() == Some(key) { Err(Error::Left(self.rank)) } else { Ok(()) }
    }

    fn fence(&self) -> Result<(), Error> {
        self.count("", 0);
        Ok(())
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        let value = if key == "locality" {
            // It begins with the host's identity.
            let mut locality = self.stored(Rank(0), key).unwrap();
            locality[..4].copy_from_slice(&(self.launcher.node_of)(peer.0).to_le_bytes());
            locality
        } else {
            self.stored(peer, key).unwrap_or_else(|| {
                let mut settings = Settings::new();
                settings.set("btl", "self").set("pml", "ob1");
                let client = Arc::new(Client::new(&self.launcher, peer, Some(key)));
                assert!(Runtime::start(settings, Some(client)).is_err());
                self.stored(peer, key).unwrap()
            })
        };
        self.count(key, value.len());
        Ok(value)
    }

    fn crowded(&self) -> bool {
        true
    }

    fn finalize(&self) -> Result<(), Error> {
        Ok(())
    }

    fn abort(&self, status: i32) -> ! {
        panic!("rank {} aborted with {status}", self.rank)
    }
}

/// The most bytes that any rank exchanges with the launcher, if it talks to 26 neighbours.
fn most_traffic(node_of: fn(u32) -> u32) -> usize {
    let launcher =
        Arc::new(Launcher { node_of, values: Mutex::default(), traffic: Mutex::default() });
    let network = Network::new(0, Faults::default());
    let join = |rank| start(&network, 0, Arc::new(Client::new(&launcher, Rank(rank), None)));
    let runtimes: Vec<_> = (0..=NEIGHBOURS).map(|rank| Arc::new(join(rank))).collect();
    run_all(runtimes.iter().cloned().map(|runtime| {
        move || {
            for rank in if runtime.rank() == Rank(0) { 1..=NEIGHBOURS } else { 0..=0 } {
                let peer = Address { comm: CommId::WORLD, rank: rank as i32, tag: 0 };
                // SAFETY: the buffers are empty.
                unsafe {
                    runtime.send(peer, Buffer::EMPTY, Mode::Standard).unwrap();
                    runtime.recv(peer, Buffer::EMPTY).unwrap().check().unwrap();
                }
            }
        }
    }));
    let traffic = launcher.traffic.lock().unwrap().clone();
    // Any of the others, stopped or not, would at most go on to do all that rank 0 did.
    assert!(traffic[0] > NEIGHBOURS as usize * ADDRESS);
    traffic[0] + traffic[1..].iter().max().unwrap()
}

#[test]
fn no_rank_of_100_000_exchanges_a_mebibyte_with_the_launcher() {
    let in_blocks = most_traffic(|rank| rank / 128);
    let in_turn = most_traffic(|rank| rank % RANKS.div_ceil(128));
    println!("at most {in_blocks} bytes with ranks in blocks, and {in_turn} with ranks in turn");
    assert!(in_blocks.max(in_turn) < 1 << 20);
}
