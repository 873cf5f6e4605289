//! A job whose ranks are threads.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use ironrail_bml::{Bml, Endpoints};
use ironrail_btl::sim::{Faults, Network};
use ironrail_btl::{Flags, Properties, Transports};
use ironrail_datatype::{Buffer, Kernel, Op, Primitive};
use ironrail_mca::{Registry, Settings};
use ironrail_osc::{Config, Driver, Error, Member, Memory, Osc, Shape, Update, Window};
use ironrail_rte::Rank;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What the ranks have told each other, by round and rank.
type Told = Mutex<BTreeMap<(u32, u32), Vec<u8>>>;

pub(crate) struct Process<'job> {
    pub(crate) rank: u32,
    /// The ranks that have a thread.
    ranks: &'job [u32],
    bml: RefCell<Bml<Osc>>,
    pub(crate) network: Network,
    told: &'job Told,
    round: Cell<u32>,
    deadline: Instant,
}

impl Driver for Process<'_> {
    fn wait<T>(&self, mut step: impl FnMut(&mut Osc, &mut Endpoints) -> Option<T>) -> T {
        let mut bml = self.bml.borrow_mut();
        loop {
            let (osc, endpoints) = bml.first_mut();
            if let Some(result) = step(osc, endpoints) {
                return result;
            }
            if !bml.progress() {
                thread::sleep(Duration::from_micros(10));
            }
            assert!(Instant::now() < self.deadline, "rank {} hangs", self.rank);
        }
    }
}

impl Process<'_> {
    pub(crate) fn gather(&self, mine: &[u8]) -> Vec<Vec<u8>> {
        let round = self.round.replace(self.round.get() + 1);
        self.told.lock().unwrap().insert((round, self.rank), mine.to_vec());
        self.wait(|_, _| {
            let told = self.told.lock().unwrap();
            self.ranks.iter().map(|&rank| told.get(&(round, rank)).cloned()).collect()
        })
    }

    pub(crate) fn barrier(&self) -> Result<(), Error> {
        self.gather(&[]);
        Ok(())
    }

    /// Has a window of `memory` while `body` runs. What the ranks tell goes through `hear`.
    pub(crate) fn with_window(
        &self,
        memory: &mut [u64],
        hear: impl Fn(Vec<u8>) -> Vec<u8>,
        body: impl FnOnce(Window),
    ) {
        self.with_shape(self.shape(memory, 1), hear, body);
    }

    /// For a window of `memory`, with so many ranks on each node.
    pub(crate) fn shape(&self, memory: &mut [u64], on_a_node: u32) -> Shape {
        let members = self.ranks.iter().map(|&rank| Member::new(Rank(rank), rank / on_a_node));
        let memory = Memory::Lent(memory.as_mut_ptr() as usize, size_of_val(memory));
        Shape::new(self.rank, members.collect(), memory, 8)
    }

    /// The caller keeps the shape's memory until this returns.
    pub(crate) fn with_shape(
        &self,
        shape: Shape,
        hear: impl Fn(Vec<u8>) -> Vec<u8>,
        body: impl FnOnce(Window),
    ) {
        let gather = |mine: &[u8]| Ok(self.gather(mine).into_iter().map(&hear).collect());
        // SAFETY: the memory is borrowed until the window is freed below.
        let window = unsafe { Window::create(self, shape, gather) };
        let window = window.unwrap();
        body(window);
        window.free(self, || self.barrier()).unwrap();
    }
}

/// A rail's number, and its properties.
pub(crate) fn rail(number: u8, flags: Flags) -> (u8, Properties) {
    let mut properties = Properties::new("sim");
    (properties.flags, properties.max_send_size) = (flags, 256);
    (number, properties)
}

pub(crate) fn run(size: u32, flags: Flags, faults: Faults, program: impl Fn(&Process<'_>) + Sync) {
    run_on(&Vec::from_iter(0..size), size, |_| vec![rail(0, flags)], faults, program);
}

/// Runs some ranks of a job of `size`, each with its own rails.
pub(crate) fn run_on(
    ranks: &[u32],
    size: u32,
    rails: impl Fn(u32) -> Vec<(u8, Properties)>,
    faults: Faults,
    program: impl Fn(&Process<'_>) + Sync,
) {
    let (network, told) = (Network::new(1, faults), Told::default());
    let open = |&rank: &u32| {
        let mut transports = Transports::new(Rank(rank));
        for (number, properties) in rails(rank) {
            transports.add(network.module(Rank(rank), number, properties)).unwrap();
        }
        transports
    };
    let transports: Vec<_> = ranks.iter().map(open).collect();
    let addresses: Arc<[Vec<u8>]> = transports.iter().map(Transports::address).collect();
    thread::scope(|scope| {
        for (&rank, transports) in ranks.iter().zip(transports) {
            let (addresses, told, program) = (addresses.clone(), &told, &program);
            let network = network.clone();
            scope.spawn(move || {
                let osc = Osc::new(Config::resolve(&mut Registry::new(Settings::new())));
                let lookup =
                    move |peer: Rank| Ok(addresses[peer.0 as usize % addresses.len()].clone());
                let bml = RefCell::new(Bml::new(Endpoints::new(transports, size, lookup), osc));
                let deadline = Instant::now() + TIME_LIMIT;
                program(&Process {
                    rank,
                    ranks,
                    bml,
                    network,
                    told,
                    round: Cell::new(0),
                    deadline,
                });
            });
        }
    });
    assert_eq!(network.registrations(), 0);
}

pub(crate) fn buffer(values: &mut [u64]) -> Buffer {
    Buffer::bytes(values.as_mut_ptr().cast(), size_of_val(values))
}

pub(crate) fn combine(op: Op, primitive: Primitive) -> Update {
    Update::Combine(Kernel::new(op, &primitive.into()).unwrap())
}

pub(crate) fn sum() -> Update {
    combine(Op::Sum, Primitive::U64)
}
