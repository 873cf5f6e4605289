//! One-sided communication: windows, epochs, put, get and accumulate.
//!
//! No operation needs the target's program. Memory on this node is mapped or reached by
//! cross-memory attach, an adapter moves what it can, and the rest is served by whatever polls the
//! target's transports. This crate may use `bml` and what lies under it.
//!
//! [`Osc`] is one rank's state, and a user of its endpoints. The calls of [`Window`] take it through a [`Driver`], and let go of
//! it whenever they wait.
//!
//! ```
//! use std::cell::RefCell;
//!
//! use ironrail_bml::{Bml, Endpoints};
//! use ironrail_btl::Transports;
//! use ironrail_datatype::{Buffer, Datatype, Primitive};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_osc::{Config, Driver, Location, Lock, Member, Memory, Osc, Shape, Window};
//! use ironrail_rte::Rank;
//!
//! struct OneThread(RefCell<Bml<Osc>>);
//!
//! impl Driver for OneThread {
//!     fn wait<T>(&self, mut step: impl FnMut(&mut Osc, &mut Endpoints) -> Option<T>) -> T {
//!         let mut bml = self.0.borrow_mut();
//!         loop {
//!             let (osc, endpoints) = bml.first_mut();
//!             if let Some(result) = step(osc, endpoints) {
//!                 return result;
//!             }
//!             bml.progress();
//!         }
//!     }
//! }
//!
//! let osc = Osc::new(Config::resolve(&mut Registry::new(Settings::new())));
//! let endpoints = Endpoints::new(Transports::new(Rank(0)), 1, |_| Err("no peers".into()));
//! let driver = OneThread(RefCell::new(Bml::new(endpoints, osc)));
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
mod claims;
mod component;
mod config;
mod control;
mod create;
mod dynamic;
mod epochs;
mod error;
mod failure;
mod gather;
mod lock_groups;
mod locks;
mod node_memory;
mod operations;
mod pending;
mod polled_get;
mod ports;
mod regions;
mod relay;
mod selection;
mod serve;
mod sleepers;
mod state;
mod stripes;
mod table;
mod targets;
mod transfer;
mod wire;
mod words;

pub use accumulate::Update;
pub use component::{Access, Component, Module, Outline};
pub use config::Config;
pub use create::{Member, Memory, Shape};
pub use error::Error;
pub use gather::Collectives;
pub use locks::Lock;
pub use operations::{Location, Operation};
pub use state::{Driver, Osc, Segment, Window};

pub(crate) type Result<T> = std::result::Result<T, Error>;
