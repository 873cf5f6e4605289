//! The messages between launcher and daemon, as bytes.
//!
//! Numbers are 32 bits, little-endian. Bytes and lists are led by their length, and so is a whole
//! message, whose first number is its kind.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::run::placement::policy::Policy;
use crate::run::spawn::{Executable, HostPlan, LocalRank};

/// The first bytes that the daemon sends. Its version and a newline follow.
pub(super) const GREETING: &[u8] = b"\0ironrail daemon ";
/// The number after the slash changes with the messages.
pub(super) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
/// Above the kernel's limit on a program's arguments and variables.
pub(super) const SIZE_LIMIT: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Message {
    Heartbeat,
    Data {
        channel: u32,
        bytes: Vec<u8>,
    },
    /// Returns flow-control credit for bytes of the channel that have been passed on.
    Credit {
        channel: u32,
        bytes: u32,
    },
    Close {
        channel: u32,
    },
    Start {
        plan: Box<HostPlan>,
        heartbeat_seconds: u32,
    },
    Started {
        process: u32,
        pid: u32,
    },
    /// With the status that `wait` gave.
    Exited {
        process: u32,
        status: u32,
    },
    /// The job whose first process has this number could not be started.
    Failed {
        first: u32,
        status: u8,
        message: String,
    },
    Signal {
        process: u32,
        signal: u32,
    },
    /// For every rank of the job, in the way that the launcher passes signals on.
    SignalAll {
        signal: u32,
    },
    Finish,
    /// Ranks that have aborted get time to exit by themselves.
    Kill {
        aborted: Vec<u32>,
        grace_millis: u32,
    },
    Done,
}

struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    fn numbers(&mut self, numbers: &[u32]) -> &mut Self {
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.numbers(&[bytes.len() as u32]).0.extend_from_slice(bytes);
        self
    }

    fn words(&mut self, words: &[OsString]) -> &mut Self {
        self.numbers(&[words.len() as u32]);
        words.iter().fold(self, |to, word| to.bytes(word.as_bytes()))
    }

    fn plan(&mut self, plan: &HostPlan) -> &mut Self {
        plan.policy.words.iter().for_each(|word| _ = self.bytes(word.as_bytes()));
        self.bytes(plan.host.as_bytes()).numbers(&[
            plan.first as u32,
            plan.bystanders as u32,
            plan.report_bindings.into(),
            plan.terminal.into(),
            plan.index as u32,
            plan.input.map_or(u32::MAX, |rank| rank as u32),
            plan.programs.len() as u32,
        ]);
        for program in &plan.programs {
            self.bytes(program.directory.as_os_str().as_bytes()).bytes(program.path.as_bytes());
            self.numbers(&[program.needs_directory.into(), program.has_only_those.into()])
                .words(&program.command);
            self.numbers(&[program.variables.len() as u32]);
            for (name, value) in &program.variables {
                self.bytes(name.as_bytes()).bytes(value.as_bytes());
            }
        }
        self.numbers(&[plan.local_ranks.len() as u32]);
        for local_rank in &plan.local_ranks {
            self.numbers(&[local_rank.rank as u32, local_rank.program as u32]);
            self.bytes(local_rank.cores.as_ref().map_or("", |cores| &cores.text).as_bytes())
                .words(&local_rank.wrapper);
        }
        self
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = self.number()? as usize;
        self.0.split_off(..length).map(Vec::from)
    }

    fn word(&mut self) -> Option<OsString> {
        self.bytes().map(OsString::from_vec)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }

    /// Grows with what is read, whatever length is claimed.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn plan(&mut self) -> Option<HostPlan> {
        let plan = HostPlan {
            policy: Policy::parse([self.text()?, self.text()?, self.text()?, self.text()?]).ok()?,
            host: self.text()?,
            first: self.number()? as usize,
            bystanders: self.number()? as usize,
            report_bindings: self.number()? != 0,
            terminal: self.number()? != 0,
            index: self.number()? as usize,
            input: Some(self.number()?).filter(|&rank| rank != u32::MAX).map(|rank| rank as usize),
            programs: self.list(|from| {
                Some(Executable {
                    directory: from.word()?.into(),
                    path: from.word()?,
                    needs_directory: from.number()? != 0,
                    has_only_those: from.number()? != 0,
                    command: from.list(Self::word).filter(|words| !words.is_empty())?,
                    variables: from.list(|f| Some((f.word()?, f.word()?)))?.into_iter().collect(),
                })
            })?,
            local_ranks: self.list(|from| {
                let (rank, program) = (from.number()? as usize, from.number()? as usize);
                let cores = Some(from.text()?).filter(|text| !text.is_empty());
                Some(LocalRank {
                    rank,
                    program,
                    cores: cores.map(|text| text.parse()).transpose().ok()?,
                    wrapper: from.list(Self::word)?,
                })
            })?,
        };
        plan.local_ranks
            .iter()
            .all(|local_rank| local_rank.program < plan.programs.len())
            .then_some(plan)
    }

    fn message(&mut self) -> Option<Message> {
        Some(match self.number()? {
            0 => Message::Heartbeat,
            1 => Message::Data { channel: self.number()?, bytes: self.bytes()? },
            2 => Message::Credit { channel: self.number()?, bytes: self.number()? },
            3 => Message::Close { channel: self.number()? },
            4 => Message::Start { heartbeat_seconds: self.number()?, plan: self.plan()?.into() },
            5 => Message::Exited { process: self.number()?, status: self.number()? },
            6 => Message::Failed {
                first: self.number()?,
                status: self.number()?.try_into().ok()?,
                message: self.text()?,
            },
            7 => Message::Finish,
            8 => Message::Kill { grace_millis: self.number()?, aborted: self.list(Self::number)? },
            9 => Message::Done,
            10 => Message::Signal { process: self.number()?, signal: self.number()? },
            11 => Message::SignalAll { signal: self.number()? },
            12 => Message::Started { process: self.number()?, pid: self.number()? },
            _ => return None,
        })
    }
}

/// Bytes that are not a message.
#[derive(Debug, PartialEq)]
pub(super) struct Garbled;

impl Message {
    pub(super) fn append_to(&self, buffer: &mut Vec<u8>) {
        let mut body = Vec::new();
        let mut to = Writer(&mut body);
        match self {
            Self::Heartbeat => to.numbers(&[0]),
            Self::Data { channel, bytes } => to.numbers(&[1, *channel]).bytes(bytes),
            Self::Credit { channel, bytes } => to.numbers(&[2, *channel, *bytes]),
            Self::Close { channel } => to.numbers(&[3, *channel]),
            Self::Start { plan, heartbeat_seconds } => {
                to.numbers(&[4, *heartbeat_seconds]).plan(plan)
            }
            Self::Exited { process, status } => to.numbers(&[5, *process, *status]),
            Self::Failed { first, status, message } => {
                to.numbers(&[6, *first, (*status).into()]).bytes(message.as_bytes())
            }
            Self::Finish => to.numbers(&[7]),
            Self::Kill { aborted, grace_millis } => {
                to.numbers(&[8, *grace_millis, aborted.len() as u32]).numbers(aborted)
            }
            Self::Done => to.numbers(&[9]),
            Self::Signal { process, signal } => to.numbers(&[10, *process, *signal]),
            Self::SignalAll { signal } => to.numbers(&[11, *signal]),
            Self::Started { process, pid } => to.numbers(&[12, *process, *pid]),
        };
        Writer(buffer).bytes(&body);
    }

    /// Takes the first message off `bytes`, if all of it is there.
    pub(super) fn take(bytes: &mut &[u8]) -> Result<Option<Self>, Garbled> {
        let mut from = Reader(bytes);
        let length = match from.number().map(|length| length as usize) {
            Some(length) if length > SIZE_LIMIT => return Err(Garbled),
            Some(length) if length <= from.0.len() => length,
            _ => return Ok(None),
        };
        let mut body = Reader(&from.0[..length]);
        *bytes = &from.0[length..];
        body.message().filter(|_| body.0.is_empty()).map(Some).ok_or(Garbled)
    }
}
