//! What a [`Shortcut`](crate::Shortcut) finds of an outside module's link.

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;

use crate::{Kind, MAX_SHORT};

/// The most short sends in a row, so that a rank that only sends still polls.
const LONGEST_RUN: u32 = 63;

/// The module's promise to accept short sends, and the frame that is about to be sent.
///
/// Both lie here so that the inlined caller needs no call to decide, and lends the address of no local.
pub(crate) struct ShortLink {
    pub(super) peer: Rank,
    credits: u32,
    kind: Kind,
    header_len: u8,
    len: u8,
    bytes: [u8; MAX_SHORT],
}

impl ShortLink {
    pub(super) fn new(peer: Rank) -> Self {
        Self { peer, credits: 0, kind: Kind(0), header_len: 0, len: 0, bytes: [0; MAX_SHORT] }
    }

    pub(super) fn set_credits(&mut self, credits: u32) {
        self.credits = credits.min(LONGEST_RUN);
    }

    /// Takes a credit and copies the frame, unless there is none or the frame is too long.
    #[inline(always)]
    pub(crate) fn stage(&mut self, kind: Kind, header: &[u8], payload: &[u8]) -> bool {
        let len = header.len() + payload.len();
        if len > MAX_SHORT || self.credits == 0 {
            return false;
        }
        self.credits -= 1;
        (self.kind, self.header_len, self.len) = (kind, header.len() as u8, len as u8);
        self.bytes[..header.len()].copy_from_slice(header);
        copy_small(&mut self.bytes[header.len()..][..payload.len()], payload);
        true
    }

    /// The kind, header and payload of the last frame that was staged.
    pub(super) fn staged(&self) -> (Kind, &[u8], &[u8]) {
        let (header, payload) = self.bytes[..self.len.into()].split_at(self.header_len.into());
        (self.kind, header, payload)
    }
}
