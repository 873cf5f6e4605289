//! The environment variables that carry settings from the launcher to the ranks.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// A process's environment variables.
pub type Variables = BTreeMap<OsString, OsString>;

pub(crate) const PREFIX: &str = "IRONRAIL_PREFIX";
pub(crate) const MCA: &str = "IRONRAIL_RUN_MCA_";
pub(crate) const TUNE: &str = "IRONRAIL_RUN_TUNE_";

/// The values of `<stem>0`, `<stem>1` and so on, up to the first that is not set.
pub(crate) fn numbered<'a>(
    variables: &'a Variables,
    stem: &'a str,
) -> impl Iterator<Item = &'a OsString> {
    (0..).map_while(move |n: usize| variables.get(&OsString::from(format!("{stem}{n}"))))
}
