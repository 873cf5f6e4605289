//! The point-to-point layer: tagged messages, matched in MPI's order.
//!
//! [`Pml`] runs the `ob1` protocols over a rank's [`Transports`](ironrail_btl::Transports), or
//! the `cm` protocols over libfabric. It never blocks and starts no thread: its owner calls
//! [`Pml::progress`]. This crate may use `btl`, `datatype`, `rte`, `mca` and `sys`. It knows
//! contexts, not communicators, so a message can arrive before its communicator exists.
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

mod buffer;
mod cm;
mod config;
mod envelope;
mod error;
mod flow;
mod ob1;
mod report;
mod request;

pub use buffer::Buffer;
#[doc(hidden)]
pub use cm::Selection;
pub use config::Config;
pub use envelope::{Context, Envelope, Pattern, Tag};
pub use error::{Error, Stale};
#[doc(hidden)]
pub use ob1::{FIRST_MAIL_KIND, Letter, MAIL_TOKEN, Parcel, Unmatched, Waiting, protocols};
pub use ob1::{MessageId, Mode, Pml};
pub use report::{Counters, Protocol, RailReport, Tally};
pub use request::{RequestId, Status};
