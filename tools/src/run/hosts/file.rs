//! What hostfiles, rankfiles and files of programs have in common: size, encoding, comments and the list of errors.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const SIZE_LIMIT: usize = 32 << 20;
const MISTAKES_SHOWN: usize = 100;

/// Mistakes, each with its line's number.
pub(in crate::run) type LineErrors = Vec<(usize, String)>;

/// Reads and parses a file that must list something. The error has a line for each mistake.
pub(in crate::run) fn read<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<Vec<T>, LineErrors>,
) -> Result<Vec<T>, String> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() > SIZE_LIMIT {
        return Err(format!("{name} is over the limit of 32 MiB; is it the right file?"));
    }
    if bytes.contains(&0) {
        return Err(format!("{name} is binary or UTF-16; save it as UTF-8 text"));
    }
    match parse(&String::from_utf8_lossy(&bytes)) {
        Ok(entries) if entries.is_empty() => Err(format!("{name} names no host or program")),
        Ok(entries) => Ok(entries),
        Err(errors) => {
            Err(errors.iter().map(|(line, why)| format!("{name}:{line}: {why}\n")).collect())
        }
    }
}

/// Gives `each` the words of every line that has any. Blanks around `=` do not part words.
pub(super) fn lines(
    text: &str,
    mut each: impl FnMut(&str, &[&str]) -> Result<(), String>,
) -> Result<(), LineErrors> {
    let mut errors = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let line = line.trim_start_matches('\u{feff}');
        let line =
            ["#", "//"].iter().fold(line, |line, mark| line.split(mark).next().unwrap_or(""));
        let line = line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let words: Vec<&str> = line.split_whitespace().collect();
        let Some(Err(why)) = words.split_first().map(|(first, rest)| each(first, rest)) else {
            continue;
        };
        if errors.len() == MISTAKES_SHOWN {
            errors.push((index + 1, "too many mistakes; the rest was not read".into()));
            break;
        }
        errors.push((index + 1, why));
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
