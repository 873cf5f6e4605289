//! The calls of file I/O, dynamic processes and Fortran that succeed although Ironrail lacks those chapters.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironrail_core::{ErrorHandler, ObjectKind};

use crate::arguments::{Destination, Out};
use crate::call_error::CallError;
use crate::callbacks::FileHandler;
use crate::constants::MPI_ERR_FILE;
use crate::errors::{self, HasErrorHandler};
use crate::handles::*;
use crate::runtime::runtime;

/// The handler of `MPI_FILE_NULL`, which is the only file.
fn file_handler() -> MutexGuard<'static, ErrorHandler> {
    static HANDLER: Mutex<ErrorHandler> = Mutex::new(ErrorHandler::Return);
    HANDLER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl HasErrorHandler for File {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok((MPI_FILE_NULL.0, file_handler().clone()))
    }
}

fn require_null_file(file: File) -> Result<File, CallError> {
    let unknown = || CallError::new(MPI_ERR_FILE, "no file can be open; use MPI_FILE_NULL");
    (file == MPI_FILE_NULL).then_some(file).ok_or_else(unknown)
}

functions! {
    fn File_create_errhandler(file_errhandler_fn: FileHandler, errhandler: Out<Errhandler>) {
        errors::create(ObjectKind::File, file_errhandler_fn.0, errhandler)
    }
    fn File_set_errhandler(file: File, errhandler: Errhandler) on file {
        let handler = require_null_file(file).and(errhandler.resolve(ObjectKind::File))?;
        *file_handler() = handler;
        Ok(())
    }
    fn File_get_errhandler(file: File, errhandler: Out<Errhandler>) on file {
        errors::get(require_null_file(file)?, errhandler)
    }
    fn File_call_errhandler(fh: File, errorcode: c_int) on fh {
        errors::call("File_call_errhandler", require_null_file(fh)?, errorcode)
    }
    fn Comm_get_parent(parent: Out<Comm>) {
        runtime()?;
        parent.set(MPI_COMM_NULL)
    }
    fn Comm_disconnect(comm: Out<Comm>) on comm {
        runtime()?.disconnect(comm.place()?.id())?;
        comm.set(MPI_COMM_NULL)
    }
    fn Abi_get_fortran_info(info: Out<Info>) {
        info.set(MPI_INFO_NULL)
    }
    fn Abi_get_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination, is_set: Out<c_int>) {
        is_set.set(0)
    }
}
