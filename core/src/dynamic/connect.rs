//! Ports, and the calls that join two groups over a socket.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ironrail_btl::Spread;
use socket2::Socket;

use super::bridge;
use super::port::{self, Port};
use super::port_name::PortName;
use crate::{CommId, Error, ErrorClass, Info, Result, Runtime, error};

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::Port, cause)
}

fn not_open() -> Error {
    refusal("the port is closed, or this process has not opened it")
}

/// From the key `timeout`, in seconds.
fn deadline(hints: &Info) -> Option<Instant> {
    let seconds = hints.get(c"timeout")?.to_str().ok()?.trim().parse::<u32>().ok()?;
    Some(Instant::now() + Duration::from_secs(seconds.into()))
}

impl Runtime {
    fn ports(&self) -> MutexGuard<'_, HashMap<String, Arc<Port>>> {
        self.services.ports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn host_digest(&self) -> u64 {
        let host = Spread::host_of(self.startup.nodes.locality());
        BuildHasherDefault::<DefaultHasher>::new().hash_one(host)
    }

    pub(super) fn new_port(&self) -> Result<Port> {
        Port::open(self.host_digest())
            .map_err(|error| Error::other(format_args!("cannot open a port: {error}")))
    }

    /// Opens a port, and returns its name. Whoever has that can connect. The host's last addresses are left out if
    /// the name would not be shorter than `room`.
    pub fn open_port(&self, room: usize) -> Result<String> {
        let mut port = self.new_port()?;
        while port.name.to_string().len() >= room && port.name.addresses.pop().is_some() {}
        let name = port.name.to_string();
        self.ports().insert(name.clone(), Arc::new(port));
        Ok(name)
    }

    /// Closes a port. Those that are waiting to connect fail.
    pub fn close_port(&self, name: &str) -> Result<()> {
        self.ports().remove(name.trim()).map(|port| port.close()).ok_or_else(not_open)
    }

    /// Whether this rank is the root of a call on an intracommunicator.
    pub fn is_root(&self, comm: CommId, root: i32) -> Result<bool> {
        let layout = self.layout(comm)?;
        if layout.is_inter {
            let cause = "the call does not take an intercommunicator; merge it first";
            return Err(Error::new(ErrorClass::Comm, cause));
        } else if root as usize >= layout.size {
            return Err(error::no_such_rank(ErrorClass::Root, root.into(), layout.size as u32));
        }
        Ok(root as usize == layout.rank)
    }

    /// Runs a call that blocks on a socket, while messages go on moving.
    pub(super) fn on_socket<T: Send>(
        &self,
        call: &'static str,
        wait: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        self.while_polling(call, wait).map_err(io::Error::other)?
    }

    /// Joins a communicator's group to another. Only the root has a socket to the other root, or the reason why not.
    pub(super) fn join_by<S: AsFd>(
        &self,
        (call, comm): (&'static str, CommId),
        socket: Option<Result<S>>,
    ) -> Result<CommId> {
        let mut bridge = socket.map(|socket| {
            move |words: &[u32]| {
                let socket = socket.as_ref().map_err(Error::clone)?.as_fd();
                self.on_socket(call, || bridge::swap(socket, words))
                    .map_err(|error| refusal(format_args!("cannot join the other group: {error}")))
            }
        });
        self.join_over(comm, &self.tree_of(comm)?, bridge.as_mut().map(|bridge| bridge as _))
    }

    /// Waits for a group to connect to a port that the root has opened. `port` and `hints` count only there.
    pub fn accept(
        &self,
        port: Result<&str>,
        hints: &Info,
        root: i32,
        comm: CommId,
    ) -> Result<CommId> {
        const CALL: &str = "MPI_Comm_accept";
        let accept = || {
            let port = self.ports().get(port?.trim()).cloned().ok_or_else(not_open)?;
            self.on_socket(CALL, || port.accept(deadline(hints)))
                .map_err(|error| refusal(format_args!("nobody has connected to the port: {error}")))
        };
        self.join_by((CALL, comm), self.is_root(comm, root)?.then(accept))
            .inspect(|&new| self.watch_remote_group(new))
    }

    /// Connects to a port, and waits until that accepts. `port` and `hints` count only at the root.
    pub fn connect_to(
        &self,
        port: Result<&str>,
        hints: &Info,
        root: i32,
        comm: CommId,
    ) -> Result<CommId> {
        self.call_port(port, hints, root, comm).inspect(|&new| self.watch_remote_group(new))
    }

    pub(super) fn call_port(
        &self,
        port: Result<&str>,
        hints: &Info,
        root: i32,
        comm: CommId,
    ) -> Result<CommId> {
        const CALL: &str = "MPI_Comm_connect";
        let call = || -> Result<Socket> {
            let name = PortName::parse(port?).ok_or_else(|| {
                refusal("that is not the name of a port; MPI_Open_port gives one")
            })?;
            let host = self.host_digest();
            let deadline =
                deadline(hints).unwrap_or(Instant::now() + self.startup.config.connect_timeout);
            self.on_socket(CALL, || port::call(&name, host, Some(deadline))).map_err(|error| {
                let advice = "it must be open, and accept within mpi_connect_timeout";
                refusal(format_args!("cannot connect to the port: {error}; {advice}"))
            })
        };
        self.join_by((CALL, comm), self.is_root(comm, root)?.then(call))
    }

    /// An intercommunicator to the process at the other end of a connected socket, which is left as it was.
    pub fn join_at(&self, socket: BorrowedFd<'_>) -> Result<CommId> {
        self.join_by(("MPI_Comm_join", CommId::SELF), Some(Ok(socket)))
            .inspect(|&new| self.watch_remote_group(new))
    }
}
