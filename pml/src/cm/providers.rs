//! What Ironrail knows of each provider: its hardware, and where it changes protocol.

use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::{env, fs};

use super::wire::HEADER;

type Version = (u32, u32);
const EVERY: Range<Version> = (0, 0)..(u32::MAX, 0);

/// A length at which a provider changes its way of sending.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    /// `None` if it is fixed.
    pub(super) variable: Option<&'static str>,
    default: usize,
    /// 1 if a message of just this length takes the later way, and otherwise 0.
    past: usize,
    /// The values that the provider accepts.
    bounds: (usize, usize),
}

impl Threshold {
    const fn new(variable: &'static str, default: usize, past: usize) -> Self {
        Self { variable: Some(variable), default, past, bounds: (1, usize::MAX) }
    }

    /// The longest message that takes the earlier way, given the variable's text.
    fn last(&self, set: Option<&str>) -> usize {
        let value = set.and_then(ironrail_mca::parse_size).unwrap_or(self.default);
        value.saturating_sub(self.past + HEADER)
    }

    /// The same, as the environment stands.
    pub(super) fn current(&self) -> usize {
        self.last(self.variable.and_then(|name| env::var(name).ok()).as_deref())
    }

    /// The value that lets messages up to `eager_limit` take the earlier way.
    pub(super) fn value_for(&self, eager_limit: usize) -> usize {
        (eager_limit + HEADER + self.past).clamp(self.bounds.0, self.bounds.1)
    }
}

pub(super) struct Provider {
    pub(super) name: &'static str,
    /// The versions of libfabric that this describes.
    versions: Range<Version>,
    /// The kernel's driver of its adapters.
    driver: Option<&'static str>,
    /// Where its rendezvous begins.
    pub(super) rendezvous: Threshold,
    /// Where it goes from programmed I/O to the adapter's DMA engines.
    sdma: Option<Threshold>,
}

/// Those with hardware are tried in this order.
pub(super) static PROVIDERS: [Provider; 7] = [
    Provider {
        name: "psm2",
        versions: EVERY,
        driver: Some("hfi1"),
        rendezvous: Threshold::new("PSM2_MQ_RNDV_HFI_THRESH", 64000, 0),
        sdma: Some(Threshold::new("PSM2_MQ_EAGER_SDMA_SZ", 16000, 0)),
    },
    Provider {
        name: "opx",
        versions: EVERY,
        driver: Some("hfi1"),
        rendezvous: Threshold {
            bounds: (64, 65536),
            ..Threshold::new("FI_OPX_RZV_MIN_PAYLOAD_BYTES", 16385, 1)
        },
        sdma: Some(Threshold::new("FI_OPX_SDMA_MIN_PAYLOAD_BYTES", 16385, 1)),
    },
    Provider {
        name: "efa",
        versions: EVERY,
        driver: Some("efa"),
        rendezvous: Threshold::new("FI_EFA_INTER_MAX_MEDIUM_MESSAGE_SIZE", 65536, 1),
        sdma: None,
    },
    Provider {
        name: "cxi",
        versions: EVERY,
        driver: Some("cxi"),
        rendezvous: Threshold::new("FI_CXI_RDZV_THRESHOLD", 16384, 0),
        sdma: None,
    },
    // These receive straight from the socket, and then ignore `FI_OFI_RXM_SAR_LIMIT`.
    Provider {
        name: "tcp;ofi_rxm",
        versions: (1, 13)..(1, 18),
        driver: None,
        rendezvous: Threshold::new("FI_OFI_RXM_EAGER_LIMIT", 16384, 0),
        sdma: None,
    },
    Provider {
        name: "ofi_rxm",
        versions: EVERY,
        driver: None,
        rendezvous: Threshold::new("FI_OFI_RXM_SAR_LIMIT", 16384, 0),
        sdma: None,
    },
    Provider {
        name: "shm",
        versions: EVERY,
        driver: None,
        rendezvous: Threshold { variable: None, ..Threshold::new("", 4096, 0) },
        sdma: None,
    },
];

/// The entry for a name such as `tcp;ofi_rxm`, whose last layer has the protocols.
pub(super) fn named(name: &str, version: Version) -> Option<&'static Provider> {
    let names = [name, name.rsplit(';').next()?];
    let mut current = PROVIDERS.iter().filter(|known| known.versions.contains(&version));
    current.find(|known| names.iter().any(|name| known.name.eq_ignore_ascii_case(name)))
}

/// The providers whose adapters appear under `classes`, which is `/sys/class`.
pub(super) fn with_hardware(classes: &Path) -> Vec<&'static str> {
    let devices = |class| fs::read_dir(classes.join(class)).into_iter().flatten().flatten();
    let driver = |device: fs::DirEntry| fs::read_link(device.path().join("device/driver")).ok();
    let mut drivers: Vec<_> = devices("infiniband").filter_map(driver).collect();
    drivers.extend(devices("cxi").next().map(|_| "cxi".into()));
    let is_here = |name| drivers.iter().any(|driver| driver.ends_with(name));
    let found = PROVIDERS.iter().filter(|provider| provider.driver.is_some_and(is_here));
    found.map(|provider| provider.name).collect()
}

/// What carries a message of each length.
pub(super) fn ranges(
    provider: Option<&Provider>,
    eager_limit: usize,
    last_before: impl Fn(&Threshold) -> usize,
) -> Vec<(RangeInclusive<usize>, &'static str)> {
    let eager = provider.map_or(usize::MAX, |known| last_before(&known.rendezvous));
    let eager = eager.min(eager_limit);
    let mut ends = match provider.and_then(|known| known.sdma.as_ref()) {
        Some(sdma) => vec![(last_before(sdma).min(eager), "PIO eager"), (eager, "SDMA eager")],
        None => vec![(eager, "eager")],
    };
    ends.push((eager_limit, "rendezvous, from a copy so that the send need not wait"));
    ends.push((usize::MAX, "rendezvous"));
    let mut next = Some(0);
    let range = |(last, protocol): (usize, _)| {
        let first = next.filter(|&first| first <= last)?;
        next = last.checked_add(1);
        Some((first..=last, protocol))
    };
    ends.into_iter().filter_map(range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adapters_are_told_by_their_drivers() {
        let classes = tempfile::tempdir().unwrap();
        let add = |device: &str, driver: &str| {
            let folder = classes.path().join(device).join("device");
            fs::create_dir_all(&folder).unwrap();
            std::os::unix::fs::symlink(format!("../drivers/{driver}"), folder.join("driver"))
                .unwrap();
            with_hardware(classes.path())
        };
        assert!(add("infiniband/mlx5_0", "mlx5_core").is_empty());
        assert_eq!(add("infiniband/rdmap0s6", "efa"), ["efa"]);
        assert_eq!(add("infiniband/opap1s0", "hfi1"), ["psm2", "opx", "efa"]);
        assert_eq!(add("cxi/cxi0", "cxi_ss1"), ["psm2", "opx", "efa", "cxi"]);
    }

    #[test]
    fn psm2_has_three_ranges_and_the_eager_limit_moves_the_last() {
        let psm2 = named("psm2", (1, 17)).unwrap();
        let value = psm2.rendezvous.value_for(160_000).to_string();
        let last = |threshold: &Threshold| {
            threshold.last(Some(&*value).filter(|_| threshold.variable == psm2.rendezvous.variable))
        };
        let expected = [
            (0..=15968, "PIO eager"),
            (15969..=160_000, "SDMA eager"),
            (160_001..=usize::MAX, "rendezvous"),
        ];
        assert_eq!(ranges(Some(psm2), 160_000, last), expected);
    }
}
