//! Latency, bandwidth and message rate between two ranks.

use ironrail::Mpi;

use super::error::Result;
use super::patterns::{PingPong, Stream};
use super::report::Report;
use super::table::{Column, Table};
use super::timing::{self, sizes};

pub(super) const TABLE: Table = Table {
    columns: &[
        Column::new("bytes", "bytes", 0),
        Column::new("latency_us", "latency (us)", 3),
        Column::new("bandwidth_mb_s", "bandwidth (MB/s)", 3),
        Column::new("messages_s", "messages/s", 1),
        Column::new("protocol", "protocol", 0),
    ],
    footnote: "Latency is half a round trip, mostly by that protocol; bandwidth and rate are of a one-way stream.",
};

const PROTOCOLS: [&str; 5] = ["eager", "rendezvous", "copy", "get", "put"];

pub(super) fn measure(mpi: &Mpi, peer: u32, max_size: usize, report: &mut Report) -> Result<()> {
    let (world, sizes) = (&mpi.world(), sizes(max_size));
    report.begin()?;
    for &size in &sizes {
        let before = mpi.counters();
        let latency = timing::seconds_per_message(world, peer, PingPong::new(world, peer, size))?;
        let after = mpi.counters();
        let carried = |protocol: &&str| {
            let counter = format!("pml_{protocol}_bytes");
            after[&counter] - before[&counter]
        };
        let protocol = PROTOCOLS.into_iter().rev().max_by_key(carried);
        let gap = timing::seconds_per_message(world, peer, Stream::new(world, peer, size)?)?;
        let [latency, bandwidth, rate] =
            [latency * 1e6, size as f64 / gap / 1e6, 1.0 / gap].map(Into::into);
        report.add(vec![size.into(), latency, bandwidth, rate, protocol.into()], sizes.len())?;
    }
    Ok(())
}
