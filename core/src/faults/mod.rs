//! Failed processes, and the calls by which a program recovers from them (ULFM).
//!
//! A peer goes through three stages:
//!
//! | stage | from | then |
//! |---|---|---|
//! | failed | its link is lost, or its death is announced | operations that name it fail, and no collective with it starts |
//! | confirmed | the launcher has announced its death | agreements go on without it |
//! | settled | a few milliseconds later | collectives that are under way give up |
//!
//! Under `mpi_ft_enable` a lost link is reported to the launcher, which ends one of the two ranks. So all survivors
//! come to know of the same deaths, and none of a rank that lives. Otherwise the three stages are one.

mod agreement;
mod ballot;
mod calls;
mod consensus;
mod deaths;
mod receives;
mod revocation;

use std::collections::VecDeque;

use ironrail_rte::{JobId, Rank};

use self::agreement::Agreements;
use crate::communicators::context::ContextId;
use crate::communicators::table::CommRef;

#[derive(Default)]
pub(crate) struct Faults {
    /// Whether `mpi_ft_enable` is set.
    pub(crate) is_tolerant: bool,
    /// Whether a request from any source can report a death and go on. Rust's would have given up their buffers.
    pub(crate) keeps_wildcards: bool,
    /// How many peers had failed when it was last decided that the job goes on.
    survived: Option<usize>,
    confirmed: Vec<Rank>,
    /// The dead of other jobs that may have disconnected without a word. They end no job by themselves.
    aloof: Vec<Rank>,
    /// The latest deaths of processes that this rank does not know, but may be meeting.
    obituaries: VecDeque<(JobId, Rank)>,
    /// The communicators that were revoked while this rank was making them, and by whom.
    revoked_early: Vec<(Rank, ContextId)>,
    /// The revoked communicators of which no member has yet said that it passes the word on.
    relaying: Vec<(ContextId, CommRef)>,
    agreements: Agreements,
}

impl Faults {
    pub(crate) fn new(is_tolerant: bool) -> Self {
        Self { is_tolerant, ..Self::default() }
    }

    /// Whether nothing waits for signals.
    pub(crate) fn is_idle(&self) -> bool {
        self.revoked_early.is_empty() && self.agreements.is_idle()
    }
}
