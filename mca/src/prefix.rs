//! Finds the installation that this code was loaded from, so that a prefix can be moved.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem::MaybeUninit};

/// `PREFIX`, if this code runs from `PREFIX/bin/FILE`, `PREFIX/lib/FILE`, `PREFIX/lib64/FILE` or
/// `PREFIX/lib/ironrail/ABI/FILE`.
pub fn install_prefix() -> Option<PathBuf> {
    let file = match shared_library() {
        Some(path) => fs::canonicalize(path).ok()?,
        None => env::current_exe().ok()?,
    };
    let folder = file.parent()?;
    let folder = folder
        .parent()
        .filter(|abis| abis.ends_with("lib/ironrail"))
        .map_or(Some(folder), Path::parent)?;
    let installed = matches!(folder.file_name()?.to_str()?, "bin" | "lib" | "lib64");
    folder.parent().filter(|_| installed).map(Path::to_owned)
}

/// The shared library that holds this code. `None` in the main program, for which the loader
/// knows only `argv[0]`.
fn shared_library() -> Option<PathBuf> {
    let ours = object_at(shared_library as *const c_void)?;
    // SAFETY: `getauxval` has no preconditions.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    let program = object_at(program_headers as *const c_void)?;
    if ours.dli_fbase == program.dli_fbase || ours.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the loader keeps this C string while the library is loaded, and we run in it.
    let name = unsafe { CStr::from_ptr(ours.dli_fname) };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

fn object_at(address: *const c_void) -> Option<libc::Dl_info> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `dladdr` only compares the address, and fills `info` when it returns non-zero.
    unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
}
