//! Decides when a connection's link is cut.
//!
//! The peer's kernel acknowledges retransmissions and probes even while its rank is stopped or has
//! long stopped reading. The kernel here sends them ever more seldom, so silence alone says little:
//! the link may have come back since the last. It counts as cut only once a packet that left a whole
//! `btl_tcp_link_timeout` after the first ignored one has been ignored too.

use std::io;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use socket2::{Socket, TcpKeepalive};

/// For the answer to the last packet, which may have to wait for a neighbour's address.
const GRACE: Duration = Duration::from_millis(1500);
/// The kernel's times are in ticks, and it never repeats a packet this soon.
const TICK: Duration = Duration::from_millis(100);
/// More than two of the kernel's longest pauses between packets.
const LONGEST_PAUSES: Duration = Duration::from_secs(300);
/// As good as never: left to itself, the kernel would end the connection by rules of its own.
const KERNEL_TIMEOUT: Duration = Duration::from_secs(20 * 24 * 3600);

/// A link that may fail over is probed when it has been idle for this long, and then every second.
const IDLE_BEFORE_FAILOVER: Duration = Duration::from_secs(2);

/// The kernel's view of a connection.
#[derive(Clone, Copy)]
struct Sample {
    /// Retransmissions and probes since the last acknowledgement.
    ignored: u32,
    /// Since the last packet from the peer.
    silence: Duration,
}

impl Sample {
    fn of(socket: &Socket) -> Self {
        // SAFETY: the struct is all integers.
        let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
        let mut len = size_of_val(&info) as libc::socklen_t;
        let (fd, value) = (socket.as_raw_fd(), (&raw mut info).cast());
        // SAFETY: the call writes at most `len` bytes of the struct.
        unsafe { libc::getsockopt(fd, libc::IPPROTO_TCP, libc::TCP_INFO, value, &mut len) };
        Self {
            ignored: u32::from(info.tcpi_retransmits) + u32::from(info.tcpi_probes),
            silence: Duration::from_millis(
                info.tcpi_last_ack_recv.min(info.tcpi_last_data_recv).into(),
            ),
        }
    }
}

pub(super) struct Watchdog {
    timeout: Duration,
    /// When a packet was first seen to be ignored, and the silence until then.
    suspected: Option<(Instant, Duration)>,
    phase: Phase,
    standstill: Duration,
}

enum Phase {
    WithinTimeout,
    /// The timeout had passed when this many packets were ignored.
    AwaitingPacket(u32),
    /// One more had left by this time.
    AwaitingAnswer(Instant),
}

impl Watchdog {
    /// Has the kernel probe the connection whenever it is idle.
    pub(super) fn start(
        socket: &Socket,
        timeout: Duration,
        may_fail_over: bool,
    ) -> io::Result<Self> {
        let part = |parts: u64| Duration::from_secs((timeout.as_secs() / parts).max(1));
        let (idle, interval) = match may_fail_over {
            true => (part(4).min(IDLE_BEFORE_FAILOVER), Duration::from_secs(1)),
            false => (part(4), part(16)),
        };
        let probes = TcpKeepalive::new().with_time(idle).with_interval(interval);
        socket.set_tcp_keepalive(&probes.with_retries(127))?;
        // Without it, the kernel gives up after about 15 minutes.
        let _ = socket.set_tcp_user_timeout(Some(KERNEL_TIMEOUT));
        Ok(Self::new(timeout))
    }

    fn new(timeout: Duration) -> Self {
        Self { timeout, suspected: None, phase: Phase::WithinTimeout, standstill: Duration::ZERO }
    }

    /// For how long the peer had ignored packets at the last check, on a link that may fail over.
    pub(super) fn standstill(&self) -> Duration {
        self.standstill
    }

    /// Fails if the link is cut. Call it again and again; pauses only delay the verdict.
    pub(super) fn check(&mut self, socket: &Socket) -> io::Result<()> {
        let (before, sample, after) = (Instant::now(), Sample::of(socket), Instant::now());
        // A rank that was stopped in between does not know when the sample was taken.
        if after - before > TICK / 2 || !self.is_cut(after, sample) {
            return Ok(());
        }
        let seconds = self.timeout.as_secs();
        let cause = format!("its host has not answered for {seconds} s (btl_tcp_link_timeout)");
        Err(io::Error::other(cause))
    }

    fn is_cut(&mut self, now: Instant, Sample { ignored, silence }: Sample) -> bool {
        // The kernel does not count packets that its own device refuses.
        if silence > 2 * self.timeout + LONGEST_PAUSES {
            return true;
        }
        let still_silent = |&(since, before): &(Instant, Duration)| {
            ignored > 0 && silence + TICK >= before + (now - since)
        };
        let suspected = self.suspected.filter(still_silent);
        // Probes keep a working link from falling silent, whether or not ignored packets are counted.
        self.standstill = suspected
            .map_or(silence.saturating_sub(IDLE_BEFORE_FAILOVER + 3 * TICK), |(since, _)| {
                now - since + TICK
            });
        let Some((since, _)) = suspected else {
            self.suspected = (ignored > 0).then_some((now, silence));
            self.phase = Phase::WithinTimeout;
            return false;
        };
        self.phase = match self.phase {
            Phase::WithinTimeout if now - since >= self.timeout => Phase::AwaitingPacket(ignored),
            Phase::AwaitingPacket(before) if ignored != before => Phase::AwaitingAnswer(now),
            Phase::AwaitingAnswer(sent) => return now - sent >= GRACE,
            _ => return false,
        };
        false
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const TIMEOUT: u64 = 30_000;

    /// When the link is found cut, if it loses packets during `outage` and is checked each `period`.
    /// `pause` gives the time to the next packet from the number ignored. All is in milliseconds.
    fn verdict(outage: Range<u64>, period: u64, pause: fn(u32) -> u64) -> Option<u64> {
        let (start, mut watchdog) = (Instant::now(), Watchdog::new(Duration::from_millis(TIMEOUT)));
        let (mut heard, mut ignored, mut due) = (0, 0, pause(0));
        (0..600_000).step_by(period as usize).find(|&now| {
            while due <= now {
                (heard, ignored) =
                    if outage.contains(&due) { (heard, ignored + 1) } else { (due, 0) };
                due += pause(ignored);
            }
            let silence = Duration::from_millis(now - heard);
            watchdog.is_cut(start + Duration::from_millis(now), Sample { ignored, silence })
        })
    }

    #[test]
    fn an_outage_within_the_timeout_is_survived_in_any_phase_and_a_cut_is_found() {
        type Pause = fn(u32) -> u64;
        let idle: Pause = |ignored| if ignored == 0 { 7000 } else { 1000 };
        let busy: Pause = |ignored| (200 << ignored.min(10)).min(120_000);
        let peer_not_reading: Pause = |ignored| (12_800 << ignored.min(4)).min(120_000);
        for (pause, latest) in [(idle, 43_000), (busy, 56_000), (peer_not_reading, 95_000)] {
            for start in (0..14_000).step_by(370) {
                for period in [250, 1000, 17_000] {
                    for len in [1000, 24_000, 26_000, TIMEOUT - 1] {
                        assert_eq!(verdict(start..start + len, period, pause), None);
                    }
                }
                let found = verdict(start..u64::MAX, 1000, pause).unwrap() - start;
                assert!((TIMEOUT..latest).contains(&found), "{found}");
            }
        }
    }
}
