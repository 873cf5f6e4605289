//! `ironrail completions`: scripts that make a shell complete our command lines.

use std::error::Error;
use std::io::{self, Write};

use clap::{Args, Command};
use clap_complete::{Shell, generate};

use crate::run;

#[derive(Args)]
#[command(after_help = "Example:\n  source <(ironrail completions bash)")]
pub(crate) struct Options {
    shell: Shell,
}

/// `tool` is the syntax of the `ironrail` program.
pub(crate) fn main(options: &Options, tool: Command) -> Result<u8, Box<dyn Error>> {
    let mut script = Vec::new();
    let mut tool = tool.mut_subcommand("run", |_| run::syntax().name("run"));
    generate(options.shell, &mut tool, "ironrail", &mut script);
    for name in ["mpiexec", "mpirun"] {
        generate(options.shell, &mut run::syntax().name(name), name, &mut script);
    }
    io::stdout().write_all(&script)?;
    Ok(0)
}
