//! The options of Open MPI 4 and 5 and of Hydra that are not the launcher's own, and what each stands for.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

enum Meaning {
    /// Our options, in which `{}` is the next value.
    Is(&'static str),
    /// The same for each item of a list with commas.
    Each(&'static str),
    /// A list of other options' names, each after this prefix.
    Names(&'static str),
    /// It asks for what is always so.
    Needless,
    /// Why it cannot apply.
    Ignored(&'static str),
}

use Meaning::*;

const ALWAYS_ONE_JOB: &str = "the launcher starts its own daemons for each job";
const NOT_COPIED: &str = "files are not copied, so put them where all hosts see them";
const NO_DEBUGGING: &str = "use --mca mpi_report 1, --display-map or `ironrail ps`";
const NO_RESTARTS: &str = "ranks are not restarted; see --with-ft";

/// Names, the number of values, and the meaning.
const SPELLINGS: &[(&str, usize, Meaning)] = &[
    ("n c", 1, Is("--np {}")),
    ("gmca omca prtemca", 2, Is("--mca {} {}")),
    ("am", 1, Is("--tune {}")),
    ("configfile", 1, Is("--app {}")),
    ("wd", 1, Is("--wdir {}")),
    ("f machinefile machine", 1, Is("--envall --in-order --hostfile {}")),
    ("hosts hostlist", 1, Is("--envall --in-order --host {}")),
    ("default-hostfile", 1, Is("--mca plm_default_hostfile {}")),
    ("rf", 1, Is("--rankfile {}")),
    ("N npernode", 1, Is("--map-with NPERNODE={}")),
    ("ppn perhost", 1, Is("--ranks-per-host {}")),
    ("pernode", 0, Is("--map-with NPERNODE=1")),
    ("npersocket", 1, Is("--map-with NPERSOCKET={}")),
    ("ppr", 1, Is("--map-by ppr:{}")),
    ("byslot", 0, Is("--map-by slot")),
    ("bynode rr", 0, Is("--map-by node")),
    ("bycore", 0, Is("--map-by core")),
    ("bysocket", 0, Is("--map-by package")),
    ("cpus-per-proc cpus-per-rank", 1, Is("--map-with PE={}")),
    ("use-hwthread-cpus", 0, Is("--map-with HWTCPUS")),
    ("oversubscribe", 0, Is("--map-with OVERSUBSCRIBE")),
    ("nooversubscribe", 0, Is("--map-with NOOVERSUBSCRIBE")),
    ("nolocal skip-launch-node", 0, Is("--map-with NOLOCAL")),
    ("binding", 1, Is("--bind-to {}")),
    ("bind-to-core", 0, Is("--bind-to core")),
    ("bind-to-socket", 0, Is("--bind-to package")),
    ("bind-to-none", 0, Is("--bind-to none")),
    ("cpu-list slot-list", 1, Is("--cpu-set {}")),
    ("genvlist", 1, Each("--genvnone --pass-all {}")),
    ("envlist", 1, Each("--envnone --pass {}")),
    ("genvall", 0, Is("--envall")),
    ("launcher bootstrap", 1, Is("--mca plm_launcher {}")),
    ("launcher-exec bootstrap-exec", 1, Is("--mca plm_rsh_agent {}")),
    ("enable-x", 0, Is("--mca plm_rsh_args -X")),
    ("disable-x", 0, Is("--mca plm_rsh_args -x")),
    ("rmk", 1, Names("rmk-")),
    ("rmk-user", 0, Is("--mca plm_use_allocation 0")),
    ("rmk-slurm rmk-pbs rmk-lsf rmk-sge", 0, Needless),
    ("iface", 1, Is("--mca btl_tcp_if_include {}")),
    ("disable-auto-cleanup enable-recovery", 0, Is("--with-ft ulfm")),
    ("l prepend-rank", 0, Is("--output rank")),
    ("timestamp-output", 0, Is("--output timestamp")),
    ("merge-stderr-to-stdout", 0, Is("--output merge-stderr-to-stdout")),
    ("output-directory", 1, Is("--output-filename {}")),
    ("outfile", 1, Is("--outfile-pattern {}")),
    ("errfile", 1, Is("--errfile-pattern {}")),
    ("display", 1, Names("display-")),
    ("display-bind display-bindings", 0, Is("--report-bindings")),
    ("display-alloc display-devel-allocation", 0, Is("--display-allocation")),
    (
        "display-devel-map display-map-devel display-diffable-map display-topo display-cpus print-rank-map",
        0,
        Is("--display-map"),
    ),
    ("runtime-options rtos", 1, Names("")),
    ("donotlaunch", 0, Is("--do-not-launch")),
    ("V info", 0, Is("--version")),
    (
        "allow-run-as-root report-state-on-timeout noprefix novm do-not-resolve disable-recovery",
        0,
        Needless,
    ),
    ("disable-hostname-propagation error-nonzero-status hetero-nodes", 0, Needless),
    ("pmixmca gpmixmca", 2, Ignored("the launcher does not use PMIx")),
    ("pmi-port", 0, Ignored("ranks get a socket in PMI_FD")),
    (
        "hnp dvm ompi-server nameserver max-vm-size launch-agent report-uri report-events personality demux localhost",
        1,
        Ignored(ALWAYS_ONE_JOB),
    ),
    (
        "fwd-mpirun-port use-regexp enable-instant-on-support leave-session-attached hybrid-hosts",
        0,
        Ignored(ALWAYS_ONE_JOB),
    ),
    ("s preload-binary set-cwd-to-session-dir", 0, Ignored(NOT_COPIED)),
    ("preload-files", 1, Ignored(NOT_COPIED)),
    (
        "v verbose d debug-devel debug-daemons debug-daemons-file show-progress profile output-proctable",
        0,
        Ignored(NO_DEBUGGING),
    ),
    ("get-stack-traces", 0, Ignored("--timeout prints what each rank waits for")),
    ("debug tv", 0, Ignored("start the launcher under the debugger, or use --gdb RANK")),
    ("debugger", 1, Ignored("start the launcher under the debugger, or use --gdb RANK")),
    ("continuous recoverable autorestart", 0, Ignored(NO_RESTARTS)),
    ("max-restarts", 1, Ignored(NO_RESTARTS)),
    ("report-child-jobs-separately", 0, Ignored("the first failure of any job gives the status")),
    ("index-argv-by-rank", 0, Ignored("a rank finds its number in IRONRAIL_RANK")),
    ("stream-buffering", 1, Ignored("start the program through stdbuf")),
    ("initial-errhandler", 1, Ignored("errors are fatal until the program sets a handler")),
    ("xml", 0, Ignored("output is plain text")),
    ("xml-file", 1, Ignored("output is plain text")),
    (
        "forward-signals",
        1,
        Ignored("SIGUSR1, SIGUSR2, SIGTERM, SIGTSTP and SIGCONT are always passed on"),
    ),
    ("cf cartofile topolib", 1, Ignored("the topology comes from the kernel")),
    (
        "membind",
        1,
        Ignored("memory follows the binding of CPUs; start ranks through numactl for more"),
    ),
    ("rankmap order-nodes", 1, Ignored("list the hosts in that order, with -f")),
    (
        "gpus-per-proc memory-alloc-kinds",
        1,
        Ignored("Ironrail does not use GPUs; choose one by IRONRAIL_LOCAL_RANK"),
    ),
];

/// One of them.
pub(super) struct Spelling(&'static str, &'static (&'static str, usize, Meaning));

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    SPELLINGS.iter().flat_map(|row| row.0.split(' '))
}

pub(super) fn find(name: &str) -> Option<Spelling> {
    SPELLINGS
        .iter()
        .find_map(|row| Some(Spelling(row.0.split(' ').find(|known| *known == name)?, row)))
}

fn filled<'a>(pattern: &str, mut values: impl Iterator<Item = &'a [u8]>) -> Vec<OsString> {
    let word = |word: &str| match word.split_once("{}") {
        Some((before, after)) => OsString::from_vec(
            [before.as_bytes(), values.next().unwrap_or_default(), after.as_bytes()].concat(),
        ),
        None => word.into(),
    };
    pattern.split(' ').map(word).collect()
}

impl Spelling {
    pub(super) fn value_count(&self) -> usize {
        self.1.1
    }

    /// The options to read in its place. `notes` gets the reason if there are none.
    pub(super) fn translate(&self, values: &[OsString], notes: &mut Vec<String>) -> Vec<OsString> {
        let items = || values[0].as_bytes().split(|&byte| byte == b',');
        match self.1.2 {
            Is(pattern) => filled(pattern, values.iter().map(|value| value.as_bytes())),
            Each(pattern) => items().flat_map(|item| filled(pattern, [item].into_iter())).collect(),
            Names(prefix) => {
                // `map:parseable` has a qualifier.
                let name = |item: &[u8]| {
                    item.split(|&byte| byte == b':').next().map(<[u8]>::to_ascii_lowercase)
                };
                items()
                    .filter_map(name)
                    .map(|name| {
                        [OsStr::new("--"), prefix.as_ref(), OsStr::from_bytes(&name)]
                            .into_iter()
                            .collect()
                    })
                    .collect()
            }
            Needless => Vec::new(),
            Ignored(why) => {
                notes.push(format!("ignoring --{}: {why}", self.0));
                Vec::new()
            }
        }
    }
}

/// A line for each row.
pub(super) fn help() -> String {
    let mut text = String::from("Options of Open MPI and Hydra:\n");
    for (names, count, meaning) in SPELLINGS {
        let meaning = match meaning {
            Is(pattern) | Each(pattern) => pattern.replace("{}", "VALUE"),
            Names("") => "each item, as an option".into(),
            Names(prefix) => format!("--{prefix}ITEM for each item"),
            Needless => "always so".into(),
            Ignored(why) => format!("ignored with a warning: {why}"),
        };
        let _ = writeln!(
            text,
            "  -{}{}\n          {meaning}",
            names.replace(' ', ", -"),
            " VALUE".repeat(*count)
        );
    }
    text
}
