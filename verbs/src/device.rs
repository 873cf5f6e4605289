//! The RDMA devices of this machine.

use std::ffi::{CStr, c_char};
use std::io;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use ironrail_sys::{IBV_FORK_DISABLED, IBV_TRANSPORT_IB, Library, ibv_device};

use crate::error::cause_of;
use crate::{Context, Error, Result};

/// An RDMA adapter that can be opened.
#[derive(Clone)]
pub struct Device {
    list: Arc<List>,
    index: usize,
    name: String,
}

struct List {
    library: Library,
    raw: NonNull<*mut ibv_device>,
}

// SAFETY: the list is never changed, and libibverbs is thread-safe.
unsafe impl Send for List {}
// SAFETY: as for `Send`.
unsafe impl Sync for List {}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: no `Device` is left, and an open context holds its own reference to its device.
        unsafe { (self.library.ibv_free_device_list)(self.raw.as_ptr()) }
    }
}

impl Device {
    /// Loads libibverbs and lists the devices.
    pub fn list() -> Result<Vec<Self>> {
        let library = Library::load()?;
        let mut count = 0;
        // SAFETY: `count` is valid for writing.
        let raw = NonNull::new(unsafe { (library.ibv_get_device_list)(&mut count) })
            .ok_or_else(|| Error::NoDevices(io::Error::last_os_error()))?;
        let list = Arc::new(List { library, raw });
        let device = |index| Self {
            list: list.clone(),
            index,
            // SAFETY: the list has `count` devices, and each has a name.
            name: unsafe { text((library.ibv_get_device_name)(*raw.as_ptr().add(index))) },
        };
        Ok((0..count as usize).map(device).collect())
    }

    /// The kernel's name for the device, such as `mlx5_0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the device speaks InfiniBand's transport, as InfiniBand and RoCE adapters do and
    /// iWARP adapters do not.
    pub fn has_infiniband_transport(&self) -> bool {
        // SAFETY: the list keeps the device alive.
        unsafe { (*self.raw()).transport_type == IBV_TRANSPORT_IB }
    }

    /// Opens the device. Memory registered through it stays correct across `fork` and `system`.
    pub fn open(&self) -> Result<Context> {
        make_fork_safe(&self.list.library)?;
        // SAFETY: `self` keeps the list alive.
        unsafe { Context::open(self.list.library, self.raw(), &self.name) }
    }

    fn raw(&self) -> *mut ibv_device {
        // SAFETY: `index` is within the list.
        unsafe { *self.list.raw.as_ptr().add(self.index) }
    }
}

/// Older kernels share pinned pages with a child, so that the parent's next store moves it to a
/// copy which the adapter does not see. `ibv_fork_init` keeps such pages from the child, at a cost
/// on each registration, so it is called only where the kernel needs it.
fn make_fork_safe(library: &Library) -> Result<()> {
    // The setting belongs to the process, and two threads must not make it at once.
    static STATUS: OnceLock<i32> = OnceLock::new();
    // SAFETY: neither call takes arguments, and the lock serialises them.
    let status = *STATUS.get_or_init(|| unsafe {
        match library.ibv_is_fork_initialized {
            Some(query) if query() != IBV_FORK_DISABLED => 0,
            _ => (library.ibv_fork_init)(),
        }
    });
    match status {
        0 => Ok(()),
        _ => Err(Error::Fork(cause_of(status))),
    }
}

/// # Safety
///
/// `string` is a C string.
pub(crate) unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
