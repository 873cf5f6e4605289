//! Waits for ports: it spins while they are busy, and sleeps when they fall silent.

use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::port::Port;

const SPIN: Duration = Duration::from_micros(100);
/// A port with work of its own, such as a full socket, may need polls without waking anyone.
const SPIN_WITH_WORK: Duration = Duration::from_millis(2);
const LONGEST_SLEEP: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
/// While one port is busy, the others are polled once in so many turns, which keeps them out of its latency.
const FULL_POLL_PERIOD: u32 = 256;

/// Polls until `step` has a result. Returns `None` once the limit has passed.
pub(super) fn poll_until<T>(
    ports: &mut [Port],
    limit: Duration,
    mut step: impl FnMut(&mut [Port]) -> Option<T>,
) -> Option<T> {
    let began = Instant::now();
    let (mut last_event, mut busy, mut turn) = (began, None, 0u32);
    loop {
        // Read first: what has come while this process lacked a CPU is in time.
        let now = Instant::now();
        let only = busy.filter(|_| !turn.is_multiple_of(FULL_POLL_PERIOD));
        turn = turn.wrapping_add(1);
        for (index, port) in ports.iter_mut().enumerate() {
            if only.is_none_or(|only| only == index) && port.poll() {
                (last_event, busy) = (now, Some(index));
            }
        }
        let result = step(ports);
        if result.is_some() || now - began >= limit {
            return result;
        }
        let silence = now - last_event;
        if silence < SPIN {
            continue;
        }
        busy = None;
        if silence < SPIN_WITH_WORK && ports.iter().any(|port| port.transports.has_work()) {
            thread::yield_now();
        } else if !sleep(ports) {
            last_event = now;
        }
    }
}

/// Returns false if there was something to do instead.
fn sleep(ports: &mut [Port]) -> bool {
    ports.iter_mut().for_each(|port| port.transports.arm());
    if ports.iter_mut().any(Port::poll) {
        return false;
    }
    let descriptors = ports.iter().flat_map(|port| port.transports.wake_descriptors());
    let mut watched: Vec<_> =
        descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    // A signal only shortens the sleep.
    let _ = poll(&mut watched, Some(&LONGEST_SLEEP));
    true
}
