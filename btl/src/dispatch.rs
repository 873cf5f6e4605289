//! One type for any module, so that sending and polling inline into their callers.

use std::ops::{Deref, DerefMut};

use crate::loopback::Loopback;
use crate::outside::Outside;
use crate::sm::SharedMemory;
use crate::tcp::Tcp;
use crate::verbs::Verbs;
use crate::{Btl, Busy, Endpoint, Kind, Recover, Sink};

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
    ($module:expr, $btl:ident => $call:expr) => {
        match $module {
            Module::Sm($btl) => $call,
            Module::Loopback($btl) => $call,
            Module::Verbs($btl) => $call,
            Module::Tcp($btl) => $call,
            Module::Outside($btl) => $call,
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
        each!(self, btl => btl.try_send(to, kind, header, len, fill))
    }

    #[inline(always)]
    pub(crate) fn try_send_bytes(
        &mut self,
        to: Endpoint,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Result<(), Busy> {
        each!(self, btl => btl.try_send_bytes(to, kind, header, payload))
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self, sink: &mut impl Sink) -> bool {
        each!(self, btl => btl.poll(sink))
    }

    #[inline(always)]
    pub(crate) fn is_active(&self) -> bool {
        each!(self, btl => btl.is_active())
    }

    #[inline(always)]
    pub(crate) fn has_work(&self) -> bool {
        each!(self, btl => btl.has_work())
    }
}

impl Module {
    pub(crate) fn as_verbs(&self) -> Option<&crate::verbs::Verbs> {
        if let Self::Verbs(port) = self { Some(port) } else { None }
    }

    pub(crate) fn as_recover(&mut self) -> Option<&mut dyn Recover> {
        match self {
            Self::Sm(_) | Self::Loopback(_) => None,
            Self::Verbs(port) => Some(port),
            Self::Tcp(interface) => Some(interface),
            Self::Outside(module) => module.as_recover(),
        }
    }

    pub(crate) fn is_trusted(&mut self) -> bool {
        !matches!(self, Self::Outside(_)) || self.as_recover().is_some()
    }
}

impl Deref for Module {
    type Target = dyn Btl;

    fn deref(&self) -> &Self::Target {
        each!(self, btl => btl)
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut Self::Target {
        each!(self, btl => btl)
    }
}
