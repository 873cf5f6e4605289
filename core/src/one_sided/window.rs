//! Windows: their making and freeing, and what a program can ask about them.

use std::ffi::CStr;
use std::sync::LazyLock;

use ironrail_coll::{Blocks, Call, Reduction, ShortCall, Side};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_osc::{Collectives, Member, Memory, Segment, Shape, Window};

use super::entry::WindowEntry;
use crate::{
    Buffer, Collective, CommId, Error, ErrorClass, ErrorHandler, Group, Info, Object, ObjectKind,
    PROC_NULL, Result, Runtime, SessionId, WindowAttributes,
};

/// The collective acts on a window, each with a bit of its own.
#[derive(Clone, Copy)]
pub(crate) enum WindowCollective {
    Fence = 1,
    Free = 2,
}

const GRANULARITY: &CStr = c"mpi_accumulate_granularity";
const NONCONTIGUOUS: &CStr = c"alloc_shared_noncontig";

/// Each hint's key and default. They cost nothing here when false, so most are only remembered.
const HINTS: [(&CStr, &CStr); 7] = [
    (c"no_locks", c"false"),
    (c"accumulate_ordering", c"rar,raw,war,waw"),
    (c"accumulate_ops", c"same_op_no_op"),
    (GRANULARITY, c"0"),
    (c"same_size", c"false"),
    (c"same_disp_unit", c"false"),
    (NONCONTIGUOUS, c"false"),
];

/// Takes over the hints that the standard defines and whose values it allows.
fn adopt(hints: &mut Info, given: &Info) {
    for (key, value) in HINTS.iter().filter_map(|&(key, _)| Some((key, given.get(key)?))) {
        let text = value.to_string_lossy();
        let is_allowed = match key.to_bytes() {
            b"accumulate_ordering" => {
                text == "none"
                    || text
                        .split(',')
                        .all(|order| ["rar", "raw", "war", "waw"].contains(&order.trim()))
            }
            b"accumulate_ops" => text == "same_op" || text == "same_op_no_op",
            b"mpi_accumulate_granularity" => text.parse::<u64>().is_ok(),
            _ => text == "true" || text == "false",
        };
        if is_allowed {
            hints.set(key, value);
        }
    }
}

pub(crate) fn relayed(error: Error) -> ironrail_osc::Error {
    match error.is_lost_link() {
        true => ironrail_bml::Error::Other(error.to_string()).into(),
        false if error.class() == ErrorClass::Revoked => ironrail_osc::Error::Revoked,
        false => ironrail_osc::Error::Transfer(error.to_string()),
    }
}

/// The communicator on which a window is being made.
struct Parent<'a>(&'a Runtime, CommId);

impl Collectives for Parent<'_> {
    fn allgather(&mut self, mine: &[u8], all: &mut [u8]) -> Result<(), ironrail_osc::Error> {
        let input = Some(Buffer::bytes(mine.as_ptr(), mine.len()));
        let output = Blocks::Even(Buffer::bytes(all.as_mut_ptr(), all.len()));
        // SAFETY: the buffers are borrowed until the call returns.
        unsafe { self.0.collective(self.1, Call::Allgather { input, output }) }.map_err(relayed)
    }

    fn allreduce_or(&mut self, bytes: &mut [u8]) -> Result<(), ironrail_osc::Error> {
        self.0.allreduce_or(self.1, bytes).map_err(relayed)
    }
}

impl Object {
    /// A window.
    pub fn window(window: Window) -> Self {
        Self { kind: ObjectKind::Window, id: window.to_bits() as usize }
    }
}

impl Runtime {
    pub(crate) fn with_window<T>(
        &self,
        window: Window,
        step: impl FnOnce(&mut WindowEntry) -> T,
    ) -> Result<T> {
        self.shared
            .with(|engine| engine.objects.windows.get_mut(&window).map(step))
            .ok_or_else(|| ironrail_osc::Error::Stale.into())
    }

    /// Sets every bit of `bytes` that is set on any rank.
    fn allreduce_or(&self, comm: CommId, bytes: &mut [u8]) -> Result<()> {
        static EITHER: LazyLock<Kernel> = LazyLock::new(|| {
            Kernel::new(Op::BitOr, &Primitive::Byte.into()).expect("it is defined on bytes")
        });
        let (base, len) = (bytes.as_mut_ptr(), bytes.len());
        let short = ShortCall {
            operation: Collective::Allreduce,
            root: 0,
            input: Side::Absent,
            output: Side::Blocks(base, len),
            kernel: Some(*EITHER),
        };
        // SAFETY: the buffer is borrowed until the call returns.
        unsafe {
            self.try_short_collective(comm, short).unwrap_or_else(|| {
                let (output, reduction) = (Buffer::bytes(base, len), Reduction::Builtin(*EITHER));
                self.collective(comm, Call::Allreduce { input: None, output, reduction })
            })
        }
    }

    /// A barrier that also finds out whether all ranks are doing the same. Otherwise one could
    /// free its memory while another opens an epoch.
    pub(crate) fn agree_to(
        &self,
        comm: CommId,
        act: WindowCollective,
    ) -> Result<(), ironrail_osc::Error> {
        let mut all = act as u8;
        self.allreduce_or(comm, std::slice::from_mut(&mut all)).map_err(relayed)?;
        match all == act as u8 {
            true => Ok(()),
            false => Err(ironrail_osc::Error::Epoch(
                "some ranks are freeing the window while others are in a fence",
            )),
        }
    }

    /// Makes a window whose displacements count in `unit` bytes.
    ///
    /// # Safety
    /// [Lent](Memory::Lent) memory stays alive until the window is freed.
    pub unsafe fn create_window(
        &self,
        parent: CommId,
        memory: Memory,
        unit: usize,
        given: &Info,
    ) -> Result<Window> {
        let (group, None) = self.groups(parent)? else {
            return Err(Error::new(
                ErrorClass::Comm,
                "a window cannot be made on an intercommunicator",
            ));
        };
        let mut hints = Info::default();
        HINTS.iter().for_each(|(key, value)| hints.set(key, value));
        adopt(&mut hints, given);
        let memory = match memory {
            Memory::Shared(len) if hints.get(NONCONTIGUOUS) == Some(c"true") => {
                Memory::SharedApart(len)
            }
            memory => memory,
        };
        let comm = self.create_internal(parent, &group)?;
        self.reclaim_windows();
        let nodes = &self.startup.nodes;
        let members = group.members().map(|rank| Member::new(rank, nodes.of(rank))).collect();
        let rank = self.rank_and_size(comm)?.0;
        let granularity = hints.get(GRANULARITY).and_then(|it| it.to_str().ok()?.parse().ok());
        let shape = Shape::new(rank, members, memory, unit)
            .accumulating_by_word(matches!(granularity, Some(1..=8u64)));
        // The parent has probably set up its shared memory already.
        // SAFETY: the caller's promise is passed on.
        let window =
            unsafe { Window::create_with(&*self.shared, shape, &mut Parent(self, parent)) }
                .inspect_err(|_| _ = self.free_comm(comm))?;
        let Segment { address, len: size, .. } = window.segment(&*self.shared, rank)?;
        let facts = Box::new(WindowAttributes {
            base: address.unwrap_or(0),
            size,
            unit: unit.try_into().unwrap_or(i32::MAX),
            memory,
        });
        let entry = WindowEntry {
            comm,
            facts,
            name: Vec::new(),
            hints,
            handler: ErrorHandler::Fatal,
            completions: None,
        };
        self.shared.with(|engine| engine.objects.windows.insert(window, entry));
        Ok(window)
    }

    /// Frees a window, once every rank has called this. After an error it is still there, unless the error is
    /// the failure of a rank. The survivors may then access its memory until they have all called this.
    pub fn free_window(&self, window: Window) -> Result<()> {
        let comm = self.with_window(window, |entry| entry.comm)?;
        window.check_closed(&*self.shared)?;
        self.delete_attributes(Object::window(window))?;
        let mut have_met = false;
        let barrier = || self.agree_to(comm, WindowCollective::Free).inspect(|()| have_met = true);
        let freed = window.free(&*self.shared, barrier).map_err(Error::from);
        match &freed {
            _ if have_met => {}
            Err(error) if error.is_lost_link() => self.abandon_window(window, comm),
            _ => return freed,
        }
        self.shared.with(|engine| engine.objects.windows.remove(&window));
        freed.and(self.free_internal_comm(comm))
    }

    /// Whether a window has yet to be freed.
    pub fn has_window(&self, window: Window) -> bool {
        self.with_window(window, |_| ()).is_ok()
    }

    /// Where a window's facts lie, until it is freed.
    pub fn window_attributes(&self, window: Window) -> Result<*const WindowAttributes> {
        self.with_window(window, |entry| &raw const *entry.facts)
    }

    /// A rank's part of a window or, for [`PROC_NULL`], the first part that is not empty. Its length
    /// is 0 if this process cannot load and store there.
    pub fn window_segment(&self, window: Window, rank: i32) -> Result<(usize, usize, usize)> {
        let (comm, memory) = self.with_window(window, |entry| (entry.comm, entry.facts.memory))?;
        if memory == Memory::Dynamic {
            return Err(Error::new(
                ErrorClass::RmaFlavor,
                "a dynamic window has no segments to ask about",
            ));
        }
        let part = |rank| window.segment(&*self.shared, rank);
        let Segment { address, len, unit, .. } = if rank == PROC_NULL {
            let mut parts = (0..self.rank_and_size(comm)?.1).map(part);
            parts
                .find(|part| !matches!(part, Ok(Segment { len: 0, .. })))
                .unwrap_or_else(|| part(0))
        } else {
            part(rank as u32)
        }?;
        // Only where the parts lie end to end does an empty one have a place.
        let address = address.filter(|_| len > 0 || matches!(memory, Memory::Shared(_)));
        Ok(address.map_or((0, 0, unit), |address| (address, len, unit)))
    }

    /// Adds memory to a dynamic window.
    ///
    /// # Safety
    /// The memory stays alive until it is detached or the window is freed.
    pub unsafe fn attach(&self, window: Window, address: usize, len: usize) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { window.attach(&*self.shared, address, len) }?)
    }

    /// Takes memory out of a dynamic window.
    pub fn detach(&self, window: Window, address: usize) -> Result<()> {
        Ok(window.detach(&*self.shared, address)?)
    }

    /// The ranks of a window.
    pub fn window_group(&self, window: Window) -> Result<Group> {
        Ok(self.groups(self.with_window(window, |entry| entry.comm)?)?.0)
    }

    /// The session that a window stems from.
    pub fn window_session(&self, window: Window) -> Result<Option<SessionId>> {
        self.session_of(self.with_window(window, |entry| entry.comm)?)
    }

    /// A window's name.
    pub fn window_name(&self, window: Window) -> Result<Vec<u8>> {
        self.with_window(window, |entry| entry.name.clone())
    }

    /// Replaces a window's name.
    pub fn set_window_name(&self, window: Window, name: &[u8]) -> Result<()> {
        self.with_window(window, |entry| entry.name = name.into())
    }

    /// A window's hints.
    pub fn window_hints(&self, window: Window) -> Result<Info> {
        self.with_window(window, |entry| entry.hints.clone())
    }

    /// Changes the hints that are given, unless they are about how it was made.
    pub fn set_window_hints(&self, window: Window, mut given: Info) -> Result<()> {
        given.delete(NONCONTIGUOUS);
        self.with_window(window, |entry| adopt(&mut entry.hints, &given))
    }

    /// A window's error handler.
    pub fn window_handler(&self, window: Window) -> Result<ErrorHandler> {
        self.with_window(window, |entry| entry.handler.clone())
    }

    /// Replaces a window's error handler.
    pub fn set_window_handler(&self, window: Window, handler: ErrorHandler) -> Result<()> {
        self.with_window(window, |entry| entry.handler = handler)
    }
}
