//! Work requests: what is posted to a queue.

use std::mem::MaybeUninit;
use std::ptr;

use ironrail_sys::*;

use crate::{LocalKey, RemoteKey};

/// The local bytes of a work request.
#[derive(Clone, Copy)]
pub struct Segment(ibv_sge);

impl Segment {
    /// No bytes.
    pub const EMPTY: Self = Self(ibv_sge { addr: 0, length: 0, lkey: 0 });

    /// `len` bytes at `start`, within the region that `key` names.
    #[inline]
    pub fn new(start: *const u8, len: u32, key: LocalKey) -> Self {
        Self(ibv_sge { addr: start as u64, length: len, lkey: key.0 })
    }

    /// Bytes that need no registration because they are sent with [`SendFlags::INLINE`].
    #[inline]
    pub fn inline(bytes: &[u8]) -> Self {
        // A length that does not fit becomes one that every device refuses.
        Self::new(bytes.as_ptr(), bytes.len().try_into().unwrap_or(i32::MAX as u32), LocalKey(0))
    }

    /// Some adapters read a length of 0 as 2 GiB, so an empty segment is left out of its request.
    #[inline]
    fn count(&self) -> i32 {
        (self.0.length != 0).into()
    }
}

/// A place in a peer's registered memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote {
    /// The address in the peer's process.
    pub address: u64,
    /// The key of the region that holds it.
    pub key: RemoteKey,
}

/// What a request on a reliable connection does with its [`Segment`].
///
/// An atomic acts on an aligned 64-bit word, and puts its old value in a segment of 8 bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operation {
    /// Sends it to the peer's next receive buffer.
    Send,
    /// Sends it, with an immediate value that appears in the peer's completion.
    SendWithImmediate(u32),
    /// Writes it to the peer's memory.
    Write(Remote),
    /// Fills it from the peer's memory.
    Read(Remote),
    /// Adds to the word.
    FetchAdd(Remote, u64),
    /// Replaces the word if it has the expected value.
    CompareSwap {
        /// The word.
        word: Remote,
        /// The value to compare it with.
        expected: u64,
        /// The value to store.
        new: u64,
    },
}

bitflags::bitflags! {
    /// How a request is posted.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SendFlags: u32 {
        /// Report success too. Only a completion frees the queue slots of the requests up to it.
        const SIGNALED = IBV_SEND_SIGNALED;
        /// Copy the bytes of a send or write during the call.
        const INLINE = IBV_SEND_INLINE;
        /// Start only when earlier reads and atomics have finished.
        const FENCE = IBV_SEND_FENCE;
        /// Notify a receiver whose queue is armed for solicited completions only.
        const SOLICITED = IBV_SEND_SOLICITED;
    }
}

/// A request that points at `segment`.
#[inline(always)]
pub(crate) fn send_request(
    id: u64,
    operation: Operation,
    segment: &mut Segment,
    flags: SendFlags,
) -> ibv_send_wr {
    let mut request = ibv_send_wr {
        wr_id: id,
        num_sge: segment.count(),
        sg_list: &mut segment.0,
        send_flags: flags.bits(),
        ..Default::default()
    };
    let rdma = |at: Remote| ibv_send_wr__bindgen_ty_2__bindgen_ty_1 {
        remote_addr: at.address,
        rkey: at.key.0,
    };
    let atomic = |at: Remote, compare_add, swap| ibv_send_wr__bindgen_ty_2__bindgen_ty_2 {
        remote_addr: at.address,
        compare_add,
        swap,
        rkey: at.key.0,
    };
    request.opcode = match operation {
        Operation::Send => IBV_WR_SEND,
        Operation::SendWithImmediate(value) => {
            request.__bindgen_anon_1.imm_data = value.to_be();
            IBV_WR_SEND_WITH_IMM
        }
        Operation::Write(to) => {
            request.wr.rdma = rdma(to);
            IBV_WR_RDMA_WRITE
        }
        Operation::Read(from) => {
            request.wr.rdma = rdma(from);
            IBV_WR_RDMA_READ
        }
        Operation::FetchAdd(word, addend) => {
            request.wr.atomic = atomic(word, addend, 0);
            IBV_WR_ATOMIC_FETCH_AND_ADD
        }
        Operation::CompareSwap { word, expected, new } => {
            request.wr.atomic = atomic(word, expected, new);
            IBV_WR_ATOMIC_CMP_AND_SWP
        }
    };
    request
}

/// Links `receives` into chains on the stack and hands each chain to `post`, until that returns a
/// status other than 0.
#[inline]
pub(crate) fn post_receives(
    receives: impl IntoIterator<Item = (u64, Segment)>,
    mut post: impl FnMut(*mut ibv_recv_wr) -> i32,
) -> i32 {
    const CHAIN: usize = 32;
    let mut receives = receives.into_iter().fuse();
    let mut space = [const { MaybeUninit::<(ibv_recv_wr, ibv_sge)>::uninit() }; CHAIN];
    loop {
        let mut first = ptr::null_mut();
        let mut link = &raw mut first;
        for (slot, (id, segment)) in space.iter_mut().zip(&mut receives) {
            let slot = slot.as_mut_ptr();
            // SAFETY: `slot` and `link` point into this frame, and no reference covers either.
            unsafe {
                let request = ibv_recv_wr {
                    wr_id: id,
                    next: ptr::null_mut(),
                    sg_list: &raw mut (*slot).1,
                    num_sge: segment.count(),
                };
                slot.write((request, segment.0));
                *link = &raw mut (*slot).0;
                link = &raw mut (*slot).0.next;
            }
        }
        if first.is_null() {
            return 0;
        }
        match post(first) {
            0 => {}
            status => return status,
        }
    }
}
