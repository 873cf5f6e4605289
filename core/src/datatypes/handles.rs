//! Derived datatypes that a program holds by handle.

use std::sync::Arc;

use ironrail_datatype::Datatype;

use crate::engine::Engine;
use crate::{Buffer, Error, ErrorClass, Result, Runtime};

/// No memory lies in the first page, so a pointer below this is null or one of the standard's marks.
pub const FIRST_ADDRESS: usize = 4096;

/// A derived datatype. Its number is never below 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(pub u64);

pub(crate) struct TypeEntry {
    datatype: Datatype,
    committed: bool,
    is_freed: bool,
    /// Each clone is a reduction that will pass the handle to a user's function.
    loans: Arc<()>,
}

/// The types that the program has freed, but a user's operation may still ask about.
#[derive(Default)]
pub(crate) struct FreedTypes {
    ids: Vec<TypeId>,
    /// How many the last sweep left.
    survivors: usize,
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
pub fn describe_buffer(base: *const u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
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
        let entry = TypeEntry { datatype, committed, is_freed: false, loans: Arc::default() };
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
    pub(crate) fn borrow_type(&self, id: TypeId) -> Option<Arc<()>> {
        self.shared.with(|engine| Some(engine.types.get(id.0)?.loans.clone()))
    }

    /// Ends a handle. Operations and types that use the datatype go on.
    pub fn free_type(&self, id: TypeId) -> Result<()> {
        let ended: Vec<_> = self.shared.with(|engine| {
            let entry = engine.type_entry(id)?;
            if std::mem::replace(&mut entry.is_freed, true) {
                return Err(unknown_type());
            }
            let Engine { types, freed_types: freed, .. } = engine;
            let mut end = |id: &mut TypeId| {
                types.get(id.0).is_some_and(|entry| Arc::strong_count(&entry.loans) == 1)
                    && types.remove(id.0).is_some()
            };
            let mut ended = Vec::new();
            let list = if end(&mut { id }) { &mut ended } else { &mut freed.ids };
            list.push(id);
            // Doubling keeps the cost of a free constant, however many types linger.
            if freed.ids.len() > 2 * freed.survivors || freed.survivors < 8 {
                ended.extend(freed.ids.extract_if(.., end));
                freed.survivors = freed.ids.len();
            }
            Ok(ended)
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
        let buffer = describe_buffer(base, count, datatype)?;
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
