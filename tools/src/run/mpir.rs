//! The MPIR interface, by which parallel debuggers find the ranks in a launcher's memory.
//!
//! A debugger knows the process that the user started, which is the watchdog. So the worker sends it the table once
//! all ranks have started. Under a debugger, the ranks then wait in `MPI_Init` until that has attached to them.

#![allow(non_upper_case_globals, non_snake_case, reason = "they are the interface's names")]

use std::ffi::{CStr, c_char, c_int};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr};
use std::{hint, ptr};

const SPAWNED: c_int = 1;

#[repr(C)]
struct MPIR_PROCDESC {
    host_name: *const c_char,
    executable_name: *const c_char,
    pid: c_int,
}

macro_rules! variables {
    ($($name:ident: $type:ty = $value:expr;)*) => {$(
        #[used]
        #[unsafe(no_mangle)]
        static $name: $type = <$type>::new($value);
    )*};
}

variables! {
    MPIR_proctable: AtomicPtr<MPIR_PROCDESC> = ptr::null_mut();
    MPIR_proctable_size: AtomicI32 = 0;
    MPIR_being_debugged: AtomicI32 = 0;
    MPIR_debug_state: AtomicI32 = 0;
    MPIR_i_am_starter: AtomicI32 = 1;
    MPIR_partial_attach_ok: AtomicI32 = 1;
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn MPIR_Breakpoint() {
    hint::black_box((&MPIR_proctable, &MPIR_proctable_size, &MPIR_debug_state));
}

/// The worker's end.
pub(super) struct ProcessTable {
    socket: UnixStream,
    /// For each rank its host, its program and its process id, each ended by a zero byte.
    rows: Vec<Vec<u8>>,
    missing: usize,
    /// Whether a debugger has started the launcher, and has yet to let the ranks go.
    holds: bool,
}

/// The watchdog's.
pub(super) struct Publisher(UnixStream);

pub(super) fn connect() -> io::Result<(ProcessTable, Publisher)> {
    let (socket, other) = UnixStream::pair()?;
    let holds = hint::black_box(&MPIR_being_debugged).load(SeqCst) != 0;
    Ok((ProcessTable { socket, rows: Vec::new(), missing: 0, holds }, Publisher(other)))
}

impl ProcessTable {
    pub(super) fn expect(&mut self, size: usize) {
        (self.rows, self.missing) = (vec![Vec::new(); size], size);
    }

    pub(super) fn add(&mut self, rank: usize, host: &str, program: &Path, pid: u32) {
        let Some(row) = self.rows.get_mut(rank).filter(|row| row.is_empty()) else { return };
        *row = [host.as_bytes(), program.as_os_str().as_bytes(), pid.to_string().as_bytes(), b""]
            .join(&0);
        self.missing -= 1;
        if self.missing == 0 {
            // Without its watchdog the job is ending.
            let _ = self.socket.write_all(&std::mem::take(&mut self.rows).concat());
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }

    /// While the ranks are held, what becomes readable when they may go on.
    pub(super) fn hold(&self) -> Option<BorrowedFd<'_>> {
        self.holds.then(|| self.socket.as_fd())
    }

    pub(super) fn release(&mut self) {
        self.holds = false;
    }
}

impl AsFd for Publisher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Publisher {
    /// Takes the table, which is empty if the job never started, and lets a debugger stop here.
    pub(super) fn publish(mut self) {
        let mut bytes = Vec::new();
        let _ = self.0.read_to_end(&mut bytes);
        let texts =
            bytes.leak().split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul);
        let row = |[host, program, pid]: &[&CStr; 3]| MPIR_PROCDESC {
            host_name: host.as_ptr(),
            executable_name: program.as_ptr(),
            pid: pid.to_string_lossy().parse().unwrap_or(0),
        };
        let rows =
            texts.collect::<Vec<_>>().as_chunks().0.iter().map(row).collect::<Vec<_>>().leak();
        if !rows.is_empty() {
            MPIR_proctable.store(rows.as_mut_ptr(), SeqCst);
            MPIR_proctable_size.store(rows.len() as c_int, SeqCst);
            MPIR_debug_state.store(SPAWNED, SeqCst);
            MPIR_Breakpoint();
        }
        let _ = self.0.shutdown(Shutdown::Write);
    }
}
