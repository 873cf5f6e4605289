//! Programs for the safe Rust API. The launcher starts this binary again as their ranks.

mod allocation;
mod api;
mod collectives;
mod communicators;
mod crashes;
mod data;
mod drops;
mod dynamic;
mod lost_link;
#[path = "../../../btl/examples/messages.rs"]
mod messages;
#[path = "../../../verbs/examples/rdma.rs"]
mod rdma;
#[path = "../../../mpi/examples/survivor.rs"]
mod survivor;
#[path = "../../../coll/examples/two_stacks.rs"]
mod two_stacks;
mod windows;

use std::ffi::OsStr;

pub(crate) use self::data::COMPONENT;

/// The variable that makes this binary a rank, and names its program.
pub(crate) const PROGRAM: &str = "SUITE_RUST_PROGRAM";
pub(crate) fn run(program: &OsStr) {
    match program.to_str().unwrap() {
        "api" => api::main(),
        "communicators" => communicators::main(),
        "communicator_memory" => communicators::memory(),
        "collectives" => collectives::main(),
        "drops" => drops::main(),
        "meetings" => dynamic::meetings(),
        "deaths" => dynamic::deaths(),
        "survivor" => survivor::main(),
        "lost_link" => lost_link::main(),
        "windows" => windows::main(),
        "no_allocation" => allocation::main(),
        "panic" => drops::panic(),
        "panic_in_captured_value" => collectives::panic_in_captured_value(),
        "captured_value_calls_mpi" => collectives::captured_value_calls_mpi(),
        "fault" => crashes::of(crashes::fault),
        "abort" => crashes::of(|| std::process::abort()),
        "overflow" => crashes::of(crashes::overflow),
        "early_error" => drops::early_error(),
        "messages" => return messages::main().unwrap(),
        "rdma" => return rdma::main().unwrap(),
        "two_stacks" => return two_stacks::main().unwrap(),
        other => return crate::manual::run(other),
    }
    .unwrap();
}
