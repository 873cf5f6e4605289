//! [`Btl`] as a trait object.

use crate::{Btl, Busy, Endpoint, Kind};

use super::ledger::CheckedSink;

/// The generic methods of [`Btl`], in a form that a trait object can have.
pub(super) trait DynBtl: Btl + std::any::Any {
    fn dyn_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy>;

    fn dyn_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>;

    fn dyn_send_short(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>;

    fn dyn_poll(&mut self, sink: &mut CheckedSink<'_>) -> bool;
}

impl<B: Btl + 'static> DynBtl for B {
    fn dyn_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy> {
        self.try_send(to, kind, header, len, fill)
    }

    fn dyn_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.try_send_bytes(to, kind, header, payload)
    }

    fn dyn_send_short(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.send_short(to, kind, header, payload)
    }

    fn dyn_poll(&mut self, sink: &mut CheckedSink<'_>) -> bool {
        self.poll(sink)
    }
}
