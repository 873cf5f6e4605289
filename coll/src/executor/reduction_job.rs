//! Calls of a user's reduction function, which the executor's owner makes when and where it likes.

use ironrail_datatype::{Datatype, FloatCaller};
use ironrail_pml::Buffer;

use super::scratch::Memory;
use crate::schedule::ALIGNMENT;
use crate::{Error, UserFunction};

/// One call of a user's function. It does not borrow the executor, so the function may use it.
#[must_use = "the collective stands still until its job is finished"]
pub struct ReductionJob {
    index: u32,
    function: UserFunction,
    datatype: Datatype,
    /// Left, right and out.
    buffers: [Buffer; 3],
    caller: FloatCaller,
    outcome: Option<Result<(), Error>>,
}

impl ReductionJob {
    #[inline(never)]
    pub(super) fn new(
        index: u32,
        function: &UserFunction,
        datatype: &Datatype,
        buffers: [Buffer; 3],
        caller: FloatCaller,
    ) -> Box<Self> {
        let (function, datatype) = (function.clone(), datatype.clone());
        Box::new(Self { index, function, datatype, buffers, caller, outcome: None })
    }

    pub(super) fn end(self) -> (u32, Result<(), Error>) {
        let skipped = Error::Invalid("a user's reduction function did not run to its end");
        (self.index, self.outcome.unwrap_or(Err(skipped)))
    }

    /// Calls the function, unless it has been called. It rounds as the thread that started the run did.
    ///
    /// # Safety
    /// The executor that gave out the job is alive, and the function keeps to its arguments.
    pub unsafe fn run(&mut self) {
        if self.outcome.is_none() {
            // SAFETY: the run holds its buffers and its scratch until the job is finished.
            self.outcome = Some(self.caller.run(|| unsafe { self.call() }));
        }
    }

    unsafe fn call(&self) -> Result<(), Error> {
        let [left, right, out] = &self.buffers;
        let count = out.len().checked_div(self.datatype.size());
        let count = count.ok_or(Error::Invalid("a reduction's datatype has no data"))?;
        let (mut left_copy, mut right_copy) = (Memory::default(), Memory::default());
        // SAFETY: the caller vouches for the buffers, and the copies outlive the call.
        unsafe {
            let left_base = match self.base(left) {
                Some(base) => base,
                None => self.lay_out(left, count, &mut left_copy)?.0,
            };
            match self.base(out).filter(|&base| base != left_base) {
                Some(base) => {
                    if out.run() != right.run() {
                        out.copy_from(right);
                    }
                    (self.function)(left_base, base, count);
                }
                None => {
                    let (base, result) = self.lay_out(right, count, &mut right_copy)?;
                    (self.function)(left_base, base, count);
                    out.copy_from(&result);
                }
            }
        }
        Ok(())
    }

    /// The buffer's address, if its packed bytes are just the type's own layout. A type with
    /// padding never is: the function may assign whole structs.
    fn base(&self, buffer: &Buffer) -> Option<*mut u8> {
        let is_plain = self.datatype.dense(2) == Some(0) && self.datatype.lower_bound() == 0;
        buffer.run().filter(|_| is_plain)
    }

    /// Unpacks `data` into new memory, which covers the elements' extents as well as their data.
    /// Returns an aligned base, which may lie far outside that memory, and the copy.
    unsafe fn lay_out(
        &self,
        data: &Buffer,
        count: usize,
        memory: &mut Memory,
    ) -> Result<(*mut u8, Buffer), Error> {
        let too_big = || Error::OutOfMemory(usize::MAX);
        let span = self.datatype.span(count).ok_or_else(too_big)?;
        let (lower, extent) = (self.datatype.lower_bound() as i128, self.datatype.extent() as i128);
        let ends = [span.start as i128, span.end as i128, lower, lower + extent * count as i128];
        let low = ends.into_iter().fold(i128::MAX, i128::min) & -(ALIGNMENT as i128);
        let high = ends.into_iter().fold(i128::MIN, i128::max);
        *memory = Memory::new(usize::try_from(high - low).map_err(|_| too_big())?)?;
        let address = memory.start().expose_provenance().wrapping_sub(low as usize);
        let base = std::ptr::with_exposed_provenance_mut(address);
        let copy = Buffer::typed(base, count, &self.datatype).ok_or_else(too_big)?;
        // SAFETY: the new memory covers the copy, and the caller vouches for `data`.
        unsafe { copy.copy_from(data) };
        Ok((base, copy))
    }
}
