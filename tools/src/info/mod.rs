//! `ironrail info`: the components, and the parameters with the values in force.

mod devices;
mod explain;
mod formats;
mod listing;
mod options;
mod types;

use std::error::Error;
use std::io::{self, Write};

use ironrail_btl::Transports;
use ironrail_core::Config;
use ironrail_mca::Registry;
use ironrail_rte::Rank;

use self::formats::VERSION;
pub(crate) use self::options::Options;
use crate::diagnostics::print_message;

pub(crate) fn main(options: &Options) -> Result<u8, Box<dyn Error>> {
    let mut registry = Registry::new(options.parameters.settings()?);
    let config = Config::resolve(&mut registry);
    options.check(&registry)?;
    for warning in registry.warnings() {
        print_message(format!("warning: {warning}"));
    }
    registry.check()?;

    let mut text = Vec::new();
    let written = write(&mut text, options, &registry, &config);
    match io::stdout().write_all(&text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the listing: {error}").into())
        }
        // What stops a job is reported last, where it is seen, below the settings that may cure it.
        _ => written.map(|()| 0),
    }
}

fn write(
    out: &mut Vec<u8>,
    options: &Options,
    registry: &Registry,
    config: &Config,
) -> Result<(), Box<dyn Error>> {
    match options {
        Options { parsable: true, .. } => return Ok(formats::parsable(out, options, registry)?),
        Options { json: true, .. } => return Ok(formats::json(out, options, registry)?),
        _ => {}
    }
    let place = ironrail_mca::install_prefix().filter(|_| !options.version);
    writeln!(
        out,
        "Ironrail {VERSION}{}",
        place.map_or(String::new(), |prefix| format!(", installed in {}", prefix.display()))
    )?;
    match options {
        Options { version: true, .. } => Ok(()),
        Options { config: true, .. } => Ok(formats::build_facts()
            .iter()
            .try_for_each(|(name, value)| writeln!(out, "  {name:<22} {value}"))?),
        Options { devices: true, .. } => Ok(devices::write(out, registry)?),
        Options { explain: true, .. } => explain::write(out, registry, config),
        _ => {
            let transports = Transports::open(&config.btl, Rank(0));
            listing::components(out, options, registry, transports.as_ref().ok())?;
            listing::parameters(out, options, registry)?;
            Ok(transports.map(drop)?)
        }
    }
}
