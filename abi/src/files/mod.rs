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
use crate::constants::*;
use crate::errors::{self, HasErrorHandler};
use crate::handles::{Comm, Errhandler, File, Group, Handle, Info, Language, MPI_FILE_NULL};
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
        FileId(self.number() as u32)
    }

    fn open(self) -> Result<Arc<OpenFile>> {
        runtime()?.file(self.id())
    }

    fn open_or_null(self) -> Result<Self> {
        if self.is_null() { Ok(self) } else { self.open().map(|_| self) }
    }

    fn applied_handler(self) -> (usize, ErrorHandler) {
        match self.open() {
            Ok(file) => (self.number(), file.handler()),
            Err(_) => (MPI_FILE_NULL, default_handler().clone().unwrap_or(ErrorHandler::Return)),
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

const MODES: [(c_int, AccessMode); 9] = [
    (MPI_MODE_APPEND, AccessMode::APPEND),
    (MPI_MODE_CREATE, AccessMode::CREATE),
    (MPI_MODE_DELETE_ON_CLOSE, AccessMode::DELETE_ON_CLOSE),
    (MPI_MODE_EXCL, AccessMode::EXCLUSIVE),
    (MPI_MODE_RDONLY, AccessMode::READ_ONLY),
    (MPI_MODE_RDWR, AccessMode::READ_WRITE),
    (MPI_MODE_SEQUENTIAL, AccessMode::SEQUENTIAL),
    (MPI_MODE_UNIQUE_OPEN, AccessMode::UNIQUE_OPEN),
    (MPI_MODE_WRONLY, AccessMode::WRITE_ONLY),
];

/// Every ABI's modes are the lowest nine bits. The others stay, for the open to refuse.
fn access_mode(amode: c_int) -> AccessMode {
    let known = MODES.iter().filter(|row| amode & row.0 != 0).map(|row| row.1);
    known.chain([AccessMode::from_bits_retain(amode as u32 & !AccessMode::all().bits())]).collect()
}

/// The error handler of `MPI_FILE_NULL` applies.
struct NoFile;

impl HasErrorHandler for NoFile {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        File::null().handler()
    }
}

fn close(fh: Out<File>) -> CallResult {
    let file = *fh.place()?;
    file.open()?;
    fh.clear()?;
    Ok(runtime()?.close_file(file.id())?)
}

values! {
    // The file's handler applies, although the handle has ended by then.
    fn File_close(fh: Out<File>) -> c_int {
        let handler = fh.optional(0).map_or(File::null(), |file| *file).applied_handler();
        close(fh).map_or_else(|failure| errors::raise_with("MPI_File_close", handler, failure), |()| MPI_SUCCESS)
    }
}

functions! {
    fn File_open(comm: Comm, filename: In<c_char>, amode: c_int, info: Info, fh: Out<File>) on NoFile {
        let (name, mode) = (path(filename), access_mode(amode));
        let shown = *name.as_ref().unwrap_or(&Path::new("a file"));
        let hints = fh.clear().and(name).and(info::hints(info)).map_err(Into::into);
        let handler = default_handler().clone();
        fh.set(File::of(runtime()?.open_file(comm.id(), (shown, mode), hints, handler)?.0 as usize))
    }
    fn File_delete(filename: In<c_char>, info: Info) on NoFile {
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
        let mode = fh.open()?.local().mode();
        amode.set(MODES.iter().filter(|row| mode.contains(row.1)).map(|row| row.0).sum())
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
        errors::create::<File>(ObjectKind::File, (file_errhandler_fn.0, Language::C), errhandler)
    }
    fn File_set_errhandler(file: File, errhandler: Errhandler) on file {
        let open = (!file.is_null()).then(|| file.open()).transpose()?;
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
        errors::call("MPI_File_call_errhandler", fh.open_or_null()?, errorcode)
    }
}
