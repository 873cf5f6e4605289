//! Reduction operations.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use ironrail_core::{Error, ErrorClass, OpId, Reduction, Result};
use ironrail_datatype::{Kernel, Op as Predefined};

use crate::arguments::{self, Destination, Out, Source};
use crate::callbacks::{LargeUserFunction, UserFunction};
use crate::collectives::operands::check_disjoint;
use crate::handles::*;
use crate::predefined;
use crate::runtime::runtime;

impl Op {
    #[inline(always)]
    pub(crate) fn predefined(self) -> Option<Predefined> {
        Some(match self.number() {
            MPI_SUM => Predefined::Sum,
            MPI_MIN => Predefined::Min,
            MPI_MAX => Predefined::Max,
            MPI_PROD => Predefined::Prod,
            MPI_BAND => Predefined::BitAnd,
            MPI_BOR => Predefined::BitOr,
            MPI_BXOR => Predefined::BitXor,
            MPI_LAND => Predefined::LogicalAnd,
            MPI_LOR => Predefined::LogicalOr,
            MPI_LXOR => Predefined::LogicalXor,
            MPI_MINLOC => Predefined::MinLoc,
            MPI_MAXLOC => Predefined::MaxLoc,
            MPI_REPLACE => Predefined::Replace,
            MPI_NO_OP => Predefined::NoOp,
            _ => return None,
        })
    }

    fn id(self) -> OpId {
        OpId(self.number() as u32)
    }

    /// A predefined reduction on a predefined type.
    #[inline(always)]
    pub(crate) fn kernel(self, datatype: Datatype) -> Option<Kernel> {
        let op =
            self.predefined().filter(|op| !matches!(op, Predefined::Replace | Predefined::NoOp))?;
        predefined::kernel(op, datatype.number())
    }

    /// The operation on `count` elements of a type.
    #[inline(always)]
    pub(crate) fn on(self, count: impl Into<i64>, datatype: Datatype) -> Result<Reduction> {
        match self.kernel(datatype) {
            Some(kernel) => Ok(Reduction::Builtin(kernel)),
            None => self.on_any(count.into(), datatype),
        }
    }

    #[inline(never)]
    fn on_any(self, count: i64, datatype: Datatype) -> Result<Reduction> {
        let layout = match datatype.committed() {
            Ok(layout) => layout,
            Err(error) => return if count == 0 { self.on_nothing() } else { Err(error) },
        };
        match self.predefined() {
            Some(op) => ironrail_core::predefined_reduction(op, &layout),
            None => runtime()?.user_reduction(self.id(), &layout, datatype.number()),
        }
    }

    /// The operation on zero elements of an invalid type. Other ranks may have passed a valid type, so this
    /// must agree with them on whether it commutes.
    #[cold]
    fn on_nothing(self) -> Result<Reduction> {
        let bytes = ironrail_datatype::Primitive::U8.into();
        match self.predefined() {
            Some(Predefined::MinLoc | Predefined::MaxLoc) => {
                ironrail_core::predefined_reduction(Predefined::Min, &bytes)
            }
            Some(op) => ironrail_core::predefined_reduction(op, &bytes),
            None => runtime()?.user_reduction(self.id(), &bytes, MPI_DATATYPE_NULL),
        }
    }
}

pub(crate) fn create<C: TryFrom<usize> + 'static>(
    (function, language): (*const c_void, Language),
    most: usize,
    commute: c_int,
) -> Result<Op> {
    type Function<C> = Option<unsafe extern "C" fn(*mut c_void, *mut c_void, *mut C, *mut usize)>;
    // SAFETY: the header gives the pointer this type, and null is `None`.
    let function = unsafe { std::mem::transmute::<*const c_void, Function<C>>(function) };
    let function = function.ok_or_else(|| Error::new(ErrorClass::Arg, "the function is null"))?;
    let call = move |left: *const u8,
                     right: *mut u8,
                     count: usize,
                     (layout, handle): (&ironrail_datatype::Datatype, usize)| {
        for first in (0..count).step_by(most) {
            let offset = layout.extent().wrapping_mul(first as isize);
            let (left, right) =
                (left.cast_mut().wrapping_offset(offset), right.wrapping_offset(offset));
            if let Ok(mut len) = C::try_from(most.min(count - first)) {
                // SAFETY: the program gave this function for just such a call.
                unsafe {
                    function(
                        left.cast(),
                        right.cast(),
                        &mut len,
                        &mut language.handle::<Datatype>(handle),
                    )
                };
            }
        }
    };
    Ok(Op::of(runtime()?.add_op(Arc::new(call), commute != 0).0 as usize))
}

functions! {
    fn Op_create(user_fn: UserFunction, commute: c_int, op: Out<Op>) {
        op.fill(|| create::<c_int>((user_fn.0, Language::C), c_int::MAX as usize, commute))
    }
    fn Op_create_c(user_fn: LargeUserFunction, commute: c_int, op: Out<Op>) {
        op.fill(|| create::<i64>((user_fn.0, Language::C), usize::MAX, commute))
    }
    fn Op_free(op: Out<Op>) {
        if op.place()?.predefined().is_some() {
            return Err(Error::new(ErrorClass::Op, "a predefined operation cannot be freed").into());
        }
        runtime()?.free_op(op.place()?.id())?;
        op.clear()
    }
    fn Op_commutative(op: Op, commute: Out<c_int>) {
        commute.fill(|| Ok(match op.predefined() {
            Some(op) => !matches!(op, Predefined::Replace | Predefined::NoOp),
            None => runtime()?.commutes(op.id())?,
        }.into()))
    }
    fn Reduce_local, Reduce_local_c(inbuf: Source, inoutbuf: Destination, count: Count, datatype: Datatype, op: Op) {
        let (left, right) = (inbuf.buffer(count, datatype)?, inoutbuf.buffer(count, datatype)?);
        check_disjoint(&left, &right)?;
        let bases = (inbuf.address() as *const u8, inoutbuf.address() as *mut u8);
        // SAFETY: the caller is in this call, and gave these buffers.
        unsafe { ironrail_core::reduce_local(&op.on(count, datatype)?, (&left, &right), bases, arguments::count(count)?) };
        Ok(())
    }
}
