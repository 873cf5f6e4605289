//! The `ironrail` program. Through symbolic links it is also `mpiexec`, `mpirun`, `mpicc` and
//! `mpicxx`.

mod bench;
mod cc;
mod completions;
mod info;
mod run;
mod usage;

use std::ffi::OsString;
use std::io::{self, Write};
use std::{env, error::Error, fmt::Display, path::Path, process::ExitCode};

use clap::{Args, Parser, Subcommand};

/// Ironrail: MPI over shared memory and RDMA
#[derive(Parser)]
#[command(name = "ironrail", version, disable_help_subcommand = true)]
enum Tool {
    /// Start a job (also installed as mpiexec and mpirun)
    Run(Verbatim),
    /// Compile and link a C program against Ironrail (also installed as mpicc; mpicxx for C++)
    Cc(Verbatim),
    /// List components, parameters and devices, and explain what a job would use
    Info(info::Options),
    /// Time messages, collectives, overlap or one-sided gets
    Bench(bench::Options),
    /// Print a script that makes a shell complete these commands
    Completions(completions::Options),
    /// Start ranks for a launcher on another host
    #[command(hide = true)]
    Daemon,
}

/// The arguments of a tool that has a syntax of its own.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct Verbatim {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let called = arguments.next().unwrap_or_default();
    let status = match Path::new(&called).file_name().and_then(|name| name.to_str()) {
        Some(name @ ("mpiexec" | "mpirun")) => run::main(name, arguments.collect()),
        Some("mpicc") => cc::main(cc::Language::C, arguments.collect()),
        Some("mpicxx" | "mpic++") => cc::main(cc::Language::Cxx, arguments.collect()),
        _ => match Tool::try_parse() {
            Ok(tool) => tool.run().unwrap_or_else(|error| {
                say(error);
                1
            }),
            Err(error) => match arguments.next().and_then(|word| word.into_string().ok()) {
                Some(tool) if Tool::has_subcommand(&tool) => {
                    usage::report(&format!("ironrail {tool}"), &error)
                }
                _ => usage::report("ironrail", &error),
            },
        },
    };
    ExitCode::from(status)
}

impl Tool {
    fn run(self) -> Result<u8, Box<dyn Error>> {
        match self {
            Self::Run(Verbatim { arguments }) => Ok(run::main("ironrail run", arguments)),
            Self::Cc(Verbatim { arguments }) => Ok(cc::main(cc::Language::C, arguments)),
            Self::Info(options) => info::main(&options),
            Self::Completions(options) => completions::main(&options),
            Self::Daemon => Ok(run::daemon()),
            Self::Bench(options) => bench::main(&options),
        }
    }
}

/// Writes a message to standard error, under the program's name.
fn say(message: impl Display) {
    let lines = message.to_string();
    let text: String = lines.lines().map(|line| format!("ironrail: {line}\n")).collect();
    // With standard error gone, the exit status has to speak alone.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// The status that a shell gives when it cannot start a command for this reason.
fn status_of_failed_start(error: &io::Error) -> u8 {
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}
