//! The collectives on many ranks in one thread, over a seeded network that misbehaves.

mod algorithms;
mod builder;
mod case;
mod job;
mod memory;
mod mistakes;
mod neighbours;
mod reductions;
mod runs;
mod selection;
mod shared_slots;
