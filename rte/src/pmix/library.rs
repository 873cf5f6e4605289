//! The few functions of `libpmix.so.2` that a client needs, loaded at run time.
//!
//! `scripts/test-launchers` checks the layouts and constants against PMIx's header.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{mem, ptr, slice};

pub(super) const NOT_FOUND: c_int = -46;
pub(super) const TIMEOUT: c_int = -24;
/// As a rank: the job as a whole.
pub(super) const WHOLE_JOB: u32 = u32::MAX - 1;
const BOOL: u16 = 1;
const STRING: u16 = 3;
const INT: u16 = 6;
const UINT16: u16 = 13;
const UINT32: u16 = 14;
const BYTE_OBJECT: u16 = 27;
const GLOBAL: u8 = 3;

/// `pmix_proc_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Process {
    namespace: [u8; 256],
    rank: u32,
}

/// `pmix_value_t`.
#[repr(C)]
struct Value {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    int: c_int,
    short: u16,
    number: u32,
    bytes: Bytes,
    largest: [usize; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Bytes {
    start: *const u8,
    length: usize,
}

/// `pmix_info_t`.
#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

impl Info {
    fn new(name: &str, kind: u16, set: impl FnOnce(&mut Data)) -> Self {
        let (mut key, mut data) = ([0; 512], Data { largest: [0; 3] });
        key[..name.len()].copy_from_slice(name.as_bytes());
        set(&mut data);
        Self { key, flags: 0, value: Value { kind, data } }
    }

    fn flag(name: &str, value: bool) -> Self {
        Self::new(name, BOOL, |data| data.flag = value)
    }
}

/// `pmix_app_t`.
#[repr(C)]
struct App {
    command: *const c_char,
    arguments: *const *const c_char,
    variables: *const *const c_char,
    directory: *const c_char,
    ranks: c_int,
    options: *const Info,
    option_count: usize,
}

/// One program of a job that is to be spawned.
pub(super) struct Program {
    /// Its name and its arguments.
    pub(super) command: Vec<CString>,
    /// `NAME=VALUE`.
    pub(super) variable: CString,
    pub(super) directory: CString,
    pub(super) ranks: c_int,
    pub(super) options: Vec<(&'static str, CString)>,
}

/// What a key holds.
pub(super) enum Found {
    Number(u32),
    Bytes(Vec<u8>),
    Other,
}

type Init = unsafe extern "C" fn(*mut Process, *const Info, usize) -> c_int;

/// A connection to the PMIx server. Errors are PMIx's statuses.
pub(super) struct Client {
    own: Process,
    init: Init,
    put: unsafe extern "C" fn(u8, *const c_char, *mut Value) -> c_int,
    commit: unsafe extern "C" fn() -> c_int,
    fence: unsafe extern "C" fn(*const Process, usize, *const Info, usize) -> c_int,
    get: unsafe extern "C" fn(
        *const Process,
        *const c_char,
        *const Info,
        usize,
        *mut *mut Value,
    ) -> c_int,
    spawn: unsafe extern "C" fn(*const Info, usize, *const App, usize, *mut [u8; 256]) -> c_int,
    abort: unsafe extern "C" fn(c_int, *const c_char, *const Process, usize) -> c_int,
    finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
    version: unsafe extern "C" fn() -> *const c_char,
}

fn check(status: c_int) -> Result<(), c_int> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// # Safety
/// `library` is open, and `F` is the type of a pointer to its function `name`.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F, String> {
    // SAFETY: as the caller promises.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        if address.is_null() {
            return Err(format!("the library has no {}", name.to_string_lossy()));
        }
        Ok(mem::transmute_copy(&address))
    }
}

impl Client {
    /// Loads the library for good, since it starts a thread, and connects.
    pub(super) fn connect(path: &str) -> Result<Self, String> {
        let path = CString::new(path).map_err(|error| error.to_string())?;
        // SAFETY: the names are C strings, the types are those of `pmix.h`, and `dlerror` has a
        // text after a failure. PMIx's plug-ins need its symbols to be global.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
            if library.is_null() {
                return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
            }
            let mut client = Self {
                own: Process { namespace: [0; 256], rank: 0 },
                init: function(library, c"PMIx_Init")?,
                put: function(library, c"PMIx_Put")?,
                commit: function(library, c"PMIx_Commit")?,
                fence: function(library, c"PMIx_Fence")?,
                get: function(library, c"PMIx_Get")?,
                spawn: function(library, c"PMIx_Spawn")?,
                abort: function(library, c"PMIx_Abort")?,
                finalize: function(library, c"PMIx_Finalize")?,
                describe: function(library, c"PMIx_Error_string")?,
                version: function(library, c"PMIx_Get_version")?,
            };
            match (client.init)(&mut client.own, ptr::null(), 0) {
                0 => Ok(client),
                status => Err(format!("PMIx_Init gave {}", client.describe(status))),
            }
        }
    }

    /// Connects again after [`finalize`](Self::finalize).
    pub(super) fn reconnect(&self) -> Result<(), c_int> {
        // SAFETY: the process is a local, and the array is empty.
        check(unsafe { (self.init)(&mut { self.own }, ptr::null(), 0) })
    }

    pub(super) fn commit(&self) -> Result<(), c_int> {
        // SAFETY: the call has no precondition.
        check(unsafe { (self.commit)() })
    }

    pub(super) fn namespace(&self) -> &[u8] {
        self.own.namespace.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub(super) fn rank(&self) -> u32 {
        self.own.rank
    }

    pub(super) fn describe(&self, status: c_int) -> String {
        // SAFETY: any status has a static name.
        unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy().into()
    }

    /// The first number in a text such as `OpenPMIx 4.2.2`.
    pub(super) fn major_version(&self) -> Option<u32> {
        // SAFETY: the function returns a static C string.
        let text = unsafe { CStr::from_ptr((self.version)()) }.to_string_lossy();
        text.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
    }

    pub(super) fn put(&self, key: &CStr, bytes: &[u8]) -> Result<(), c_int> {
        let bytes = Bytes { start: bytes.as_ptr(), length: bytes.len() };
        let mut value = Value { kind: BYTE_OBJECT, data: Data { bytes } };
        // SAFETY: the library copies the key and the bytes.
        check(unsafe { (self.put)(GLOBAL, key.as_ptr(), &mut value) })
    }

    /// Waits for all ranks. If it `collects`, it brings all that they have put to this host.
    pub(super) fn fence(&self, collects: bool) -> Result<(), c_int> {
        let all = Process { rank: WHOLE_JOB, ..self.own };
        let collect = Info::flag("pmix.collect", collects);
        self.commit()?;
        // SAFETY: each array has the one element that is claimed.
        check(unsafe { (self.fence)(&all, 1, &collect, 1) })
    }

    /// Waits for these ranks alone.
    pub(super) fn fence_among(&self, ranks: impl Iterator<Item = u32>) -> Result<(), c_int> {
        let members: Vec<_> = ranks.map(|rank| Process { rank, ..self.own }).collect();
        // SAFETY: each array has the length that is claimed.
        check(unsafe { (self.fence)(members.as_ptr(), members.len(), ptr::null(), 0) })
    }

    /// Does not wait for a key that has not been put.
    pub(super) fn get(&self, rank: u32, key: &CStr) -> Result<Found, c_int> {
        self.get_with(rank, key, &[Info::flag("pmix.immediate", true)])
    }

    /// Has the server fetch the key from its rank's host, once that rank has committed.
    pub(super) fn fetch(&self, rank: u32, key: &CStr) -> Result<Found, c_int> {
        self.get_with(rank, key, &[])
    }

    /// The same, waiting no longer than so many seconds.
    pub(super) fn fetch_within(&self, rank: u32, key: &CStr, limit: c_int) -> Result<Found, c_int> {
        self.get_with(rank, key, &[Info::new("pmix.timeout", INT, |data| data.int = limit)])
    }

    fn get_with(&self, rank: u32, key: &CStr, options: &[Info]) -> Result<Found, c_int> {
        let owner = Process { rank, ..self.own };
        let first = options.first().map_or(ptr::null(), ptr::from_ref);
        let mut value = ptr::null_mut();
        // SAFETY: on success the value is ours, from `malloc` as its bytes are, and `kind` says
        // which field of the union is set.
        unsafe {
            check((self.get)(&owner, key.as_ptr(), first, options.len(), &mut value))?;
            let Value { kind, data } = value.as_ref().ok_or(NOT_FOUND)?;
            let found = match *kind {
                UINT16 => Found::Number(data.short.into()),
                UINT32 => Found::Number(data.number),
                BYTE_OBJECT if !data.bytes.start.is_null() => {
                    let bytes = slice::from_raw_parts(data.bytes.start, data.bytes.length).to_vec();
                    libc::free(data.bytes.start.cast_mut().cast());
                    Found::Bytes(bytes)
                }
                _ => Found::Other,
            };
            libc::free(value.cast());
            Ok(found)
        }
    }

    pub(super) fn spawn(&self, programs: &[Program]) -> Result<(), c_int> {
        let list = |words: &[CString]| -> Vec<_> {
            words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect()
        };
        let option = |(key, value): &(&str, CString)| {
            Info::new(key, STRING, |data| data.largest = [value.as_ptr().expose_provenance(), 0, 0])
        };
        let parts = programs.iter().map(|program| {
            let options: Vec<_> = program.options.iter().map(option).collect();
            (list(&program.command), list(slice::from_ref(&program.variable)), options)
        });
        let parts: Vec<_> = parts.collect();
        let apps =
            programs.iter().zip(&parts).map(|(program, (arguments, variables, options))| App {
                command: arguments[0],
                arguments: arguments.as_ptr(),
                variables: variables.as_ptr(),
                directory: program.directory.as_ptr(),
                ranks: program.ranks,
                options: options.first().map_or(ptr::null(), ptr::from_ref),
                option_count: options.len(),
            });
        let apps: Vec<_> = apps.collect();
        // SAFETY: all that the array points to outlives the call, which copies it and writes one namespace.
        check(unsafe { (self.spawn)(ptr::null(), 0, apps.as_ptr(), apps.len(), &mut [0; 256]) })
    }

    pub(super) fn abort(&self, status: c_int) {
        // SAFETY: the message is a C string, and no list of processes means the whole job.
        unsafe { (self.abort)(status, c"MPI_Abort".as_ptr(), ptr::null(), 0) };
    }

    pub(super) fn finalize(&self) -> Result<(), c_int> {
        // SAFETY: the array is empty.
        check(unsafe { (self.finalize)(ptr::null(), 0) })
    }
}
