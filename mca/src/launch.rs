//! How the launcher's options reach the ranks. Unstable: for `ironrail run` alone.
//!
//! Options travel in numbered variables, apart from `IRONRAIL_MCA_*`, so that they keep their
//! order and their source, and so that a name with a colon survives a wrapping shell script.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

pub use crate::variables::Variables;
use crate::variables::{MCA, PREFIX, TUNE, numbered};
use crate::{Error, Settings, install_prefix};

/// Set by the launcher once it has checked the settings and shown their warnings, so that the
/// ranks need not repeat them.
pub const CHECKED: &str = "IRONRAIL_RUN_CHECKED";

/// Adds `--mca` and `--tune` options to `variables`, above any that an outer launcher left there.
pub fn hand_over(variables: &mut Variables, mca: &[(String, String)], tune: &[PathBuf]) {
    for (name, value) in mca {
        append(variables, MCA, format!("{name}={value}").into());
    }
    for file in tune.iter().flat_map(|option| files_of(option)) {
        // A rank may change its directory before it starts the library.
        let file = path::absolute(&file).unwrap_or(file);
        append(variables, TUNE, file.into());
    }
    if let Some(prefix) = install_prefix() {
        variables.entry(PREFIX.into()).or_insert(prefix.into());
    }
}

/// Open MPI takes a list with commas. A file that has one in its name comes first.
fn files_of(option: &Path) -> Vec<PathBuf> {
    match option.to_str().filter(|_| !option.exists()) {
        Some(list) => list.split(',').map(PathBuf::from).collect(),
        None => vec![option.into()],
    }
}

/// The settings that a process with these variables will have.
pub fn settings(variables: &Variables) -> Result<Settings, Error> {
    Settings::from_variables(variables)
}

/// The arguments of `-x` lines in parameter files, `NAME` or `NAME=VALUE`; later ones win.
pub fn exports(settings: &Settings) -> &[String] {
    &settings.exports
}

fn append(variables: &mut Variables, stem: &str, value: OsString) {
    let n = numbered(variables, stem).count();
    variables.insert(format!("{stem}{n}").into(), value);
}
