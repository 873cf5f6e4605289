//! Running a command under a time limit in a user's bare environment, and checking how it ended.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::installation;

const SECONDS: &str = "150";
/// The status with which `timeout` reports that it had to act.
const TIMED_OUT: i32 = 124;

/// A command that finds no library path and no parameters of the developer's.
pub(crate) fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["-k", "10", SECONDS]).arg(program).stdin(Stdio::null()).env_clear();
    command.envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
    command
}

/// Runs a shell script in a new folder, with the installed commands on its path, the test
/// programs in `$programs` and the source tree in `$source`.
pub(crate) fn script(shell: &[&str], text: &str) -> Finished {
    let installation = installation::get();
    let folder = TempDir::new().unwrap();
    let mut path = installation.prefix.join("bin").into_os_string();
    path.push(":");
    path.push(env::var_os("PATH").unwrap());
    let mut command = limited(shell[0]);
    command.args(&shell[1..]).args(["-euc", text]).current_dir(&folder);
    command.env("source", installation::source_root());
    Finished::of(command.env("PATH", path).env("programs", &installation.programs))
}

#[derive(Debug)]
#[must_use]
pub(crate) struct Finished {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Finished {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let finished = Self {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        assert_ne!(finished.status, Some(TIMED_OUT), "no end in {SECONDS} s: {finished:?}");
        finished
    }

    pub(crate) fn drop_lines_with(&mut self, part: &str) {
        self.err = self.err.split_inclusive('\n').filter(|line| !line.contains(part)).collect();
    }

    /// It succeeded, with this output and not a word on standard error.
    #[track_caller]
    pub(crate) fn printed(&self, out: &str) {
        assert!(
            self.status == Some(0) && self.err.is_empty(),
            "status {:?}\n{}",
            self.status,
            self.err
        );
        assert_eq!(self.out, out);
    }

    /// It failed of its own accord, and said all of `parts` in no more than `lines` lines.
    #[track_caller]
    pub(crate) fn failed(&self, lines: usize, parts: &[&str]) {
        assert!(matches!(self.status, Some(1..TIMED_OUT)), "{self:?}");
        assert!((1..=lines).contains(&self.err.lines().count()), "{self:?}");
        assert!(self.err.lines().all(|line| line.starts_with("ironrail: ")), "{self:?}");
        assert!(parts.iter().all(|part| self.err.contains(part)), "{self:?}");
    }
}
