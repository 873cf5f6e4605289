//! Why a job ended badly, as an exit status and a message.

use std::fmt::Display;
use std::io;

use ironrail_rte::host_name;

use super::signals;
use crate::diagnostics::print_message;

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) status: u8,
    /// Empty if nothing is to be printed.
    pub(super) message: String,
    /// The rank or process that the message is about, until [`of`](Self::of) puts it in the text.
    pub(super) rank: Option<usize>,
}

impl Failure {
    pub(super) fn new(status: u8, message: impl Display) -> Self {
        Self { status, message: message.to_string(), rank: None }
    }

    pub(super) fn of_rank(rank: usize, status: u8, cause: impl Display) -> Self {
        Self { rank: Some(rank), ..Self::new(status, cause) }
    }

    /// Puts the name of its rank into the text.
    pub(super) fn of(self, rank: &str) -> Self {
        Self::new(self.status, format!("{rank} {}", self.message))
    }

    pub(super) fn killed(rank: usize, signal: i32) -> Self {
        let cause = format!("was killed by {}", signals::describe(signal));
        Self::of_rank(rank, signals::exit_status(signal), cause)
    }

    pub(super) fn interrupted(signal: i32) -> Self {
        let message = format!("ended the job on {}", signals::describe(signal));
        Self::new(signals::exit_status(signal), message)
    }
}

/// Prints the failure, if any, and returns the exit status.
pub(super) fn report_outcome(outcome: Result<(), Failure>) -> u8 {
    let Err(Failure { status, message, .. }) = outcome else { return 0 };
    print_message(message);
    status
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(1, format!("the launcher on {} cannot go on: {error}", host_name()))
    }
}

impl From<ironrail_mca::Error> for Failure {
    fn from(error: ironrail_mca::Error) -> Self {
        Self::new(1, error)
    }
}
