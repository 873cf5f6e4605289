//! Whole runtimes, one on each thread, over the simulated transport.

mod graphs;
mod jobs;
mod large_jobs;
mod lookups;
mod network;
