//! Loads libibverbs and finds its functions.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute_copy;

use crate::bindings::*;

/// Why libibverbs or librdmacm cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The dynamic loader refused, for the reason given.
    #[error("{0}; RDMA needs the package rdma-core")]
    Missing(String),
    /// The library lacks the function named.
    #[error("libibverbs has no {0}; RDMA needs rdma-core 32 or later")]
    TooOld(&'static str),
}

/// Declares [`Library`] from rows of symbol version, name and signature. The version matters: most
/// names also exist at `IBVERBS_1.0`, where they take structures of another layout.
macro_rules! functions {
    ($($version:literal $name:ident: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of libibverbs, each as its manual page describes it.
        ///
        /// Two are macros in C, and the functions behind them do less. `ibv_query_port` fills only
        /// the members up to `link_layer`, so pass it a zeroed [`ibv_port_attr`]. `ibv_reg_mr` does
        /// not take optional flags such as [`IBV_ACCESS_RELAXED_ORDERING`], which `ibv_reg_mr_iova2` does.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub struct Library {
            $(
                #[doc = concat!("`", stringify!($name), "` at `IBVERBS_", $version, "`.")]
                pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,
            )*
            /// `ibv_is_fork_initialized` at `IBVERBS_1.13`, which older libraries lack.
            pub ibv_is_fork_initialized: Option<unsafe extern "C" fn() -> ibv_fork_status>,
            /// `ibv_query_qp_data_in_order` at `IBVERBS_1.14`, which older libraries lack.
            pub ibv_query_qp_data_in_order:
                Option<unsafe extern "C" fn(*mut ibv_qp, ibv_wr_opcode, u32) -> c_int>,
        }

        // Each signature must equal the header's. This is type-checked and never linked.
        const _: fn(Library) = |library| {
            $(let _ = [library.$name, prototypes::$name];)*
            let _ = library.ibv_is_fork_initialized.unwrap_or(prototypes::ibv_is_fork_initialized);
            let _ = (library.ibv_query_qp_data_in_order)
                .unwrap_or(prototypes::ibv_query_qp_data_in_order);
        };

        impl Library {
            fn resolve(handle: &Handle) -> Result<Self, LoadError> {
                // SAFETY: each field has the type of its prototype, as checked above.
                unsafe {
                    Ok(Self {
                        $($name: handle
                            .function(
                                concat!(stringify!($name), "\0"),
                                concat!("IBVERBS_", $version, "\0"),
                            )
                            .ok_or(LoadError::TooOld(stringify!($name)))?,)*
                        ibv_is_fork_initialized: handle
                            .function("ibv_is_fork_initialized\0", "IBVERBS_1.13\0"),
                        ibv_query_qp_data_in_order: handle
                            .function("ibv_query_qp_data_in_order\0", "IBVERBS_1.14\0"),
                    })
                }
            }
        }
    };
}

functions! {
    "1.1" ibv_ack_async_event: fn(*mut ibv_async_event);
    "1.1" ibv_ack_cq_events: fn(*mut ibv_cq, c_uint);
    "1.1" ibv_alloc_pd: fn(*mut ibv_context) -> *mut ibv_pd;
    "1.1" ibv_close_device: fn(*mut ibv_context) -> c_int;
    "1.1" ibv_create_ah: fn(*mut ibv_pd, *mut ibv_ah_attr) -> *mut ibv_ah;
    "1.0" ibv_create_comp_channel: fn(*mut ibv_context) -> *mut ibv_comp_channel;
    "1.1" ibv_create_cq: fn(*mut ibv_context, c_int, *mut c_void, *mut ibv_comp_channel, c_int) -> *mut ibv_cq;
    "1.1" ibv_create_qp: fn(*mut ibv_pd, *mut ibv_qp_init_attr) -> *mut ibv_qp;
    "1.1" ibv_create_srq: fn(*mut ibv_pd, *mut ibv_srq_init_attr) -> *mut ibv_srq;
    "1.1" ibv_dealloc_pd: fn(*mut ibv_pd) -> c_int;
    "1.1" ibv_dereg_mr: fn(*mut ibv_mr) -> c_int;
    "1.1" ibv_destroy_ah: fn(*mut ibv_ah) -> c_int;
    "1.0" ibv_destroy_comp_channel: fn(*mut ibv_comp_channel) -> c_int;
    "1.1" ibv_destroy_cq: fn(*mut ibv_cq) -> c_int;
    "1.1" ibv_destroy_qp: fn(*mut ibv_qp) -> c_int;
    "1.1" ibv_destroy_srq: fn(*mut ibv_srq) -> c_int;
    "1.1" ibv_event_type_str: fn(ibv_event_type) -> *const c_char;
    "1.1" ibv_fork_init: fn() -> c_int;
    "1.1" ibv_free_device_list: fn(*mut *mut ibv_device);
    "1.1" ibv_get_async_event: fn(*mut ibv_context, *mut ibv_async_event) -> c_int;
    "1.1" ibv_get_cq_event: fn(*mut ibv_comp_channel, *mut *mut ibv_cq, *mut *mut c_void) -> c_int;
    "1.1" ibv_get_device_list: fn(*mut c_int) -> *mut *mut ibv_device;
    "1.1" ibv_get_device_name: fn(*mut ibv_device) -> *const c_char;
    "1.1" ibv_modify_qp: fn(*mut ibv_qp, *mut ibv_qp_attr, c_int) -> c_int;
    "1.1" ibv_modify_srq: fn(*mut ibv_srq, *mut ibv_srq_attr, c_int) -> c_int;
    "1.1" ibv_open_device: fn(*mut ibv_device) -> *mut ibv_context;
    "1.1" ibv_port_state_str: fn(ibv_port_state) -> *const c_char;
    "1.1" ibv_query_device: fn(*mut ibv_context, *mut ibv_device_attr) -> c_int;
    "1.11" _ibv_query_gid_ex: fn(*mut ibv_context, u32, u32, *mut ibv_gid_entry, u32, usize) -> c_int;
    "1.1" ibv_query_pkey: fn(*mut ibv_context, u8, c_int, *mut u16) -> c_int;
    "1.1" ibv_query_port: fn(*mut ibv_context, u8, *mut _compat_ibv_port_attr) -> c_int;
    "1.1" ibv_reg_mr: fn(*mut ibv_pd, *mut c_void, usize, c_int) -> *mut ibv_mr;
    "1.8" ibv_reg_mr_iova2: fn(*mut ibv_pd, *mut c_void, usize, u64, c_uint) -> *mut ibv_mr;
    "1.1" ibv_wc_status_str: fn(ibv_wc_status) -> *const c_char;
}

impl Library {
    /// Loads `libibverbs.so.1`. It is never unloaded, because its providers keep process-wide state.
    pub fn load() -> Result<Self, LoadError> {
        Self::resolve(&Handle::open(c"libibverbs.so.1")?)
    }
}

pub(crate) struct Handle(*mut c_void);

impl Handle {
    pub(crate) fn open(name: &CStr) -> Result<Self, LoadError> {
        // SAFETY: `name` is a C string, and names a system library that is safe to initialise.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        if handle.is_null() {
            // SAFETY: after a failure `dlerror` gives a C string that belongs to this thread.
            let reason = unsafe { CStr::from_ptr(libc::dlerror()) };
            return Err(LoadError::Missing(reason.to_string_lossy().into_owned()));
        }
        Ok(Self(handle))
    }

    /// # Safety
    ///
    /// Both strings end in a zero byte, and `F` is the function's pointer type.
    pub(crate) unsafe fn function<F>(&self, name: &str, version: &str) -> Option<F> {
        // SAFETY: the handle is open, and the caller vouches for the strings and for `F`.
        unsafe {
            let address = libc::dlvsym(self.0, name.as_ptr().cast(), version.as_ptr().cast());
            (!address.is_null()).then(|| transmute_copy(&address))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_library_is_named() {
        let error = Handle::open(c"libironrail-absent.so.1").err().unwrap().to_string();
        assert!(error.contains("libironrail-absent.so.1") && error.contains("rdma-core"));
    }

    #[test]
    fn an_absent_function_is_named() {
        let error = Library::resolve(&Handle::open(c"libc.so.6").unwrap()).err().unwrap();
        assert!(matches!(error, LoadError::TooOld("ibv_ack_async_event")));
    }
}
