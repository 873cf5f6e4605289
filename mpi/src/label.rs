//! The check of point-to-point types, under `mpi_check_types`.
//!
//! ```text
//! message = kind (8 bytes) | the type's name (56 bytes) | data
//! ```
//!
//! Both ends work on a copy, so nothing reaches a receive's buffer unless its type is right.

use std::any::type_name;

use ironrail_core::{Buffer, Runtime};

use crate::{Error, ErrorClass, Plain, Result};

const KIND: usize = size_of::<u64>();
const LABEL: usize = 64;

/// A labelled message, on its way out or in.
pub(crate) struct Labelled {
    bytes: Vec<u8>,
    /// For a receive: where the data goes, and its type's kind and name.
    wanted: Option<(Buffer, u64, &'static str)>,
}

impl Labelled {
    /// # Safety
    /// The memory of `data` is alive, and nothing is writing it.
    #[cold]
    pub(crate) unsafe fn outgoing<T: Plain>(data: &Buffer) -> Box<Self> {
        let (mut bytes, name) = (vec![0; LABEL + data.len()], type_name::<T>().as_bytes());
        let name = &name[name.len().saturating_sub(LABEL - KIND)..];
        bytes[..KIND].copy_from_slice(&T::SHAPE.kind.to_ne_bytes());
        bytes[KIND..][..name.len()].copy_from_slice(name);
        // SAFETY: the caller vouches for the memory.
        unsafe { data.read(0, &mut bytes[LABEL..]) };
        Box::new(Self { bytes, wanted: None })
    }

    #[cold]
    pub(crate) fn incoming<T: Plain>(data: Buffer) -> Box<Self> {
        let bytes = vec![0; LABEL + data.len()];
        Box::new(Self { bytes, wanted: Some((data, T::SHAPE.kind, type_name::<T>())) })
    }

    pub(crate) fn buffer(&mut self) -> Buffer {
        let len = self.bytes.len();
        Buffer::bytes(self.bytes.as_mut_ptr(), len)
    }

    /// Ends the operation, and takes the label out of its status.
    ///
    /// # Safety
    /// A receive's buffer is still lent to it.
    #[cold]
    pub(crate) unsafe fn deliver(&self, status: &mut ironrail_core::Status) -> Result<()> {
        status.shorten(LABEL);
        let Some((data, kind, name)) = self.wanted.as_ref().filter(|_| status.len > 0) else {
            return Ok(());
        };
        if self.bytes[..KIND] != kind.to_ne_bytes() {
            let sent = String::from_utf8_lossy(&self.bytes[KIND..LABEL]);
            let (sent, ironrail_core::Status { source, tag, .. }) =
                (sent.trim_end_matches('\0'), status);
            let cause = format_args!(
                "rank {source} sent {sent} with tag {tag}, but the receive is for {name}"
            );
            return Err(Error::new(ErrorClass::Type, cause));
        }
        // SAFETY: the caller vouches for the memory.
        unsafe { data.write(0, &self.bytes[LABEL..][..status.len]) };
        Ok(())
    }
}

/// What a probe found, as the program is to see it.
pub(crate) fn without_label(
    runtime: &Runtime,
    mut status: ironrail_core::Status,
) -> ironrail_core::Status {
    status.shorten(if runtime.checks_types() { LABEL } else { 0 });
    status
}
