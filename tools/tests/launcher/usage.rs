//! Mistakes on the command line, and help.

use crate::harness::{finish, ironrail};

#[test]
fn a_mistake_is_one_line() {
    for (line, parts) in [
        ("bnech", ["'bench'", "`ironrail --help`"]),
        ("run", ["<PROGRAM>", "`ironrail run --help`"]),
        ("run -n -1 true", ["'-1'", "1048576"]),
        ("run --nope true", ["--nope", "`ironrail run --help`"]),
        ("run --bind-to moon true", ["moon", "none"]),
        ("run --mca a=b true true", ["a=b", "--mca NAME VALUE"]),
        ("info --level 10", ["'10'", "`ironrail info --help`"]),
        ("info --param btl", ["--param", "COMPONENT"]),
        ("bench --max-size 0", ["'0'", "1g"]),
        ("bench --max-size 2g", ["'2g'", "`ironrail bench --help`"]),
    ] {
        finish(&mut ironrail(line)).failed(2, &parts);
    }
}

#[test]
fn help_is_shown_in_full() {
    for (tool, about) in [("run", "Start a job"), ("info", "List"), ("bench", "Time")] {
        let help = finish(&mut ironrail(&format!("{tool} --help")));
        assert!(help.lines().iter().any(|line| line.contains("--mca <NAME> <VALUE>")));
        assert!(help.out.starts_with(about) && help.out.contains("Examples:"), "{help:?}");
    }
}

#[test]
fn bash_completes_the_launchers_options() {
    let text = r#"source <("$0" completions bash)
        COMP_WORDS=(ironrail run --hostf) COMP_CWORD=2; _ironrail ironrail --hostf run; echo $COMPREPLY
        COMP_WORDS=(mpirun --tag) COMP_CWORD=1; _mpirun mpirun --tag mpirun; echo $COMPREPLY"#;
    let job =
        finish(std::process::Command::new("bash").args(["-c", text, crate::harness::IRONRAIL]));
    assert_eq!(job.lines(), ["--hostfile", "--tag-output"]);
}
