//! What reliable and datagram queue pairs have in common.

use std::io;
use std::ptr::{self, NonNull};

use ironrail_sys::*;

use crate::error::cause_of;
use crate::work::post_receives;
use crate::{
    CompletionQueue, Context, Error, ProtectionDomain, Result, Segment, SharedReceiveQueue,
};

pub(crate) struct QueuePair {
    raw: NonNull<ibv_qp>,
    /// What the device granted, which may be more than was asked.
    pub(crate) capacity: ibv_qp_cap,
    domain: ProtectionDomain,
    _completions: CompletionQueue,
    _receives: Option<SharedReceiveQueue>,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for QueuePair {}
// SAFETY: as for `Send`.
unsafe impl Sync for QueuePair {}

impl Drop for QueuePair {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { (self.context().library().ibv_destroy_qp)(self.raw()) };
    }
}

impl QueuePair {
    pub(crate) fn new(
        kind: ibv_qp_type,
        domain: &ProtectionDomain,
        completions: &CompletionQueue,
        receives: Option<&SharedReceiveQueue>,
        capacity: ibv_qp_cap,
    ) -> Result<Self> {
        let context = domain.context();
        // A provider would take another provider's queue for one of its own.
        if completions.context().raw() != context.raw() {
            let cause = io::Error::other("the completion queue belongs to another context");
            return Err(Error::call("ibv_create_qp", context.name(), cause));
        }
        let mut attributes = ibv_qp_init_attr {
            qp_type: kind,
            send_cq: completions.raw(),
            recv_cq: completions.raw(),
            srq: receives.map_or(ptr::null_mut(), SharedReceiveQueue::raw),
            cap: capacity,
            ..Default::default()
        };
        // SAFETY: the domain and the queues are alive, and of one context.
        let raw = unsafe { (context.library().ibv_create_qp)(domain.raw(), &mut attributes) };
        Ok(Self {
            raw: context.pinned("ibv_create_qp", raw)?,
            capacity: attributes.cap,
            domain: domain.clone(),
            _completions: completions.clone(),
            _receives: receives.cloned(),
        })
    }

    /// Moves to `state`, setting the members of `attributes` that `mask` names.
    pub(crate) fn enter(
        &mut self,
        state: ibv_qp_state,
        mut attributes: ibv_qp_attr,
        mask: ibv_qp_attr_mask,
    ) -> Result<()> {
        attributes.qp_state = state;
        let mask = (mask | IBV_QP_STATE) as i32;
        let modify = self.context().library().ibv_modify_qp;
        // SAFETY: the queue pair is alive and `attributes` is valid for writing.
        let status = unsafe { modify(self.raw(), &mut attributes, mask) };
        let call = match state {
            IBV_QPS_INIT => "ibv_modify_qp (to INIT)",
            IBV_QPS_RTR => "ibv_modify_qp (to RTR)",
            IBV_QPS_RTS => "ibv_modify_qp (to RTS)",
            _ => "ibv_modify_qp",
        };
        self.context().check(call, status)
    }

    /// # Safety
    ///
    /// What `request` points at stays valid for as long as the adapter uses it.
    #[inline(always)]
    pub(crate) unsafe fn post(&self, request: &mut ibv_send_wr) -> Result<()> {
        // SAFETY: the queue pair is alive, and the caller vouches for the request.
        match unsafe { ibv_post_send(self.raw(), request, &mut ptr::null_mut()) } {
            0 => Ok(()),
            status => Err(self.refusal(status)),
        }
    }

    /// # Safety
    ///
    /// Nothing else uses a buffer for as long as the adapter does.
    pub(crate) unsafe fn receive(
        &self,
        buffers: impl IntoIterator<Item = (u64, Segment)>,
    ) -> Result<()> {
        // SAFETY: the pair is alive, the chain is valid, and the caller vouches for the buffers.
        let post = |first| unsafe { ibv_post_recv(self.raw(), first, &mut ptr::null_mut()) };
        self.context().check("ibv_post_recv", post_receives(buffers, post))
    }

    #[cold]
    #[inline(never)]
    fn refusal(&self, status: i32) -> Error {
        Error::call("ibv_post_send", self.context().name(), cause_of(status))
    }

    pub(crate) fn number(&self) -> u32 {
        // SAFETY: the queue pair is alive, and its number never changes.
        unsafe { (*self.raw()).qp_num }
    }

    pub(crate) fn context(&self) -> &Context {
        self.domain.context()
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut ibv_qp {
        self.raw.as_ptr()
    }
}
