//! The signals that reach the ranks, here and behind a daemon.

use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::harness::{IRONRAIL, Running, eventually, is_alive};
use crate::hosts::far;

const IDLE: &str = "while :; do sleep 0.05 & wait $!; done 2>&-";

/// Two ranks, one of them on another host, each of which has printed a line.
fn start(options: &str, text: &str) -> (Running, [String; 2]) {
    let mut job = Running::start(far(&format!("-H localhost,a {options}"), text).arg(IRONRAIL));
    let lines = [job.line(), job.line()];
    (job, lines)
}

fn send(job: &Running, signal: Signal) {
    kill_process(Pid::from_child(&job.child), signal).unwrap();
}

fn stat(pid: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/stat")).unwrap()
}

fn is_stopped(pid: &str) -> bool {
    stat(pid).contains(") T ")
}

#[test]
fn a_checkpoint_signal_reaches_the_programs_that_catch_it_and_ends_nothing() {
    let program = format!("trap \"echo one\" USR1; trap \"echo two\" USR2; echo ready; {IDLE}");
    // With such a trap, bash catches every signal only to die of it.
    let (mut job, _) =
        start("", &format!("exec bash -c 'trap : EXIT; sh -c \"$0\"; exit 9' '{program}'"));
    for (signal, word) in [(Signal::USR1, "one"), (Signal::USR2, "two"), (Signal::USR2, "two")] {
        send(&job, signal);
        assert_eq!([job.line(), job.line()], [word; 2]);
    }
    send(&job, Signal::INT);
    let job = job.finish();
    assert!(
        job.status == Some(130)
            && job.out.is_empty()
            && job.err.contains("rank 1 on a has not called MPI_Init"),
        "{job:?}"
    );

    let (job, ranks) = start("", "echo $$; exec sleep 600");
    [Signal::USR2, Signal::USR1].into_iter().for_each(|signal| send(&job, signal));
    std::thread::sleep(Duration::from_millis(200));
    assert!(ranks.iter().all(|pid| is_alive(pid)));
    send(&job, Signal::INT);
    assert_eq!(job.finish().status, Some(130));
}

#[test]
fn a_signal_to_a_daemon_reaches_every_rank() {
    let (mut job, lines) = start("", &format!("trap 'echo saved' USR2; echo $WHERE $PPID; {IDLE}"));
    let daemon = lines.iter().find_map(|line| line.strip_prefix("a ")).unwrap();
    kill_process(Pid::from_raw(daemon.parse().unwrap()).unwrap(), Signal::USR2).unwrap();
    assert_eq!([job.line(), job.line()], ["saved"; 2]);
    send(&job, Signal::INT);
    assert_eq!(job.finish().out, "");
}

#[test]
fn after_sigterm_ranks_have_time_and_can_still_use_mpi() {
    let save = r#"trap "" TERM; sleep $((PMI_RANK * 2)); "$0" bench --max-size 1 >/dev/null && echo saved; exit 3"#;
    for send in [kill_process, kill_process_group] {
        let (job, _) = start("", &format!("trap '{save}' TERM; echo ready; {IDLE}"));
        send(Pid::from_child(&job.child), Signal::TERM).unwrap();
        let job = job.finish();
        assert_eq!((job.status, &*job.out), (Some(143), "saved\nsaved\n"), "{job:?}");
    }
}

#[test]
fn that_time_ends_at_its_limit_or_at_a_second_signal() {
    for options in ["--mca plm_term_grace 1", "--mca plm_term_grace 600"] {
        let (mut job, ranks) = start(options, &format!("trap 'echo no' TERM; echo $$; {IDLE}"));
        send(&job, Signal::TERM);
        assert_eq!([job.line(), job.line()], ["no"; 2]);
        std::thread::sleep(Duration::from_millis(400));
        options.ends_with("600").then(|| send(&job, Signal::TERM));
        assert_eq!(job.finish().status, Some(143));
        eventually(|| !ranks.iter().any(|pid| is_alive(pid)));
    }
}

#[test]
fn a_suspended_job_outlasts_the_heartbeats_and_goes_on() {
    let (job, programs) = start(
        "--mca plm_rsh_heartbeat_timeout 2 --timeout 4",
        "sleep 4 & echo $!; wait; echo done",
    );
    // A program that is stopped before its sleep has begun would sleep afterwards, past the time limit.
    eventually(|| programs.iter().all(|pid| stat(pid).contains("(sleep) S ")));
    let launcher = job.child.id().to_string();
    send(&job, Signal::TSTP);
    eventually(|| is_stopped(&launcher) && programs.iter().all(|pid| is_stopped(pid)));
    std::thread::sleep(Duration::from_millis(4200));
    send(&job, Signal::CONT);
    assert_eq!(job.finish().lines(), ["done"; 2]);
}
