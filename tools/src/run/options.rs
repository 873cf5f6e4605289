//! The launcher's command line.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory, FromArgMatches, Parser, value_parser};

use super::binding::BindTo;
use super::hosts::hostfile;
use super::hosts::map_by::MapBy;
use super::hosts::values::MAX_RANKS;
use super::job::{Job, Program};
use crate::abis::{self, Abi};
use crate::usage::Parameters;

const EXAMPLES: &str = "\
Examples:
  ironrail run -n 4 ./solver input.dat
  ironrail run -n 2 --mca btl self,sm -x OMP_NUM_THREADS=1 ./solver
  ironrail run -n 1 ./manager : -n 8 ./worker
  ironrail run --host node1:4,node2:4 --tag-output ./solver
  ironrail run -n 16 --hostfile hosts --map-by node --bind-to core --report-bindings ./solver
  ironrail run --rankfile ranks --mca plm_rsh_agent 'ssh -p 2222' --timeout 600 ./solver";

/// Start a job. Several programs, joined by `:`, form one job.
#[derive(Parser)]
#[command(name = "ironrail", version, after_help = EXAMPLES, args_override_self = true)]
struct Options {
    /// Number of ranks [default: one for each slot or usable core, or 1 if there are several programs]
    #[arg(short = 'n', long = "np", alias = "n", value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_RANKS)))]
    ranks: Option<u32>,

    #[command(flatten)]
    parameters: Parameters,

    /// Set or pass on a variable: for all programs, or after a `:` for that program alone
    #[arg(short = 'x', value_name = "NAME[=VALUE]")]
    exports: Vec<OsString>,

    /// Hosts to run on, such as a,b:4,user@c; with --hostfile, those of its hosts to use
    #[arg(short = 'H', long, alias = "hosts", value_name = "HOST[:SLOTS],...")]
    host: Vec<String>,

    /// Read hosts from lines such as `node1 slots=4`
    #[arg(long, short_alias = 'f', alias = "machinefile", value_name = "FILE")]
    hostfile: Option<PathBuf>,

    /// Place each rank by a line such as `rank 0=node1 slot=0-3`
    #[arg(long, value_name = "FILE")]
    rankfile: Option<PathBuf>,

    /// How to deal ranks out: slot, core, node, package or ppr:N:node; add :PE=N for N cores each [default: slot]
    #[arg(long, value_name = "HOW")]
    map_by: Option<MapBy>,

    /// Print each rank's host and CPUs
    #[arg(long)]
    report_bindings: bool,

    /// Begin each line of output with its rank
    #[arg(long)]
    tag_output: bool,

    /// Start the ranks in this directory [default: the current one]
    #[arg(long, alias = "wd", value_name = "DIR")]
    wdir: Option<PathBuf>,

    /// End the job after this long, with status 110
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,

    /// Where ranks may run [default: on equal shares of the cores if there are enough, else anywhere]
    #[arg(long, value_name = "WHAT")]
    bind_to: Option<BindTo>,

    /// The MPI library that the program was built for, where a script hides that [default: found from the program]
    #[arg(long)]
    abi: Option<Abi>,

    /// Let the job go on when ranks die; the same as --mca mpi_ft_enable 1
    #[arg(long, value_name = "HOW", value_parser = ["ulfm", "mpi", "no"])]
    with_ft: Option<String>,

    /// Accepted for Open MPI's sake: ranks may always outnumber cores and slots
    #[arg(long)]
    oversubscribe: bool,

    /// Accepted for Open MPI's sake: root may always start a job
    #[arg(long)]
    allow_run_as_root: bool,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub(crate) fn syntax() -> Command {
    Options::command()
}

pub(super) fn parse(name: &str, arguments: &[OsString]) -> Result<Job, clap::Error> {
    let mut syntax = syntax().bin_name(name).no_binary_name(true);
    syntax.build();
    let mut job = Job::default();
    let mut rest = Some(arguments);
    while let Some(words) = rest {
        let segment;
        (segment, rest) = next_program(&syntax, words);
        let options = Options::from_arg_matches(&syntax.try_get_matches_from_mut(segment)?)?;

        let pairs = options.parameters.pairs();
        job.mca.extend(pairs.map_err(|why| syntax.error(ErrorKind::InvalidValue, why))?);
        let survives = options.with_ft.map(|how| u8::from(how != "no").to_string());
        job.mca.extend(survives.map(|survives| ("mpi_ft_enable".into(), survives)));
        if options.exports.iter().any(|export| matches!(export.as_bytes(), [] | [b'=', ..])) {
            return Err(syntax.error(ErrorKind::InvalidValue, "-x needs NAME or NAME=VALUE"));
        }
        let mut exports = job.programs.first().map_or(Vec::new(), |first| first.exports.clone());
        exports.extend(options.exports);
        exports.extend(options.abi.map(|abi| format!("{}={}", abis::CHOICE, abi.name()).into()));
        job.tune.extend(options.parameters.tune);
        job.bind_to = options.bind_to.or(job.bind_to);
        job.map_by = options.map_by.or(job.map_by);
        job.rankfile = options.rankfile.or(job.rankfile);
        job.report_bindings |= options.report_bindings;
        job.tag_output |= options.tag_output;
        job.timeout = options.timeout.map(|s| Duration::from_secs(s.into())).or(job.timeout);

        let mut program = Program {
            ranks: options.ranks,
            command: options.command,
            exports,
            hosts: Vec::new(),
            hostfile: options.hostfile,
            directory: options.wdir,
        };
        for list in &options.host {
            let hosts = hostfile::parse_list(list);
            let invalid = |why| syntax.error(ErrorKind::InvalidValue, format!("--host: {why}"));
            program.hosts.extend(hosts.map_err(invalid)?);
        }
        if let Some(first) = job.programs.first() {
            if program.hosts.is_empty() && program.hostfile.is_none() {
                (program.hosts, program.hostfile) = (first.hosts.clone(), first.hostfile.clone());
            }
            program.directory = program.directory.or_else(|| first.directory.clone());
        }
        job.programs.push(program);
    }
    if job.rankfile.is_some() && (job.map_by.is_some() || job.bind_to.is_some()) {
        let why = "--rankfile places and binds the ranks; leave out --map-by and --bind-to";
        return Err(syntax.error(ErrorKind::ArgumentConflict, why));
    }
    Ok(job)
}

/// The words for one program, and those after its `:`. Long options with one dash, as in `-np`
/// and `-mca`, get their second; option values and the program's arguments are left alone.
fn next_program<'a>(
    syntax: &Command,
    words: &'a [OsString],
) -> (Vec<OsString>, Option<&'a [OsString]>) {
    let mut segment = Vec::new();
    let mut words = words.iter();
    let mut in_options = true;
    while let Some(word) = words.next() {
        if word == ":" {
            return (segment, Some(words.as_slice()));
        }
        in_options &= word.as_bytes().starts_with(b"-") && word != "--";
        let name = word.to_str().unwrap_or("").trim_start_matches('-');
        let is_long = |option: &Arg| {
            option.get_long() == Some(name)
                || name.len() > 1 && option.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        let option = syntax.get_arguments().filter(|_| in_options).find(|option| {
            let mut shorts =
                option.get_all_short_aliases().into_iter().flatten().chain(option.get_short());
            is_long(option) || shorts.any(|short| name.chars().eq([short]))
        });
        segment.push(match option {
            Some(option) if is_long(option) => format!("--{name}").into(),
            _ => word.clone(),
        });
        let values = option.and_then(|option| option.get_num_args()).map_or(0, |n| n.min_values());
        segment.extend(words.by_ref().take(values).cloned());
    }
    (segment, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Result<Job, clap::Error> {
        parse("mpiexec", &line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_end_at_the_program() {
        let job = job("-np 2 -mca a -np -x A -bind-to none p -np 3 -- -h : -x B --mca b : -n 1 q")
            .unwrap();
        assert_eq!(job.mca, [("a".into(), "-np".into()), ("b".into(), ":".into())]);
        let [first, second] = &job.programs[..] else { panic!("{job:?}") };
        assert_eq!((first.ranks, second.ranks), (Some(2), Some(1)));
        assert_eq!(first.command, ["p", "-np", "3", "--", "-h"]);
        assert_eq!(first.exports, ["A"]);
        assert_eq!(second.exports, ["A", "B"]);
    }

    #[test]
    fn bad_lines_are_refused() {
        let lines = [
            "",
            "-n 2",
            "-n 0 p",
            "-n -1 p",
            "-n 9999999 p",
            "p :",
            ": p",
            "--mca a=b p q",
            "-x =1 p",
            "--nope p",
        ];
        for line in lines {
            assert_eq!(job(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
