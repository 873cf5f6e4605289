//! The listing for programs: in the form of `ompi_info --parsable`, and as JSON.

use std::env::consts::{ARCH, OS};
use std::io::{self, Write};

use ironrail_mca::{Kind, Parameter, Registry, Source};
use serde_json::{Value, json};

use super::options::Options;
use super::types::open_mpi_type;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn build_facts() -> Vec<(&'static str, String)> {
    let prefix = ironrail_mca::install_prefix()
        .map_or("PREFIX".into(), |prefix| prefix.display().to_string());
    vec![
        ("standard", "MPI 5.0, standard ABI 1.0 (libmpi_abi.so.1)".into()),
        ("built for", format!("{ARCH} {OS}")),
        ("debug checks", if cfg!(debug_assertions) { "yes" } else { "no" }.into()),
        ("thread level", "MPI_THREAD_MULTIPLE".into()),
        (
            "loaded when needed",
            "libibverbs.so.1, librdmacm.so.1, libfabric.so.1, libpmix.so.2".into(),
        ),
        ("system file", format!("{prefix}/etc/ironrail-mca-params.conf")),
        ("user file", "~/.ironrail/mca-params.conf".into()),
        ("override file", format!("{prefix}/etc/ironrail-mca-params-override.conf")),
    ]
}

/// A field, quoted if it has a colon.
fn field(text: &str) -> String {
    let text = text.replace(['\n', '\r'], " ");
    if text.contains(':') { format!("\"{text}\"") } else { text }
}

fn source_name(source: &Source) -> String {
    match source {
        Source::OverrideFile(_) => "override".into(),
        _ if source.location().is_some() => "file".into(),
        _ => source.to_string(),
    }
}

pub(super) fn parsable(
    out: &mut impl Write,
    options: &Options,
    registry: &Registry,
) -> io::Result<()> {
    writeln!(out, "ompi:version:full:{VERSION}")?;
    for (name, value) in
        build_facts().into_iter().filter(|_| options.param.is_empty() && !options.version)
    {
        writeln!(out, "config:{}:{}", name.replace(' ', "_"), field(&value))?;
    }
    for framework in registry.frameworks() {
        for component in framework
            .components
            .iter()
            .filter(|component| options.covers(&framework.name, &component.name))
        {
            writeln!(
                out,
                "mca:{}:{}:version:\"component:{VERSION}\"",
                framework.name, component.name
            )?;
        }
    }
    for parameter in options.select(registry).0 {
        let Parameter { name, framework, component, source, .. } = parameter;
        let component = if component.is_empty() { "base" } else { component };
        let name = field(name);
        let mut line = |key: &str, value: &str| {
            writeln!(out, "mca:{framework}:{component}:param:{name}:{key}:{value}")
        };
        line("value", &field(&parameter.value))?;
        line(
            "source",
            &source.location().map_or_else(
                || source_name(source),
                |at| format!("{} ({at})", source_name(source)),
            ),
        )?;
        line(
            "status",
            if matches!(source, Source::OverrideFile(_)) { "read-only" } else { "writeable" },
        )?;
        line("level", &parameter.level.to_string())?;
        line("help", &field(&parameter.help))?;
        let flags = ["false", "true"].into_iter().filter(|_| parameter.kind == Kind::Flag);
        for (number, choice) in
            flags.chain(parameter.choices.iter().map(String::as_str)).enumerate()
        {
            line("enumerator", &format!("value:{number}:{choice}"))?;
        }
        line("deprecated", "no")?;
        line("type", open_mpi_type(parameter.kind))?;
        parameter
            .synonym()
            .iter()
            .try_for_each(|synonym| line("synonym", &format!("name:{}", field(synonym))))?;
    }
    Ok(())
}

pub(super) fn json(out: &mut impl Write, options: &Options, registry: &Registry) -> io::Result<()> {
    let components = registry.frameworks().flat_map(|framework| {
        let covered = framework.components.iter().filter(|component| options.covers(&framework.name, &component.name));
        covered.map(|component| json!({"framework": framework.name, "name": component.name, "description": component.description}))
    });
    let describe = |parameter: &Parameter| {
        let at = parameter.source.location();
        json!({
            "name": parameter.name, "framework": parameter.framework, "component": parameter.component,
            "type": parameter.kind.to_string(), "value": parameter.value, "default": parameter.default,
            "source": source_name(&parameter.source), "file": at.map(|at| at.path.to_string_lossy()), "line": at.map(|at| at.line),
            "level": parameter.level, "help": parameter.help, "choices": parameter.choices,
            "per_device": parameter.per_device, "synonym": parameter.synonym(),
        })
    };
    let parameters: Value = options.select(registry).0.into_iter().map(describe).collect();
    let config: serde_json::Map<_, _> = build_facts()
        .into_iter()
        .map(|(name, value)| (name.replace(' ', "_"), value.into()))
        .collect();
    let all = json!({"version": VERSION, "config": config, "components": Value::from_iter(components), "parameters": parameters});
    writeln!(out, "{all:#}")
}
