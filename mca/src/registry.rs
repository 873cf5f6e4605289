//! The record of what was declared, and of what is wrong with the settings.

use std::fmt;

use crate::error::excerpt;
use crate::names::is_typo;
use crate::settings::Setting;
use crate::{Error, Filter, Settings, Source, names, value};

/// Unknown names that get a line, and a search for the nearest real name, of their own.
const UNKNOWN_SHOWN: usize = 50;

/// The type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A number of bytes or items.
    Size,
    /// A signed number.
    Int,
    /// A boolean.
    Flag,
    /// Text, free or with a syntax of its own.
    Text,
    /// Words separated by commas or blanks.
    List,
    /// One of [`Parameter::choices`].
    Choice,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Size => "size",
            Self::Int => "int",
            Self::Flag => "bool",
            Self::Text => "string",
            Self::List => "list",
            Self::Choice => "choice",
        })
    }
}

/// A declared parameter, with the value that it was given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The full name, such as `btl_sm_eager_limit`.
    pub name: String,
    /// Its framework.
    pub framework: String,
    /// Its component; empty if it belongs to the whole framework.
    pub component: String,
    /// Its type.
    pub kind: Kind,
    /// The default. Empty for a name that components inherit, since each has its own.
    pub default: String,
    /// The value in force.
    pub value: String,
    /// Where that value came from.
    pub source: Source,
    /// 1 to 9: for users, tuners and developers, each as basic, detail and all.
    pub level: u8,
    /// What it does.
    pub help: String,
    /// The allowed values of a [`Kind::Choice`].
    pub choices: Vec<String>,
    /// Whether `<name>_<device>` and `<name>_<device>:<port>` exist too.
    pub per_device: bool,
    /// The name under which the value was set.
    pub(crate) set_as: Option<String>,
}

impl Parameter {
    /// Its other name, which Open MPI used.
    pub fn synonym(&self) -> Option<String> {
        let alias = names::alias(&self.framework, &self.component)?;
        Some(self.name.replacen(&self.component, alias, 1))
    }

    /// Whether the user set this very name, and not only the framework's that it inherits.
    pub fn is_set_by_name(&self) -> bool {
        self.set_as.as_deref() == Some(&self.name)
    }
}

/// A framework, as given to [`Registry::components`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Framework {
    /// Its name, such as `btl`.
    pub name: String,
    /// All its components, whether or not they are selected.
    pub components: Vec<Component>,
    filter: Filter,
}

/// A component's priority, or why it takes no part in the selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PriorityStatus {
    /// The framework's parameter leaves it out.
    LeftOut,
    /// Its priority is below 0.
    RuledOut,
    /// It may be chosen.
    Priority(i64),
}

/// A component of a [`Framework`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Component {
    /// Its name, such as `sm`.
    pub name: String,
    /// What it is, in one line.
    pub description: String,
}

#[derive(Debug)]
struct Problem {
    message: String,
    /// The setting's name and the parameter's, when the first was taken for the second with a
    /// device suffix. A later declaration may turn out to fit the setting better.
    guess: Option<(String, String)>,
}

/// Gives types to [`Settings`] as parameters are declared.
///
/// Declaring never fails: a bad value yields the default and is remembered. Call
/// [`check`](Self::check) once everything is declared, and before acting on any value.
#[derive(Debug)]
pub struct Registry {
    pub(crate) settings: Settings,
    parameters: Vec<Parameter>,
    /// Settings that were taken for a parameter with a suffix, each after that suffix.
    pub(crate) for_devices: Vec<(String, Parameter)>,
    frameworks: Vec<Framework>,
    problems: Vec<Problem>,
    strict: bool,
}

impl Registry {
    /// A registry in which only `mca_base_strict` is declared.
    pub fn new(settings: Settings) -> Self {
        let (parameters, for_devices, frameworks, problems) = Default::default();
        let mut registry =
            Self { settings, parameters, for_devices, frameworks, problems, strict: false };
        registry.strict = registry
            .scope("mca", "base")
            .flag("strict", false)
            .level(2)
            .help("Make a misspelt parameter name an error instead of a warning")
            .get();
        registry
    }

    /// Declares a framework's components, as names and descriptions, and the parameter that
    /// selects among them.
    pub fn components(&mut self, framework: &str, components: &[(&str, &str)]) -> Filter {
        let known: Vec<&str> = components.iter().map(|(name, _)| *name).collect();
        for (place, name) in known.iter().enumerate() {
            let is_word = !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
            if !is_word || known[..place].contains(name) {
                let message = format!(
                    "a {framework} component cannot be called `{name}`; use lower-case letters and digits that no other has"
                );
                self.problems.push(Problem { message, guess: None });
            }
        }
        let filter = self
            .scope(framework, "")
            .parsed("", "", |text| Filter::parse(framework, &known, text))
            .kind(Kind::List)
            .level(2)
            .help(&format!(
                "Components to use (a,b) or to leave out (^a,b), of {}; empty for all",
                known.join(", ")
            ))
            .get();
        self.frameworks.retain(|known| known.name != framework);
        self.frameworks.push(Framework {
            name: framework.into(),
            filter: filter.clone(),
            components: components
                .iter()
                .map(|&(name, text)| Component { name: name.into(), description: text.into() })
                .collect(),
        });
        filter
    }

    /// Declares a framework whose components compete by priority, each given with its name, its
    /// description and its default priority. Returns those that the user has left, the first choice
    /// first; on a tie, in the given order.
    pub fn select<T>(&mut self, framework: &str, components: Vec<(&str, &str, i64, T)>) -> Vec<T> {
        let listing: Vec<_> =
            components.iter().map(|component| (component.0, component.1)).collect();
        let filter = self.components(framework, &listing);
        let mut usable = Vec::new();
        for (name, _, default, component) in components {
            let priority = self.priority(framework, name, default).filter(|_| filter.allows(name));
            usable.extend(priority.map(|priority| (priority, component)));
        }
        usable.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));
        usable.into_iter().map(|(_, component)| component).collect()
    }

    /// Declares a component's priority. `None` means that the user set it below 0, which rules the
    /// component out.
    pub fn priority(&mut self, framework: &str, component: &str, default: i64) -> Option<i64> {
        let help = "This component's priority: the usable one with the highest is chosen, and one below 0 never is";
        let mut scope = self.scope(framework, component);
        Some(scope.int("priority", default).level(8).help(help).get()).filter(|&value| value >= 0)
    }

    /// Those of a framework's components that have a priority, the first choice first.
    pub fn ranking(&self, framework: &str) -> Vec<(&str, PriorityStatus)> {
        let mut ranking = Vec::new();
        for known in self.frameworks().filter(|known| known.name == framework) {
            for Component { name, .. } in &known.components {
                let parameter = self.owner(&format!("{framework}_{name}_priority"));
                ranking.extend(parameter.and_then(|parameter| parameter.value.parse().ok()).map(
                    |priority| match priority {
                        _ if !known.filter.allows(name) => (name.as_str(), PriorityStatus::LeftOut),
                        ..0 => (name.as_str(), PriorityStatus::RuledOut),
                        _ => (name.as_str(), PriorityStatus::Priority(priority)),
                    },
                ));
            }
        }
        ranking.sort_by_key(|&(_, standing)| std::cmp::Reverse(standing));
        ranking
    }

    /// The declared parameters, in order of declaration.
    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter()
    }

    /// What the user set for one device or port, each after its suffix, such as `mlx4_0:1`.
    pub fn device_settings(&self) -> impl Iterator<Item = (&str, &Parameter)> {
        let all = self.for_devices.iter().map(|(device, set)| (device.as_str(), set));
        // A longer name that was declared later may be the one that was meant.
        all.filter(|(device, set)| {
            self.owner(&set.name)
                .is_some_and(|owner| owner.name.len() + 1 + device.len() == set.name.len())
        })
    }

    /// The declared frameworks, in order of declaration.
    pub fn frameworks(&self) -> impl Iterator<Item = &Framework> {
        self.frameworks.iter()
    }

    /// Reports every bad line and value, and under `mca_base_strict` every unknown name.
    pub fn check(&self) -> Result<(), Error> {
        let mut lines = self.settings.mistakes.clone();
        for Problem { message, guess } in &self.problems {
            let stands = guess.as_ref().is_none_or(|(name, parameter)| {
                self.owner(name).is_some_and(|owner| owner.name == *parameter)
            });
            if stands && !lines.contains(message) {
                lines.push(message.clone());
            }
        }
        if self.strict {
            lines.extend(self.misspellings());
        }
        if lines.is_empty() { Ok(()) } else { Err(Error::Invalid(lines)) }
    }

    /// Lines about settings that have no effect, because nothing declared their names.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = if self.strict { Vec::new() } else { self.misspellings() };
        let foreign: Vec<String> = self
            .undeclared(true)
            .take(UNKNOWN_SHOWN)
            .map(|(_, setting)| format!("{} ({})", excerpt(&setting.written), setting.source))
            .collect();
        if !foreign.is_empty() {
            let list = foreign.join(", ");
            lines.push(format!(
                "ignoring settings for parts of Open MPI that Ironrail lacks: {list}"
            ));
        }
        lines.extend(self.defeated());
        lines
    }

    /// A line for each of the user's settings that the override file has beaten, by its own name or a wider one.
    fn defeated(&self) -> impl Iterator<Item = String> {
        let Settings { entries, overridden, .. } = &self.settings;
        let by_name = overridden.iter().filter_map(|lost| {
            let winner = entries.get(&names::canonical(&lost.written))?;
            Some((lost, (&winner.source, &winner.text)))
        });
        let by_wider = entries
            .iter()
            .filter(|(_, setting)| !setting.source.is_override())
            .filter_map(|(name, lost)| {
                let winner = self.owner(name).filter(|winner| winner.source.is_override())?;
                Some((lost, (&winner.source, &winner.value)))
            });
        let users = by_name
            .chain(by_wider)
            .filter(|(lost, _)| !matches!(lost.source, Source::SystemFile(_)));
        users.map(|(lost, (winner, value))| {
            format!(
                "{}: {} has no effect, since {winner} overrides it with {}",
                lost.source,
                excerpt(&lost.written),
                excerpt(value)
            )
        })
    }

    /// Whether some setting looks as if it were for a component that the program brings itself, and not
    /// like a typing error. Only the program can then judge the settings.
    pub fn may_need_outside_components(&self) -> bool {
        self.frameworks().filter(|framework| matches!(&*framework.name, "btl" | "pml" | "coll" | "osc" | "io")).any(|Framework { name, components, .. }| {
            let is_new = |word: &str| {
                let word = names::component(name, word);
                !components.iter().any(|known| is_typo(word, &known.name)) && !names::is_foreign(&format!("{name}_{word}"), |_, component| component.is_empty())
            };
            let listed = self.settings.get(name).map(|(text, _)| value::list(text)).unwrap_or_default();
            listed.iter().any(|word| word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && is_new(word))
                || self.undeclared(false).take(UNKNOWN_SHOWN).any(|(setting, _)| {
                    matches!(setting.splitn(3, '_').collect::<Vec<_>>()[..], [framework, word, _] if framework == name && is_new(word))
                        && !self.parameters().any(|real| is_typo(setting, &real.name))
                })
        })
    }

    fn misspellings(&self) -> Vec<String> {
        let mut unknown = self.undeclared(false);
        let describe = |(name, setting): (&String, &Setting)| {
            let advice = match names::nearest(name, self.parameters().map(|p| p.name.as_str())) {
                Some(real) => format!("did you mean {real}?"),
                None => "`ironrail info` lists them".into(),
            };
            format!(
                "{}: there is no parameter {}; {advice}",
                setting.source,
                excerpt(&setting.written)
            )
        };
        let mut lines: Vec<String> = unknown.by_ref().take(UNKNOWN_SHOWN).map(describe).collect();
        match unknown.count() {
            0 => {}
            more => lines.push(format!("{more} more settings name no parameter")),
        }
        lines.extend(self.frameworks().filter_map(|framework| self.misspelt_exclusion(framework)));
        lines
    }

    /// Leaving out an unknown component is harmless, unless a known one was meant.
    fn misspelt_exclusion(
        &self,
        Framework { name, components, filter }: &Framework,
    ) -> Option<String> {
        let (_, source) = self.settings.get(name)?;
        let mut unknown = filter.excluded().iter().filter(|&word| {
            components.iter().all(|known| known.name != *word)
                && !names::is_foreign(&format!("{name}_{word}"), |_, component| {
                    component.is_empty()
                })
        });
        unknown.find_map(|word| {
            let meant = &components.iter().find(|known| is_typo(word, &known.name))?.name;
            Some(format!(
                "{source}: there is no {name} component {word} to leave out; did you mean {meant}?"
            ))
        })
    }

    fn undeclared(&self, foreign: bool) -> impl Iterator<Item = (&String, &Setting)> {
        let have = |framework: &str, component: &str| {
            self.parameters().any(|p| {
                p.framework == framework && (component.is_empty() || p.component == component)
            })
        };
        self.settings.entries.iter().filter(move |(name, _)| {
            self.owner(name).is_none() && names::is_foreign(name, have) == foreign
        })
    }

    /// The parameter that a setting of this name is for.
    fn owner(&self, name: &str) -> Option<&Parameter> {
        let fits = |p: &&Parameter| match name.strip_prefix(&p.name) {
            Some(suffix) => suffix.is_empty() || (p.per_device && suffix.starts_with('_')),
            None => false,
        };
        self.parameters().filter(fits).max_by_key(|p| p.name.len())
    }

    /// The first declaration of a name is the one that is listed.
    pub(crate) fn record(&mut self, parameter: Parameter) {
        if self.parameters().all(|known| known.name != parameter.name) {
            self.parameters.push(parameter);
        }
    }

    /// Records a complaint about the value in force for `name`. `suffix_of` is the parameter, if
    /// `name` was taken for one of its per-device forms.
    pub(crate) fn complain(&mut self, name: &str, suffix_of: Option<&str>, why: &str) {
        let declared = self.parameters().find(|p| p.name == name);
        let set_as = declared.and_then(|p| p.set_as.as_deref()).unwrap_or(name);
        let message = match (self.settings.entries.get(set_as), declared) {
            (Some(Setting { written, text, source }), _) => {
                format!("{source}: {} = \"{}\": {why}", excerpt(written), excerpt(text))
            }
            (None, Some(parameter)) => format!("default: {name} = \"{}\": {why}", parameter.value),
            (None, None) => format!("{name}: {why}"),
        };
        let guess = suffix_of.map(|parameter| (name.to_owned(), parameter.to_owned()));
        self.problems.push(Problem { message, guess });
    }
}
