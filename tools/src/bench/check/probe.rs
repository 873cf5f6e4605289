//! Tests one link that has answered: frames of growing lengths, round trips, puts, and gets of what was put.

use std::time::{Duration, Instant};

use ironrail_btl::{Flags, Kind, Operation, Rail, Remote, Token};

use super::link::Figures;
use super::polling::poll_until;
use super::port::{Port, PortAddress, REGION};

/// The first frame on a link. The other end answers it, and each request, with an echo of the payload.
pub(super) const HELLO: Kind = Kind(1);
pub(super) const REQUEST: Kind = Kind(2);
pub(super) const ECHO: Kind = Kind(3);

/// On both sides of the usual MTUs. The last is cut to the longest frame.
const LENGTHS: [usize; 6] = [1, 900, 1400, 4000, 8900, REGION];
/// The region moves in so many pieces, which are all in flight.
const PIECES: usize = 4;
const PIECE: usize = REGION / PIECES;
/// Each figure is the best of several samples, so that a busy CPU is not taken for a slow link.
const SAMPLES: u32 = 3;
const SAMPLE_TIME: Duration = Duration::from_millis(15);
/// After a sample that took this long, the CPU is not the cause.
const LONG_SAMPLE: Duration = Duration::from_millis(500);
const FEWEST_ROUND_TRIPS: u32 = 20;

type Outcome<T> = Result<T, String>;

pub(super) struct Probe<'a> {
    pub(super) port: &'a mut Port,
    pub(super) rail: Rail,
    pub(super) peer: &'a PortAddress,
    pub(super) wait: Duration,
}

/// Bytes that differ for each seed, and do not repeat.
fn pattern(seed: u64, len: usize) -> Vec<u8> {
    let (mut bytes, mut state) = (vec![0; len.next_multiple_of(8)], seed);
    for word in bytes.as_chunks_mut().0 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        *word = (state ^ state >> 32).to_le_bytes();
    }
    bytes.truncate(len);
    bytes
}

fn compare(sent: &[u8], returned: &[u8], what: &str) -> Outcome<()> {
    if sent == returned {
        return Ok(());
    }
    let intact = sent.iter().zip(returned).take_while(|(one, other)| one == other).count();
    Err(format!("corrupt data: {what} of {} bytes came back changed at byte {intact}", sent.len()))
}

impl Probe<'_> {
    /// The caller must disconnect the link before it uses the port again.
    pub(super) fn run(mut self) -> Outcome<Figures> {
        if !self.rail.flags.contains(Flags::PUT | Flags::GET) {
            return Err("the port's flags parameter turns put or get off".into());
        }
        let seed = u64::from(self.port.transports.rank().0) << 32 | u64::from(self.peer.id.0);
        let data = pattern(seed, REGION);
        self.port.inbox.frames.retain(|frame| frame.0 != self.peer.id);
        for len in LENGTHS {
            self.echo(&data[..len.min(self.rail.max_send_size)])?;
        }
        let latency = self.latency()?;
        // SAFETY: the port's earlier links are closed, or the echoes would have failed. This one has moved nothing.
        unsafe { self.port.region() }.copy_from_slice(&data);
        let out = self.bandwidth(true)?;
        // SAFETY: all puts have completed.
        unsafe { self.port.region() }.fill(0);
        let back = self.bandwidth(false)?;
        // SAFETY: all gets have completed.
        compare(&data, unsafe { self.port.region() }, "a put and get")?;
        Ok(Figures { latency, bandwidth: [out, back] })
    }

    /// Polls until `step` has a result, the link fails, or it has taken too long.
    fn until<T>(
        &mut self,
        silence: impl FnOnce() -> String,
        mut step: impl FnMut(&mut Port) -> Option<T>,
    ) -> Outcome<T> {
        let peer = self.peer.id;
        let ended = poll_until(std::slice::from_mut(self.port), self.wait, |port| {
            port[0].inbox.failure(peer).cloned().map(Err).or_else(|| step(&mut port[0]).map(Ok))
        });
        ended.unwrap_or_else(|| Err(silence()))
    }

    fn echo(&mut self, payload: &[u8]) -> Outcome<()> {
        let (rail, peer, seconds) = (self.rail, self.peer.id, self.wait.as_secs());
        let silence = || match payload.len() {
            len @ ..=8 => format!("it answered at first, but not to {len} bytes in {seconds} s"),
            len => format!(
                "short frames pass, but {len} bytes got no answer in {seconds} s; compare the MTUs along the path"
            ),
        };
        let send =
            |port: &mut Port| port.transports.try_send_bytes(rail, REQUEST, &[], payload).is_ok();
        let mut is_sent = send(self.port);
        let returned = self.until(silence, |port| {
            is_sent = is_sent || send(port);
            let at = port.inbox.frames.iter().position(|frame| frame.0 == peer)?;
            port.inbox.frames.remove(at)
        })?;
        compare(payload, &returned.2, "a frame")
    }

    fn latency(&mut self) -> Outcome<u64> {
        let (began, mut best) = (Instant::now(), Duration::MAX);
        for count in 1u32.. {
            let sent = Instant::now();
            self.echo(&count.to_le_bytes())?;
            best = best.min(sent.elapsed());
            if began.elapsed() >= if count < FEWEST_ROUND_TRIPS { LONG_SAMPLE } else { SAMPLE_TIME }
            {
                break;
            }
        }
        Ok(best.as_nanos() as u64 / 2)
    }

    /// In bytes a second, by puts or else by gets.
    fn bandwidth(&mut self, is_put: bool) -> Outcome<u64> {
        let mut best = 0;
        for _ in 0..SAMPLES {
            let began = Instant::now();
            let bytes = self.stream(is_put, began + SAMPLE_TIME)?;
            let time = began.elapsed();
            best = best.max((bytes as f64 / time.as_secs_f64()) as u64);
            if time >= LONG_SAMPLE {
                break;
            }
        }
        Ok(best)
    }

    /// Moves each piece at least once, and again until the `end`. Returns the number of bytes.
    fn stream(&mut self, is_put: bool, end: Instant) -> Outcome<usize> {
        let (rail, region, seconds) = (self.rail, self.peer.region, self.wait.as_secs());
        let start = |port: &mut Port, piece: usize| {
            let local = port.part(piece * PIECE, PIECE);
            let remote = Remote { address: region.address + (piece * PIECE) as u64, ..region };
            let operation = if is_put { Operation::Put } else { Operation::Get }(local, remote);
            let module = port.transports.module(rail);
            // SAFETY: both regions are registered for good, and each piece has one operation at a time.
            unsafe { operation.start(module, rail.endpoint, Token(piece as u64)) }.is_ok()
        };
        let silence = || {
            let name = if is_put { "put" } else { "get" };
            format!("frames pass, but a {name} of {} KiB did not end in {seconds} s", PIECE >> 10)
        };
        let (mut unstarted, mut unfinished, mut bytes) = (Vec::from_iter(0..PIECES), PIECES, 0);
        while unfinished > 0 {
            let Token(piece) = self.until(silence, |port| {
                unstarted.retain(|&piece| !start(port, piece));
                port.inbox.completed.pop()
            })?;
            bytes += PIECE;
            if Instant::now() < end { unstarted.push(piece as usize) } else { unfinished -= 1 }
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use ironrail_btl::sim::{Faults, Network};
    use ironrail_btl::{Properties, Transports};
    use ironrail_rte::Rank;

    use super::*;

    /// Tests a simulated link whose other end calls `spoil` on each payload that it echoes.
    fn probe(spoil: fn(&mut [u8])) -> Outcome<Figures> {
        let network = Network::new(0, Faults::default());
        let open = move |id| {
            let (mut transports, mut properties) = (Transports::new(id), Properties::new("sim"));
            properties.flags = Flags::all();
            transports.add(network.module(id, 0, properties)).unwrap();
            Port::new(transports, "sim".into()).unwrap().unwrap()
        };
        let wait = Duration::from_secs(60);
        let mut far = open(Rank(1));
        let (peer, (tell, told)) = (far.address(), std::sync::mpsc::channel());
        let tester = thread::spawn(move || {
            let port = &mut open(Rank(0));
            tell.send(port.address()).unwrap();
            let rail = port.connect(&peer).unwrap();
            Probe { port, rail, peer: &peer, wait }.run()
        });
        let rail = far.connect(&told.recv().unwrap()).unwrap();
        poll_until(std::slice::from_mut(&mut far), wait, |ports| {
            while let Some((.., mut payload)) = ports[0].inbox.frames.pop_front() {
                spoil(&mut payload);
                ports[0].transports.try_send_bytes(rail, ECHO, &[], &payload).unwrap();
            }
            tester.is_finished().then_some(())
        });
        tester.join().unwrap()
    }

    #[test]
    fn one_changed_bit_is_found() {
        probe(|_| {}).unwrap();
        let cause = probe(|payload| payload.iter_mut().skip(3999).for_each(|byte| *byte ^= 1));
        assert_eq!(
            cause.unwrap_err(),
            "corrupt data: a frame of 4000 bytes came back changed at byte 3999"
        );
    }
}
