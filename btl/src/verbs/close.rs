//! Closes a module without losing what it accepted.
//!
//! Destroying a queue pair drops whatever it has not delivered, so the module first waits for its
//! requests. It then tells its peers, so that they neither wait for a queue pair that is gone nor
//! take this rank for dead.

use std::time::{Duration, Instant};

use super::Verbs;
use super::peer::{MAIN_LANE, Peer, State};
use super::wire::SendKind;
use super::work_request::PostKind;
use crate::{Endpoint, Error, Frame, Sink, Stage, Token};

/// How long a peer that neither takes its frames nor leaves can hold up closing.
const LINGER: Duration = Duration::from_secs(10);
/// How long the adapter gets to deliver the notices that this rank is closing.
const CLOSE_NOTICE_TIME: Duration = Duration::from_secs(1);

struct Discard;

impl Sink for Discard {
    fn frame(&mut self, _: Frame<'_>) {}
    fn completed(&mut self, _: Token, _: Stage) {}
    fn failed(&mut self, _: Error) {}
}

impl Drop for Verbs {
    fn drop(&mut self) {
        // Unposted puts and gets are dropped: nobody waits for them, and their memory may be gone.
        self.peers.iter_mut().for_each(|peer| peer.unposted = None);
        // No connection opens any more.
        self.by_rank.keys().for_each(|&peer| _ = self.roster.disconnect(peer));
        // Frames are still taken, as a peer may be closing too, but no more credits are returned.
        let lanes = self.peers.iter_mut().flat_map(|peer| peer.lanes.iter_mut());
        lanes.for_each(|lane| lane.window = u32::MAX);
        self.ring_policy.max_peers = 0;
        // A keep-alive on a rail that has just been cut is not worth the wait.
        self.poll_until(LINGER, |module| module.flush_all(Self::has_undelivered));
        for index in 0..self.peers.len() {
            let (to, peer) = (Endpoint(index as u32), &mut self.peers[index]);
            // The peer may be ready, and sending keep-alives, although its last handshake message
            // never came.
            if peer.state == State::Connected {
                peer.set_state(State::Ready);
            }
            peer.lanes[MAIN_LANE].credits_owed = 0;
            if !peer.has_closed && self.has_room(to, MAIN_LANE, false) {
                self.post_control(to, MAIN_LANE, SendKind::Closing, PostKind::Housekeeping);
            }
        }
        self.poll_until(CLOSE_NOTICE_TIME, |module| module.flush_all(|_, _| true));
        self.cache.lock().close(self.number);
    }
}

impl Verbs {
    fn poll_until(&mut self, limit: Duration, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + limit;
        while self.broken.is_none() && !done(self) && Instant::now() < deadline {
            if !self.progress(&mut Discard) {
                std::thread::sleep(Duration::from_micros(50));
            }
        }
    }

    fn has_undelivered(&self, peer: &Peer) -> bool {
        let mut lanes = peer.lanes.iter().zip(&self.send_resources);
        !peer.operations.is_empty()
            || lanes.any(|(lane, sending)| !lane.unconfirmed_frames(&sending.pool).last.is_empty())
    }

    /// Returns whether no request is outstanding on the links that matter.
    fn flush_all(&mut self, matters: fn(&Self, &Peer) -> bool) -> bool {
        let mut is_quiet = true;
        for endpoint in self.connections.used().to_vec() {
            let peer = &self.peers[endpoint.0 as usize];
            if matches!(peer.state, State::Ready | State::Draining)
                && !peer.has_closed
                && matters(self, peer)
            {
                is_quiet &= self.flush(endpoint, PostKind::Awaited(None));
            }
        }
        is_quiet
    }
}
