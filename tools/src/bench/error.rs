//! The error of a benchmark, which is only ever printed.

pub(super) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
