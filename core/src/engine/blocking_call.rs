//! What a thread is waiting for, as a report on a hang would say it.

use crate::{Address, CommId, Request};

/// A blocking call, by its name in C, and what it waits for.
#[derive(Clone, Copy)]
pub(crate) struct BlockingCall(pub(crate) &'static str, pub(crate) Awaited);

#[derive(Clone, Copy)]
pub(crate) enum Awaited {
    Request(Request),
    /// That of a blocking receive, which cannot stay pending after a death.
    Receive(Request),
    /// Some or all of the program's requests.
    Requests,
    Probe(Address),
    Collective(CommId),
    Unknown,
}
