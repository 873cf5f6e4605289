//! Whole jobs in one thread, over a seeded network that misbehaves.

mod job;
mod matching;
mod protocols;
