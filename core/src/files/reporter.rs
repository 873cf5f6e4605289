//! A file's error handler. The default one returns errors, which many programs never look at. So until the program
//! chooses a handler, a failure that may lose data is also printed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironrail_io::{Error, Result};
use ironrail_rte::Rank;

use crate::ErrorHandler;

pub(super) struct Reporter {
    chosen: Mutex<Option<ErrorHandler>>,
    /// The classes that have been printed, a bit each.
    printed: AtomicU64,
    rank: Rank,
}

impl Reporter {
    pub(super) fn new(chosen: Option<ErrorHandler>, rank: Rank) -> Self {
        Self { chosen: Mutex::new(chosen), printed: AtomicU64::new(0), rank }
    }

    pub(super) fn chosen(&self) -> MutexGuard<'_, Option<ErrorHandler>> {
        self.chosen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes on the outcome of a call that writes.
    pub(super) fn watch<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if self.chosen().is_none() {
                self.print(error);
            }
        })
    }

    /// Prints each class once, at the rank where it happened.
    pub(super) fn print(&self, error: &Error) {
        let bit = 1 << (error.class.0 % 64);
        if !error.is_relayed && self.printed.fetch_or(bit, Relaxed) & bit == 0 {
            let (rank, host) = (self.rank, ironrail_rte::host_name());
            ironrail_rte::warn_once(&error.cause, &format!("rank {rank} on {host}: {error}"));
        }
    }
}
