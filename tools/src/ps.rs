//! `ironrail ps`: the user's jobs on this host, and what each rank waits for.

use std::collections::HashSet;
use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::Args;
use ironrail_rte::inspection::Reporter;

use crate::run::WaitState;
use crate::run::hang_report::{report, time_to_answer};

const SILENT: &str = "does not answer; it may be stopped";

#[derive(Args)]
#[command(
    after_help = "Examples:\n  ironrail ps\n  srun --overlap --jobid 7 --ntasks-per-node 1 ironrail ps"
)]
pub(crate) struct Options {
    /// Only list the jobs
    #[arg(short, long)]
    list: bool,

    /// Only the job with this process: its launcher, or a rank of another launcher's
    pid: Option<u32>,
}

fn command_of(pid: u32) -> String {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words)
        .replace(char::is_control, " ")
        .trim_end()
        .chars()
        .take(200)
        .collect()
}

/// Each one's first line, which lists numbers, and the rest. They are asked together, so that the silent ones cost one wait.
fn ask(reporters: &[Reporter]) -> Vec<Option<(Vec<u64>, String)>> {
    let mut answers = Vec::new();
    for some in reporters.chunks(256) {
        let asked = Vec::from_iter(some.iter().map(|reporter| reporter.ask()));
        let ranks = some.iter().filter(|it| it.rank.is_none()).map(|launcher| launcher.size).max();
        let deadline = Instant::now() + 2 * time_to_answer(ranks.unwrap_or(0) as usize);
        answers.extend(asked.into_iter().map(|report| {
            let text = report
                .ok()?
                .read(
                    deadline
                        .saturating_duration_since(Instant::now())
                        .max(Duration::from_millis(1)),
                )
                .ok()?;
            let (numbers, rest) = text.split_once('\n')?;
            Some((numbers.split(',').flat_map(str::parse).collect(), rest.into()))
        }));
    }
    answers
}

fn report_of_ranks(ranks: &[Reporter]) -> String {
    let mut states =
        vec![
            WaitState::default();
            ranks.iter().flat_map(|it| it.rank).max().map_or(0, |last| last as usize + 1)
        ];
    for (rank, answer) in ranks.iter().flat_map(|it| it.rank).zip(ask(ranks)) {
        let (awaited, text) = answer.unwrap_or((Vec::new(), SILENT.into()));
        let awaited = awaited.into_iter().map(|rank| rank as usize).collect();
        states[rank as usize] = WaitState {
            lines: text.lines().map(String::from).collect(),
            awaited,
            is_complete: true,
        };
    }
    report(&states, |rank| format!("rank {rank} on {}", ironrail_rte::host_name()))
}

pub(crate) fn main(options: &Options) -> Result<u8, Box<dyn Error>> {
    let (launchers, ranks): (Vec<_>, Vec<_>) = Reporter::all()?
        .into_iter()
        .filter(|it| it.rank.is_none_or(|rank| rank < it.size.min(1 << 24)))
        .partition(|it| it.rank.is_none());
    let (mut covered, mut jobs) =
        (HashSet::<u64>::from_iter(launchers.iter().map(|it| it.job)), Vec::new());
    for (launcher, answer) in launchers.iter().zip(ask(&launchers)) {
        let (ids, text) = answer.unwrap_or((Vec::new(), format!("the launcher {SILENT}")));
        covered.extend(ids);
        if options.pid.is_none_or(|pid| pid == launcher.pid) {
            jobs.push((
                format!(
                    "{} ranks, launcher {}: {}",
                    launcher.size,
                    launcher.pid,
                    command_of(launcher.pid)
                ),
                text,
            ));
        }
    }
    for job in ranks.chunk_by(|a, b| a.job == b.job).filter(|job| !covered.contains(&job[0].job)) {
        if options.pid.is_none_or(|pid| job.iter().any(|rank| rank.pid == pid)) {
            let Reporter { size, pid, .. } = job[0];
            let title = format!(
                "{size} ranks, {} on this host from process {pid}: {}",
                job.len(),
                command_of(pid)
            );
            jobs.push((title, if options.list { String::new() } else { report_of_ranks(job) }));
        }
    }
    if let (Some(pid), []) = (options.pid, &jobs[..]) {
        return Err(format!("process {pid} leads no job of yours on this host; `ironrail ps --list` has those that do").into());
    }
    let mut out = io::stdout().lock();
    for (title, text) in jobs {
        writeln!(out, "{title}")?;
        text.lines().filter(|_| !options.list).try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(0)
}
