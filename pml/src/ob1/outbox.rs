//! Does what the sink could not, because it needs the transports: replies, and waiting work.

use ironrail_btl::{Busy, Rail, Transports};
use ironrail_rte::Rank;

use super::peer::{PeerKey, Reply};
use super::route::Route;
use super::wire::{Header, Ping, Pong};
use super::{Event, Pml};
use crate::Error;

pub(super) fn send_header<H: Header>(
    transports: &mut Transports,
    rail: Rail,
    header: H,
) -> Result<(), Busy> {
    transports.try_send_bytes(rail, H::KIND, header.bytes(), &[])
}

impl Pml {
    #[inline(always)]
    pub(super) fn has_chores(&self) -> bool {
        !self.state.events.is_empty() || !self.state.peers.waiting().is_empty()
    }

    /// Returns whether anything happened.
    #[inline(never)]
    pub(super) fn do_chores(&mut self) -> bool {
        let mut happened = !self.state.events.is_empty();
        while let Some(event) = self.state.events.pop_front() {
            let (peer, handled) = match event {
                Event::ChooseMethod(receive) => {
                    self.choose_method(receive);
                    continue;
                }
                Event::PieceEnded(piece) => {
                    self.end_piece(piece, true);
                    continue;
                }
                Event::Tell(peer, notice) => {
                    match &mut self.cm {
                        Some(cm) => cm.tell(&mut self.state, peer, notice),
                        None => {
                            self.state.peers.outbox(peer).replies.push_back(Reply::Notice(notice))
                        }
                    }
                    continue;
                }
                Event::Fetch(peer, request, open) => {
                    self.begin_receive(request, peer, open, &[]);
                    continue;
                }
                Event::RoomForCopy => {
                    while let Some(send) = self.state.next_with_room() {
                        match &mut self.cm {
                            Some(cm) => _ = cm.copy_if_possible(&mut self.state, send),
                            None => self.copy_if_possible(send),
                        }
                    }
                    continue;
                }
                Event::Gap(peer) => {
                    self.announce_gap(peer);
                    continue;
                }
                Event::PutWanted(peer, wanted) => (peer, self.put_wanted(peer, wanted)),
                Event::PutDone(peer, done) => (peer, self.put_done(peer, done)),
                Event::Fin(peer, fin) => (peer, self.fin(peer, fin)),
                Event::Ping(peer, ping) => {
                    self.ping(peer, ping);
                    continue;
                }
                Event::Pong(peer, pong) => (peer, self.pong(peer, pong)),
            };
            self.state.require(peer, handled);
        }
        for index in 0..self.state.peers.waiting().len() {
            let peer = self.state.peers.waiting()[index];
            if let Err(error) = self.connect(peer) {
                self.state.fail(error);
                return happened;
            }
            self.claim_pieces(peer);
            happened |= self.send_pings(peer);
            happened |= self.send_replies(peer);
            happened |= self.send_ordered(peer);
            happened |= self.start_operations(peer);
            happened |= self.send_copies(peer);
        }
        self.state.peers.unlist_served();
        happened
    }

    /// Finds the rails to a peer, unless it has them.
    pub(super) fn connect(&mut self, key: PeerKey) -> Result<(), Error> {
        let rank = self.state.peers[key].rank;
        if self.state.peers[key].route.is_none() {
            let address = self.address_of(rank)?;
            let rails = self.transports.connect(rank, &address)?;
            self.state.peers[key].route = Some(Route::new(rails, &mut self.transports));
        }
        Ok(())
    }

    pub(super) fn address_of(&mut self, peer: Rank) -> Result<Vec<u8>, Error> {
        match peer == self.transports.rank() {
            true => Ok(self.transports.address()),
            false => (self.lookup)(peer).map_err(|cause| Error::NoAddress { peer, cause }),
        }
    }

    /// Wakes a peer's background thread, if a transport reaches it, with a ping for no rail.
    pub(super) fn knock(&mut self, peer: Rank) {
        if let Ok(rail) = self.quickest_rail(peer) {
            let _ = self.try_ask(rail, Ping::KIND, Ping { rail: u32::MAX }.bytes(), 0, |_| ());
        }
    }

    fn ping(&mut self, peer: PeerKey, ping: Ping) {
        if let Err(error) = self.connect(peer) {
            return self.state.fail(error);
        }
        if let Some(lane) =
            self.state.peers.outbox(peer).route_mut().lanes.get_mut(ping.rail as usize)
        {
            lane.pong_due = true;
        }
    }

    fn pong(&mut self, peer: PeerKey, pong: Pong) -> Option<()> {
        let (now, peer) = ((self.state.clock)(), self.state.peers.outbox(peer));
        peer.route.as_ref()?;
        peer.route_mut().pong(pong.rail as usize, now, &self.transports);
        peer.update_direct();
        Some(())
    }

    /// Sends the frames that are due on particular rails.
    fn send_pings(&mut self, peer: PeerKey) -> bool {
        let (mut happened, gap) = (false, self.state.peers[peer].gaps.frame());
        for (rail, lane) in (0..).zip(&mut self.state.peers[peer].route_mut().lanes) {
            if lane.gap_due && send_header(&mut self.transports, lane.rail, gap).is_ok() {
                (lane.gap_due, happened) = (false, true);
            }
            if lane.pong_due && send_header(&mut self.transports, lane.rail, Pong { rail }).is_ok()
            {
                (lane.pong_due, happened) = (false, true);
            }
            if let Some(pings) = lane.pings.as_mut().filter(|pings| pings.due) {
                let now = (self.state.clock)();
                if send_header(&mut self.transports, lane.rail, Ping { rail }).is_ok() {
                    (pings.due, pings.sent_at, happened) = (false, Some(now), true);
                }
            }
        }
        happened
    }

    fn send_replies(&mut self, peer: PeerKey) -> bool {
        let (peer, transports) = (&mut self.state.peers[peer], &mut self.transports);
        let before = peer.replies.len();
        while let Some(&reply) = peer.replies.front() {
            let route = peer.route_mut();
            let sent = match reply {
                Reply::Fin(fin) => {
                    route.on_quickest(|lane| send_header(transports, lane.rail, fin))
                }
                Reply::CopyWanted(wanted) => {
                    route.on_quickest(|lane| send_header(transports, lane.rail, wanted))
                }
                Reply::PutWanted(wanted) => {
                    route.on_quickest(|lane| send_header(transports, lane.rail, wanted))
                }
                Reply::Notice(notice) => {
                    route.on_quickest(|lane| send_header(transports, lane.rail, notice))
                }
                Reply::PutDone(done, rail) => send_header(transports, rail, done),
            };
            if sent.is_err() {
                break;
            }
            peer.replies.pop_front();
        }
        peer.replies.len() < before
    }
}
