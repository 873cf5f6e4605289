//! The components and parameters, for people to read.

use std::io::{self, Write};

use ironrail_btl::{Properties, Transports};
use ironrail_mca::{Parameter, Registry, Source};

use super::options::Options;

pub(super) fn components(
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

pub(super) fn parameters(
    out: &mut impl Write,
    options: &Options,
    registry: &Registry,
) -> io::Result<()> {
    let (shown, hidden) = options.select(registry);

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
    if hidden > 0 {
        writeln!(out, "\n{hidden} more are of higher levels; --all shows them.")?;
    }
    Ok(())
}
