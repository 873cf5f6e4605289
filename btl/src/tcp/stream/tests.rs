//! Records that make no sense break the link, and nothing else.

use std::io::Write;
use std::os::unix::net::UnixStream;

use super::*;
use crate::Error;

struct Counter(usize);

impl Sink for Counter {
    fn frame(&mut self, _: Frame<'_>) {
        self.0 += 1;
    }

    fn completed(&mut self, _: Token, _: Stage) {
        panic!("nothing was asked");
    }

    fn failed(&mut self, _: Error) {}
}

/// `IRONRAIL_TEST_SEEDS` sets how many streams are tried.
#[test]
fn any_bytes_are_frames_or_an_error() {
    let (mut frames, mut errors) = (Counter(0), 0);
    for seed in 0..std::env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut peer, socket) = UnixStream::pair().unwrap();
        socket.set_nonblocking(true).unwrap();
        let mut stream = Stream::new(std::os::fd::OwnedFd::from(socket).into(), Splicer::new(0));
        for _ in 0..20 {
            let header_len =
                [0, 8, size_of::<RdmaHeader>(), random.usize(..256)][random.usize(..4)];
            let prefix = Prefix::new(
                random.u8(..8),
                0,
                header_len,
                (random.u32(..) >> random.u8(..32).max(random.u8(..32))) as usize,
            );
            let mut bytes = bytemuck::bytes_of(&prefix).to_vec();
            bytes.resize_with(prefix.len().min(500), || random.u8(..));
            peer.write_all(&bytes).unwrap();
            if stream.poll(Rank(1), &Regions::default(), &mut frames).is_err() {
                errors += 1;
                break;
            }
            assert!(stream.buffer.len() <= wire::MAX_PAYLOAD + 1000);
        }
    }
    assert!(frames.0 > 0 && errors > 0);
}
