//! Batch systems, from their variables and files. `scripts/test-launchers` has a real Slurm.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::harness::{finish, script};
use crate::hosts::AGENT;

const SLURM: &str = "SLURM_JOB_NODELIST=n[09-10],big;SLURM_TASKS_PER_NODE=1(x2),2";

fn site(tools: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for tool in tools {
        symlink(
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/launcher/batch-tool"),
            folder.path().join(tool),
        )
        .unwrap();
    }
    symlink(AGENT, folder.path().join("ssh")).unwrap();
    fs::write(folder.path().join("nodes"), "a\nb\na\n").unwrap();
    fs::write(folder.path().join("queues"), "a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,1\n").unwrap();
    folder
}

fn job(site: &TempDir, variables: &str, options: &str, text: &str) -> Command {
    let mut command = script(options, text);
    let pairs = variables.split(';').map(|pair| pair.split_once('=').unwrap());
    command
        .envs(pairs)
        .env("PATH", format!("{}:{}", site.path().display(), env::var("PATH").unwrap()));
    command.current_dir(site);
    command
}

#[test]
fn an_allocation_gives_the_hosts_and_its_tool_starts_the_daemons() {
    let site = site(&["srun", "pbs_tmrsh", "blaunch", "qrsh"]);
    for (variables, options, places) in [
        (SLURM, "", "0n09/srun 1n10/srun 2big/srun 3big/srun"),
        (SLURM, "-n 2 --map-by node", "0n09/srun 1n10/srun"),
        (SLURM, "-H big,other", "0big/srun 1big/srun 2other"),
        (SLURM, "-H big.site", "0big/srun 1big/srun"),
        (SLURM, "-n 1 -launcher ssh", "0n09"),
        (SLURM, "-n 1 --mca plm rsh", "0n09"),
        (SLURM, "-n 1 --mca plm_rsh_agent ssh", "0n09"),
        (SLURM, "-n 1 -rmk user", "0"),
        ("SLURM_NODELIST=a,b;SLURM_JOB_CPUS_PER_NODE=1(x2)", "", "0a/srun 1b/srun"),
        ("PBS_NODEFILE=nodes", "", "0a/pbs_tmrsh 1b/pbs_tmrsh 2a/pbs_tmrsh"),
        ("LSB_MCPU_HOSTS=a 1 b 2", "", "0a/blaunch 1b/blaunch 2b/blaunch"),
        ("LSB_HOSTS=a a b", "-ppn 1", "0a/blaunch 1b/blaunch"),
        ("PE_HOSTFILE=queues", "", "0a/qrsh 1a/qrsh 2b/qrsh"),
    ] {
        let job = finish(&mut job(&site, variables, options, "echo $PMI_RANK$WHERE"));
        assert_eq!(job.lines().join(" "), places, "{variables} {options}");
    }
}

#[test]
fn without_its_tool_ssh_is_used() {
    let job = finish(&mut job(&site(&[]), "PE_HOSTFILE=queues", "", "echo $PMI_RANK$WHERE"));
    assert_eq!(job.lines(), ["0a", "1a", "2b"]);
}

#[test]
fn ranks_get_the_launchers_variables_and_not_the_secret() {
    let text = "echo $KEPT$SLURM_CPUS_PER_TASK${IRONRAIL_DAEMON_SECRET-}";
    assert_eq!(
        finish(
            job(&site(&["srun"]), SLURM, "-n 1", text)
                .envs([("KEPT", "yes"), ("SLURM_CPUS_PER_TASK", "2")])
        )
        .lines(),
        ["yes2"]
    );
}

#[test]
fn a_daemon_without_the_secret_is_not_let_in() {
    let job = finish(job(&site(&["srun"]), SLURM, "-n 1", "echo started").env("WRONG_SECRET", "1"));
    job.failed(1, &["cannot reach host n09", "srun ended"]);
    assert_eq!(job.out, "");
}

#[test]
fn only_an_allocation_lifts_the_limit_on_ranks() {
    let (site, large) =
        (site(&[]), "SLURM_JOB_NODELIST=n[0001-1000];SLURM_TASKS_PER_NODE=128(x1000)");
    let map = finish(&mut job(&site, large, "--do-not-launch", "true"));
    assert_eq!((map.status, map.out.lines().count()), (Some(0), 129_000));
    assert!(map.out.contains("host n1000\n  rank 127872 "));
    finish(&mut job(&site, "A=1", "-n 4097", "true")).failed(2, &["4096", "allocation"]);
}

#[test]
fn a_damaged_allocation_is_named() {
    let site = site(&[]);
    finish(&mut job(&site, "PBS_NODEFILE=missing", "", "true"))
        .failed(2, &["PBS_NODEFILE", "missing"]);
    finish(&mut job(&site, "SLURM_JOB_NODELIST=n[1-99999999]", "", "true"))
        .failed(2, &["SLURM_JOB_NODELIST", "over"]);
    finish(&mut job(&site, "SLURM_JOB_NODELIST=a,b", "", "true"))
        .failed(2, &["SLURM_TASKS_PER_NODE"]);
}
