//! `SIGKILL` to any process of a job, at any moment, leaves no process and no file.

use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::{IRONRAIL, Running, eventually};
use crate::hosts::{AGENT, far};

/// The live processes that have inherited this `MARK`.
fn marked(mark: &str) -> Vec<Pid> {
    let variable = format!("MARK={mark}");
    let has_mark = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let variables = fs::read(entry.path().join("environ")).ok()?;
        variables.split(|&byte| byte == 0).any(|one| one == variable.as_bytes()).then_some(pid)
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(has_mark).collect()
}

fn kill_one(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let folder = TempDir::new().unwrap();
    let mark = folder.path().to_str().unwrap();
    let hosts = ["localhost:2", "localhost,a", "a,b"][random.usize(..3)];
    // The ranks have far more to do than the signal leaves time for.
    let text = [r#"exec "$0" bench --max-size 1g"#, r#""$0" bench --max-size 1g; exit"#]
        [random.usize(..2)];
    let mut command =
        far(&format!("--host {hosts} --bind-to none --mca mpi_yield_when_idle true"), text);
    // The attempt to start a missing agent is a process too, which ends by itself.
    command.env("IRONRAIL_MCA_plm_rsh_agent", AGENT);
    let job = Running::start(
        command.arg(IRONRAIL).env("MARK", mark).env("TMPDIR", mark).current_dir(mark),
    );
    thread::sleep(Duration::from_micros(random.u64(..60_000) >> random.u8(..3)));

    let launcher = Pid::from_child(&job.child);
    let victim = random.choice(marked(mark)).unwrap_or(launcher);
    kill_process(victim, Signal::KILL).unwrap();
    let job = job.finish();
    // No status means a signal: ours, or the watchdog's after a hang.
    assert_eq!(job.status.is_none(), victim == launcher, "seed {seed}: {job:?}");
    assert!(job.status != Some(0) && !job.err.contains("panicked"), "seed {seed}: {job:?}");
    eventually(|| marked(mark).is_empty());
    assert_eq!(fs::read_dir(mark).unwrap().count(), 0, "seed {seed}");
}

#[test]
fn two_hundred_jobs_leave_nothing() {
    let shared_files = || {
        let names = fs::read_dir("/dev/shm").into_iter().flatten().flatten();
        names.filter(|entry| entry.file_name().to_string_lossy().contains("ironrail")).count()
    };
    let before = shared_files();
    (0..200).for_each(kill_one);
    assert!(shared_files() <= before);
}
