//! Does what an arrival could not, because it needs the transports: replies, and waiting work.

use ironrail_bml::{Endpoints, Error};
use ironrail_btl::{Busy, Rail};
use ironrail_rte::Rank;

use super::peer::Reply;
use super::route::Route;
use super::wire::Header;
use super::{Event, Ob1};
use crate::base::Base;

pub(super) fn send_header<H: Header>(
    endpoints: &mut Endpoints,
    rail: Rail,
    header: H,
) -> Result<(), Busy> {
    endpoints.am_send_bytes(rail, H::KIND, header.bytes(), &[])
}

impl Ob1 {
    /// Returns whether there were any.
    pub(super) fn handle_events(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        let (mut happened, mut unconnected) = (false, Vec::new());
        while let Some((peer, event)) = self.events.pop_front() {
            if let Err(error) = self.connect(base, endpoints, peer) {
                endpoints.fail_unless_pending(peer, error);
                unconnected.push((peer, event));
                continue;
            }
            happened = true;
            #[expect(clippy::unit_arg, reason = "only a peer's own messages can be garbled")]
            let handled = match event {
                Event::Gap => Some(self.announce_gap(peer)),
                Event::ChooseMethod(receive) => Some(self.choose_method(base, endpoints, receive)),
                Event::PieceEnded(piece) => Some(self.end_piece(base, endpoints, piece, true)),
                Event::PutWanted(wanted) => self.put_wanted(base, endpoints, peer, wanted),
                Event::PutDone(done) => self.put_done(base, endpoints, peer, done),
                Event::Fin(fin) => self.fin(base, endpoints, peer, fin),
            };
            if handled.is_none() {
                endpoints.fail_peer(peer, Error::Garbled(peer));
            }
        }
        self.events.extend(unconnected);
        happened
    }

    /// Returns whether anything left.
    pub(super) fn serve_outboxes(&mut self, base: &mut Base, endpoints: &mut Endpoints) -> bool {
        let mut happened = false;
        for index in 0..self.peers.waiting().len() {
            let peer = self.peers.waiting()[index];
            if let Err(error) = self.connect(base, endpoints, peer) {
                endpoints.fail_unless_pending(peer, error);
                continue;
            }
            self.claim_pieces(base, endpoints, peer);
            happened |= self.send_gaps(endpoints, peer);
            happened |= self.send_replies(endpoints, peer);
            happened |= self.send_ordered(base, endpoints, peer);
            happened |= self.start_operations(endpoints, peer);
            happened |= self.send_copies(base, endpoints, peer);
        }
        self.peers.unlist_served(base);
        happened
    }

    /// Makes the route to a peer, unless it has one.
    #[inline]
    pub(super) fn connect(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        peer: Rank,
    ) -> Result<(), Error> {
        if self.peers[peer].route.is_none() {
            let route = self.peers[peer].route.insert(Route::connect(endpoints, peer)?);
            base.peer_connected(peer, route.eager_limit);
        }
        Ok(())
    }

    fn send_replies(&mut self, endpoints: &mut Endpoints, peer: Rank) -> bool {
        let peer = &mut self.peers[peer];
        let before = peer.replies.len();
        while let Some(&reply) = peer.replies.front() {
            let route = peer.route_mut();
            let sent = match reply {
                Reply::Fin(fin) => route.on_quickest(|lane| send_header(endpoints, lane.rail, fin)),
                Reply::CopyWanted(wanted) => {
                    route.on_quickest(|lane| send_header(endpoints, lane.rail, wanted))
                }
                Reply::RestWanted(wanted) => {
                    route.on_quickest(|lane| send_header(endpoints, lane.rail, wanted))
                }
                Reply::PutWanted(wanted) => {
                    route.on_quickest(|lane| send_header(endpoints, lane.rail, wanted))
                }
                Reply::Notice(notice) => {
                    route.on_quickest(|lane| send_header(endpoints, lane.rail, notice))
                }
                Reply::PutDone(done, rail) => send_header(endpoints, rail, done),
            };
            if sent.is_err() {
                break;
            }
            peer.replies.pop_front();
        }
        peer.replies.len() < before
    }
}
