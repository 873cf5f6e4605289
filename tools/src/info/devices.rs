//! This machine's ports and interfaces, and the limits that can slow or stop a job.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};

use ironrail_mca::Registry;
use ironrail_verbs::Device;

/// Less than this makes verbs copy large messages.
const ENOUGH_LOCKED: usize = 1 << 30;
/// What a rank's shared memory can grow to with default settings.
const ENOUGH_SHARED: u64 = 32 << 20;

fn rate(megabits: Option<u32>) -> String {
    megabits.map_or("unknown rate".into(), |megabits| format!("{} Gb/s", f64::from(megabits) / 1e3))
}

fn ports() -> ironrail_verbs::Result<Vec<String>> {
    let mut lines = Vec::new();
    for device in Device::list()? {
        let context = match device.open() {
            Ok(context) => context,
            Err(error) => {
                lines.push(format!("{}: {error}", device.name()));
                continue;
            }
        };
        for number in 1..=context.limits().ports {
            let port = context.port(number)?;
            lines.push(format!(
                "{}:{number}  {:?}, {}, MTU {}, {}",
                device.name(),
                port.link_layer,
                rate(port.megabits),
                port.mtu.bytes(),
                port.state
            ));
            lines.extend(
                context.gids(&port)?.iter().map(|entry| {
                    format!("    GID {}: {} ({:?})", entry.index, entry.gid, entry.kind)
                }),
            );
        }
    }
    Ok(lines)
}

fn interfaces() -> io::Result<Vec<String>> {
    let mut addresses = BTreeMap::<_, (bool, Vec<_>)>::new();
    for interface in if_addrs::get_if_addrs()? {
        let entry = addresses.entry(interface.name.clone()).or_default();
        entry.0 = interface.is_oper_up();
        entry.1.push(interface.ip().to_string());
    }
    let describe = |(name, (is_up, addresses)): (String, (bool, Vec<_>))| {
        let fact =
            |file| fs::read_to_string(format!("/sys/class/net/{name}/{file}")).unwrap_or_default();
        let kind = match fact("type").trim() {
            "1" => "Ethernet",
            "32" => "InfiniBand",
            "772" => "loopback",
            _ => "other",
        };
        format!(
            "{name}  {kind}, {}, {}: {}",
            rate(fact("speed").trim().parse().ok()),
            if is_up { "up" } else { "down" },
            addresses.join(", ")
        )
    };
    Ok(addresses.into_iter().map(describe).collect())
}

/// What was found, and the fix if it is a problem.
type Finding = (String, Option<&'static str>);

fn locked_memory() -> Finding {
    let fix = "for verbs, set `* - memlock unlimited` in /etc/security/limits.conf, or LimitMEMLOCK=infinity for the batch daemon";
    match ironrail_btl::locked_memory_limit() {
        None => ("no limit".into(), None),
        Some(bytes) => (format!("{} KiB", bytes >> 10), (bytes < ENOUGH_LOCKED).then_some(fix)),
    }
}

fn cross_memory_attach() -> Finding {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if !ironrail_btl::may_attach() {
        (
            "refused".into(),
            Some(
                "allow process_vm_readv in the seccomp profile; in a container, add the capability SYS_PTRACE",
            ),
        )
    } else if ["2", "3"].contains(&scope.trim()) {
        (
            format!("refused to users, since kernel.yama.ptrace_scope is {}", scope.trim()),
            Some("set it to 0 or 1 with sysctl"),
        )
    } else {
        ("allowed".into(), None)
    }
}

fn shared_memory(registry: &Registry) -> Finding {
    let chosen = registry.parameters().find(|parameter| {
        parameter.name == "btl_sm_backing_directory" && !parameter.value.is_empty()
    });
    let folder = chosen.map_or("/dev/shm", |parameter| &parameter.value);
    let free = rustix::fs::statvfs(folder).map(|space| space.f_bavail * space.f_frsize);
    let found = free.map_or_else(
        |error| format!("{folder}: {error}"),
        |free| format!("{} MiB free in {folder}", free >> 20),
    );
    match chosen {
        None => (format!("{found}, of which Ironrail needs none"), None),
        Some(_) => (
            found,
            (free.unwrap_or(0) < ENOUGH_SHARED)
                .then_some("free space there, or unset btl_sm_backing_directory"),
        ),
    }
}

fn cpus() -> Finding {
    // SAFETY: the call only reads a figure.
    let (usable, online) =
        (ironrail_rte::usable_cpus(), unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) });
    let fix = "more ranks than that will take turns; widen the affinity mask (taskset) or the cgroup's CPU quota";
    (format!("{usable} of {online}"), ((usable as i64) < online).then_some(fix))
}

pub(super) fn write(out: &mut impl Write, registry: &Registry) -> io::Result<()> {
    let sections = [
        ("RDMA ports", ports().map_err(|error| error.to_string())),
        ("Network interfaces", interfaces().map_err(|error| error.to_string())),
    ];
    for (heading, lines) in sections {
        writeln!(out, "\n{heading}")?;
        match lines {
            Ok(lines) if lines.is_empty() => writeln!(out, "  none")?,
            Ok(lines) => lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?,
            Err(why) => writeln!(out, "  none: {why}")?,
        }
    }
    writeln!(out, "\nChecks")?;
    let findings = [
        ("locked memory", locked_memory()),
        ("cross-memory attach", cross_memory_attach()),
        ("shared memory", shared_memory(registry)),
        ("usable CPUs", cpus()),
    ];
    for (name, (found, fix)) in findings {
        writeln!(out, "  {:<5} {name}: {found}", if fix.is_some() { "note" } else { "ok" })?;
        fix.iter().try_for_each(|fix| writeln!(out, "        fix: {fix}"))?;
    }
    Ok(())
}
