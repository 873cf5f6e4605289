//! Reads what a launcher has put in the environment.

use std::env;

pub(crate) fn number(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.parse().ok()
}
