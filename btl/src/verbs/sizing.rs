//! Divides a rank's locked memory, a device's queue pairs and a port's completion entries among the queues and the
//! connections.

use ironrail_verbs::Limits;

use super::config::Config;
use super::queues::Queue;

/// What the ports of a rank pin at first, together: two fifths of the usual 8 MiB limit.
const FIRST_BYTES: usize = 3200 << 10;
/// A locked-memory limit from which the queues are sized as if there were none.
const AMPLE: usize = 256 << 20;
/// Completion entries for requests, and for the per-peer queues of all connections: under a tight limit, and else.
const REQUEST_ENTRIES: [u32; 2] = [4096, 12_000];
const PER_PEER_ENTRIES: [u32; 2] = [8000, 48_000];
/// What a queue pair pins.
const PAIR_BYTES: usize = 64 << 10;
const MOST_CONNECTIONS: usize = 8192;
/// The most that the send buffers of a queue grow to.
const MOST_SEND_BYTES: usize = 12 << 20;

/// What a rank and its ports have to share.
pub(super) struct Sharers {
    /// The rank's ports, which share its locked-memory limit.
    pub(super) ports: usize,
    pub(super) memory_limit: Option<usize>,
    /// The ports of the host's ranks on this port's device.
    pub(super) on_device: u32,
}

impl Sharers {
    fn is_ample(&self) -> bool {
        self.memory_limit.is_none_or(|limit| limit >= AMPLE)
    }

    /// The queue of a port for which the user listed none.
    pub(super) fn standard_queue(&self, config: &Config, device: &Limits, size: usize) -> Queue {
        let may_grow = self.is_ample() && config.completions == 0;
        Queue::standard(
            size,
            if may_grow { device.shared_queue_depth.min(device.completions / 4) } else { 0 },
        )
    }
}

/// The connections of one port that leave a sixteenth of a device's queue pairs to others. The port also has one
/// for its datagrams.
pub(super) fn connections_by_device(queue_pairs: u32, sharers: u32, queues: u32) -> usize {
    (((queue_pairs - queue_pairs / 16) / sharers.max(1)).saturating_sub(1) / queues) as usize
}

/// A port's share.
pub(super) struct Sizing {
    pub(super) queues: Vec<Queue>,
    /// The most peers with queue pairs, at least 2.
    pub(super) connections: usize,
    /// Each receive buffer has its own entry, so that none can overrun the queue.
    pub(super) completions: u32,
    /// Entries for each queue's requests.
    pub(super) request_entries: u32,
    /// The bytes that each queue pins at first, and the most that its receive and its send buffers grow to.
    pub(super) initial_bytes: usize,
    pub(super) max_bytes: usize,
    pub(super) max_send_bytes: usize,
    pub(super) send_buffers: u32,
    pub(super) inline: u32,
}

impl Sizing {
    pub(super) fn new(
        config: &Config,
        mut queues: Vec<Queue>,
        device: &Limits,
        sharers: &Sharers,
    ) -> Result<Self, String> {
        if device.shared_queue_depth == 0 {
            queues = queues.into_iter().map(Queue::unshared).collect();
        }
        let depth = |queue: &Queue| {
            if queue.shared { device.shared_queue_depth } else { device.queue_depth }
        };
        if let Some(queue) = queues.iter().find(|queue| queue.buffers > depth(queue)) {
            return Err(format!(
                "btl_verbs_receive_queues asks for {} buffers, but the device allows at most {}",
                queue.buffers,
                depth(queue)
            ));
        }
        let of_kind = |shared| queues.iter().filter(move |queue| queue.shared == shared);
        let [shared, per_peer] =
            [true, false].map(|shared| of_kind(shared).map(|queue| queue.buffers).sum::<u32>());
        let (count, limit, ample) = (
            queues.len() as u32,
            sharers.memory_limit.unwrap_or(usize::MAX),
            usize::from(sharers.is_ample()),
        );
        let connection_bytes =
            queues.len() * PAIR_BYTES + of_kind(false).map(Queue::bytes).sum::<usize>();
        let connections = config.connections.unwrap_or_else(|| {
            let by_device = connections_by_device(device.queue_pairs, sharers.on_device, count);
            by_device.min(limit / 3 / sharers.ports / connection_bytes).clamp(2, MOST_CONNECTIONS)
        });

        // Two connections are the fewest that work.
        let least = Queue::least_completions(&queues) + per_peer;
        let completions = match config.completions {
            0 => {
                let most =
                    if config.connections.is_some() { u32::MAX } else { PER_PEER_ENTRIES[ample] };
                let for_peers = per_peer.saturating_mul(connections as u32).min(most);
                for_peers
                    .saturating_add(REQUEST_ENTRIES[ample] + shared)
                    .max(least)
                    .min(device.completions)
            }
            asked => asked.max(least),
        };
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
            _ => (spare.saturating_sub(per_peer) / 2).clamp(8 * count, REQUEST_ENTRIES[ample]),
        };
        let share = |bytes: usize| bytes / sharers.ports / queues.len();
        Ok(Self {
            connections: (completions - shared - requests)
                .checked_div(per_peer)
                .map_or(connections, |room| connections.min(room as usize)),
            completions,
            request_entries: requests / count,
            initial_bytes: share(FIRST_BYTES.min(limit / 5 * 2)),
            max_bytes: share(limit / 3),
            max_send_bytes: share(limit / 4).min(MOST_SEND_BYTES),
            send_buffers: config.send_buffers,
            inline: config.inline,
            queues,
        })
    }

    /// Whether even the fewest buffers that work are more than the port's share.
    pub(super) fn is_tight(&self) -> bool {
        self.queues.iter().any(|queue| 6 * queue.buffer_size() > self.max_bytes)
    }
}
