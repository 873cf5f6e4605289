//! How a collective combines data.

use std::fmt;
use std::sync::Arc;

use ironrail_datatype::{Datatype, Kernel};

/// Takes `left`, `right` and a count of elements, and leaves `left op right` in `right`. Both
/// pointers are bases for the reduction's datatype.
pub type UserFunction = Arc<dyn Fn(*const u8, *mut u8, usize) + Send + Sync>;

/// An associative operation, and the type that it works on.
#[derive(Clone)]
#[non_exhaustive]
pub enum Reduction {
    /// A predefined operation. It is taken to commute, which `Replace` and `NoOp` do not.
    Builtin(Kernel),
    /// A user's function, which only a [`ReductionJob`](crate::ReductionJob) calls.
    User {
        /// The function.
        function: UserFunction,
        /// The layout in which it wants its elements.
        datatype: Datatype,
        /// Whether the ranks' data may be combined in another order than theirs.
        commutative: bool,
    },
}

impl Reduction {
    /// The packed bytes of an element, at least 1.
    #[inline(always)]
    pub(crate) fn element_size(&self) -> usize {
        match self {
            Self::Builtin(kernel) => kernel.element_size(),
            Self::User { datatype, .. } => datatype.size().max(1),
        }
    }

    /// Whether the floating-point environment may matter to it.
    #[inline(always)]
    pub(crate) fn may_round(&self) -> bool {
        !matches!(self, Self::Builtin(kernel) if !kernel.rounds())
    }

    #[inline(always)]
    pub(crate) fn commutes(&self) -> bool {
        !matches!(self, Self::User { commutative: false, .. })
    }
}

impl fmt::Debug for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(kernel) => kernel.fmt(f),
            Self::User { datatype, commutative, .. } => f
                .debug_struct("User")
                .field("datatype", datatype)
                .field("commutative", commutative)
                .finish_non_exhaustive(),
        }
    }
}
