//! Makes a port's buffers and queue pairs when peers first need them.

use ironrail_verbs::RcQueuePair;

use super::budget::Budget;
use super::buffer_pool::BufferPool;
use super::peer::Lane;
use super::queues::Queue;
use super::receive_buffers::ReceiveBuffers;
use super::wire::Address;
use super::work_request::RequestIds;
use super::{SendResources, Verbs};
use crate::stable_box::StableBox;
use crate::{Endpoint, MAX_HEADER};

impl Verbs {
    /// Makes the buffers that all peers share, unless they exist.
    pub(super) fn make_shared_buffers(&mut self) -> Result<(), String> {
        while let Some(&queue) = self.sizing.queues.get(self.send_resources.len()) {
            let count = match self.sizing.send_buffers {
                0 => (self.sizing.initial_bytes / 4 / queue.buffer_size()).clamp(4, 64) as u32,
                asked => asked,
            };
            let pool = (self.cache)
                .retry_with_eviction(|| BufferPool::new(&self.domain, count, queue.buffer_size()))
                .map_err(|error| error.to_string())?;
            let receive_index =
                queue.shared.then(|| self.make_receive_buffers(queue)).transpose()?;
            self.shared_receive_buffers.push(receive_index);
            let budget = Budget::new(self.sizing.request_entries, count, queue.send_depth());
            self.send_resources.push(SendResources { pool, budget: StableBox::new(budget) });
        }
        Ok(())
    }

    fn make_receive_buffers(&mut self, queue: Queue) -> Result<usize, String> {
        let left = self.sizing.receive_entries.checked_sub(queue.buffers).ok_or_else(|| {
            format!(
                "no room for the per-peer queues of more than {} peers; raise btl_verbs_cq_size \
                 from {}, or use S queues in btl_verbs_receive_queues",
                self.peers.len(),
                self.sizing.completions
            )
        })?;
        let sharers = if queue.shared { 1 } else { 8 };
        let (initial_bytes, max_bytes) =
            (self.sizing.initial_bytes / 4 * 3 / sharers, self.sizing.max_bytes / sharers);
        let number = self.receive_buffers.len();
        let buffers = (self.cache).retry_with_eviction(|| {
            ReceiveBuffers::new(&self.domain, number, queue, initial_bytes, max_bytes)
        });
        self.receive_buffers.push(buffers.map_err(|error| error.to_string())?);
        self.sizing.receive_entries = left;
        Ok(number)
    }

    /// Makes this end of the queue pair that serves queue `index` of the next peer.
    pub(super) fn make_lane(&mut self, index: usize, theirs: &Address) -> Result<Lane, String> {
        let queue = self.sizing.queues[index];
        let receive_index = match self.shared_receive_buffers[index] {
            Some(shared) => shared,
            None => match self.unused_receive_buffers.iter().position(|spare| spare.0 == index) {
                Some(place) => self.unused_receive_buffers.swap_remove(place).1,
                None => self.make_receive_buffers(queue)?,
            },
        };
        let (receives, port) =
            (&self.receive_buffers[receive_index].receives, self.local.port.number);
        let (depth, inline) = (queue.send_depth(), self.sizing.inline);
        let pair = (self.cache)
            .retry_with_eviction(|| {
                RcQueuePair::new(receives, &self.completions, port, depth, inline)
            })
            .map_err(|error| error.to_string())?;
        let [size, credits] = theirs.queues[index];
        let capacity = MAX_HEADER + size.min(queue.size) as usize;
        let ids = RequestIds::new(Endpoint(self.peers.len() as u32), index);
        Ok(Lane::new(pair, receive_index, ids, capacity, inline, credits, queue.window))
    }
}
