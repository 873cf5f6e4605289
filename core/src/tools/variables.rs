//! Parameters and counters, as the tool interface shows them.

use ironrail_mca::{Kind, Parameter, Registry, Settings, parse_size};
use ironrail_pml::Protocol;

use crate::{Config, Error, Result, Runtime};

const PROTOCOLS: [Protocol; 5] =
    [Protocol::Eager, Protocol::Rendezvous, Protocol::Copy, Protocol::Get, Protocol::Put];

/// How many counters there are: two for each protocol, and the unaligned transfers.
pub const COUNTERS: usize = 2 * PROTOCOLS.len() + 1;

/// A counter's name and description.
pub fn describe_counter(index: usize) -> (String, String) {
    let Some(protocol) = PROTOCOLS.get(index / 2) else {
        let help = "Puts and gets into this rank that did not begin on the rail's alignment";
        return ("pml_unaligned".into(), help.into());
    };
    let (unit, title) = [("messages", "Messages"), ("bytes", "Bytes")][index % 2];
    let verb = if matches!(protocol, Protocol::Get | Protocol::Put) { "received" } else { "sent" };
    let help = format!("{title} that this rank {verb} by the {protocol} protocol, on all rails");
    (format!("pml_{protocol}_{unit}"), help)
}

impl Runtime {
    /// Every counter, summed over peers and rails.
    pub fn counters(&self) -> [u64; COUNTERS] {
        let mut totals = [0; COUNTERS];
        for rail in self.shared.with_addresses(|engine| engine.worker.pml.report()) {
            for (index, protocol) in PROTOCOLS.into_iter().enumerate() {
                totals[2 * index] += rail.counters[protocol].messages;
                totals[2 * index + 1] += rail.counters[protocol].bytes;
            }
            totals[COUNTERS - 1] += rail.counters.unaligned();
        }
        totals
    }
}

/// The type in which a tool reads and writes a parameter.
#[derive(Clone, Debug)]
pub enum VariableType {
    /// A 64-bit number.
    Number,
    /// An index into these words.
    Choice(Vec<String>),
    /// A string.
    Text,
}

/// A parameter's value as a number, if it is one.
pub fn number_of(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| parse_size(text)?.try_into().ok())
}

/// Every parameter, under settings that a tool may still change.
pub struct ControlVariables {
    /// What the runtime is to start with.
    pub settings: Settings,
    /// In a fixed order.
    pub parameters: Vec<(Parameter, VariableType)>,
}

impl ControlVariables {
    /// Fails if a setting is not valid.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut registry = Registry::new(settings.clone());
        Config::resolve(&mut registry);
        registry.check().map_err(Error::other)?;
        // A name that components inherit has no value until it is set, which only text can say.
        let form = |parameter: &Parameter| match parameter.kind {
            _ if parameter.default.is_empty() => VariableType::Text,
            Kind::Int | Kind::Size
                if number_of(&parameter.default).and(number_of(&parameter.value)).is_some() =>
            {
                VariableType::Number
            }
            Kind::Flag => VariableType::Choice(vec!["false".into(), "true".into()]),
            Kind::Choice => VariableType::Choice(parameter.choices.clone()),
            _ => VariableType::Text,
        };
        let parameters = registry.parameters().map(|found| (found.clone(), form(found))).collect();
        Ok(Self { settings, parameters })
    }

    /// Whether a new value could have any effect: the launcher has read its own, and the override file
    /// has the last word.
    pub fn is_writable(&self, index: usize) -> bool {
        let parameter = &self.parameters[index].0;
        parameter.framework != "plm"
            && !matches!(parameter.source, ironrail_mca::Source::OverrideFile(_))
    }

    /// Sets a parameter, and those that inherit from it. A bad value changes nothing. Returns
    /// false unless it [is writable](Self::is_writable).
    pub fn set(&mut self, index: usize, value: &str) -> Result<bool> {
        let (mut settings, name) = (self.settings.clone(), self.parameters[index].0.name.clone());
        if !self.is_writable(index) {
            return Ok(false);
        }
        settings.set(&name, value);
        let new = Self::new(settings)?;
        for (old, _) in &mut self.parameters {
            if let Some((now, _)) = new.parameters.iter().find(|(now, _)| now.name == old.name) {
                old.clone_from(now);
            }
        }
        self.settings = new.settings;
        Ok(true)
    }
}
