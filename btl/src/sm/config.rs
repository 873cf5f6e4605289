//! The parameters of the `sm` component.

use std::path::PathBuf;
use std::time::Duration;

use ironrail_mca::Scope;

use super::Distance;
use super::address::Address;
use super::cells::Place;
use super::segment::Geometry;
use crate::{Flags, Properties};

/// A pool has larger cells rather than more than this.
const MOST_CELLS: usize = 256;
pub(super) const JOINT_MIN: usize = 32 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(super) properties: Properties,
    pub(super) backing_directory: Option<PathBuf>,
    pub(super) cross_memory_attach: bool,
    pub(super) geometry: Geometry,
    pub(super) ring_threshold: u32,
    pub(super) streaming_min: usize,
    pub(super) near_latency: Duration,
    /// `None` for [`JOINT_MIN`].
    pub(crate) joint_min: Option<usize>,
    pub(super) joint_chunk: usize,
    /// Whether senders take the lock of this rank's shared queue.
    pub(crate) is_robust: bool,
}

impl Config {
    pub(crate) fn exclusivity(&self) -> u32 {
        self.properties.exclusivity
    }

    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Self {
        let defaults = Properties {
            exclusivity: 65536,
            latency: 1,
            bandwidth: 100_000,
            flags: Flags::all(),
            eager_limit: 256 << 10,
            rndv_eager_limit: 64 << 10,
            max_send_size: 32 << 10,
            buffer_alignment: 64,
            rdma_pipeline_frag_size: 8 << 20,
            rdma_pipeline_depth: 1,
            reaches_other_jobs: true,
            ..Properties::new("sm")
        };
        let properties = defaults.resolve(scope);
        let backing_directory = scope
            .text("backing_directory", "")
            .level(3)
            .help("Folder on whose file system the unnamed segments are made (empty: plain memory)")
            .get();
        let cross_memory_attach = scope
            .choice("single_copy_mechanism", true, &[("cma", true), ("none", false)])
            .level(3)
            .help("How large messages move: cross-memory attach where it is allowed, or two copies")
            .get();

        let mut size = |name, default, range, help| {
            scope.size(name, default).range(range).level(5).help(help).get()
        };
        let ring_limit = size(
            "fbox_max",
            16,
            0..=4096,
            "How many of the peers that send most to a rank get a ring of their own, which is faster than the common queue",
        );
        let ring_threshold = size(
            "fbox_threshold",
            16,
            0..=1 << 30,
            "A peer gets a ring of its own once it has sent this many frames, among 32 times as many from all peers",
        );
        let ring_slots =
            size("fbox_slots", 256, 2..=1 << 16, "Frames in a ring, rounded up to a power of two");
        let pool = size(
            "fbox_size",
            2 << 20,
            256..=16 << 20,
            "Shared memory, in bytes, for the data in all of a rank's rings, besides one fragment each; the queue of its other peers gets a quarter as much",
        );
        let streaming_min = size(
            "streaming_min",
            2 << 10,
            0..=usize::MAX,
            "Smallest fragment, in bytes, that is written past the cache when the receiver's core is distant",
        );
        let joint_chunk = size(
            "joint_copy_chunk",
            512 << 10,
            4096..=1 << 30,
            "When both ranks work on one cross-memory copy, the most bytes that each takes at a time",
        );
        let joint_min = scope
            .size("joint_copy_min", JOINT_MIN)
            .level(5)
            .help("Smallest cross-memory copy that both ranks work on, in bytes; if it is not set, ranks that share CPUs copy alone")
            .get_set();
        // Control frames carry an address.
        let cell_size = properties
            .max_send_size
            .max(size_of::<Address>())
            .max(pool / MOST_CELLS)
            .next_power_of_two();
        let cells = pool.div_ceil(cell_size).max(2);
        let geometry = Geometry {
            rings: ring_limit.min(Place::REACH / cell_size - cells) as u32,
            slots: ring_slots.next_power_of_two() as u32,
            cells: cells as u32,
            cell_size: cell_size as u32,
        };
        Self {
            backing_directory: (!backing_directory.is_empty()).then(|| backing_directory.into()),
            cross_memory_attach,
            geometry,
            ring_threshold: ring_threshold as u32,
            streaming_min,
            near_latency: Distance::limit(scope),
            joint_min,
            joint_chunk,
            is_robust: false,
            properties,
        }
    }
}
