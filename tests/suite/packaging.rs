//! `make install`, and the ways to build against what it gives.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use crate::command::{Finished, limited, script};
use crate::installation::{self, WARNINGS, assignment, make, source_root, succeed};
use crate::job::Job;
use crate::transport::named;
use crate::trial::{Trial, trial};

const FILES: &str = "\
bin/ironrail
bin/mpic++ ironrail
bin/mpicc ironrail
bin/mpicxx ironrail
bin/mpiexec ironrail
bin/mpif77 ironrail
bin/mpif90 ironrail
bin/mpifort ironrail
bin/mpirun ironrail
include/ironrail_mpi_types.mod
include/mpi-ext.h
include/mpi.h
include/mpi.mod
include/mpi_f08.mod
include/mpif.h
lib/ironrail/mpich/libmpi.so
lib/ironrail/mpich/libmpi.so.12
lib/ironrail/mpich/libmpich.so.12
lib/ironrail/mpich/libmpichcxx.so.12
lib/ironrail/mpich/libmpichfort.so.12
lib/ironrail/mpich/libmpicxx.so.12
lib/ironrail/mpich/libmpifort.so.12
lib/ironrail/openmpi/libmpi.so
lib/ironrail/openmpi/libmpi.so.40
lib/ironrail/openmpi/libmpi_cxx.so.40
lib/ironrail/openmpi/libmpi_mpifh.so.40
lib/ironrail/openmpi/libmpi_usempi.so.40
lib/ironrail/openmpi/libmpi_usempi_ignore_tkr.so.40
lib/ironrail/openmpi/libmpi_usempif08.so.40
lib/libmpi.so libmpi_abi.so.1
lib/libmpi_abi.so libmpi_abi.so.1
lib/libmpi_abi.so.1
lib/libmpifort_abi.so libmpifort_abi.so.1
lib/libmpifort_abi.so.1
lib/pkgconfig/ironrail.pc
share/man/man1/ironrail-bench.1
share/man/man1/ironrail-cc.1
share/man/man1/ironrail-completions.1
share/man/man1/ironrail-env.1
share/man/man1/ironrail-info.1
share/man/man1/ironrail-ps.1
share/man/man1/ironrail-run.1
share/man/man1/ironrail.1
share/man/man1/mpic++.1
share/man/man1/mpicc.1
share/man/man1/mpicxx.1
share/man/man1/mpiexec.1
share/man/man1/mpif77.1
share/man/man1/mpif90.1
share/man/man1/mpifort.1
share/man/man1/mpirun.1
share/modulefiles/ironrail
";

// Each makes `out/c` from `main.c`, and `out/cxx` from `main.cc`.
const CMAKE: &str = r#"cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(probe C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(c main.c)
add_executable(cxx main.cc)
target_link_libraries(c MPI::MPI_C)
target_link_libraries(cxx MPI::MPI_CXX)
END
cmake -B out; cmake --build out"#;
// Without the method, Meson prefers any Open MPI that pkg-config knows.
const MESON: &str = r#"cat >meson.build <<END
project('probe', 'c', 'cpp')
executable('c', 'main.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
executable('cxx', 'main.cc', dependencies: dependency('mpi', language: 'cpp', method: 'config-tool'))
END
MPICC=mpicc MPICXX=mpicxx meson setup out; meson compile -C out"#;
const AUTOCONF: &str = r#"cat >configure.ac <<END
AC_INIT([probe], [1])
AC_PROG_CC([mpicc])
AC_PROG_CXX([mpicxx])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no library])])
AC_LANG([C++])
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no header])])
mkdir out && \$CC main.c -o out/c && \$CXX main.cc -o out/cxx || exit
END
autoconf; ./configure"#;

fn builds(recipe: &str) {
    let text = format!(
        r#"cp "$source"/tests/programs/check.h .; cp "$source"/tests/programs/environment.c main.c
        cp main.c main.cc; exec 3>&2; trap 'cat log >&3' ERR
        {{ {recipe}; }} >log 2>&1; mpiexec -n 2 out/c; mpiexec -n 3 out/cxx"#
    );
    script(&["bash"], &text).printed("2\n3\n");
}

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("packaging::a_program_runs_without_a_launcher", || {
            script(&["bash"], r#""$programs/environment""#).printed("1\n");
        }),
        trial(
            "packaging::jobs_load_the_library_that_is_meant",
            jobs_load_the_library_that_is_meant,
        ),
        trial("packaging::cmake_finds_it", || builds(CMAKE)),
        trial("packaging::meson_finds_it", || builds(MESON)),
        trial("packaging::autoconf_finds_it", || builds(AUTOCONF)),
        trial("packaging::a_staged_tree_works_after_a_move", a_staged_tree_works_after_a_move),
        trial("packaging::a_job_survives_a_reinstallation", a_job_survives_a_reinstallation),
    ]
}

/// The path that `mpicc` gives a program must yield to `LD_LIBRARY_PATH`, or no job tests the release build.
fn jobs_load_the_library_that_is_meant() {
    let installation = installation::get();
    let assert_loads = |job: Job, folder: &Path| {
        let listed = job.inside(&["ldd"]).on(named("sm")).run();
        assert!(
            listed.out.contains(&format!("=> {}/libmpi_abi.so.1", folder.display())),
            "{listed:?}"
        );
    };
    let installed = installation.prefix.join("lib").canonicalize().unwrap();
    assert_loads(Job::c("environment", 1).checked(), &installed);
    assert_loads(
        Job::c("environment", 1),
        installation.release_library.as_ref().unwrap_or(&installed),
    );
}

fn scratch() -> TempDir {
    installation::get();
    TempDir::new_in(installation::folder()).unwrap()
}

fn a_staged_tree_works_after_a_move() {
    let folder = scratch();
    let stage = folder.path().join("the stage");
    succeed(make("install").arg(assignment("DESTDIR", &stage)).arg("PREFIX=/opt/it's mpi"));
    fs::rename(stage.join("opt/it's mpi"), folder.path().join("new home")).unwrap();

    let run = |text: &str| {
        let mut shell = limited("bash");
        shell.args(["-euc", text]).current_dir(&folder).env("flags", WARNINGS.join(" "));
        Finished::of(shell.env("source", source_root().join("tests/programs/environment.c")))
    };
    run("find . ! -type d -printf '%P %l\\n' | sed 's|^new home/||; s| $||' | LC_ALL=C sort")
        .printed(FILES);
    let builds = r#"PATH="$PWD/new home/bin:$PATH"; export PKG_CONFIG_PATH="$PWD/new home/lib/pkgconfig"
        cp "$source" main.cc
        mpicxx $flags -I"${source%/*}" main.cc -o cxx; mpirun -n 2 ./cxx
        eval "cc $flags \"\$source\" $(pkg-config --cflags --libs ironrail) -o plain"; mpiexec -n 3 ./plain
        cc $flags "$source" -I"new home/include" -L"new home/lib" -lmpi -o by-name
        readelf -d by-name | grep -o 'libmpi[a-z_.0-9]*'; pkg-config --modversion ironrail"#;
    run(builds).printed(concat!("2\n3\nlibmpi_abi.so.1\n", env!("CARGO_PKG_VERSION"), "\n"));
}

fn a_job_survives_a_reinstallation() {
    let folder = scratch();
    let prefix = folder.path().join("my mpi");
    let to_root: String = source_root().components().skip(1).map(|_| "../").collect();
    let relative = Path::new(&to_root).join(prefix.strip_prefix("/").unwrap());
    let install = || succeed(make("install").arg(assignment("PREFIX", &relative)));
    install();
    let source = source_root().join("tests/programs/endings.c");
    succeed(limited(prefix.join("bin/mpicc")).arg(source).current_dir(&folder));

    let mut mpiexec = limited(prefix.join("bin/mpiexec"));
    mpiexec.args(["-n", "2", "./a.out", "reinstalled"]).current_dir(&folder);
    let mut job = mpiexec.stdout(Stdio::null()).spawn().unwrap();
    while !folder.path().join("waiting").exists() {
        assert_eq!(job.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(5));
    }
    install();
    fs::write(folder.path().join("reinstalled"), "").unwrap();
    assert!(job.wait().unwrap().success());
}
