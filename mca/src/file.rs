//! The syntax of parameter files.
//!
//! ```text
//! name = value              # also `// ...` and `/* ... */`
//! name = "a value"
//! --mca name value -mca name value -x VARIABLE -x VARIABLE=value
//! ```
//!
//! Slashes open a comment only at the start of a word, so that paths and patterns stay whole.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use crate::error::{Error, excerpt};

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum Statement {
    Set { name: String, value: String },
    Export(String),
    Mistake(String),
}

pub(crate) fn read(path: &Path) -> Result<String, Error> {
    let unreadable = |cause| Error::Unreadable { path: path.to_owned(), cause };
    if fs::metadata(path).map_err(unreadable)?.file_type().is_fifo() {
        let why = "it is a pipe, and every rank has to read it; save it to a file";
        return Err(unreadable(io::Error::other(why)));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(Error::TooLarge(path.to_owned()));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The statements of a file, each with its line number.
pub(crate) fn parse(text: &str) -> Vec<(usize, Statement)> {
    let mut statements = Vec::new();
    let mut open_comment = None;
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, text) in (1..).zip(lines) {
        let mut emit = |statement| statements.push((line, statement));
        let outcome = words(text, line, &mut open_comment).and_then(|words| match words.first() {
            None => Ok(()),
            Some(first) if first.starts_with('-') => options(words, &mut emit),
            Some(_) => assignment(&words.join(" ")).map(&mut emit),
        });
        if let Err(what) = outcome {
            emit(Statement::Mistake(what));
        }
    }
    if let Some(line) = open_comment {
        statements.push((line, Statement::Mistake("this `/*` is never closed by `*/`".into())));
    }
    statements
}

/// Splits a line at blanks, dropping comments and quotation marks. `open_comment` holds the line
/// on which an unfinished `/*` stands.
fn words(
    mut rest: &str,
    line: usize,
    open_comment: &mut Option<usize>,
) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    while let Some(c) = rest.chars().next() {
        if open_comment.is_some() {
            let Some((_, after)) = rest.split_once("*/") else {
                break;
            };
            (*open_comment, rest) = (None, after);
            continue;
        }
        if c == '#' || (word.is_none() && rest.starts_with("//")) {
            break;
        }
        if let (None, Some(after)) = (&word, rest.strip_prefix("/*")) {
            (*open_comment, rest) = (Some(line), after);
            continue;
        }
        rest = &rest[c.len_utf8()..];
        if c == '"' || c == '\'' {
            let (quoted, after) =
                rest.split_once(c).ok_or_else(|| format!("the closing {c} is missing"))?;
            word.get_or_insert_default().push_str(quoted);
            rest = after;
        } else if c.is_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    Ok(words)
}

fn assignment(line: &str) -> Result<Statement, String> {
    match line.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if !name.is_empty() && !name.contains(' ') => {
            Ok(Statement::Set { name: name.into(), value: value.into() })
        }
        _ => Err(format!("expected `name = value`, found `{}`", excerpt(line))),
    }
}

fn options(words: Vec<String>, emit: &mut impl FnMut(Statement)) -> Result<(), String> {
    let mut words = words.into_iter();
    while let Some(option) = words.next() {
        emit(match option.as_str() {
            "-mca" | "--mca" => match (words.next(), words.next()) {
                (Some(name), Some(value)) => Statement::Set { name, value },
                _ => return Err(format!("`{option}` needs a name and a value")),
            },
            "-x" => match words.next() {
                Some(variable) if !variable.starts_with('=') && !variable.is_empty() => {
                    Statement::Export(variable)
                }
                _ => return Err("`-x` needs NAME or NAME=VALUE".into()),
            },
            _ => {
                return Err(format!("expected `--mca` or `-x`, found `{}`", excerpt(&option)));
            }
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(name: &str, value: &str) -> Statement {
        Statement::Set { name: name.into(), value: value.into() }
    }

    #[test]
    fn comments_and_quotes() {
        let text =
            "\u{feff}a=1#x\r\n/* b = 2\nc = 3 */ d\t= 'x # y' // z\ne = /a//b/* /* it's */\nf =";
        let expected = [
            (1, set("a", "1")),
            (3, set("d", "x # y")),
            (4, set("e", "/a//b/*")),
            (5, set("f", "")),
        ];
        assert_eq!(parse(text), expected);
    }

    #[test]
    fn a_bare_carriage_return_ends_a_line() {
        assert_eq!(parse("# note\ra = 1\rb = 2\r"), [(2, set("a", "1")), (3, set("b", "2"))]);
    }

    #[test]
    fn every_bad_line_is_a_mistake() {
        for line in ["a", "= 1", "a b = 1", "a = \"1", "--mca a", "-x", "-x =1", "-n 2", "/* a"] {
            assert!(matches!(parse(line)[..], [(1, Statement::Mistake(_))]), "{line}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_damaged_line_spares_the_next(line in "[-a-x=#/'\" \t\u{e9}]{0,30}") {
            let statements = parse(&format!("{line}\nname = value"));
            assert_eq!(statements.last(), Some(&(2, set("name", "value"))));
        }
    }
}
