//! The compiler wrapper, in a prefix whose name needs quoting.

use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Finished, IRONRAIL, finish, shell};

/// Runs a script in a fresh folder, with the program installed under `./a b`.
fn installed(text: &str) -> (Finished, String) {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let install = r#"set -e; mkdir -p "a b/bin" "a b/lib" "a b/include"; cp "$0" "a b/bin"
        ln -s ironrail "a b/bin/mpicc"; ln -s ironrail "a b/bin/mpicxx"; PATH="$PWD/a b/bin:$PATH""#;
    let job = finish(shell(&format!("{install}\n{text}")).current_dir(&folder));
    (job, format!("{}/a b", folder.path().canonicalize().unwrap().display()))
}

#[test]
fn a_program_finds_the_header_and_the_library() {
    // Cargo's library path outranks the program's own, and holds the real library once that is built.
    let (job, _) = installed(
        r#"unset LD_LIBRARY_PATH
        echo 'int answer(void);' >"a b/include/mpi.h"
        echo 'int answer(void) { return 42; }' | cc -shared -fPIC -xc - -o "a b/lib/libmpi_abi.so"
        printf '#include <mpi.h>\nint main(void) { return answer(); }\n' >main.c
        mpicc -Werror -c main.c; mpicc main.o -o main; mpicc -v 2>/dev/null; exec ./main"#,
    );
    assert_eq!((job.status, job.err.as_str()), (Some(42), ""));
}

#[test]
fn it_shows_what_it_would_do() {
    let (job, prefix) = installed(
        r#"mpicc -show; mpicc --showme:compile; ironrail cc --showme:link
        IRONRAIL_CXX="ccache g++" mpicxx --showme -c '$x.cc'"#,
    );
    let compile = format!(r#"-I"{prefix}/include""#);
    let link = format!(r#"-L"{prefix}/lib" "-Wl,-rpath,{prefix}/lib" -lmpi_abi"#);
    let expected =
        format!("cc {compile} {link}\n{compile}\n{link}\nccache g++ {compile} -c \"\\$x.cc\"\n");
    assert_eq!(job.out, expected);
}

#[test]
fn it_takes_the_options_of_other_wrappers() {
    let (job, prefix) = installed(
        r#"ln -s ironrail "a b/bin/mpifort"; mpicc -cc="ccache gcc" -compile-info; mpicc -cc=clang --showme:command
        mpifort --showme:libs; mpicc --showme:incdirs; mpicc --showme:libdirs; mpifort -fc=f -link-info | cut -c-4"#,
    );
    let folders = format!("\"{prefix}/include\"\n\"{prefix}/lib\"");
    let expected =
        format!("ccache gcc -I\"{prefix}/include\"\nclang\nmpifort_abi mpi_abi\n{folders}\nf -I\n");
    assert_eq!(job.out, expected);
}

#[test]
fn what_is_missing_is_named() {
    installed("IRONRAIL_CC=no-such-cc mpicc x.c").0.failed(127, &["no-such-cc", "IRONRAIL_CC"]);
    finish(Command::new(IRONRAIL).args(["cc", "x.c"])).failed(1, &["make install"]);
}
