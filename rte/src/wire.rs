//! The PMI-1 line format and variables, shared with the launcher. Unstable.
//!
//! A line is `name=value` fields separated by blanks, the first being `cmd`.

pub use crate::encoding::{Piece, append, decode, encode, pieces};

/// The variable that holds the number of a rank's socket to its launcher.
pub const FD: &str = "PMI_FD";
/// The variable that holds a process's rank.
pub const RANK: &str = "PMI_RANK";
/// The variable that holds the number of ranks.
pub const SIZE: &str = "PMI_SIZE";
/// Set by our launcher: 1 if ranks outnumber the machine's usable CPUs, else 0.
pub const CROWDED: &str = "IRONRAIL_CROWDED";
/// Set by our launcher, as by Hydra: a rank's number among those of its host.
pub const LOCAL_RANK: &str = "MPI_LOCALRANKID";
/// Likewise, the count of those ranks.
pub const LOCAL_SIZE: &str = "MPI_LOCALNRANKS";
/// Set by our launcher: `FD:INODE` of the socket, which tells it from a later descriptor that has
/// the same number.
pub const SOCKET: &str = "IRONRAIL_PMI_SOCKET";

/// Set by our launcher: an abstract socket name that a rank binds to while it holds its connection. The part before the
/// last slash is where it gets that connection again, if a wrapper has closed it.
pub const CLAIM: &str = "IRONRAIL_PMI_CLAIM";
/// Set by our launcher: the number of ranks, again.
pub const OWN_SIZE: &str = "IRONRAIL_SIZE";

/// Set to 1 for the ranks of a job that another has spawned.
pub const SPAWNED: &str = "PMI_SPAWNED";
/// The key under which such a job finds its parents' port.
pub const PARENT_PORT: &str = "PARENT_ROOT_PORT_NAME";

/// The longest line that either side accepts, with its newline.
pub const LINE_LIMIT: usize = 4096;

/// The value of a field of a line.
pub fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_ascii_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
}

/// The exit status for an abort code: its low byte, but never success for a code other than 0.
pub fn exit_status(code: i32) -> u8 {
    match code as u8 {
        0 if code != 0 => 1,
        low => low,
    }
}

/// The field of `maxes` by which our launcher offers the commands below, and of `get_my_kvsname` by which a rank
/// shows that it runs on Ironrail.
pub const EXTENSIONS: &str = "ironrail_extensions";
/// Like `barrier_in`, among the ranks that have read a peer's keys or had theirs read. It ends their keys.
pub const LEAVE: &str = "ironrail_leave";
/// The field of an `init` from a process that has joined before.
pub const AGAIN: &str = "again";
/// The field of a `get` that names the rank whose key is awaited.
pub const AWAITS: &str = "awaits";
/// The field `open` is 0 once the rank has closed all its sessions and the world model, and 1 once it
/// opens one again. The reply has the same name.
pub const IN_USE: &str = "ironrail_in_use";
/// The rank is about to die of the signal in the field `signal`.
pub const CRASHED: &str = "ironrail_crashed";
/// What follows the field `topic` is a warning, to be printed unless another has had that topic.
pub const WARN: &str = "ironrail_warn";
/// The rank answers [inquiries](crate::Inquirer).
pub const LISTENING: &str = "ironrail_listening";
/// The launcher asks.
pub const ASK: &str = "ironrail_ask";
/// The rest of the line is a line of the answer.
pub const TELL: &str = "ironrail_tell";
/// The answer's end, with the ranks that are waited for.
pub const TOLD: &str = "ironrail_told";
/// The field `piece` is the next of a [`Spawn`](crate::Spawn). The last is answered by [`SPAWN_RESULT`].
pub const SPAWN: &str = "ironrail_spawn";
/// It comes once the new ranks are all in `MPI_Init`, with the `counts` of each program, or else with `why`.
pub const SPAWN_RESULT: &str = "spawn_result";
/// The rank's job must end, since one that it is connected to has failed.
pub const SHARE_FATE: &str = "ironrail_share_fate";
/// The rank has lost its link to `rank` of `job`.
pub const SUSPECT: &str = "ironrail_suspect";
/// From the launcher: the `ranks` of `job` have died.
pub const DIED: &str = "ironrail_died";
