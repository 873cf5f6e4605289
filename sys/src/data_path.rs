//! The calls that libibverbs does not export: each jumps straight into the provider through the
//! context's table of operations.

use std::ffi::c_int;

use crate::bindings::{ibv_cq, ibv_qp, ibv_recv_wr, ibv_send_wr, ibv_srq, ibv_wc};

macro_rules! operations {
    ($($name:ident = $slot:ident($object:ident: $kind:ty $(, $argument:ident: $type:ty)*);)*) => {$(
        #[doc = concat!("The inline function `", stringify!($name), "` of the C header.")]
        ///
        /// # Safety
        ///
        #[doc = concat!("`", stringify!($object), "` is alive, and the rest is as `man ")]
        #[doc = concat!(stringify!($name), "` requires.")]
        #[inline]
        pub unsafe fn $name($object: *mut $kind $(, $argument: $type)*) -> c_int {
            // SAFETY: a live object has a live context, in which libibverbs fills every slot: one
            // that the provider lacks holds a function that returns an error.
            unsafe { (*(*$object).context).ops.$slot.unwrap_unchecked()($object $(, $argument)*) }
        }
    )*};
}

operations! {
    ibv_poll_cq = poll_cq(cq: ibv_cq, entries: c_int, completions: *mut ibv_wc);
    ibv_post_recv = post_recv(qp: ibv_qp, first: *mut ibv_recv_wr, bad: *mut *mut ibv_recv_wr);
    ibv_post_send = post_send(qp: ibv_qp, first: *mut ibv_send_wr, bad: *mut *mut ibv_send_wr);
    ibv_post_srq_recv =
        post_srq_recv(srq: ibv_srq, first: *mut ibv_recv_wr, bad: *mut *mut ibv_recv_wr);
    ibv_req_notify_cq = req_notify_cq(cq: ibv_cq, solicited_only: c_int);
}
