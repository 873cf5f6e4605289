//! `MPI_Status`, and the calls that read and fill one.

use std::ffi::c_int;

use ironrail_core::{Error, ErrorClass, Result};

pub(crate) use crate::abis::current::Status;
use crate::arguments::{self, In, Out};
use crate::call_error::CallResult;
use crate::constants::{MPI_F_STATUS_SIZE, MPI_SUCCESS, MPI_UNDEFINED};
use crate::datatype_handles::resolve;
use crate::handles::Datatype;
use crate::predefined;
use crate::ranks::{rank_out, tag_out};

const _: () = assert!(size_of::<Status>() == size_of::<[c_int; MPI_F_STATUS_SIZE as usize]>());

impl Status {
    /// Sets the error field only in the empty status, of which it is a part. The standard leaves that
    /// field to the calls that return several statuses.
    #[inline(always)]
    pub(crate) fn store(&mut self, status: ironrail_core::Status) {
        (self.source, self.tag) = (rank_out(status.source), tag_out(status.tag));
        self.set_hidden(status.len, status.cancelled);
        if status.inactive {
            self.error = MPI_SUCCESS;
        }
    }
}

impl Out<Status> {
    /// Stores a status unless the caller ignores it, and gives the operation's error.
    #[inline(always)]
    pub(crate) fn report(self, status: ironrail_core::Status) -> CallResult {
        if let Some(place) = self.optional(0) {
            place.store(status);
        }
        Ok(status.check()?)
    }
}

/// A size or count as the caller's type, or `MPI_UNDEFINED` if there is none or it does not fit.
pub(crate) fn or_undefined<N: TryFrom<usize> + From<c_int>>(number: Option<usize>) -> N {
    number.and_then(|number| number.try_into().ok()).unwrap_or(MPI_UNDEFINED.into())
}

fn whole_elements(status: In<Status>, datatype: Datatype) -> Result<Option<usize>> {
    let bytes = status.get()?.hidden().0;
    let size = predefined::basic_size(datatype)
        .map_or_else(|| resolve(datatype).map(|it| it.size()), Ok)?;
    Ok(match size {
        0 => (bytes == 0).then_some(0),
        size => bytes.is_multiple_of(size).then(|| bytes / size),
    })
}

fn set_elements(status: Out<Status>, datatype: Datatype, count: impl Into<i64>) -> CallResult {
    let (datatype, count) = (resolve(datatype)?, arguments::count(count)?);
    let (status, bytes) = (
        status.place()?,
        datatype.bytes_of_elements(count).ok_or_else(|| {
            Error::new(
                ErrorClass::Count,
                format_args!("no message of this type has {count} elements"),
            )
        })?,
    );
    status.set_hidden(bytes, status.hidden().1);
    Ok(())
}

functions! {
    fn Get_elements_x(status: In<Status>, datatype: Datatype, count: Out<i64>) {
        count.set(or_undefined(resolve(datatype)?.elements(status.get()?.hidden().0)))
    }
    fn Status_set_elements, Status_set_elements_c(status: Out<Status>, datatype: Datatype, count: Count) {
        set_elements(status, datatype, count)
    }
    fn Status_set_elements_x(status: Out<Status>, datatype: Datatype, count: i64) {
        set_elements(status, datatype, count)
    }
    fn Status_set_cancelled(status: Out<Status>, flag: c_int) {
        Ok(status.place().map(|status| status.set_hidden(status.hidden().0, flag != 0))?)
    }
    fn Status_get_source(status: In<Status>, source: Out<c_int>) {
        source.set(status.get()?.source)
    }
    fn Status_set_source(status: Out<Status>, source: c_int) {
        Ok(status.place().map(|status| status.source = source)?)
    }
    fn Status_get_tag(status: In<Status>, tag: Out<c_int>) {
        tag.set(status.get()?.tag)
    }
    fn Status_set_tag(status: Out<Status>, tag: c_int) {
        Ok(status.place().map(|status| status.tag = tag)?)
    }
    fn Status_get_error(status: In<Status>, error: Out<c_int>) {
        error.set(status.get()?.error)
    }
    fn Status_set_error(status: Out<Status>, error: c_int) {
        Ok(status.place().map(|status| status.error = error)?)
    }
    fn Get_count, Get_count_c(status: In<Status>, datatype: Datatype, count: Out<Count>) {
        count.set(or_undefined(whole_elements(status, datatype)?))
    }
    fn Get_elements, Get_elements_c(status: In<Status>, datatype: Datatype, count: Out<Count>) {
        count.set(or_undefined(resolve(datatype)?.elements(status.get()?.hidden().0)))
    }
    fn Test_cancelled(status: In<Status>, flag: Out<c_int>) {
        flag.set(status.get()?.hidden().1.into())
    }
}
