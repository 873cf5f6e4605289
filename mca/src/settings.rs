//! What users wrote, before anything gives it a type.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use crate::file::{self, Statement};
use crate::variables::{MCA, PREFIX, TUNE, Variables, numbered};
use crate::{Error, install_prefix, names};

/// Mistakes reported for one file; with more, it is hardly a parameter file at all.
const MISTAKES_SHOWN: usize = 20;

/// A line of a parameter file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}

/// Where a value came from. Each source outranks those listed before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The parameter's declaration.
    Default,
    /// `PREFIX/etc/ironrail-mca-params.conf`.
    SystemFile(Location),
    /// `~/.ironrail/mca-params.conf`.
    UserFile(Location),
    /// A file named by `--tune`.
    TuneFile(Location),
    /// An `IRONRAIL_MCA_<name>` variable.
    Environment,
    /// The launcher's `--mca`.
    CommandLine,
    /// The embedding program, through [`Settings::set`].
    Program,
    /// `PREFIX/etc/ironrail-mca-params-override.conf`.
    OverrideFile(Location),
}

impl Source {
    /// The file and line, if the source is a file.
    pub fn location(&self) -> Option<&Location> {
        match self {
            Self::SystemFile(at) | Self::UserFile(at) => Some(at),
            Self::TuneFile(at) | Self::OverrideFile(at) => Some(at),
            Self::Default | Self::Environment | Self::CommandLine | Self::Program => None,
        }
    }

    pub(crate) fn is_override(&self) -> bool {
        matches!(self, Self::OverrideFile(_))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Environment => f.write_str("environment"),
            Self::CommandLine => f.write_str("command line"),
            Self::Program => f.write_str("program"),
            Self::SystemFile(at) | Self::UserFile(at) => at.fmt(f),
            Self::TuneFile(at) | Self::OverrideFile(at) => at.fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    /// The name as the user spelt it, which may be an alias.
    pub(crate) written: String,
    pub(crate) text: String,
    pub(crate) source: Source,
}

/// For each name that was set, the text from its highest [`Source`].
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) entries: BTreeMap<String, Setting>,
    pub(crate) exports: Vec<String>,
    /// Lines that did not parse. They wait here to be reported together with bad values.
    pub(crate) mistakes: Vec<String>,
    /// The settings that the override file has replaced with another value.
    pub(crate) overridden: Vec<Setting>,
    home: Option<PathBuf>,
}

impl Settings {
    /// No settings. Reads neither files nor the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings from parameter files, the environment and the launcher.
    ///
    /// `IRONRAIL_PREFIX` takes the place of the installation's own folder when it is set. This fails only
    /// for a file that cannot be read; [`Registry::check`](crate::Registry::check) reports the
    /// mistakes inside one.
    pub fn from_environment() -> Result<Self, Error> {
        Self::from_variables(&env::vars_os().collect())
    }

    /// Sets a parameter, above every source but the override file.
    pub fn set(&mut self, name: &str, value: impl fmt::Display) -> &mut Self {
        self.insert(name, &value.to_string(), Source::Program);
        self
    }

    /// The text that is set for exactly this name, and its source.
    pub fn get(&self, name: &str) -> Option<(&str, &Source)> {
        let setting = self.entries.get(&names::canonical(name))?;
        Some((&setting.text, &setting.source))
    }

    pub(crate) fn from_variables(variables: &Variables) -> Result<Self, Error> {
        let folder = |name: &str| {
            let value = variables.get(OsStr::new(name))?;
            (!value.is_empty()).then(|| PathBuf::from(value))
        };
        let prefix = folder(PREFIX).or_else(install_prefix);
        let home = folder("HOME");
        let mut settings = Self { home: home.clone(), ..Self::default() };

        // From the lowest source to the highest, each replacing the ones before.
        let existing = |folder: &Option<PathBuf>, file| {
            Some(folder.as_ref()?.join(file)).filter(|path| path.exists())
        };
        if let Some(path) = existing(&prefix, "etc/ironrail-mca-params.conf") {
            settings.load(&path, Source::SystemFile)?;
        }
        if let Some(path) = existing(&home, ".ironrail/mca-params.conf") {
            settings.load(&path, Source::UserFile)?;
        }
        for path in numbered(variables, TUNE) {
            settings.load(Path::new(path), Source::TuneFile)?;
        }
        for (variable, value) in variables {
            if let Some(name) = variable.to_string_lossy().strip_prefix("IRONRAIL_MCA_") {
                settings.insert(name, &value.to_string_lossy(), Source::Environment);
            }
        }
        for pair in numbered(variables, MCA) {
            if let Some((name, value)) = pair.to_string_lossy().split_once('=') {
                settings.insert(name, value, Source::CommandLine);
            }
        }
        if let Some(path) = existing(&prefix, "etc/ironrail-mca-params-override.conf") {
            settings.load(&path, Source::OverrideFile)?;
        }
        Ok(settings)
    }

    fn load(&mut self, path: &Path, layer: fn(Location) -> Source) -> Result<(), Error> {
        let mut mistakes = 0;
        for (line, statement) in file::parse(&file::read(path)?) {
            let at = Location { path: path.to_owned(), line };
            match statement {
                Statement::Set { name, value } => self.insert(&name, &value, layer(at)),
                Statement::Export(variable) => self.exports.push(variable),
                Statement::Mistake(_) if mistakes == MISTAKES_SHOWN => {
                    self.mistakes.push(format!("{at}: too many mistakes; is it the right file?"));
                    break;
                }
                Statement::Mistake(what) => {
                    mistakes += 1;
                    self.mistakes.push(format!("{at}: {what}"));
                }
            }
        }
        Ok(())
    }

    fn insert(&mut self, written: &str, text: &str, source: Source) {
        let name = names::canonical(written);
        let locked = self.entries.get(&name).is_some_and(|old| old.source.is_override());
        let text = match (text.trim().strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
            _ => text.trim().to_owned(),
        };
        let (new, is_override) = (
            Setting { written: written.to_owned(), text, source: source.clone() },
            source.is_override(),
        );
        let loser = match locked && !is_override {
            true => Some(new),
            false => self.entries.insert(name.clone(), new).filter(|_| is_override && !locked),
        };
        self.overridden.extend(loser.filter(|loser| loser.text != self.entries[&name].text));
    }
}
