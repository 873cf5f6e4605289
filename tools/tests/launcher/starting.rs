//! What ranks start with, and jobs that cannot start.

use std::{collections::HashSet, fs};

use tempfile::TempDir;

use crate::harness::{finish, run, script, shell};

#[test]
fn programs_share_one_job_and_get_their_words_unchanged() {
    let report = r#"echo "$PMI_RANK/$PMI_SIZE $A $B $0""#;
    let mut command = script("-np 2 --oversubscribe --allow-run-as-root -x A=a=$b", report);
    command.args(["-n '$x' *", ":", "-x", "B=2", "sh", "-c", report, "other"]).env("B", "1");
    let expected = ["0/3 a=$b 1 -n '$x' *", "1/3 a=$b 1 -n '$x' *", "2/3 a=$b 2 other"];
    assert_eq!(finish(&mut command).lines(), expected);
}

#[test]
fn ranks_may_outnumber_cores_and_the_soft_limit_on_files() {
    let job = finish(&mut shell(r#"ulimit -Sn 64; exec "$0" run -n 100 sh -c 'ulimit -Sn'"#));
    assert_eq!(job.lines(), ["64"; 100]);
    finish(&mut shell(r#"ulimit -n 64; exec "$0" run -n 100 true"#)).failed(1, &["ulimit"]);
}

#[test]
fn by_default_each_rank_has_a_core_of_its_own() {
    let report = "grep Cpus_allowed_list /proc/self/status";
    let bound = finish(&mut script("", report));
    assert_eq!(bound.lines().iter().collect::<HashSet<_>>().len(), bound.lines().len());
    let ours = finish(&mut shell(report));
    assert_eq!(finish(&mut script("-n 2 --bind-to none", report)).lines(), ours.lines().repeat(2));
}

#[test]
fn a_program_that_cannot_start_is_one_line() {
    finish(&mut run("-n 4 no-such-program")).failed(127, &["no-such-program", "PATH"]);
    finish(&mut run("-n 2 sleep 600 : -n 2 /dev/null")).failed(126, &["/dev/null", "rank 2"]);
}

#[test]
fn a_program_is_also_found_in_the_current_directory() {
    let folder = TempDir::new().unwrap();
    let text = r#"printf '#!/bin/sh\necho here\n' >local; chmod +x local; ln -s "$0" mpirun; ./mpirun -n 1 local"#;
    assert_eq!(finish(shell(text).current_dir(&folder)).lines(), ["here"]);
}

#[test]
fn settings_are_checked_once_before_any_rank_starts() {
    let job = finish(&mut run("-n 4 --mca rte_pmi1_priority high echo started"));
    job.failed(1, &["command line", "rte_pmi1_priority", "number"]);
    assert_eq!(job.out, "");
    finish(&mut run("-n 2 -mca rte_pmi1_priorty 1 true : true"))
        .failed(0, &["did you mean rte_pmi1_priority?"]);
    finish(&mut run("--tune /no/such/file true")).failed(1, &["/no/such/file"]);
}

#[test]
fn a_tune_file_exports_variables_below_the_command_line() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("job.tune"), "-x A=1 -x B=1\n").unwrap();
    let mut command = script("-n 1 --tune job.tune -x B=2", "echo $A $B");
    assert_eq!(finish(command.current_dir(&folder)).lines(), ["1 2"]);
}
