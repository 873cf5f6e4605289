//! Jobs that go on after the death of ranks.

use std::env;

use crate::cluster::on_three_hosts;
use crate::command::Finished;
use crate::job::Job;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial, trial_on};

const TOLERANT: [&str; 2] = ["--with-ft", "ulfm"];

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("survival::needs_the_option", needs_the_option),
        trial("survival::rust", || survived(Job::rust("deaths", 4).options(TOLERANT).run(), "")),
        trial("survival::solver", solver),
        trial("cluster::a_lost_host_is_survived", a_lost_host).requires(Requirement::Root),
    ];
    for on in ["sm", "sm_sleeping", "tcp", "mixed", "verbs"].map(named) {
        for (case, left) in [("messages", 3), ("collectives", 3), ("windows", 3), ("revocation", 4)]
        {
            trials.push(trial_on(on, &format!("survival::{case}"), move |on| lose(case, left, on)));
        }
        trials.push(trial_on(on, "survival::random_deaths", random_deaths));
    }
    for on in ["sm", "tcp", "verbs"].map(named) {
        trials.push(trial_on(on, "survival::replacements", |on| lose("replacements", 4, on)));
    }
    trials
}

/// It succeeded, and said nothing else than that ranks have died.
#[track_caller]
fn survived(mut job: Finished, out: &str) {
    job.drop_lines_with("the others go on");
    job.printed(out);
}

fn lose(case: &str, left: u32, on: &'static Transport) {
    for victim in if on.slow { &["0"][..] } else { &["0", "2"] } {
        let job = Job::c("survival", 4).args([case, victim]).options(TOLERANT).on(on);
        survived(job.run(), &format!("{left}\n"));
    }
}

/// `IRONRAIL_TEST_DEATHS` is the number of jobs.
fn random_deaths(on: &'static Transport) {
    let jobs = env::var("IRONRAIL_TEST_DEATHS").map(|text| text.parse().unwrap());
    for seed in 0..jobs.unwrap_or(if on.slow { 2 } else { 6 }) {
        let job = Job::c("random_deaths", 4 + seed % 4).args([seed.to_string()]);
        let job = job.options(TOLERANT).on(on).run();
        assert_eq!(job.out, "survived\n", "seed {seed}: {job:?}");
        survived(job, "survived\n");
    }
}

fn needs_the_option() {
    Job::c("survival", 4).args(["revocation", "1"]).run().printed("4\n");
    let job = Job::c("survival", 4).args(["collectives", "1"]).run();
    assert!(job.status == Some(137) && job.out.is_empty(), "{job:?}");
}

fn solver() {
    let out =
        "replacing ranks [1], from step 500\n4 ranks have the right answer after 1000 steps\n";
    survived(Job::rust("survivor", 4).options(TOLERANT).run(), out);
}

/// The host's processes are stopped before they are killed, so that none sees another die.
fn a_lost_host() {
    let job = on_three_hosts(
        r#"mpiexec --host n0,n1:2,n2 --with-ft ulfm --mca plm_rsh_heartbeat_timeout 3 "$programs/survival" wait 2 &
        for rank in 0 1 2 3; do until [ -e waiting-$rank ]; do sleep 0.05; done; done
        children_first=$(for process in /proc/[1-9]*; do
            ! [ $process/ns/net -ef /run/n1.net ] || echo ${process#/proc/}
        done | sort -rn)
        kill -STOP $children_first
        kill -KILL $children_first
        wait $!"#,
    );
    survived(job, "2\n");
}
