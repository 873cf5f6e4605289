//! What a program can ask of a datatype besides its layout: how it was made, and its name.

use std::sync::Arc;

use ironrail_datatype::Datatype;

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
