//! Loads librdmacm and finds its functions.

use std::ffi::{c_char, c_int, c_void};

use crate::LoadError;
use crate::bindings::*;
use crate::library::Handle;

/// Declares [`RdmaCmLibrary`] from rows of symbol version, name and signature.
macro_rules! functions {
    ($($version:literal $name:ident: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of librdmacm, each as its manual page describes it.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub struct RdmaCmLibrary {
            $(
                #[doc = concat!("`", stringify!($name), "` at `RDMACM_", $version, "`.")]
                pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,
            )*
        }

        // Each signature must equal the header's. This is type-checked and never linked.
        const _: fn(RdmaCmLibrary) = |library| {
            $(let _ = [library.$name, prototypes::$name];)*
        };

        impl RdmaCmLibrary {
            /// Loads `librdmacm.so.1`. It is never unloaded.
            pub fn load() -> Result<Self, LoadError> {
                let handle = Handle::open(c"librdmacm.so.1")?;
                let absent = |name| LoadError::Missing(format!("librdmacm has no {name}"));
                // SAFETY: each field has the type of its prototype, as checked above.
                unsafe {
                    Ok(Self {
                        $($name: handle
                            .function(
                                concat!(stringify!($name), "\0"),
                                concat!("RDMACM_", $version, "\0"),
                            )
                            .ok_or_else(|| absent(stringify!($name)))?,)*
                    })
                }
            }
        }
    };
}

functions! {
    "1.0" rdma_accept: fn(*mut rdma_cm_id, *mut rdma_conn_param) -> c_int;
    "1.0" rdma_ack_cm_event: fn(*mut rdma_cm_event) -> c_int;
    "1.0" rdma_bind_addr: fn(*mut rdma_cm_id, *mut sockaddr) -> c_int;
    "1.0" rdma_connect: fn(*mut rdma_cm_id, *mut rdma_conn_param) -> c_int;
    "1.0" rdma_create_event_channel: fn() -> *mut rdma_event_channel;
    "1.0" rdma_create_id: fn(*mut rdma_event_channel, *mut *mut rdma_cm_id, *mut c_void, rdma_port_space) -> c_int;
    "1.0" rdma_destroy_event_channel: fn(*mut rdma_event_channel);
    "1.0" rdma_destroy_id: fn(*mut rdma_cm_id) -> c_int;
    "1.2" rdma_establish: fn(*mut rdma_cm_id) -> c_int;
    "1.0" rdma_event_str: fn(rdma_cm_event_type) -> *const c_char;
    "1.0" rdma_get_cm_event: fn(*mut rdma_event_channel, *mut *mut rdma_cm_event) -> c_int;
    "1.0" rdma_get_src_port: fn(*mut rdma_cm_id) -> u16;
    "1.2" rdma_init_qp_attr: fn(*mut rdma_cm_id, *mut ibv_qp_attr, *mut c_int) -> c_int;
    "1.0" rdma_listen: fn(*mut rdma_cm_id, c_int) -> c_int;
    "1.0" rdma_resolve_addr: fn(*mut rdma_cm_id, *mut sockaddr, *mut sockaddr, c_int) -> c_int;
    "1.0" rdma_resolve_route: fn(*mut rdma_cm_id, c_int) -> c_int;
}
