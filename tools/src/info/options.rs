//! The command line of `ironrail info`, and which parameters it selects.

use clap::{Args, value_parser};
use ironrail_mca::{Parameter, Registry, Source, component_name};

use super::types;
use crate::usage::Parameters;

/// Levels up to this one are for users, and are shown by default.
const USER_LEVEL: u8 = 3;
const MAX_LEVEL: u8 = 9;

const EXAMPLES: &str = "Examples:
  ironrail info --param btl sm --level 9      every parameter of one component
  ironrail info --tune site.conf --explain    what a job with that file would use
  ironrail info --all --parsable              for scripts written for ompi_info";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES, group = clap::ArgGroup::new("view"))]
#[command(group = clap::ArgGroup::new("format").conflicts_with_all(["devices", "explain"]))]
pub(crate) struct Options {
    /// Show the parameters of every level
    #[arg(short, long, conflicts_with = "level")]
    all: bool,

    /// Show parameters up to this level: 1-3 for users, 4-6 for tuners, 7-9 for developers
    /// [default: 3 and whatever is set, or 9 with --param or --type]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u8).range(1..=i64::from(MAX_LEVEL)))]
    level: Option<u8>,

    /// Show one component, as in `--param btl sm`; either word may be `all`
    #[arg(long, num_args = 2, value_names = ["FRAMEWORK", "COMPONENT"], action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["version", "config"])]
    pub(super) param: Vec<String>,

    /// Show only parameters of this type
    #[arg(short = 't', long = "type", value_name = "TYPE", value_parser = types::TYPES)]
    kind: Option<String>,

    /// Print one fact a line, as `ompi_info --parsable` does
    #[arg(long, alias = "parseable", group = "format")]
    pub(super) parsable: bool,

    /// Print the same as JSON
    #[arg(long, group = "format")]
    pub(super) json: bool,

    /// Print the version
    #[arg(short = 'V', long, group = "view")]
    pub(super) version: bool,

    /// Print how Ironrail was built, and the files that it reads
    #[arg(short, long, group = "view")]
    pub(super) config: bool,

    /// List ports and interfaces, and check this machine's limits
    #[arg(long, group = "view")]
    pub(super) devices: bool,

    /// Show the components, rails and protocols that a job would use, and why
    #[arg(long, group = "view")]
    pub(super) explain: bool,

    #[command(flatten)]
    pub(super) parameters: Parameters,
}

impl Options {
    /// Whether `--param` covers a component, or with `""` a framework as a whole.
    pub(super) fn covers(&self, framework: &str, component: &str) -> bool {
        let fits = |wanted: &str, name| wanted == "all" || wanted == name;
        match &self.param[..] {
            _ if self.version || self.config => false,
            [one, other] => {
                fits(one, framework)
                    && (component.is_empty() || fits(component_name(framework, other), component))
            }
            _ => true,
        }
    }

    fn shows(&self, parameter: &Parameter) -> bool {
        match self.level {
            Some(level) => parameter.level <= level,
            None if self.all || !self.param.is_empty() || self.kind.is_some() => true,
            None => parameter.level <= USER_LEVEL || parameter.source != Source::Default,
        }
    }

    /// The parameters to show, in order, and how many more a higher level would.
    pub(super) fn select<'a>(&self, registry: &'a Registry) -> (Vec<&'a Parameter>, usize) {
        let is_asked = |parameter: &&Parameter| {
            self.covers(&parameter.framework, &parameter.component)
                && self.kind.as_ref().is_none_or(|kind| types::is_of_type(parameter, kind))
        };
        let all = registry.parameters().chain(registry.device_settings().map(|(_, set)| set));
        let (mut shown, hidden): (Vec<_>, Vec<_>) =
            all.filter(is_asked).partition(|parameter| self.shows(parameter));
        shown.sort_by_key(|parameter| (&parameter.framework, &parameter.component));
        (shown, hidden.len())
    }

    /// Refuses a `--param` that names nothing.
    pub(super) fn check(&self, registry: &Registry) -> Result<(), String> {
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
        let component =
            component_name(if framework == "all" { "btl" } else { framework }, component);
        among("such component as", component, within.map(|p| &*p.component).collect())
    }
}
