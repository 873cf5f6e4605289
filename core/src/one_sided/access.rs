//! Put, get and the accumulates.

use ironrail_datatype::{Datatype, Kernel, Op};
use ironrail_osc::{Location, Operation, Update, Window};

use crate::communicators::context::ContextId;
use crate::objects::Objects;
use crate::requests::handle::RequestKind;
use crate::{Buffer, Error, ErrorClass, PROC_NULL, Request, Result, Runtime, kernel};

/// What a one-sided operation does, with this rank's buffers.
#[derive(Clone, Debug)]
pub enum Access {
    /// Copies the buffer to the target.
    Put(Buffer),
    /// Copies the target to the buffer.
    Get(Buffer),
    /// Updates the target with the first buffer, which is free once the operation has started, and
    /// stores its old values in the second.
    Update(Update, Buffer, Option<Buffer>),
}

/// Some of a rank's memory in a window.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// The window.
    pub window: Window,
    /// A rank in it, or [`PROC_NULL`].
    pub rank: i32,
    /// In that rank's units; in a dynamic window, an address.
    pub displacement: i64,
    /// The number of elements.
    pub count: usize,
    /// Their type.
    pub datatype: &'a Datatype,
}

/// An accumulate's operation on `count` of the target's type. This rank's buffers must be of the same
/// elements.
pub fn accumulation<'a>(
    op: Op,
    (count, target): (usize, &Datatype),
    others: impl IntoIterator<Item = &'a Datatype>,
) -> Result<Update> {
    // With no elements nothing will be done, and programs pass whatever types are at hand.
    let is_empty = count == 0 || target.size() == 0;
    let bytes = is_empty.then(|| ironrail_datatype::Primitive::Byte.into());
    let found = bytes.map_or_else(|| kernel(op, target), |bytes| kernel(Op::Replace, &bytes))?;
    let is_alike = |other: &Datatype| {
        other.size() == 0
            || is_empty
            || Kernel::new(op, other).is_some_and(|other| other.to_bits() == found.to_bits())
    };
    match others.into_iter().all(is_alike) {
        true => Ok(Update::Combine(found)),
        false => Err(Error::new(
            ErrorClass::Type,
            "the datatypes of an accumulate must be made of one and the same basic type",
        )),
    }
}

impl Runtime {
    /// Does a put of one run if that takes only a copy. Otherwise it does nothing and returns false.
    ///
    /// # Safety
    /// The bytes are readable.
    #[inline(always)]
    pub unsafe fn try_put(
        &self,
        window: Window,
        bytes: (*const u8, usize),
        rank: i32,
        displacement: i64,
    ) -> bool {
        // SAFETY: the caller's promise is passed on.
        self.shared.if_biased(|engine| unsafe {
            engine.worker.osc().0.try_put(window, bytes, rank as u32, displacement)
        }) == Some(true)
    }

    /// The same for a get.
    ///
    /// # Safety
    /// The bytes are writable.
    #[inline(always)]
    pub unsafe fn try_get(
        &self,
        window: Window,
        bytes: (*mut u8, usize),
        rank: i32,
        displacement: i64,
    ) -> bool {
        // SAFETY: the caller's promise is passed on.
        self.shared.if_biased(|engine| unsafe {
            engine.worker.osc().0.try_get(window, bytes, rank as u32, displacement)
        }) == Some(true)
    }

    /// The same for an accumulate on so many bytes, with its operands and any place for the old values.
    ///
    /// # Safety
    /// As for [`Osc::try_accumulate`](ironrail_osc::Osc::try_accumulate).
    #[inline(always)]
    pub unsafe fn try_accumulate(
        &self,
        (window, rank, displacement): (Window, i32, i64),
        update: (Update, usize),
        buffers: (*const u8, Option<*mut u8>),
    ) -> bool {
        self.shared.if_biased(
            #[inline(always)]
            |engine| {
                let (osc, endpoints) = engine.worker.osc();
                // SAFETY: the caller's promise is passed on.
                unsafe {
                    osc.try_accumulate(
                        endpoints,
                        (window, rank as u32, displacement),
                        update,
                        buffers,
                    )
                }
            },
        ) == Some(true)
    }

    /// Starts an operation. Returns it unless its buffers are free already.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers). A flush or the end of the epoch completes the operation.
    pub unsafe fn access(&self, access: Access, target: Target<'_>) -> Result<Option<Operation>> {
        let Target { window, rank, displacement, count, datatype } = target;
        if rank == PROC_NULL {
            return self.with_window(window, |_| None);
        }
        let (driver, at) =
            (&*self.shared, Location::new(rank as u32, displacement, count, datatype));
        // SAFETY: the caller's promise is passed on.
        let operation = unsafe {
            match access {
                Access::Put(buffer) => window.put(driver, buffer, at),
                Access::Get(buffer) => window.get(driver, buffer, at),
                Access::Update(update, operands, fetched) => {
                    window.accumulate(driver, update, operands, fetched, at)
                }
            }
        }?;
        Ok(operation)
    }

    /// A request that completes when an operation's buffers are free. It must be completed or freed.
    pub fn request_for(&self, window: Window, operation: Option<Operation>) -> Request {
        let Some(operation) = operation else { return Request::SENT };
        self.shared.with(|engine| {
            let Objects { windows, comms, accesses, .. } = &mut engine.objects;
            let comm = windows.get(&window).and_then(|entry| comms.find(entry.comm));
            let context = comm.map_or(ContextId::SELF, |comm| comm.context);
            Request::new(RequestKind::OneSided, accesses.insert((operation, context.user())))
        })
    }

    /// Like [`access`](Self::access), for the calls that give the program the request, which need a passive-target epoch.
    ///
    /// # Safety
    /// As for [`access`](Self::access).
    pub unsafe fn access_with_request(
        &self,
        access: Access,
        target: Target<'_>,
    ) -> Result<Request> {
        if target.rank != PROC_NULL && !target.window.is_passive(&*self.shared)? {
            return Err(Error::new(
                ErrorClass::RmaSync,
                "an operation with a request needs a lock, or lock_all",
            ));
        }
        // SAFETY: the caller's promise is passed on.
        Ok(self.request_for(target.window, unsafe { self.access(access, target) }?))
    }

    /// Replaces one element with `new` if it equals `expected`, and stores its old value.
    ///
    /// # Safety
    /// The buffers are alive during the call, and `old` as for [`access`](Self::access).
    pub unsafe fn compare_and_swap(
        &self,
        [new, expected, old]: [Buffer; 3],
        target: Target<'_>,
    ) -> Result<Option<Operation>> {
        let is_whole = |op| {
            Kernel::new(op, target.datatype)
                .is_some_and(|kernel| kernel.element_size() == target.datatype.size())
        };
        if !is_whole(Op::BitAnd) && !is_whole(Op::LogicalAnd) {
            return Err(Error::new(
                ErrorClass::Type,
                "compare-and-swap needs an integer, logical or byte type",
            ));
        }
        // SAFETY: the caller vouches for the buffers. An update reads its operands within the call.
        unsafe {
            let both = [new.to_vec(), expected.to_vec()].concat();
            self.access(
                Access::Update(
                    Update::CompareSwap,
                    Buffer::bytes(both.as_ptr(), both.len()),
                    Some(old),
                ),
                target,
            )
        }
    }
}
