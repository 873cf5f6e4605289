//! What begins each line of the ranks' output, and the files that it goes to.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Weak};

use crate::diagnostics::print_warning;
use crate::run::failure::Failure;
use crate::run::hosts::values::quote;

const STREAMS: [&str; 2] = ["stdout", "stderr"];

/// The options about output. In a pattern, `%r` is the rank, `%h` its host, `%p` that host's number, `%g` the job's
/// from 0 and `%j` from 1, `%s` the stream, `%t` the time, and `%R` the rank with as many digits as the last one.
#[derive(Clone, Debug, Default)]
pub(in crate::run) struct Format {
    pub(in crate::run) prefix: Option<String>,
    has_time: bool,
    /// Whether standard error goes where standard output does.
    merges: bool,
    /// For each stream, its file, and whether it goes only there.
    files: [Option<(String, bool)>; 2],
    /// The files that have been opened. Ranks may share one.
    opened: HashMap<String, Weak<File>>,
}

/// A rank, for the codes of a pattern.
#[derive(Clone, Copy)]
pub(in crate::run) struct Origin<'a> {
    pub(in crate::run) job: usize,
    pub(in crate::run) rank: usize,
    pub(in crate::run) size: usize,
    pub(in crate::run) host: (usize, &'a str),
}

/// Where one stream of a rank goes.
pub(in crate::run) struct Route {
    /// What begins each line, in the pieces between which the time stands.
    prefix: Vec<String>,
    pub(super) file: Option<Arc<File>>,
    /// 0 for the launcher's standard output, and 1 for its standard error.
    pub(super) sink: Option<usize>,
}

impl Route {
    pub(super) fn prefix(&self) -> String {
        match &self.prefix[..] {
            [only] => only.clone(),
            pieces => pieces.join(&local_time()),
        }
    }
}

/// Such as `Thu Dec  3 14:05:09 2026`.
fn local_time() -> String {
    let mut text = [0u8; 64];
    // SAFETY: the call writes at most 26 bytes.
    unsafe { libc::ctime_r(&libc::time(std::ptr::null_mut()), text.as_mut_ptr().cast()) };
    String::from_utf8_lossy(&text[..24]).into()
}

/// Fills in all codes but the time, and splits at that.
fn expand(pattern: &str, Origin { job, rank, size, host }: Origin, stream: usize) -> Vec<String> {
    let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), pattern.chars());
    while let Some(c) = rest.next() {
        match if c == '%' { rest.next() } else { None } {
            Some('r') => text += &rank.to_string(),
            Some('R') => text += &format!("{rank:0width$}", width = (size - 1).to_string().len()),
            Some('h') => text += host.1,
            Some('p') => text += &host.0.to_string(),
            Some('g') => text += &(job - 1).to_string(),
            Some('j') => text += &job.to_string(),
            Some('s') => text += STREAMS[stream],
            Some('t') => pieces.push(std::mem::take(&mut text)),
            Some('%') | None => text.push(c),
            Some(other) => text.extend([c, other]),
        }
    }
    pieces.push(text);
    pieces
}

impl Format {
    /// Takes an item of `--output`.
    pub(in crate::run) fn add(&mut self, item: &str) -> Result<(), String> {
        let (key, value) = item.split_once('=').unwrap_or((item, ""));
        let (mut name, mut is_only, mut job) = (value, false, "/%j");
        while let Some((rest, how)) = name.rsplit_once([':', ',']) {
            match &*how.to_ascii_lowercase() {
                "copy" => {}
                "nocopy" => is_only = true,
                "nojobid" => job = "",
                _ => break,
            }
            name = rest;
        }
        let name = name.replace('%', "%%");
        match key.to_ascii_lowercase().split(':').next().unwrap_or_default() {
            "tag" => self.prefix = Some("[%j,%r]<%s>: ".into()),
            "tag-detailed" | "tag-fullname" => self.prefix = Some("[%j,%r][%h]<%s>: ".into()),
            "rank" => self.prefix = Some("[%r] ".into()),
            "timestamp" => self.has_time = true,
            "merge" | "merge-stderr-to-stdout" => self.merges = true,
            "dir" | "directory" if !name.is_empty() => {
                self.files = [(); 2].map(|()| Some((format!("{name}{job}/rank.%R/%s"), is_only)))
            }
            "file" | "filename" if !name.is_empty() => {
                self.files =
                    ["out", "err"].map(|end| Some((format!("{name}.%j.%R.{end}"), is_only)))
            }
            "xml" | "raw" => print_warning(format_args!(
                "ignoring --output {key}: output is plain text, passed on by lines"
            )),
            _ => {
                return Err(format!(
                    "--output {}: use tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR or file=NAME",
                    quote(item)
                ));
            }
        }
        Ok(())
    }

    /// Sends a stream to files instead of the launcher's own.
    pub(in crate::run) fn redirect(&mut self, stream: usize, pattern: String) {
        self.files[stream] = Some((pattern, true));
    }

    pub(in crate::run) fn has_files(&self) -> bool {
        self.files.iter().any(Option::is_some)
    }

    /// A file is emptied when the first rank opens it.
    fn open(&mut self, name: String) -> Result<Arc<File>, Failure> {
        let known = self.opened.get(&name);
        if let Some(file) = known.and_then(Weak::upgrade) {
            return Ok(file);
        }
        let opened =
            Path::new(&name).parent().map_or(Ok(()), fs::create_dir_all).and_then(
                |()| match known {
                    Some(_) => File::options().append(true).open(&name),
                    None => File::create(&name),
                },
            );
        let file =
            Arc::new(opened.map_err(|error| {
                Failure::new(1, format!("cannot write output to {name}: {error}"))
            })?);
        self.opened.insert(name, Arc::downgrade(&file));
        Ok(file)
    }

    /// Those of a rank's standard output and standard error.
    pub(in crate::run) fn routes(&mut self, origin: Origin) -> Result<[Route; 2], Failure> {
        let mut route = |stream: usize| {
            let pattern = format!(
                "{}{}",
                if self.has_time { "[%t] " } else { "" },
                self.prefix.as_deref().unwrap_or_default()
            );
            let sink = if self.merges { 0 } else { stream };
            let (name, is_only) = self.files[sink]
                .as_ref()
                .map(|(name, is_only)| (expand(name, origin, sink).join("%t"), *is_only))
                .unzip();
            let file = name.map(|name| self.open(name)).transpose()?;
            Ok::<_, Failure>(Route {
                prefix: expand(&pattern, origin, stream),
                file,
                sink: (is_only != Some(true)).then_some(sink),
            })
        };
        Ok([route(0)?, route(1)?])
    }
}
