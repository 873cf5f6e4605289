//! Turns the words of a command line into one list for each program, in the launcher's own spelling.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::{Arg, Command};

use super::spellings;
use crate::run::hosts::file::{self, LineErrors};
use crate::run::hosts::values::quote;

/// A file of programs may name others, but not for ever.
const MOST_FILES: usize = 16;

/// The lines of `--app`, with `:` between them.
fn parse_programs(text: &str) -> Result<Vec<OsString>, LineErrors> {
    let mut words: Vec<OsString> = Vec::new();
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let more = shlex::split(line).ok_or(vec![(index + 1, "a quote is not closed".into())])?;
        if words.last().is_some_and(|last| last != ":")
            && more.first().is_some_and(|first| first != ":")
        {
            words.push(":".into());
        }
        words.extend(more.into_iter().map(OsString::from));
    }
    Ok(words)
}

/// The option of which a name may be a misspelling.
fn nearest<'a>(syntax: &'a Command, name: &str) -> Option<&'a str> {
    let name = &name[..name.floor_char_boundary(64)];
    let known = syntax
        .get_arguments()
        .filter_map(Arg::get_long)
        .chain(spellings::names().map(|name| -> &str { name }));
    let nearest =
        known.map(|known| (strsim::osa_distance(&name.to_ascii_lowercase(), known), known)).min();
    nearest.filter(|(distance, _)| *distance <= name.len() / 3).map(|(_, known)| known)
}

fn unknown(syntax: &Command, written: &str, name: &str) -> String {
    match nearest(syntax, name) {
        Some(known) => {
            format!("there is no option {}; did you mean --{known}?", quote(written))
        }
        None => format!("there is no option {}", quote(written)),
    }
}

/// Option values and the programs' arguments are left alone.
pub(super) fn segments(
    syntax: &Command,
    words: &[OsString],
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<OsString>>, String> {
    let (mut rest, mut segments, mut segment) =
        (VecDeque::from(words.to_vec()), Vec::new(), Vec::new());
    let (mut in_options, mut files) = (true, 0);
    while let Some(word) = rest.pop_front() {
        if word == ":" {
            segments.push(std::mem::take(&mut segment));
            in_options = true;
            continue;
        }
        in_options &= word.as_bytes().starts_with(b"-") && word != "--";
        if !in_options {
            segment.push(word);
            continue;
        }
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
        let written = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let name = written.trim_start_matches('-');
        let own = syntax.get_arguments().find(|it| {
            it.get_long() == Some(name)
                || it.get_all_aliases().is_some_and(|all| all.contains(&name))
                || it.get_short().is_some_and(|short| name.chars().eq([short]))
        });
        let other = spellings::find(name).filter(|_| own.is_none());
        let Some(mut count) = other
            .as_ref()
            .map(|it| it.value_count())
            .or(own.map(|it| it.get_num_args().map_or(0, |n| n.min_values())))
        else {
            // As in -n4 and -xNAME=VALUE.
            let is_glued = written.starts_with("-H") && nearest(syntax, name).is_none()
                || written.strip_prefix("-x").is_some_and(|variable| {
                    word.as_bytes().contains(&b'=')
                        || variable.contains(|c: char| c == '_' || c.is_ascii_uppercase())
                })
                || written.strip_prefix("-n").is_some_and(|count| count.parse::<u32>().is_ok());
            if !is_glued || name.len() > 255 {
                return Err(unknown(syntax, &written, name));
            }
            segment.push(word);
            continue;
        };
        match parts.next() {
            Some(value) if count > 0 => rest.push_front(OsStr::from_bytes(value).into()),
            Some(_) => return Err(format!("{written} takes no value")),
            None => {}
        }
        let has_two = matches!(name, "genv" | "env")
            && rest.front().is_some_and(|it| !it.as_bytes().contains(&b'='));
        count += usize::from(has_two);
        if rest.len() < count {
            return Err(format!(
                "{written} needs {}",
                if count == 1 { "a value" } else { "two values" }
            ));
        }
        let values: Vec<_> = rest.drain(..count).collect();
        let in_its_place = match other {
            Some(other) => other.translate(&values, notes),
            None if name == "app" => {
                files += 1;
                (files <= MOST_FILES)
                    .then_some(())
                    .ok_or("--app files name each other without end")?;
                file::read(Path::new(&values[0]), parse_programs)?
            }
            None => {
                let dashes = if name.len() == 1 { "-" } else { "--" };
                match &values[..] {
                    // With the sign, a value may begin with a dash.
                    [_] | [_, _] if count == 1 || has_two => segment.push(
                        [format!("{dashes}{name}").into(), values.join("=".as_ref())]
                            .join("=".as_ref()),
                    ),
                    _ => {
                        segment.extend([format!("{dashes}{name}").into()].into_iter().chain(values))
                    }
                }
                continue;
            }
        };
        in_its_place.into_iter().rev().for_each(|word| rest.push_front(word));
    }
    segments.push(segment);
    Ok(segments)
}
