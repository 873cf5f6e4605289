//! A reduction operation of the program's own.

use std::sync::Arc;

use ironrail_datatype::Datatype;

/// Takes the bases of the left and the right elements, their count and the handle of their type.
pub type TypedFunction = dyn Fn(*const u8, *mut u8, usize, (&Datatype, usize)) + Send + Sync;

#[derive(Clone)]
pub(crate) struct UserOp {
    pub(super) function: Arc<TypedFunction>,
    pub(super) commutative: bool,
}
