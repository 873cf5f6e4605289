//! Eager RDMA: a hot peer writes small frames into a ring that this rank polls.
//!
//! ```text
//!   receiver, after enough frames                 sender
//!   makes a ring       ------- offer ------->     makes its own
//!                      <------ offer --------
//!   polls the ring     --- writes "open" --->     sees the word before each frame
//!                      <--- writes frames ---
//!   is about to sleep  --- writes "shut" --->     sends as before, which wakes the receiver,
//!                      <------ alert --------     and alerts it in case a frame crossed the word
//! ```
//!
//! A frame in the ring takes a credit of the main lane, and the ring has a slot for each credit.
//! A frame ends at the end of its slot, with a [`Trailer`] whose last byte marks it complete. If the
//! receiver's adapter may place the bytes of a write in any order, a checksum must agree too. The
//! trailer also counts the sends that came before, which keeps the lane's order.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU8, Ordering};

use bytemuck::{Pod, Zeroable};
use ironrail_verbs::{Access, Buffer, Operation, RcQueuePair, Remote, RemoteKey};
use rustc_hash::FxBuildHasher;

use super::Verbs;
use super::peer::{MAIN, State};
use super::send::Request;
use super::wire::{Content, Label};
use crate::{Endpoint, Frame, Sink};

const SLOT: usize = 256;
pub(super) const TRAILER: usize = size_of::<Trailer>();
/// The longest frame in a ring.
pub(super) const CAPACITY: usize = SLOT - TRAILER;
/// A queue with more credits than this gets no rings.
const MAX_SLOTS: u32 = 1024;

// Places in a ring's memory, before the slots.
/// The byte that the peer sets while it polls its own ring.
const OPEN: usize = 0;
/// A 0 and a 1, as sources for writing that byte of the peer.
const BITS: usize = 64;
const OFFER: usize = 72;
const SLOTS: usize = 128;

/// Beside the key in an offer.
const WANTS_CHECKSUMS: u64 = 1 << 32;

/// When rings are used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    /// `None` leaves it to the device.
    pub(super) enabled: Option<bool>,
    pub(super) threshold: u32,
    pub(super) max_peers: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    checksum: u32,
    label: u32,
    sends_before: u32,
    len: u8,
    unused: [u8; 2],
    lap: u8,
}

impl Trailer {
    /// Of a frame, and of the rest of its trailer.
    #[inline(never)]
    fn checksum_with(self, frame: &[u8]) -> u32 {
        let hash =
            FxBuildHasher.hash_one((frame, bytemuck::bytes_of(&Self { checksum: 0, ..self })));
        (hash ^ hash >> 32) as u32
    }
}

/// A place in a ring. Neighbouring laps differ, and none is 0, so slots need no clearing.
#[derive(Clone, Copy)]
struct Position {
    slot: u32,
    lap: u8,
    slots: u32,
}

impl Position {
    fn first(slots: u32) -> Self {
        Self { slot: 0, lap: 1, slots }
    }

    fn end(self) -> usize {
        SLOTS + (self.slot as usize + 1) * SLOT
    }

    fn advance(&mut self) {
        self.slot += 1;
        if self.slot == self.slots {
            (self.slot, self.lap) = (0, self.lap % 255 + 1);
        }
    }
}

/// Our ring for a peer, and our place in its ring for us.
pub(super) struct Ring {
    memory: Buffer,
    read: Position,
    theirs: Option<Remote>,
    write: Position,
    /// Whether frames have checksums: those that we read, and those that we write.
    checks: bool,
    they_check: bool,
    offered: bool,
    /// What we last wrote to the peer's [`OPEN`].
    open: bool,
    /// Whether we wrote a frame since we last saw the peer's ring shut.
    wrote: bool,
}

impl Ring {
    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        // SAFETY: callers name bytes of the ring, which only the adapter writes.
        unsafe { AtomicU8::from_ptr(self.memory.as_ptr().add(offset)) }.load(Ordering::Acquire)
    }

    /// Whether the peer polls its ring.
    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.theirs.is_some() && self.byte(OPEN) != 0
    }

    /// Ends `entry`, a frame with room for a trailer, and returns the write that delivers it.
    #[inline(always)]
    pub(super) fn seal(&mut self, entry: &mut [u8], label: Label, sends_before: u32) -> Operation {
        let len = entry.len() - TRAILER;
        let mut trailer = Trailer {
            checksum: 0,
            label: label.0,
            sends_before,
            len: len as u8,
            unused: [0; 2],
            lap: self.write.lap,
        };
        if self.they_check {
            trailer.checksum = trailer.checksum_with(&entry[..len]);
        }
        entry[len..].copy_from_slice(bytemuck::bytes_of(&trailer));
        let mut place = self.theirs.expect("the ring is open");
        place.address += (self.write.end() - entry.len()) as u64;
        self.write.advance();
        self.wrote = true;
        Operation::Write(place)
    }

    /// The next frame, if it is complete and no send comes before it.
    ///
    /// # Safety
    /// The bytes are not used after the frame's credit is returned.
    #[inline(always)]
    unsafe fn take(&mut self, sends_taken: u32) -> Option<(Label, &[u8])> {
        let end = self.read.end();
        if self.byte(end - 1) != self.read.lap {
            return None;
        }
        // SAFETY: the slot is complete, and the peer leaves it alone until it has the credit back.
        let slot =
            unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(end - SLOT), SLOT) };
        let trailer: Trailer = bytemuck::pod_read_unaligned(&slot[CAPACITY..]);
        let frame = &slot[CAPACITY.saturating_sub(trailer.len.into())..CAPACITY];
        if trailer.sends_before != sends_taken
            || self.checks && trailer.checksum != trailer.checksum_with(frame)
        {
            return None;
        }
        self.read.advance();
        Some((Label(trailer.label), frame))
    }
}

impl Verbs {
    /// Gives a peer a ring if it may have one. Without one, frames are only a little slower.
    #[cold]
    pub(super) fn make_ring(&mut self, endpoint: Endpoint) {
        let (peer, policy) = (&mut self.peers[endpoint.0 as usize], self.ring_policy);
        let slots = self.plan.queues[MAIN].credits;
        if peer.ring.is_some()
            || slots > MAX_SLOTS
            || self.ringed.len() >= policy.max_peers as usize
        {
            return;
        }
        let is_ordered =
            peer.lanes[MAIN].pair.as_ref().is_some_and(RcQueuePair::places_writes_in_order);
        if !policy.enabled.unwrap_or(is_ordered) {
            return;
        }
        let len = SLOTS + slots as usize * SLOT;
        let Ok(memory) = Buffer::new(&self.domain, len, Access::REMOTE_WRITE) else {
            return;
        };
        let (place, wish) = (memory.remote(0), if is_ordered { 0 } else { WANTS_CHECKSUMS });
        // SAFETY: both places are in the new buffer, which nobody else knows of yet.
        unsafe {
            memory.as_ptr().add(BITS + 1).write(1);
            memory
                .as_ptr()
                .add(OFFER)
                .cast::<[u64; 2]>()
                .write([place.address, u64::from(place.key.0) | wish]);
        }
        peer.ring = Some(Ring {
            memory,
            read: Position::first(slots),
            theirs: None,
            write: Position::first(peer.address.queues[MAIN][1]),
            checks: !is_ordered,
            they_check: false,
            offered: false,
            open: false,
            wrote: false,
        });
        self.ringed.push(endpoint);
    }

    #[cold]
    pub(super) fn ring_offered(&mut self, from: Endpoint, [address, key]: [u64; 2]) {
        self.make_ring(from);
        if let Some(ring) = &mut self.peers[from.0 as usize].ring {
            ring.theirs = Some(Remote { address, key: RemoteKey(key as u32) });
            ring.they_check = key & WANTS_CHECKSUMS != 0;
        }
    }

    /// Posts our offer, and opens or shuts our ring as the peer is hot or not. Returns whether
    /// nothing is left.
    pub(super) fn post_ring_state(&mut self, to: Endpoint) -> bool {
        loop {
            let room = self.has_room(to, MAIN, false);
            let peer = &mut *self.peers[to.0 as usize];
            let hot = peer.heat >= self.ring_policy.threshold;
            let (Some(ring), lane, false) = (&mut peer.ring, &mut peer.lanes[MAIN], peer.has_left)
            else {
                return true;
            };
            let (operation, bytes) = if !ring.offered {
                if !room || lane.credits == 0 {
                    return false;
                }
                (ring.offered, lane.credits) = (true, lane.credits - 1);
                let label = Label::new(Content::Ring, 0);
                (Operation::SendWithImmediate(label.0), OFFER..OFFER + 16)
            } else if let Some(theirs) = ring.theirs.filter(|_| ring.open != hot) {
                if !room {
                    return false;
                }
                ring.open = hot;
                let source = BITS + usize::from(hot);
                (Operation::Write(theirs), source..source + 1)
            } else {
                return true;
            };
            let segment = ring.memory.segment(bytes);
            // The completion also wakes a sleeper for one more look, after the ring has shut.
            // SAFETY: these bytes never change, and outlive the queue pair.
            unsafe { self.post(to, MAIN, operation, segment, Request::Courtesy) };
        }
    }

    /// Lends `sink` at most `limit` frames from a peer's ring. Returns whether there were any.
    #[inline]
    pub(super) fn poll_ring(&mut self, from: Endpoint, limit: usize, sink: &mut impl Sink) -> bool {
        for taken in 0..limit {
            let peer = &mut *self.peers[from.0 as usize];
            let (Some(ring), lane) = (&mut peer.ring, &mut peer.lanes[MAIN]) else {
                return false;
            };
            // SAFETY: the credit is owed only after the sink has had the frame.
            let Some((label, bytes)) = (unsafe { ring.take(lane.sends_taken) }) else {
                return taken > 0;
            };
            match label.content() {
                Content::Frame { kind, header } if header <= bytes.len() => {
                    sink.frame(Frame::new(peer.rank, kind, &bytes[..header], &bytes[header..]));
                }
                _ => {
                    self.fail(from, "it wrote a garbled frame".into());
                    return true;
                }
            }
            peer.silence = 0;
            lane.credits += label.credits();
            lane.owed += 1;
            if lane.owed >= lane.window {
                self.settle(from);
            }
        }
        true
    }

    pub(super) fn poll_rings(&mut self, limit: usize, sink: &mut impl Sink) -> bool {
        let mut happened = false;
        for index in 0..self.ringed.len() {
            let endpoint = self.ringed[index];
            happened |= self.poll_ring(endpoint, limit, sink);
            let peer = &mut *self.peers[endpoint.0 as usize];
            if let Some(ring) = peer.ring.as_mut().filter(|ring| ring.wrote && !ring.is_open()) {
                ring.wrote = false;
                peer.alert_due |= peer.state == State::Ready;
                self.settle(endpoint);
            }
        }
        happened
    }

    /// Before a sleep: a write would wake nobody.
    pub(super) fn shut_rings(&mut self) {
        for index in 0..self.ringed.len() {
            let endpoint = self.ringed[index];
            self.peers[endpoint.0 as usize].heat = 0;
            self.settle(endpoint);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use ironrail_mca::{Registry, Settings};
    use ironrail_rte::Rank;

    use super::*;
    use crate::verbs::Config;
    use crate::{Btl, Error, Kind, Stage, Token};

    struct Count(u32);

    impl Sink for Count {
        fn frame(&mut self, frame: Frame<'_>) {
            assert_eq!(frame.payload, self.0.to_ne_bytes());
            self.0 += 1;
        }
        fn completed(&mut self, _: Token, _: Stage) {}
        fn failed(&mut self, error: Error) {
            panic!("{error}");
        }
    }

    #[test]
    fn a_frame_that_has_partly_landed_fails_its_checksum() {
        let trailer = Trailer { len: 64, lap: 2, ..Trailer::zeroed() };
        let (old, new): (Vec<u8>, Vec<u8>) = ((0..64).collect(), (100..164).collect());
        let whole = trailer.checksum_with(&new);
        for missing in 1..=64 {
            assert_ne!(trailer.checksum_with(&[&old[..missing], &new[missing..]].concat()), whole);
        }
        assert_ne!(Trailer { label: 1, ..trailer }.checksum_with(&new), whole);
        assert_eq!(Trailer { checksum: whole, ..trailer }.checksum_with(&new), whole);
    }

    #[test]
    #[ignore = "needs an RDMA device"]
    fn a_hot_peer_stops_using_receive_buffers_if_rings_are_allowed() {
        for enabled in ["true", "false"] {
            let mut settings = Settings::new();
            settings.set("btl_verbs_use_eager_rdma", enabled);
            let config = Config::resolve(&mut Registry::new(settings));
            let mut module = Verbs::open(&config, Rank(0), &mut Vec::new()).unwrap().remove(0);
            let to = module.connect(Rank(0), &module.address()).unwrap().endpoint;
            let (mut arrived, mut sent, start) = (Count(0), 0u32, Instant::now());
            while arrived.0 < 1000 {
                if sent == arrived.0 {
                    sent += u32::from(
                        module.try_send_bytes(to, Kind(0), &[], &sent.to_ne_bytes()).is_ok(),
                    );
                }
                module.poll(&mut arrived);
                assert!(start.elapsed() < Duration::from_secs(120));
            }
            assert_eq!(module.peers[0].lanes[MAIN].sends_taken < 100, enabled == "true");
        }
    }
}
