//! `ironrail info`: the components, and the parameters with the values in force.

use std::error::Error;
use std::io::{self, Write};

use clap::{Args, value_parser};
use ironrail::raw::Config;
use ironrail_btl::{Properties, Transports};
use ironrail_mca::{Parameter, Registry, Source};
use ironrail_rte::Rank;

use crate::say;
use crate::usage::Parameters;

/// Levels up to this one are for users, and are shown unasked.
const USER_LEVEL: u8 = 3;
const MAX_LEVEL: u8 = 9;

#[derive(Args)]
#[command(args_override_self = true)]
pub(crate) struct Options {
    /// Show the parameters of every level
    #[arg(short, long, conflicts_with = "level")]
    all: bool,

    /// Show parameters up to this level: 1-3 for users, 4-6 for tuners, 7-9 for developers
    /// [default: 3 and whatever is set, or 9 with --param]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u8).range(1..=i64::from(MAX_LEVEL)))]
    level: Option<u8>,

    /// Show one component, as in `--param btl sm`; either word may be `all`
    #[arg(long, num_args = 2, value_names = ["FRAMEWORK", "COMPONENT"], action = clap::ArgAction::Set)]
    param: Vec<String>,

    #[command(flatten)]
    parameters: Parameters,
}

impl Options {
    /// Whether `--param` covers a component, or with `""` a framework as a whole.
    fn covers(&self, framework: &str, component: &str) -> bool {
        let fits = |wanted: &str, name| wanted == "all" || wanted == name;
        match &self.param[..] {
            [one, other] => {
                fits(one, framework) && (component.is_empty() || fits(other, component))
            }
            _ => true,
        }
    }

    fn shows(&self, parameter: &Parameter) -> bool {
        match self.level {
            Some(level) => parameter.level <= level,
            None if self.all || !self.param.is_empty() => true,
            None => parameter.level <= USER_LEVEL || parameter.source != Source::Default,
        }
    }

    /// Refuses a `--param` that names nothing.
    fn check(&self, registry: &Registry) -> Result<(), String> {
        let [framework, component] = &self.param[..] else {
            return Ok(());
        };
        let among = |what: &str, wanted: &str, mut names: Vec<&str>| {
            names.retain(|name| !name.is_empty());
            names.sort_unstable();
            names.dedup();
            names.push("all");
            if names.contains(&wanted) {
                return Ok(());
            }
            Err(format!("there is no {what} `{wanted}`; choose from {}", names.join(", ")))
        };
        let frameworks = registry.parameters().map(|p| &*p.framework);
        among("framework", framework, frameworks.collect())?;
        let within = registry.parameters().filter(|p| self.covers(&p.framework, ""));
        among("such component as", component, within.map(|p| &*p.component).collect())
    }
}

pub(crate) fn main(options: &Options) -> Result<u8, Box<dyn Error>> {
    let mut registry = Registry::new(options.parameters.settings()?);
    let config = Config::resolve(&mut registry);
    options.check(&registry)?;
    for warning in registry.warnings() {
        say(format!("warning: {warning}"));
    }
    registry.check()?;
    let transports = Transports::open(&config.btl, Rank(0));

    let mut text = Vec::new();
    write!(text, "Ironrail {}", env!("CARGO_PKG_VERSION"))?;
    if let Some(prefix) = ironrail_mca::install_prefix() {
        write!(text, ", installed in {}", prefix.display())?;
    }
    writeln!(text)?;
    components(&mut text, options, &registry, transports.as_ref().ok())?;
    parameters(&mut text, options, &registry)?;
    match io::stdout().write_all(&text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the listing: {error}").into())
        }
        // What stops a job is reported last, where it is seen, below the settings that may cure it.
        _ => Ok(transports.map(|_| 0)?),
    }
}

fn components(
    out: &mut impl Write,
    options: &Options,
    registry: &Registry,
    transports: Option<&Transports>,
) -> io::Result<()> {
    let mut heading = "\nComponents\n";
    for framework in registry.frameworks() {
        for component in &framework.components {
            let (framework, name) = (&framework.name, &component.name);
            if !options.covers(framework, name) {
                continue;
            }
            let heading = std::mem::take(&mut heading);
            writeln!(out, "{heading}  {framework:<5} {name:<7} {}", component.description)?;
            if let Some(transports) = transports.filter(|_| framework == "btl") {
                writeln!(out, "{:16}{}", "", availability(name, transports))?;
            }
        }
    }
    Ok(())
}

fn availability(component: &str, transports: &Transports) -> String {
    if let Some((_, why)) = transports.passed_over().find(|(name, _)| *name == component) {
        return format!("not available: {why}");
    }
    let modules = transports.modules().filter(|module| module.component == component);
    format!("available as {}", modules.map(Properties::label).collect::<Vec<_>>().join(", "))
}

fn parameters(out: &mut impl Write, options: &Options, registry: &Registry) -> io::Result<()> {
    let (mut shown, hidden): (Vec<_>, Vec<_>) = registry
        .parameters()
        .filter(|parameter| options.covers(&parameter.framework, &parameter.component))
        .partition(|parameter| options.shows(parameter));
    shown.sort_by_key(|parameter| (&parameter.framework, &parameter.component));

    writeln!(out, "\nParameters")?;
    for parameter in shown {
        let Parameter { name, kind, value, source, level, help, .. } = parameter;
        let value = if value.is_empty() { "\"\"" } else { value };
        writeln!(out, "  {name} = {value}  ({kind}, level {level}, source: {source})")?;
        writeln!(out, "      {help}")?;
        if !parameter.choices.is_empty() {
            writeln!(out, "      One of: {}", parameter.choices.join(", "))?;
        }
        if parameter.per_device {
            writeln!(out, "      Also as {name}_DEVICE and {name}_DEVICE:PORT")?;
        }
        if *source != Source::Default && !parameter.default.is_empty() {
            writeln!(out, "      Default: {}", parameter.default)?;
        }
    }
    if !hidden.is_empty() {
        writeln!(out, "\n{} more are of higher levels; --all shows them.", hidden.len())?;
    }
    Ok(())
}
