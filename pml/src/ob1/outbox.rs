//! Does what the sink could not, because it needs the transports: replies, and waiting work.

use ironrail_btl::{Busy, Rail, Transports};

use super::peer::{PeerKey, Reply, Route};
use super::wire::Header;
use super::{Event, Pml};
use crate::Error;

fn send_header<H: Header>(transports: &mut Transports, rail: Rail, header: H) -> Result<(), Busy> {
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
            match event {
                Event::ChooseMethod(receive) => self.choose_method(receive),
                Event::PieceEnded { piece, landed } => self.end_piece(piece, landed),
                Event::PutWanted(wanted) => self.put_wanted(wanted),
                Event::Fin(fin) => self.fin(fin),
            }
        }
        for index in 0..self.state.peers.waiting().len() {
            let peer = self.state.peers.waiting()[index];
            if let Err(error) = self.connect(peer) {
                self.state.fail(error);
                return happened;
            }
            self.claim_pieces(peer);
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
        let peer = &mut self.state.peers[key];
        if peer.route.is_none() {
            let address = match peer.rank == self.transports.rank() {
                true => self.transports.address(),
                false => (self.lookup)(peer.rank).map_err(|cause| Error::NoAddress {
                    peer: peer.rank,
                    cause,
                })?,
            };
            let rails = self.transports.connect(peer.rank, &address)?;
            peer.route = Some(Route::new(rails, &self.transports));
        }
        Ok(())
    }

    fn send_replies(&mut self, peer: PeerKey) -> bool {
        let (peer, transports) = (&mut self.state.peers[peer], &mut self.transports);
        let before = peer.replies.len();
        while let Some(&reply) = peer.replies.front() {
            let route = peer.route();
            let sent = match reply {
                Reply::Fin(fin) => route.on_quickest(|rail| send_header(transports, rail, fin)),
                Reply::CopyWanted(wanted) => {
                    route.on_quickest(|rail| send_header(transports, rail, wanted))
                }
                Reply::PutWanted(wanted) => {
                    route.on_quickest(|rail| send_header(transports, rail, wanted))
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
