//! What a rank asks its launcher to start.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// A new job, whose ranks connect to a port in `MPI_Init`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spawn {
    /// The parents' port.
    pub port: String,
    /// Its programs, of which there is at least one.
    pub programs: Vec<SpawnedProgram>,
}

/// One program of a [`Spawn`]. Nothing in it holds a NUL.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpawnedProgram {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The numbers of ranks that would do, in ascending order. There is at least one.
    pub counts: Vec<u32>,
    /// Hosts, as for the launcher's `--host`. Empty for any.
    pub hosts: String,
    /// A hostfile. Empty for none.
    pub hostfile: PathBuf,
    /// Where its ranks start.
    pub directory: PathBuf,
}

impl SpawnedProgram {
    /// The largest of its counts.
    pub fn most(&self) -> u32 {
        self.counts.last().copied().unwrap_or(0)
    }
}

#[doc(hidden)]
impl Spawn {
    /// Its fields, each ended by a NUL.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut add = |field: &[u8]| bytes.extend(field.iter().chain(&[0]));
        add(self.port.as_bytes());
        for program in &self.programs {
            let counts: Vec<_> = program.counts.iter().map(u32::to_string).collect();
            add(counts.join(",").as_bytes());
            add(program.hosts.as_bytes());
            add(program.hostfile.as_os_str().as_bytes());
            add(program.directory.as_os_str().as_bytes());
            add(program.command.len().to_string().as_bytes());
            program.command.iter().for_each(|word| add(word.as_bytes()));
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.strip_suffix(&[0])?.split(|&byte| byte == 0);
        let text = |field: &[u8]| String::from_utf8(field.into()).ok();
        let word = |field: &[u8]| OsString::from_vec(field.into());
        let mut spawn = Self { port: text(fields.next()?)?, programs: Vec::new() };
        while let Some(counts) = fields.next() {
            spawn.programs.push(SpawnedProgram {
                counts: text(counts)?
                    .split(',')
                    .map(|it| it.parse().ok())
                    .collect::<Option<_>>()?,
                hosts: text(fields.next()?)?,
                hostfile: word(fields.next()?).into(),
                directory: word(fields.next()?).into(),
                command: (0..text(fields.next()?)?
                    .parse()
                    .ok()
                    .filter(|&words: &u32| words > 0)?)
                    .map(|_| fields.next().map(word))
                    .collect::<Option<_>>()?,
            });
        }
        (!spawn.programs.is_empty()).then_some(spawn)
    }
}

#[test]
fn a_request_reads_back_and_a_cut_program_is_refused() {
    let program = SpawnedProgram {
        command: ["a b", "", "line\nbreak"].map(OsString::from).into(),
        counts: vec![0, 2],
        directory: "/".into(),
        ..SpawnedProgram::default()
    };
    let spawn = Spawn { port: "port".into(), programs: vec![program] };
    let bytes = spawn.to_bytes();
    assert!((0..bytes.len()).all(|cut| Spawn::from_bytes(&bytes[..cut]).is_none()));
    assert_eq!(Spawn::from_bytes(&bytes), Some(spawn));
}
