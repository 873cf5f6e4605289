//! Lets the job's other ranks attach to this one, where Yama would allow only its ancestors.
//!
//! Yama takes one process, and admits that and all its descendants. The launcher's process on this
//! host is the nearest one that has all of the host's ranks under it.

use std::fs;

use rustix::process::{PTracer, Pid};

/// What a launcher sets for one rank. A wrapper, such as a script or a profiler, has the rank's values.
const RANK_VARIABLES: [&str; 7] =
    ["PMI_RANK", "PMI_SIZE", "PMI_FD", "PMI_PORT", "PMI_ID", "PMIX_RANK", "PMIX_NAMESPACE"];

/// Without a launcher nobody is admitted, and peers use the rings.
pub(super) fn allow_job_to_attach() {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    // In another PID namespace's `/proc`, the numbers would name other processes.
    let own = std::process::id() as i32;
    let is_own_proc = || fs::read_link("/proc/self").is_ok_and(|link| link == own.to_string());
    if scope.trim() == "1"
        && is_own_proc()
        && let Some(launcher) = launcher_of(own).and_then(Pid::from_raw)
    {
        let _ = rustix::process::set_ptracer(PTracer::ProcessID(launcher));
    }
}

/// The nearest ancestor that is not part of the same rank, unless that is an init process.
fn launcher_of(mut pid: i32) -> Option<i32> {
    let own = rank_variables(pid);
    if own.is_empty() {
        return None;
    }
    while rank_variables(pid) == own {
        pid = status(pid, "PPid:")?.parse().ok()?;
    }
    // An orphan of a desktop session goes to the user's own systemd.
    (pid > 1 && status(pid, "Name:").as_deref() != Some("systemd")).then_some(pid)
}

fn status(pid: i32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().into()))
}

/// The rank variables that a process started with. Another user's, such as a batch daemon's, read
/// as none.
fn rank_variables(pid: i32) -> Vec<Vec<u8>> {
    let all = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let entry = |name: &str| {
        let is_it = |entry: &&[u8]| {
            entry.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"="))
        };
        all.split(|&byte| byte == 0).find(is_it).map(<[u8]>::to_vec)
    };
    RANK_VARIABLES.into_iter().filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    /// The launcher of a process under two wrappers, which this process starts with `variables`.
    fn found_with(variables: &[(&str, &str)]) -> Option<i32> {
        let mut wrapper = Command::new("timeout");
        wrapper.args(["60", "sh", "-c", "sh -c 'echo $$; read line'; true"]).env_clear();
        wrapper.envs(std::env::vars().filter(|(name, _)| name == "PATH"));
        wrapper.envs(variables.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut wrapper = wrapper.spawn().unwrap();
        let pid = BufReader::new(wrapper.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let found = launcher_of(pid.parse().unwrap());
        wrapper.wait().unwrap();
        found
    }

    #[test]
    fn the_launcher_is_found_behind_wrappers_and_a_lone_process_has_none() {
        let this = Some(std::process::id() as i32);
        assert_eq!(found_with(&[("PMI_RANK", "3"), ("PMI_FD", "9")]), this);
        assert_eq!(found_with(&[("PMIX_RANK", "0")]), this);
        assert_eq!(found_with(&[]), None);
    }
}
