//! Which machine a rank is on, and how a job is spread over machines.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use bytemuck::{Pod, Zeroable};

use crate::sm::Circle;

/// Ranks with equal hosts share a loopback interface. A network namespace counts as a machine.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Host {
    boot: [u8; 16],
    net_namespace: u64,
}

/// The number of one of this process's namespaces, or 0 if the kernel lacks the kind.
pub(crate) fn namespace(kind: &str) -> u64 {
    fs::metadata(format!("/proc/self/ns/{kind}")).map_or(0, |link| link.ino())
}

impl Host {
    pub(crate) fn here() -> io::Result<Self> {
        const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
        let unreadable =
            |error: &dyn std::fmt::Display| io::Error::other(format!("{BOOT_ID}: {error}"));
        let boot = fs::read_to_string(BOOT_ID).map_err(|error| unreadable(&error))?;
        let boot = u128::from_str_radix(&boot.trim().replace('-', ""), 16)
            .map_err(|error| unreadable(&error))?;
        Ok(Self { boot: boot.to_le_bytes(), net_namespace: namespace("net") })
    }
}

/// What is known of where a job's ranks are. The more is known, the less needs to be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Spread {
    /// They may be anywhere.
    Anywhere,
    /// All are on one host, so nothing listens beyond loopback.
    OneHost,
    /// Moreover `sm` reaches them all, so what is less exclusive is not needed.
    SharedMemory,
}

impl Spread {
    /// The spread of two ranks, from their [`Config::locality`](crate::Config::locality). That of
    /// a job is the least of any one rank's with each of the others.
    #[doc(hidden)]
    pub fn between(one: &[u8], other: &[u8]) -> Self {
        let host = ..size_of::<Host>();
        if one.get(host).is_none() || one.get(host) != other.get(host) {
            Self::Anywhere
        } else if one == other && one.len() > size_of::<Circle>() {
            Self::SharedMemory
        } else {
            Self::OneHost
        }
    }

    /// Whether a rank can map the memory of those with the same locality, even with `sm` left out.
    #[doc(hidden)]
    pub fn could_share_memory(locality: &[u8]) -> bool {
        locality.len() >= size_of::<Circle>()
    }
}
