//! What a program can ask of a datatype besides its layout: how it was made, and its name.

use std::collections::HashMap;
use std::sync::{Arc, MutexGuard, PoisonError};

use ironrail_datatype::Datatype;

use crate::{Runtime, TypeId};

/// A datatype as the argument of a constructor. It outlives the handle that was passed.
#[derive(Clone)]
pub struct Part {
    /// Its layout.
    pub datatype: Datatype,
    /// Its handle, if that can never be freed.
    pub permanent: Option<usize>,
    /// `None` for a named type.
    pub derivation: Option<Arc<Derivation>>,
}

/// A constructor's arguments, sorted as `MPI_Type_get_contents` gives them back.
#[derive(Default)]
pub struct Derivation {
    /// Which constructor it was.
    pub combiner: i32,
    /// The `int` arguments.
    pub integers: Vec<i32>,
    /// The `MPI_Aint` arguments.
    pub addresses: Vec<isize>,
    /// The `MPI_Count` arguments.
    pub large_counts: Vec<i64>,
    /// The datatype arguments or, if it is permanent, the named type that it stands for.
    pub parts: Vec<Part>,
    /// For a struct, the packed bytes of each part's block.
    pub shares: Vec<usize>,
    /// Whether the type counts as predefined, as those of Fortran's kinds do.
    pub is_permanent: bool,
}

// A chain of types can be longer than the stack is deep.
impl Drop for Derivation {
    fn drop(&mut self) {
        let mut parts = std::mem::take(&mut self.parts);
        while let Some(part) = parts.pop() {
            if let Some(mut last) = part.derivation.and_then(Arc::into_inner) {
                parts.append(&mut last.parts);
            }
        }
    }
}

impl Part {
    /// Visits, in packing order, the runs of named types in `bytes` of whole packed elements: the
    /// handle and the length in bytes of each.
    pub fn for_each_run(&self, bytes: usize, mut visit: impl FnMut(usize, usize)) {
        // A part, the bytes that are left of it, and its next member.
        let mut stack = vec![(self, bytes, 0)];
        while let Some((part, left, next)) = stack.pop() {
            match (part.derivation.as_deref(), part.permanent) {
                _ if left == 0 => {}
                (Some(made), _) if made.parts.len() == 1 => stack.push((&made.parts[0], left, 0)),
                (Some(made), _) => {
                    let share = made.shares[next];
                    stack.push((part, left - share, (next + 1) % made.parts.len()));
                    stack.push((&made.parts[next], share, 0));
                }
                (None, handle) => handle.into_iter().for_each(|handle| visit(handle, left)),
            }
        }
    }
}

/// By handle, predefined ones included.
#[derive(Default)]
pub(crate) struct TypeMetadata {
    derivations: HashMap<usize, Arc<Derivation>>,
    names: HashMap<usize, Vec<u8>>,
    permanent: HashMap<(i32, Vec<i32>), TypeId>,
}

impl Runtime {
    fn type_metadata(&self) -> MutexGuard<'_, TypeMetadata> {
        self.type_metadata.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives a handle to a datatype that can be decoded. Equal permanent ones share theirs.
    pub fn add_derived(&self, datatype: Datatype, committed: bool, how: Arc<Derivation>) -> TypeId {
        let mut notes = self.type_metadata();
        let add = || self.add_type(datatype, committed);
        let id = match how.is_permanent {
            true => {
                *notes.permanent.entry((how.combiner, how.integers.clone())).or_insert_with(add)
            }
            false => add(),
        };
        notes.derivations.insert(id.0 as usize, how);
        id
    }

    /// How a handle's type was made.
    pub fn derivation(&self, handle: usize) -> Option<Arc<Derivation>> {
        self.type_metadata().derivations.get(&handle).cloned()
    }

    /// The name that the program gave a type.
    pub fn type_name(&self, handle: usize) -> Option<Vec<u8>> {
        self.type_metadata().names.get(&handle).cloned()
    }

    /// Names a type.
    pub fn set_type_name(&self, handle: usize, name: &[u8]) {
        self.type_metadata().names.insert(handle, name.into());
    }

    pub(crate) fn forget_type(&self, id: TypeId) {
        let mut notes = self.type_metadata();
        notes.derivations.remove(&(id.0 as usize));
        notes.names.remove(&(id.0 as usize));
    }
}
