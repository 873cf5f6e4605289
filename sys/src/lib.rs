//! Raw bindings to libibverbs and librdmacm (rdma-core) and to libfabric, loaded at run time.
//!
//! The types are committed bindgen output, so building needs neither libclang nor the headers, and
//! a program runs where the library is absent. `scripts/bindings` regenerates them. This crate uses
//! no other Ironrail crate; `ironrail-verbs` is the safe layer over it.
//!
//! Names that come from the C headers are stable. Those that bindgen invents, which contain `bindgen`
//! or `Bindgen` (`__bindgen_anon_1`, `_bindgen_ty_2`), may change in any release.
//!
//! ```
//! match ironrail_sys::Library::load() {
//!     // SAFETY: the function takes any status and returns a static string.
//!     Ok(library) => println!("{:?}", unsafe {
//!         std::ffi::CStr::from_ptr((library.ibv_wc_status_str)(ironrail_sys::IBV_WC_SUCCESS))
//!     }),
//!     Err(reason) => println!("no RDMA here: {reason}"),
//! }
//! ```

#[allow(missing_docs, non_camel_case_types, unreachable_pub)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod bindings;
mod data_path;
pub mod fabric;
mod library;
mod rdma_cm;

pub use bindings::*;
pub use data_path::{
    ibv_poll_cq, ibv_post_recv, ibv_post_send, ibv_post_srq_recv, ibv_req_notify_cq,
};
pub use library::{Library, LoadError};
pub use rdma_cm::RdmaCmLibrary;
