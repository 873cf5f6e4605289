//! Which programs run on which transports, and with how many ranks.

use crate::job::Job;
use crate::transport::{self, Place, Transport};
use crate::trial::{Trial, trial_on};
use crate::{failures, protocols};

/// How much of a transport a program exercises, and so where it runs.
#[derive(Clone, Copy)]
enum Scope {
    /// Nothing beyond short messages.
    Local,
    /// Matching, contexts or start-up, which differ between components but not with their settings.
    EachComponent,
    /// The protocols, which every setting changes.
    EachSetting,
}

/// The C programs, with their numbers of ranks. `sm` runs all of these numbers. So does `tcp`, except for
/// [`Scope::Local`]. Other transports run the middle one.
const C_PROGRAMS: &[(&str, Scope, &[u32])] = &[
    ("ahead_in_slots", Scope::Local, &[2, 3, 10]),
    ("attributes", Scope::Local, &[1, 3]),
    ("decoding", Scope::Local, &[1]),
    ("groups", Scope::Local, &[6]),
    ("profiler", Scope::Local, &[2]),
    ("tools", Scope::Local, &[2]),
    ("topologies", Scope::Local, &[1, 4, 6]),
    ("collectives", Scope::EachComponent, &[1, 2, 3, 4, 5]),
    ("communicators", Scope::EachComponent, &[1, 2, 3, 4, 5, 6]),
    ("contexts", Scope::EachComponent, &[1, 2, 5]),
    ("handlers", Scope::EachComponent, &[1, 2]),
    ("hints", Scope::EachComponent, &[2]),
    ("reductions", Scope::EachComponent, &[2, 5]),
    ("sessions", Scope::EachComponent, &[3]),
    ("blocked", Scope::EachSetting, &[2]),
    ("completion", Scope::EachSetting, &[2]),
    ("datatypes", Scope::EachSetting, &[2]),
    ("every_collective", Scope::EachSetting, &[3]),
    ("flood", Scope::EachSetting, &[2, 8]),
    ("memory", Scope::EachSetting, &[2]),
    ("modes", Scope::EachSetting, &[2]),
    ("ordering", Scope::EachSetting, &[3]),
    ("probes", Scope::EachSetting, &[2]),
    ("requests", Scope::EachSetting, &[2]),
    ("sendrecv", Scope::EachSetting, &[2, 3]),
    ("threads", Scope::EachSetting, &[2]),
];

const RUST_PROGRAMS: &[(&str, Scope, u32)] = &[
    ("collectives", Scope::EachComponent, 3),
    ("communicators", Scope::EachComponent, 4),
    ("api", Scope::EachSetting, 2),
    ("drops", Scope::EachSetting, 2),
    ("no_allocation", Scope::EachSetting, 2),
];

impl Scope {
    /// Every program runs on `sm`, which may use the release build, and on `sm_sleeping`, which always has
    /// debug assertions and leaves all progress to the program's calls.
    fn includes(self, transport: &Transport) -> bool {
        let is_default = transport.is_plain() || transport.provider().is_some();
        match self {
            _ if ["sm", "sm_sleeping"].contains(&transport.name) => true,
            Self::Local => false,
            Self::EachComponent => is_default,
            Self::EachSetting => true,
        }
    }
}

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials: Vec<_> = transport::ALL.iter().flat_map(trials_on).collect();
    let sm = transport::named("sm");
    trials.extend([
        trial_on(sm, "handlers_as_in_mpi_3", |on| {
            Job::c("handlers", 2).args(["world"]).mca("mpi_compat_mpi3", "1").passes_on(on)
        }),
        trial_on(sm, "sessions_and_world", |on| {
            Job::c("sessions", 2).args(["world"]).passes_on(on)
        }),
        trial_on(sm, "rust_communicator_memory", |on| {
            Job::rust("communicator_memory", 24).passes_on(on)
        }),
        trial_on(sm, "all_to_all_in_little_memory", |on| {
            let job = Job::c("large_node", 64)
                .args(["20"])
                .inside(&["prlimit", "--as=1024000000"])
                .on(on)
                .run();
            assert!(job.status == Some(0) && job.err.is_empty(), "{job:?}");
            assert!(job.out.trim().parse::<u32>().unwrap() <= 2 * 64, "{job:?}");
        }),
        trial_on(sm, "huge", |on| Job::c("huge", 2).checked().passes_on(on)),
        trial_on(sm, "start_64_ranks", |on| Job::c("environment", 64).on(on).run().printed("64\n")),
    ]);
    trials
}

fn trials_on(transport: &'static Transport) -> Vec<Trial> {
    let mut trials = Vec::new();
    let progress = if transport.has_background_progress() { "background" } else { "calls" };
    for &(program, _, sizes) in C_PROGRAMS.iter().filter(|row| row.1.includes(transport)) {
        let runs_all_sizes = ["sm", "tcp"].contains(&transport.name);
        for &ranks in if runs_all_sizes { sizes } else { &sizes[sizes.len() / 2..][..1] } {
            let arguments = (program == "contexts").then_some(progress);
            let body = move |on| Job::c(program, ranks).args(arguments).passes_on(on);
            trials.push(trial_on(transport, &format!("{program}_{ranks}_ranks"), body));
        }
    }
    for &(program, _, ranks) in RUST_PROGRAMS.iter().filter(|row| row.1.includes(transport)) {
        let body = move |on| Job::rust(program, ranks).passes_on(on);
        trials.push(trial_on(transport, &format!("rust_{program}"), body));
    }

    let mut add = |name, body: fn(&'static Transport)| trials.push(trial_on(transport, name, body));
    add("sizes", |on| Job::c("sizes", 2).args(on.limits()).passes_on(on));
    if transport.has_background_progress() {
        add("background", |on| Job::c("background", 2).passes_on(on));
        add("overlap", |on| Job::c("overlap", 3).passes_on(on));
    }
    // `fabrics` has the counterparts of the rest for `cm`.
    if transport.provider().is_some() {
        return trials;
    }
    add("offsets", protocols::offsets);
    add("endings", failures::endings);
    if transport.is_plain() || transport.place == Place::TwoHosts {
        add("senders_do_not_wait", protocols::senders_do_not_wait);
        add("eager_budget", protocols::eager_budget);
        add("unexpected_budget", protocols::unexpected_budget);
        add("eager_limit", protocols::eager_limit);
    }
    if transport.place == Place::LittleLockedMemory {
        add("locked_memory", protocols::locked_memory);
    }
    trials
}
