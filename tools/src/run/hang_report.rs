//! Asks the ranks what they are waiting for, and finds a cycle in their answers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::hosts::values::MAX_RANKS;
use super::pmi::WaitState;
use super::running_job::RunningJob;

/// How often ranks are asked: a question can be lost.
const REPEAT: Duration = Duration::from_millis(250);
/// From so many consecutive ranks with one answer, only the first's is printed.
const LEAST_FOLDED: usize = 9;
const CYCLE_SHOWN: usize = 16;

/// How long so many ranks have to answer.
pub(crate) fn time_to_answer(ranks: usize) -> Duration {
    Duration::from_millis(1500) + Duration::from_micros(100) * ranks.min(MAX_RANKS as usize) as u32
}

pub(super) struct HangQuery {
    deadline: Instant,
    /// When to ask again.
    pub(super) due: Instant,
}

impl HangQuery {
    pub(super) fn begin(jobs: &mut BTreeMap<usize, RunningJob>) -> Self {
        jobs.values_mut().for_each(|job| job.server.forget_answers());
        let ranks = jobs.values().map(|job| job.running.len()).sum();
        Self { deadline: Instant::now() + time_to_answer(ranks), due: Instant::now() }
    }

    /// The report, once all have answered or the time is up.
    pub(super) fn advance(&mut self, jobs: &BTreeMap<usize, RunningJob>) -> Option<String> {
        if Instant::now() >= self.deadline || !jobs.values().any(|job| job.server.is_owed_answers())
        {
            let each = |job: &RunningJob| report(&job.server.answers(), |rank| job.describe(rank));
            return Some(jobs.values().map(each).collect::<Vec<_>>().join("\n"));
        }
        if Instant::now() >= self.due {
            self.due = Instant::now() + REPEAT;
            jobs.values().for_each(|job| job.server.ask());
        }
        None
    }
}

/// Ranks each of which waits for the next, and the last for the first.
fn cycle(answers: &[WaitState]) -> Option<Vec<usize>> {
    // A rank that has been reached and not cleared is on the path.
    let (mut is_reached, mut is_cleared) = (vec![false; answers.len()], vec![false; answers.len()]);
    for first in 0..answers.len() {
        // Each rank on the way, and how many of those that it waits for have been tried.
        let mut path = vec![(first, 0)];
        while let Some((rank, tried)) = path.last_mut() {
            is_reached[*rank] = true;
            let Some(&next) = answers[*rank].awaited.get(*tried).filter(|_| !is_cleared[*rank])
            else {
                is_cleared[*rank] = true;
                path.pop();
                continue;
            };
            *tried += 1;
            if is_cleared.get(next) != Some(&false) {
                continue;
            }
            if is_reached[next] {
                return Some(
                    path.iter().map(|step| step.0).skip_while(|&rank| rank != next).collect(),
                );
            }
            path.push((next, 0));
        }
    }
    None
}

fn describe_cycle(ranks: &[usize]) -> String {
    let mut others: Vec<_> =
        ranks[1..].iter().take(CYCLE_SHOWN).map(|rank| format!("rank {rank}")).collect();
    let unnamed = ranks.len() - 1 - others.len();
    others.push(match unnamed {
        0 => format!("rank {}", ranks[0]),
        _ => format!("{unnamed} more in turn, the last of them for rank {}", ranks[0]),
    });
    format!(
        "a cycle of waiting ranks: rank {} waits for {}",
        ranks[0],
        others.join(", which waits for ")
    )
}

pub(crate) fn report(answers: &[WaitState], describe: impl Fn(usize) -> String) -> String {
    let (mut lines, mut first) = (Vec::new(), 0);
    for run in answers.chunk_by(|a, b| a.lines == b.lines) {
        let is_folded = run.len() >= LEAST_FOLDED && !run[0].lines.is_empty();
        for rank in (first..).take(if is_folded { 1 } else { run.len() }) {
            lines.extend(run[0].lines.iter().map(|line| match line.starts_with(' ') {
                true => line.clone(),
                false => format!("{} {line}", describe(rank)),
            }));
        }
        let last = first + run.len() - 1;
        lines.extend(
            is_folded
                .then(|| format!("  the same from {} to {}", describe(first + 1), describe(last))),
        );
        first = last + 1;
    }
    lines.extend(cycle(answers).map(|ranks| describe_cycle(&ranks)));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycle_of(awaited: &[&[usize]]) -> Option<Vec<usize>> {
        cycle(
            &awaited
                .iter()
                .map(|ranks| WaitState { awaited: ranks.to_vec(), ..WaitState::default() })
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn only_the_ranks_on_a_cycle_are_named() {
        assert_eq!(cycle_of(&[&[1], &[4, 2], &[3], &[1], &[]]), Some(vec![1, 2, 3]));
        assert_eq!(cycle_of(&[&[], &[1]]), Some(vec![1]));
        assert_eq!(cycle_of(&[&[1, 2], &[3], &[3, 99], &[]]), None);
    }

    #[test]
    fn equal_answers_and_long_cycles_are_shortened() {
        const RANKS: usize = 1 << 17;
        let answer = |rank: usize| WaitState {
            lines: vec![if (2..RANKS - 2).contains(&rank) { "waits" } else { "computes" }.into()],
            awaited: vec![(rank + 1) % RANKS],
            is_complete: true,
        };
        let report = report(&Vec::from_iter((0..RANKS).map(answer)), |rank| format!("rank {rank}"));
        let (ranks, cycle) = report.rsplit_once('\n').unwrap();
        assert_eq!(
            ranks,
            "rank 0 computes\nrank 1 computes\nrank 2 waits\n  the same from rank 3 to rank 131069\n\
             rank 131070 computes\nrank 131071 computes"
        );
        assert!(cycle.ends_with(
            "rank 16, which waits for 131055 more in turn, the last of them for rank 0"
        ));
    }
}
