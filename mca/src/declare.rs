//! Declaring a parameter, which also resolves it.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::{Kind, Parameter, Registry, Source, value};

/// Declares the parameters of one component or framework. Made by [`Registry::scope`].
#[derive(Debug)]
pub struct Scope<'r> {
    registry: &'r mut Registry,
    framework: String,
    component: String,
}

impl Registry {
    /// The place to declare a component's parameters, or with `""` the whole framework's.
    pub fn scope(&mut self, framework: &str, component: &str) -> Scope<'_> {
        Scope { registry: self, framework: framework.into(), component: component.into() }
    }
}

impl Scope<'_> {
    /// A number of bytes or items: decimal or hexadecimal, with an optional `k`, `m` or `g`.
    pub fn size(&mut self, name: &str, default: usize) -> Declaration<'_, usize> {
        self.declare(name, Kind::Size, default, default.to_string(), number(0..=usize::MAX))
    }

    /// A signed number, spelt like a size.
    pub fn int(&mut self, name: &str, default: i64) -> Declaration<'_, i64> {
        self.declare(name, Kind::Int, default, default.to_string(), number(i64::MIN..=i64::MAX))
    }

    /// A boolean: `1`, `true`, `yes`, `on`, `enabled` or their opposites, in any case.
    pub fn flag(&mut self, name: &str, default: bool) -> Declaration<'_, bool> {
        let parse = |text: &str| {
            let flag = value::boolean(text).ok_or("expected true or false (or 1, 0, yes, no)")?;
            Ok((flag, flag.to_string()))
        };
        self.declare(name, Kind::Flag, default, default.to_string(), Box::new(parse))
    }

    /// Any text.
    pub fn text(&mut self, name: &str, default: &str) -> Declaration<'_, String> {
        self.parsed(name, default, |text| Ok(text.to_owned()))
    }

    /// Words separated by commas or blanks.
    pub fn list(&mut self, name: &str, default: &str) -> Declaration<'_, Vec<String>> {
        self.parsed(name, default, |text| Ok(value::list(text))).kind(Kind::List)
    }

    /// One of a few words, in any case. `true` and `false` stand for every boolean spelling.
    ///
    /// # Panics
    /// If `default` is not among the choices.
    pub fn choice<'a, T: Copy + PartialEq + 'a>(
        &'a mut self,
        name: &str,
        default: T,
        choices: &[(&str, T)],
    ) -> Declaration<'a, T> {
        let (words, values): (Vec<String>, Vec<T>) =
            choices.iter().map(|&(word, value)| (word.to_owned(), value)).unzip();
        let index = values.iter().position(|value| *value == default);
        let shown = words[index.expect("the default is one of the choices")].clone();
        let listed = words.clone();
        let parse = move |text: &str| {
            let find = |text: &str| words.iter().position(|word| word.eq_ignore_ascii_case(text));
            find(text)
                .or_else(|| find(&value::boolean(text)?.to_string()))
                .map(|index| (values[index], words[index].clone()))
                .ok_or_else(|| format!("expected one of {}", words.join(", ")))
        };
        let mut declaration = self.declare(name, Kind::Choice, default, shown, Box::new(parse));
        declaration.parameter.choices = listed;
        declaration
    }

    /// Text with a syntax of its own. The error from `parse` should say what is allowed.
    ///
    /// # Panics
    /// If `parse` refuses `default`.
    pub fn parsed<'a, T>(
        &'a mut self,
        name: &str,
        default: &str,
        parse: impl Fn(&str) -> Result<T, String> + 'a,
    ) -> Declaration<'a, T> {
        let value = parse(default).expect("the default is valid");
        let parse = move |text: &str| Ok((parse(text)?, text.to_owned()));
        self.declare(name, Kind::Text, value, default.into(), Box::new(parse))
    }

    /// Records an error against the value of a parameter declared in this scope, for a rule
    /// that spans several parameters.
    pub fn reject(&mut self, name: &str, why: &str) {
        self.registry.complain(&join(&[&self.framework, &self.component, name]), None, why);
    }

    fn declare<'a, T>(
        &'a mut self,
        name: &str,
        kind: Kind,
        default: T,
        shown: String,
        parse: Parser<'a, T>,
    ) -> Declaration<'a, T> {
        let parameter = Parameter {
            name: join(&[&self.framework, &self.component, name]),
            framework: self.framework.clone(),
            component: self.component.clone(),
            kind,
            default: shown.clone(),
            value: shown,
            source: Source::Default,
            level: 9,
            help: String::new(),
            choices: Vec::new(),
            per_device: false,
            set_as: None,
        };
        let general = join(&[&self.framework, name]);
        Declaration { registry: self.registry, parameter, general, inherit: false, default, parse }
    }
}

fn join(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}

/// Gives a value with its normal spelling, or says what is allowed.
type Parser<'a, T> = Box<dyn Fn(&str) -> Result<(T, String), String> + 'a>;

fn number<T>(range: RangeInclusive<T>) -> Parser<'static, T>
where
    T: TryFrom<i128> + PartialOrd + Display + 'static,
{
    Box::new(move |text| {
        let number =
            value::integer(text).ok_or("expected a whole number, such as 4096, 4k or 0x1000")?;
        match T::try_from(number) {
            Ok(value) if range.contains(&value) => Ok((value, number.to_string())),
            _ => Err(format!("expected a number from {} to {}", range.start(), range.end())),
        }
    })
}

/// A parameter being declared. One of the `get` methods completes it.
#[must_use = "a parameter is declared only by one of the `get` methods"]
pub struct Declaration<'a, T> {
    registry: &'a mut Registry,
    parameter: Parameter,
    /// The name without its component.
    general: String,
    inherit: bool,
    default: T,
    parse: Parser<'a, T>,
}

impl Declaration<'_, usize> {
    /// Allows only these values.
    pub fn range(self, range: RangeInclusive<usize>) -> Self {
        Self { parse: number(range), ..self }
    }
}

impl Declaration<'_, i64> {
    /// Allows only these values.
    pub fn range(self, range: RangeInclusive<i64>) -> Self {
        Self { parse: number(range), ..self }
    }
}

impl<T> Declaration<'_, T> {
    /// Says who it is for: 1 to 3 users, 4 to 6 tuners, 7 to 9 (the default) developers.
    pub fn level(mut self, level: u8) -> Self {
        self.parameter.level = level;
        self
    }

    /// Says what it does.
    pub fn help(mut self, help: &str) -> Self {
        self.parameter.help = help.into();
        self
    }

    /// Lets the framework-wide name (`btl_eager_limit`) apply when this one
    /// (`btl_sm_eager_limit`) is unset, or when only the former is in the override file.
    pub fn inherit(mut self) -> Self {
        self.inherit = !self.parameter.component.is_empty();
        self
    }

    /// Lets the name take the suffixes `_<device>` and `_<device>:<port>`.
    pub fn per_device(mut self) -> Self {
        self.parameter.per_device = true;
        self
    }

    pub(crate) fn kind(mut self, kind: Kind) -> Self {
        self.parameter.kind = kind;
        self
    }

    /// The value.
    pub fn get(mut self) -> T {
        self.resolve().map_or(self.default, |found| found.value)
    }

    /// The value, if the user set one.
    pub fn get_set(mut self) -> Option<T> {
        self.resolve().map(|found| found.value)
    }

    /// The value for each device and port. Implies [`per_device`](Self::per_device).
    pub fn get_each(mut self) -> PerDevice<T> {
        self.parameter.per_device = true;
        let all = self.resolve();
        let stem = format!("{}_", self.parameter.name);
        let names = self.registry.settings.entries.keys();
        let names: Vec<String> = names.filter(|name| name.starts_with(&stem)).cloned().collect();
        let mut suffixed = Vec::new();
        for name in names {
            let Some(found) = self.read(&name, true) else { continue };
            let device = name[stem.len()..].to_owned();
            let parameter = Parameter {
                name: name.clone(),
                value: found.shown.clone(),
                source: found.source.clone(),
                per_device: false,
                set_as: Some(name),
                ..self.parameter.clone()
            };
            self.registry.for_devices.push((device.clone(), parameter));
            suffixed.push((device, found));
        }
        PerDevice { default: self.default, all, suffixed }
    }

    fn resolve(&mut self) -> Option<Found<T>> {
        let mut general = None;
        if self.inherit {
            general = self.read(&self.general.clone(), false);
            let framework = &self.parameter.framework;
            let parameter = Parameter {
                name: self.general.clone(),
                component: String::new(),
                default: String::new(),
                value: String::new(),
                help: format!(
                    "Sets {framework}_<component>{} for every component",
                    &self.general[framework.len()..]
                ),
                per_device: false,
                ..self.parameter.clone()
            };
            self.record(parameter, general.as_ref());
        }
        let specific = self.read(&self.parameter.name.clone(), false);
        let found = most_specific([specific, general].into_iter().flatten(), |found| found);
        self.record(self.parameter.clone(), found.as_ref());
        found
    }

    fn record(&mut self, mut parameter: Parameter, found: Option<&Found<T>>) {
        if let Some(found) = found {
            parameter.value = found.shown.clone();
            parameter.source = found.source.clone();
            parameter.set_as = Some(found.name.clone());
        }
        self.registry.record(parameter);
    }

    fn read(&mut self, name: &str, suffixed: bool) -> Option<Found<T>> {
        let setting = self.registry.settings.entries.get(name)?;
        match (self.parse)(&setting.text) {
            Ok((value, shown)) => {
                Some(Found { value, shown, name: name.into(), source: setting.source.clone() })
            }
            Err(why) => {
                let suffix_of = suffixed.then_some(self.parameter.name.as_str());
                self.registry.complain(name, suffix_of, &why);
                None
            }
        }
    }
}

/// A setting that parsed.
#[derive(Clone, Debug)]
struct Found<T> {
    value: T,
    shown: String,
    name: String,
    source: Source,
}

/// Of candidates in order of falling specificity, the first from the override file, or else the
/// first.
fn most_specific<C, T>(
    candidates: impl Iterator<Item = C>,
    found: impl Fn(&C) -> &Found<T>,
) -> Option<C> {
    candidates.min_by_key(|candidate| !found(candidate).source.is_override())
}

/// A parameter's values for each device and port. Made by [`Declaration::get_each`].
#[derive(Clone, Debug)]
pub struct PerDevice<T> {
    default: T,
    all: Option<Found<T>>,
    suffixed: Vec<(String, Found<T>)>,
}

impl<T: Clone> PerDevice<T> {
    /// The value for a port of a device.
    pub fn get(&self, device: &str, port: impl Display) -> T {
        self.get_set(device, port).unwrap_or_else(|| self.default.clone())
    }

    /// The value for a port of a device, if the user set one that applies to it.
    pub fn get_set(&self, device: &str, port: impl Display) -> Option<T> {
        let with = |suffix: &str| {
            self.suffixed.iter().find(|(known, _)| known == suffix).map(|(_, found)| found)
        };
        let candidates = [with(&format!("{device}:{port}")), with(device), self.all.as_ref()];
        most_specific(candidates.into_iter().flatten(), |found| found)
            .map(|found| found.value.clone())
    }

    /// Every value that the user set, for whatever device.
    pub fn set_values(&self) -> impl Iterator<Item = &T> {
        let suffixed = self.suffixed.iter().map(|(_, found)| found);
        self.all.iter().chain(suffixed).map(|found| &found.value)
    }
}
