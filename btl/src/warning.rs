//! Advice to the user about a job that goes on.

use std::io::Write;

pub(crate) fn warn(text: &str) {
    // One write, so that lines of several ranks do not mix. A closed stream is no reason to stop.
    let _ = std::io::stderr().write_all(format!("ironrail: warning: {text}\n").as_bytes());
}
