//! What a program can ask of a datatype besides its layout: how it was made, and its name.

use std::collections::HashMap;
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
    /// The runs of named types in `bytes` of whole packed elements, in packing order.
    pub fn named_runs(&self, bytes: usize) -> NamedRuns {
        NamedRuns(vec![(self.clone(), bytes, 0)])
    }

    /// Builds a value for the type from those of its parts, each of which is built once. `make` gets a type and those
    /// values, which a named type has none of. It does not recurse, since a chain of types can be very long.
    pub fn fold<T: Clone, E>(
        &self,
        mut make: impl FnMut(&Self, &[T]) -> Result<T, E>,
    ) -> Result<T, E> {
        let key = |part: &Self| (part.derivation.as_ref().map(Arc::as_ptr), part.permanent);
        let (mut made, mut stack) = (HashMap::new(), vec![(self, false)]);
        while let Some((part, is_ready)) = stack.pop() {
            let members = part.derivation.as_ref().map_or(&[][..], |how| &how.parts);
            if is_ready {
                let values: Vec<T> =
                    members.iter().map(|member| T::clone(&made[&key(member)])).collect();
                made.insert(key(part), make(part, &values)?);
            } else if !made.contains_key(&key(part)) {
                stack.push((part, true));
                stack.extend(members.iter().map(|member| (member, false)));
            }
        }
        Ok(made.remove(&key(self)).expect("it was made last"))
    }
}

/// Gives the handle and the length in bytes of each run. It holds a stack of parts, each with the bytes that are left
/// of it and its next member.
#[derive(Clone)]
pub struct NamedRuns(Vec<(Part, usize, usize)>);

impl Iterator for NamedRuns {
    type Item = (usize, usize);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (part, left, next) = self.0.last_mut()?;
            match part.derivation.as_deref() {
                _ if *left == 0 => _ = self.0.pop(),
                Some(made) if made.parts.len() == 1 => *part = made.parts[0].clone(),
                Some(made) => {
                    let (member, share) = (&made.parts[*next], made.shares[*next]);
                    (*left, *next) = (*left - share, (*next + 1) % made.parts.len());
                    match (&member.derivation, member.permanent) {
                        (None, Some(handle)) if share > 0 => return Some((handle, share)),
                        _ => {
                            let member = member.clone();
                            self.0.push((member, share, 0));
                        }
                    }
                }
                None => return part.permanent.map(|handle| (handle, std::mem::take(left))),
            }
        }
    }
}
