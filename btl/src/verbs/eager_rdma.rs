//! Eager RDMA: a peer that sends often writes small frames into a ring that this rank polls.
//!
//! ```text
//!   receiver, after enough frames                 sender
//!   makes a ring       ------- offer ------->     makes its own
//!                      <------ offer --------
//!   polls the ring     --- writes "open" --->     sees the word before each frame
//!                      <--- writes frames ---
//!   is about to sleep  --- writes "closed" ->     sends as before, which wakes the receiver,
//!                      <------ alert --------     and alerts it in case a frame crossed the word
//! ```

use ironrail_verbs::{Operation, RcQueuePair, Remote, RemoteKey};

use super::Verbs;
use super::peer::{MAIN_LANE, State};
use super::ring::{BITS, OFFER, Ring};
use super::wire::{Immediate, RingOffer, SendKind};
use super::work_request::PostKind;
use crate::{Endpoint, Frame, Sink};

/// A queue with more credits than this gets no rings.
const MAX_SLOTS: u32 = 1024;

impl Verbs {
    /// Gives a peer a ring if it may have one. Without one, frames are only a little slower.
    #[cold]
    pub(super) fn make_ring(&mut self, endpoint: Endpoint) {
        let (peer, policy) = (&mut self.peers[endpoint.0 as usize], self.ring_policy);
        let slots = self.sizing.queues[MAIN_LANE].credits;
        if peer.ring.is_some()
            || peer.state != State::Ready
            || slots > MAX_SLOTS
            || self.ring_peers.len() >= policy.max_peers as usize
        {
            return;
        }
        let is_ordered =
            peer.lanes[MAIN_LANE].pair.as_ref().is_some_and(RcQueuePair::places_writes_in_order);
        if !policy.enabled.unwrap_or(is_ordered) {
            return;
        }
        let their_slots = peer.address.queues[MAIN_LANE][1];
        let Ok(ring) = Ring::new(&self.domain, slots, their_slots, !is_ordered) else {
            return;
        };
        peer.ring = Some(ring);
        self.ring_peers.push(endpoint);
    }

    #[cold]
    pub(super) fn ring_offered(&mut self, from: Endpoint, offer: RingOffer) {
        self.make_ring(from);
        if let Some(ring) = &mut self.peers[from.0 as usize].ring {
            ring.theirs = Some(Remote { address: offer.address, key: RemoteKey(offer.key) });
            ring.writes_checksums = offer.wants_checksums != 0;
        }
    }

    /// Posts our offer, and opens our ring if the peer has sent enough small frames, or else closes
    /// it. Returns whether nothing is left to post.
    pub(super) fn post_ring_state(&mut self, to: Endpoint) -> bool {
        loop {
            let room = self.has_room(to, MAIN_LANE, false);
            let peer = &mut *self.peers[to.0 as usize];
            let should_be_open = peer.small_frames >= self.ring_policy.threshold;
            let (Some(ring), lane, false) =
                (&mut peer.ring, &mut peer.lanes[MAIN_LANE], peer.has_closed)
            else {
                return true;
            };
            let (operation, bytes) = if !ring.offered {
                if !room || lane.credits == 0 {
                    return false;
                }
                (ring.offered, lane.credits) = (true, lane.credits - 1);
                let immediate = Immediate::new(SendKind::Ring, 0);
                (Operation::SendWithImmediate(immediate.0), OFFER..OFFER + size_of::<RingOffer>())
            } else if let Some(theirs) = ring.theirs.filter(|_| ring.open != should_be_open) {
                if !room {
                    return false;
                }
                ring.open = should_be_open;
                let source = BITS + usize::from(should_be_open);
                (Operation::Write(theirs), source..source + 1)
            } else {
                return true;
            };
            let segment = ring.memory.segment(bytes);
            // The completion also wakes a sleeper for one more poll, after the ring has closed.
            // SAFETY: these bytes never change, and outlive the queue pair.
            unsafe { self.post(to, MAIN_LANE, operation, segment, PostKind::Housekeeping) };
        }
    }

    /// Lends `sink` at most `limit` frames from a peer's ring. Returns whether there were any.
    #[inline]
    pub(super) fn poll_ring(&mut self, from: Endpoint, limit: usize, sink: &mut impl Sink) -> bool {
        for taken in 0..limit {
            let peer = &mut *self.peers[from.0 as usize];
            let (Some(ring), lane) = (&mut peer.ring, &mut peer.lanes[MAIN_LANE]) else {
                return false;
            };
            // SAFETY: the credit is owed only after the sink has had the frame.
            let Some((immediate, bytes)) = (unsafe { ring.take(lane.sends_taken) }) else {
                return taken > 0;
            };
            match immediate.content() {
                SendKind::Frame { kind, header } if header <= bytes.len() => {
                    sink.frame(Frame::new(peer.rank, kind, &bytes[..header], &bytes[header..]));
                }
                _ => {
                    self.end_link(from, "it wrote a garbled frame".into());
                    return true;
                }
            }
            (peer.idle_ticks, lane.frames_taken) = (0, lane.frames_taken.wrapping_add(1));
            lane.credits += immediate.credits();
            lane.credits_owed += 1;
            if lane.credits_owed >= lane.window {
                self.post_or_defer(from);
            }
        }
        true
    }

    pub(super) fn poll_rings(&mut self, limit: usize, sink: &mut impl Sink) -> bool {
        let mut happened = false;
        for index in 0..self.ring_peers.len() {
            let endpoint = self.ring_peers[index];
            // A ring that is about to go is emptied.
            let is_stopped = self.peers[endpoint.0 as usize].state == State::Stopped;
            happened |= self.poll_ring(endpoint, if is_stopped { usize::MAX } else { limit }, sink);
            let peer = &mut *self.peers[endpoint.0 as usize];
            if let Some(ring) = peer.ring.as_mut().filter(|ring| ring.wrote && !ring.is_open()) {
                ring.wrote = false;
                peer.alert_due |= peer.state == State::Ready;
                self.post_or_defer(endpoint);
            }
        }
        happened
    }

    /// Closes every ring before a sleep, since an RDMA write would not wake this rank.
    pub(super) fn close_rings(&mut self) {
        for index in 0..self.ring_peers.len() {
            let endpoint = self.ring_peers[index];
            self.peers[endpoint.0 as usize].small_frames = 0;
            self.post_or_defer(endpoint);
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
    #[ignore = "needs an RDMA device"]
    fn a_busy_peer_stops_using_receive_buffers_if_rings_are_allowed() {
        for enabled in ["true", "false"] {
            let mut settings = Settings::new();
            settings.set("btl_verbs_use_eager_rdma", enabled);
            let config = Config::resolve(&mut Registry::new(settings));
            let mut module = Verbs::open(&config, Rank(0), &mut Vec::new()).unwrap().remove(0);
            let to = module.connect(Rank(0), &module.address()).unwrap().endpoint;
            let (mut received, mut sent, start) = (Count(0), 0u32, Instant::now());
            while received.0 < 1000 {
                if sent == received.0 {
                    sent += u32::from(
                        module.try_send_bytes(to, Kind(0), &[], &sent.to_ne_bytes()).is_ok(),
                    );
                }
                module.poll(&mut received);
                assert!(start.elapsed() < Duration::from_secs(120));
            }
            assert_eq!(module.peers[0].lanes[MAIN_LANE].sends_taken < 100, enabled == "true");
        }
    }
}
