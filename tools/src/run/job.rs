//! A job as the user describes it: its programs, hosts and options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::binding::BindTo;
use super::hosts::hostfile::HostSlots;
use super::hosts::map_by::MapBy;

/// What to start.
#[derive(Debug, Default)]
pub(crate) struct Job {
    pub(super) programs: Vec<Program>,
    /// Parameters, as from `--mca NAME VALUE`.
    pub(crate) mca: Vec<(String, String)>,
    /// Parameter files, as from `--tune FILE`.
    pub(crate) tune: Vec<PathBuf>,
    pub(super) bind_to: Option<BindTo>,
    pub(super) map_by: Option<MapBy>,
    pub(super) rankfile: Option<PathBuf>,
    pub(super) report_bindings: bool,
    pub(super) tag_output: bool,
    pub(super) timeout: Option<Duration>,
}

/// One of the commands that `:` joins on the launcher's command line.
#[derive(Debug, Default)]
pub(super) struct Program {
    pub(super) ranks: Option<u32>,
    /// The program and its arguments; never empty.
    pub(super) command: Vec<OsString>,
    /// The `-x` options that apply to it.
    pub(super) exports: Vec<OsString>,
    pub(super) hosts: Vec<HostSlots>,
    pub(super) hostfile: Option<PathBuf>,
    pub(super) directory: Option<PathBuf>,
}

impl Job {
    /// A job of `ranks` copies of one program.
    pub(crate) fn new(
        ranks: u32,
        program: OsString,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Self {
        let command = [program].into_iter().chain(arguments).collect();
        let programs = vec![Program { ranks: Some(ranks), command, ..Program::default() }];
        Self { programs, ..Self::default() }
    }
}
