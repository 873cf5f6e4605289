//! Connects queue pairs through rdma_cm, in place of the datagram [`handshake`](super::handshake).
//!
//! ```text
//!   A calls connect                            B need not have
//!   makes its queue pairs  ---- request ---->  makes and connects its own
//!   connects, may send     <--- accept ------
//!                          --- establish --->  may send (a frame from A shows this too)
//! ```
//!
//! rdma_cm supplies the path, and each message carries an [`ConnectData`] as its private data. As with
//! datagrams, a pair of ranks has the same queue pairs whoever begins, so two requests that cross
//! need no tie-break. The kernel refuses two requests that name one queue pair, so a request names
//! a placeholder instead.

use ironrail_rte::Rank;
use ironrail_verbs::{CmEvent, CmId, Mtu, PrivateData, RcQueuePair, Route};

use super::Verbs;
use super::connector::{Connector, RdmaCm};
use super::peer::State;
use super::wire::{Address, ConnectData};
use crate::Endpoint;

impl Verbs {
    fn rdma_cm(&mut self) -> &mut RdmaCm {
        match &mut self.connector {
            Connector::RdmaCm(rdma_cm) => rdma_cm,
            Connector::Datagrams(_) => {
                unreachable!("only a module that uses rdma_cm has connection requests")
            }
        }
    }

    fn offer(&self, to: Endpoint) -> PrivateData {
        let peer = &self.peers[to.0 as usize];
        let offer = ConnectData {
            receiver_secret: peer.address.secret,
            secret: self.address.secret,
            rank: self.rank.0,
            max_send_size: self.address.max_send_size,
            max_transfer: self.address.max_transfer,
            mtu: self.address.mtu,
            reads_served: self.address.reads_served.into(),
            pairs: peer.pair_numbers(),
        };
        let mut data: PrivateData = [0; size_of::<ConnectData>()];
        data.copy_from_slice(bytemuck::bytes_of(&offer));
        data
    }

    /// Sends the peer a connection request, unless one is in progress.
    pub(super) fn send_cm_request(&mut self, to: Endpoint) -> ironrail_verbs::Result<()> {
        let mut open = self.rdma_cm().open.values();
        if open.any(|(peer, placeholder)| *peer == to && placeholder.is_some()) {
            return Ok(());
        }
        let (receives, port) = (&self.receive_buffers[0].receives, self.local.port.number);
        let placeholder = (self.cache)
            .retry_with_eviction(|| RcQueuePair::new(receives, &self.completions, port, 1, 0))?;
        let theirs = &self.peers[to.0 as usize].address;
        let listener = self.local.socket(theirs.cm_ip, theirs.cm_port);
        let (offer, rdma_cm) = (self.offer(to), self.rdma_cm());
        let id = rdma_cm.manager.connect(listener, placeholder.number(), offer)?;
        rdma_cm.open.insert(id, (to, Some(placeholder)));
        Ok(())
    }

    /// Cancels the connection requests in progress with a peer.
    pub(super) fn cancel_cm_requests(&mut self, peer: Endpoint) {
        if let Connector::RdmaCm(RdmaCm { manager, open }) = &mut self.connector {
            open.extract_if(|_, id| id.0 == peer).for_each(|id| manager.destroy_id(id.0));
        }
    }

    /// Handles rdma_cm's events. Returns whether there were any.
    #[cold]
    pub(super) fn poll_rdma_cm(&mut self) -> bool {
        let mut happened = false;
        loop {
            match self.rdma_cm().manager.next_event() {
                Ok(Some((id, event))) => {
                    happened = true;
                    if self.on_cm_event(id, event).is_none() {
                        self.rdma_cm().destroy_id(id);
                    }
                }
                Ok(None) => return happened,
                Err(error) => {
                    self.fail_module(error.to_string());
                    return happened;
                }
            }
        }
    }

    /// Returns `None` once the identifier can be destroyed. After a failure, a side that wants to
    /// send makes a new request.
    fn on_cm_event(&mut self, id: CmId, event: CmEvent) -> Option<()> {
        if let CmEvent::ConnectRequest(data, route, mtu) = event {
            let from = self.accept_connect_data(data, route, mtu)?;
            let (offer, pair) = (self.offer(from), self.peers[from.0 as usize].pair_numbers()[0]);
            self.rdma_cm().open.insert(id, (from, None));
            return self.rdma_cm().manager.accept(id, pair, offer).ok();
        }
        let endpoint = self.rdma_cm().open.get(&id)?.0;
        match event {
            CmEvent::Accepted(data, route, mtu) => {
                self.accept_connect_data(data, route, mtu).filter(|&from| from == endpoint)?;
                // If this is lost, the peer learns from our first frame or from a request of its
                // own.
                let _ = self.rdma_cm().manager.establish(id);
            }
            CmEvent::Established => {}
            CmEvent::Ended(why) => {
                self.peers[endpoint.0 as usize].last_cm_error = Some(why);
                return None;
            }
            _ => return None,
        }
        let peer = &mut self.peers[endpoint.0 as usize];
        if peer.state == State::Connected {
            peer.state = State::Ready;
        }
        None
    }

    /// Connects our queue pairs to those that the private data names, unless that is done or the
    /// data is not from this job.
    fn accept_connect_data(
        &mut self,
        data: PrivateData,
        route: Route,
        mtu: Mtu,
    ) -> Option<Endpoint> {
        let offer: ConnectData = bytemuck::pod_read_unaligned(&data);
        if offer.receiver_secret != self.address.secret
            || self.disconnected.contains(&Rank(offer.rank))
        {
            return None;
        }
        // The requester has checked that both have the same receive queues. `start_connecting` supplies the
        // rest if it matters.
        let address = Address {
            secret: offer.secret,
            max_send_size: offer.max_send_size,
            max_transfer: offer.max_transfer,
            mtu: offer.mtu,
            reads_served: offer.reads_served as u8,
            ..self.address
        };
        let from = self.endpoint(Rank(offer.rank), address);
        let from = from.map_err(|error| self.reports.fail(error)).ok()?;
        if self.peers[from.0 as usize].state == State::Offered
            && let Err(cause) = self.connect_queue_pairs(from, offer.pairs, route, mtu)
        {
            self.fail(from, cause);
        }
        (self.peers[from.0 as usize].state != State::Failed).then_some(from)
    }
}
