//! Judges the results: which links are bad, and the fewest networks and ports that explain them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::host::{Host, component};
use super::link::{End, Figures, Link};
use super::schedule::Schedule;

/// With fewer links than this, those between ports of the same names are no measure of each other.
const FEWEST_PEERS: usize = 3;

pub(super) struct Verdict<'a> {
    pub(super) hosts: &'a [Host],
    pub(super) links: Vec<Link>,
    /// For each link, why it is bad.
    pub(super) flaws: Vec<Option<String>>,
    pub(super) faults: Vec<String>,
    pub(super) notes: Vec<String>,
}

/// What the best quarter of some links reach. So most of them may be slow, and still be found.
struct Standard {
    links: usize,
    latency: u64,
    bandwidth: u64,
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn standards<K: Ord>(links: &[Link], kind: impl Fn(&Link) -> K) -> BTreeMap<K, Standard> {
    let measured = links.iter().filter_map(|link| Some((kind(link), *link.outcome.as_ref().ok()?)));
    let standard = |mut all: Vec<Figures>| {
        let quarter = (all.len() - 1) / 4;
        let latency = all.select_nth_unstable_by_key(quarter, |it| it.latency).1.latency;
        let fast = all.select_nth_unstable_by_key(quarter, |it| Reverse(it.lower_bandwidth())).1;
        Standard { bandwidth: fast.lower_bandwidth(), latency, links: all.len() }
    };
    grouped(measured).into_iter().map(|(kind, all)| (kind, standard(all))).collect()
}

pub(super) fn microseconds(nanoseconds: u64) -> String {
    format!("{:.1}", nanoseconds as f64 / 1e3)
}

pub(super) fn megabytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / 1e6)
}

impl<'a> Verdict<'a> {
    pub(super) fn new(
        hosts: &'a [Host],
        links: Vec<Link>,
        schedule: &Schedule,
        tolerance: f64,
    ) -> Self {
        let mut verdict =
            Self { hosts, links, flaws: Vec::new(), faults: Vec::new(), notes: Vec::new() };
        verdict.flaws = verdict.find_flaws(tolerance);
        verdict.blame();
        verdict.judge_untested_ports();
        verdict.judge_unlinked_hosts(schedule);
        verdict
    }

    pub(super) fn label(&self, (host, port): End) -> &'a str {
        &self.hosts[host].ports[port].0
    }

    fn name(&self, end: End) -> String {
        format!("{} {}", self.hosts[end.0].name, self.label(end))
    }

    /// The labels of a link's ports, in order.
    fn labels(&self, link: &Link) -> [&'a str; 2] {
        let [one, other] = link.ends.map(|end| self.label(end));
        [one.min(other), one.max(other)]
    }

    /// The slower port's nominal speed, in bytes a second.
    pub(super) fn nominal(&self, link: &Link) -> u64 {
        let [one, other] = link.ends.map(|(host, port)| self.hosts[host].ports[port].1);
        u64::from(one.min(other)) * 125_000
    }

    /// A link is compared with those between ports of the same names, which finds one that has trained to a lower
    /// speed, and with those of its nominal speed, which finds a whole network that is slow.
    fn find_flaws(&self, tolerance: f64) -> Vec<Option<String>> {
        let speed = |link: &Link| (component(self.label(link.ends[0])), self.nominal(link));
        let by_name = standards(&self.links, |link| self.labels(link));
        let by_speed = standards(&self.links, speed);
        let exceeds = |one: u64, other: u64| one as f64 > tolerance * other as f64;
        let flaw = |link: &Link| {
            let figures = match &link.outcome {
                Ok(figures) => figures,
                Err(cause) => return Some(cause.clone()),
            };
            let (named, rated) = (&by_name[&self.labels(link)], &by_speed[&speed(link)]);
            let bandwidth = named.bandwidth.max(rated.bandwidth.min(self.nominal(link)));
            let latency = if named.links < FEWEST_PEERS { rated.latency } else { named.latency };
            if exceeds(bandwidth, figures.lower_bandwidth()) {
                let [out, back] = figures.bandwidth.map(megabytes);
                let usual = megabytes(named.bandwidth.max(rated.bandwidth));
                Some(format!("slow: {out} MB/s out and {back} back, where others reach {usual}"))
            } else if exceeds(figures.latency, latency) {
                let [own, usual] = [figures.latency, latency].map(microseconds);
                Some(format!("slow: a latency of {own} us, where others have {usual}"))
            } else {
                None
            }
        };
        self.links.iter().map(flaw).collect()
    }

    /// Names each network whose links are all bad, then each port of which most are, then the links that remain.
    fn blame(&mut self) {
        let numbered = || self.links.iter().enumerate();
        let mut unexplained: BTreeSet<_> =
            (0..self.links.len()).filter(|&link| self.flaws[link].is_some()).collect();
        let describe = |link: usize| {
            let [one, other] = self.links[link].ends.map(|end| self.name(end));
            format!("{one} to {other}: {}", self.flaws[link].as_deref().unwrap_or_default())
        };
        let mut faults = Vec::new();
        for ([one, other], links) in grouped(numbered().map(|(at, link)| (self.labels(link), at))) {
            if links.len() >= FEWEST_PEERS && links.iter().all(|link| unexplained.contains(link)) {
                links.iter().for_each(|link| _ = unexplained.remove(link));
                let ports = if one == other { one.into() } else { format!("{one} to {other}") };
                let (count, example) = (links.len(), describe(links[0]));
                faults.push(format!("network {ports}: all {count} links are bad, as {example}"));
            }
        }
        let ends = numbered().flat_map(|(at, link)| link.ends.map(|end| (end, at)));
        let mut ports = Vec::from_iter(grouped(ends));
        let bad = |links: &[usize], unexplained: &BTreeSet<usize>| -> Vec<_> {
            links.iter().copied().filter(|link| unexplained.contains(link)).collect()
        };
        ports.sort_by_cached_key(|(_, links)| Reverse(bad(links, &unexplained).len()));
        for (end, links) in ports {
            let bad = bad(&links, &unexplained);
            if bad.len() > 1 && 2 * bad.len() > links.len() {
                bad.iter().for_each(|link| _ = unexplained.remove(link));
                let (port, example) = (self.name(end), describe(bad[0]));
                let share = format!("{} of its {} links are bad", bad.len(), links.len());
                faults.push(format!("port {port}: {share}, as {example}"));
            }
        }
        faults.extend(unexplained.into_iter().map(|link| format!("link {}", describe(link))));
        self.faults.extend(faults);
    }

    /// A port with no link is a fault if it is an adapter's, or if most hosts have links on a port of its name
    /// and this host has none in its place. Others, such as a bridge for containers, get a note.
    fn judge_untested_ports(&mut self) {
        let linked: BTreeSet<End> = self.links.iter().flat_map(|link| link.ends).collect();
        let mut usual = grouped(linked.iter().map(|&end| (self.label(end), ())));
        usual.retain(|_, hosts| 2 * hosts.len() > self.hosts.len());
        let is_one_host = self.hosts.iter().all(|host| host.locality == self.hosts[0].locality);
        let (mut faults, mut notes) = (Vec::new(), Vec::new());
        for (at, host) in self.hosts.iter().enumerate() {
            let own: Vec<_> =
                linked.range((at, 0)..(at + 1, 0)).map(|&it| self.label(it)).collect();
            let is_missed = |label: &str| {
                let is_alike = |other: &&&str| component(other) == component(label);
                usual.contains_key(label)
                    && !own.contains(&label)
                    && own.iter().filter(is_alike).count() < usual.keys().filter(is_alike).count()
            };
            let has = |label: &str| host.ports.iter().any(|port| port.0 == label);
            faults.extend(host.errors.iter().map(|error| (error.clone(), at)));
            for (label, _) in host.ports.iter().filter(|port| !own.contains(&&*port.0)) {
                let is_fault = component(label) == "verbs" || is_missed(label);
                let text = match is_fault || !is_one_host {
                    true => format!("{label} leads nowhere: no port of a peer is on its network"),
                    false => format!("{label} is not tested: all ranks are on one host"),
                };
                if is_fault { &mut faults } else { &mut notes }.push((text, at));
            }
            for &label in usual.keys().filter(|label| is_missed(label) && !has(label)) {
                let why = host.passed_over.iter().find(|(name, _)| label.starts_with(name));
                let why = why.map_or("it is down or absent, or has no address", |(_, why)| why);
                faults
                    .push((format!("{label} is missing, although most hosts have it: {why}"), at));
            }
            let unused = host.passed_over.iter().filter(|(label, _)| !is_missed(label));
            notes.extend(unused.map(|(label, why)| (format!("{label} is not tested: {why}"), at)));
        }
        let lines = |found: Vec<(String, usize)>| {
            grouped(found.into_iter()).into_iter().map(|(text, hosts)| {
                let names = hosts.iter().take(3).map(|&host| &*self.hosts[host].name);
                let names = names.collect::<Vec<_>>().join(", ");
                match hosts.len() {
                    all if all == self.hosts.len() => format!("on all hosts, {text}"),
                    ..=3 => format!("on {names}, {text}"),
                    count => format!("on {names} and {} more, {text}", count - 3),
                }
            })
        };
        self.faults.extend(lines(faults));
        self.notes.extend(lines(notes));
    }

    fn judge_unlinked_hosts(&mut self, schedule: &Schedule) {
        let linked: HashSet<_> = self.links.iter().map(|link| link.ends.map(|end| end.0)).collect();
        let mut apart = schedule.meetings().filter(|hosts| !linked.contains(hosts));
        let Some([one, other]) = apart.next().map(|pair| pair.map(|host| &self.hosts[host])) else {
            return;
        };
        let mut fault =
            format!("{} and {} have no ports on a common network", one.name, other.name);
        match apart.count() {
            0 if one.locality == other.locality => {
                fault += "; on one host only RDMA ports are tested, so run it on several"
            }
            0 => {}
            more => fault += &format!(", nor have {more} more pairs of hosts"),
        }
        self.faults.push(fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: Figures = Figures { latency: 2000, bandwidth: [12_000_000_000; 2] };

    /// The faults of 1,000 hosts with two adapters and a slow interface, after `change` has seen each link.
    fn faults(change: impl Fn(&mut Link)) -> Vec<String> {
        let ports = [("verbs a:1", 100_000), ("verbs b:1", 100_000), ("tcp eth0", 1000)];
        let host = |number| Host {
            name: format!("n{number}"),
            ports: ports.map(|(label, speed)| (label.into(), speed)).into(),
            ..Host::default()
        };
        let hosts: Vec<_> = (0..1000).map(host).collect();
        let (schedule, mut links) = (Schedule::new(hosts.len(), 8), Vec::new());
        for (pair, port) in schedule.meetings().flat_map(|pair| [0, 1, 2].map(|at| (pair, at))) {
            let slow = Figures { latency: 50_000, bandwidth: [110_000_000; 2] };
            let outcome = Ok(if port == 2 { slow } else { GOOD });
            let mut link = Link { ends: pair.map(|host| (host, port)), outcome };
            change(&mut link);
            links.push(link);
        }
        Verdict::new(&hosts, links, &schedule, 3.0).faults
    }

    #[track_caller]
    fn assert_lines(found: &[String], starts: &[&str]) {
        let matches = found.iter().zip(starts).all(|(line, start)| line.starts_with(start));
        assert!(matches && found.len() == starts.len(), "{found:#?}");
    }

    #[test]
    fn each_cause_takes_one_line_on_a_thousand_hosts() {
        assert_lines(&faults(|_| {}), &[]);
        let found = faults(|link| match link.ends {
            [(_, 2), _] => link.outcome = Err("no answer".into()),
            [(700, 1), _] | [_, (700, 1)] => {
                link.outcome = Ok(Figures { bandwidth: [GOOD.bandwidth[0], 1 << 30], ..GOOD })
            }
            [(1, 0), (998, 0)] => link.outcome = Ok(Figures { latency: 9000, ..GOOD }),
            _ => {}
        });
        let starts = [
            "network tcp eth0: all 4000 links are bad",
            "port n700 verbs b:1: 8 of its 8 links are bad",
            "link n1 verbs a:1 to n998 verbs a:1: slow: a latency of 9.0 us, where others have 2.0",
        ];
        assert_lines(&found, &starts);
    }

    #[test]
    fn a_slow_network_is_found_beside_a_fast_one_of_its_nominal_speed() {
        let found = faults(|link| {
            if link.ends[0].1 == 1 {
                link.outcome = Ok(Figures { bandwidth: [1 << 30; 2], ..GOOD });
            }
        });
        assert_lines(&found, &["network verbs b:1: all 4000 links are bad"]);
    }
}
