//! Gives a rank its connection to the launcher again, if a wrapper has closed the one that it inherited.
//!
//! The program connects from an abstract name that has its process's number, and gets the same socket as before.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use ironrail_rte::inspection::is_own;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::secret::random_text;

/// The ranks' ends, by the names that they claim.
#[derive(Clone, Default)]
struct Sockets(Arc<Mutex<HashMap<Vec<u8>, UnixStream>>>);

impl Sockets {
    fn lock(&self) -> MutexGuard<'_, HashMap<Vec<u8>, UnixStream>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, caller: &UnixStream) -> Option<()> {
        let (address, sockets) = (caller.peer_addr().ok().filter(|_| is_own(caller))?, self.lock());
        let fds = [sockets.get(address.as_abstract_name()?)?.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&fds));
        sendmsg(
            caller,
            &[IoSlice::new(&[0])],
            &mut control,
            SendFlags::NOSIGNAL | SendFlags::DONTWAIT,
        )
        .ok()
        .map(drop)
    }
}

#[derive(Clone)]
pub(super) struct SocketKeeper {
    name: String,
    sockets: Sockets,
    reserved: Arc<File>,
}

impl SocketKeeper {
    /// Call it before opening other descriptors: `sh` cannot name one above 9.
    pub(super) fn start() -> io::Result<Self> {
        let reserved = File::open("/dev/null")?.into();
        let (name, sockets) = (format!("ironrail-pmi/{}", random_text()?), Sockets::default());
        // Where the system forbids such a socket, ranks still inherit theirs.
        if let Ok(listener) = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?) {
            let shared = sockets.clone();
            thread::Builder::new().spawn(move || {
                listener
                    .incoming()
                    .map_while(Result::ok)
                    .for_each(|caller| _ = shared.serve(&caller))
            })?;
        }
        Ok(Self { name, sockets, reserved })
    }

    /// Each rank's `PMI_FD`. No descriptor that a rank inherits has this number.
    pub(super) fn inherited_number(&self) -> RawFd {
        self.reserved.as_raw_fd()
    }

    /// The name from which a process may ask.
    pub(super) fn claim(&self, process: usize) -> String {
        format!("{}/{process}", self.name)
    }

    pub(super) fn keep(&self, process: usize, socket: UnixStream) {
        self.sockets.lock().insert(self.claim(process).into(), socket);
    }

    /// For a process that has ended.
    pub(super) fn forget(&self, process: usize) {
        self.sockets.lock().remove(self.claim(process).as_bytes());
    }
}
