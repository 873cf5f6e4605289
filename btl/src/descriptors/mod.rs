//! Hands open files to other processes of the host, whatever those are doing.
//!
//! ```text
//! importer                                        exporter
//!   opens /proc/PID/fd/N, if that is the file     (does nothing, and may even be stopped)
//!   otherwise connects to an abstract socket
//!     ------------------ the secret ----------->  its server thread
//!     <----------------- the descriptors -------
//! ```
//!
//! `/proc` does not serve across user or PID namespaces, for a process that is not dumpable, or
//! where it is hidden. The socket needs only a common network namespace.

mod server;

use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ironrail_datatype::pin_layout;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags};

use self::server::{CONTROL_SPACE, MAX_FILES, Secret, Server};
use crate::secret::secret;

/// What an importer needs. Whoever knows it can have the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FileLocator {
    secret: Secret,
    /// The number in the name of the exporter's socket.
    server: u64,
    pid: u32,
    count: u32,
    numbers: [i32; MAX_FILES],
    /// They prove that the numbers stand for these files.
    identities: [u64; MAX_FILES],
}

pin_layout!(FileLocator, size = 56, {
    secret: 0, server: 16, pid: 24, count: 28, numbers: 32, identities: 40,
});

fn identity(file: &fs::Metadata) -> u64 {
    file.ino() ^ file.dev().rotate_left(40)
}

/// Files that other processes can import for as long as this lives.
pub(crate) struct Export {
    files: Arc<[File]>,
    locator: FileLocator,
    /// `None` if the system refuses it, which leaves `/proc`.
    server: Option<Arc<Server>>,
}

impl Export {
    pub(crate) fn new<const N: usize>(files: [File; N]) -> io::Result<Self> {
        const { assert!(N <= MAX_FILES) };
        let (secret, pid) = (secret()?, std::process::id());
        let mut locator = FileLocator { secret, pid, count: N as u32, ..FileLocator::zeroed() };
        for (index, file) in files.iter().enumerate() {
            locator.numbers[index] = file.as_raw_fd();
            locator.identities[index] = identity(&file.metadata()?);
        }
        let (files, server) = (Arc::<[File]>::from(files), Server::get().ok());
        if let Some(server) = &server {
            locator.server = server.number();
            server.add(secret, files.clone());
        }
        Ok(Self { files, locator, server })
    }

    pub(crate) fn locator(&self) -> FileLocator {
        self.locator
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.server.iter().for_each(|server| server.remove(&self.locator.secret));
    }
}

impl FileLocator {
    /// The exporter, as it knows itself. In another PID namespace that is some other process.
    pub(crate) fn pid(&self) -> i32 {
        self.pid as i32
    }

    fn open_in_proc<const N: usize>(&self) -> Option<[File; N]> {
        let open = |index: usize| {
            let path = format!("/proc/{}/fd/{}", self.pid, self.numbers[index]);
            let is_it = |found: io::Result<fs::Metadata>| {
                found.is_ok_and(|found| identity(&found) == self.identities[index])
            };
            // Opening some other file could have side effects, so its identity is checked first.
            is_it(fs::metadata(&path)).then_some(())?;
            let mut options = File::options();
            let file = options.read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path);
            file.ok().filter(|file| is_it(file.metadata()))
        };
        (0..N).map(open).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// An attempt to get the `N` files of an [`Export`].
pub(crate) struct Import<const N: usize> {
    locator: FileLocator,
    has_tried_proc: bool,
    /// Once the secret has been sent on it.
    socket: Option<OwnedFd>,
}

impl<const N: usize> Import<N> {
    pub(crate) fn new(locator: FileLocator) -> Self {
        Self { locator, has_tried_proc: false, socket: None }
    }

    /// Gives the files if they are here. It never waits.
    pub(crate) fn poll(&mut self) -> io::Result<Option<[File; N]>> {
        if self.locator.count as usize != N {
            return Err(io::Error::other("it has nothing to share"));
        }
        if !std::mem::replace(&mut self.has_tried_proc, true)
            && let Some(files) = self.locator.open_in_proc()
        {
            return Ok(Some(files));
        }
        let files = match self.ask() {
            Ok(files) => files,
            Err(Errno::AGAIN | Errno::INTR) => return Ok(None),
            // An overloaded server closes the connection. One that has ended refuses the next.
            Err(Errno::CONNRESET | Errno::PIPE) => {
                self.socket = None;
                return Ok(None);
            }
            Err(Errno::CONNREFUSED) => return Err(io::Error::other("its process has ended")),
            Err(error) => return Err(error.into()),
        };
        files.try_into().map(Some).map_err(|_| io::Error::other("it no longer shares that memory"))
    }

    /// Waits for the files, for as long as the exporter is stopped.
    pub(crate) fn wait(mut self) -> io::Result<[File; N]> {
        loop {
            if let Some(files) = self.poll()? {
                return Ok(files);
            }
            let pause = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
            let _ = match &self.socket {
                Some(socket) => {
                    rustix::event::poll(&mut [PollFd::new(socket, PollFlags::IN)], None)
                }
                None => rustix::event::poll(&mut [], Some(&pause)),
            };
        }
    }

    fn ask(&mut self) -> rustix::io::Result<Vec<File>> {
        let socket = match &self.socket {
            Some(socket) => socket,
            None => {
                let socket = server::socket()?;
                net::connect(&socket, &server::address(self.locator.server)?)?;
                net::send(&socket, &self.locator.secret, SendFlags::NOSIGNAL)?;
                self.socket.insert(socket)
            }
        };
        let mut space = [MaybeUninit::uninit(); CONTROL_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut byte = [0];
        let parts = &mut [IoSliceMut::new(&mut byte)];
        let answer = net::recvmsg(socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC)?;
        if answer.bytes == 0 {
            return Err(Errno::CONNRESET);
        }
        if answer.flags.contains(net::ReturnFlags::CTRUNC) {
            return Err(Errno::MFILE);
        }
        Ok(match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(files)) => files.map(File::from).collect(),
            _ => Vec::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::unnamed_file;

    /// An export whose locator names no process, as in another PID namespace.
    fn hidden_export(len: usize) -> (Export, FileLocator) {
        let export = Export::new([unnamed_file::create("test", None, len).unwrap()]).unwrap();
        let locator = FileLocator { pid: 0, ..export.locator() };
        (export, locator)
    }

    fn len(locator: FileLocator) -> io::Result<u64> {
        Import::new(locator).wait().map(|[file]| file.metadata().unwrap().len())
    }

    #[test]
    fn only_the_secret_of_a_live_export_gets_its_file() {
        let ((_first, one), (second, two)) = (hidden_export(1), hidden_export(2));
        assert_eq!((len(one).unwrap(), len(two).unwrap()), (1, 2));
        assert!(len(FileLocator { secret: [0; 16], ..one }).is_err());
        drop(second);
        assert!(len(two).is_err());
    }

    #[test]
    fn many_clients_are_served_past_some_that_send_nothing() {
        let (_export, locator) = hidden_export(3);
        let silent = |_| {
            let socket = server::socket().unwrap();
            net::connect(&socket, &server::address(locator.server).unwrap()).map(|()| socket)
        };
        let _silent: Vec<_> = (0..100).map(silent).collect();
        let mut crowd: Vec<_> = (0..300).map(|_| Import::<1>::new(locator)).collect();
        crowd.retain_mut(|import| import.poll().unwrap().is_none());
        assert!(crowd.into_iter().all(|import| import.wait().is_ok()));
    }
}
