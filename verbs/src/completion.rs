//! Completion queues and their entries.

use std::io;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use ironrail_sys::*;

use crate::device::text;
use crate::{CompletionChannel, Context, Error, Result};

/// Where the adapter reports finished work. Clones share it.
///
/// Overfilling it is fatal to every queue pair that uses it. When a queue pair fails, each of its
/// outstanding requests takes an entry, signalled or not.
#[derive(Clone)]
pub struct CompletionQueue {
    // A copy of the owner's pointer, which saves polling an indirection.
    raw: NonNull<ibv_cq>,
    owner: Arc<Owner>,
}

struct Owner {
    raw: NonNull<ibv_cq>,
    channel: CompletionChannel,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for Owner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owner {}
// SAFETY: as for `Owner`, which keeps the pointer alive.
unsafe impl Send for CompletionQueue {}
// SAFETY: as for `Send`.
unsafe impl Sync for CompletionQueue {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: every queue pair that used the queue held it, so none is left.
        unsafe { (self.channel.context().library().ibv_destroy_cq)(self.raw.as_ptr()) };
    }
}

impl CompletionQueue {
    /// Makes a queue with room for at least `entries`, which notifies `channel` when armed.
    pub fn new(channel: &CompletionChannel, entries: u32) -> Result<Self> {
        let context = channel.context();
        let create = context.library().ibv_create_cq;
        let entries = entries.try_into().unwrap_or(i32::MAX);
        // SAFETY: the context and the channel are alive.
        let raw = unsafe { create(context.raw(), entries, ptr::null_mut(), channel.raw(), 0) };
        let raw = context.pinned("ibv_create_cq", raw)?;
        Ok(Self { raw, owner: Arc::new(Owner { raw, channel: channel.clone() }) })
    }

    /// Takes as many completions as have arrived and fit in `space`, oldest first.
    #[inline]
    pub fn poll<'a>(&self, space: &'a mut [MaybeUninit<Completion>]) -> Result<&'a [Completion]> {
        let room = space.len().try_into().unwrap_or(i32::MAX);
        // Providers write only the members that apply, so `Completion` reads no others.
        // SAFETY: the queue is alive, and a `Completion` has the layout of an `ibv_wc`.
        let count = unsafe { ibv_poll_cq(self.raw(), room, space.as_mut_ptr().cast()) };
        match usize::try_from(count) {
            // SAFETY: a `Completion` is valid whatever its bytes.
            Ok(count) => Ok(unsafe { space[..count].assume_init_ref() }),
            Err(_) => Err(self.poll_error(count)),
        }
    }

    #[cold]
    fn poll_error(&self, status: i32) -> Error {
        let cause = io::Error::other(format!("provider status {status}"));
        Error::call("ibv_poll_cq", self.context().name(), cause)
    }

    /// Asks for one notification on the channel, at the next completion. Those already in the queue
    /// do not count.
    pub fn arm(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        self.context().check("ibv_req_notify_cq", unsafe { ibv_req_notify_cq(self.raw(), 0) })
    }

    /// Like [`arm`](Self::arm), for the next failure or receive of a
    /// [solicited](crate::SendFlags::SOLICITED) send. It does not undo an `arm`.
    pub fn arm_solicited(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        self.context().check("ibv_req_notify_cq", unsafe { ibv_req_notify_cq(self.raw(), 1) })
    }

    /// The channel that the queue notifies.
    pub fn channel(&self) -> &CompletionChannel {
        &self.owner.channel
    }

    pub(crate) fn context(&self) -> &Context {
        self.channel().context()
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut ibv_cq {
        self.raw.as_ptr()
    }
}

/// The outcome of one work request.
#[repr(transparent)]
pub struct Completion(MaybeUninit<ibv_wc>);

impl Completion {
    /// The identifier that the request was posted with.
    #[inline]
    pub fn id(&self) -> u64 {
        // SAFETY: every completion has this member.
        unsafe { (*self.0.as_ptr()).wr_id }
    }

    /// The number of the local queue pair.
    #[inline]
    pub fn queue_pair(&self) -> u32 {
        // SAFETY: every completion has this member.
        unsafe { (*self.0.as_ptr()).qp_num }
    }

    /// Whether the request succeeded.
    #[inline]
    pub fn status(&self) -> Status {
        // SAFETY: every completion has this member.
        Status(unsafe { (*self.0.as_ptr()).status })
    }

    /// For a successful receive, the length and the sender's immediate value if it gave one.
    #[inline]
    pub fn received(&self) -> Option<(usize, Option<u32>)> {
        let raw = self.0.as_ptr();
        // SAFETY: a successful completion has an opcode, a receive has a length and flags, and the
        // flags say whether there is an immediate value.
        unsafe {
            (self.status().is_success() && (*raw).opcode == IBV_WC_RECV).then(|| {
                let immediate = ((*raw).wc_flags & IBV_WC_WITH_IMM != 0)
                    .then(|| u32::from_be((*raw).__bindgen_anon_1.imm_data));
                ((*raw).byte_len as usize, immediate)
            })
        }
    }
}

/// How a work request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(ibv_wc_status);

impl Status {
    /// The request was dropped because its queue pair had failed.
    pub const FLUSHED: Self = Self(IBV_WC_WR_FLUSH_ERR);
    /// The peer did not acknowledge: it has gone, or the network is cut.
    pub const RETRIES_EXCEEDED: Self = Self(IBV_WC_RETRY_EXC_ERR);
    /// The peer's region does not exist, does not cover the range, or forbids the operation.
    pub const REMOTE_ACCESS: Self = Self(IBV_WC_REM_ACCESS_ERR);

    /// Whether the request succeeded.
    #[inline]
    pub fn is_success(self) -> bool {
        self.0 == IBV_WC_SUCCESS
    }

    /// The status in the words of libibverbs.
    pub fn describe(self, context: &Context) -> String {
        // SAFETY: any status has a static name.
        unsafe { text((context.library().ibv_wc_status_str)(self.0)) }
    }
}
