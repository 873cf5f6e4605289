//! `ironrail manual`: the manual pages that are installed, made from the commands' options.

use std::error::Error;
use std::fs;
use std::path::Path;

use clap::Command;
use clap_mangen::Man;

use crate::{cc, run};

/// `tool` is the syntax of the `ironrail` program.
pub(crate) fn write_pages(folder: &Path, tool: Command) -> Result<u8, Box<dyn Error>> {
    let launchers = ["mpiexec", "mpirun", "ironrail-run"].map(|name| run::syntax().name(name));
    let wrappers = ["mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77", "ironrail-cc"]
        .map(|name| cc::syntax().name(name));
    let others = tool
        .get_subcommands()
        .filter(|it| !it.is_hide_set() && !["run", "cc"].contains(&it.get_name()));
    let others = others.map(|it| {
        it.clone()
            .display_name(format!("ironrail-{}", it.get_name()))
            .bin_name(format!("ironrail {}", it.get_name()))
    });
    fs::create_dir_all(folder)?;
    for command in launchers.into_iter().chain(wrappers).chain(others).chain([tool.clone()]) {
        Man::new(command)
            .source(concat!("Ironrail ", env!("CARGO_PKG_VERSION")))
            .generate_to(folder)?;
    }
    Ok(0)
}
