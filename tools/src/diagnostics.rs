//! How the tools report errors: messages on standard error, and exit statuses.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Whether `--quiet` was given.
pub(crate) static QUIET: AtomicBool = AtomicBool::new(false);

/// Writes a message to standard error, under the program's name.
pub(crate) fn print_message(message: impl Display) {
    let lines = message.to_string();
    let text: String = lines.lines().map(|line| format!("ironrail: {line}\n")).collect();
    // If standard error is closed, only the exit status can report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// The same for advice about a job that goes on.
pub(crate) fn print_warning(warning: impl Display) {
    if !QUIET.load(Relaxed) {
        print_message(format_args!("warning: {warning}"));
    }
}

/// The status that a shell gives when it cannot start a command for this reason.
pub(crate) fn status_of_failed_start(error: &io::Error) -> u8 {
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}
