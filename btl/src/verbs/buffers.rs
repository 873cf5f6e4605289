//! Sizes a port's buffers and queues, and makes them when peers need them.

use ironrail_verbs::{Limits, RcQueuePair};

use super::budget::Budget;
use super::inbox::Inbox;
use super::peer::{Lane, RequestIds};
use super::pool::Pool;
use super::queues::Queue;
use super::wire::Address;
use super::{Config, Verbs};
use crate::anchored::Anchored;
use crate::{Endpoint, MAX_HEADER};

/// What the ports of a rank pin at first, together: two fifths of the usual 8 MiB limit.
const FIRST_BYTES: usize = 3200 << 10;
/// By default the completion queue has room for the per-peer queues of this many peers.
const EXPECTED_PEERS: u32 = 64;
const REQUEST_ENTRIES: u32 = 4096;

/// The sending side of one queue, which all peers share.
pub(super) struct Outbox {
    pub(super) pool: Pool,
    pub(super) budget: Anchored<Budget>,
}

/// A port's share of memory and completion entries.
pub(super) struct Plan {
    pub(super) queues: Vec<Queue>,
    pub(super) completions: u32,
    /// Entries for each queue's requests.
    request_entries: u32,
    /// Each receive buffer has its own entry, so that none can overrun the queue. These are left.
    receive_entries: u32,
    /// Bytes for each queue at first, and the most that its receive buffers grow to.
    first: usize,
    most: usize,
    send_buffers: u32,
    inline: u32,
}

impl Plan {
    pub(super) fn new(
        config: &Config,
        queues: Vec<Queue>,
        device: &Limits,
        ports: usize,
        limit: Option<usize>,
    ) -> Result<Self, String> {
        if let Some(queue) = queues.iter().find(|queue| queue.buffers > device.shared_queue_depth) {
            return Err(format!(
                "btl_verbs_receive_queues asks for {} buffers, but the device allows at most {}",
                queue.buffers, device.shared_queue_depth
            ));
        }
        let sum = |shared| -> u32 {
            let of_kind = queues.iter().filter(|queue| queue.shared == shared);
            of_kind.map(|queue| queue.buffers).sum()
        };
        let (shared, per_peer, count) = (sum(true), sum(false), queues.len() as u32);
        let completions = match config.completions {
            0 => (REQUEST_ENTRIES + shared + EXPECTED_PEERS * per_peer).min(device.completions),
            asked => asked,
        };
        let least = Self::least_completions(&queues);
        if !(least..=device.completions).contains(&completions) {
            return Err(format!(
                "btl_verbs_cq_size is {completions}, but btl_verbs_receive_queues needs {least} \
                 and the device allows at most {}",
                device.completions
            ));
        }
        let spare = completions - shared - per_peer;
        let requests = match per_peer {
            0 => spare,
            _ => (spare / 2).clamp(8 * count, REQUEST_ENTRIES),
        };
        let share = |bytes: usize| bytes / ports / queues.len();
        let limit = limit.unwrap_or(usize::MAX);
        Ok(Self {
            completions,
            request_entries: requests / count,
            receive_entries: completions - requests,
            first: share(FIRST_BYTES.min(limit / 5 * 2)),
            most: share(limit / 3),
            send_buffers: config.send_buffers,
            inline: config.inline,
            queues,
        })
    }

    /// The completion entries that one peer needs.
    pub(super) fn least_completions(queues: &[Queue]) -> u32 {
        queues.iter().map(|queue| queue.buffers + 8).sum()
    }

    /// Whether even the fewest buffers that work are more than the port's share.
    pub(super) fn is_tight(&self) -> bool {
        self.queues.iter().any(|queue| 6 * queue.buffer_size() > self.most)
    }
}

impl Verbs {
    /// Makes the buffers that all peers share, unless they exist.
    pub(super) fn make_shared_buffers(&mut self) -> Result<(), String> {
        while let Some(&queue) = self.plan.queues.get(self.outboxes.len()) {
            let count = match self.plan.send_buffers {
                0 => (self.plan.first / 4 / queue.buffer_size()).clamp(4, 64) as u32,
                asked => asked,
            };
            let pool = (self.cache)
                .with_room(|| Pool::new(&self.domain, count, queue.buffer_size()))
                .map_err(|error| error.to_string())?;
            let inbox = queue.shared.then(|| self.make_inbox(queue)).transpose()?;
            self.shared_inboxes.push(inbox);
            let budget = Budget::new(self.plan.request_entries, count, queue.send_depth());
            self.outboxes.push(Outbox { pool, budget: Anchored::new(budget) });
        }
        Ok(())
    }

    fn make_inbox(&mut self, queue: Queue) -> Result<usize, String> {
        let left = self.plan.receive_entries.checked_sub(queue.buffers).ok_or_else(|| {
            format!(
                "no room for the per-peer queues of more than {} peers; raise btl_verbs_cq_size \
                 from {}, or use S queues in btl_verbs_receive_queues",
                self.peers.len(),
                self.plan.completions
            )
        })?;
        let sharers = if queue.shared { 1 } else { 8 };
        let (first, most) = (self.plan.first / 4 * 3 / sharers, self.plan.most / sharers);
        let number = self.inboxes.len();
        let inbox = (self.cache).with_room(|| Inbox::new(&self.domain, number, queue, first, most));
        self.inboxes.push(inbox.map_err(|error| error.to_string())?);
        self.plan.receive_entries = left;
        Ok(number)
    }

    /// Makes this end of the queue pair that serves queue `index` of the next peer.
    pub(super) fn make_lane(&mut self, index: usize, theirs: &Address) -> Result<Lane, String> {
        let queue = self.plan.queues[index];
        let inbox = match self.shared_inboxes[index] {
            Some(shared) => shared,
            None => match self.spare_inboxes.iter().position(|spare| spare.0 == index) {
                Some(place) => self.spare_inboxes.swap_remove(place).1,
                None => self.make_inbox(queue)?,
            },
        };
        let (receives, port) = (&self.inboxes[inbox].receives, self.local.port.number);
        let (depth, inline) = (queue.send_depth(), self.plan.inline);
        let pair = (self.cache)
            .with_room(|| RcQueuePair::new(receives, &self.completions, port, depth, inline))
            .map_err(|error| error.to_string())?;
        let [size, credits] = theirs.queues[index];
        let capacity = MAX_HEADER + size.min(queue.size) as usize;
        let ids = RequestIds::new(Endpoint(self.peers.len() as u32), index);
        Ok(Lane::new(pair, inbox, ids, capacity, inline, credits, queue.window))
    }
}
