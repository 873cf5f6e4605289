//! The launcher's command line.

mod spellings;
mod syntax;
mod words;

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clap::FromArgMatches;
use clap::error::ErrorKind;
use ironrail_rte::topology::parse_cpu_list;

use self::syntax::Options;
pub(crate) use self::syntax::syntax;
use super::hosts::values::{parse_count, quote};
use super::job::{Inherited, Input, Job, Program, Supervision};
use crate::abis;
use crate::diagnostics::{QUIET, print_warning};

/// Hydra's variables, and the options that they stand for.
const DEFAULTS: [(&str, &str); 5] = [
    ("MPIEXEC_TIMEOUT", "--timeout"),
    ("HYDRA_HOST_FILE", "--default-hostfile"),
    ("HYDRA_LAUNCHER", "--launcher"),
    ("HYDRA_LAUNCHER_EXEC", "--launcher-exec"),
    ("HYDRA_IFACE", "--iface"),
];

pub(super) fn parse(name: &str, arguments: &[OsString]) -> Result<Job, clap::Error> {
    let mut syntax = syntax().bin_name(name).no_binary_name(true);
    syntax.build();
    let defaults = DEFAULTS.iter().filter_map(|(variable, option)| {
        Some([option.into(), env::var_os(variable).filter(|value| !value.is_empty())?])
    });
    let words: Vec<_> = defaults.flatten().chain(arguments.iter().cloned()).collect();
    let mut notes = Vec::new();
    let segments = words::segments(&syntax, &words, &mut notes)
        .map_err(|why| syntax.error(ErrorKind::InvalidValue, why))?;
    let (mut job, mut shared) = (Job::default(), Vec::new());
    for segment in segments {
        let options = Options::from_arg_matches(&syntax.try_get_matches_from_mut(segment)?)?;
        job.add(options, &mut shared).map_err(|why| syntax.error(ErrorKind::InvalidValue, why))?;
    }
    if job.rankfile.is_some() && job.placement[1].is_some() {
        notes.push(
            "--bind-to applies only to the ranks for which the rankfile names no cores".into(),
        );
    }
    // Only now is `--quiet` known.
    notes.iter().for_each(print_warning);
    for program in &mut job.programs {
        program.exports.splice(..0, shared.iter().cloned());
    }
    if job.rankfile.is_some() && (job.placement[0].is_some() || job.placement[2].is_some()) {
        let why = "--rankfile places and binds the ranks; leave out --map-by and --rank-by";
        return Err(syntax.error(ErrorKind::ArgumentConflict, why));
    }
    Ok(job)
}

impl Job {
    /// `shared` gets the variables that are for all programs.
    fn add(&mut self, mut options: Options, shared: &mut Vec<OsString>) -> Result<(), String> {
        QUIET.fetch_or(options.quiet, Relaxed);
        self.mca.extend(options.parameters.pairs()?);
        let survives = options.with_ft.take().map(|how| u8::from(how != "no").to_string());
        self.mca.extend(survives.map(|survives| ("mpi_ft_enable".into(), survives)));
        self.tune.append(&mut options.parameters.tune);
        self.report_bindings |= options
            .bind_to
            .as_ref()
            .is_some_and(|how| how.to_ascii_lowercase().contains(":report"));
        self.add_placement(&mut options);
        self.supervision.add(&mut options)?;
        self.report_bindings |= options.report_bindings;
        self.displays.only |= options.do_not_launch;
        self.displays.map |= options.display_map || options.do_not_launch;
        self.displays.allocation |= options.display_allocation;
        self.displays.pid = options.report_pid.or(self.displays.pid.take());

        options
            .exports
            .extend(options.abi.map(|abi| format!("{}={}", abis::CHOICE, abi.name()).into()));
        let mut all = options.exports.iter().chain(&options.genv).chain(&options.env);
        if all.any(|export| matches!(export.as_bytes(), [] | [b'=', ..])) {
            return Err("a variable needs a name, as in -x NAME or -x NAME=VALUE".into());
        }
        shared.extend(options.genv);
        self.inherits_nothing |= options.genvnone;
        if self.programs.is_empty() {
            shared.append(&mut options.exports);
        }
        let mut program = Program {
            ranks: options.ranks.filter(|&ranks| ranks > 0),
            command: options.command,
            exports: [options.exports, options.env].concat(),
            inherited: (options.envnone || self.inherits_nothing)
                .then_some(Inherited::None)
                .or(options.envall.then_some(Inherited::All)),
            hosts: options.host,
            hostfile: options.hostfile,
            inherits_hosts: false,
            keeps_order: options.in_order,
            directory: options.wdir,
            path: options.path,
        };
        if let Some(first) = self.programs.first() {
            if program.hosts.is_empty() && program.hostfile.is_none() {
                (program.hosts, program.hostfile) = (first.hosts.clone(), first.hostfile.clone());
                (program.inherits_hosts, program.keeps_order) = (true, first.keeps_order);
            }
            program.directory = program.directory.or_else(|| first.directory.clone());
            program.path = program.path.or_else(|| first.path.clone());
            program.inherited =
                program.inherited.or(first.inherited.filter(|&it| it == Inherited::All));
        }
        self.programs.push(program);
        Ok(())
    }

    fn add_placement(&mut self, options: &mut Options) {
        // Open MPI 5 names a file within the mapping.
        let in_mapping = options.map_by.as_ref().and_then(|text| {
            let at = text.to_ascii_lowercase().find(":file=")?;
            let (path, more) = text[at + 6..].split_once(':').unwrap_or((&text[at + 6..], ""));
            Some((format!("{}:{more}", &text[..at]), path.into()))
        });
        match in_mapping {
            Some((how, path)) if how.to_ascii_lowercase().starts_with("rankfile") => {
                (options.map_by, options.rankfile) = (None, Some(path))
            }
            Some((how, path)) => (options.map_by, options.hostfile) = (Some(how), Some(path)),
            None => {}
        }
        let given =
            [&mut options.map_by, &mut options.bind_to, &mut options.rank_by, &mut options.cpu_set];
        for (value, given) in self.placement.iter_mut().zip(given) {
            *value = given.take().or(value.take());
        }
        let modifiers = options
            .map_with
            .drain(..)
            .chain(options.ranks_per_host.map(|count| format!("ppn={count}")));
        for modifier in modifiers {
            // Each of several programs may repeat it.
            if !self.map_modifiers.split(':').any(|known| known == modifier) {
                self.map_modifiers += &format!(":{modifier}");
            }
        }
        self.rankfile = options.rankfile.take().or(self.rankfile.take());
    }
}

impl Supervision {
    fn add(&mut self, options: &mut Options) -> Result<(), String> {
        if let Some(seconds) = options.timeout {
            self.timeout = Some(Duration::from_secs(seconds.into())).filter(|_| seconds > 0);
        }
        self.prefix = options.prefix.take().or(self.prefix.take());
        self.prints_statuses |= options.print_all_exitcodes;
        self.universe = match options.usize.as_deref() {
            None | Some("SYSTEM") => self.universe,
            Some("INFINITE") => Some(i32::MAX as u32),
            Some(count) => Some(parse_count(count).map_err(|why| format!("--usize: {why}"))?),
        };
        if let Some(rank) = options.gdb {
            self.wrappers.push((Some(vec![rank]), &["gdb", "-q", "--args"]));
            self.input = Input(Some(rank));
        }
        if let Some(text) = &options.xterm {
            let ranks = match text.trim_end_matches('!') {
                "all" | "-1" => None,
                list => Some(
                    parse_cpu_list(list)
                        .ok_or(format!("--xterm: {} is not a list of ranks", quote(text)))?,
                ),
            };
            self.wrappers.push((
                ranks,
                if text.ends_with('!') { &["xterm", "-hold", "-e"] } else { &["xterm", "-e"] },
            ));
        }
        match options.stdin.as_deref() {
            None => {}
            Some("none") => self.input = Input(None),
            Some("all") => {
                print_warning("ignoring --stdin all: only one rank can read standard input")
            }
            Some(rank) => {
                self.input = Input(Some(
                    rank.parse()
                        .map_err(|_| format!("--stdin: {} is not a rank or none", quote(rank)))?,
                ))
            }
        }

        let format = &mut self.format;
        let directory = options.output_filename.take().map(|name| format!("dir={name}"));
        let items = options.output.iter().flat_map(|list| list.split(','));
        items
            .chain(options.tag_output.then_some("tag"))
            .chain(directory.as_deref())
            .try_for_each(|item| format.add(item))?;
        format.prefix = options.prepend_pattern.take().or(format.prefix.take());
        for (sink, pattern) in
            [options.outfile_pattern.take(), options.errfile_pattern.take()].into_iter().enumerate()
        {
            pattern.into_iter().for_each(|pattern| format.redirect(sink, pattern));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Result<Job, clap::Error> {
        parse("mpiexec", &line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_end_at_the_program() {
        let job = job("-np 2 -mca a -np -x A -bind-to none p -np 3 -- -h : -x B --mca b : -n 1 q")
            .unwrap();
        assert_eq!(job.mca, [("a".into(), "-np".into()), ("b".into(), ":".into())]);
        let [first, second] = &job.programs[..] else { panic!("{job:?}") };
        assert_eq!((first.ranks, second.ranks), (Some(2), Some(1)));
        assert_eq!(first.command, ["p", "-np", "3", "--", "-h"]);
        assert_eq!(first.exports, ["A"]);
        assert_eq!(second.exports, ["A", "B"]);
    }

    #[test]
    fn bad_lines_are_refused() {
        let lines = [
            "",
            "-n 2",
            "-n -1 p",
            "-n 9999999 p",
            "p :",
            ": p",
            "--mca a=b p q",
            "-x =1 p",
            "--nope p",
        ];
        for line in lines {
            assert_eq!(job(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
