//! `ironrail bench`: latency, bandwidth and message rate between two ranks.

mod one_sided;
mod patterns;
mod timing;

use std::error::Error;
use std::io::{self, Write};
use std::{env, iter};

use clap::Args;
use ironrail::{Communicator, Mpi};

use self::patterns::{PingPong, Stream};
use crate::run::Job;
use crate::say;
use crate::usage::Parameters;

const LARGEST: usize = 1 << 30;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Args)]
#[command(args_override_self = true)]
pub(crate) struct Options {
    /// The largest message, in bytes, or with a suffix as in 64k; at most 1g
    #[arg(long, value_name = "SIZE", default_value = "4m", value_parser = size)]
    #[arg(allow_negative_numbers = true)]
    max_size: usize,

    /// Time one-sided gets instead, against how busy their target is
    #[arg(long)]
    one_sided: bool,

    #[command(flatten)]
    parameters: Parameters,
}

fn size(text: &str) -> std::result::Result<usize, &'static str> {
    ironrail_mca::parse_size(text)
        .filter(|size| (1..=LARGEST).contains(size))
        .ok_or("expected a size from 1 to 1g")
}

pub(crate) fn main(options: &Options) -> Result<u8> {
    let (mca, tune) = (options.parameters.pairs()?, options.parameters.tune.clone());
    if !ironrail_rte::launched() {
        let max_size = options.max_size.to_string();
        let arguments = ["bench", "--max-size", &max_size]
            .into_iter()
            .chain(options.one_sided.then_some("--one-sided"))
            .map(Into::into);
        let mut job = Job::new(2, env::current_exe()?.into(), arguments);
        (job.mca, job.tune) = (mca, tune);
        return Ok(job.launch());
    }
    if !tune.is_empty() {
        return Err("under a launcher, give --tune to the launcher instead".into());
    }
    let set =
        |builder: ironrail::Builder, (name, value): &(String, String)| builder.set(name, value);
    let mpi = mca.iter().fold(Mpi::builder(), set).init()?;
    let world = mpi.world();
    if world.size() == 1 {
        return Err("bench needs two ranks; use -n 2, or no launcher".into());
    }
    // Launchers fill one machine before the next, so the last rank is the farthest from the first.
    let last = world.size() - 1;
    let peer = (world.rank() == 0 || world.rank() == last).then(|| last - world.rank());
    let measured = peer.map_or(Ok(()), |peer| introduce(&world, peer)).and_then(|()| match peer {
        _ if options.one_sided => one_sided::measure(&world, last, options.max_size),
        Some(peer) => measure(&world, peer, options.max_size),
        None => Ok(()),
    });
    // The partner may be waiting for this rank, so only an abort is sure to end the job.
    if let Err(error) = measured {
        say(error);
        world.abort(1);
    }
    mpi.finalize()?;
    Ok(0)
}

/// The powers of two below `max`, and `max`.
fn sizes(max: usize) -> impl Iterator<Item = usize> {
    let powers = iter::successors(Some(1), |size| Some(size * 2));
    powers.take_while(move |&size| size < max).chain([max])
}

/// Prints at rank 0. A reader that has seen enough, like `head`, is no reason to fail.
fn print(world: &Communicator<'_>, text: String) -> Result<()> {
    match (world.rank() == 0).then(|| writeln!(io::stdout(), "{text}")) {
        Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the table: {error}").into())
        }
        _ => Ok(()),
    }
}

fn introduce(world: &Communicator<'_>, peer: u32) -> Result<()> {
    // Both ends would fail alike if no transport joins them; let one speak.
    if world.rank() == 0 {
        let transports = world.transports(peer)?.join(" + ");
        world.send(&[0u8; 0], peer, 0)?;
        print(world, format!("Ranks 0 and {peer} of {}, over {transports}\n", world.size()))?;
    } else {
        world.recv(&mut [0u8; 0], peer, 0)?;
    }
    Ok(())
}

fn measure(world: &Communicator<'_>, peer: u32, max_size: usize) -> Result<()> {
    print(
        world,
        format!(
            "{:>10}  {:>14}  {:>16}  {:>14}",
            "bytes", "latency (us)", "bandwidth (MB/s)", "messages/s"
        ),
    )?;
    for size in sizes(max_size) {
        let latency = timing::seconds_per_message(world, peer, PingPong::new(world, peer, size))?;
        let gap = timing::seconds_per_message(world, peer, Stream::new(world, peer, size)?)?;
        print(
            world,
            format!(
                "{size:>10}  {:>14.3}  {:>16.3}  {:>14.1}",
                latency * 1e6,
                size as f64 / gap / 1e6,
                1.0 / gap
            ),
        )?;
    }
    print(
        world,
        "\nLatency is half a round trip; bandwidth and rate are of a one-way stream.".into(),
    )?;
    Ok(())
}
