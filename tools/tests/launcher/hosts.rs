//! Placement, and ranks behind a daemon. The suite has the jobs that cross a network.

use std::process::{Command, Stdio};
use std::{fs, io::Write, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::{Running, eventually, finish, is_alive, run, shell};

pub(crate) const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/launcher/agent");
const WHERE: &str = "echo $PMI_RANK${WHERE-.}";

/// A job whose other hosts are daemons on this machine.
pub(crate) fn far(options: &str, text: &str) -> Command {
    let mut command = run(options);
    command.env("IRONRAIL_MCA_plm_rsh_agent", format!("no-such-agent : {AGENT}"));
    command.args(["sh", "-c", text]);
    command
}

fn files() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in [
        ("hosts", "a slots=2 max_slots=2\r\nb slots=1 max_slots=3\r\n"),
        ("ranks", "rank 1=+n0 slot=0\nrank 0=c slot=0:*\n"),
        ("turns", "a\nb\na:2\nb\n"),
        (
            "forms",
            "head slots=0\nn[08-10]\nr[1,2]x[3]\nu:1 user=me\nv port=2222 username=me\nq 2 all.q@q UNDEFINED\n",
        ),
        ("relative", "+n1 slots=2\n+e\n^c\n"),
        ("abcd", "a\nb slots=3\nc\nd.one\n"),
        ("odd", "head slots=0\nme@a\nb slots=1 max_slots=1\nc.one\n"),
        ("wide", "rank 0=c slot=9999\n"),
        ("bad", "a slots=x\nb\n-c\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn ranks_go_where_they_are_told() {
    let folder = files();
    for (options, places) in [
        ("--host a,localhost,me@b,a", "0a 1a 2. 3me@b"),
        ("-H a:2,b -np 5", "0a 1a 2b 3a 4a"),
        ("--host a:3,b:2 --map-by node", "0a 1b 2a 3b 4a"),
        ("--host a,b --map-by ppr:2:node", "0a 1a 2b 3b"),
        ("-f turns", "0a 1b 2a 3a 4b"),
        ("--hostfile turns", "0a 1a 2a 3b 4b"),
        ("--hostfile turns --map-by seq", "0a 1b 2a 3b"),
        ("--map-by seq:file=turns -n 3", "0a 1b 2a"),
        ("--default-hostfile turns -n 2", "0a 1b"),
        ("-f forms", "0n08 1n09 2n10 3r1x3 4r2x3 5me@u 6me@v:2222 7q 8q"),
        ("-H n[1-2]:2", "0n1 1n1 2n2 3n2"),
        ("-machinefile hosts -n 5", "0a 1a 2b 3b 4b"),
        ("-f hosts --host b", "0b"),
        ("--hostfile hosts --rankfile ranks", "0c 1a"),
        ("--host a true : -n 2 --host b", "1b 2b"),
        ("--hostfile abcd --host +n2,+n1:2", "0c 1b 2b"),
        ("--hostfile abcd --host a,+e:2", "0a 1b 2b 3b 4c"),
        ("--hostfile abcd --host +e:2,a,^b", "0c 1d.one 2a"),
        ("--hostfile abcd --host +e:1 true : -n 1", "1a"),
        ("--hostfile odd --host +e:1", "0me@a"),
        ("--hostfile odd --host ^a,^c", "0b"),
        ("--default-hostfile odd --host head,b:2", "0head 1b 2b"),
        ("--default-hostfile abcd --host b,+n0", "0b 1a"),
        ("--default-hostfile missing --host a", "0a"),
        ("--hostfile abcd --host ^b,^a", "0c 1d.one"),
        ("--default-hostfile abcd --hostfile relative", "0b 1b 2a 3d.one"),
        ("--default-hostfile abcd -n 2 true : -n 2 --host +e", "2c 3d.one"),
        ("--default-hostfile abcd --host b:*,d.two", "0b 1b 2b 3d.two"),
    ] {
        let job = finish(far(options, WHERE).current_dir(&folder));
        assert_eq!(job.lines().join(" "), places, "{options}");
    }
}

#[test]
fn a_placement_that_cannot_be_is_refused() {
    let folder = files();
    let job = |options| finish(far(options, "true").current_dir(&folder));
    job("--hostfile hosts -n 6").failed(2, &["max_slots", "5 of 6"]);
    job("--hostfile hosts --host c").failed(2, &["c", "does not list"]);
    job("--hostfile /dev/zero").failed(2, &["32 MiB"]);
    job("--hostfile /dev/null").failed(2, &["no host"]);
    job("--host=-oOption").failed(2, &["not a host"]);
    job("--host +n0").failed(2, &["+n0", "there is none"]);
    job("--hostfile abcd --host +n4").failed(2, &["+n4", "than the 4"]);
    job("--hostfile abcd --host b,+e:4").failed(2, &["+e:4", "than the 3"]);
    job("--hostfile abcd --host ^typo").failed(0, &["^typo excludes nothing"]);
    job("--host a:1:*").failed(2, &["a:1", "not a host"]);
    job("--host a,^a").failed(2, &["no host"]);
    job("--host a:4096,b").failed(2, &["4096"]);
    job("--rankfile ranks -n 3").failed(2, &["rank 2"]);
    job("--rankfile wide").failed(1, &["slot=9999", "on c"]);
    job("--host a --wdir nowhere").failed(1, &["nowhere", "on a"]);
    let both = job("--hostfile bad").err;
    assert!(both.contains("bad:1: ") && both.contains("bad:3: "), "{both}");
}

#[test]
fn words_variables_and_the_directory_arrive_as_typed() {
    let odd = "a 'b' \"c\" $d `e` \\ * ;";
    let mut command = far("--host a -x A --wdir /usr", r#"printf '%s\n' "$0|$A|${B-}|$(pwd)""#);
    let job = finish(command.arg(odd).env("A", odd).env("B", "private"));
    assert_eq!(job.lines(), [format!("{odd}|{odd}||/usr")]);
}

#[test]
fn input_reaches_a_remote_rank_0_and_comes_back_whole() {
    let text: String = (0..300_000).map(|number| format!("{number}\n")).collect();
    let mut job = Running::start(far("--host a,localhost,b", "cat").stdin(Stdio::piped()));
    let (mut input, bytes) = (job.child.stdin.take().unwrap(), text.clone());
    thread::spawn(move || input.write_all(bytes.as_bytes()).unwrap());
    let job = job.finish();
    assert!(job.status == Some(0) && job.out == text, "{}", job.err);
}

#[test]
fn lines_are_tagged_and_bindings_reported() {
    let job = finish(&mut far("--host a,localhost --tag-output", "echo x; echo y"));
    let tagged = ["0]<stdout>: x", "0]<stdout>: y", "1]<stdout>: x", "1]<stdout>: y"];
    assert_eq!(job.lines(), tagged.map(|line| format!("[1,{line}")));
    let cpus = "sed -n 's/Cpus_allowed_list:\t//p' /proc/self/status";
    let job = finish(&mut far("--host a --bind-to core --report-bindings", cpus));
    assert_eq!(job.err, format!("ironrail: rank 0 on a is bound to CPUs {}", job.out));
}

#[test]
fn a_failure_names_its_host() {
    let job = |options, text| finish(&mut far(options, text));
    job("--host a,b", "[ $WHERE = b ] && kill -KILL $$; exec sleep 600")
        .failed(137, &["rank 1 on b", "signal 9"]);
    job("--host a,down", "exec sleep 600").failed(1, &["cannot reach host down", "no route"]);
    job("--host mute --mca plm_rsh_start_timeout 2", "true").failed(1, &["host mute", "2 s"]);
    job("--host a no-such-program", "").failed(127, &["no-such-program", "on a"]);
    job("--host a,localhost --timeout 1", "exec sleep 600").failed_in(
        3,
        110,
        &["rank 0 on a has not called MPI_Init", "2 of 2 ranks"],
    );
}

#[test]
fn a_stalled_reader_is_not_a_lost_host() {
    let mut job =
        Running::start(&mut far("--host a --mca plm_rsh_heartbeat_timeout 3", "seq 400000"));
    assert_eq!(job.line(), "1");
    thread::sleep(std::time::Duration::from_secs(4));
    assert_eq!(job.finish().lines().len(), 399_999);
}

#[test]
fn a_killed_daemon_leaves_nothing_behind_a_script() {
    let mut job = Running::start(&mut far("--host a", "sleep 600 & echo $PPID $!; wait"));
    let line = job.line();
    let (daemon, sleeper) = line.split_once(' ').unwrap();
    kill_process(Pid::from_raw(daemon.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    job.finish().failed(1, &["lost host a", "signal 9"]);
    eventually(|| !is_alive(sleeper));
}

#[test]
fn a_rank_behind_a_daemon_says_what_it_waits_for() {
    // Rank 0 takes part in another benchmark than rank 1, so they soon wait for each other.
    let text = format!(
        r#"exec "{}" bench $([ $PMI_RANK = 0 ] && echo --one-sided)"#,
        crate::harness::IRONRAIL
    );
    let job = finish(&mut far("--host localhost,a --timeout 2", &text));
    assert!(
        job.status == Some(110) && job.err.contains("rank 1 on a waits in MPI_Recv"),
        "{job:?}"
    );
}

#[test]
fn ranks_on_other_hosts_take_none_of_the_launchers_descriptors() {
    let text = r#"ulimit -n 100; exec "$0" run -launcher fork --host 'n[1-12]:16' sh -c '
        for request in "init pmi_version=1" barrier_in finalize; do
            echo "cmd=$request" >&$PMI_FD; read -r reply <&$PMI_FD
        done
        echo $PMI_RANK $reply'"#;
    let mut expected: Vec<_> =
        (0..192).map(|rank| format!("{rank} cmd=finalize_ack rc=0")).collect();
    expected.sort();
    assert_eq!(finish(&mut shell(text)).lines(), expected);
}

#[test]
fn requests_that_come_after_a_failure_do_not_hold_up_the_end() {
    let text = r#"if [ $PMI_RANK = 1 ]; then until [ -e "$0" ]; do sleep 0.02; done; exit 3; fi
        trap 'head -c 1000000 /dev/zero >&$PMI_FD; exit' TERM; sleep 600 & touch "$0"; wait"#;
    let folder = TempDir::new().unwrap();
    finish(far("--host a,b", text).arg(folder.path().join("ready"))).failed(3, &["rank 1 on b"]);
}
