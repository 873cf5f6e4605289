//! Collectives in real jobs: every algorithm forced in turn, on one host and on two.

use ironrail_mca::{Registry, Settings};

use crate::hosts;
use crate::job::Job;
use crate::transport::{self, MIXED, Transport};
use crate::trial::{Trial, trial, trial_on};

/// Settings that, between them, force every algorithm of every operation.
fn algorithm_settings() -> Vec<Vec<(String, String)>> {
    let mut registry = Registry::new(Settings::new());
    ironrail_core::Config::resolve(&mut registry);
    let parameters: Vec<_> =
        registry.parameters().filter(|parameter| parameter.name.ends_with("_algorithm")).collect();
    let longest = parameters.iter().map(|parameter| parameter.choices.len()).max().unwrap();
    assert!(parameters.iter().all(|parameter| parameter.choices[0] == "auto"));
    let settings = |turn: usize| {
        let choice = |parameter: &&ironrail_mca::Parameter| {
            (
                parameter.name.clone(),
                parameter.choices[1 + turn % (parameter.choices.len() - 1)].clone(),
            )
        };
        parameters.iter().map(choice).collect()
    };
    (0..longest - 1).map(settings).collect()
}

fn every_algorithm(transport: &'static Transport, ranks: u32) {
    for settings in algorithm_settings() {
        let forced = |job: Job| {
            let job = job.on(transport).mca("coll_nbc_segment_size", "3000");
            let finished =
                settings.iter().fold(job, |job, (name, value)| job.mca(name, value)).run();
            assert!(
                finished.status == Some(0) && finished.err.is_empty(),
                "{settings:?}: {finished:?}"
            );
        };
        forced(Job::c("every_collective", ranks).args(["4"]));
        if ranks == 4 {
            forced(Job::c("reductions", ranks));
        }
    }
}

/// The sums of `reductions`, whose rounding shows the order of combining.
fn sums(job: Job) -> Vec<String> {
    let finished = job.args(["bits"]).run();
    assert!(finished.status == Some(0) && finished.out.lines().count() == 8, "{finished:?}");
    finished.out.lines().map(String::from).collect()
}

fn reproducible() {
    let job = |transport| Job::c("reductions", 7).on(transport);
    let places = [transport::named("sm"), transport::named("tcp"), &MIXED];
    let usual = places.map(|place| sums(job(place)));
    assert_eq!(usual, places.map(|place| sums(job(place))));
    assert!(usual.concat().iter().any(|sum| *sum != usual[0][0]), "the order does not show");
    let fixed = places.map(|place| sums(job(place).mca("coll_reproducible", "1"))).concat();
    assert!(fixed.iter().all(|sum| *sum == fixed[0]), "{fixed:?}");
}

fn selection() {
    let job = |components| Job::c("every_collective", 3).args(["4"]).mca("coll", components);
    job("^sm").run().printed("");
    job("nbc").run().printed("");
    job("^nbc").run().failed(4, &["no coll component supplies", "alltoallv", "allow nbc"]);
}

/// `coll/sm` sends no messages, and `nbc` does.
fn shared_memory_is_used() {
    let bytes = |components| {
        Job::c("every_collective", 3).args(["4"]).mca("coll", components).report().bytes("eager")
    };
    assert!(bytes("self,sm,nbc") < bytes("self,nbc"));
}

pub(crate) fn trials() -> Vec<Trial> {
    let sm = transport::named("sm");
    let mut trials = vec![
        trial("collectives::selection", selection),
        trial("collectives::shared_memory_is_used", shared_memory_is_used),
        trial("collectives::on_64_ranks", move || {
            Job::c("every_collective", 64).args(["4"]).on(sm).run().printed("")
        }),
        hosts::trial("collectives::reproducible", reproducible),
        hosts::trial("mixed::every_algorithm", || every_algorithm(&MIXED, 4)),
        trial("verbs::every_algorithm", || every_algorithm(transport::named("verbs"), 3))
            .needs_device(),
    ];
    for program in ["every_collective", "reductions", "overlap", "communicators"] {
        trials.push(trial_on(&MIXED, program, move |on| Job::c(program, 4).passes_on(on)));
    }
    for (name, ranks) in
        ["sm", "tcp"].into_iter().flat_map(|name| (1..=8).map(move |ranks| (name, ranks)))
    {
        trials.push(trial_on(
            transport::named(name),
            &format!("every_algorithm_{ranks}_ranks"),
            move |on| {
                Job::c("every_collective", ranks).passes_on(on);
                every_algorithm(on, ranks);
            },
        ));
    }
    trials
}
