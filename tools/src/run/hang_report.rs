//! Asks the ranks what they are waiting for, and finds a cycle in their answers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::pmi::WaitState;
use super::running_job::RunningJob;

/// How long ranks have to answer, and how often they are asked: a question can be lost.
const TIMEOUT: Duration = Duration::from_millis(1500);
const REPEAT: Duration = Duration::from_millis(250);

pub(super) struct HangQuery {
    deadline: Instant,
    /// When to ask again.
    pub(super) due: Instant,
}

impl HangQuery {
    pub(super) fn begin(jobs: &mut BTreeMap<usize, RunningJob>) -> Self {
        jobs.values_mut().for_each(|job| job.server.forget_answers());
        Self { deadline: Instant::now() + TIMEOUT, due: Instant::now() }
    }

    /// The report, once all have answered or the time is up.
    pub(super) fn advance(&mut self, jobs: &BTreeMap<usize, RunningJob>) -> Option<String> {
        if Instant::now() >= self.deadline || !jobs.values().any(|job| job.server.is_owed_answers())
        {
            let each = |job: &RunningJob| report(&job.server.answers(), |rank| job.describe(rank));
            return Some(jobs.values().map(each).collect::<Vec<_>>().join("\n"));
        }
        if Instant::now() >= self.due {
            self.due += REPEAT;
            jobs.values().for_each(|job| job.server.ask());
        }
        None
    }
}

/// Ranks each of which waits for the next, and the last for the first.
fn cycle(answers: &[WaitState]) -> Option<Vec<usize>> {
    let mut is_cleared = vec![false; answers.len()];
    for first in 0..answers.len() {
        // Each rank on the way, and how many of those that it waits for have been tried.
        let mut path = vec![(first, 0)];
        while let Some((rank, tried)) = path.last_mut() {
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
            if let Some(start) = path.iter().position(|step| step.0 == next) {
                return Some(path[start..].iter().map(|step| step.0).collect());
            }
            path.push((next, 0));
        }
    }
    None
}

pub(crate) fn report(answers: &[WaitState], describe: impl Fn(usize) -> String) -> String {
    let mut lines = Vec::new();
    for (rank, answer) in answers.iter().enumerate() {
        let named = |line: &String| match line.starts_with(' ') {
            true => line.clone(),
            false => format!("{} {line}", describe(rank)),
        };
        lines.extend(answer.lines.iter().map(named));
    }
    if let Some(ranks) = cycle(answers) {
        let others: Vec<_> = ranks
            .iter()
            .cycle()
            .skip(1)
            .take(ranks.len())
            .map(|rank| format!("rank {rank}"))
            .collect();
        lines.push(format!(
            "a cycle of waiting ranks: rank {} waits for {}",
            ranks[0],
            others.join(", which waits for ")
        ));
    }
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
}
