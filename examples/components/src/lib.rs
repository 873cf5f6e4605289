//! Two components that a program adds to Ironrail at start-up. They use only its public interface.

mod chain;
mod unix;

pub use chain::Chain;
pub use unix::Unix;
