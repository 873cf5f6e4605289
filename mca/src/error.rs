//! What can be wrong with settings.

use std::{io, path::PathBuf};

/// Settings that could not be read, or that are not allowed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter file could not be read.
    #[error("cannot read the parameter file {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// A parameter file is larger than 1 MiB.
    #[error("{} is over 1 MiB, the limit for a parameter file; is it the right file?", .0.display())]
    TooLarge(PathBuf),
    /// Bad settings, one line for each, naming its source and what is allowed.
    #[error("{}", .0.join("\n"))]
    Invalid(Vec<String>),
}

/// A user's text, made fit for a one-line message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut chars = text.chars();
    let mut shown = String::new();
    for c in chars.by_ref().take(LONGEST) {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if chars.next().is_some() {
        shown.push_str("...");
    }
    shown
}
