//! The table of derived datatypes, and the names of all datatypes.

use std::collections::HashMap;
use std::sync::Arc;

use ironrail_datatype::Datatype;
use ironrail_handles::Table;

use crate::{Derivation, Error, ErrorClass, Result, TypeId};

pub(super) struct TypeEntry {
    pub(super) datatype: Datatype,
    pub(super) committed: bool,
    pub(super) derivation: Arc<Derivation>,
    is_freed: bool,
    /// Each clone is a reduction that will pass the handle to a user's function.
    loans: Arc<()>,
}

#[derive(Default)]
pub(crate) struct TypeTable {
    entries: Table<TypeEntry>,
    /// By handle, predefined ones included.
    pub(super) names: HashMap<usize, Vec<u8>>,
    /// The types that count as predefined, by their constructor and its arguments.
    permanent: HashMap<(i32, Vec<i32>), TypeId>,
    /// The types that the program has freed, but a user's operation may still ask about.
    freed: Vec<TypeId>,
    /// How many of them the last sweep left.
    survivors: usize,
}

fn unknown_type() -> Error {
    Error::new(ErrorClass::Type, "the datatype is null, freed, or was never made")
}

impl TypeTable {
    /// Equal permanent types share their handle.
    pub(super) fn add(
        &mut self,
        datatype: Datatype,
        committed: bool,
        derivation: Arc<Derivation>,
    ) -> TypeId {
        let permanent = Some(&derivation).filter(|how| how.is_permanent);
        let key = permanent.map(|how| (how.combiner, how.integers.clone()));
        let entry =
            TypeEntry { datatype, committed, derivation, is_freed: false, loans: Arc::default() };
        let add = || TypeId(self.entries.insert(entry));
        match key {
            Some(key) => *self.permanent.entry(key).or_insert_with(add),
            None => add(),
        }
    }

    pub(super) fn get(&mut self, id: TypeId) -> Result<&mut TypeEntry> {
        self.entries.get(id.0).ok_or_else(unknown_type)
    }

    pub(super) fn committed(&mut self, id: TypeId) -> Result<&Datatype> {
        let entry = self.get(id)?;
        let uncommitted =
            || Error::new(ErrorClass::Type, "the datatype is not committed; call MPI_Type_commit");
        entry.committed.then_some(&entry.datatype).ok_or_else(uncommitted)
    }

    /// Keeps a handle valid, even once it is freed, until the result is dropped.
    pub(crate) fn borrow(&mut self, id: TypeId) -> Option<Arc<()>> {
        Some(self.entries.get(id.0)?.loans.clone())
    }

    pub(super) fn free(&mut self, id: TypeId) -> Result<()> {
        if std::mem::replace(&mut self.get(id)?.is_freed, true) {
            return Err(unknown_type());
        }
        let mut lingers = |id: &TypeId| {
            let is_lent = self.entries.get(id.0).is_some_and(|it| Arc::strong_count(&it.loans) > 1);
            if !is_lent {
                self.entries.remove(id.0);
                self.names.remove(&(id.0 as usize));
            }
            is_lent
        };
        self.freed.extend(Some(id).filter(&mut lingers));
        // Doubling keeps the cost of a free constant, however many types linger.
        if self.freed.len() > 2 * self.survivors || self.survivors < 8 {
            self.freed.retain(lingers);
            self.survivors = self.freed.len();
        }
        Ok(())
    }
}
