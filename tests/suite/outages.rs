//! Jobs that outlive a silent network or a stopped rank.

use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    Vec::new()
}
