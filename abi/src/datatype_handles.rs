//! From an `MPI_Datatype` handle to the type that it names.

use std::borrow::Cow;

use ironrail_core::{Result, TypeId};
use ironrail_datatype::Datatype as Type;

use crate::handles::{Datatype, Handle};
use crate::predefined;
use crate::runtime::runtime;

/// A handle's type, and whether it is committed.
pub(crate) fn look_up(handle: Datatype) -> Result<(Type, bool)> {
    match predefined::datatype(handle.number()) {
        Some(datatype) => Ok((datatype.clone(), true)),
        None => runtime()?.datatype(TypeId(handle.number() as u32)),
    }
}

pub(crate) fn resolve(handle: Datatype) -> Result<Type> {
    look_up(handle).map(|(datatype, _)| datatype)
}

/// The predefined datatype with this name in C.
pub(crate) fn named(name: &str) -> Option<Datatype> {
    Datatype::PREDEFINED.iter().find(|row| row.name == name).map(|row| Datatype::of(row.number))
}

impl Datatype {
    /// The type, if it may be used in communication.
    #[inline(always)]
    pub(crate) fn committed(self) -> Result<Cow<'static, Type>> {
        match predefined::datatype(self.number()) {
            Some(datatype) => Ok(Cow::Borrowed(datatype)),
            None => runtime()?.committed_type(TypeId(self.number() as u32)).map(Cow::Owned),
        }
    }

    /// The type for `count` elements. Programs give any handle, even the null one, for none.
    #[inline(always)]
    pub(crate) fn or_any_if_empty(self, count: impl Into<i64>) -> Self {
        if count.into() == 0 { self.or_byte() } else { self }
    }

    #[cold]
    fn or_byte(self) -> Self {
        if self.committed().is_ok() { self } else { named("MPI_BYTE").unwrap_or(self) }
    }
}
