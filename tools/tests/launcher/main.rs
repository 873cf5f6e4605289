//! The `ironrail` program, run as users run it.

mod bench;
mod cc;
mod endings;
mod harness;
mod hosts;
mod info;
mod kills;

mod output;
mod parameters;
mod pmi;
mod starting;
mod usage;
