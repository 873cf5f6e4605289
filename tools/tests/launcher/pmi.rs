//! The PMI-1 server, against our own client (this test program, as a rank) and against scripts.

use std::process::{self, Command};
use std::{env, thread};

use ironrail_mca::{Registry, Settings, Source};
use ironrail_rte::{Config, Rank};

use crate::harness::{Finished, finish, run, script};

const ROLE: &str = "IRONRAIL_TEST_ROLE";
const AS_RANK: [&str; 4] = ["--exact", "pmi::ranks_exchange_values", "--nocapture", "--quiet"];

fn job(options: &str, role: &str) -> Finished {
    finish(run(options).arg(env::current_exe().unwrap()).args(AS_RANK).env(ROLE, role))
}

fn alone(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(AS_RANK).env(ROLE, role);
    command
}

fn be_a_rank(role: &str) -> ! {
    let settings = Settings::from_environment().unwrap();
    let rte =
        Config::resolve(&mut Registry::new(settings.clone())).open().unwrap_or_else(|error| {
            eprintln!("{error}");
            process::exit(9)
        });
    let Rank(me) = rte.rank();
    let value = |rank: u32| -> Vec<u8> { (0..rank * 700).map(|n| (n + rank) as u8).collect() };
    match (role, me) {
        ("exchange", _) => {
            rte.put("a key", &value(me)).unwrap();
            rte.fence().unwrap();
            for peer in [0, (me + 1) % rte.size()] {
                assert_eq!(rte.get(Rank(peer), "a key").unwrap(), value(peer));
            }
            assert!(rte.get(Rank(0), "another").is_err());
            assert_eq!(rte.crowded(), rte.size() > 64);
            println!("checked {me} of {}", rte.size());
        }
        ("settings", _) => assert_eq!(settings.get("rte"), Some(("pmi1", &Source::CommandLine))),
        ("parent", _) => finish(&mut alone("exchange")).failed(9, &["PMI_FD"]),
        ("abort", 1) => {
            let waiter = rte.clone();
            thread::spawn(move || waiter.fence());
            rte.abort(512)
        }
        ("vanish", 1) => process::exit(0),
        _ => loop {
            thread::park();
        },
    }
    rte.finalize().unwrap();
    process::exit(0)
}

fn checked(job: &Finished) -> usize {
    job.lines().iter().filter(|line| line.starts_with("checked")).count()
}

/// Also the entry point of this program when it is started as a rank.
#[test]
fn ranks_exchange_values() {
    if let Ok(role) = env::var(ROLE) {
        be_a_rank(&role);
    }
    assert_eq!(checked(&job("-n 1", "exchange")), 1);
    let crowd = ironrail_rte::usable_cpus().max(64) + 1;
    assert_eq!(checked(&job(&format!("-n {crowd}"), "exchange")), crowd);
}

#[test]
fn without_a_launcher_a_program_is_a_job_of_one() {
    assert!(finish(&mut alone("exchange")).lines().contains(&"checked 0 of 1"));
}

#[test]
fn under_a_launcher_without_pmi_a_program_stops() {
    for variable in [
        "PMIX_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "SLURM_STEP_NUM_TASKS",
        "FLUX_JOB_SIZE",
        "PALS_RANKID",
        "MV2_COMM_WORLD_RANK",
    ] {
        finish(alone("exchange").env(variable, "2")).failed(9, &[variable]);
    }
}

#[test]
fn options_reach_the_ranks_with_their_source() {
    assert_eq!(job("-n 2 -x IRONRAIL_MCA_rte=single --mca rte pmi1", "settings").status, Some(0));
}

#[test]
fn a_child_of_a_rank_does_not_take_its_place() {
    assert_eq!(job("-n 2", "parent").status, Some(0));
}

#[test]
fn an_abort_or_a_missing_finalize_ends_the_job() {
    job("-n 3", "abort").failed(1, &["rank 1", "code 512"]);
    job("-n 3", "vanish").failed(1, &["rank 1", "MPI_Finalize"]);
}

#[test]
fn a_rank_that_never_joins_does_not_hang_the_others() {
    job("-n 1 true : -n 2", "exchange").failed(1, &["rank 0", "MPI_Init"]);
}

/// Defines `ask`, which sends a request and reads `$reply`, and joins the job.
const JOIN: &str =
    r#"ask() { echo "cmd=$1" >&$PMI_FD; read reply <&$PMI_FD; }; ask "init pmi_version=1";"#;

#[test]
fn each_program_has_its_number() {
    let text = format!("{JOIN} ask get_appnum; echo $PMI_RANK $reply; ask finalize");
    let job = finish(script("-n 2", &text).args([":", "sh", "-c", &text]));
    let expected =
        ["0 cmd=appnum appnum=0 rc=0", "1 cmd=appnum appnum=0 rc=0", "2 cmd=appnum appnum=1 rc=0"];
    assert_eq!(job.lines(), expected);
}

#[test]
fn a_broken_client_ends_the_job() {
    for (misdeed, status, cause) in [
        ("ask 'abort exitcode=42'", 42, "code 42"),
        ("ask nonsense", 1, "nonsense"),
        ("ask 'init pmi_version=1'", 1, "again"),
        ("printf %05000d 0 >&$PMI_FD", 1, "4096 bytes"),
        ("yes cmd=get_maxes >&$PMI_FD 2>&-", 1, "replies"),
    ] {
        finish(&mut script("-n 1", &format!("{JOIN} {misdeed}; exec sleep 600")))
            .failed(status, &[cause]);
    }
}
