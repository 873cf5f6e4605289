//! Safe, owning wrappers over RDMA verbs, for InfiniBand and RoCE.
//!
//! Each object keeps alive the objects it was made from, so they can be dropped in any order, and
//! each can move to another thread. Posting is `unsafe`, because the adapter uses the memory after
//! the call returns; it allocates nothing. This crate uses only `ironrail-sys`.
//!
//! ```
//! use ironrail_verbs::Device;
//!
//! fn show_ports() -> ironrail_verbs::Result<()> {
//!     for device in Device::list()? {
//!         let context = device.open()?;
//!         for number in 1..=context.limits().ports {
//!             let port = context.port(number)?;
//!             println!("{}:{number} is {}", device.name(), port.state);
//!         }
//!     }
//!     Ok(())
//! }
//!
//! if let Err(reason) = show_ports() {
//!     println!("no RDMA here: {reason}");
//! }
//! ```

mod address;
mod buffer;
mod channel;
mod completion;
mod context;
mod device;
mod domain;
mod error;
mod event;
mod path;
mod port;
mod queue_pair;
mod rc;
mod rdma_cm;
mod region;
mod shared_queue;
mod ud;
mod work;

pub use address::{AddressHandle, Route};
pub use buffer::Buffer;
pub use channel::CompletionChannel;
pub use completion::{Completion, CompletionQueue, Status};
pub use context::{Atomics, Context, Limits};
pub use device::Device;
pub use domain::ProtectionDomain;
pub use error::{Error, Result};
pub use event::{Event, EventScope};
pub use path::PathRecord;
pub use port::{Gid, GidEntry, GidType, LinkLayer, Mtu, Port};
pub use rc::{Connection, RcQueuePair};
pub use rdma_cm::{CmEvent, CmId, ConnectionManager, PrivateData};
pub use region::{Access, LocalKey, MemoryRegion, RemoteKey};
pub use shared_queue::SharedReceiveQueue;
pub use ud::UdQueuePair;
pub use work::{Operation, Remote, Segment, SendFlags};
