//! The headers of `ob1`'s frames. All ranks of a job have one byte order.
//!
//! [`Eager`], [`Open`], [`More`] and [`Cancel`] begin with a sequence number, counted for each
//! pair of ranks, and are handled in that order. The others answer these, and need no order.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ironrail_bml::{MAX_RAILS, UserId};
use ironrail_btl::{Kind, MAX_HEADER};
use ironrail_datatype::pin_layout;

use crate::Envelope;
use crate::base::{Announcement, Answer, Notice};

/// Just short of wrapping, so that every run crosses the wrap.
pub(super) const FIRST_SEQUENCE: u32 = u32::MAX - 20;

// Each rail has a bit of `Open::keyed_rails`, and their keys fit the 64 bytes that any frame holds.
const _: () = assert!(MAX_RAILS <= 8);

pub(super) trait Header: Pod {
    const KIND: Kind;

    #[inline(always)]
    fn parse(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }

    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        const { assert!(size_of::<Self>() <= MAX_HEADER) };
        bytemuck::bytes_of(self)
    }
}

macro_rules! headers {
    ($($(#[$doc:meta])* $kind:literal $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        #[repr(C)]
        pub(super) struct $name { $($(#[$field_doc])* pub(super) $field: $type,)* }

        impl Header for $name {
            const KIND: Kind = UserId::PML.kind($kind);
        }
    )*};
}

headers! {
    /// A whole message, which is the payload.
    0 Eager {
        sequence: u32,
        envelope: Envelope,
    }

    /// The start of any other message. Its payload and those of the [`More`] frames after it hold
    /// what is sent unasked: a key for each of `keyed_rails`, the last `tail` bytes of the message,
    /// and its first `head` bytes.
    1 Open {
        sequence: u32,
        envelope: Envelope,
        len: u64,
        /// Where the message lies in the sender, if it offers put or get; otherwise 0.
        address: u64,
        head: u32,
        tail: u32,
        /// The sender's name for the message.
        send: u32,
        /// The rails on which the message is registered for get.
        keyed_rails: u8,
        /// Non-zero if the sender stays in a call until the send is complete.
        is_awaited: u8,
        /// 0, [`Open::FIN`] or [`Open::WITHHELD`].
        fin: u16,
    }

    /// More of what the last [`Open`] announced.
    2 More {
        sequence: u32,
    }

    /// Asks for a message back, if no receive has matched it.
    3 Cancel {
        sequence: u32,
        envelope: Envelope,
        send: u32,
    }

    /// The receiver is done with a send.
    4 Fin {
        send: u32,
        /// Non-zero if it gave the message back.
        cancelled: u32,
    }

    /// Asks for a range of a message in [`Data`] frames.
    5 CopyWanted {
        send: u32,
        receive: u32,
        offset: u64,
        len: u64,
    }

    /// The payload belongs at `offset`.
    6 Data {
        receive: u64,
        offset: u64,
    }

    /// Asks for a range of a message to be put at `address`.
    7 PutWanted {
        range: CopyWanted,
        address: u64,
        key: u64,
        piece: u32,
        rail: u32,
    }

    /// The sender is done with a [`PutWanted`].
    8 PutDone {
        piece: u32,
        /// Zero if it could not put, and sends [`Data`] frames instead.
        landed: u32,
    }

    /// Asks for all that the receiver still needs in [`Data`] frames. No [`Fin`] follows.
    11 RestWanted {
        range: CopyWanted,
    }

    /// Stops or restarts the sender's messages: see [`reorder`](super::reorder).
    10 Gap {
        /// How often that has been asked. An odd number stops them.
        changes: u64,
    }
}

pin_layout!(Eager, size = 16, { sequence: 0, envelope: 4 });
pin_layout!(Open, size = 48, {
    sequence: 0, envelope: 4, len: 16, address: 24, head: 32, tail: 36, send: 40, keyed_rails: 44, is_awaited: 45,
    fin: 46,
});
pin_layout!(More, size = 4, { sequence: 0 });
pin_layout!(Cancel, size = 20, { sequence: 0, envelope: 4, send: 16 });
pin_layout!(Fin, size = 8, { send: 0, cancelled: 4 });
pin_layout!(CopyWanted, size = 24, { send: 0, receive: 4, offset: 8, len: 16 });
pin_layout!(Data, size = 16, { receive: 0, offset: 8 });
pin_layout!(PutWanted, size = 48, { range: 0, address: 24, key: 32, piece: 40, rail: 44 });
pin_layout!(PutDone, size = 8, { piece: 0, landed: 4 });
pin_layout!(RestWanted, size = 24, { range: 0 });
pin_layout!(Gap, size = 8, { changes: 0 });

impl Header for Notice {
    const KIND: Kind = UserId::PML.kind(9);
}

impl CopyWanted {
    /// The range, if it lies in a message of `len` bytes.
    pub(super) fn within(&self, len: usize) -> Option<Range<usize>> {
        let end = self.offset.checked_add(self.len).filter(|&end| end <= len as u64)?;
        Some(self.offset as usize..end as usize)
    }
}

impl From<Open> for Announcement {
    #[inline]
    fn from(open: Open) -> Self {
        Self {
            envelope: open.envelope,
            send: open.send,
            len: open.len as usize,
            unasked_len: open.unasked_len(),
            answer: match open.fin {
                0 => Answer::None,
                Open::WITHHELD => Answer::Withheld,
                _ => Answer::AtMatch,
            },
            details: [
                open.address,
                u64::from(open.is_awaited) << 40
                    | u64::from(open.keyed_rails) << 32
                    | u64::from(open.tail),
            ],
        }
    }
}

impl From<Announcement> for Open {
    fn from(message: Announcement) -> Self {
        let [address, rest] = message.details;
        let open = Self {
            envelope: message.envelope,
            len: message.len as u64,
            address,
            tail: rest as u32,
            send: message.send,
            keyed_rails: (rest >> 32) as u8,
            is_awaited: (rest >> 40) as u8,
            fin: (message.answer != Answer::None).into(),
            ..Self::zeroed()
        };
        Self { head: (message.unasked_len - open.preamble_len()) as u32, ..open }
    }
}

impl Open {
    /// The sender waits for [`Fin`].
    pub(super) const FIN: u16 = 1;
    /// It does, but only because it has kept back the data of a standard send within the eager
    /// limit. The receiver may ask for that before a receive has matched.
    pub(super) const WITHHELD: u16 = 2;

    pub(super) fn is_withheld(&self) -> bool {
        self.fin == Self::WITHHELD
    }

    /// Whether its parts fit in its message, and the frame's payload in them.
    pub(super) fn is_sound(&self, payload: usize) -> bool {
        u64::from(self.head) + u64::from(self.tail) <= self.len
            && isize::try_from(self.len).is_ok()
            && self.address.checked_add(self.len).is_some()
            && (!self.is_withheld() || self.unasked_len() == 0 && self.address == 0)
            && (self.keys_len()..=self.unasked_len()).contains(&payload)
    }

    /// Whether all of it comes unasked and in order, and it needs no answer.
    pub(super) fn is_eager(&self) -> bool {
        !self.wants_fin() && self.preamble_len() == 0 && u64::from(self.head) == self.len
    }

    pub(super) fn wants_fin(&self) -> bool {
        self.fin != 0
    }

    pub(super) fn keys_len(&self) -> usize {
        self.keyed_rails.count_ones() as usize * size_of::<u64>()
    }

    /// The bytes of keys and tail, which a put or get must wait for.
    pub(super) fn preamble_len(&self) -> usize {
        self.keys_len() + self.tail as usize
    }

    /// The bytes of keys, tail and head.
    pub(super) fn unasked_len(&self) -> usize {
        self.preamble_len() + self.head as usize
    }

    /// The part of the message that the receiver must ask for.
    pub(super) fn middle(&self) -> Range<usize> {
        self.head as usize..(self.len - u64::from(self.tail)) as usize
    }

    /// Where `len` unasked bytes belong in the message, from `position` on, past the keys: first
    /// in the tail, then in the head. Either range may be empty.
    pub(super) fn locate(&self, position: usize, len: usize) -> [Range<usize>; 2] {
        let (start, tail) = (position - self.keys_len(), self.tail as usize);
        let (end, tail_start) = (start + len, self.middle().end);
        [
            tail_start + start.min(tail)..tail_start + end.min(tail),
            start.saturating_sub(tail)..end.saturating_sub(tail),
        ]
    }
}
