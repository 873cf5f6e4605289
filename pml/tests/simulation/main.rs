//! Whole jobs in one thread, over a seeded network that misbehaves.

mod budgets;
mod failover;
mod garbling;
mod job;
mod matching;
mod membership;
mod protocols;
mod rails;
