//! What a job would use, found by opening the transports and asking the layers themselves.

use std::error::Error;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use ironrail_btl::{Rail, Spread, Transports};
use ironrail_core::Config;
use ironrail_mca::{PriorityStatus, Registry};
use ironrail_pml::Selection;
use ironrail_rte::Rank;

/// Each framework that chooses by priority, and what its choice is made for.
const CHOICES: [(&str, &str); 5] = [
    ("rte", "the first that the launcher offers"),
    ("pml", "the first; cm only with its hardware, or if forced"),
    ("coll", "for each call, the first that takes it"),
    ("osc", "for each window, the first that reaches its ranks; sm also serves rdma within a node"),
    ("io", "for each file, the first that accepts its name"),
];

fn components(out: &mut impl Write, registry: &Registry) -> io::Result<()> {
    writeln!(out, "\nComponents, by priority")?;
    for (framework, rule) in CHOICES {
        let describe = |(name, standing)| match standing {
            PriorityStatus::Priority(priority) => format!("{name} ({priority})"),
            PriorityStatus::RuledOut => format!("not {name} (its priority is below 0)"),
            _ => format!("not {name} (left out by the {framework} parameter)"),
        };
        let ranking: Vec<_> = registry.ranking(framework).into_iter().map(describe).collect();
        writeln!(out, "  {framework:<5} {}: {rule}", ranking.join(", "))?;
    }
    Ok(())
}

fn route(
    out: &mut impl Write,
    whom: &str,
    transports: &mut Transports,
    rails: Vec<Rail>,
) -> io::Result<()> {
    writeln!(out, "\nTo {whom}")?;
    let chosen: Vec<_> = rails.iter().map(|&rail| transports.properties(rail).clone()).collect();
    for rail in &chosen {
        writeln!(
            out,
            "  rail {}: exclusivity {}, latency {} us, bandwidth {} Mb/s",
            rail.label(),
            rail.exclusivity,
            rail.latency,
            rail.bandwidth
        )?;
    }
    let highest = chosen.iter().map(|rail| rail.exclusivity).max();
    for (index, module) in transports.modules().enumerate().filter(|(_, module)| {
        module.component != "self" && chosen.iter().all(|rail| rail.label() != module.label())
    }) {
        match Some(module.exclusivity) < highest {
            true => writeln!(
                out,
                "  not {}: its exclusivity is only {}",
                module.label(),
                module.exclusivity
            )?,
            false => {
                let why = transports.why_left_out(index).unwrap_or("it does not reach such a rank");
                writeln!(out, "  not {}: {why}", module.label())?
            }
        }
    }
    for (name, why) in transports.passed_over() {
        writeln!(out, "  not {name}: {why}")?;
    }
    if rails.is_empty() {
        return writeln!(out, "  No transport is left, so such a job would fail.");
    }
    if rails.len() > 1 {
        writeln!(out, "  Short messages take the quickest rail, and long ones all.")?;
    }
    ranges(out, ironrail_pml::protocols(rails, transports))
}

fn ranges(out: &mut impl Write, all: Vec<(RangeInclusive<usize>, &str)>) -> io::Result<()> {
    for (lens, protocol) in all {
        let lens = match (lens.start(), lens.end()) {
            (first, &usize::MAX) => format!("{first} bytes and more"),
            (first, last) => format!("{first} to {last} bytes"),
        };
        writeln!(out, "  {lens:>26}: {protocol}")?;
    }
    Ok(())
}

fn fabric(out: &mut impl Write, selection: &Selection) -> io::Result<()> {
    writeln!(out, "\nTo any rank, by pml {}", selection.name())?;
    let description = selection.description();
    description.facts.iter().try_for_each(|fact| writeln!(out, "  {fact}"))?;
    ranges(out, description.protocols.clone())?;
    writeln!(
        out,
        "  Of the btl_* settings only btl_eager_limit acts on messages. The others, such as\n  \
         btl_rndv_eager_limit, btl_max_send_size and btl_<component>_eager_limit, have no effect\n  \
         on them: the transports carry only one-sided operations."
    )
}

pub(super) fn write(
    out: &mut impl Write,
    registry: &Registry,
    config: &Config,
) -> Result<(), Box<dyn Error>> {
    components(out, registry)?;
    // The size affects only how many of the tag's bits name a source. On one host, every provider and
    // domain can start.
    let selection = Selection::new(&config.pml, Rank(0), 2, Spread::OneHost)?;
    for (name, why) in selection.passed_over() {
        writeln!(out, "  not pml {name}: {why}")?;
    }
    selection.notes(registry).iter().try_for_each(|note| writeln!(out, "  Note: {note}"))?;
    if selection.description().address.is_some() {
        return Ok(fabric(out, &selection)?);
    }
    let locality = config.btl.locality();
    let open =
        |rank| Transports::open_for(&config.btl, Rank(rank), Spread::between(&locality, &locality));
    let (mut first, second) = (open(0)?, open(1)?);
    let rails = first.connect(Rank(1), &second.address()).unwrap_or_default();
    route(out, "a rank on this host", &mut first, rails)?;
    drop((first, second));

    let mut transports = Transports::open(&config.btl, Rank(0))?;
    let rails = transports.rails_to_identical_host();
    Ok(route(out, "a rank on another host like this one", &mut transports, rails)?)
}
