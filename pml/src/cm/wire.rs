//! What `cm` sends besides data. All ranks of a job have one byte order.

use bytemuck::{Pod, Zeroable};

use crate::Envelope;
use crate::base::Notice;

/// The bytes before a message's payload.
pub(super) const HEADER: usize = size_of::<Header>();

/// Begins whatever travels under a message's tag.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub(super) envelope: Envelope,
    /// The sender's rank in the job.
    pub(super) from: u32,
    pub(super) len: u64,
    /// The sender's key, if it awaits a reply.
    pub(super) send: u32,
    pub(super) kind: u32,
}

ironrail_datatype::pin_layout!(Header, size = 32, { envelope: 0, from: 12, len: 16, send: 24, kind: 28 });

impl Header {
    /// The message follows, and needs no reply.
    pub(super) const EAGER: u32 = 0;
    /// The message follows, or else is one run of bytes that must be asked for.
    pub(super) const OFFER: u32 = 1;
    /// The message must be asked for, and the sender has to pack it.
    pub(super) const SCATTERED_OFFER: u32 = 2;
    /// Takes an offer back, unless a receive has it.
    pub(super) const CANCEL: u32 = 3;
    /// A standard send within the eager limit, whose data may be asked for before a receive has matched.
    pub(super) const WITHHELD: u32 = 4;
}

/// What travels apart from the messages, mostly from a receiver to a sender.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Reply {
    pub(super) kind: u32,
    pub(super) from: u32,
    pub(super) send: u32,
    pub(super) receive: u32,
    pub(super) offset: u64,
    pub(super) len: u64,
}

ironrail_datatype::pin_layout!(Reply, size = 32, { kind: 0, from: 4, send: 8, receive: 12, offset: 16, len: 24 });

impl Reply {
    /// Send this range.
    pub(super) const WANTED: u32 = 0;
    /// Send this range, unless it is empty, and the send is over.
    pub(super) const LAST: u32 = 1;
    pub(super) const CANCELLED: u32 = 2;
    /// A [`Notice`] follows.
    pub(super) const NOTICE: u32 = 3;
    /// `send` more frames have been drawn out of the provider.
    pub(super) const CREDITS: u32 = 4;

    pub(super) const LONGEST: usize = size_of::<Self>() + size_of::<Notice>();

    pub(super) fn new(kind: u32, send: u32) -> Self {
        Self { kind, send, ..Self::zeroed() }
    }
}
