//! Rankfiles: a host, and perhaps cores, for each rank.

use std::collections::BTreeMap;

use super::file::{self, LineErrors};
use super::host::Host;
use super::hostfile::HostSlots;
use super::values::{MAX_RANKS, quote};
use crate::run::placement::cores::Cores;

const FORM: &str = "write rank N=HOST slot=CORES";

/// Each listed rank with its host and cores, in order. `+nI` stands for `listed[I]`.
pub(super) fn parse(
    text: &str,
    listed: &[HostSlots],
) -> Result<Vec<(u32, Host, Option<Cores>)>, LineErrors> {
    let mut ranks = BTreeMap::new();
    file::lines(text, |first, words| {
        let pair = words.first().and_then(|word| word.split_once('='));
        let Some((rank, host)) = pair.filter(|_| first.eq_ignore_ascii_case("rank")) else {
            return Err(format!("this is not a rank's line; {FORM}"));
        };
        let Some(rank) = rank.parse().ok().filter(|&rank: &u32| rank < MAX_RANKS) else {
            return Err(format!("{} is not a rank from 0 to {}", quote(rank), MAX_RANKS - 1));
        };
        let host = match host.strip_prefix("+n") {
            Some(index) => match index.parse().ok().and_then(|index: usize| listed.get(index)) {
                Some(entry) => entry.host.clone(),
                None => {
                    let (host, known) = (quote(host), listed.len());
                    return Err(format!("{host} is not among the {known} hosts listed, from +n0"));
                }
            },
            None => Host::parse(host)?,
        };
        let rest = words[1..].join(" ").replace(", ", ",").to_ascii_lowercase();
        let cores = match rest.split_once('=') {
            Some(("slot" | "slots", cores)) => Some(cores.parse()?),
            _ if rest.is_empty() => None,
            _ => return Err(format!("{} is unknown; {FORM}", quote(&rest))),
        };
        match ranks.insert(rank, (rank, host, cores)) {
            Some(_) => Err(format!("rank {rank} is placed twice; keep one line")),
            None => Ok(()),
        }
    })?;
    Ok(ranks.into_values().collect())
}
