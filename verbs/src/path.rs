//! Asks the fabric, through rdma_cm, for the path between two IP addresses.

use std::io;
use std::net::SocketAddr;
use std::ptr;

use ironrail_sys::*;

use crate::rdma_cm::{RESOLVE_MILLISECONDS, socket};
use crate::{Context, Error, Mtu, Result};

/// What the fabric says of the way to another port.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PathRecord {
    /// On InfiniBand, that port's or a router's.
    pub lid: u16,
    /// The service level to use.
    pub service_level: u8,
    /// The traffic class to use; 0 if none is set.
    pub traffic_class: u8,
    /// Whether it leaves the subnet, and so needs a [global](crate::Route::global) route.
    pub is_routed: bool,
    /// The largest packet.
    pub mtu: Mtu,
}

impl Context {
    /// Loads librdmacm, and finds the path from an address of this device. It waits for the answer, which takes
    /// seconds if there is none.
    pub fn resolve_path(&self, from: SocketAddr, to: SocketAddr) -> Result<PathRecord> {
        let (library, mut id) = (RdmaCmLibrary::load()?, ptr::null_mut());
        let [mut from, mut to] = [from, to].map(socket);
        let (from, to) = (from.as_mut_ptr().cast(), to.as_mut_ptr().cast());
        // SAFETY: `id` is valid for writing. Without a channel, each call on it waits for its outcome.
        let status = unsafe {
            (library.rdma_create_id)(ptr::null_mut(), &mut id, ptr::null_mut(), RDMA_PS_TCP)
        };
        self.check("rdma_create_id", status)?;
        // SAFETY: the identifier and its record are alive until it is destroyed, and both addresses outlive the call.
        let record = unsafe {
            let record = (self.check(
                "rdma_resolve_addr",
                (library.rdma_resolve_addr)(id, from, to, RESOLVE_MILLISECONDS),
            ))
            .and_then(|()| {
                self.check(
                    "rdma_resolve_route",
                    (library.rdma_resolve_route)(id, RESOLVE_MILLISECONDS),
                )
            })
            .map(|()| (*id).route.path_rec.as_ref().copied());
            (library.rdma_destroy_id)(id);
            record
        };
        let record = record?.ok_or_else(|| {
            Error::call("rdma_resolve_route", self.name(), io::Error::other("no path"))
        })?;
        Ok(PathRecord {
            lid: u16::from_be(record.dlid),
            service_level: record.sl,
            traffic_class: record.traffic_class,
            is_routed: record.hop_limit > 1,
            mtu: Mtu(ibv_mtu::from(record.mtu).clamp(IBV_MTU_256, IBV_MTU_4096)),
        })
    }
}
