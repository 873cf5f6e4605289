//! The `ironrail` program, run as users run it.

mod allocations;
mod bench;
mod cc;
mod endings;
mod harness;
mod hosts;
mod info;
mod kills;

mod machines;
mod options;
mod output;
mod parameters;
mod placement;
mod pmi;
mod signals;
mod starting;
mod usage;
