//! A receive from its match to its completion: stores the bytes that come in frames.

use std::ops::Range;

use ironrail_btl::{Key, Rail, Registration};
use ironrail_rte::Rank;
use smallvec::SmallVec;

use super::peer::{Arriving, Reply};
use super::pipeline::Method;
use super::wire::{CopyWanted, Fin, Open, RestWanted};
use super::{Event, Ob1};
use crate::base::Base;

/// A matched message that did not come whole in one frame.
pub(super) struct Receive {
    pub(super) request: u32,
    pub(super) peer: Rank,
    pub(super) open: Open,
    pub(super) keys: SmallVec<[Key; 2]>,
    /// How much of what is sent unasked has come.
    position: usize,
    /// Where the head ends, or where a put or get takes over from it.
    pub(super) head_end: usize,
    /// Bytes to be asked for, or asked for and not landed.
    pub(super) missing: usize,
    /// Those of them that the sender has been asked to send or put.
    pub(super) asked: usize,
    /// The bytes that no rail has claimed, and how they will move.
    pub(super) unclaimed: Range<usize>,
    pub(super) method: Method,
    /// Whether the method has yet to be chosen.
    undecided: bool,
    /// All that is to be got, on the lanes that keep registrations: pieces have no fixed bounds, and would each be
    /// registered anew. `None` where that has failed.
    pub(super) registrations: SmallVec<[(Rail, Option<Registration>); 1]>,
    /// Puts and gets that still hold a registration.
    pub(super) pieces: usize,
    /// Whether a rail's counters have it as a message.
    pub(super) counted: bool,
    /// The batch in which it is timed, if a tuner chose its method.
    pub(super) batch: Option<u32>,
    /// Whether it crosses a long message of ours, on shared memory.
    pub(super) is_exchange: bool,
    /// Whether the sender waits to hear that all has come.
    pub(super) owes_fin: bool,
}

impl Ob1 {
    /// `unasked` is the payload of the `Open` frame and of any `More` frames so far.
    pub(super) fn start_receive(
        &mut self,
        base: &mut Base,
        request: u32,
        peer: Rank,
        open: Open,
        unasked: &[u8],
    ) {
        let (keys, bytes) = unasked.split_at(open.keys_len());
        let middle = open.middle();
        let wanted = middle.start..middle.end.min(base.buffer(request).len());
        let key = self.receives.insert(Receive {
            request,
            peer,
            open,
            keys: keys.as_chunks().0.iter().map(|key| Key(u64::from_ne_bytes(*key))).collect(),
            position: keys.len(),
            head_end: middle.start,
            missing: wanted.len(),
            asked: 0,
            unclaimed: wanted.clone(),
            method: Method::Copy,
            undecided: open.address != 0 && !wanted.is_empty(),
            registrations: SmallVec::new(),
            pieces: 0,
            counted: false,
            batch: None,
            is_exchange: false,
            owes_fin: !middle.is_empty(),
        }) as u32;
        if unasked.len() < open.unasked_len() {
            self.peers[peer].arriving = Arriving::Matched(key);
        }
        if middle.is_empty() {
            self.send_fin(peer, open);
        } else if open.address == 0 && !wanted.is_empty() {
            self.ask_for_rest(key);
        }
        self.store_unasked(base, key, bytes);
    }

    pub(super) fn store_unasked(&mut self, base: &mut Base, key: u32, bytes: &[u8]) {
        let receive = &mut self.receives[key as usize];
        let [tail, head] = receive.open.locate(receive.position, bytes.len());
        let (tail_bytes, head_bytes) = bytes.split_at(tail.len());
        let head_bytes = &head_bytes[..receive.head_end.saturating_sub(head.start).min(head.len())];
        for (offset, part) in [(tail.start, tail_bytes), (head.start, head_bytes)] {
            if !part.is_empty() {
                // SAFETY: the caller of `receive` lent the buffer until the request completes.
                unsafe { base.buffer(receive.request).write(offset, part) };
            }
        }
        receive.position += bytes.len();
        // A put or get may overlap the tail, so it starts only after that has come.
        if receive.position >= receive.open.preamble_len() && std::mem::take(&mut receive.undecided)
        {
            self.events.push_back((receive.peer, Event::ChooseMethod(key)));
        }
        self.finish_receive_if_done(base, key);
    }

    /// Asks for all that is missing, which lets the send complete as soon as that has left.
    pub(super) fn ask_for_rest(&mut self, key: u32) {
        let receive = &mut self.receives[key as usize];
        let range = receive.ask(key, receive.unclaimed.clone());
        receive.owes_fin = false;
        self.peers.outbox(receive.peer).replies.push_back(Reply::RestWanted(RestWanted { range }));
    }

    pub(super) fn ask_for_copy(&mut self, key: u32, range: Range<usize>) {
        let receive = &mut self.receives[key as usize];
        let wanted = receive.ask(key, range);
        self.peers.outbox(receive.peer).replies.push_back(Reply::CopyWanted(wanted));
    }

    /// Returns `None` if the bytes were not asked for.
    pub(super) fn store_asked(
        &mut self,
        base: &mut Base,
        (from, key): (Rank, u32),
        offset: usize,
        bytes: &[u8],
    ) -> Option<()> {
        let receive = self.receives.get_mut(key as usize).filter(|receive| receive.peer == from)?;
        receive.asked = receive.asked.checked_sub(bytes.len())?;
        // SAFETY: the caller of `receive` lent the buffer until the request completes.
        unsafe { base.buffer(receive.request).write(offset, bytes) };
        receive.missing -= bytes.len();
        self.finish_receive_if_done(base, key);
        Some(())
    }

    pub(super) fn finish_receive_if_done(&mut self, base: &mut Base, key: u32) {
        let receive = &self.receives[key as usize];
        if receive.missing > 0
            || receive.pieces > 0
            || receive.position < receive.open.unasked_len()
        {
            return;
        }
        let Receive { request, peer, open, batch, owes_fin, .. } =
            self.receives.remove(key as usize);
        if let Some(batch) = batch {
            self.peers[peer].route_mut().tuners.finish(batch, || base.now());
        }
        if owes_fin {
            self.send_fin(peer, open);
        }
        base.complete_receive(request, open.envelope, open.len as usize);
        self.no_receives_left = base.posted.is_empty() && self.receives.is_empty();
    }

    fn send_fin(&mut self, peer: Rank, open: Open) {
        if open.wants_fin() {
            self.peers
                .outbox(peer)
                .replies
                .push_back(Reply::Fin(Fin { send: open.send, cancelled: 0 }));
        }
    }
}

impl Receive {
    pub(super) fn expects_unasked(&self, len: usize) -> bool {
        self.position + len <= self.open.unasked_len()
    }

    /// Names a range of this receive, which has `key`, to its sender.
    pub(super) fn ask(&mut self, key: u32, range: Range<usize>) -> CopyWanted {
        self.asked += range.len();
        CopyWanted {
            send: self.open.send,
            receive: key,
            offset: range.start as u64,
            len: range.len() as u64,
        }
    }
}
