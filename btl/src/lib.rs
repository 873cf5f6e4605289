//! Byte-transfer layers: they move frames between ranks, and put, get and update remote memory.
//!
//! The contract is [`Btl`]. The built-in components are `self`, `sm` (shared memory), `tcp` and `verbs`.
//! [`Transports`] holds the modules of one rank and picks the [`Rail`]s to each peer. This crate
//! may use `verbs`, `mca`, `rte` and the short copy of `datatype`; it knows nothing of tags or ordering.
//!
//! ```
//! use ironrail_btl::{Config, Error, Frame, Kind, Sink, Stage, Token, Transports};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_rte::Rank;
//!
//! struct Inbox(Vec<u8>);
//! impl Sink for Inbox {
//!     fn frame(&mut self, frame: Frame<'_>) {
//!         self.0.extend(frame.payload);
//!     }
//!     fn completed(&mut self, _: Token, _: Stage) {}
//!     fn failed(&mut self, error: Error) {
//!         panic!("{error}");
//!     }
//! }
//!
//! let mut settings = Settings::new();
//! settings.set("btl", "self");
//! let config = Config::resolve(&mut Registry::new(settings));
//! let mut transports = Transports::open(&config, Rank(0))?;
//! let rail = transports.connect(Rank(0), &transports.address())?[0];
//! transports.try_send_bytes(rail, Kind(1), b"header", b"hello").unwrap();
//!
//! let mut inbox = Inbox(Vec::new());
//! transports.poll(&mut inbox);
//! assert_eq!(inbox.0, b"hello");
//! # Ok::<(), Error>(())
//! ```

mod component;
mod config;
mod descriptors;
mod dispatch;
mod error;
mod host;
mod loopback;
mod modex;
mod module;
mod outside;
mod pairing;
mod prefetch;
mod properties;
mod rdma;
mod recovery;
mod registration;
mod reports;
mod roster;
mod secret;
mod shared_region;
mod shortcut;
mod signals;
#[cfg(feature = "sim")]
pub mod sim;
mod sm;
mod spares;
mod stable_box;
#[cfg(feature = "suite")]
pub mod suite;
mod tcp;
mod transports;
mod unnamed_file;
pub mod valgrind;
mod verbs;

pub use component::{Component, Plugin};
pub use config::Config;
pub use error::Error;
pub use host::Spread;
pub use module::{
    Btl, Busy, Disconnect, Endpoint, Frame, Kind, Link, MAX_HEADER, MAX_SHORT, Mover, Reach,
    RegistrationCost, Sink,
};
pub use prefetch::{prefetch_for_read, prefetch_for_write};
pub use properties::{Flags, Properties};
pub use rdma::{Access, Atomic, Key, Local, Operation, Registration, Remote, Stage, Token};
pub use recovery::{Health, KeptFrame, LinkState, Patience, Receipt, Recover, Remains, Replay};
pub use registration::locked_memory_limit;
pub use roster::Alias;
pub use shared_region::{RegionHandle, SharedRegion};
pub use shortcut::Shortcut;
pub use signals::with_signals_blocked;
pub use sm::{Distance, StreamingCopy, kernel_copy_is_slow, may_attach, streaming_copy};
pub use spares::Path;
pub use transports::{Rail, Transports};
#[doc(hidden)]
pub use verbs::nearness::distance as numa_distance;
