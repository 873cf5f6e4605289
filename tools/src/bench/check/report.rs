//! Writes the verdict: a page for people, or every link for programs.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::schedule::Schedule;
use super::verdict::{Verdict, megabytes, microseconds};
use crate::bench::report::Format;

/// The most faults, and the most notes, on the page.
const MOST_LINES: usize = 20;
const HEADINGS: [&str; 8] =
    ["port", "links", "bad", "latency (us)", "worst", "bandwidth (MB/s)", "worst", "nominal"];
const KEYS: [&str; 8] =
    ["host", "port", "peer", "peer_port", "latency_us", "out_mb_s", "back_mb_s", "fault"];

pub(super) fn text(verdict: &Verdict<'_>, schedule: &Schedule, format: Format) -> String {
    match format {
        Format::Table => page(verdict, schedule),
        Format::Csv => {
            let cell = |value: Value| match value {
                Value::Null => String::new(),
                Value::String(text) => format!("\"{}\"", text.replace('"', "\"\"")),
                number => number.to_string(),
            };
            let lines = rows(verdict).map(|row| row.map(cell).join(","));
            [KEYS.join(",")].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
        }
        Format::Json => {
            let object = |row| KEYS.map(String::from).into_iter().zip(row).collect::<Map<_, _>>();
            let links: Vec<_> = rows(verdict).map(object).collect();
            let Verdict { faults, notes, .. } = verdict;
            format!("{:#}", json!({ "faults": faults, "notes": notes, "links": links }))
        }
    }
}

fn rows(verdict: &Verdict<'_>) -> impl Iterator<Item = [Value; 8]> {
    verdict.links.iter().zip(&verdict.flaws).map(|(link, flaw)| {
        let [host, peer] = link.ends.map(|end| json!(verdict.hosts[end.0].name));
        let [port, peer_port] = link.ends.map(|end| json!(verdict.label(end)));
        let figures = link.outcome.as_ref().ok();
        let latency = json!(figures.map(|it| it.latency as f64 / 1e3));
        let [out, back] = [0, 1].map(|way| json!(figures.map(|it| it.bandwidth[way] as f64 / 1e6)));
        [host, port, peer, peer_port, latency, out, back, json!(flaw)]
    })
}

fn page(verdict: &Verdict<'_>, schedule: &Schedule) -> String {
    let coverage = match schedule.is_complete() {
        true => "each against every other".into(),
        false => format!("each against {} others (see --peers)", schedule.rounds()),
    };
    let mut lines = vec![format!("{} hosts, {coverage}\n", verdict.hosts.len())];
    lines.extend(table(verdict));
    lines.push(String::new());
    for (word, found) in [("note", &verdict.notes), ("FAULT", &verdict.faults)] {
        lines.extend(found.iter().take(MOST_LINES).map(|line| format!("{word}: {line}")));
        if let more @ 1.. = found.len().saturating_sub(MOST_LINES) {
            lines.push(format!("{word}: {more} more, which --format json lists"));
        }
    }
    let (all, bad) = (verdict.links.len(), verdict.flaws.iter().flatten().count());
    let word = if verdict.faults.is_empty() { "Passed" } else { "Failed" };
    lines.push(format!("{word}: {} of {all} links are good.", all - bad));
    lines.join("\n")
}

/// A row for each name of a port, with the median and the worst of its links.
fn table(verdict: &Verdict<'_>) -> Vec<String> {
    let mut ports = BTreeMap::<_, Vec<_>>::new();
    for (link, flaw) in verdict.links.iter().zip(&verdict.flaws) {
        let [one, other] = link.ends.map(|end| verdict.label(end));
        for label in [one].into_iter().chain((other != one).then_some(other)) {
            ports.entry(label).or_default().push((link, flaw.is_some()));
        }
    }
    let mut rows = vec![HEADINGS.map(String::from)];
    for (label, links) in ports {
        let measured = || links.iter().filter_map(|(link, _)| link.outcome.as_ref().ok());
        let mut latencies: Vec<_> = measured().map(|it| it.latency).collect();
        let mut bandwidths: Vec<_> = measured().map(|it| it.lower_bandwidth()).collect();
        latencies.sort_unstable_by(|one, other| other.cmp(one));
        bandwidths.sort_unstable();
        let figure = |worst_first: &[u64], at: usize, unit: fn(u64) -> String| {
            worst_first.get(at).map_or("-".into(), |&figure| unit(figure))
        };
        let middle = latencies.len() / 2;
        rows.push([
            label.into(),
            links.len().to_string(),
            links.iter().filter(|link| link.1).count().to_string(),
            figure(&latencies, middle, microseconds),
            figure(&latencies, 0, microseconds),
            figure(&bandwidths, middle, megabytes),
            figure(&bandwidths, 0, megabytes),
            megabytes(links.iter().map(|link| verdict.nominal(link.0)).max().unwrap_or(0)),
        ]);
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &[String; 8]| {
        let figures = (1..row.len()).map(|at| format!("  {:>1$}", row[at], width(at)));
        format!("{:<1$}", row[0], width(0)) + &figures.collect::<String>()
    };
    rows.iter().map(line).collect()
}
