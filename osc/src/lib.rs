//! One-sided communication: windows, epochs, put, get and accumulate.
//!
//! No operation needs the target's program. Memory on this node is mapped or reached by
//! cross-memory attach, an adapter moves what it can, and the rest is served by whatever polls the
//! target's transports. This crate may use `pml`, for its rails and buffers only, and what lies
//! under it.
//!
//! [`Osc`] is one rank's state. The calls of [`Window`] take it through a [`Driver`], and let go of
//! it whenever they wait.
//!
//! ```
//! use std::cell::RefCell;
//!
//! use ironrail_btl::Transports;
//! use ironrail_datatype::{Datatype, Primitive};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_osc::{Config, Driver, Location, Lock, Member, Memory, Osc, Shape, Window};
//! use ironrail_pml::{Buffer, Pml};
//! use ironrail_rte::Rank;
//!
//! struct OneThread(RefCell<(Osc, Pml)>);
//!
//! impl Driver for OneThread {
//!     fn wait<T>(&self, mut step: impl FnMut(&mut Osc, &mut Pml) -> Option<T>) -> T {
//!         let (osc, pml) = &mut *self.0.borrow_mut();
//!         loop {
//!             if let Some(result) = step(osc, pml) {
//!                 return result;
//!             }
//!             pml.progress();
//!             osc.progress(pml);
//!         }
//!     }
//! }
//!
//! let mut registry = Registry::new(Settings::new());
//! let pml_config = ironrail_pml::Config::resolve(&mut registry);
//! let pml = Pml::new(&pml_config, Transports::new(Rank(0)), 1, |_| Err("no peers".into()))?;
//! let driver = OneThread(RefCell::new((Osc::new(Config::resolve(&mut registry)), pml)));
//!
//! let shape = Shape::new(0, vec![Member::new(Rank(0), 0)], Memory::Allocated(64), 8);
//! // SAFETY: the memory is the library's.
//! let window = unsafe { Window::create(&driver, shape, |mine| Ok(vec![mine.to_vec()])) }?;
//! let (value, datatype) = (7u64.to_ne_bytes(), Datatype::primitive(Primitive::U64));
//! window.lock(&driver, 0, Lock::Exclusive, true)?;
//! // SAFETY: `value` outlives the epoch.
//! unsafe { window.put(&driver, Buffer::bytes(value.as_ptr(), 8), Location::new(0, 3, 1, &datatype)) }?;
//! window.unlock(&driver, 0)?;
//! window.free(&driver, || Ok(()))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accumulate;
mod attach;
mod config;
mod control;
mod create;
mod dynamic;
mod epochs;
mod error;
mod locks;
mod operations;
mod pending;
mod regions;
mod serve;
mod state;
mod table;
mod transfer;
mod wire;

pub use accumulate::Update;
pub use config::Config;
pub use create::{Member, Memory, Shape};
pub use error::Error;
pub use locks::Lock;
pub use operations::{Location, Operation};
pub use state::{Driver, Osc, Segment, Window};

pub(crate) type Result<T> = std::result::Result<T, Error>;
