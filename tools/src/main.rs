//! The `ironrail` program. Through symbolic links it is also `mpiexec`, `mpirun` and the
//! compiler wrappers.

mod abis;
mod bench;
mod cc;
mod completions;
mod diagnostics;
mod info;
mod manual;
mod ps;
mod quoting;
mod run;
mod usage;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{env, error::Error, process::ExitCode};

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::diagnostics::print_message;

/// Ironrail: MPI over shared memory and RDMA
#[derive(Parser)]
#[command(name = "ironrail", version, disable_help_subcommand = true)]
enum Tool {
    /// Start a job (also installed as mpiexec and mpirun)
    Run(Verbatim),
    /// Compile and link a C program against Ironrail (also installed as mpicc; mpicxx for C++, mpifort for Fortran)
    Cc(Verbatim),
    /// List components, parameters and devices, and explain what a job would use
    Info(info::Options),
    /// Print the variables that make programs for MPICH or Open MPI run on Ironrail under another launcher
    Env(abis::env::Options),
    /// List your jobs on this host, and print what each rank is waiting for
    Ps(ps::Options),
    /// Time messages, collectives, overlap or one-sided gets, or check the links between hosts
    Bench(bench::Options),
    /// Print a script that makes a shell complete these commands
    Completions(completions::Options),
    /// Start ranks for a launcher on another host
    #[command(hide = true)]
    Daemon {
        #[arg(long, value_delimiter = ',')]
        call: Vec<SocketAddr>,
        #[arg(long)]
        host: Option<String>,
    },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Start jobs for the process that has started this one, and has no launcher
    #[command(hide = true)]
    Adopt { job: u64, parameters: Vec<String> },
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
        Some("mpifort" | "mpif90" | "mpif77") => {
            cc::main(cc::Language::Fortran, arguments.collect())
        }
        _ => match Tool::try_parse() {
            Ok(tool) => tool.run().unwrap_or_else(|error| {
                print_message(error);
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
            Self::Completions(options) => completions::main(&options, Self::command()),
            Self::Env(options) => abis::env::main(&options),
            Self::Ps(options) => ps::main(&options),
            Self::Manual { folder } => manual::write_pages(&folder, Self::command()),
            Self::Daemon { call, host } => Ok(run::daemon(&call, host)),
            Self::Adopt { job, parameters } => Ok(run::adopt(job, &parameters)),
            Self::Bench(options) => bench::main(&options),
        }
    }
}
