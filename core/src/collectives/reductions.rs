//! Reduction operations: the predefined ones on the types that allow them, and a program's own.

use std::sync::Arc;

use ironrail_coll::Reduction;
use ironrail_datatype::{Datatype, Kernel, Op};

use super::user_op::UserOp;
use crate::{Buffer, Error, ErrorClass, OpId, Result, Runtime, TypeId, TypedFunction};

fn no_such_op() -> Error {
    Error::new(ErrorClass::Op, "the operation is null, freed, or was never made")
}

#[cold]
fn not_allowed(op: Op) -> Error {
    Error::new(
        ErrorClass::Op,
        format_args!("the operation {op:?} is not defined on this datatype, or in this call"),
    )
}

/// A predefined operation on a type, for an accumulate.
#[inline]
pub fn kernel(op: Op, datatype: &Datatype) -> Result<Kernel> {
    Kernel::new(op, datatype).ok_or_else(|| not_allowed(op))
}

/// The same for a collective.
#[inline]
pub fn predefined_reduction(op: Op, datatype: &Datatype) -> Result<Reduction> {
    match op {
        Op::Replace | Op::NoOp => Err(not_allowed(op)),
        _ => kernel(op, datatype).map(Reduction::Builtin),
    }
}

/// Leaves `left op right` in `right`: `count` elements of the reduction's type at each base.
///
/// # Safety
/// Both buffers are alive, equally long and apart, and are what the bases and the count describe.
pub unsafe fn reduce_local(
    reduction: &Reduction,
    (left, right): (&Buffer, &Buffer),
    bases: (*const u8, *mut u8),
    count: usize,
) {
    // SAFETY: the caller vouches for the buffers.
    unsafe {
        match (reduction, left.run().zip(right.run())) {
            _ if count == 0 => {}
            (Reduction::Builtin(kernel), Some((from, to))) => {
                kernel.apply(from, to, to, right.len())
            }
            (Reduction::Builtin(kernel), None) => {
                let mut result = right.to_vec();
                let out = result.as_mut_ptr();
                kernel.apply(left.to_vec().as_ptr(), out, out, result.len());
                right.write(0, &result);
            }
            (Reduction::User { function, .. }, _) => function(bases.0, bases.1, count),
            _ => unreachable!("no other reduction is made"),
        }
    }
}

impl Runtime {
    /// Gives a user's operation a handle.
    pub fn add_op(&self, function: Arc<TypedFunction>, commutative: bool) -> OpId {
        OpId(self.definitions.with(|all| all.ops.insert(UserOp { function, commutative })))
    }

    /// Ends a handle. Collectives that use the operation go on.
    pub fn free_op(&self, id: OpId) -> Result<()> {
        self.definitions.with(|all| all.ops.remove(id.0)).map(drop).ok_or_else(no_such_op)
    }

    fn op(&self, id: OpId) -> Result<UserOp> {
        self.definitions.with(|all| all.ops.get(id.0).cloned()).ok_or_else(no_such_op)
    }

    /// Whether a user's operation commutes.
    pub fn commutes(&self, id: OpId) -> Result<bool> {
        self.op(id).map(|op| op.commutative)
    }

    /// A user's operation on a type, which it knows by `handle`.
    pub fn user_reduction(
        &self,
        id: OpId,
        datatype: &Datatype,
        handle: usize,
    ) -> Result<Reduction> {
        let (UserOp { function, commutative }, layout) = (self.op(id)?, datatype.clone());
        let loan = self.definitions.with(|all| all.types.borrow(TypeId(handle as u32)));
        let function = Arc::new(move |left, right, count| {
            let _kept = &loan;
            function(left, right, count, (&layout, handle))
        });
        Ok(Reduction::User { function, datatype: datatype.clone(), commutative })
    }
}
