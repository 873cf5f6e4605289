//! An open device.

use std::io;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::Arc;

use ironrail_sys::{
    IBV_ATOMIC_GLOB, IBV_ATOMIC_HCA, Library, ibv_context, ibv_device, ibv_device_attr,
};

use crate::error::cause_of;
use crate::{Error, Result};

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Context {
    inner: Arc<Inner>,
}

struct Inner {
    library: Library,
    raw: NonNull<ibv_context>,
    name: String,
    limits: Limits,
}

// SAFETY: libibverbs is thread-safe.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: every object made from the context held it, so none is left.
        unsafe { (self.library.ibv_close_device)(self.raw.as_ptr()) };
    }
}

/// What a device can do.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Limits {
    /// The number of ports. They are numbered from 1.
    pub ports: u8,
    /// Queue pairs, for all processes together.
    pub queue_pairs: u32,
    /// Work requests in one queue of a queue pair.
    pub queue_depth: u32,
    /// Work requests in a shared receive queue; 0 where there are no such queues.
    pub shared_queue_depth: u32,
    /// Entries in a completion queue.
    pub completions: u32,
    /// Reads and atomics that a queue pair can have outstanding.
    pub reads_issued: u8,
    /// Reads and atomics that a queue pair can serve at once.
    pub reads_served: u8,
    /// What the device's atomic operations are atomic against.
    pub atomics: Atomics,
}

/// What a device's atomic operations are atomic against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Atomics {
    /// The device has none.
    #[default]
    None,
    /// Other operations through the same adapter.
    Adapter,
    /// Processors and other adapters too.
    Global,
}

impl Context {
    /// # Safety
    ///
    /// `device` is in a live list that `library` made.
    pub(crate) unsafe fn open(
        library: Library,
        device: *mut ibv_device,
        name: &str,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let raw = NonNull::new(unsafe { (library.ibv_open_device)(device) })
            .ok_or_else(|| Error::call("ibv_open_device", name, io::Error::last_os_error()))?;
        let mut inner = Inner { library, raw, name: name.to_owned(), limits: Limits::default() };

        let mut attributes = ibv_device_attr::default();
        // SAFETY: the context is open and `attributes` is valid for writing.
        let status = unsafe { (library.ibv_query_device)(raw.as_ptr(), &mut attributes) };
        if status != 0 {
            return Err(Error::call("ibv_query_device", name, cause_of(status)));
        }
        inner.limits = Limits {
            ports: attributes.phys_port_cnt,
            queue_pairs: attributes.max_qp as u32,
            queue_depth: attributes.max_qp_wr as u32,
            shared_queue_depth: attributes.max_srq_wr as u32,
            completions: attributes.max_cqe as u32,
            reads_issued: attributes.max_qp_init_rd_atom.min(255) as u8,
            reads_served: attributes.max_qp_rd_atom.min(255) as u8,
            atomics: match attributes.atomic_cap {
                IBV_ATOMIC_HCA => Atomics::Adapter,
                IBV_ATOMIC_GLOB => Atomics::Global,
                _ => Atomics::None,
            },
        };

        let context = Self { inner: Arc::new(inner) };
        // SAFETY: the context is open.
        context.set_nonblocking(unsafe { (*raw.as_ptr()).async_fd })?;
        Ok(context)
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.inner.name
    }

    /// The device's folder in sysfs.
    pub fn sysfs_folder(&self) -> PathBuf {
        // SAFETY: an open context keeps its device, whose path is a C string.
        unsafe { crate::device::text((*(*self.raw()).device).ibdev_path.as_ptr()) }.into()
    }

    /// What the device can do.
    pub fn limits(&self) -> &Limits {
        &self.inner.limits
    }

    pub(crate) fn library(&self) -> &Library {
        &self.inner.library
    }

    pub(crate) fn raw(&self) -> *mut ibv_context {
        self.inner.raw.as_ptr()
    }

    /// Turns the status that `call` just returned into a result.
    #[inline]
    pub(crate) fn check(&self, call: &'static str, status: i32) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(Error::call(call, self.name(), cause_of(status))),
        }
    }

    /// Turns the pointer that `call` just returned into a result.
    pub(crate) fn created<T>(&self, call: &'static str, raw: *mut T) -> Result<NonNull<T>> {
        NonNull::new(raw).ok_or_else(|| Error::call(call, self.name(), io::Error::last_os_error()))
    }

    /// Like [`Context::created`], for a call that pins memory. Most providers pin their queues.
    pub(crate) fn pinned<T>(&self, call: &'static str, raw: *mut T) -> Result<NonNull<T>> {
        NonNull::new(raw)
            .ok_or_else(|| Error::pinning(call, self.name(), io::Error::last_os_error()))
    }

    pub(crate) fn set_nonblocking(&self, descriptor: RawFd) -> Result<()> {
        // SAFETY: the call takes no pointers. The descriptor has no other status flag to keep.
        self.check("fcntl", unsafe { libc::fcntl(descriptor, libc::F_SETFL, libc::O_NONBLOCK) })
    }
}
