//! The point-to-point layer: tagged messages, matched in MPI's order.
//!
//! [`Pml`] holds the [`base`], which has the requests, the matching and the flow control, and the
//! [`Module`] of one [`Component`], which moves the messages: `ob1` over a rank's transports, or `cm`
//! over libfabric. It never blocks and starts no thread: its owner calls [`Pml::progress`]. This crate
//! may use `bml`, `btl`, `datatype`, `rte`, `mca` and `sys`. It knows contexts, not communicators, so a
//! message can arrive before its communicator exists.
//!
//! ```
//! use ironrail_btl::Transports;
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_pml::{Buffer, Config, Context, Envelope, Mode, Pattern, Pml, Tag};
//! use ironrail_rte::Rank;
//!
//! let mut settings = Settings::new();
//! settings.set("btl", "self");
//! let mut registry = Registry::new(settings);
//! let transports = Transports::open(&ironrail_btl::Config::resolve(&mut registry), Rank(0))?;
//! let address = transports.address();
//! let mut pml = Pml::new(&Config::resolve(&mut registry), transports, 1, move |_| Ok(address.clone()))?;
//!
//! let (text, mut copy) = (*b"hello", [0; 5]);
//! let envelope = Envelope::new(Context(0), 0, Tag(7));
//! // SAFETY: both arrays outlive the operations and are left alone until then.
//! let receive = unsafe {
//!     pml.send(Rank(0), envelope, Buffer::bytes(text.as_ptr(), 5), Mode::Standard)?;
//!     pml.receive(Pattern::new(Context(0), None, None), Buffer::bytes(copy.as_mut_ptr(), 5))
//! };
//! while !pml.is_complete(receive)? {
//!     pml.progress();
//! }
//! assert_eq!(pml.take(receive)?.unwrap().envelope.tag, Tag(7));
//! assert_eq!(copy, text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod base;
mod cm;
mod component;
mod config;
mod dispatch;
mod envelope;
mod error;
mod inspect;
mod layer;
mod membership;
mod module;
mod ob1;
mod report;
mod selection;

pub use base::{MessageId, Mode, RequestId, Status};
pub use component::{Component, Job, Refusal};
pub use config::Config;
pub use envelope::{Context, Envelope, Pattern, Tag};
pub use error::{Error, Stale};
pub use inspect::{Unmatched, Waiting};
pub use ironrail_bml::Error as PeerError;
pub use ironrail_datatype::Buffer;
pub use layer::{Pml, SendOptions};
pub use membership::REVOKED;
pub use module::{Description, Module};
pub use ob1::protocols;
pub use report::{Counters, Protocol, RailReport, Tally};
pub use selection::{Select, Selection};
