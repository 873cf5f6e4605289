//! Makes a port's buffers and queue pairs when peers first need them.

use std::time::{Duration, Instant};

use ironrail_verbs::{RcQueuePair, Result};

use super::budget::Budget;
use super::buffer_pool::BufferPool;
use super::peer::{Lane, Lanes, MAIN_LANE, State};
use super::queues::Queue;
use super::receive_buffers::ReceiveBuffers;
use super::recovery::Counters;
use super::work_request::RequestIds;
use super::{SendResources, Verbs};
use crate::stable_box::StableBox;
use crate::{Endpoint, MAX_HEADER};

/// Send buffers that have all been taken for this long are held by peers that stand still.
const SHORTAGE: Duration = Duration::from_millis(1);
/// A per-peer queue up to this size gets all its buffers at once, so that no credit lacks one.
const SMALL_QUEUE: usize = 320 << 10;

impl Verbs {
    /// Makes the buffers that all peers share, unless they exist.
    pub(super) fn make_shared_buffers(&mut self) -> Result<()> {
        if self.counters.is_none() {
            let make = || Counters::new(&self.domain, self.sizing.connections);
            self.counters = Some(self.cache.retry_with_eviction(make)?);
        }
        while let Some(&queue) = self.sizing.queues.get(self.send_resources.len()) {
            let count = match self.sizing.send_buffers {
                0 => (self.sizing.initial_bytes / 4 / queue.buffer_size()).clamp(4, 64) as u32,
                asked => asked,
            };
            let pool = self.cache.retry_with_eviction(|| {
                BufferPool::new(&self.domain, count, queue.buffer_size())
            })?;
            let receive_index =
                match queue.shared.then(|| self.make_receive_buffers(queue)).transpose()? {
                    Some(mut buffers) => {
                        buffers.refill(None)?;
                        buffers.arm();
                        Some(self.receive_buffers.insert(buffers))
                    }
                    None => None,
                };
            self.shared_receive_buffers.push(receive_index);
            let budget =
                StableBox::new(Budget::new(self.sizing.request_entries, count, queue.send_depth()));
            self.send_resources.push(SendResources { pool, budget, lacking_since: None });
        }
        Ok(())
    }

    /// For the next place in the module's list.
    fn make_receive_buffers(&self, queue: Queue) -> Result<ReceiveBuffers> {
        let (initial, most) = (self.sizing.initial_bytes / 4 * 3, self.sizing.max_bytes);
        let (initial, most) = match queue.shared {
            true => (initial, most),
            false => ((initial / 8).max(SMALL_QUEUE), (most / 8).max(SMALL_QUEUE)),
        };
        let number = self.receive_buffers.vacant_key();
        self.cache
            .retry_with_eviction(|| ReceiveBuffers::new(&self.domain, number, queue, initial, most))
    }

    /// Notes that a frame found no send buffer, and adds some if that has lasted.
    #[cold]
    pub(super) fn lack_send_buffer(&mut self, index: usize) {
        let (resources, size) =
            (&mut self.send_resources[index], self.sizing.queues[index].buffer_size());
        if self.sizing.send_buffers != 0
            || resources.lacking_since.get_or_insert_with(Instant::now).elapsed() < SHORTAGE
        {
            return;
        }
        resources.lacking_since = None;
        let count = resources.budget.buffers_for_one_peer();
        let is_allowed =
            (resources.pool.len() + count) as usize * size <= self.sizing.max_send_bytes;
        if is_allowed && resources.pool.grow(&self.domain, count).is_ok() {
            resources.budget.add_buffers(count);
        }
    }

    /// Makes this end of a peer's queue pairs, or else nothing.
    pub(super) fn make_lanes(&mut self, endpoint: Endpoint) -> Result<()> {
        let mut lanes = Vec::new();
        let made = (0..self.sizing.queues.len())
            .try_for_each(|index| self.make_lane(endpoint, index).map(|it| lanes.push(it)));
        if let Err(error) = made {
            for (Lane { pair, receive_index, .. }, shared) in
                lanes.into_iter().zip(&self.shared_receive_buffers)
            {
                drop(pair);
                shared.is_none().then(|| self.receive_buffers.remove(receive_index));
            }
            return Err(error);
        }
        for (index, pair) in lanes.iter().flat_map(|lane| &lane.pair).enumerate() {
            self.by_pair.insert(pair.number(), (endpoint, index));
        }
        let peer = &mut *self.peers[endpoint.0 as usize];
        (peer.state, peer.lanes) =
            (State::Made, Lanes { main: lanes.remove(MAIN_LANE), others: lanes });
        (peer.counter, peer.first_packet) =
            (self.counters.as_mut().map(Counters::take), fastrand::u32(..1 << 24));
        Ok(())
    }

    fn make_lane(&mut self, endpoint: Endpoint, index: usize) -> Result<Lane> {
        let (queue, port) = (self.sizing.queues[index], self.local.port.number);
        let (depth, inline, shared) =
            (queue.send_depth(), self.sizing.inline, self.shared_receive_buffers[index]);
        let own = shared.is_none().then(|| self.make_receive_buffers(queue)).transpose()?;
        let pair = self.cache.retry_with_eviction(|| {
            match shared.and_then(|it| self.receive_buffers[it].shared.as_ref()) {
                Some(receives) => {
                    RcQueuePair::new(receives, &self.completions, port, depth, inline)
                }
                None => RcQueuePair::with_own_receives(
                    &self.domain,
                    queue.buffers,
                    &self.completions,
                    port,
                    depth,
                    inline,
                ),
            }
        })?;
        let receive_index = match own {
            Some(mut buffers) => {
                buffers.refill(Some(&pair)).map(|()| self.receive_buffers.insert(buffers))?
            }
            None => shared.expect("a queue is shared or not"),
        };
        let [size, credits] = self.peers[endpoint.0 as usize].address.queues[index];
        let capacity = MAX_HEADER + size.min(queue.size) as usize;
        Ok(Lane::new(
            pair,
            receive_index,
            RequestIds::new(endpoint, index),
            capacity,
            inline,
            credits,
            queue.window,
        ))
    }
}
