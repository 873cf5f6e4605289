//! The BTL management layer: one [`Endpoint`] for each peer, shared by the layers above.
//!
//! [`Endpoints`] finds the rails to a peer at first use, measures them where there is a choice, carries their
//! traffic over other paths while they are cut, and closes them when the peer fails.
//! [`Bml`] polls the transports and lends each active message to the
//! [`User`] that its kind belongs to. This crate may use `btl` and `rte`.
//!
//! ```
//! use ironrail_bml::{Bml, Endpoints, Garbled, User, UserId};
//! use ironrail_btl::{Frame, Transports};
//! use ironrail_mca::{Registry, Settings};
//! use ironrail_rte::Rank;
//!
//! #[derive(Default)]
//! struct Greetings(Vec<u8>);
//!
//! impl User for Greetings {
//!     fn id() -> UserId {
//!         UserId::outside(0)
//!     }
//!     fn receive(&mut self, frame: Frame<'_>) -> Result<(), Garbled> {
//!         self.0.extend(frame.payload);
//!         Ok(())
//!     }
//! }
//!
//! let config = ironrail_btl::Config::resolve(&mut Registry::new(Settings::new()));
//! let endpoints = Endpoints::new(Transports::open(&config, Rank(0))?, 1, |_| Err("no peers".into()));
//! let mut bml = Bml::new(endpoints, Greetings::default());
//!
//! let (_, endpoints) = bml.first_mut();
//! let rail = endpoints.connect(Rank(0))?.primary_rail();
//! let kind = Greetings::id().kind(0);
//! endpoints.am_send(rail, kind, &[], 5, |space| space.copy_from_slice(b"hello")).unwrap();
//! while bml.first().0.is_empty() {
//!     bml.progress();
//! }
//! assert_eq!(bml.first().0, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dispatch;
mod endpoint;
mod endpoints;
mod error;
mod failover;
mod nudges;
mod other_jobs;
mod peer_table;
mod user;
mod user_id;
mod wire;

pub use dispatch::Bml;
pub use endpoint::{Endpoint, MAX_RAILS, RailState};
pub use endpoints::{Clock, Endpoints};
pub use error::{Error, Garbled};
pub use other_jobs::Parting;
pub use peer_table::PeerTable;
pub use user::User;
pub use user_id::UserId;
