//! Reliable connected queue pairs.

use ironrail_sys::*;

use crate::queue_pair::QueuePair;
use crate::work::send_request;
use crate::{
    Access, Atomics, CompletionQueue, Mtu, Operation, ProtectionDomain, Result, Route, Segment,
    SendFlags, SharedReceiveQueue,
};

/// One end of a reliable, ordered connection.
pub struct RcQueuePair(QueuePair);

/// How to reach the other end of a connection, and how long to keep trying.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Connection {
    /// The way to the peer's port.
    pub route: Route,
    /// The number of the peer's queue pair.
    pub peer: u32,
    /// The packet size, which must be the same at both ends.
    pub mtu: Mtu,
    /// The row of the port's [partition keys](crate::Context::partition_keys) to use. Default 0.
    pub partition_index: u16,
    /// The 24-bit sequence number of this end's first packet. Default 0.
    pub first_sent: u32,
    /// The peer's `first_sent`. Default 0.
    pub first_received: u32,
    /// Reads and atomics outstanding at once, at most the peer's `reads_served`. The adapter holds
    /// back further ones. Default 1.
    pub reads_issued: u8,
    /// The peer's reads and atomics served at once. Default 1.
    pub reads_served: u8,
    /// A packet is resent after 4.096 µs times 2 to this power. Default 20, or 4.3 s.
    pub timeout: u8,
    /// How often it is resent. Default 6, because some providers take 7 to mean for ever.
    pub retries: u8,
    /// The code for how long the peer waits when this end has no receive buffer. Default 12, or
    /// 0.64 ms.
    pub not_ready_delay: u8,
    /// How often to resend when the peer has no receive buffer. Default 7, which means for ever.
    pub not_ready_retries: u8,
}

impl Connection {
    /// A connection to queue pair `peer` at the end of `route`, with defaults for the rest.
    pub fn new(route: Route, peer: u32, mtu: Mtu) -> Self {
        Self {
            route,
            peer,
            mtu,
            partition_index: 0,
            first_sent: 0,
            first_received: 0,
            reads_issued: 1,
            reads_served: 1,
            timeout: 20,
            retries: 6,
            not_ready_delay: 12,
            not_ready_retries: 7,
        }
    }
}

impl RcQueuePair {
    /// Makes an unconnected queue pair on `port`, in the domain of `receives`, with room for
    /// `depth` requests. Where the device cannot send `inline` bytes inline it gets fewer: see
    /// [`RcQueuePair::max_inline`].
    pub fn new(
        receives: &SharedReceiveQueue,
        completions: &CompletionQueue,
        port: u8,
        depth: u32,
        inline: u32,
    ) -> Result<Self> {
        Self::make((receives.domain(), Some(receives), 0), completions, port, depth, inline)
    }

    /// The same with a receive queue of its own, for `receives` buffers.
    pub fn with_own_receives(
        domain: &ProtectionDomain,
        receives: u32,
        completions: &CompletionQueue,
        port: u8,
        depth: u32,
        inline: u32,
    ) -> Result<Self> {
        Self::make((domain, None, receives), completions, port, depth, inline)
    }

    fn make(
        (domain, shared, receives): (&ProtectionDomain, Option<&SharedReceiveQueue>, u32),
        completions: &CompletionQueue,
        port: u8,
        depth: u32,
        inline: u32,
    ) -> Result<Self> {
        let mut capacity = ibv_qp_cap {
            max_recv_wr: receives,
            max_recv_sge: receives.min(1),
            max_send_wr: depth,
            max_send_sge: 1,
            max_inline_data: inline,
        };
        // No query gives the inline limit: it is found by trying.
        let mut pair = loop {
            match QueuePair::new(IBV_QPT_RC, domain, completions, shared, capacity) {
                Err(_) if capacity.max_inline_data > 0 => capacity.max_inline_data /= 2,
                result => break result?,
            }
        };
        let mut access = Access::REMOTE_READ | Access::REMOTE_WRITE;
        if domain.context().limits().atomics != Atomics::None {
            access |= Access::REMOTE_ATOMIC;
        }
        let attributes =
            ibv_qp_attr { port_num: port, qp_access_flags: access.bits(), ..Default::default() };
        let mask = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
        pair.enter(IBV_QPS_INIT, attributes, mask)?;
        Ok(Self(pair))
    }

    /// The number that the other end connects to.
    pub fn number(&self) -> u32 {
        self.0.number()
    }

    /// The most bytes that a request with [`SendFlags::INLINE`] can carry.
    pub fn max_inline(&self) -> u32 {
        self.0.capacity.max_inline_data
    }

    /// Whether the bytes of an incoming write appear in order, so that its last one can be polled.
    pub fn places_writes_in_order(&self) -> bool {
        let query = self.0.context().library().ibv_query_qp_data_in_order;
        // SAFETY: the queue pair is alive.
        query.is_some_and(|query| unsafe { query(self.0.raw(), IBV_WR_RDMA_WRITE, 0) } == 1)
    }

    /// Connects this end. Post only once the other end is connected too.
    pub fn connect(&mut self, connection: &Connection) -> Result<()> {
        let attributes = ibv_qp_attr {
            ah_attr: connection.route.0,
            path_mtu: connection.mtu.0,
            pkey_index: connection.partition_index,
            dest_qp_num: connection.peer,
            rq_psn: connection.first_received,
            max_dest_rd_atomic: connection.reads_served,
            min_rnr_timer: connection.not_ready_delay,
            sq_psn: connection.first_sent,
            max_rd_atomic: connection.reads_issued,
            timeout: connection.timeout,
            retry_cnt: connection.retries,
            rnr_retry: connection.not_ready_retries,
            ..Default::default()
        };
        let receiving = IBV_QP_AV
            | IBV_QP_PKEY_INDEX
            | IBV_QP_PATH_MTU
            | IBV_QP_DEST_QPN
            | IBV_QP_RQ_PSN
            | IBV_QP_MAX_DEST_RD_ATOMIC
            | IBV_QP_MIN_RNR_TIMER;
        let sending = IBV_QP_SQ_PSN
            | IBV_QP_MAX_QP_RD_ATOMIC
            | IBV_QP_TIMEOUT
            | IBV_QP_RETRY_CNT
            | IBV_QP_RNR_RETRY;
        self.0.enter(IBV_QPS_RTR, attributes, receiving)?;
        self.0.enter(IBV_QPS_RTS, attributes, sending)
    }

    /// Stops the connection for good. Outstanding requests complete as
    /// [flushed](crate::Status::FLUSHED).
    pub fn abort(&mut self) -> Result<()> {
        self.0.enter(IBV_QPS_ERR, ibv_qp_attr::default(), 0)
    }

    /// Posts buffers to its [own](Self::with_own_receives) receive queue, each with the identifier for its completion.
    /// After an error some of them may have been posted.
    ///
    /// # Safety
    ///
    /// Nothing else uses a buffer until its completion is polled or the queue pair is dropped.
    pub unsafe fn receive(&self, buffers: impl IntoIterator<Item = (u64, Segment)>) -> Result<()> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.0.receive(buffers) }
    }

    /// Posts one request, at one doorbell. `id` comes back in its completion.
    ///
    /// # Safety
    ///
    /// With [`SendFlags::INLINE`], `segment` is readable during the call. Otherwise it stays
    /// registered until this or a later request completes or the queue pair is dropped; until then
    /// nothing writes to it, and for a read or an atomic nothing reads it.
    #[inline(always)]
    pub unsafe fn post(
        &self,
        id: u64,
        operation: Operation,
        mut segment: Segment,
        flags: SendFlags,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the segment.
        unsafe { self.0.post(&mut send_request(id, operation, &mut segment, flags)) }
    }
}
