//! A rank shuts its TCP connections down, and both ranks get the error.

use ironrail::collective::op::Sum;
use ironrail::{Error, Result};

fn check<T>(outcome: Result<T>) {
    let error: Error = outcome.err().expect("it needs the peer");
    assert!(error.is_lost_link() && error.to_string().contains("lost its link to rank"), "{error}");
}

fn shut_tcp_connections_down() {
    for descriptor in 3..256 {
        // SAFETY: the calls take any descriptor, and the address is a local of the length that is given.
        unsafe {
            let mut address: libc::sockaddr_storage = std::mem::zeroed();
            let mut len = size_of_val(&address) as libc::socklen_t;
            let is_connected =
                libc::getpeername(descriptor, (&raw mut address).cast(), &mut len) == 0;
            if is_connected && [libc::AF_INET, libc::AF_INET6].contains(&address.ss_family.into()) {
                libc::shutdown(descriptor, libc::SHUT_RDWR);
            }
        }
    }
}

pub(super) fn main() -> Result<()> {
    ironrail::run(|mpi| {
        let world = mpi.world();
        let peer = 1 - world.rank();
        let (receive, send) =
            (world.irecv(vec![0u8; 1], peer, 1)?, world.isend(vec![0u8; 1 << 20], peer, 2)?);
        let window = world.create_window(vec![0u32])?;
        if peer == 1 {
            world.send(&[0u8], peer, 3)?;
        } else {
            world.recv(&mut [0u8], peer, 3)?;
            shut_tcp_connections_down();
        }
        check(receive.wait());
        check(send.wait());
        check(world.send(&[0u8], peer, 0));
        check(world.recv(&mut [0u8], ironrail::ANY, 0));
        check(world.allreduce(&[1u32], &mut [0], Sum));
        check(world.duplicate());
        check(window.lock(peer).and_then(|epoch| epoch.get(&mut [0], (peer, 0))));
        Ok(())
    })
}
