//! File I/O: the table of open files, non-blocking and split calls, and the reporting of failures. The data moves in
//! [`ironrail_io`].
//!
//! A non-blocking call is the blocking one, made by a thread of the file's. Its collective calls have one such thread,
//! which keeps them in order, and its independent ones another, so that they never wait for other ranks.

mod access;
mod group;
mod open_file;
mod queue;
mod reporter;
pub(crate) mod requests;
pub(crate) mod table;

pub use access::FileAccess;
pub use open_file::OpenFile;
