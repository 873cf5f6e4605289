//! `btl_verbs_receive_queues`: the sizes of receive buffers, and how many there are of each.

use super::wire::{Immediate, MAX_QUEUES};
use crate::MAX_HEADER;

pub(super) const MAX_SEND_DEPTH: u32 = 128;
const SYNTAX: &str = "expected queues such as P,size,count[,low[,window[,reserve]]] or \
                      S,size,count[,low[,max_pending_sends]], separated by colons";

/// One receive queue. A connection has a queue pair for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Queue {
    /// Whether all peers draw on the same buffers.
    pub(super) shared: bool,
    /// The largest payload.
    pub(super) size: u32,
    /// The most buffers that are posted, with the reserve.
    pub(super) buffers: u32,
    /// As many of them as serve one connection. The others come with more connections.
    pub(super) least_buffers: u32,
    /// Used buffers are posted again once there are this many.
    pub(super) refill: u32,
    /// Frames that one peer may send before this rank takes any.
    pub(super) credits: u32,
    /// Credits that are returned in a message of their own.
    pub(super) window: u32,
}

impl Queue {
    /// The one queue of a port for which the user listed none. It grows to `most` buffers, within its own bounds.
    pub(super) fn standard(size: usize, most: u32) -> Self {
        let buffers = most.clamp(192, 4096);
        Self {
            shared: true,
            size: size as u32,
            buffers,
            least_buffers: 192,
            refill: buffers / 8,
            credits: 96,
            window: 48,
        }
    }

    /// What stands in for it on a device that has no shared receive queues.
    pub(super) fn unshared(self) -> Self {
        let credits = self.credits.clamp(2, 16);
        let (window, buffers) = (credits / 2, credits + 4);
        let own = Self {
            shared: false,
            buffers,
            least_buffers: buffers,
            refill: window.div_ceil(2),
            credits,
            window,
            ..self
        };
        if self.shared { own } else { self }
    }

    /// What its buffers pin.
    pub(super) fn bytes(&self) -> usize {
        self.buffers as usize * self.buffer_size()
    }

    pub(super) fn list(text: &str) -> Result<Vec<Self>, String> {
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        if text.split(':').count() > MAX_QUEUES {
            return Err(format!("expected at most {MAX_QUEUES} queues"));
        }
        let queues: Vec<_> = text.split(':').map(Self::parse).collect::<Result<_, _>>()?;
        match queues.is_sorted_by(|a, b| a.size < b.size) {
            true => Ok(queues),
            false => Err("expected the queues in order of rising size".into()),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut fields = text.split(',').map(str::trim);
        let (shared, most) = match fields.next() {
            Some("P" | "p") => (false, 5),
            Some("S" | "s") => (true, 4),
            _ => return Err(SYNTAX.into()),
        };
        let numbers: Vec<u32> = fields.map(str::parse).collect::<Result<_, _>>().or(Err(SYNTAX))?;
        if !(2..=most).contains(&numbers.len()) {
            return Err(SYNTAX.into());
        }
        let field = |index: usize, name: &str, default: u32, least: u32, most: u32| {
            let value = numbers.get(index).copied().unwrap_or(default);
            (least..=most).contains(&value).then_some(value).ok_or_else(|| {
                format!(
                    "{name} is {value} in the queue of size {}; expected {least} to {most}",
                    numbers[0]
                )
            })
        };
        let size = field(0, "the size", 0, 64, 4 << 20)?;
        let count = field(1, "the buffer count", 0, 2, Immediate::MAX_CREDITS)?;
        let low = field(2, "the low-water mark", count / 2, 0, count - 1)?;
        let mut queue = Self {
            shared,
            size,
            buffers: count,
            least_buffers: 0,
            refill: count - low,
            credits: count,
            window: 0,
        };
        if shared {
            queue.credits = field(3, "max_pending_sends", count / 2, 1, count)?;
            queue.window = queue.credits.div_ceil(2);
        } else {
            queue.window = field(3, "the credit window", (low / 2).max(1), 1, count)?;
            // Each credit message returns a whole window, which bounds how many can be under way.
            queue.buffers +=
                field(4, "the reserve", count / queue.window + 1, 1, Immediate::MAX_CREDITS)?;
            // Buffers go back before the credits that stand for them.
            queue.refill = queue.refill.min(queue.window);
        }
        Ok(Self { least_buffers: queue.buffers, ..queue })
    }

    /// The completion entries that one peer needs.
    pub(super) fn least_completions(queues: &[Self]) -> u32 {
        queues.iter().map(|queue| queue.buffers + 8).sum()
    }

    pub(super) fn buffer_size(&self) -> usize {
        (MAX_HEADER + self.size as usize).next_multiple_of(64)
    }

    /// Requests that may be outstanding on a queue pair.
    pub(super) fn send_depth(&self) -> u32 {
        (2 * self.credits).clamp(4, MAX_SEND_DEPTH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_and_their_defaults() {
        let queues = Queue::list("P,128,256,192,128:S,2048,1024,1008,64:S,4096,10").unwrap();
        let figures = |q: &Queue| (q.shared, q.size, q.buffers, q.refill, q.credits, q.window);
        assert_eq!(figures(&queues[0]), (false, 128, 259, 64, 256, 128));
        assert_eq!(figures(&queues[1]), (true, 2048, 1024, 16, 64, 32));
        assert_eq!(figures(&queues[2]), (true, 4096, 10, 5, 5, 3));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, wanted) in [
            ("P,128,16,64", "low-water mark is 64 in the queue of size 128; expected 0 to 15"),
            ("P,128,16,8,17", "credit window"),
            ("S,128,16,8,0", "max_pending_sends"),
            ("S,256,16:S,128,16", "rising size"),
            ("S,128,0", "buffer count"),
            ("X,128,16", "such as"),
            ("S,128", "such as"),
            ("S,128,16:", "such as"),
            ("::::::", "at most 6"),
        ] {
            assert!(Queue::list(text).unwrap_err().contains(wanted), "{text}");
        }
    }
}
