//! Finds out how the job is spread over machines, before any transport is opened.
//!
//! Launchers' own maps may be missing or wrong, so ranks publish where they are. Rank 0 reads them
//! all and publishes the result, which keeps the job's total of lookups linear in its size.

use ironrail_btl::Spread;
use ironrail_rte::{Error, Rank, Rte};

const LOCALITY: &str = "locality";
const SPREAD: &str = "spread";
const SPREADS: [Spread; 3] = [Spread::Anywhere, Spread::OneHost, Spread::SharedMemory];

pub(super) fn spread(rte: &dyn Rte, locality: &[u8]) -> Result<Spread, Error> {
    rte.put(LOCALITY, locality)?;
    rte.fence()?;
    if rte.rank() == Rank(0) {
        let mut spread = Spread::between(locality, locality);
        // The last rank is the likeliest to be elsewhere, which settles the matter.
        for peer in (1..rte.size()).rev() {
            spread = spread.min(Spread::between(locality, &rte.get(Rank(peer), LOCALITY)?));
            if spread == Spread::Anywhere {
                break;
            }
        }
        rte.put(SPREAD, &[spread as u8])?;
    }
    rte.fence()?;
    let published = rte.get(Rank(0), SPREAD)?;
    Ok(SPREADS.into_iter().find(|&spread| published == [spread as u8]).unwrap_or(Spread::Anywhere))
}
