//! Writes the sources of `mpif.h`, the modules `mpi` and `mpi_f08`, and `libmpifort_abi` into the current directory.
//!
//! All come from `mpi.h`, and so from the one table of functions in `abi`. `scripts/build-fortran` compiles them, and
//! `scripts/build-foreign` compiles the C again for each foreign ABI.
//!
//! One C function serves a call in all three bindings, since a handle of `mpi_f08` is passed as its integer is. A call
//! with buffers has a second one for `mpi_f08`, which takes their descriptors and calls the first. What is not
//! regular is written by hand in `../runtime`.

mod calls;
mod constants;
mod header;
mod interfaces;
mod wrappers;

use std::{fs, io};

/// The two modules.
#[derive(Clone, Copy, PartialEq)]
enum Module {
    Mpi,
    F08,
}

macro_rules! runtime {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../runtime/", $name)))),*] };
}

fn main() -> io::Result<()> {
    let calls = calls::all();
    let made = [
        ("mpif.h", constants::mpif_h()),
        ("handles.inc", interfaces::handles()),
        ("comparisons.inc", interfaces::comparisons()),
        ("mpi_constants.inc", constants::declarations(Module::Mpi)),
        ("mpi_f08_constants.inc", constants::declarations(Module::F08)),
        ("mpi_calls.inc", interfaces::of(Module::Mpi, &calls)),
        ("mpi_f08_calls.inc", interfaces::of(Module::F08, &calls)),
        ("calls.h", wrappers::of(Module::Mpi, &calls)),
        ("f08_calls.h", wrappers::of(Module::F08, &calls)),
    ];
    made.iter().try_for_each(|(name, text)| fs::write(name, text))?;
    runtime!(
        "modules.f90",
        "library.c",
        "arguments.h",
        "sections.h",
        "callbacks.h",
        "irregular.h",
        "removed.h",
        "markers.h",
        "foreign.h"
    )
    .iter()
    .try_for_each(|(name, text)| fs::write(name, text))
}
