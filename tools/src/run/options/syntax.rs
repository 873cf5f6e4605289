//! The launcher's own options. `spellings` has the other names that stand for them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Command, CommandFactory, Parser, value_parser};

use super::spellings;
use crate::abis::Abi;
use crate::run::hosts::values::MAX_RANKS;
use crate::usage::Parameters;

const EXAMPLES: &str = "\
Examples:
  ironrail run -n 4 ./solver input.dat
  ironrail run -n 2 --mca btl self,sm -x OMP_NUM_THREADS=1 ./solver
  ironrail run -n 1 ./manager : -n 8 ./worker
  ironrail run --host node1:4,node2:4 --tag-output ./solver
  ironrail run --map-by ppr:1:numa:PE=16 --display-map ./solver
  ironrail run --rankfile ranks --mca plm_rsh_agent 'ssh -p 2222' --timeout 600 ./solver";

const STATUS_AND_FILES: &str = "\
Exit status:
  0 if all ranks succeed. Otherwise that of the first rank to fail, the code of MPI_Abort, or 128 plus a signal's number.
  The launcher's own are 1 for a failure, 2 for a wrong command line, 110 after --timeout, and 126 or 127 for a program
  that cannot be started.

Files:
  Parameters are read from ~/.ironrail/mca-params.conf and PREFIX/etc/ironrail-mca-params.conf.
  Those in PREFIX/etc/ironrail-mca-params-override.conf cannot be changed by a job.";

const HOSTS: &str = "Hosts";
const PLACEMENT: &str = "Placement";
const VARIABLES: &str = "Variables";
const STREAMS: &str = "Input and output";
const LOOKING: &str = "Looking into the job";

/// Start a job. Several programs, joined by `:`, form one job. Every long option also works with one dash.
#[derive(Parser)]
#[command(name = "ironrail", version, after_help = EXAMPLES, args_override_self = true)]
pub(super) struct Options {
    /// Number of ranks [default, or 0: one for each slot or usable core, or 1 if there are several programs]
    #[arg(short = 'n', long = "np", value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(0..=i64::from(MAX_RANKS)))]
    pub(super) ranks: Option<u32>,

    #[command(flatten)]
    pub(super) parameters: Parameters,

    /// Read further options and programs from a file, one program on each line
    #[arg(long, value_name = "FILE")]
    app: Option<PathBuf>,

    /// Start the ranks in this directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub(super) wdir: Option<PathBuf>,

    /// Look for the program in these directories first
    #[arg(long, value_name = "DIR:...")]
    pub(super) path: Option<OsString>,

    /// End the job after this long, with status 110 [default: MPIEXEC_TIMEOUT]
    #[arg(long, value_name = "SECONDS")]
    pub(super) timeout: Option<u32>,

    /// The MPI library that the program was built for, where a script hides that [default: found from the program]
    #[arg(long)]
    pub(super) abi: Option<Abi>,

    /// Let the job go on when ranks die; the same as --mca mpi_ft_enable 1
    #[arg(long, value_name = "HOW", value_parser = ["ulfm", "mpi", "no"])]
    pub(super) with_ft: Option<String>,

    /// The value of MPI_UNIVERSE_SIZE [default: the number of slots]
    #[arg(long, value_name = "N")]
    pub(super) usize: Option<String>,

    /// Print no warnings
    #[arg(short, long)]
    pub(super) quiet: bool,

    /// Hosts to run on, such as a,b:4,user@c,n[01-16]; with --hostfile, those of its hosts to use
    #[arg(short = 'H', long, value_name = "HOST[:SLOTS],...", help_heading = HOSTS)]
    pub(super) host: Vec<String>,

    /// Read hosts from lines such as `node1 slots=4` [default: the batch system's allocation]
    #[arg(long, value_name = "FILE", help_heading = HOSTS)]
    pub(super) hostfile: Option<PathBuf>,

    /// Follow the order of the hosts as they are listed, instead of adding up those that are repeated
    #[arg(long, help_heading = HOSTS)]
    pub(super) in_order: bool,

    /// Where Ironrail is installed on the other hosts [default: as here]
    #[arg(long, value_name = "DIR", help_heading = HOSTS)]
    pub(super) prefix: Option<PathBuf>,

    /// How to deal ranks out: slot, node, seq, a part such as core, l3cache, numa or package, or ppr:N:PART; add :PE=N for N cores each [default: slot]
    #[arg(long, value_name = "HOW", help_heading = PLACEMENT)]
    pub(super) map_by: Option<String>,

    /// Add to --map-by, whatever that is: PE=N, SPAN, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL, HWTCPUS, NPERNODE=N or NPERSOCKET=N
    #[arg(long, value_name = "MODIFIER", help_heading = PLACEMENT)]
    pub(super) map_with: Vec<String>,

    /// Give each host this many ranks in turn, whatever its slots; also -ppn N
    #[arg(long, value_name = "N", help_heading = PLACEMENT, value_parser = value_parser!(u32).range(1..))]
    pub(super) ranks_per_host: Option<u32>,

    /// Where ranks may run: hwthread, core, l1cache, l2cache, l3cache, numa, package or none [default: on equal shares of the cores if there are enough, else anywhere]
    #[arg(long, value_name = "WHAT", help_heading = PLACEMENT)]
    pub(super) bind_to: Option<String>,

    /// How to number the places: slot, node, fill, span or a part [default: as they were dealt out]
    #[arg(long, value_name = "HOW", help_heading = PLACEMENT)]
    pub(super) rank_by: Option<String>,

    /// Use only these cores, such as 0-3,8, counted from 0 among those of the job
    #[arg(long, value_name = "CORES", help_heading = PLACEMENT)]
    pub(super) cpu_set: Option<String>,

    /// Place each rank by a line such as `rank 0=node1 slot=0-3`
    #[arg(long, value_name = "FILE", help_heading = PLACEMENT)]
    pub(super) rankfile: Option<PathBuf>,

    /// Set or pass on a variable: for all programs, or after a `:` for that program alone
    #[arg(short = 'x', value_name = "NAME[=VALUE]", help_heading = VARIABLES)]
    pub(super) exports: Vec<OsString>,

    /// Set a variable for all programs; also -genv NAME VALUE
    #[arg(long, alias = "pass-all", value_name = "NAME=VALUE", help_heading = VARIABLES)]
    pub(super) genv: Vec<OsString>,

    /// The same for this program alone; also -env NAME VALUE
    #[arg(long, alias = "pass", value_name = "NAME=VALUE", help_heading = VARIABLES)]
    pub(super) env: Vec<OsString>,

    /// Pass on all variables, also to other hosts [default: in an allocation]
    #[arg(long, help_heading = VARIABLES)]
    pub(super) envall: bool,

    /// Pass on only the variables that are named, also on this host
    #[arg(long, help_heading = VARIABLES)]
    pub(super) envnone: bool,

    /// The same for this program and all later ones
    #[arg(long, help_heading = VARIABLES)]
    pub(super) genvnone: bool,

    /// The rank that reads standard input, or none [default: 0]
    #[arg(long, value_name = "RANK", help_heading = STREAMS)]
    pub(super) stdin: Option<String>,

    /// How to pass output on: tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR or file=NAME; add :nocopy for files alone
    #[arg(long, value_name = "HOW,...", help_heading = STREAMS)]
    pub(super) output: Vec<String>,

    /// Begin each line of output with its job and rank
    #[arg(long, help_heading = STREAMS)]
    pub(super) tag_output: bool,

    /// Also write each rank's output to DIR/1/rank.N/stdout and stderr; DIR:nocopy writes only there
    #[arg(long, value_name = "DIR", help_heading = STREAMS)]
    pub(super) output_filename: Option<String>,

    /// Begin each line with this, in which %r is the rank, %h its host, %g its job and %t the time
    #[arg(long, value_name = "PATTERN", help_heading = STREAMS)]
    pub(super) prepend_pattern: Option<String>,

    /// Write standard output to the files with this name instead, with the same % codes
    #[arg(long, value_name = "PATTERN", help_heading = STREAMS)]
    pub(super) outfile_pattern: Option<String>,

    /// The same for standard error
    #[arg(long, value_name = "PATTERN", help_heading = STREAMS)]
    pub(super) errfile_pattern: Option<String>,

    /// Have each rank print its host and CPUs
    #[arg(long, help_heading = LOOKING)]
    pub(super) report_bindings: bool,

    /// Draw where the ranks will run, supposing that all hosts are like this one
    #[arg(long, help_heading = LOOKING)]
    pub(super) display_map: bool,

    /// List the hosts and their slots
    #[arg(long, help_heading = LOOKING)]
    pub(super) display_allocation: bool,

    /// Draw the map, and start nothing
    #[arg(long, help_heading = LOOKING)]
    pub(super) do_not_launch: bool,

    /// Print each rank's exit status
    #[arg(long, help_heading = LOOKING)]
    pub(super) print_all_exitcodes: bool,

    /// Write the launcher's process id to a file, or with - to standard output and with + to standard error
    #[arg(long, value_name = "FILE", help_heading = LOOKING, allow_hyphen_values = true)]
    pub(super) report_pid: Option<PathBuf>,

    /// Run one rank under gdb, which reads standard input
    #[arg(long, value_name = "RANK", help_heading = LOOKING)]
    pub(super) gdb: Option<usize>,

    /// Run these ranks, such as 0,2-3 or all, each in an xterm; add ! to keep the windows open
    #[arg(long, value_name = "RANKS", help_heading = LOOKING, allow_hyphen_values = true)]
    pub(super) xterm: Option<String>,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub(super) command: Vec<OsString>,
}

pub(crate) fn syntax() -> Command {
    Options::command()
        .after_long_help(format!("{}\n{STATUS_AND_FILES}\n\n{EXAMPLES}", spellings::help()))
}
