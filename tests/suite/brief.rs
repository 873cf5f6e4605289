//! Which tests a brief run keeps. Every program still runs, and every protocol of every transport. What goes
//! is a program's repeat on a transport or a number of ranks that costs seconds and changes little for it.

/// The jobs on each setting of verbs, where even a short one costs the guest seconds.
const ON_VERBS: [(&str, &str); 6] = [
    (
        "verbs",
        "blocked_2_ranks datatypes_2_ranks flood_8_ranks memory_2_ranks modes_2_ranks ordering_3_ranks \
         threads_2_ranks sizes background offsets endings senders_do_not_wait eager_budget unexpected_budget \
         one_sided::windows one_sided::passive one_sided::attachments floating_point random_mix::3_ranks \
         files::calls",
    ),
    ("verbs_copy", "offsets one_sided::passive"),
    ("verbs_get", "offsets"),
    ("verbs_put", "offsets random_mix::2_ranks"),
    ("verbs_unprivileged", "locked_memory"),
    ("mixed_verbs", "one_sided::passive one_sided::word_atomics"),
];

/// The other tests that are left out.
const REPEATS: [&str; 17] = [
    "cm_shm::huge",
    "cm_tcp::flow_control::memory_is_bounded",
    "containers::valgrind_cm_tcp",
    "containers::valgrind_sm_put_only",
    "failover::verbs::two_connections_serve_eight_ranks",
    "mixed::every_algorithm",
    "mixed::one_sided::contention",
    "rails::unequal_tcp",
    "sm::every_algorithm_4_ranks",
    "sm::every_algorithm_6_ranks",
    "sm::one_sided_osc_sm::contention",
    "sm::one_sided_osc_sm::windows",
    "sm_two_copies::one_sided::contention",
    "tcp::every_algorithm_4_ranks",
    "tcp::every_algorithm_6_ranks",
    "tcp::every_algorithm_7_ranks",
    "tcp_two_hosts::one_sided::contention",
];

/// Drops the tests that a brief run leaves out.
///
/// # Panics
/// If a list here names a test that does not exist.
pub(crate) fn retain<T>(tests: &mut Vec<T>, name_of: impl Fn(&T) -> &str) {
    let on_verbs = ON_VERBS
        .iter()
        .flat_map(|(on, jobs)| jobs.split(' ').map(move |job| format!("{on}::{job}")));
    let on_verbs: Vec<_> = on_verbs.collect();
    for name in on_verbs.iter().map(String::as_str).chain(REPEATS) {
        assert!(tests.iter().any(|test| name_of(test) == name), "there is no test {name}");
    }
    tests.retain(|test| {
        let name = name_of(test);
        match ON_VERBS.iter().any(|(on, _)| name.split("::").next() == Some(on)) {
            true => on_verbs.iter().any(|kept| kept == name),
            false => !REPEATS.contains(&name),
        }
    });
}
