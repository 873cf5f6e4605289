//! The connection manager (rdma_cm), for queue pairs that their owner connects itself.
//!
//! ```text
//!   connect  --- resolves the address and the route, sends private data --->  ConnectRequest
//!   Accepted  <------------------------ private data -----------------------  accept
//!   establish  ------------------------------------------------------------>  Established
//! ```
//!
//! Destroying an identifier leaves the queue pairs as they are.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::ptr::{self, NonNull};

use ironrail_sys::*;

use crate::device::text;
use crate::{Context, Mtu, Result, Route};

/// The timeout for resolving the address, and again for the route.
pub(crate) const RESOLVE_MILLISECONDS: i32 = 10_000;
const BACKLOG: i32 = 1024;

/// The private data of a request or its reply: the most that fits in a request.
pub type PrivateData = [u8; 56];

/// An `rdma_cm_id`: one attempt to connect, made by either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CmId(u64);

/// What happened to a [`CmId`].
#[non_exhaustive]
pub enum CmEvent {
    /// A peer asks to connect, by this path. Accept, or destroy the identifier.
    ConnectRequest(PrivateData, Route, Mtu),
    /// The peer accepted, and is reached by this path. Establish, or destroy the identifier.
    Accepted(PrivateData, Route, Mtu),
    /// The requester has established the connection.
    Established,
    /// The attempt ended for this reason. Destroy the identifier.
    Ended(String),
}

/// Listens on one address, and connects from it.
pub struct ConnectionManager {
    library: RdmaCmLibrary,
    channel: NonNull<rdma_event_channel>,
    address: SocketAddr,
    /// The listener's too. Each identifier's context is its key here.
    ids: BTreeMap<CmId, IdState>,
    next: u64,
    context: Context,
}

struct IdState {
    id: *mut rdma_cm_id,
    /// The queue pair and the private data to send once the route is known.
    request: Option<(u32, PrivateData)>,
}

// SAFETY: librdmacm is thread-safe.
unsafe impl Send for ConnectionManager {}

impl Drop for ConnectionManager {
    fn drop(&mut self) {
        while let Some((&cm_id, _)) = self.ids.last_key_value() {
            self.destroy_id(cm_id);
        }
        // SAFETY: no identifier is left on the channel.
        unsafe { (self.library.rdma_destroy_event_channel)(self.channel.as_ptr()) };
    }
}

impl ConnectionManager {
    /// Loads librdmacm and listens on `address`, an IP address of the device. Port 0 takes any.
    pub fn new(context: &Context, address: SocketAddr) -> Result<Self> {
        let library = RdmaCmLibrary::load()?;
        // SAFETY: the call takes no arguments.
        let channel = unsafe { (library.rdma_create_event_channel)() };
        let mut manager = Self {
            library,
            channel: context.created("rdma_create_event_channel", channel)?,
            address,
            ids: BTreeMap::new(),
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

    /// Sends a connection request for queue pair `pair`, which no other request in progress may
    /// name.
    pub fn connect(&mut self, to: SocketAddr, pair: u32, data: PrivateData) -> Result<CmId> {
        let (cm_id, id) = self.open(Some((pair, data)))?;
        let mut from = self.address;
        from.set_port(0);
        let [mut from, mut to] = [from, to].map(socket);
        let (from, to) = (from.as_mut_ptr().cast(), to.as_mut_ptr().cast());
        // SAFETY: the identifier is alive, and both addresses outlive the call.
        let status =
            unsafe { (self.library.rdma_resolve_addr)(id, from, to, RESOLVE_MILLISECONDS) };
        let begun = self.context.check("rdma_resolve_addr", status);
        begun.map(|()| cm_id).inspect_err(|_| self.destroy_id(cm_id))
    }

    /// Answers a request on behalf of queue pair `pair`.
    ///
    /// # Panics
    ///
    /// If the identifier was destroyed.
    pub fn accept(&mut self, cm_id: CmId, pair: u32, data: PrivateData) -> Result<()> {
        // SAFETY: the identifier is alive, and the data outlives the call.
        let status = unsafe {
            (self.library.rdma_accept)(self.ids[&cm_id].id, &mut connection_parameters(pair, &data))
        };
        self.context.check("rdma_accept", status)
    }

    /// Tells the peer that accepted that this side is connected too.
    ///
    /// # Panics
    ///
    /// If the identifier was destroyed.
    pub fn establish(&mut self, cm_id: CmId) -> Result<()> {
        // SAFETY: the identifier is alive.
        let status = unsafe { (self.library.rdma_establish)(self.ids[&cm_id].id) };
        self.context.check("rdma_establish", status)
    }

    /// Destroys an identifier. A request that was not accepted is rejected.
    pub fn destroy_id(&mut self, cm_id: CmId) {
        if let Some(state) = self.ids.remove(&cm_id) {
            // SAFETY: this was the only owner, and each event was acknowledged as it was taken.
            unsafe { (self.library.rdma_destroy_id)(state.id) };
        }
    }

    /// Takes the next event that needs the owner, without waiting. Costs a system call.
    pub fn next_event(&mut self) -> Result<Option<(CmId, CmEvent)>> {
        loop {
            let mut raw = ptr::null_mut();
            // SAFETY: the channel is alive and `raw` is valid for writing.
            let status =
                unsafe { (self.library.rdma_get_cm_event)(self.channel.as_ptr(), &mut raw) };
            if status != 0 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock {
                return Ok(None);
            }
            self.context.check("rdma_get_cm_event", status)?;
            let mut data: PrivateData = [0; _];
            // SAFETY: the event and its private data are valid until they are acknowledged.
            let (id, kind, status) = unsafe {
                let (event, sent) = (&*raw, (*raw).param.conn);
                if !sent.private_data.is_null() {
                    let len = data.len().min(sent.private_data_len.into());
                    ptr::copy_nonoverlapping(sent.private_data.cast(), data.as_mut_ptr(), len);
                }
                let facts = (event.id, event.event, event.status);
                (self.library.rdma_ack_cm_event)(raw);
                facts
            };
            let cm_id = match kind {
                RDMA_CM_EVENT_CONNECT_REQUEST => self.adopt(id, None),
                // SAFETY: a destroyed identifier has no events.
                _ => CmId(unsafe { (*id).context }.addr() as u64),
            };
            let outcome = self.advance(cm_id, kind, status, data);
            if let Some(event) =
                outcome.unwrap_or_else(|error| Some(CmEvent::Ended(error.to_string())))
            {
                return Ok(Some((cm_id, event)));
            }
        }
    }

    fn advance(
        &self,
        cm_id: CmId,
        kind: rdma_cm_event_type,
        status: i32,
        data: PrivateData,
    ) -> Result<Option<CmEvent>> {
        let (library, state) = (&self.library, &self.ids[&cm_id]);
        Ok(match (kind, &state.request) {
            (RDMA_CM_EVENT_ADDR_RESOLVED, _) => {
                // SAFETY: the identifier is alive.
                let status =
                    unsafe { (library.rdma_resolve_route)(state.id, RESOLVE_MILLISECONDS) };
                self.context.check("rdma_resolve_route", status)?;
                None
            }
            (RDMA_CM_EVENT_ROUTE_RESOLVED, Some((pair, data))) => {
                // SAFETY: the identifier is alive, and the data outlives the call.
                let status = unsafe {
                    (library.rdma_connect)(state.id, &mut connection_parameters(*pair, data))
                };
                self.context.check("rdma_connect", status)?;
                None
            }
            (RDMA_CM_EVENT_CONNECT_REQUEST | RDMA_CM_EVENT_CONNECT_RESPONSE, request) => {
                let mut path = ibv_qp_attr { qp_state: IBV_QPS_RTR, ..Default::default() };
                // SAFETY: the identifier is alive, and both outputs are valid for writing.
                let status = unsafe { (library.rdma_init_qp_attr)(state.id, &mut path, &mut 0) };
                self.context.check("rdma_init_qp_attr", status)?;
                let (route, mtu) = (Route(path.ah_attr), Mtu(path.path_mtu));
                Some(match request {
                    Some(_) => CmEvent::Accepted(data, route, mtu),
                    None => CmEvent::ConnectRequest(data, route, mtu),
                })
            }
            (RDMA_CM_EVENT_ESTABLISHED, _) => Some(CmEvent::Established),
            (RDMA_CM_EVENT_ADDR_CHANGE, _) => None,
            _ => {
                // SAFETY: any event type has a static name.
                let name = unsafe { text((library.rdma_event_str)(kind)) };
                Some(CmEvent::Ended(format!("{name}, status {status}")))
            }
        })
    }

    fn open(&mut self, request: Option<(u32, PrivateData)>) -> Result<(CmId, *mut rdma_cm_id)> {
        let (create, mut id) = (self.library.rdma_create_id, ptr::null_mut());
        // SAFETY: the channel is alive and `id` is valid for writing.
        let status =
            unsafe { create(self.channel.as_ptr(), &mut id, ptr::null_mut(), RDMA_PS_TCP) };
        self.context.check("rdma_create_id", status)?;
        Ok((self.adopt(id, request), id))
    }

    fn adopt(&mut self, id: *mut rdma_cm_id, request: Option<(u32, PrivateData)>) -> CmId {
        self.next += 1;
        // SAFETY: the identifier is new, and its context is its owner's to set.
        unsafe { (*id).context = ptr::without_provenance_mut(self.next as usize) };
        self.ids.insert(CmId(self.next), IdState { id, request });
        CmId(self.next)
    }
}

impl AsFd for ConnectionManager {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw(self.channel.as_ref().fd) }
    }
}

fn connection_parameters(pair: u32, data: &PrivateData) -> rdma_conn_param {
    rdma_conn_param {
        private_data: data.as_ptr().cast(),
        private_data_len: data.len() as u8,
        srq: 1,
        qp_num: pair,
        ..Default::default()
    }
}

pub(crate) fn socket(address: SocketAddr) -> std::mem::MaybeUninit<libc::sockaddr_storage> {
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
