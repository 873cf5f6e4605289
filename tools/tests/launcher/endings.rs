//! Failures and signals: the status, the message, and that nothing is left.

use std::{io::Write, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Running, eventually, finish, is_alive, run, script, shell};

fn signal(job: &Running, signal: Signal) {
    kill_process(Pid::from_child(&job.child), signal).unwrap();
}

#[test]
fn the_first_failure_gives_the_status() {
    let failing =
        |how| finish(&mut script("-n 3", &format!("[ $PMI_RANK = 1 ] && {how}; exec sleep 600")));
    failing("exit 7").failed(7, &["rank 1", &ironrail_rte::host_name(), "status 7"]);
    failing("kill -KILL $$").failed(137, &["rank 1", "signal 9"]);
}

#[test]
fn a_failure_ends_stubborn_programs_behind_scripts() {
    let text =
        r#"[ $PMI_RANK = 0 ] && { read go; exit 5; }; trap "" TERM; sleep 600 & echo $!; wait"#;
    let mut job = Running::start(script("-n 3", text).stdin(Stdio::piped()));
    let sleepers = [job.line(), job.line()];
    assert!(sleepers.iter().all(|pid| is_alive(pid)));
    job.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    job.finish().failed(5, &["rank 0"]);
    assert!(!sleepers.iter().any(|pid| is_alive(pid)));
}

#[test]
fn a_failure_spares_children_from_before_the_job() {
    let job = finish(&mut shell(r#"sleep 60 >&- 2>&- & echo $!; exec "$0" run -n 1 false"#));
    let pid = job.out.trim();
    assert!(is_alive(pid));
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn no_rank_outlives_a_signalled_launcher() {
    for (sent, status) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let mut job = Running::start(&mut script("-n 2", "echo $$; exec sleep 600"));
        let ranks = [job.line(), job.line()];
        signal(&job, sent);
        assert_eq!(job.finish().status, status);
        eventually(|| !ranks.iter().any(|pid| is_alive(pid)));
    }
}

#[test]
fn a_stalled_reader_does_not_keep_the_job_alive() {
    let mut job = Running::start(&mut run("-n 2 yes"));
    assert_eq!(job.line(), "y");
    signal(&job, Signal::TERM);
    assert_eq!(job.child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_process_left_in_the_background_does_not_hold_the_launcher() {
    // `yes` dies of the closed pipe once the launcher has gone.
    let job = finish(&mut shell(r#""$0" run -n 1 sh -c 'yes &' >/dev/null"#));
    assert_eq!(job.status, Some(0));
}
