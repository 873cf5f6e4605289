//! Derived datatypes that a program holds by handle.

use std::sync::Arc;

use ironrail_datatype::Datatype;

use crate::{Buffer, Derivation, Error, ErrorClass, Result, Runtime, TypeId};

/// No memory lies in the first page, so a pointer below this is null or one of the standard's marks.
pub const FIRST_ADDRESS: usize = 4096;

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
    /// Gives a handle to a datatype that can be decoded. Equal permanent ones share theirs.
    pub fn add_derived(&self, datatype: Datatype, committed: bool, how: Arc<Derivation>) -> TypeId {
        self.definitions.with(|all| all.types.add(datatype, committed, how))
    }

    /// A handle's datatype, and whether it is committed.
    pub fn datatype(&self, id: TypeId) -> Result<(Datatype, bool)> {
        self.definitions.with(|all| all.types.get(id).map(|it| (it.datatype.clone(), it.committed)))
    }

    /// A handle's datatype, which must be committed.
    pub fn committed_type(&self, id: TypeId) -> Result<Datatype> {
        self.definitions.with(|all| all.types.committed(id).cloned())
    }

    /// Allows a datatype in communication.
    pub fn commit_type(&self, id: TypeId) -> Result<()> {
        self.definitions.with(|all| all.types.get(id).map(|entry| entry.committed = true))
    }

    /// How a handle's type was made.
    pub fn derivation(&self, handle: usize) -> Option<Arc<Derivation>> {
        self.definitions
            .with(|all| Some(all.types.get(TypeId(handle as u32)).ok()?.derivation.clone()))
    }

    /// The name that the program gave a type.
    pub fn type_name(&self, handle: usize) -> Option<Vec<u8>> {
        self.definitions.with(|all| all.types.names.get(&handle).cloned())
    }

    /// Names a type.
    pub fn set_type_name(&self, handle: usize, name: &[u8]) {
        self.definitions.with(|all| all.types.names.insert(handle, name.into()));
    }

    /// Keeps a handle valid, even once it is freed, until the result is dropped.
    pub fn keep_type(&self, id: TypeId) -> Option<Arc<()>> {
        self.definitions.with(|all| all.types.borrow(id))
    }

    /// Ends a handle. Operations and types that use the datatype go on.
    pub fn free_type(&self, id: TypeId) -> Result<()> {
        self.definitions.with(|all| all.types.free(id))
    }

    /// `count` elements of a committed datatype at `base`, which is null for absolute addresses.
    pub fn buffer(&self, base: *const u8, count: usize, id: TypeId) -> Result<Buffer> {
        self.definitions.with(|all| Self::typed_buffer(base, count, all.types.committed(id)?))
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
