//! The exchanges that are timed.
//!
//! ```text
//! ping-pong:  0 --data--> peer        stream:  0 ==window of data==> peer
//!             0 <--data-- peer                 0 <------empty------- peer
//! ```

use ironrail::{Communicator, Mode, Persistent};

use super::error::Result;

const TAG: u32 = 2;

/// A stream keeps this many messages in flight, or fewer if they would hold more than `WINDOW_BYTES`.
const WINDOW: usize = 64;
const WINDOW_BYTES: usize = 4 << 20;

/// An exchange that both ranks repeat. Each batch carries different data, which is written before
/// the clock starts and checked after it stops.
pub(super) trait Pattern {
    /// The messages that one round counts as.
    fn messages(&self) -> u64;
    fn fill(&mut self, batch: u8);
    fn round(&mut self) -> ironrail::Result<()>;
    fn check(&mut self, batch: u8) -> Result<()>;
}

/// A prime period shows data that has moved by a power of two.
const PERIOD: usize = 251;

fn period(seed: usize) -> [u8; PERIOD] {
    std::array::from_fn(|index| (1 + (index + seed) % PERIOD) as u8)
}

fn fill(data: &mut [u8], seed: usize) {
    let period = period(seed);
    for chunk in data.chunks_mut(PERIOD) {
        chunk.copy_from_slice(&period[..chunk.len()]);
    }
}

fn check(data: &[u8], seed: usize) -> Result<()> {
    let period = period(seed);
    if data.chunks(PERIOD).all(|chunk| period.starts_with(chunk)) {
        return Ok(());
    }
    Err(format!("a message of {} bytes arrived with wrong contents", data.len()).into())
}

pub(super) struct PingPong<'a> {
    world: &'a Communicator<'a>,
    peer: u32,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
}

impl<'a> PingPong<'a> {
    pub(super) fn new(world: &'a Communicator<'a>, peer: u32, size: usize) -> Self {
        Self { world, peer, outgoing: vec![0; size], incoming: vec![0; size] }
    }
}

impl Pattern for PingPong<'_> {
    fn messages(&self) -> u64 {
        2
    }

    fn fill(&mut self, batch: u8) {
        fill(&mut self.outgoing, batch.into());
    }

    fn round(&mut self) -> ironrail::Result<()> {
        if self.world.rank() == 0 {
            self.world.send(&self.outgoing, self.peer, TAG)?;
            self.world.recv(&mut self.incoming, self.peer, TAG).map(drop)
        } else {
            self.world.recv(&mut self.incoming, self.peer, TAG)?;
            self.world.send(&self.outgoing, self.peer, TAG)
        }
    }

    fn check(&mut self, batch: u8) -> Result<()> {
        check(&self.incoming, batch.into())
    }
}

pub(super) struct Stream<'a> {
    world: &'a Communicator<'a>,
    peer: u32,
    window: Vec<Persistent<'a, Vec<u8>>>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(world: &'a Communicator<'a>, peer: u32, size: usize) -> Result<Self> {
        let request = |_| match world.rank() {
            0 => world.send_init(Mode::Standard, vec![0; size], peer, TAG),
            _ => world.recv_init(vec![0; size], peer, TAG),
        };
        let window = (0..(WINDOW_BYTES / size).clamp(1, WINDOW)).map(request);
        Ok(Self { world, peer, window: window.collect::<ironrail::Result<_>>()? })
    }

    /// Each buffer with the seed of its data, which also tells the messages of a window apart.
    fn buffers(&mut self, batch: u8) -> impl Iterator<Item = (&mut Vec<u8>, usize)> {
        let buffers = self.window.iter_mut();
        buffers
            .map(|request| request.data().expect("a round completes its requests"))
            .zip(usize::from(batch)..)
    }
}

impl Pattern for Stream<'_> {
    fn messages(&self) -> u64 {
        self.window.len() as u64
    }

    fn fill(&mut self, batch: u8) {
        if self.world.rank() == 0 {
            self.buffers(batch).for_each(|(data, seed)| fill(data, seed));
        }
    }

    fn round(&mut self) -> ironrail::Result<()> {
        for request in &mut self.window {
            request.start()?;
        }
        for request in &mut self.window {
            request.wait()?;
        }
        if self.world.rank() == 0 {
            self.world.recv(&mut [0u8; 0], self.peer, TAG).map(drop)
        } else {
            self.world.send(&[0u8; 0], self.peer, TAG)
        }
    }

    fn check(&mut self, batch: u8) -> Result<()> {
        self.buffers(batch).try_for_each(|(data, seed)| check(data, seed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_and_damaged_data_is_noticed() {
        let mut data = vec![0; 1000];
        assert!(check(&data[..1], 0).is_err());
        fill(&mut data, 3);
        assert!(check(&data, 3).is_ok() && check(&data[..1], 4).is_err());
        data[999] ^= 1;
        assert!(check(&data, 3).is_err());
    }
}
