//! Divides a rank's locked memory, and a port's completion entries, among the receive queues.

use ironrail_verbs::Limits;

use super::config::Config;
use super::queues::Queue;

/// What the ports of a rank pin at first, together: two fifths of the usual 8 MiB limit.
const FIRST_BYTES: usize = 3200 << 10;
/// By default the completion queue has room for the per-peer queues of this many peers.
const EXPECTED_PEERS: u32 = 64;
const REQUEST_ENTRIES: u32 = 4096;

/// A port's share of memory and completion entries.
pub(super) struct Sizing {
    pub(super) queues: Vec<Queue>,
    pub(super) completions: u32,
    /// Entries for each queue's requests.
    pub(super) request_entries: u32,
    /// Each receive buffer has its own entry, so that none can overrun the queue. This many entries
    /// are still unassigned.
    pub(super) receive_entries: u32,
    /// The bytes that each queue pins at first, and the most that its receive buffers grow to.
    pub(super) initial_bytes: usize,
    pub(super) max_bytes: usize,
    pub(super) send_buffers: u32,
    pub(super) inline: u32,
}

impl Sizing {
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
        let least = Queue::least_completions(&queues);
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
            initial_bytes: share(FIRST_BYTES.min(limit / 5 * 2)),
            max_bytes: share(limit / 3),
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
