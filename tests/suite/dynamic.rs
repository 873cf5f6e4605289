//! Jobs that spawn others, and jobs that join.

use crate::cluster::on_three_hosts;
use crate::command::{Finished, script};
use crate::hangs::time_to_hang;
use crate::job::Job;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial, trial_on};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("dynamic::keys", keys),
        trial("dynamic::refusals", || spawn(2, &["refusals"]).passes_on(named("sm"))),
        trial("dynamic::libfabric_is_refused", libfabric_is_refused),
        trial("dynamic::without_a_launcher", without_a_launcher),
        trial("dynamic::a_connected_child_ends_all", a_connected_child_ends_all),
        trial("dynamic::a_disconnected_child_ends_alone", a_disconnected_child_ends_alone),
        trial("dynamic::hang_report", hang_report).mostly_waits(),
        trial("dynamic::output_and_signals", output_and_signals),
        trial("dynamic::port_mistakes", || ports(2, "mistakes").run().printed("")),
        trial("dynamic::join", || in_bash(r#""$programs/ports" join | cat"#).printed("")),
        trial("dynamic::a_lost_client", a_lost_client),
        trial("dynamic::rust", || Job::rust("meetings", 2).mca(NAMES, ".").run().printed("")),
        trial("cluster::spawning", spawning_on_hosts).requires(Requirement::Root),
        trial("cluster::joining", joining_on_hosts).requires(Requirement::Root),
    ];
    for on in ["sm", "sm_tiny", "sm_sleeping", "tcp", "verbs"].map(named) {
        trials.extend([
            trial_on(on, "dynamic::family", |on| spawn(3, &["family", "one node"]).passes_on(on)),
            trial_on(on, "dynamic::cousins", |on| spawn(2, &["cousins"]).passes_on(on)),
        ]);
    }
    for on in ["sm", "tcp", "verbs"].map(named) {
        let rounds =
            |on: &'static Transport| spawn(2, &["rounds", if on.slow { "10" } else { "50" }]);
        trials.push(trial_on(on, "dynamic::rounds", move |on| rounds(on).passes_on(on)));
        trials.push(trial_on(on, "dynamic::late", |on| spawn(1, &["late"]).passes_on(on)));
        trials.push(trial_on(on, "dynamic::server", server));
    }
    trials
}

const NAMES: &str = "mpi_name_directory";

fn spawn(ranks: u32, arguments: &[&str]) -> Job {
    Job::c("spawn", ranks).args(arguments)
}

fn ports(ranks: u32, part: &str) -> Job {
    Job::c("ports", ranks).args([part]).mca(NAMES, ".")
}

fn in_bash(text: &str) -> Finished {
    script(&["env", "IRONRAIL_MCA_mpi_name_directory=.", "bash"], text)
}

fn keys() {
    let job = spawn(2, &["keys"]).options(["--host", "localhost:7"]).run();
    job.printed("0 [$x 'y'] sub\n1 [] top\n1 [] top\nuniverse 7\n");
}

fn libfabric_is_refused() {
    spawn(1, &["family"]).on(named("cm_tcp")).run().failed(2, &["MPI_Comm_spawn", "ob1"]);
}

/// Another library's launcher comes first on the path.
fn without_a_launcher() {
    in_bash(
        r#"printf '#!/bin/sh\nexit 9\n' | tee mpiexec mpirun >ironrail; chmod +x *
        for case in family cousins refusals; do PATH=$PWD:/usr/bin:/bin "$programs/spawn" $case | cat; done
        "$programs/spawn" ending abort 2>errors | cat; echo "${PIPESTATUS[0]}"; grep -c 42 errors"#,
    )
    .printed("1\n1\n");
}

fn a_connected_child_ends_all() {
    let aborted = spawn(2, &["ending", "abort"]).run();
    aborted.failed(4, &["rank 0 of job 2", "42"]);
    assert_eq!(aborted.status, Some(42));
    let killed = spawn(2, &["ending", "kill"]).run();
    assert!(killed.status == Some(137) && killed.err.contains("rank 0 of job 2"), "{killed:?}");
}

fn a_disconnected_child_ends_alone() {
    let cases: [(&[&str], _); 4] = [
        (&["ending", "abort", "afterwards"], 42),
        (&["ending", "kill", "afterwards"], 137),
        (&["leavers"], 137),
        (&["leavers", "with a window"], 137),
    ];
    for (arguments, status) in cases {
        let job = spawn(2, arguments).run();
        assert!(job.status == Some(status) && job.out == "the parents go on\n", "{job:?}");
    }
}

fn hang_report() {
    let seconds = (1 + time_to_hang(named("sm"))).to_string();
    let job = spawn(1, &["ending", "hang"]).options(["--timeout", &seconds]).run();
    job.failed(
        6,
        &[
            "rank 0 of job 2",
            "waits in MPI_Recv",
            "rank 0 of another job with tag 7",
            "2 of 2 ranks running",
        ],
    );
}

fn output_and_signals() {
    in_bash(
        r#"mpiexec -n 1 --tag-output "$programs/spawn" signals >out 2>/dev/null &
        until [ -e parent ] && [ -e child ]; do sleep 0.02; done
        kill -TERM $!; wait $! || sort out"#,
    )
    .printed("[1,0]<stdout>: parent\n[2,0]<stdout>: child\n");
}

/// One client sends rubbish first, one has no launcher, and one crashes after it has disconnected.
fn server(on: &'static Transport) {
    let options = on.options().join(" ");
    in_bash(&format!(
        r#"export IRONRAIL_MCA_btl=self,{} {}
        run() {{ ranks=$1; shift; mpiexec -n $ranks {options} "$programs/ports" "$@"; }}
        run 2 serve 5 &
        run 1 intrude
        run 2 crash 2>/dev/null || echo $?
        "$programs/ports" visit 1
        run 2 visit 2
        wait $!"#,
        on.component,
        if on.slow { "SUITE_SLOW=1" } else { "" },
    ))
    .printed("137\n");
}

/// The name of a server that has died can be published again.
fn a_lost_client() {
    let job = in_bash(
        r#"for turn in 1 2; do
            mpiexec -n 2 "$programs/ports" lose 2>/dev/null &
            mpiexec -n 3 "$programs/ports" lost 2>/dev/null || wait $! || echo $?
        done"#,
    );
    job.printed(&"the client is lost\n137\n".repeat(2));
}

fn spawning_on_hosts() {
    on_three_hosts(
        r#"mpiexec --host n0:2 -n 2 "$programs/spawn" keys n2 n1
        mpiexec --host n1:2,n0:2,n2:3 -n 3 "$programs/spawn" cousins"#,
    )
    .printed("0 [$x 'y'] sub n2\n1 [] top n1\n1 [] top n1\nuniverse 2\n");
}

fn joining_on_hosts() {
    on_three_hosts(
        r#"export IRONRAIL_MCA_mpi_name_directory=$PWD
        mpiexec --host n1,n0 "$programs/ports" serve 2 &
        on n2 "$programs/ports" visit 1
        mpiexec --host n1,n2 "$programs/ports" visit 1
        wait $!"#,
    )
    .printed("");
}
