//! Runs `../programs/random_mix.c`, a seeded mix of all kinds of operation.
//!
//! `IRONRAIL_TEST_MIXES` sets how many seeds each test runs. The seeds are the same in every run.

use std::env;

use crate::job::Job;
use crate::transport::named;
use crate::trial::{Trial, trial_on};

/// A transport, the number of ranks, and the program's arguments after the seed: the ticks, the threads,
/// the longest message, and options.
const MIXES: &[(&str, u32, &str)] = &[
    ("sm", 2, "4500 1 1000000 memory"),
    ("sm", 5, "1200 1 600000 signals"),
    ("sm", 3, "600 3 600000"),
    ("sm_two_copies", 2, "900 2 600000 signals"),
    ("sm_tiny", 4, "600 1 100000"),
    ("sm_tiny_budgets", 3, "900 1 100000"),
    ("sm_sleeping", 3, "900 1 600000"),
    ("tcp", 2, "1800 1 1000000 memory signals"),
    ("tcp", 3, "450 2 600000"),
    ("mixed", 4, "600 1 600000"),
    ("cm_tcp", 3, "300 1 100000"),
    ("verbs", 2, "450 1 200000 memory"),
    ("verbs", 3, "120 2 50000"),
    ("verbs_get", 2, "300 1 200000 memory"),
    ("verbs_put", 2, "300 1 200000 signals"),
];

pub(crate) fn trials() -> Vec<Trial> {
    let seeds: usize = env::var("IRONRAIL_TEST_MIXES").map_or(1, |text| text.parse().unwrap());
    assert!(seeds > 0, "IRONRAIL_TEST_MIXES must be at least 1");
    let trial = |(row, &(transport, ranks, arguments)): (usize, &(&str, u32, &'static str))| {
        trial_on(named(transport), &format!("random_mix::{ranks}_ranks"), move |on| {
            for seed in (1..=seeds).map(|turn| turn * 100 + row) {
                let job = Job::c("random_mix", ranks).args([seed.to_string()]);
                job.args(arguments.split(' ')).passes_on(on);
            }
        })
    };
    MIXES.iter().enumerate().map(trial).collect()
}
