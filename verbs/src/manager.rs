//! The connection manager (rdma_cm), for queue pairs that their owner connects itself.
//!
//! ```text
//!   call  --- resolves the address and the route, sends a note --->  Request
//!   Accepted  <--------------------- a note ----------------------  accept
//!   establish  --------------------------------------------------->  Established
//! ```
//!
//! Hanging up leaves the queue pairs as they are.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::ptr::{self, NonNull};

use ironrail_sys::*;

use crate::device::text;
use crate::{Context, Mtu, Result, Route};

/// For each of the two resolutions.
const RESOLVE_MILLISECONDS: i32 = 10_000;
const BACKLOG: i32 = 1024;

/// What a request or its answer carries: the most that fits in a request.
pub type Note = [u8; 56];

/// One attempt to connect, made by either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call(u64);

/// What happened to a [`Call`].
#[non_exhaustive]
pub enum CallEvent {
    /// A peer calls, by this path. Accept, or hang up.
    Request(Note, Route, Mtu),
    /// The peer accepted, and is reached by this path. Establish, or hang up.
    Accepted(Note, Route, Mtu),
    /// The caller has established the connection.
    Established,
    /// The call ended for this reason. Hang up.
    Ended(String),
}

/// Listens on one address, and calls from it.
pub struct ConnectionManager {
    library: ManagerLibrary,
    channel: NonNull<rdma_event_channel>,
    address: SocketAddr,
    /// The listener too. Each identifier's context is its key here.
    calls: BTreeMap<Call, Line>,
    next: u64,
    context: Context,
}

struct Line {
    id: *mut rdma_cm_id,
    /// The queue pair and the note to send once the route is known.
    request: Option<(u32, Note)>,
}

// SAFETY: librdmacm is thread-safe.
unsafe impl Send for ConnectionManager {}

impl Drop for ConnectionManager {
    fn drop(&mut self) {
        while let Some((&call, _)) = self.calls.last_key_value() {
            self.hang_up(call);
        }
        // SAFETY: no identifier is left on the channel.
        unsafe { (self.library.rdma_destroy_event_channel)(self.channel.as_ptr()) };
    }
}

impl ConnectionManager {
    /// Loads librdmacm and listens on `address`, an IP address of the device. Port 0 takes any.
    pub fn new(context: &Context, address: SocketAddr) -> Result<Self> {
        let library = ManagerLibrary::load()?;
        // SAFETY: the call takes no arguments.
        let channel = unsafe { (library.rdma_create_event_channel)() };
        let mut manager = Self {
            library,
            channel: context.created("rdma_create_event_channel", channel)?,
            address,
            calls: BTreeMap::new(),
            next: 0,
            context: context.clone(),
        };
        let (_, id) = manager.open(None)?;
        // SAFETY: the channel and the identifier are alive, and the address outlives its call.
        unsafe {
            context.set_nonblocking((*channel).fd)?;
            context.check(
                "rdma_bind_addr",
                (library.rdma_bind_addr)(id, socket(address).as_mut_ptr().cast()),
            )?;
            context.check("rdma_listen", (library.rdma_listen)(id, BACKLOG))?;
            manager.address.set_port(u16::from_be((library.rdma_get_src_port)(id)));
        }
        Ok(manager)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Begins a call on behalf of queue pair `pair`, which no other call in progress may name.
    pub fn call(&mut self, to: SocketAddr, pair: u32, note: Note) -> Result<Call> {
        let (call, id) = self.open(Some((pair, note)))?;
        let mut from = self.address;
        from.set_port(0);
        let [mut from, mut to] = [from, to].map(socket);
        let (from, to) = (from.as_mut_ptr().cast(), to.as_mut_ptr().cast());
        // SAFETY: the identifier is alive, and both addresses outlive the call.
        let status =
            unsafe { (self.library.rdma_resolve_addr)(id, from, to, RESOLVE_MILLISECONDS) };
        let begun = self.context.check("rdma_resolve_addr", status);
        begun.map(|()| call).inspect_err(|_| self.hang_up(call))
    }

    /// Answers a request on behalf of queue pair `pair`.
    ///
    /// # Panics
    ///
    /// If the call was hung up.
    pub fn accept(&mut self, call: Call, pair: u32, note: Note) -> Result<()> {
        // SAFETY: the identifier is alive, and the note outlives the call.
        let status =
            unsafe { (self.library.rdma_accept)(self.calls[&call].id, &mut terms(pair, &note)) };
        self.context.check("rdma_accept", status)
    }

    /// Tells the peer that accepted that this side is connected too.
    ///
    /// # Panics
    ///
    /// If the call was hung up.
    pub fn establish(&mut self, call: Call) -> Result<()> {
        // SAFETY: the identifier is alive.
        let status = unsafe { (self.library.rdma_establish)(self.calls[&call].id) };
        self.context.check("rdma_establish", status)
    }

    /// Forgets a call. One that was not accepted is refused.
    pub fn hang_up(&mut self, call: Call) {
        if let Some(line) = self.calls.remove(&call) {
            // SAFETY: this was the only owner, and each event was acknowledged as it was taken.
            unsafe { (self.library.rdma_destroy_id)(line.id) };
        }
    }

    /// Takes the next event that needs the owner, without waiting. Costs a system call.
    pub fn next_event(&mut self) -> Result<Option<(Call, CallEvent)>> {
        loop {
            let mut raw = ptr::null_mut();
            // SAFETY: the channel is alive and `raw` is valid for writing.
            let status =
                unsafe { (self.library.rdma_get_cm_event)(self.channel.as_ptr(), &mut raw) };
            if status != 0 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock {
                return Ok(None);
            }
            self.context.check("rdma_get_cm_event", status)?;
            let mut note: Note = [0; _];
            // SAFETY: the event and its private data are valid until they are acknowledged.
            let (id, kind, status) = unsafe {
                let (event, sent) = (&*raw, (*raw).param.conn);
                if !sent.private_data.is_null() {
                    let len = note.len().min(sent.private_data_len.into());
                    ptr::copy_nonoverlapping(sent.private_data.cast(), note.as_mut_ptr(), len);
                }
                let facts = (event.id, event.event, event.status);
                (self.library.rdma_ack_cm_event)(raw);
                facts
            };
            let call = match kind {
                RDMA_CM_EVENT_CONNECT_REQUEST => self.adopt(id, None),
                // SAFETY: a destroyed identifier has no events.
                _ => Call(unsafe { (*id).context }.addr() as u64),
            };
            let outcome = self.advance(call, kind, status, note);
            if let Some(event) =
                outcome.unwrap_or_else(|error| Some(CallEvent::Ended(error.to_string())))
            {
                return Ok(Some((call, event)));
            }
        }
    }

    fn advance(
        &self,
        call: Call,
        kind: rdma_cm_event_type,
        status: i32,
        note: Note,
    ) -> Result<Option<CallEvent>> {
        let (library, line) = (&self.library, &self.calls[&call]);
        Ok(match (kind, &line.request) {
            (RDMA_CM_EVENT_ADDR_RESOLVED, _) => {
                // SAFETY: the identifier is alive.
                let status = unsafe { (library.rdma_resolve_route)(line.id, RESOLVE_MILLISECONDS) };
                self.context.check("rdma_resolve_route", status)?;
                None
            }
            (RDMA_CM_EVENT_ROUTE_RESOLVED, Some((pair, note))) => {
                // SAFETY: the identifier is alive, and the note outlives the call.
                let status = unsafe { (library.rdma_connect)(line.id, &mut terms(*pair, note)) };
                self.context.check("rdma_connect", status)?;
                None
            }
            (RDMA_CM_EVENT_CONNECT_REQUEST | RDMA_CM_EVENT_CONNECT_RESPONSE, request) => {
                let mut path = ibv_qp_attr { qp_state: IBV_QPS_RTR, ..Default::default() };
                // SAFETY: the identifier is alive, and both outputs are valid for writing.
                let status = unsafe { (library.rdma_init_qp_attr)(line.id, &mut path, &mut 0) };
                self.context.check("rdma_init_qp_attr", status)?;
                let (route, mtu) = (Route(path.ah_attr), Mtu(path.path_mtu));
                Some(match request {
                    Some(_) => CallEvent::Accepted(note, route, mtu),
                    None => CallEvent::Request(note, route, mtu),
                })
            }
            (RDMA_CM_EVENT_ESTABLISHED, _) => Some(CallEvent::Established),
            (RDMA_CM_EVENT_ADDR_CHANGE, _) => None,
            _ => {
                // SAFETY: any event type has a static name.
                let name = unsafe { text((library.rdma_event_str)(kind)) };
                Some(CallEvent::Ended(format!("{name}, status {status}")))
            }
        })
    }

    fn open(&mut self, request: Option<(u32, Note)>) -> Result<(Call, *mut rdma_cm_id)> {
        let (create, mut id) = (self.library.rdma_create_id, ptr::null_mut());
        // SAFETY: the channel is alive and `id` is valid for writing.
        let status =
            unsafe { create(self.channel.as_ptr(), &mut id, ptr::null_mut(), RDMA_PS_TCP) };
        self.context.check("rdma_create_id", status)?;
        Ok((self.adopt(id, request), id))
    }

    fn adopt(&mut self, id: *mut rdma_cm_id, request: Option<(u32, Note)>) -> Call {
        self.next += 1;
        // SAFETY: the identifier is new, and its context is its owner's to set.
        unsafe { (*id).context = ptr::without_provenance_mut(self.next as usize) };
        self.calls.insert(Call(self.next), Line { id, request });
        Call(self.next)
    }
}

impl AsFd for ConnectionManager {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw(self.channel.as_ref().fd) }
    }
}

fn terms(pair: u32, note: &Note) -> rdma_conn_param {
    rdma_conn_param {
        private_data: note.as_ptr().cast(),
        private_data_len: note.len() as u8,
        srq: 1,
        qp_num: pair,
        ..Default::default()
    }
}

fn socket(address: SocketAddr) -> std::mem::MaybeUninit<libc::sockaddr_storage> {
    let mut storage = std::mem::MaybeUninit::<libc::sockaddr_storage>::zeroed();
    // SAFETY: the storage fits either kind of address, and zeros are valid in both.
    unsafe {
        match address {
            SocketAddr::V4(v4) => {
                let raw = &mut *storage.as_mut_ptr().cast::<libc::sockaddr_in>();
                raw.sin_family = libc::AF_INET as _;
                raw.sin_port = v4.port().to_be();
                raw.sin_addr.s_addr = v4.ip().to_bits().to_be();
            }
            SocketAddr::V6(v6) => {
                let raw = &mut *storage.as_mut_ptr().cast::<libc::sockaddr_in6>();
                raw.sin6_family = libc::AF_INET6 as _;
                raw.sin6_port = v6.port().to_be();
                raw.sin6_addr.s6_addr = v6.ip().octets();
                raw.sin6_scope_id = v6.scope_id();
            }
        }
    }
    storage
}
