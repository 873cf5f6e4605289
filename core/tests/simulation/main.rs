//! Whole runtimes, one on each thread, over the simulated transport.

mod jobs;
mod lookups;
mod network;
