//! The cores that a line of a rankfile names.

use std::ops::RangeInclusive;
use std::str::FromStr;

use ironrail_rte::topology::Level;

use super::{Machine, sorted};

/// A rankfile's `slot=`: such as `0-2,5` among all cores, or `1:0-2` and `1:*` in one package.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) struct Cores {
    pub(in crate::run) text: String,
    /// A package, and cores in it; `None` for all.
    parts: Vec<(Option<usize>, Option<RangeInclusive<usize>>)>,
}

impl FromStr for Cores {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut package = None;
        let part = |mut word: &str| {
            if let Some((number, rest)) = word.split_once(':') {
                (package, word) = (Some(number.parse().ok()?), rest);
            }
            if word == "*" {
                return Some((package, None));
            }
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let range = first.parse().ok()?..=last.parse().ok()?;
            (!range.is_empty()).then_some((package, Some(range)))
        };
        match text.split([',', ';']).map(part).collect() {
            Some(parts) if text.len() <= 1024 => Ok(Self { text: text.into(), parts }),
            _ => Err("slot= takes cores such as 0-2,5, or a package's such as 1:0-2 or 1:*".into()),
        }
    }
}

impl Cores {
    /// Their CPUs, if the machine has them all.
    pub(in crate::run) fn on(&self, machine: &Machine) -> Option<Vec<usize>> {
        let packages = machine.divide(&machine.cpus, Level::Package);
        let packages: Vec<_> = packages
            .iter()
            .map(|cpus| machine.divide(&sorted(cpus.clone()), Level::Core))
            .collect();
        let (all, mut cpus) = (packages.concat(), Vec::new());
        for (package, range) in &self.parts {
            let among = package.map_or(Some(&all), |package| packages.get(package))?;
            cpus.extend(range.clone().map_or(Some(&among[..]), |range| among.get(range))?.concat());
        }
        Some(sorted(cpus))
    }
}
