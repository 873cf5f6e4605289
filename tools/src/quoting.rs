//! Text for a POSIX shell.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Quotes a word for a shell, but only if it must: some remote agents use none.
pub(crate) fn shell_word(word: OsString) -> OsString {
    let bytes = word.as_bytes();
    if bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+:".contains(byte)) {
        return word;
    }
    let inner = bytes.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
    OsString::from_vec([b"'", &inner[..], b"'"].concat())
}
