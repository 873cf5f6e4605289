//! Reads what `--mca mpi_report 1` prints.

use crate::command::Finished;

/// One rank's line about one rail.
#[derive(Debug)]
pub(crate) struct Line {
    rank: u32,
    pub(crate) label: String,
    facts: Vec<String>,
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let (rank, rest) = text.strip_prefix("ironrail: rank ")?.split_once(": peer ")?;
        let (label, facts) = rest.split_once(" by ")?.1.split_once(": ")?;
        let facts = facts.split("; ").map(String::from).collect();
        Some(Self { rank: rank.parse().ok()?, label: label.into(), facts })
    }

    pub(crate) fn says(&self, fact: &str) -> bool {
        self.facts.iter().any(|own| own == fact)
    }

    fn figure(&self, protocol: &str, position: usize) -> u64 {
        let fact = self.facts.iter().find_map(|fact| fact.strip_prefix(protocol));
        fact.map_or(0, |fact| fact.split_whitespace().nth(position).unwrap().parse().unwrap())
    }

    pub(crate) fn messages(&self, protocol: &str) -> u64 {
        self.figure(protocol, 0)
    }

    pub(crate) fn bytes(&self, protocol: &str) -> u64 {
        self.figure(protocol, 2)
    }
}

#[derive(Debug)]
pub(crate) struct Report {
    lines: Vec<Line>,
    /// The lines of standard error that are no part of the report.
    pub(crate) notes: Vec<String>,
}

impl Report {
    /// That of a job that has succeeded.
    #[track_caller]
    pub(crate) fn of(job: &Finished) -> Self {
        assert_eq!(job.status, Some(0), "{job:?}");
        let is_note = |line: &&str| Line::parse(line).is_none() && !line.contains(": passed over ");
        Self {
            lines: job.err.lines().filter_map(Line::parse).collect(),
            notes: job.err.lines().filter(is_note).map(String::from).collect(),
        }
    }

    /// The rails of a rank to others, by label.
    pub(crate) fn rails(&self, rank: u32) -> Vec<&Line> {
        let mut rails: Vec<_> =
            self.lines.iter().filter(|line| line.rank == rank && line.label != "self").collect();
        rails.sort_by_key(|line| &line.label);
        rails
    }

    pub(crate) fn labels(&self, rank: u32) -> Vec<&str> {
        self.rails(rank).iter().map(|line| line.label.as_str()).collect()
    }

    /// What a protocol moved in the whole job.
    pub(crate) fn bytes(&self, protocol: &str) -> u64 {
        self.lines.iter().map(|line| line.bytes(protocol)).sum()
    }
}
