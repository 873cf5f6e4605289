//! Messages that hold any value which serde can write, in CBOR. That format describes itself, so
//! untagged enums and flattened structs work, and a value of another type is an error.

use std::any::type_name;

use ironrail_core::PROC_NULL;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Communicator, Destination, Each, Error, ErrorClass, Result, Source, Status, Tag};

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

fn room_for(lens: Vec<usize>) -> Vec<Vec<u8>> {
    lens.into_iter().map(|len| vec![0; len]).collect()
}

fn decode_each<T: DeserializeOwned>(all: &[Vec<u8>]) -> Result<Vec<T>> {
    all.iter().zip(0..).map(|(bytes, source)| decode(bytes, source)).collect()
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
    pub fn send_value(
        &self,
        value: &(impl Serialize + ?Sized),
        to: impl Destination,
        tag: u32,
    ) -> Result<()> {
        self.send(&encode(value)?, to, tag)
    }

    /// Receives what [`send_value`](Self::send_value) sent. A missing neighbour has no value to give, so that is an error.
    pub fn recv_value<T: DeserializeOwned>(
        &self,
        from: impl Source,
        tag: impl Tag,
    ) -> Result<(T, Status)> {
        let (bytes, status) = self.recv_vec(from, tag)?;
        if status.source() == PROC_NULL as u32 {
            return Err(Error::new(ErrorClass::Rank, "a missing neighbour sends no value"));
        }
        Ok((decode(&bytes, status.source())?, status))
    }
}

/// Collectives of such values, on an intracommunicator. A rank that cannot serialize its value takes part with no
/// bytes, so that those which need the value fail too, and none waits.
impl Communicator<'_> {
    fn check_one_group(&self) -> Result<()> {
        match self.remote_size() {
            None => Ok(()),
            Some(_) => Err(Error::new(
                ErrorClass::Comm,
                "a collective of values needs an intracommunicator",
            )),
        }
    }

    /// Replaces every other rank's value with the root's.
    pub fn broadcast_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &mut T,
        root: u32,
    ) -> Result<()> {
        self.check_one_group()?;
        let is_root = self.rank() == root;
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

    /// Gives the root every rank's value, in the order of the ranks. The others get `None`.
    pub fn gather_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        root: u32,
    ) -> Result<Option<Vec<T>>> {
        self.check_one_group()?;
        let (encoded, is_root) = (encode(value), self.rank() == root);
        let own = encoded.as_deref().unwrap_or_default();
        let mut lens = vec![0; if is_root { self.size() as usize } else { 0 }];
        self.gather(&own.len(), &mut lens, root)?;
        let mut all = room_for(lens);
        self.gather(own, Each(all.iter_mut().collect()), root)?;
        encoded?;
        is_root.then(|| decode_each(&all)).transpose()
    }

    /// Gives all ranks every rank's value, in the order of the ranks.
    pub fn allgather_value<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Vec<T>> {
        self.check_one_group()?;
        let (encoded, mut lens) = (encode(value), vec![0; self.size() as usize]);
        let own = encoded.as_deref().unwrap_or_default();
        self.allgather(&own.len(), &mut lens)?;
        let mut all = room_for(lens);
        self.allgather(own, Each(all.iter_mut().collect()))?;
        encoded?;
        decode_each(&all)
    }

    /// Gives each rank its own of the root's values, of which there is one for each rank. The other ranks'
    /// `values` are ignored, and may be empty.
    pub fn scatter_value<T: Serialize + DeserializeOwned>(
        &self,
        values: &[T],
        root: u32,
    ) -> Result<T> {
        self.check_one_group()?;
        let size = self.size() as usize;
        let encoded: Result<Vec<_>> = match values.len() {
            _ if self.rank() != root => Ok(Vec::new()),
            count if count == size => values.iter().map(encode).collect(),
            count => Err(Error::new(
                ErrorClass::Count,
                format_args!("{count} values cannot be scattered to {size} ranks"),
            )),
        };
        let (all, failure) = match encoded {
            Ok(all) => (all, None),
            Err(error) => (vec![Vec::new(); size], Some(error)),
        };
        let mut len = 0;
        self.scatter(Vec::from_iter(all.iter().map(Vec::len)), &mut len, root)?;
        let mut own = vec![0; len];
        self.scatter(Each(all), &mut own, root)?;
        failure.map_or_else(|| decode(&own, root), Err)
    }
}
