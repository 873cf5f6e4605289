//! Closes a module without losing what it accepted.
//!
//! Destroying a queue pair drops whatever it has not delivered, so the module first waits for its
//! requests. It then tells its peers, so that they neither wait for a queue pair that is gone nor
//! take this rank for dead.

use std::time::{Duration, Instant};

use super::Verbs;
use super::peer::{MAIN, State};
use super::send::Request;
use super::wire::Content;
use crate::{Endpoint, Error, Frame, Sink, Stage, Token};

/// How long a peer that neither takes its frames nor leaves can hold up closing.
const LINGER: Duration = Duration::from_secs(10);
/// How long the adapter gets to deliver the farewells.
const FAREWELL: Duration = Duration::from_secs(1);

struct Discard;

impl Sink for Discard {
    fn frame(&mut self, _: Frame<'_>) {}
    fn completed(&mut self, _: Token, _: Stage) {}
    fn failed(&mut self, _: Error) {}
}

impl Drop for Verbs {
    fn drop(&mut self) {
        // Nobody will hear of their end, and their memory may be gone.
        self.peers.iter_mut().for_each(|peer| peer.rest = None);
        // Frames are still taken, as a peer may be closing too, but no more are invited.
        let lanes = self.peers.iter_mut().flat_map(|peer| peer.lanes.iter_mut());
        lanes.for_each(|lane| lane.window = u32::MAX);
        self.ring_policy.max_peers = 0;
        self.poll_until(LINGER, Self::flush);
        for index in 0..self.peers.len() {
            let (to, peer) = (Endpoint(index as u32), &mut self.peers[index]);
            // The peer may be ready, and watching, although we never heard so.
            if peer.state == State::Connected {
                peer.state = State::Ready;
            }
            peer.lanes[MAIN].owed = 0;
            if !peer.has_left && self.has_room(to, MAIN, false) {
                self.post_label(to, MAIN, Content::Leaving, Request::Courtesy);
            }
        }
        self.poll_until(FAREWELL, Self::flush);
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

    /// Asks for a completion on each link that needs one. Returns whether all are quiet.
    fn flush(&mut self) -> bool {
        let mut quiet = true;
        for index in 0..self.peers.len() {
            for lane in 0..self.outboxes.len() {
                let peer = &self.peers[index];
                let account = &peer.lanes[lane].account;
                if peer.state == State::Ready && !peer.has_left && account.outstanding() > 0 {
                    quiet = false;
                    if !account.expects_completion() {
                        self.probe(Endpoint(index as u32), lane, Request::Awaited(None));
                    }
                }
            }
        }
        quiet
    }
}
