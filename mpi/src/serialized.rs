//! Messages that hold any value which serde can write, in CBOR. That format describes itself, so
//! untagged enums and flattened structs work, and a value of another type is an error.

use std::any::type_name;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Communicator, Error, ErrorClass, Result, Status};

fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&value, &mut bytes).map_err(|error| {
        Error::new(ErrorClass::Type, format_args!("cannot serialize {}: {error}", type_name::<T>()))
    })?;
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(mut bytes: &[u8], source: u32) -> Result<T> {
    let refuse = |why: &dyn std::fmt::Display| {
        Error::new(
            ErrorClass::Type,
            format_args!("rank {source} sent no {}: {why}", type_name::<T>()),
        )
    };
    let value = ciborium::from_reader(&mut bytes).map_err(|error| refuse(&error))?;
    if bytes.is_empty() { Ok(value) } else { Err(refuse(&"bytes are left over")) }
}

/// These need the feature `serde`. As in JSON, `Some(None)` and `Some(())` arrive as `None`. Values may
/// nest 256 deep.
impl Communicator<'_> {
    /// Sends any value.
    ///
    /// ```
    /// let mpi = ironrail::init()?;
    /// let me = mpi.self_comm();
    /// me.send_value(&("step", vec![Some(1), None]), 0, 0)?;
    /// let ((name, values), _) = me.recv_value::<(String, Vec<Option<u8>>)>(0, 0)?;
    /// assert_eq!((&*name, values), ("step", vec![Some(1), None]));
    /// # Ok::<(), ironrail::Error>(())
    /// ```
    pub fn send_value(&self, value: &(impl Serialize + ?Sized), to: u32, tag: u32) -> Result<()> {
        self.send(&encode(value)?, to, tag)
    }

    /// Receives what [`send_value`](Self::send_value) sent.
    pub fn recv_value<T: DeserializeOwned>(
        &self,
        from: impl Into<Option<u32>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<(T, Status)> {
        let (bytes, status) = self.recv_vec(from, tag)?;
        Ok((decode(&bytes, status.source())?, status))
    }

    /// Replaces every other rank's value with the root's, on an intracommunicator.
    pub fn broadcast_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &mut T,
        root: u32,
    ) -> Result<()> {
        if self.remote_size().is_some() {
            return Err(Error::new(
                ErrorClass::Comm,
                "a value cannot be broadcast on an intercommunicator",
            ));
        }
        let is_root = self.rank() == root;
        // A root that fails sends no bytes, so that the others fail too and do not wait.
        let encoded = if is_root { encode(value) } else { Ok(Vec::new()) };
        let mut len = [encoded.as_ref().map_or(0, Vec::len)];
        self.broadcast(&mut len, root)?;
        let mut bytes = encoded?;
        bytes.resize(len[0], 0);
        if !bytes.is_empty() {
            self.broadcast(&mut bytes, root)?;
        }
        if !is_root {
            *value = decode(&bytes, root)?;
        }
        Ok(())
    }
}
