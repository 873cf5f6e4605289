//! What the options of Open MPI and Hydra do. `placement` has those that place ranks.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tempfile::TempDir;

use crate::harness::{Finished, IRONRAIL, finish, run, script, shell};
use crate::hosts::{AGENT, far};

const BOTH: &str = "echo out$PMI_RANK; echo err$PMI_RANK >&2";

fn in_folder(folder: &TempDir, options: &str, text: &str) -> Finished {
    finish(script(options, text).current_dir(folder))
}

fn executable(path: &Path, text: &str) {
    // A file that this process has open for writing could not be started by a test beside this one.
    finish(
        shell(r#"printf '#!/bin/sh\n%s\n' "$TEXT" >"$FILE""#).env("TEXT", text).env("FILE", path),
    );
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn variables_are_set_and_passed_on() {
    for (options, values) in [
        ("-genv A 1 -genv B=2", "1|2|"),
        ("-env A 1 -xB=2", "1|2|"),
        ("-genvall", "a|b|"),
        ("-envall -env B 2", "a|2|"),
        ("-x A*", "a||"),
        ("--mca mca_base_env_list A;B=2", "a|2|"),
    ] {
        let job = finish(
            far(&format!("-H far {options}"), "echo \"$A|$B|$C\"").envs([("A", "a"), ("B", "b")]),
        );
        assert_eq!(job.lines(), [values], "{options}");
    }
    for (options, values) in [("-genvnone", "|"), ("-envlist A", "a|"), ("-genvlist B,A", "a|b")] {
        let job = finish(
            run(&format!("-n 1 {options} /bin/sh -c"))
                .arg("echo \"$A|$B\"")
                .envs([("A", "a"), ("B", "b")]),
        );
        assert_eq!(job.lines(), [values], "{options}");
    }
    let job = finish(&mut run("-env A 1 printenv A B : -env A 2 -genv B 3 printenv A"));
    assert_eq!(job.lines(), ["1", "2", "3"]);
}

#[test]
fn ranks_know_their_place() {
    let names = "IRONRAIL_RANK OMPI_COMM_WORLD_RANK IRONRAIL_SIZE OMPI_COMM_WORLD_SIZE IRONRAIL_LOCAL_RANK \
                 OMPI_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID IRONRAIL_LOCAL_SIZE OMPI_COMM_WORLD_LOCAL_SIZE IRONRAIL_HOST_INDEX";
    let job = finish(&mut far("-H a,b:2", &format!("echo $(printenv {names})")));
    assert_eq!(job.lines(), ["0 0 3 3 0 0 0 1 1 0", "1 1 3 3 0 0 0 2 2 1", "2 2 3 3 1 1 1 2 2 1"]);
}

#[test]
fn lines_begin_as_asked() {
    let host = ironrail_rte::host_name();
    for (options, out, err) in [
        ("-l", "[0] out0\n".into(), "[0] err0\n"),
        ("--output tag", "[1,0]<stdout>: out0\n".into(), "[1,0]<stderr>: err0\n"),
        ("-prepend-pattern %r%%%h: -errfile-pattern /dev/null", format!("0%{host}:out0\n"), ""),
    ] {
        let job = finish(&mut script(&format!("-n 1 {options}"), BOTH));
        assert_eq!((job.out, &*job.err), (out, err), "{options}");
    }
    assert_eq!(
        finish(&mut script("-n 1 --merge-stderr-to-stdout", BOTH)).lines(),
        ["err0", "out0"]
    );
    let job = finish(&mut script("-n 1 -timestamp-output", "date +%Y"));
    assert!(
        job.out.starts_with('[') && job.out.len() == 32 && job.out.matches(':').count() == 2,
        "{job:?}"
    );
}

#[test]
fn output_goes_to_files() {
    let folder = TempDir::new().unwrap();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(in_folder(&folder, "-n 11 --output-filename logs", BOTH).out.lines().count(), 11);
    assert_eq!(
        [read("logs/1/rank.03/stdout"), read("logs/1/rank.10/stderr")],
        ["out3\n", "err10\n"]
    );
    assert!(in_folder(&folder, "-n 2 --output file=run:nocopy,merge", BOTH).lines().is_empty());
    assert_eq!(read("run.1.1.out").len(), "out1\nerr1\n".len());
    fs::write(folder.path().join("all"), "an earlier job's long line\n").unwrap();
    assert!(
        in_folder(&folder, "-n 2 -outfile-pattern o.%r -errfile-pattern all", BOTH)
            .lines()
            .is_empty()
    );
    assert_eq!((read("o.1"), read("all").len()), ("out1\n".into(), 10));
    let job = in_folder(&folder, "-n 2 --output-filename all/below", "touch started");
    job.failed(1, &["all/below/1/rank.0/stdout"]);
    assert!(!folder.path().join("started").exists());
}

#[test]
fn input_goes_to_the_rank_that_is_named() {
    for (options, out) in
        [("--stdin 1", "1 x\n"), ("--stdin 1 -H localhost,a", "1 x\n"), ("--stdin none", "")]
    {
        let text = format!(r#"echo x | "$0" run -n 2 {options} sh -c 'sed "s/^/$PMI_RANK /"'"#);
        assert_eq!(
            finish(shell(&text).env("IRONRAIL_MCA_plm_rsh_agent", AGENT)).out,
            out,
            "{options}"
        );
    }
    finish(&mut run("-n 2 --stdin 2 true")).failed(2, &["rank 2"]);
}

#[test]
fn programs_come_from_files_and_from_a_path() {
    let folder = TempDir::new().unwrap();
    fs::write(
        folder.path().join("app"),
        "\u{feff}# two programs\r\n-n 2 echo 'a  b'\r\n\r\n-np 1 -path tools tool $x\r\n",
    )
    .unwrap();
    fs::write(folder.path().join("loop"), "--app loop").unwrap();
    fs::create_dir(folder.path().join("tools")).unwrap();
    executable(&folder.path().join("tools/tool"), "echo tool $1");
    for option in ["--app", "-configfile"] {
        let job = finish(run(&format!("-l {option} app")).current_dir(&folder));
        assert_eq!(job.lines(), ["[0] a  b", "[1] a  b", "[2] tool $x"]);
    }
    finish(run("--app loop").current_dir(&folder)).failed(2, &["without end"]);
}

#[test]
fn other_hosts_are_reached_as_asked() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("bin")).unwrap();
    symlink(IRONRAIL, folder.path().join("bin/ironrail")).unwrap();
    executable(
        &folder.path().join("agent"),
        r#"echo "$*" >>asked; while [ "$1" != a ]; do shift; done; shift; exec "$@""#,
    );
    let prefix = folder.path().display();
    for (options, asked) in [
        ("-launcher ssh -launcher-exec ./agent -disable-x", format!("-x a {IRONRAIL} daemon\n")),
        (
            "--prtemca plm_ssh_agent ./agent --prtemca plm_ssh_args -4",
            format!("-4 a {IRONRAIL} daemon\n"),
        ),
        (
            &format!("--mca orte_rsh_agent ./agent --prefix {prefix}"),
            format!("a {prefix}/bin/ironrail daemon\n"),
        ),
        ("-launcher fork -launcher-exec ./agent", String::new()),
    ] {
        fs::write(folder.path().join("asked"), "").unwrap();
        assert_eq!(in_folder(&folder, &format!("-H a {options}"), "echo ran").lines(), ["ran"]);
        assert_eq!(fs::read_to_string(folder.path().join("asked")).unwrap(), asked, "{options}");
    }
}

#[test]
fn the_job_is_described_as_asked() {
    let folder = TempDir::new().unwrap();
    let job = finish(&mut run(
        "-H a:2,b --display allocation --runtime-options donotlaunch --bind-to none false",
    ));
    assert!(
        job.status == Some(0) && job.out.starts_with("a slots=2\nb slots=1\nhost a\n"),
        "{job:?}"
    );
    let job = finish(
        shell(r#"echo $$; exec "$0" run -n 1 --report-pid pid cat pid"#).current_dir(&folder),
    );
    assert_eq!(job.lines()[0], job.lines()[1]);
    finish(&mut run("-n 2 -print-all-exitcodes true")).failed_in(2, 0, &["rank 1", "status 0"]);
    let ask = "echo cmd=init pmi_version=1 >&$PMI_FD; echo cmd=get_universe_size >&$PMI_FD; echo cmd=finalize >&$PMI_FD; head -3 <&$PMI_FD";
    assert!(finish(run("-n 1 -usize 77 bash -c").arg(ask)).out.contains("size=77"));
    assert_eq!(finish(run("-n 1 sleep 600").env("MPIEXEC_TIMEOUT", "1")).status, Some(110));
}

#[test]
fn chosen_ranks_start_in_a_debugger_or_a_terminal() {
    let folder = TempDir::new().unwrap();
    for tool in ["gdb", "xterm"] {
        executable(&folder.path().join(tool), &format!("echo $PMI_RANK {tool} $*"));
    }
    let job = finish(run("-n 3 --gdb 2 --xterm 0! /bin/true x").env("PATH", folder.path()));
    assert_eq!(job.lines(), ["0 xterm -hold -e /bin/true x", "2 gdb -q --args /bin/true x"]);
}

#[test]
fn what_has_no_effect_gets_one_note() {
    finish(&mut run("-n 3 -membind interleave true")).failed(0, &["ignoring --membind", "numactl"]);
    finish(run("-n 3 true").env("OMPI_MCA_btl", "self").env("OMPI_MCA_pml", "ucx"))
        .failed(0, &["OMPI_MCA_btl, OMPI_MCA_pml", "IRONRAIL_MCA_"]);
    assert!(
        finish(run("-q -n 3 -membind interleave true").env("OMPI_MCA_btl", "self"))
            .lines()
            .is_empty()
    );
    finish(&mut run("-hostfle hosts true")).failed(2, &["did you mean --hostfile?"]);
    finish(&mut run("-Host localhost true")).failed(2, &["did you mean --host?"]);
    finish(&mut run("-xyz true")).failed(2, &["no option", "-xyz"]);
    finish(&mut run("--npernod 2 true")).failed(2, &["did you mean --npernode?"]);

    let prefix = TempDir::new().unwrap();
    fs::create_dir(prefix.path().join("etc")).unwrap();
    fs::write(
        prefix.path().join("etc/ironrail-mca-params-override.conf"),
        "btl = self,sm\nbtl_eager_limit = 4k\n",
    )
    .unwrap();
    let job = |options| finish(run(options).env("IRONRAIL_PREFIX", prefix.path()));
    job("-n 3 --mca btl self,tcp true")
        .failed(0, &["command line: btl has no effect", "override.conf:1", "with self,sm"]);
    job("-n 3 --mca btl_sm_eager_limit 8k true")
        .failed(0, &["btl_sm_eager_limit has no effect", "override.conf:2", "with 4"]);
    assert!(job("-n 3 --mca btl self,sm true").lines().is_empty());
}

#[test]
fn the_manual_pages_have_the_options() {
    let folder = TempDir::new().unwrap();
    assert!(finish(shell(r#""$0" manual ."#).current_dir(&folder)).lines().is_empty());
    for (page, part) in [
        ("mpirun.1", "map\\-by"),
        ("mpiexec.1", "npernode"),
        ("mpicc.1", "showme:link"),
        ("ironrail-ps.1", "list"),
    ] {
        assert!(fs::read_to_string(folder.path().join(page)).unwrap().contains(part), "{page}");
    }
}
