//! The floating-point environment belongs to the program.

use libtest_mimic::Trial;

use crate::job::Job;
use crate::transport::{self, Place};
use crate::{hosts, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let on = |name| {
        let (transport, name) = (transport::named(name), format!("{name}::floating_point"));
        let body = move || Job::c("floating_point", 2).on(transport).run().printed("");
        let made = if transport.place == Place::TwoHosts {
            hosts::trial(name, body)
        } else {
            trial(name, body)
        };
        made.with_ignored_flag(transport.needs_device())
    };
    ["sm", "tcp", "tcp_two_hosts", "cm_tcp", "verbs"].map(on).into()
}
