//! A component for each framework, which a program adds to Ironrail at start-up.
//! They use only its public interface.

mod chain;
mod procmem;
mod stream;
mod unix;

pub use chain::Chain;
pub use procmem::Procmem;
pub use stream::Stream;
pub use unix::Unix;
