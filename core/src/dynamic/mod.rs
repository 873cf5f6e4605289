//! Dynamic processes: spawning, ports and published names, and parting from other jobs.
//!
//! Two groups meet over a socket between their leaders, and are then
//! introduced. A spawned job connects to a port of its parents'.

mod bridge;
mod connect;
pub(crate) mod farewell;
mod names;
mod port;
mod port_name;
mod spawn;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use self::spawn::{Child, Spawned};

/// What this rank offers to other jobs.
#[derive(Default)]
pub(crate) struct Services {
    ports: Mutex<HashMap<String, Arc<port::Port>>>,
    /// Each name that it has published, with its file unless another job has that.
    names: Mutex<HashMap<Vec<u8>, names::Published>>,
}
