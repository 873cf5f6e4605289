//! Whole runtimes, one on each thread, over the simulated transport.

mod jobs;
mod large_jobs;
mod lookups;
mod network;
