//! Asynchronous events: what a device reports outside its completion queues.

use std::os::fd::BorrowedFd;
use std::{fmt, io};

use ironrail_sys::*;

use crate::device::text;
use crate::{Context, Error, Result};

/// Something that happened to a device or to one of its objects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// What it concerns.
    pub scope: EventScope,
    /// Whether that has stopped working. A port may come back; nothing else does.
    pub is_failure: bool,
    description: String,
}

/// What an [`Event`] concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventScope {
    /// The queue pair with this number.
    QueuePair(u32),
    /// The port with this number.
    Port(u8),
    /// The device, or a queue that many connections may share.
    Device,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl Context {
    /// A descriptor that is readable while [`Context::next_event`] has something to give.
    pub fn event_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the context.
        unsafe { BorrowedFd::borrow_raw((*self.raw()).async_fd) }
    }

    /// Takes the oldest event, without waiting. Costs a system call.
    pub fn next_event(&self) -> Result<Option<Event>> {
        let library = self.library();
        let mut raw = ibv_async_event::default();
        // SAFETY: the context is open and `raw` is valid for writing.
        if unsafe { (library.ibv_get_async_event)(self.raw(), &mut raw) } != 0 {
            let cause = io::Error::last_os_error();
            return match cause.kind() {
                io::ErrorKind::WouldBlock => Ok(None),
                _ => Err(Error::call("ibv_get_async_event", self.name(), cause)),
            };
        }
        let scope = match raw.event_type {
            IBV_EVENT_QP_FATAL..=IBV_EVENT_PATH_MIG_ERR | IBV_EVENT_QP_LAST_WQE_REACHED => {
                // SAFETY: these events carry a queue pair, whose destruction waits for the
                // acknowledgement below.
                EventScope::QueuePair(unsafe { (*raw.element.qp).qp_num })
            }
            IBV_EVENT_PORT_ACTIVE..=IBV_EVENT_SM_CHANGE
            | IBV_EVENT_CLIENT_REREGISTER
            | IBV_EVENT_GID_CHANGE => {
                // SAFETY: these events carry a port number.
                EventScope::Port(unsafe { raw.element.port_num } as u8)
            }
            _ => EventScope::Device,
        };
        let is_failure = matches!(
            raw.event_type,
            IBV_EVENT_CQ_ERR
                | IBV_EVENT_QP_FATAL
                | IBV_EVENT_QP_REQ_ERR
                | IBV_EVENT_QP_ACCESS_ERR
                | IBV_EVENT_DEVICE_FATAL
                | IBV_EVENT_PORT_ERR
                | IBV_EVENT_SRQ_ERR
                | IBV_EVENT_WQ_FATAL
        );
        // SAFETY: the event is acknowledged once, and any event type has a static name.
        let description = unsafe {
            (library.ibv_ack_async_event)(&mut raw);
            text((library.ibv_event_type_str)(raw.event_type))
        };
        Ok(Some(Event { scope, is_failure, description }))
    }
}
