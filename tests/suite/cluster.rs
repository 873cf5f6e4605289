//! The launcher across three network namespaces, one of them behind a real sshd.

use crate::command::{Finished, script};
use crate::life_cycle::assert_killed;
use crate::requirement::Requirement;
use crate::trial::{Trial, trial};

const THREE_HOSTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/three-hosts");

/// Namespaces share the machine's RDMA devices, which would outrank TCP.
pub(crate) fn on_three_hosts(text: &str) -> Finished {
    script(&[THREE_HOSTS, "env", "IRONRAIL_MCA_btl=^verbs", "bash"], text)
}

pub(crate) fn trials() -> Vec<Trial> {
    let trial =
        |name, body: fn()| trial(format!("cluster::{name}"), body).requires(Requirement::Root);
    vec![
        trial("jobs_run", jobs_run),
        trial("ssh_changes_nothing", ssh_changes_nothing),
        trial("an_abort_names_its_host", an_abort_names_its_host),
        trial("a_crash_gets_the_blame", a_crash_gets_the_blame),
        trial(
            "a_crash_heard_of_together_with_its_effect",
            a_crash_heard_of_together_with_its_effect,
        ),
        trial("a_short_outage_ends_nothing", a_short_outage_ends_nothing).mostly_waits(),
        trial("a_cut_link_ends_both_sides", a_cut_link_ends_both_sides).mostly_waits(),
    ]
}

fn jobs_run() {
    on_three_hosts(
        r#"printf 'n0 slots=2\nn1\nn2 slots=2\n' >hosts
        mpiexec --hostfile hosts "$programs/environment"
        mpiexec --host n2,n1,n0 "$programs/sendrecv"
        mpiexec --hostfile hosts --map-by node sh -c 'echo $PMI_RANK $(hostname)' | sort | xargs"#,
    )
    .printed("5\n0 n0 1 n1 2 n2 3 n0 4 n2\n");
}

fn ssh_changes_nothing() {
    // The pattern matches the variable's value, but not itself.
    on_three_hosts(
        r#"export A='"$hidden" `x`'
        echo typed | mpiexec --host n2 -x A sh -c 'cat; echo "$A|$0|${SSH_CONNECTION%% *}"
            ! grep -ls "h[i]dden" /proc/[1-9]*/cmdline | grep -vx "/proc/1/cmdline\|/proc/$1/cmdline"' \
            "it's \$HOME *" $$"#,
    )
    .printed("typed\n\"$hidden\" `x`|it's $HOME *|10.0.0.1\n");
}

fn an_abort_names_its_host() {
    let job = on_three_hosts(r#"mpiexec --host n0,n1,n2 "$programs/endings" abort"#);
    job.failed(5, &["rank 2 on n2", "42"]);
    assert_eq!((job.status, job.out.as_str()), (Some(42), "last words\n"));
}

fn a_crash_gets_the_blame() {
    for (way, signal) in [("SIGSEGV", 11), ("SIGKILL", 9)] {
        let text =
            format!(r#"mpiexec --host n0,n1 -x SUITE_IMPATIENT=1 "$programs/crashes" {way}"#);
        assert_killed(&on_three_hosts(&text), signal);
    }
}

/// The launcher is stopped while the far rank dies and the near one fails.
fn a_crash_heard_of_together_with_its_effect() {
    let job = on_three_hosts(
        r#"mpiexec --host n0,n1 sh -c 'await() { until [ -s $1 ]; do sleep 0.05; done; }
            echo $$ >$PMI_RANK
            if [ $PMI_RANK = 1 ]; then await stopped; kill -KILL $$; fi
            await 1; kill -STOP $PPID; echo >stopped
            while kill -0 $(cat 1) 2>/dev/null; do sleep 0.05; done
            (sleep 0.5; kill -CONT $PPID) &
            exit 3'"#,
    );
    assert_killed(&job, 9);
}

/// Meanwhile the far rank is stopped, and its host has output to send.
fn a_short_outage_ends_nothing() {
    on_three_hosts(
        r#"mpiexec --host n0,n2 sh -c 'echo $$ >$PMI_RANK; until [ -e go ]; do sleep 0.05; done; echo done
            touch printed$PMI_RANK' &
        until [ -s 0 ] && [ -s 1 ]; do sleep 0.05; done
        kill -STOP $(cat 1); on n2 ip link set rail0 down
        sleep 1
        touch go; kill -CONT $(cat 1)
        until [ -e printed1 ]; do sleep 0.05; done
        on n2 ip link set rail0 up
        wait $!"#,
    )
    .printed("done\ndone\n");
}

fn a_cut_link_ends_both_sides() {
    let job = on_three_hosts(
        r#"mpiexec --host n0,n1,n2 --mca plm_rsh_heartbeat_timeout 3 \
            sh -c 'tail -f /dev/null & touch $PMI_RANK; wait' &
        until [ -e 0 ] && [ -e 1 ] && [ -e 2 ]; do sleep 0.05; done
        on n2 ip link set rail0 down
        wait $! || status=$?
        while grep -qsx 'tail\|ironrail' /proc/[1-9]*/comm; do sleep 0.05; done
        exit $status"#,
    );
    job.failed(1, &["lost host n2", "plm_rsh_heartbeat_timeout"]);
}
