//! Updates words with this rank's own adapter, for origins that cannot reach that adapter.
//!
//! The ranks of a new window check only a sample of the paths between them. Where one is missing, the target
//! must not use its processor, which is another atomic domain.

use ironrail_bml::{Endpoints, Error as PeerError};

use crate::pending::Holds;
use crate::wire::Reply;
use crate::words::{Place, Purpose};
use crate::{Osc, Window};

impl Osc {
    /// Returns whether anything happened.
    pub(crate) fn relay(&mut self, endpoints: &mut Endpoints) -> bool {
        let mut happened = !self.in_flight.relayed.is_empty();
        for (origin, reply) in self.in_flight.relayed.drain(..) {
            self.server.reply(origin, reply);
        }
        while let Some(&(origin, request)) = self.server.to_relay.front() {
            let (window, token) = (Window(request.window as u32), request.token);
            let Some((state, place)) = self.windows.find(window).zip(request.place()) else {
                self.server.to_relay.pop_front();
                endpoints.fail_peer(origin, PeerError::Garbled(origin));
                continue;
            };
            // The origin may have come out of the window's last round before this rank.
            if !state.uses_adapters {
                break;
            }
            if matches!(place, Place::Data(word) if state.own().key_of_word(word).is_none()) {
                self.server.reply(origin, Reply { old: 0, token, is_refused: 1 });
            } else {
                let (own, purpose) =
                    ((window, state.rank), Purpose::of(Holds::Relayed(origin, token)));
                match self.try_update(endpoints, own, place, request.operation(), purpose) {
                    Ok(None) => break,
                    Ok(Some(_)) => self.server.has_served = true,
                    Err(error) => endpoints.fail_peer(origin, PeerError::Other(error.to_string())),
                }
            }
            self.server.to_relay.pop_front();
            happened = true;
        }
        happened
    }
}
