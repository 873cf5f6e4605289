//! One type for any module, so that sending and polling inline into their callers.

use std::ops::{Deref, DerefMut};

use crate::loopback::Loopback;
use crate::sm::SharedMemory;
use crate::tcp::Tcp;
use crate::verbs::Verbs;
use crate::{Btl, Busy, Endpoint, Error, Frame, Kind, Sink, Stage, Token};

/// Calls off the small-message path go through [`Deref`] to `dyn Btl`.
#[repr(u8)] // A plain tag is cheaper to test than one hidden in a field's spare values.
#[allow(clippy::large_enum_variant, reason = "a rank has few modules, and a box costs a load")]
pub(crate) enum Module {
    Sm(SharedMemory),
    Loopback(Loopback),
    Verbs(Verbs),
    Tcp(Tcp),
    Outside(Outside),
}

macro_rules! each {
    ($module:expr, $btl:ident => $call:expr, $outside:ident => $other:expr) => {
        match $module {
            Module::Sm($btl) => $call,
            Module::Loopback($btl) => $call,
            Module::Verbs($btl) => $call,
            Module::Tcp($btl) => $call,
            Module::Outside($outside) => $other,
        }
    };
}

impl Module {
    #[inline(always)]
    pub(crate) fn try_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        each!(self, btl => btl.try_send(to, kind, header, len, fill), outside => {
            let mut fill = Some(fill);
            let mut once = |space: &mut [u8]| fill.take().map_or((), |fill| fill(space));
            outside.0.erased_send(to, kind, header, len, &mut once)
        })
    }

    #[inline(always)]
    pub(crate) fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        each!(self, btl => btl.try_send_bytes(to, kind, header, payload),
            outside => outside.0.erased_send_bytes(to, kind, header, payload))
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self, sink: &mut impl Sink) -> bool {
        each!(self, btl => btl.poll(sink), outside => outside.0.erased_poll(sink))
    }

    #[inline(always)]
    pub(crate) fn is_active(&self) -> bool {
        each!(self, btl => btl.is_active(), outside => outside.0.is_active())
    }

    #[inline(always)]
    pub(crate) fn has_work(&self) -> bool {
        each!(self, btl => btl.has_work(), outside => outside.0.has_work())
    }
}

impl Deref for Module {
    type Target = dyn Btl;

    fn deref(&self) -> &Self::Target {
        each!(self, btl => btl, outside => &*outside.0)
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut Self::Target {
        each!(self, btl => btl, outside => &mut *outside.0)
    }
}

/// A module from another crate.
pub(crate) struct Outside(Box<dyn Erased>);

impl Outside {
    pub(crate) fn new(btl: impl Btl + 'static) -> Self {
        Self(Box::new(btl))
    }
}

/// The generic methods of [`Btl`], in a form that a trait object can have.
trait Erased: Btl {
    fn erased_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy>;

    fn erased_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy>;

    fn erased_poll(&mut self, sink: &mut dyn Sink) -> bool;
}

impl<B: Btl> Erased for B {
    fn erased_send(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Busy> {
        self.try_send(to, kind, header, len, fill)
    }

    fn erased_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        self.try_send_bytes(to, kind, header, payload)
    }

    fn erased_poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.poll(&mut AnySink(sink))
    }
}

struct AnySink<'a>(&'a mut dyn Sink);

impl Sink for AnySink<'_> {
    fn frame(&mut self, frame: Frame<'_>) {
        self.0.frame(frame);
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        self.0.completed(token, stage);
    }

    fn failed(&mut self, error: Error) {
        self.0.failed(error);
    }

    fn sated(&self) -> bool {
        self.0.sated()
    }
}
