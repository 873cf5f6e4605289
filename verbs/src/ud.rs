//! Unreliable datagram queue pairs.

use ironrail_sys::*;

use crate::queue_pair::QueuePair;
use crate::work::send_request;
use crate::{
    AddressHandle, CompletionQueue, Operation, ProtectionDomain, Result, Segment, SendFlags,
};

/// Sends single packets to any other such queue pair. They may be lost.
pub struct UdQueuePair {
    pair: QueuePair,
    key: u32,
    port: u8,
    pkey_index: u16,
}

impl UdQueuePair {
    /// The bytes at the start of each receive buffer that are kept for the packet's route header.
    /// They count in the length received.
    pub const HEADER: usize = 40;

    /// Makes a queue pair on `port` that is ready for use, with room for `depth` requests each way.
    /// It talks only to those with the same `key`, whose top bit must be clear.
    pub fn new(
        domain: &ProtectionDomain,
        completions: &CompletionQueue,
        port: u8,
        depth: u32,
        key: u32,
    ) -> Result<Self> {
        Self::in_partition(domain, completions, (port, 0), depth, key)
    }

    /// The same with any row of the port's [partition keys](crate::Context::partition_keys), instead of the first.
    pub fn in_partition(
        domain: &ProtectionDomain,
        completions: &CompletionQueue,
        (port, pkey_index): (u8, u16),
        depth: u32,
        key: u32,
    ) -> Result<Self> {
        let capacity = ibv_qp_cap {
            max_send_wr: depth,
            max_recv_wr: depth,
            max_send_sge: 1,
            max_recv_sge: 1,
            max_inline_data: 0,
        };
        let pair = QueuePair::new(IBV_QPT_UD, domain, completions, None, capacity)?;
        let mut pair = Self { pair, key, port, pkey_index };
        pair.start().map(|()| pair)
    }

    fn start(&mut self) -> Result<()> {
        let attributes = ibv_qp_attr {
            port_num: self.port,
            pkey_index: self.pkey_index,
            qkey: self.key,
            ..Default::default()
        };
        self.pair.enter(IBV_QPS_INIT, attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)?;
        self.pair.enter(IBV_QPS_RTR, attributes, 0)?;
        self.pair.enter(IBV_QPS_RTS, attributes, IBV_QP_SQ_PSN)
    }

    /// Makes it ready again after a request has failed, under the same number. Its requests and receive buffers are
    /// dropped, and only those that had ended may still show in the completion queue.
    pub fn restart(&mut self) -> Result<()> {
        self.pair.enter(IBV_QPS_RESET, ibv_qp_attr::default(), 0)?;
        self.start()
    }

    /// The number that others send to.
    pub fn number(&self) -> u32 {
        self.pair.number()
    }

    /// Sends `segment`, of at most one MTU, to queue pair `peer` at `address`. The request is
    /// signalled, and `id` comes back in its completion.
    ///
    /// # Safety
    ///
    /// `address` is of this queue pair's domain. Until the request completes or the queue pair is
    /// dropped, `address` is alive, and `segment` is registered and unchanged.
    pub unsafe fn send(
        &self,
        id: u64,
        address: &AddressHandle,
        peer: u32,
        mut segment: Segment,
    ) -> Result<()> {
        let mut request = send_request(id, Operation::Send, &mut segment, SendFlags::SIGNALED);
        request.wr.ud = ibv_send_wr__bindgen_ty_2__bindgen_ty_3 {
            ah: address.raw(),
            remote_qpn: peer,
            remote_qkey: self.key,
        };
        // SAFETY: the caller vouches for the address and the segment.
        unsafe { self.pair.post(&mut request) }
    }

    /// Posts receive buffers, each with the identifier for its completion. After an error some of
    /// them may have been posted.
    ///
    /// # Safety
    ///
    /// Nothing else uses a buffer until its completion is polled or the queue pair is dropped.
    pub unsafe fn receive(&self, buffers: impl IntoIterator<Item = (u64, Segment)>) -> Result<()> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.pair.receive(buffers) }
    }
}
