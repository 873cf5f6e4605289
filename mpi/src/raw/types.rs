//! Derived datatypes that a program holds by handle.

use std::sync::Arc;

use ironrail_datatype::Datatype;

use super::{Buffer, Runtime};
use crate::engine::Engine;
use crate::{Error, ErrorClass, Result};

/// No memory lies in the first page, so a pointer below this is null or one of the standard's marks.
pub const FIRST_ADDRESS: usize = 4096;

/// A derived datatype. Its number is never below 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(pub u64);

pub(crate) struct TypeEntry {
    datatype: Datatype,
    committed: bool,
    /// Each clone is a reduction that will pass the handle to a user's function.
    loans: Arc<()>,
}

fn unknown_type() -> Error {
    Error::new(ErrorClass::Type, "the datatype is null, freed, or was never made")
}

impl Engine {
    fn type_entry(&mut self, id: TypeId) -> Result<&mut TypeEntry> {
        self.types.get(id.0).ok_or_else(unknown_type)
    }

    fn committed_type(&mut self, id: TypeId) -> Result<&Datatype> {
        let entry = self.type_entry(id)?;
        let uncommitted =
            || Error::new(ErrorClass::Type, "the datatype is not committed; call MPI_Type_commit");
        entry.committed.then_some(&entry.datatype).ok_or_else(uncommitted)
    }
}

/// `count` elements of a type at `base`.
pub(crate) fn describe(base: *const u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
    Buffer::typed(base, count, datatype).ok_or_else(|| {
        Error::new(
            ErrorClass::Count,
            format_args!("{count} elements of this type do not fit in memory"),
        )
    })
}

impl Runtime {
    /// Gives a datatype a handle.
    pub fn add_type(&self, datatype: Datatype, committed: bool) -> TypeId {
        let entry = TypeEntry { datatype, committed, loans: Arc::default() };
        TypeId(self.shared.with(|engine| engine.types.insert(entry)))
    }

    /// A handle's datatype, and whether it is committed.
    pub fn datatype(&self, id: TypeId) -> Result<(Datatype, bool)> {
        self.shared.with(|engine| {
            engine.type_entry(id).map(|entry| (entry.datatype.clone(), entry.committed))
        })
    }

    /// A handle's datatype, which must be committed.
    pub fn committed_type(&self, id: TypeId) -> Result<Datatype> {
        self.shared.with(|engine| engine.committed_type(id).cloned())
    }

    /// Allows a datatype in communication.
    pub fn commit_type(&self, id: TypeId) -> Result<()> {
        self.shared.with(|engine| engine.type_entry(id).map(|entry| entry.committed = true))
    }

    /// Keeps a derived type's handle valid, even once it is freed, until the result is dropped.
    pub(super) fn borrow_type(&self, id: TypeId) -> Option<Arc<()>> {
        self.shared.with(|engine| Some(engine.types.get(id.0)?.loans.clone()))
    }

    /// Ends a handle. Operations and types that use the datatype go on.
    pub fn free_type(&self, id: TypeId) -> Result<()> {
        let ended: Vec<_> = self.shared.with(|engine| {
            engine.type_entry(id)?;
            let Engine { types, freed_types, .. } = engine;
            if freed_types.contains(&id) {
                return Err(unknown_type());
            }
            freed_types.push(id);
            let end = |id: &mut TypeId| {
                types.get(id.0).is_some_and(|entry| Arc::strong_count(&entry.loans) == 1)
                    && types.remove(id.0).is_some()
            };
            Ok(freed_types.extract_if(.., end).collect())
        })?;
        ended.into_iter().for_each(|id| self.forget_type(id));
        Ok(())
    }

    /// `count` elements of a committed datatype at `base`, which is null for absolute addresses.
    pub fn buffer(&self, base: *const u8, count: usize, id: TypeId) -> Result<Buffer> {
        self.shared.with(|engine| Self::typed_buffer(base, count, engine.committed_type(id)?))
    }

    /// Like [`buffer`](Self::buffer), for a datatype that has no handle.
    pub fn typed_buffer(base: *const u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let buffer = describe(base, count, datatype)?;
        let is_absolute = base.is_null() && datatype.true_lower_bound() >= FIRST_ADDRESS as isize;
        if base.addr() < FIRST_ADDRESS && !is_absolute && !buffer.is_empty() {
            return Err(Error::new(
                ErrorClass::Buffer,
                "the buffer is null or MPI_IN_PLACE, but the count is not 0",
            ));
        }
        Ok(buffer)
    }
}
