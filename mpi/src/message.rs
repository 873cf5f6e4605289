//! Probing, and receiving a message whose length is not known beforehand.

use ironrail_core::{Buffer, MessageHandle, Runtime};

use crate::flight::Flight;
use crate::label::without_label;
use crate::{
    Communicator, DataMut, Error, ErrorClass, Owned, Plain, Request, Result, Source, Status, Tag,
    plain,
};

/// A message that only this value can receive. Dropping it discards the message.
#[must_use = "a dropped message is discarded"]
pub struct Message<'mpi> {
    runtime: &'mpi Runtime,
    handle: MessageHandle,
    status: Status,
}

impl<'mpi> Communicator<'mpi> {
    fn find(
        &self,
        from: impl Source,
        tag: impl Tag,
        block: bool,
        claim: bool,
    ) -> Result<Option<Message<'mpi>>> {
        let runtime = self.runtime;
        let message = |(handle, status): (_, ironrail_core::Status)| {
            Ok(Message {
                runtime,
                handle,
                status: Status::checked(runtime, without_label(runtime, status))?,
            })
        };
        runtime.probe(self.address(from, tag)?, block, claim)?.map(message).transpose()
    }

    /// Waits for a message, without receiving it.
    pub fn probe(&self, from: impl Source, tag: impl Tag) -> Result<Status> {
        Ok(self.find(from, tag, true, false)?.expect("a blocking probe finds a message").status)
    }

    /// Looks for a message, without waiting for or receiving it.
    pub fn iprobe(&self, from: impl Source, tag: impl Tag) -> Result<Option<Status>> {
        Ok(self.find(from, tag, false, false)?.map(|message| message.status))
    }

    /// Waits for a message and sets it aside, so that no other thread can receive it.
    pub fn mprobe(&self, from: impl Source, tag: impl Tag) -> Result<Message<'mpi>> {
        Ok(self.find(from, tag, true, true)?.expect("a blocking probe finds a message"))
    }

    /// Sets a message aside, if one has come.
    pub fn improbe(&self, from: impl Source, tag: impl Tag) -> Result<Option<Message<'mpi>>> {
        self.find(from, tag, false, true)
    }

    /// Receives a message of any length.
    ///
    /// ```
    /// let mpi = ironrail::init()?;
    /// let me = mpi.self_comm();
    /// me.send(&[1.5f32, 2.5], 0, 0)?;
    /// assert_eq!(me.recv_vec::<f32>(0, 0)?.0, [1.5, 2.5]);
    /// # Ok::<(), ironrail::Error>(())
    /// ```
    pub fn recv_vec<T: Plain>(&self, from: impl Source, tag: impl Tag) -> Result<(Vec<T>, Status)> {
        self.mprobe(from, tag)?.recv_vec()
    }
}

impl<'mpi> Message<'mpi> {
    /// Its source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    /// # Safety
    /// See [`Flight`].
    unsafe fn start(&mut self, data: &mut (impl DataMut + ?Sized)) -> Result<Flight<'mpi>> {
        let runtime = self.runtime;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            Flight::receive_by(runtime, data, |buffer| runtime.imrecv(&mut self.handle, buffer))
        }
    }

    /// Receives it into the start of `data`.
    pub fn recv(mut self, data: &mut (impl DataMut + ?Sized)) -> Result<Status> {
        // SAFETY: `data` is borrowed until the wait returns.
        unsafe { self.start(data) }?.wait()
    }

    /// Receives it into a vector of its length, which must be a whole number of `T`s.
    pub fn recv_vec<T: Plain>(self) -> Result<(Vec<T>, Status)> {
        let count = self.status.count::<T>().ok_or_else(|| {
            let (len, source, name) =
                (self.status.bytes(), self.status.source(), std::any::type_name::<T>());
            Error::new(
                ErrorClass::Type,
                format_args!("the {len} bytes from rank {source} are not a whole number of {name}"),
            )
        })?;
        let mut values = vec![plain::zeroed(); count];
        self.recv(&mut values).map(|status| (values, status))
    }

    /// Starts to receive it. The request owns `data`, and gives it back on completion.
    pub fn irecv<D: Owned>(mut self, data: D) -> Result<Request<'mpi, D>> {
        // SAFETY: `begin` allows it.
        Request::begin(data, |data| unsafe { self.start(data) })
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        // Receiving none of it lets its sender go on.
        if self.handle != MessageHandle::NULL
            // SAFETY: the buffer is empty.
            && let Ok(mut request) = unsafe { self.runtime.imrecv(&mut self.handle, Buffer::EMPTY) }
        {
            let _ = self.runtime.free_request(&mut request, Box::new(()));
        }
    }
}
