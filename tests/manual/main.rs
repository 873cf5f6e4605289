//! The blocks of the manual that are tests themselves. `../build.rs` extracts them.

include!(concat!(env!("OUT_DIR"), "/manual_tests.rs"));
