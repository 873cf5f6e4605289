//! Opening and closing files, and their properties.

pub(crate) mod access;
mod conversion;
mod file_types;
pub(crate) mod representation;
pub(crate) mod views;

use std::ffi::{OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_core::{ErrorHandler, FileId, ObjectKind, OpenFile, Result};
use ironrail_io::AccessMode;

use crate::arguments::{In, Out};
use crate::call_error::{CallError, CallResult};
use crate::callbacks::FileHandler;
use crate::constants::{MPI_ERR_BAD_FILE, MPI_SUCCESS};
use crate::errors::{self, HasErrorHandler};
use crate::handles::{Comm, Errhandler, File, Group, Info, MPI_FILE_NULL};
use crate::runtime::runtime;
use crate::{groups, info};

/// `MPI_Offset`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Offset(i64);

/// The handler of `MPI_FILE_NULL`, which new files inherit, if the program has chosen one.
fn default_handler() -> MutexGuard<'static, Option<ErrorHandler>> {
    static HANDLER: Mutex<Option<ErrorHandler>> = Mutex::new(None);
    HANDLER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl File {
    fn id(self) -> FileId {
        FileId(self.0 as u32)
    }

    fn open(self) -> Result<Arc<OpenFile>> {
        runtime()?.file(self.id())
    }

    fn open_or_null(self) -> Result<Self> {
        if self == MPI_FILE_NULL { Ok(self) } else { self.open().map(|_| self) }
    }

    fn applied_handler(self) -> (usize, ErrorHandler) {
        match self.open() {
            Ok(file) => (self.0, file.handler()),
            Err(_) => (MPI_FILE_NULL.0, default_handler().clone().unwrap_or(ErrorHandler::Return)),
        }
    }
}

impl HasErrorHandler for File {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok(self.applied_handler())
    }
}

fn path<'call>(filename: In<c_char>) -> Result<&'call Path, CallError> {
    let name = filename.string().filter(|name| !name.is_empty());
    let name =
        name.ok_or_else(|| CallError::new(MPI_ERR_BAD_FILE, "the file's name is null or empty"))?;
    Ok(Path::new(OsStr::from_bytes(name.to_bytes())))
}

fn close(fh: Out<File>) -> CallResult {
    let file = *fh.place()?;
    file.open()?;
    *fh.place()? = MPI_FILE_NULL;
    Ok(runtime()?.close_file(file.id())?)
}

values! {
    // The file's handler applies, although the handle has ended by then.
    fn File_close(fh: Out<File>) -> c_int {
        let handler = fh.optional(0).map_or(MPI_FILE_NULL, |file| *file).applied_handler();
        close(fh).map_or_else(|failure| errors::raise_with("File_close", handler, failure), |()| MPI_SUCCESS)
    }
}

functions! {
    fn File_open(comm: Comm, filename: In<c_char>, amode: c_int, info: Info, fh: Out<File>) on MPI_FILE_NULL {
        let (name, mode) = (path(filename), AccessMode::from_bits_retain(amode as u32));
        let shown = *name.as_ref().unwrap_or(&Path::new("a file"));
        let hints = fh.set(MPI_FILE_NULL).and(name).and(info::hints(info)).map_err(Into::into);
        let handler = default_handler().clone();
        fh.set(File(runtime()?.open_file(comm.id(), (shown, mode), hints, handler)?.0 as usize))
    }
    fn File_delete(filename: In<c_char>, info: Info) on MPI_FILE_NULL {
        Ok(runtime()?.delete_file(info::hints(info).and(path(filename))?)?)
    }
    fn File_set_size(fh: File, size: Offset) on fh {
        Ok(fh.open()?.set_size(size.0)?)
    }
    fn File_preallocate(fh: File, size: Offset) on fh {
        Ok(fh.open()?.preallocate(size.0)?)
    }
    fn File_get_size(fh: File, size: Out<Offset>) on fh {
        size.set(Offset(fh.open()?.local().size()? as i64))
    }
    fn File_sync(fh: File) on fh {
        Ok(fh.open()?.sync()?)
    }
    fn File_get_group(fh: File, group: Out<Group>) on fh {
        let file = fh.open()?;
        groups::add(group, file.group(), file.session())
    }
    fn File_get_amode(fh: File, amode: Out<c_int>) on fh {
        amode.set(fh.open()?.local().mode().bits() as c_int)
    }
    fn File_set_info(fh: File, info: Info) on fh {
        Ok(fh.open()?.set_hints(info::hints(info).map_err(Into::into))?)
    }
    fn File_get_info(fh: File, info_used: Out<Info>) on fh {
        let file = fh.open()?;
        let hints = file.local().effective_hints().into_iter().map(|(key, value)| (key, value.into_bytes()));
        let name = ("filename", file.local().name().as_os_str().as_bytes().to_vec());
        info::add(info::with_memory_kinds(info::of(hints.chain([name]))), info_used)
    }
    fn File_set_atomicity(fh: File, flag: c_int) on fh {
        Ok(fh.open()?.set_atomic(runtime()?, flag != 0)?)
    }
    fn File_get_atomicity(fh: File, flag: Out<c_int>) on fh {
        flag.set(fh.open()?.local().is_atomic().into())
    }

    fn File_create_errhandler(file_errhandler_fn: FileHandler, errhandler: Out<Errhandler>) {
        errors::create(ObjectKind::File, file_errhandler_fn.0, errhandler)
    }
    fn File_set_errhandler(file: File, errhandler: Errhandler) on file {
        let open = (file != MPI_FILE_NULL).then(|| file.open()).transpose()?;
        let handler = errhandler.resolve(ObjectKind::File)?;
        match open {
            Some(open) => open.set_handler(handler),
            None => *default_handler() = Some(handler),
        }
        Ok(())
    }
    fn File_get_errhandler(file: File, errhandler: Out<Errhandler>) on file {
        errors::get(file.open_or_null()?, errhandler)
    }
    fn File_call_errhandler(fh: File, errorcode: c_int) on fh {
        errors::call("File_call_errhandler", fh.open_or_null()?, errorcode)
    }
}
