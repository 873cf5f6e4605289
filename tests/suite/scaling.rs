//! Calls among very many objects.

use crate::job::Job;
use crate::transport::named;
use crate::trial::{Trial, trial};

const CANCELS: [&str; 3] = ["cancel_arrived_sends", "cancel_queued_sends", "cancel_receives"];

pub(crate) fn trials() -> Vec<Trial> {
    let many =
        |transport: &'static str, name: &str, count: &'static str, cases: &'static [&str]| {
            let job = move || Job::c("many", 2).args([count]).args(cases).on(named(transport));
            trial(format!("{transport}::many::{name}"), move || job().run().printed(""))
        };
    let frees = &["free_beside_requests", "free_beside_messages", "disconnect_beside_requests"];
    vec![
        many(
            "sm",
            "completion",
            "400000",
            &["waitsome", "testsome", "waitany", "testany", "testall"],
        ),
        many("tcp", "completion", "400000", &["testany"]),
        many("sm", "cancellations", "400000", &CANCELS),
        many("cm_tcp", "cancellations", "20000", &CANCELS),
        many("sm", "communicators_freed", "200000", frees),
        many("sm", "persistent_requests", "300000", &["synchronous"]),
        many("sm", "buffers", "400000", &["buffers"]),
    ]
}
