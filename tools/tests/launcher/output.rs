//! Standard input, output and error.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::harness::{Running, finish, script, shell};

#[test]
fn lines_of_different_ranks_never_mix() {
    // Each rank writes in blocks that cut its lines, to one file through both streams.
    let ranks =
        r#"yes $(printf "%099d" 0 | tr 0 $PMI_RANK) | head -n 5000 >&$((PMI_RANK % 2 + 1))"#;
    let job = finish(shell(r#""$0" run -n 4 sh -c "$1" 2>&1"#).arg(ranks));
    let expected: Vec<String> =
        (0..20_000).map(|line| (line / 5000).to_string().repeat(99)).collect();
    assert!(job.lines() == expected);
}

#[test]
fn a_line_longer_than_any_buffer_arrives_in_full() {
    let job = finish(&mut script("-n 2", r"head -c 1000000 /dev/zero | tr '\0' $PMI_RANK; echo"));
    for rank in ['0', '1'] {
        let own = job.lines().into_iter().filter(|line| line.chars().all(|c| c == rank));
        assert_eq!(own.map(str::len).sum::<usize>(), 1_000_000);
    }
}

#[test]
fn a_last_unfinished_line_is_kept() {
    assert_eq!(finish(&mut script("-n 1", r"printf 'a\nb'")).out, "a\nb");
    assert_eq!(finish(&mut script("-n 3", "printf $PMI_RANK")).lines(), ["0", "1", "2"]);
    let job = finish(&mut script("-n 1", "printf oops >&2; exit 3"));
    assert!(job.err.starts_with("oops\nironrail: rank 0"), "{job:?}");
}

#[test]
fn a_prompt_shows_and_only_rank_0_reads() {
    let text =
        r#"if [ $PMI_RANK = 0 ]; then printf 'name? '; read name; echo "hi $name"; else cat; fi"#;
    let mut job = Running::start(script("-n 3", text).stdin(Stdio::piped()));
    let mut prompt = [0; 6];
    job.out.read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"name? ");
    job.child.stdin.as_mut().unwrap().write_all(b"you\n").unwrap();
    assert_eq!(job.finish().lines(), ["hi you"]);
}

#[test]
fn a_closed_reader_ends_the_job_quietly() {
    let job = finish(&mut shell(r#"{ "$0" run -n 2 yes; echo $? >&2; } | head -n 1"#));
    assert_eq!((job.out.as_str(), job.err.as_str()), ("y\n", "141\n"));
}

#[test]
fn lost_output_is_a_failure() {
    finish(&mut shell(r#""$0" run -n 1 echo text >/dev/full"#)).failed(1, &["cannot write"]);
}

#[test]
fn on_a_terminal_ranks_write_to_a_terminal() {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).unwrap();
    unlockpt(&screen).unwrap();
    let terminal = ioctl_tiocgptpeer(&screen, flags).unwrap();
    let mut command = shell(r#""$0" run -n 1 sh -c 'test -t 1 && echo terminal' >&0"#);
    assert_eq!(finish(command.stdin(terminal)).status, Some(0));
    drop(command);
    let mut shown = [0; 10];
    std::fs::File::from(screen).read_exact(&mut shown).unwrap();
    assert_eq!(&shown, b"terminal\r\n");
}
