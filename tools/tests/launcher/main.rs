//! The `ironrail` program, run as users run it.

mod cc;
mod endings;
mod harness;
mod output;
mod pmi;
mod starting;
