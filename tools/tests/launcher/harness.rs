//! Running the launcher under a time limit.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) const IRONRAIL: &str = env!("CARGO_BIN_EXE_ironrail");
const LIMIT: Duration = Duration::from_secs(60);

/// `ironrail run` with these blank-separated options, and no parameter file of the user's.
pub(crate) fn run(options: &str) -> Command {
    ironrail(&format!("run {options}"))
}

/// The same for any of the program's tools.
pub(crate) fn ironrail(options: &str) -> Command {
    let mut command = Command::new(IRONRAIL);
    command.args(options.split_whitespace()).env_remove("HOME").stdin(Stdio::null());
    command
}

/// The same, with a shell script for a program.
pub(crate) fn script(options: &str, text: &str) -> Command {
    let mut command = run(options);
    command.args(["sh", "-c", text]);
    command
}

/// A shell script in which `$0` is the `ironrail` program.
pub(crate) fn shell(text: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", text, IRONRAIL]).env_remove("HOME").stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Finished {
    /// The sorted lines of a job that must have succeeded in silence.
    pub(crate) fn lines(&self) -> Vec<&str> {
        assert_eq!((self.status, self.err.as_str()), (Some(0), ""));
        let mut lines: Vec<&str> = self.out.lines().collect();
        lines.sort();
        lines
    }

    /// Checks the status, and that standard error is one line with all these parts.
    pub(crate) fn failed(&self, status: i32, parts: &[&str]) {
        self.failed_in(1, status, parts);
    }

    pub(crate) fn failed_in(&self, lines: usize, status: i32, parts: &[&str]) {
        assert_eq!((self.status, self.err.lines().count()), (Some(status), lines), "{self:?}");
        assert!(parts.iter().all(|part| self.err.contains(part)), "{self:?}");
    }
}

/// A process that is killed if it outlasts the time limit.
pub(crate) struct Running {
    pub(crate) child: Child,
    pub(crate) out: BufReader<ChildStdout>,
    _watchdog: Sender<()>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        use rustix::process::{Pid, Signal, kill_process_group};
        use std::os::unix::process::CommandExt;

        let command = command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().unwrap();
        let group = Pid::from_child(&child);
        let (watchdog, dismissed) = mpsc::channel();
        thread::spawn(move || {
            if dismissed.recv_timeout(LIMIT) == Err(RecvTimeoutError::Timeout) {
                kill_process_group(group, Signal::KILL).unwrap();
            }
        });
        Self { out: BufReader::new(child.stdout.take().unwrap()), child, _watchdog: watchdog }
    }

    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        self.out.read_line(&mut line).unwrap();
        line.strip_suffix('\n').expect("a whole line").into()
    }

    pub(crate) fn finish(mut self) -> Finished {
        let stderr = self.child.stderr.take().unwrap();
        let err = thread::spawn(|| std::io::read_to_string(stderr).unwrap());
        let mut out = String::new();
        self.out.read_to_string(&mut out).unwrap();
        Finished { out, err: err.join().unwrap(), status: self.child.wait().unwrap().code() }
    }
}

pub(crate) fn finish(command: &mut Command) -> Finished {
    Running::start(command).finish()
}

pub(crate) fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + LIMIT / 2;
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        thread::sleep(Duration::from_millis(5));
    }
}
