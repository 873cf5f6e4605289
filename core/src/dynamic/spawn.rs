//! Starts another job, and joins it to its parents.

use std::env;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ironrail_rte::{Spawn, SpawnedProgram};
use socket2::Socket;

use crate::environment::launcher::quietly;
use crate::{CommId, Error, ErrorClass, Info, Result, Runtime};

const CALL: &str = "MPI_Comm_spawn";
/// Ironrail's launcher answers just before the children connect.
const CONNECT_TIME: Duration = Duration::from_secs(30);
const MOST_RANKS: u32 = 1 << 16;

/// One program to start.
#[derive(Clone, Debug, Default)]
pub struct Child {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// How many ranks.
    pub count: u32,
    /// It heeds `host`, `hostfile`, `wdir`, `path` and `soft`.
    pub hints: Info,
}

/// How a spawn went.
pub struct Spawned {
    /// The intercommunicator to the children.
    pub comm: Result<CommId>,
    /// For each program, how many ranks were asked for, and how many have started.
    pub counts: Vec<[u32; 2]>,
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::Spawn, cause)
}

/// The numbers up to `most` in a list such as `1,4:8,16:64:16`, in ascending order.
fn soft_counts(list: &str, most: u32) -> Option<Vec<u32>> {
    let mut is_allowed = vec![false; most as usize + 1];
    for triplet in list.split(',') {
        let numbers =
            triplet.split(':').map(|number| number.trim().parse::<i32>().ok().map(i64::from));
        let (first, last, step) = match numbers.collect::<Option<Vec<_>>>()?[..] {
            [only] => (only, only, 1),
            [first, last] => (first, last, 1),
            [first, last, step] if step != 0 => (first, last, step),
            _ => return None,
        };
        for (count, is_allowed) in (0..).zip(&mut is_allowed) {
            let is_within =
                (count - first) * step.signum() >= 0 && (last - count) * step.signum() >= 0;
            *is_allowed |= is_within && (count - first) % step == 0;
        }
    }
    Some((0..=most).filter(|&count| is_allowed[count as usize]).collect())
}

impl Child {
    fn hint(&self, key: &CStr) -> Option<&OsStr> {
        self.hints.get(key).map(|value| OsStr::from_bytes(value.to_bytes()))
    }

    fn describe(&self) -> Result<SpawnedProgram> {
        let mut command = self.command.clone();
        if self.count > MOST_RANKS {
            return Err(refusal(format_args!("a program can have at most {MOST_RANKS} ranks")));
        } else if command.first().is_none_or(|program| program.is_empty())
            || command.iter().any(|word| word.as_bytes().contains(&0))
        {
            return Err(refusal("the command is empty, or holds a NUL"));
        }
        let here = env::current_dir().unwrap_or_default();
        let directory = self.hint(c"wdir").map_or(here.clone(), |wdir| here.join(wdir));
        let path = self.hint(c"path").into_iter().flat_map(env::split_paths);
        let mut folders: Vec<_> = path.map(|folder| here.join(folder)).collect();
        // What the ranks would not find in their own directory is looked for in the parent's.
        if !directory.join(&command[0]).is_file() && !is_on_path(&command[0]) {
            folders.push(here.clone());
        }
        let found = folders.iter().map(|folder| folder.join(&command[0])).find(|it| can_run(it));
        found.into_iter().for_each(|program| command[0] = program.into());
        let counts = match self.hint(c"soft").map(OsStr::to_string_lossy) {
            None => vec![self.count],
            Some(list) => {
                soft_counts(&list, self.count).filter(|it| !it.is_empty()).ok_or_else(|| {
                    let most = self.count;
                    refusal(format_args!(
                        "soft={list} names no number up to {most}; write it as 1,4:8,16:64:16"
                    ))
                })?
            }
        };
        let hosts = self.hint(c"host").unwrap_or_default().to_string_lossy().into();
        let hostfile = self.hint(c"hostfile").map_or(PathBuf::new(), |file| here.join(file));
        Ok(SpawnedProgram { command, counts, hosts, hostfile, directory })
    }
}

fn can_run(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

fn is_on_path(program: &OsStr) -> bool {
    let path = env::var_os("PATH").filter(|_| !program.as_bytes().contains(&b'/'));
    path.is_some_and(|path| env::split_paths(&path).any(|folder| can_run(&folder.join(program))))
}

/// Other launchers end the parents too if a program is missing.
fn check_presence(program: &SpawnedProgram) -> Result<()> {
    let is_elsewhere = !program.hosts.is_empty() || program.hostfile != Path::new("");
    let name = &program.command[0];
    if is_elsewhere || program.directory.join(name).is_file() || is_on_path(name) {
        return Ok(());
    }
    Err(refusal(format_args!("cannot start {name:?}: no such program; check its name and PATH")))
}

impl Runtime {
    /// The root's part. Returns how many ranks of each program have started, and the socket to their rank 0.
    fn start_children(&self, children: &[Child]) -> Result<(Vec<u32>, Socket)> {
        self.check_reach()?;
        let programs = children.iter().map(Child::describe).collect::<Result<Vec<_>>>()?;
        if programs.iter().all(|program| program.most() == 0) {
            return Err(refusal("no process was asked for"));
        } else if self.rte.overseer().is_none() {
            programs.iter().try_for_each(check_presence)?;
        }
        let port = self.new_port()?;
        let spawn = Spawn { port: port.name.to_string(), programs };
        let had_launcher = self.rte.overseer().is_some();
        let start = || {
            let counts = quietly(|| self.rte.spawn(&spawn)).map_err(refusal)?;
            if !had_launcher {
                self.hand_names_to_launcher();
            }
            let deadline = self.rte.overseer().map(|_| Instant::now() + CONNECT_TIME);
            let lonely = |error| refusal(format_args!("the new ranks have not connected: {error}"));
            Ok((counts, port.accept(deadline).map_err(lonely)?))
        };
        let started = self.while_polling(CALL, start).map_err(refusal)?;
        self.start_threads().and(started)
    }

    /// Starts a job of some programs, which count only at the root.
    pub fn spawn(&self, children: Result<Vec<Child>>, root: i32, comm: CommId) -> Spawned {
        let mut counts = Vec::new();
        let spawn = || {
            let (is_root, tree) = (self.is_root(comm, root)?, self.tree_of(comm)?);
            // No process is started for a group that cannot be joined.
            self.gather_broadcast(&tree, Vec::new())?;
            let asked: Vec<_> = children.iter().flatten().map(|child| child.count).collect();
            let outcome = is_root.then(|| self.start_children(&children?));
            let news = outcome.as_ref().map(|outcome| {
                let started = |index| outcome.as_ref().ok()?.0.get(index).copied();
                Ok(asked
                    .iter()
                    .enumerate()
                    .flat_map(|(at, &it)| [it, started(at).unwrap_or(0)])
                    .collect())
            });
            counts = self.announce(&tree, news)?.as_chunks().0.into();
            self.join_by((CALL, comm), outcome.map(|outcome| Ok(outcome?.1)))
        };
        let comm = spawn().map_err(|error| match error.class() {
            ErrorClass::Port => refusal(error),
            _ => error,
        });
        if comm.is_err() {
            counts.iter_mut().for_each(|[_, started]| *started = 0);
        }
        Spawned { comm, counts }
    }

    /// For a job that has been spawned, at its start.
    pub(crate) fn connect_to_parents(&self) -> Result<()> {
        let Some(port) = quietly(|| self.rte.parent_port()) else { return Ok(()) };
        let parent = self.call_port(Ok(&port), &Info::default(), 0, CommId::WORLD)?;
        self.shared.with(|engine| engine.objects.comms.parent = Some(parent));
        self.set_name(parent, b"MPI_COMM_PARENT")
    }

    /// The intercommunicator to the job that has spawned this one, unless there is none or it has been freed.
    pub fn parent_comm(&self) -> Option<CommId> {
        self.shared.with(|engine| engine.objects.comms.parent)
    }

    /// The same, for a caller that owns it from now on.
    pub fn take_parent_comm(&self) -> Option<CommId> {
        self.shared.with(|engine| engine.objects.comms.parent.take())
    }

    /// How many processes can usefully run in all.
    pub fn universe_size(&self) -> u32 {
        quietly(|| self.rte.universe_size()).unwrap_or(0).min(i32::MAX as u32).max(self.rte.size())
    }
}

#[test]
fn soft_lists_are_fortran_triplets() {
    assert_eq!(soft_counts("2:10:2,7", 9), Some(vec![2, 4, 6, 7, 8]));
    assert_eq!(soft_counts("8:-3:-3, 100, 1:2", 8), Some(vec![1, 2, 5, 8]));
    assert_eq!(soft_counts("0:2000000000", 2), Some(vec![0, 1, 2]));
    assert_eq!(["", "1:2:0", "a", "1:2:3:4"].map(|list| soft_counts(list, 4)), [const { None }; 4]);
}
