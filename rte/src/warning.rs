//! Advice to the user about a job that goes on.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use crate::{crash, wire};

/// Prints a warning of one line.
pub fn warn(text: &str) {
    // One write, so that lines of several ranks do not mix. A closed stream is no reason to stop.
    let _ = std::io::stderr().write_all(format!("ironrail: warning: {text}\n").as_bytes());
}

/// The same for one that many ranks may have. Ironrail's launcher prints only the first on each topic. It never waits
/// for the launcher.
pub fn warn_once(topic: &str, text: &str) {
    let topic = BuildHasherDefault::<DefaultHasher>::new().hash_one(topic);
    let line = format!("cmd={} topic={topic} {}\n", wire::WARN, text.replace('\n', " "));
    let flags = libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT;
    // SAFETY: the call reads the line. One this short is sent whole or not at all.
    let send = |socket| unsafe { libc::send(socket, line.as_ptr().cast(), line.len(), flags) } > 0;
    if !crash::launcher().filter(|_| line.len() < wire::LINE_LIMIT).is_some_and(send) {
        warn(text);
    }
}
