//! Closes a module without losing what it accepted.
//!
//! Destroying a queue pair drops whatever it has not delivered, so the module first waits for its
//! requests. It then tells its peers, so that they do not wait for a queue pair that is gone.

use std::time::{Duration, Instant};

use super::Verbs;
use super::peer::State;
use super::wire::Greeting;
use crate::{Endpoint, Error, Frame, Sink, Stage, Token};

/// How long a peer that neither takes its frames nor leaves can hold up closing.
const LINGER: Duration = Duration::from_secs(10);
/// How long the adapter gets to send the last datagrams.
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
        self.queues.credit_window = u32::MAX;
        self.poll_until(LINGER, Self::flush);
        let mut told = 0;
        self.poll_until(FAREWELL, |module| {
            while told < module.peers.len()
                && module.send_greeting(Endpoint(told as u32), Greeting::LEAVING)
            {
                told += 1;
            }
            told == module.peers.len() && !module.datagrams.is_sending()
        });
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
            let peer = &self.peers[index];
            if peer.state == State::Ready && !peer.has_left && peer.account.outstanding() > 0 {
                quiet = false;
                if !peer.account.expects_completion() {
                    self.probe(Endpoint(index as u32));
                }
            }
        }
        quiet
    }
}
