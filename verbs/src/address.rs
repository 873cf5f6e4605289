//! Routes to other ports, and the handles that datagrams are addressed with.

use std::ptr::NonNull;

use ironrail_sys::{ibv_ah, ibv_ah_attr};

use crate::{Gid, ProtectionDomain, Result};

/// The way from a local port to a remote one.
#[derive(Clone, Copy)]
pub struct Route(pub(crate) ibv_ah_attr);

impl Route {
    /// From the local `port` to `lid` in the same InfiniBand subnet. Ethernet ignores `lid`, and
    /// needs [`Route::global`].
    pub fn new(port: u8, lid: u16) -> Self {
        Self(ibv_ah_attr { port_num: port, dlid: lid, ..Default::default() })
    }

    /// Addresses packets from the local GID at `source_index` to `destination`.
    pub fn global(mut self, source_index: u8, destination: Gid) -> Self {
        self.0.is_global = 1;
        self.0.grh.sgid_index = source_index;
        self.0.grh.dgid.raw = destination.0;
        // With RoCE v2 this is the IP time to live.
        self.0.grh.hop_limit = 64;
        self
    }

    /// Sets the service level, from 0 to 15.
    pub fn service_level(mut self, level: u8) -> Self {
        self.0.sl = level;
        self
    }

    /// Sets the traffic class of a [global](Self::global) route. With RoCE v2 it is the IP header's DSCP and
    /// ECN bits, by which switches choose a queue.
    pub fn traffic_class(mut self, class: u8) -> Self {
        self.0.grh.traffic_class = class;
        self
    }

    /// Whether that is not 0, as in a path from a connection manager that has been told the fabric's.
    pub fn has_traffic_class(&self) -> bool {
        self.0.grh.traffic_class != 0
    }
}

/// A resolved [`Route`].
pub struct AddressHandle {
    raw: NonNull<ibv_ah>,
    domain: ProtectionDomain,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for AddressHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for AddressHandle {}

impl Drop for AddressHandle {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and whoever posted with it kept it until completion.
        unsafe { (self.domain.context().library().ibv_destroy_ah)(self.raw.as_ptr()) };
    }
}

impl AddressHandle {
    /// Resolves `route`. On Ethernet this may wait about a second for the neighbour's address.
    pub fn new(domain: &ProtectionDomain, mut route: Route) -> Result<Self> {
        let context = domain.context();
        // SAFETY: the domain is alive and the route is valid for writing.
        let raw = unsafe { (context.library().ibv_create_ah)(domain.raw(), &mut route.0) };
        let raw = context.created("ibv_create_ah", raw)?;
        Ok(Self { raw, domain: domain.clone() })
    }

    pub(crate) fn raw(&self) -> *mut ibv_ah {
        self.raw.as_ptr()
    }
}
