//! Raw bindings to libfabric: its exported functions, and the inline ones that Ironrail uses.

#[allow(missing_docs, non_camel_case_types, non_upper_case_globals, unreachable_pub)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod bindings;

use std::ffi::{c_char, c_int, c_void};

pub use self::bindings::*;
use crate::LoadError;
use crate::library::Handle;

/// Any source, for a receive.
pub const FI_ADDR_UNSPEC: fi_addr_t = u64::MAX;

/// Declares [`Library`]. The symbol versions are those of the structures in the bindings, which
/// later libraries go on serving.
macro_rules! functions {
    ($($version:literal $name:ident: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions that libfabric exports, each as its manual page describes it.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub struct Library {
            $(
                #[doc = concat!("`", stringify!($name), "` at `FABRIC_", $version, "`.")]
                pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,
            )*
        }

        // Each signature must equal the header's. This is type-checked and never linked.
        const _: fn(Library) = |library| {
            $(let _ = [library.$name, prototypes::$name];)*
        };

        impl Library {
            /// Loads `libfabric.so.1`, or says why not. It is never unloaded, because its
            /// providers keep process-wide state.
            pub fn load() -> Result<Self, String> {
                let handle = Handle::open(c"libfabric.so.1").map_err(|error| match error {
                    LoadError::Missing(why) => format!("{why}; install libfabric"),
                    other => other.to_string(),
                })?;
                // SAFETY: each field has the type of its prototype, as checked above.
                unsafe {
                    Ok(Self {
                        $($name: handle
                            .function(
                                concat!(stringify!($name), "\0"),
                                concat!("FABRIC_", $version, "\0"),
                            )
                            .ok_or("libfabric is too old; install 1.9 or later")?,)*
                    })
                }
            }
        }
    };
}

functions! {
    "1.3" fi_dupinfo: fn(*const fi_info) -> *mut fi_info;
    "1.1" fi_fabric: fn(*mut fi_fabric_attr, *mut *mut fid_fabric, *mut c_void) -> c_int;
    "1.3" fi_freeinfo: fn(*mut fi_info);
    "1.3" fi_getinfo: fn(u32, *const c_char, *const c_char, u64, *const fi_info, *mut *mut fi_info) -> c_int;
    "1.0" fi_strerror: fn(c_int) -> *const c_char;
    "1.0" fi_version: fn() -> u32;
}

/// Declares the calls that jump into the provider through one of an object's tables.
macro_rules! operations {
    ($($name:ident = $($table:ident).+ : $slot:ident($object:ident: $kind:ty $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        #[doc = concat!("The inline function `", stringify!($name), "` of the C header.")]
        ///
        /// # Safety
        ///
        #[doc = concat!("`", stringify!($object), "` is alive, and the rest is as `man ")]
        #[doc = concat!(stringify!($name), "` requires.")]
        #[inline]
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name($object: *mut $kind $(, $argument: $type)*) -> $result {
            // SAFETY: a provider fills every slot: one that it lacks returns an error. Every
            // object begins with its `fid`, which is what some slots take.
            unsafe { (*(*$object).$($table).+).$slot.unwrap_unchecked()($object.cast() $(, $argument)*) }
        }
    )*};
}

operations! {
    fi_close = ops: close(object: fid) -> c_int;
    fi_control = ops: control(object: fid, command: c_int, argument: *mut c_void) -> c_int;
    fi_domain = ops: domain(fabric: fid_fabric, info: *mut fi_info, made: *mut *mut fid_domain, context: *mut c_void) -> c_int;
    fi_av_open = ops: av_open(domain: fid_domain, attr: *mut fi_av_attr, made: *mut *mut fid_av, context: *mut c_void) -> c_int;
    fi_cq_open = ops: cq_open(domain: fid_domain, attr: *mut fi_cq_attr, made: *mut *mut fid_cq, context: *mut c_void) -> c_int;
    fi_endpoint = ops: endpoint(domain: fid_domain, info: *mut fi_info, made: *mut *mut fid_ep, context: *mut c_void) -> c_int;
    fi_av_insert = ops: insert(av: fid_av, names: *const c_void, count: usize, made: *mut fi_addr_t, flags: u64, context: *mut c_void) -> c_int;
    fi_cq_read = ops: read(cq: fid_cq, entries: *mut c_void, count: usize) -> isize;
    fi_cq_readerr = ops: readerr(cq: fid_cq, entry: *mut fi_cq_err_entry, flags: u64) -> isize;
    fi_ep_bind = fid.ops: bind(ep: fid_ep, other: *mut fid, flags: u64) -> c_int;
    fi_cancel = ops: cancel(ep: fid_ep, context: *mut c_void) -> isize;
    fi_getname = cm: getname(ep: fid_ep, name: *mut c_void, len: *mut usize) -> c_int;
    fi_trecv = tagged: recv(ep: fid_ep, base: *mut c_void, len: usize, desc: *mut c_void, from: fi_addr_t, tag: u64, ignore: u64, context: *mut c_void) -> isize;
    fi_tsend = tagged: send(ep: fid_ep, base: *const c_void, len: usize, desc: *mut c_void, to: fi_addr_t, tag: u64, context: *mut c_void) -> isize;
}
