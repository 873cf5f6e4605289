//! `ironrail bench`: messages, collectives, overlap, one-sided gets, file I/O, and a check of the links.

mod check;
mod collectives;
mod error;
mod files;
mod messages;
mod one_sided;
mod patterns;
mod plot;
mod report;
mod table;
mod timing;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use ironrail::{Communicator, Mpi};

use self::error::Result;
use self::report::{Format, Report};
use crate::diagnostics::print_message;
use crate::run::{self, Job};
use crate::usage::Parameters;

const LARGEST: usize = 1 << 30;

const EXAMPLES: &str = "Examples:
  ironrail bench --mca btl self,tcp --svg tcp.svg     messages over TCP, with a plot
  ironrail run --host a,b ironrail bench              messages between two hosts
  ironrail run -n 8 ironrail bench --collectives      collectives on eight ranks
  ironrail run -n 8 ironrail bench --io /scratch      file I/O in a folder
  ironrail run --hostfile all ironrail bench --check  find the bad links of a cluster";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub(crate) struct Options {
    /// The largest message, in bytes, or with a suffix as in 64k; at most 1g
    #[arg(long, value_name = "SIZE", default_value = "4m", value_parser = size)]
    #[arg(allow_negative_numbers = true)]
    max_size: usize,

    /// Time collectives instead, on all ranks
    #[arg(long, group = "kind")]
    collectives: bool,

    /// Measure instead how much of a non-blocking allreduce is hidden behind computing
    #[arg(long, group = "kind")]
    overlap: bool,

    /// Time one-sided gets instead, against how busy their target is
    #[arg(long, group = "kind")]
    one_sided: bool,

    /// Time file I/O instead, on all ranks, in a folder that they share; --max-size is then each rank's bytes
    #[arg(long, value_name = "FOLDER", group = "kind", conflicts_with = "svg")]
    #[arg(num_args = 0..=1, default_missing_value = ".")]
    io: Option<PathBuf>,

    /// Test the links between the hosts' ports instead, and name the bad ones
    #[arg(long, group = "kind", conflicts_with_all = ["svg", "max_size"])]
    check: bool,

    /// How to write the results
    #[arg(long, value_enum, default_value = "table")]
    format: Format,

    /// Also draw the times, with the protocol switches marked
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Count the rows on standard error; the default where that is a terminal and shows no rows
    #[arg(long)]
    progress: bool,

    #[command(flatten)]
    parameters: Parameters,

    #[command(flatten)]
    check_options: check::Options,
}

fn size(text: &str) -> std::result::Result<usize, &'static str> {
    ironrail_mca::parse_size(text)
        .filter(|size| (1..=LARGEST).contains(size))
        .ok_or("expected a size from 1 to 1g")
}

/// Starts two ranks of this very command.
fn launch(options: &Options) -> Result<u8> {
    let shows_rows = io::stdout().is_terminal() && options.format != Format::Json;
    let progress = options.progress || io::stderr().is_terminal() && !shows_rows;
    let format = clap::ValueEnum::to_possible_value(&options.format).expect("no format is hidden");
    let mut arguments: Vec<OsString> =
        ["bench", "--format", format.get_name()].map(Into::into).into();
    match options.check {
        true => arguments.extend(options.check_options.arguments().map(Into::into)),
        false => arguments.push(format!("--max-size={}", options.max_size).into()),
    }
    let flags = [
        (options.collectives, "--collectives"),
        (options.overlap, "--overlap"),
        (options.one_sided, "--one-sided"),
        (progress, "--progress"),
    ];
    arguments.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1.into()));
    for (option, path) in [("--svg=", &options.svg), ("--io=", &options.io)] {
        arguments.extend(
            path.iter().map(|path| [option.as_ref(), path.as_os_str()].into_iter().collect()),
        );
    }
    let mut job = Job::new(2, env::current_exe()?.into(), arguments);
    (job.mca, job.tune) = (options.parameters.pairs()?, options.parameters.tune.clone());
    Ok(run::launch(&job))
}

pub(crate) fn main(options: &Options) -> Result<u8> {
    if !ironrail_rte::launched() {
        return launch(options);
    }
    if !options.parameters.tune.is_empty() {
        return Err("under a launcher, give --tune to the launcher instead".into());
    }
    if options.check {
        return check::main(options);
    }
    let set =
        |builder: ironrail::Builder, (name, value): &(String, String)| builder.set(name, value);
    let mpi =
        options.parameters.pairs()?.iter().fold(Mpi::builder().exits_on_error(), set).init()?;
    if mpi.world().size() == 1 {
        return Err("bench needs two ranks; use -n 2, or no launcher".into());
    }
    // Others may be waiting for this rank, so only an abort is sure to end the job.
    if let Err(error) = measure(&mpi, options) {
        print_message(error);
        mpi.world().abort(1);
    }
    mpi.finalize()?;
    Ok(0)
}

fn measure(mpi: &Mpi, options: &Options) -> Result<()> {
    let (world, max_size) = (&mpi.world(), options.max_size);
    // Launchers fill one machine before the next, so the last rank is the farthest from the first.
    let (is_first, last) = (world.rank() == 0, world.size() - 1);
    if let Some(path) = options.svg.as_ref().filter(|_| is_first) {
        let opened = std::fs::File::options().append(true).create(true).open(path);
        opened.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let transports = transports(world, last)?;
    let pair = format!("Ranks 0 and {last} of {}, over {transports}", world.size());
    let all = format!("{} ranks; 0 and {last} talk over {transports}", world.size());
    let (table, title) = match options {
        Options { collectives: true, .. } => (&collectives::TIMES, all),
        Options { overlap: true, .. } => (&collectives::OVERLAP, all),
        Options { one_sided: true, .. } => (&one_sided::TABLE, pair),
        Options { io: Some(folder), .. } => {
            (&files::TABLE, format!("{all}; a file in {}", folder.display()))
        }
        _ => (&messages::TABLE, pair),
    };
    let (format, plot) = (is_first.then_some(options.format), options.svg.clone());
    let mut report =
        Report { format, shows_progress: options.progress, plot, title, table, rows: Vec::new() };
    match options {
        Options { collectives: true, .. } => collectives::times(world, max_size, &mut report),
        Options { overlap: true, .. } => collectives::overlap(world, max_size, &mut report),
        Options { one_sided: true, .. } => one_sided::measure(world, last, max_size, &mut report),
        Options { io: Some(folder), .. } => files::measure(world, folder, max_size, &mut report),
        _ if is_first || world.rank() == last => {
            messages::measure(mpi, last - world.rank(), max_size, &mut report)
        }
        _ => Ok(()),
    }?;
    report.end()
}

/// The transports from rank 0 to `last`. Every rank would fail alike if there are none, so only rank 0 asks.
fn transports(world: &Communicator<'_>, last: u32) -> Result<String> {
    if world.rank() != 0 {
        world.recv(&mut [0u8; 0], 0, 0)?;
        return Ok(String::new());
    }
    let transports = world.transports(last)?.join(" + ");
    (1..=last).try_for_each(|rank| world.send(&[0u8; 0], rank, 0))?;
    Ok(transports)
}
