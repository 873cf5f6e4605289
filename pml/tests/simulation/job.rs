//! A simulated job, and buffers that know what they should hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ironrail_btl::sim::{Faults, Network};
use ironrail_btl::{Btl, Transports};
use ironrail_datatype::{Datatype, Primitive};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Buffer, Config, Pml};
use ironrail_rte::Rank;

/// Rounds of progress after which a job counts as hung.
const STEP_LIMIT: usize = 200_000;
const UNTOUCHED: u8 = 0xAA;
/// Untouched bytes on either side of a buffer.
const MARGIN: usize = 64;

/// `IRONRAIL_TEST_SEEDS` sets how many there are.
pub(crate) fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap())
}

pub(crate) struct Job {
    pub(crate) ranks: Vec<Pml>,
    pub(crate) network: Network,
    /// Each step takes one.
    pub(crate) microseconds: Arc<AtomicU64>,
    /// When a step takes a second instead.
    pub(crate) delay_at: Option<u64>,
}

impl Job {
    /// `module` makes a rank's module on a rail.
    pub(crate) fn new<M: Btl + 'static>(
        (size, rails): (u32, u8),
        seed: u64,
        (faults, settings): (Faults, Settings),
        mut module: impl FnMut(&Network, Rank, u8) -> M,
    ) -> Self {
        let network = Network::new(seed, faults);
        let open = |rank| {
            let mut transports = Transports::new(Rank(rank));
            for index in 0..rails {
                transports.add(module(&network, Rank(rank), index)).unwrap();
            }
            transports
        };
        let transports: Vec<_> = (0..size).map(open).collect();
        let addresses: Arc<[Vec<u8>]> = transports.iter().map(Transports::address).collect();
        let config = Config::resolve(&mut Registry::new(settings));
        let microseconds = Arc::new(AtomicU64::new(0));
        let start = |transports| {
            let (addresses, microseconds) = (addresses.clone(), microseconds.clone());
            let lookup = move |peer: Rank| Ok(addresses[peer.0 as usize].clone());
            let mut pml = Pml::new(&config, transports, size, lookup).unwrap();
            pml.set_clock(move || Duration::from_micros(microseconds.load(Relaxed)));
            pml
        };
        Self {
            ranks: transports.into_iter().map(start).collect(),
            network,
            microseconds,
            delay_at: None,
        }
    }

    pub(crate) fn step(&mut self, rank: usize) {
        let is_delayed = self.delay_at == Some(self.microseconds.load(Relaxed));
        self.microseconds.fetch_add(if is_delayed { 1_000_000 } else { 1 }, Relaxed);
        self.ranks[rank].progress();
        assert_eq!(self.ranks[rank].failure(), None);
    }

    /// Runs until nothing more can happen without a new call.
    pub(crate) fn settle(&mut self) {
        for _ in 0..STEP_LIMIT {
            if self.network.is_quiet() && self.ranks.iter().all(Pml::is_flushed) {
                return;
            }
            (0..self.ranks.len()).for_each(|rank| self.step(rank));
        }
        panic!("the job hangs");
    }

    pub(crate) fn assert_clean(&mut self) {
        self.settle();
        assert_eq!(self.network.registrations(), 0);
        assert!(self.ranks.iter().all(Pml::is_clean));
    }
}

/// Memory for `len` bytes, in one run or as every third byte, at a chosen offset from a multiple
/// of 64.
pub(crate) struct Memory {
    bytes: Vec<u8>,
    start: usize,
    stride: usize,
    len: usize,
}

impl Memory {
    pub(crate) fn new(len: usize, offset: usize, scattered: bool) -> Self {
        let stride = if scattered { 3 } else { 1 };
        let bytes = vec![UNTOUCHED; len * stride + offset + 3 * MARGIN];
        let start = bytes.as_ptr().align_offset(64) + MARGIN + offset;
        Self { bytes, start, stride, len }
    }

    fn image(&self, message: u64, len: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(message);
        let mut image = vec![UNTOUCHED; self.bytes.len()];
        image[self.start..]
            .iter_mut()
            .step_by(self.stride)
            .take(len)
            .for_each(|byte| *byte = random.u8(..));
        image
    }

    /// Fills the memory with the message of this number.
    pub(crate) fn holding(mut self, message: u64) -> Self {
        let image = self.image(message, self.len);
        self.bytes.copy_from_slice(&image);
        self
    }

    /// Whether it holds the first `len` bytes of a message, and nothing else has changed.
    pub(crate) fn holds(&self, message: u64, len: usize) -> bool {
        self.bytes == self.image(message, len)
    }

    /// Overwrites the memory, as a program may once its send is complete.
    pub(crate) fn reuse(&mut self) {
        self.bytes.fill(0);
    }

    pub(crate) fn buffer(&mut self) -> Buffer {
        let byte = Datatype::primitive(Primitive::Byte);
        let datatype = Datatype::vector(self.len, 1, self.stride as isize, &byte).unwrap();
        Buffer::typed(self.bytes.as_mut_ptr().wrapping_add(self.start), 1, &datatype).unwrap()
    }
}
