//! Parallel file I/O: views, file pointers, independent access and collective buffering.
//!
//! A [`File`] is one rank's part in a file that a [`Group`] has opened. Every call blocks; whoever wants one in the
//! background makes it from another thread. A [`Component`] moves the bytes, and the built-in one is `posix`.
//! This crate uses `mca` and `datatype`, and reaches other ranks only through the group.
//!
//! ```
//! use ironrail_datatype::{Datatype, Primitive};
//! use ironrail_io::View;
//!
//! // After a header of 100 bytes, this rank has two of every eight numbers.
//! let pair = Datatype::contiguous(2, &Primitive::F64.into())?;
//! let view = View::new(8, Datatype::resized(&pair, 0, 64)?)?.at(100)?;
//! assert_eq!(view.byte_offset(3)?, 100 + 64 + 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod agreement;
mod buffer_pool;
mod component;
mod config;
mod error;
mod file;
mod group;
mod hints;
mod independent;
mod mode;
mod open;
mod pointers;
mod posix;
mod tuning;
mod two_phase;
mod view;

pub use access::{Converter, Data, Direction, Position, Transfer};
pub use component::{Component, Facts, Module};
pub use config::Config;
pub use error::{Class, Error, Result};
pub use file::File;
pub use group::{Group, Ticket};
pub use hints::{Hint, Hints};
pub use mode::AccessMode;
pub use pointers::Seek;
pub use view::View;
