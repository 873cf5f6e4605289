//! The ranks of a file: a communicator for its messages, and windows for its shared pointer and its lock.
//!
//! It uses the engine alone and not the [`Runtime`], which may move while a file's thread works.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};

use ironrail_datatype::{Datatype, Kernel, Op, Primitive};
use ironrail_io::{Result as IoResult, Ticket};
use ironrail_osc::Location;

use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::engine::shared::Shared;
use crate::environment::node_map::NodeMap;
use crate::{
    ANY_SOURCE, Address, Buffer, Call, CommId, Error, ErrorClass, Group, Info, Lock, Memory, Mode,
    Request, Result, Runtime, Update, Window, predefined_reduction,
};

static WORD: LazyLock<(Datatype, Update)> = LazyLock::new(|| {
    let word = Primitive::U64.into();
    let sum = Kernel::new(Op::Sum, &word).expect("it is defined on integers");
    (word, Update::Combine(sum))
});

pub(super) struct FileGroup {
    pub(super) shared: Arc<Shared>,
    pub(super) comm: CommId,
    pub(super) members: Group,
    rank: u32,
    nodes: Arc<NodeMap>,
    /// Its word is at rank 0. A file can be used without it, so an error waits until it is needed.
    counter: OnceLock<Result<Window>>,
    /// It is made when the file first becomes atomic.
    lock: OnceLock<Window>,
    /// The counter of a rank that is alone, which makes no window.
    own_counter: AtomicU64,
}

impl FileGroup {
    /// Collective, like the three methods after it.
    pub(super) fn new(runtime: &Runtime, parent: CommId) -> Result<Self> {
        let (members, None) = runtime.groups(parent)? else {
            return Err(Error::new(
                ErrorClass::Comm,
                "a file cannot be opened on an intercommunicator",
            ));
        };
        let comm = runtime.create_internal(parent, &members)?;
        Ok(Self {
            shared: runtime.shared.clone(),
            comm,
            members,
            rank: runtime.rank_and_size(comm)?.0,
            nodes: runtime.startup.nodes.clone(),
            counter: OnceLock::new(),
            lock: OnceLock::new(),
            own_counter: AtomicU64::new(0),
        })
    }

    fn is_alone(&self) -> bool {
        self.members.size() == 1
    }

    fn window(&self, runtime: &Runtime, parent: CommId) -> Result<Window> {
        let mut hints = Info::default();
        hints.set(c"mpi_accumulate_granularity", c"8");
        let memory = Memory::Allocated(if self.rank == 0 { size_of::<u64>() } else { 0 });
        // SAFETY: no memory is lent.
        unsafe { runtime.create_window(parent, memory, 1, &hints) }
    }

    pub(super) fn make_counter(&self, runtime: &Runtime, parent: CommId) {
        if !self.is_alone() {
            let open = |window| runtime.lock_all(window, false).map(|()| window);
            self.counter.get_or_init(|| self.window(runtime, parent).and_then(open));
        }
    }

    pub(super) fn make_lock(&self, runtime: &Runtime) -> Result<()> {
        if !self.is_alone() && self.lock.get().is_none() {
            let window = self.window(runtime, self.comm)?;
            self.lock.get_or_init(|| window);
        }
        Ok(())
    }

    pub(super) fn free(&self, runtime: &Runtime) -> Result<()> {
        let counter = match self.counter.get() {
            Some(&Ok(window)) => runtime.unlock_all(window).and(runtime.free_window(window)),
            _ => Ok(()),
        };
        let lock = self.lock.get().map_or(Ok(()), |&window| runtime.free_window(window));
        counter.and(lock).and(runtime.free_internal_comm(self.comm))
    }

    fn blocked_in(awaited: Awaited) -> BlockingCall {
        BlockingCall("a collective call on a file", awaited)
    }

    /// Always in the non-blocking form, which never runs the program's reduction functions.
    fn collective(&self, call: Call) -> IoResult<()> {
        if self.is_alone() {
            return Ok(());
        }
        // SAFETY: the callers borrow the buffers until this returns, after the run.
        let start =
            |engine: &mut Engine| unsafe { engine.start_call(self.comm, &mut call.split(), None) };
        let (run, _) = self.shared.with_lookups(start)?;
        let blocked_in = || Self::blocked_in(Awaited::Collective(self.comm));
        let outcome = self.shared.wait(blocked_in, |engine| engine.worker.collectives.take(&run));
        Ok(outcome.map_err(Error::from)?)
    }

    fn address(&self, rank: i32, tag: u32) -> Address {
        Address { comm: self.comm, rank, tag: tag as i32 }
    }

    /// # Safety
    /// The buffer is lent until the ticket has been waited for.
    unsafe fn start_send(&self, to: Address, buffer: Buffer, mode: Mode) -> IoResult<Ticket> {
        // SAFETY: the caller's promise is passed on.
        let start = |engine: &mut Engine| unsafe { engine.start_send(to, buffer, mode, false) };
        Ok(Ticket(self.shared.with_lookups(start)?.to_bits()))
    }
}

fn buffer(values: &mut [u64]) -> Buffer {
    Buffer::bytes(values.as_mut_ptr().cast(), size_of_val(values))
}

// SAFETY: a request of the engine's completes, with an error or not, only once nothing can touch its buffer.
unsafe impl ironrail_io::Group for FileGroup {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.members.size()
    }

    fn host_of(&self, rank: u32) -> u32 {
        self.nodes.of(self.members.member(rank))
    }

    fn allreduce(&self, values: &mut [u64], op: Op) -> IoResult<()> {
        let reduction = predefined_reduction(op, &WORD.0)?;
        self.collective(Call::Allreduce { input: None, output: buffer(values), reduction })
    }

    fn sum_before(&self, value: u64) -> IoResult<u64> {
        let (mut own, mut before) = ([value], [0]);
        let reduction = predefined_reduction(Op::Sum, &WORD.0)?;
        self.collective(Call::Exscan {
            input: Some(buffer(&mut own)),
            output: buffer(&mut before),
            reduction,
        })?;
        Ok(before[0])
    }

    fn broadcast(&self, bytes: &mut [u8], root: u32) -> IoResult<()> {
        self.collective(Call::Broadcast {
            buffer: Buffer::bytes(bytes.as_mut_ptr(), bytes.len()),
            root: root.into(),
        })
    }

    unsafe fn send(&self, to: u32, tag: u32, buffer: Buffer) -> IoResult<Ticket> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start_send(self.address(to as i32, tag), buffer, Mode::Standard) }
    }

    unsafe fn send_synchronous(&self, to: u32, tag: u32, buffer: Buffer) -> IoResult<Ticket> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start_send(self.address(to as i32, tag), buffer, Mode::Synchronous) }
    }

    unsafe fn receive(&self, from: Option<u32>, tag: u32, buffer: Buffer) -> IoResult<Ticket> {
        let from = self.address(from.map_or(ANY_SOURCE, |rank| rank as i32), tag);
        // SAFETY: the caller's promise is passed on.
        Ok(Ticket(
            self.shared.with(|engine| unsafe { engine.start_receive(from, buffer) })?.to_bits(),
        ))
    }

    fn wait(&self, ticket: Ticket) -> IoResult<usize> {
        let request = Request::from_bits(ticket.0);
        let check = |engine: &mut Engine| {
            let status = engine.take(request)?;
            Some(status.and_then(|status| engine.worker.check(status).map(|()| status.len)))
        };
        Ok(self.shared.wait(|| Self::blocked_in(Awaited::Request(request)), check)?)
    }

    fn fetch_add(&self, addend: u64) -> IoResult<u64> {
        let Some(window) = self.counter.get().cloned().transpose()? else {
            return Ok(self.own_counter.fetch_add(addend, Relaxed));
        };
        let ((word, sum), mut old, driver) = (&*WORD, [0], &*self.shared);
        let fetched = buffer(&mut old);
        let operand = Buffer::bytes((&raw const addend).cast(), size_of::<u64>());
        // SAFETY: both words are locals, and the flush completes the operation.
        unsafe {
            let places = ((&raw const addend).cast(), fetched.run());
            let is_done = driver.if_biased(|engine| {
                let (osc, endpoints) = engine.worker.osc();
                osc.try_accumulate(endpoints, (window, 0, 0), (*sum, size_of::<u64>()), places)
            });
            if is_done != Some(true) {
                let started = window.accumulate(
                    driver,
                    *sum,
                    operand,
                    Some(fetched),
                    Location::new(0, 0, 1, word),
                );
                started.and(window.flush(driver, Some(0))).map_err(Error::from)?;
            }
        }
        Ok(old[0])
    }

    fn lock(&self, is_exclusive: bool) -> IoResult<()> {
        let kind = if is_exclusive { Lock::Exclusive } else { Lock::Shared };
        let locked =
            self.lock.get().map_or(Ok(()), |window| window.lock(&*self.shared, 0, kind, true));
        Ok(locked.map_err(Error::from)?)
    }

    fn unlock(&self) -> IoResult<()> {
        Ok(self
            .lock
            .get()
            .map_or(Ok(()), |window| window.unlock(&*self.shared, 0))
            .map_err(Error::from)?)
    }
}
