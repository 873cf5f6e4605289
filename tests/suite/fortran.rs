//! The three Fortran bindings, with the programs of `../fortran`.

use tempfile::TempDir;

use crate::command::script;
use crate::installation::{self, assignment, make};
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("fortran::mpif_h", || passes("mpif77 -w legacy.f")),
        trial("fortran::mpi", || passes("mpicc -c attribute.c; mpif90 -w module.f90 attribute.o")),
        trial("fortran::mpi_f08", || passes("mpifort -O2 -std=f2018 sections.f90")),
        trial("fortran::cmake_finds_it", || passes(CMAKE)),
        trial("fortran::is_left_out_without_a_compiler", is_left_out_without_a_compiler),
    ]
}

const CMAKE: &str = r#"cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(probe Fortran)
find_package(MPI 5.0 REQUIRED)
if(MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE)
  add_executable(a.out sections.f90)
  target_link_libraries(a.out MPI::MPI_Fortran)
endif()
END
cmake . >log; make >log"#;

fn passes(build: &str) {
    script(&["bash"], &format!("cp \"$source\"/tests/fortran/* .; {build}\nmpiexec -n 2 ./a.out"))
        .printed("");
}

fn is_left_out_without_a_compiler() {
    installation::get();
    let prefix = TempDir::new_in(installation::folder()).unwrap();
    let mut install = make("install");
    let output =
        install.arg(assignment("PREFIX", prefix.path())).env("FC", "none").output().unwrap();
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("leaving Fortran out")
    );
    assert!(
        prefix.path().join("bin/mpicc").exists() && !prefix.path().join("bin/mpifort").exists()
    );
}
