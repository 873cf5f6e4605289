//! Objects that a program names by handle, so that a stale or made-up handle is noticed.
//!
//! Every layer keeps its requests, windows or communicators in [`Slots`], or in the simpler [`Table`] that is
//! built on it. This crate uses no other.
//!
//! ```
//! let mut table = ironrail_handles::Table::default();
//! let first = table.insert("first");
//! assert_eq!(table.remove(first), Some("first"));
//! let second = table.insert("second");
//! assert_eq!((table.get(first).is_none(), table.get(second).is_some()), (true, true));
//! ```

mod handle;
mod slots;
mod table;

pub use handle::Handle;
pub use slots::Slots;
pub use table::Table;
