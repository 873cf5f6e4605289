//! The floating-point environment belongs to the program.

use crate::job::Job;
use crate::transport::named;
use crate::trial::{Trial, trial_on};

pub(crate) fn trials() -> Vec<Trial> {
    let on = |name| {
        trial_on(named(name), "floating_point", |on| Job::c("floating_point", 2).passes_on(on))
    };
    ["sm", "tcp", "tcp_two_hosts", "cm_tcp", "verbs"].map(on).into()
}
