//! The parameters of the `sm` component.

use std::path::PathBuf;
use std::time::Duration;

use ironrail_mca::Scope;

use super::Distance;
use crate::{Flags, Properties};

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(super) properties: Properties,
    pub(super) backing_directory: Option<PathBuf>,
    pub(super) cross_memory_attach: bool,
    pub(super) ring_limit: u32,
    pub(super) ring_threshold: u32,
    pub(super) ring_slots: u32,
    pub(super) ring_bulk: u32,
    pub(super) streaming_min: usize,
    pub(super) near_latency: Duration,
    pub(super) joint_min: usize,
    pub(super) joint_chunk: usize,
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
            eager_limit: 64 << 10,
            rndv_eager_limit: 64 << 10,
            max_send_size: 32 << 10,
            buffer_alignment: 64,
            rdma_pipeline_frag_size: 8 << 20,
            rdma_pipeline_depth: 1,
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
        let ring_limit =
            size("fbox_max", 16, 0..=4096, "Peers that get a ring of their own to this rank");
        let ring_threshold = size(
            "fbox_threshold",
            16,
            0..=1 << 30,
            "Frames sent through a peer's shared queue before asking it for a ring",
        );
        let ring_slots =
            size("fbox_slots", 256, 2..=1 << 16, "Frames in a ring, rounded up to a power of two");
        let ring_bulk = size(
            "fbox_size",
            1 << 20,
            256..=16 << 20,
            "Payload bytes in a ring, rounded up to a power of two that holds two fragments",
        );
        let streaming_min = size(
            "streaming_min",
            4 << 10,
            0..=usize::MAX,
            "Smallest fragment that is written without fetching its lines when the peer is not near, in bytes",
        );
        let joint_min = size(
            "joint_copy_min",
            32 << 10,
            0..=usize::MAX,
            "Smallest cross-memory copy that both ranks work on, in bytes",
        );
        let joint_chunk = size(
            "joint_copy_chunk",
            512 << 10,
            4096..=1 << 30,
            "Most bytes of such a copy that a rank claims at a time",
        );
        Self {
            backing_directory: (!backing_directory.is_empty()).then(|| backing_directory.into()),
            cross_memory_attach,
            ring_limit: ring_limit as u32,
            ring_threshold: ring_threshold as u32,
            ring_slots: ring_slots.next_power_of_two() as u32,
            ring_bulk: ring_bulk.max(2 * properties.max_send_size).next_power_of_two() as u32,
            streaming_min,
            near_latency: Distance::limit(scope),
            joint_min,
            joint_chunk,
            properties,
        }
    }
}
