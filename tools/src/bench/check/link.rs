//! The result of testing one pair of ports.

use crate::bench::error::Result;

/// A host's place among those that are tested, and a port's among that host's.
pub(super) type End = (usize, usize);

#[derive(Clone, Copy, Debug)]
pub(super) struct Figures {
    /// Half of the quickest round trip, in nanoseconds.
    pub(super) latency: u64,
    /// In bytes a second: from the first end to the second, and back.
    pub(super) bandwidth: [u64; 2],
}

impl Figures {
    pub(super) fn lower_bandwidth(&self) -> u64 {
        self.bandwidth[0].min(self.bandwidth[1])
    }
}

#[derive(Clone, Debug)]
pub(super) struct Link {
    /// The first has run the test.
    pub(super) ends: [End; 2],
    pub(super) outcome: std::result::Result<Figures, String>,
}

impl Link {
    /// Leaves one result for each link. The second end has one only if it could not connect, and the first has
    /// then heard nothing, so the later result says more.
    pub(super) fn merge(mut links: Vec<Self>) -> Vec<Self> {
        links.reverse();
        links.sort_by_key(|link| link.ends);
        links.dedup_by_key(|link| link.ends);
        links
    }

    pub(super) fn encode(all: &[Self]) -> Result<Vec<u8>> {
        let rows = all.iter().map(|Self { ends, outcome }| {
            (
                ends,
                outcome.as_ref().ok().map(|it| (it.latency, it.bandwidth)),
                outcome.as_ref().err(),
            )
        });
        Ok(serde_json::to_vec(&rows.collect::<Vec<_>>())?)
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Vec<Self>> {
        let from_row = |(ends, figures, cause): (_, Option<_>, Option<String>)| {
            let figures = figures.map(|(latency, bandwidth)| Figures { latency, bandwidth });
            Self { ends, outcome: figures.ok_or(cause.unwrap_or_default()) }
        };
        Ok(serde_json::from_slice::<Vec<_>>(bytes)?.into_iter().map(from_row).collect())
    }
}
