//! Ranks on other hosts.
//!
//! The launcher has an *agent*, such as `ssh`, start a daemon on each. They talk over the agent's
//! standard input and output alone: no port is opened, and no argument or variable of the job is
//! on a command line. The launcher gets a socket in memory for each of a remote rank's descriptors, and so
//! serves it as it does a local one. A batch system's tool may not carry those streams, so its daemons
//! [call back](callback) instead.
//!
//! ```text
//! launcher                                   daemon
//!  |            <-- (a shell's noise) GREETING |
//!  | Start -->                                 |   starts its ranks; again for each job that is spawned
//!  | <-- Data, Credit, Close, Heartbeat -->      |   PMI, input and output
//!  |               <-- Started, Exited, Failed |
//!  | Signal -->                                |   to one process
//!  | <-- SignalAll -->                         |   one that the launcher or the daemon got
//!  | Finish, or Kill -->                       |   after Kill, it ends its ranks
//!  |                     <-- Data, Close, Done |
//! ```
//!
//! End of file, or silence for `plm_rsh_heartbeat_timeout`, means that the other side is lost.

pub(super) mod agent;
pub(super) mod callback;
pub(super) mod daemon;
mod link;
mod message;
pub(super) mod starter;
#[cfg(test)]
mod tests;
