//! What this rank has handed to a rail or a target, and is not over.

use ironrail_bml::{Endpoints, UserId};
use ironrail_btl::{Access, Atomic, Busy, Flags, Local, Rail, Registration, Remote, Stage};
use ironrail_datatype::Buffer;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;
use std::time::Duration;

use crate::control::Word;
use crate::state::Windows;
use crate::wire::{self, Reply, WordRequest};
use crate::{Driver, Error, Operation, Osc, Result, Window};

/// How long a rank that has lost a peer waits for a lock on its own memory.
const PATIENCE: Duration = Duration::from_secs(5);
/// Pieces in flight. It bounds what a target holds for one origin, and the cost of a flush.
const MOST: usize = 128;
/// The registered memory through which short runs reach an adapter.
pub(crate) const SLOT: usize = 4096;
const SLOTS: usize = 64;

pub(crate) struct Piece {
    pub(crate) window: Window,
    pub(crate) rank: u32,
    /// `None` for an update of a control word.
    pub(crate) operation: Option<Operation>,
    /// Where the bytes that come back belong.
    pub(crate) landing: Option<Buffer>,
    pub(crate) holds: Holds,
    /// The target, as a rank of the job.
    pub(crate) peer: Rank,
    /// Whether the target's reply ends it. If not, a rail or a module moves it, and may be using its memory.
    pub(crate) is_served: bool,
}

pub(crate) enum Holds {
    Nothing,
    /// The origin's own buffer.
    Registration(Rail, Registration),
    /// A slot of the staging memory of a module.
    Slot(usize, usize),
    /// The origin's own buffer, in an outside component.
    Module,
    /// The word's old value, once it has come or the peer has failed, until the caller takes it.
    OldValue(Option<Result<u64>>),
}

struct Staging {
    memory: Box<[[u8; SLOT]]>,
    /// A rail of the module.
    rail: Rail,
    /// `None` if it could not be registered.
    registration: Option<Registration>,
    free: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct InFlight {
    pieces: Slab<Piece>,
    /// By module, from its first use.
    staging: Vec<Option<Staging>>,
    operations: u64,
    /// The puts and gets that are over, and still hold their memory.
    ended: Vec<usize>,
    /// How many pieces outside components have.
    with_modules: usize,
    /// The operations that a failure has ended. There are at most [`MOST`] for each failed peer.
    pub(crate) failed: FxHashMap<u64, Rank>,
}

impl InFlight {
    pub(crate) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub(crate) fn next_operation(&mut self) -> Operation {
        self.operations += 1;
        self.last_operation()
    }

    pub(crate) fn last_operation(&self) -> Operation {
        Operation(self.operations)
    }

    pub(crate) fn has(&self, mut wanted: impl FnMut(&Piece) -> bool) -> bool {
        !self.pieces.is_empty() && self.pieces.iter().any(|(_, piece)| wanted(piece))
    }

    /// Whether the operations up to `last` are over. A flush of all ranks waits for unlocks too.
    pub(crate) fn has_none(
        &self,
        window: Window,
        rank: Option<u32>,
        last: Operation,
        is_local: bool,
    ) -> bool {
        !self.has(|piece| {
            let is_due = match piece.operation {
                Some(operation) => operation.0 <= last.0,
                None => rank.is_none() && matches!(piece.holds, Holds::Nothing),
            };
            is_due
                && piece.window == window
                && rank.is_none_or(|rank| rank == piece.rank)
                && (!is_local || piece.borrows())
        })
    }

    /// Hands a piece over, if there is room here and `start` succeeds with its token.
    pub(crate) fn start(
        &mut self,
        endpoints: &mut Endpoints,
        piece: Piece,
        start: impl FnOnce(&mut Endpoints, u32) -> std::result::Result<(), Busy>,
    ) -> std::result::Result<u32, Busy> {
        // A caller may need a second word before it takes the first, so words pass the limit.
        if self.pieces.len() >= MOST && !matches!(piece.holds, Holds::OldValue(_)) {
            return Err(Busy);
        }
        start(endpoints, self.pieces.vacant_key() as u32)?;
        endpoints.request_progress();
        self.with_modules += usize::from(matches!(piece.holds, Holds::Module));
        Ok(self.pieces.insert(piece) as u32)
    }

    /// The next free slot of a rail's staging memory, with its number, or `None` if it has no such
    /// memory. The slot stays free until [`take_slot`](Self::take_slot).
    pub(crate) fn next_slot(
        &mut self,
        endpoints: &mut Endpoints,
        rail: Rail,
    ) -> std::result::Result<Option<(usize, Local)>, Busy> {
        if self.staging.len() <= rail.module() {
            self.staging.resize_with(rail.module() + 1, || None);
        }
        let staging = self.staging[rail.module()].get_or_insert_with(|| {
            let mut memory = vec![[0; SLOT]; SLOTS].into_boxed_slice();
            let (module, base) = (endpoints.module(rail), memory.as_mut_ptr().cast());
            // SAFETY: the memory does not move, and `Osc` is dropped after the transports.
            let registration =
                unsafe { module.register(base, SLOT * SLOTS, Access::LOCAL_WRITE) }.ok();
            Staging { memory, rail, registration, free: (0..SLOTS).collect() }
        });
        let Some(registration) = staging.registration else {
            return Ok(None);
        };
        let slot = *staging.free.last().ok_or(Busy)?;
        Ok(Some((slot, Local { base: staging.memory[slot].as_mut_ptr(), len: SLOT, registration })))
    }

    /// Gives the staging memory back, unless a piece may be using it.
    pub(crate) fn free_staging(&mut self, endpoints: &mut Endpoints) {
        if self.is_empty() {
            for Staging { rail, registration, memory: _kept, .. } in
                self.staging.drain(..).flatten()
            {
                registration.into_iter().for_each(|it| endpoints.module(rail).deregister(it));
            }
        }
    }

    pub(crate) fn take_slot(&mut self, rail: Rail) {
        self.staging[rail.module()].as_mut().and_then(|staging| staging.free.pop());
    }

    /// A rail has finished a piece.
    pub(crate) fn completed(&mut self, key: u32, stage: Stage) {
        match stage {
            Stage::Fetched(old) => self.fetched(key as usize, old),
            Stage::Remote => self.ended.push(key as usize),
            _ => {}
        }
    }

    pub(crate) fn is_with_modules(&self) -> bool {
        self.with_modules > 0
    }

    /// Polls the outside components, and ends the pieces that are over. Returns whether there were any.
    pub(crate) fn progress(&mut self, windows: &mut Windows, endpoints: &mut Endpoints) -> bool {
        if self.is_with_modules() {
            for module in windows.iter().filter_map(|state| state.module.as_mut()) {
                module.progress(endpoints, &mut |key| self.ended.push(key as usize));
            }
        }
        let happened = !self.ended.is_empty();
        while let Some(key) = self.ended.pop() {
            let Piece { holds, landing, .. } = self.pieces.remove(key);
            if let (Holds::Slot(module, slot), Some(landing)) = (&holds, landing) {
                let staging = self.staging[*module].as_ref().expect("the slot came from it");
                // SAFETY: the origin's buffer is lent until its pieces are over.
                unsafe { landing.write(0, &staging.memory[*slot][..landing.len()]) };
            }
            self.let_go(endpoints, holds);
        }
        happened
    }

    fn let_go(&mut self, endpoints: &mut Endpoints, holds: Holds) {
        match holds {
            Holds::Registration(rail, registration) => {
                endpoints.module(rail).deregister(registration)
            }
            Holds::Slot(module, slot) => {
                self.staging[module].iter_mut().for_each(|staging| staging.free.push(slot))
            }
            Holds::Module => self.with_modules -= 1,
            Holds::Nothing | Holds::OldValue(_) => {}
        }
    }

    /// Ends the pieces for a failed peer, and returns the windows of those that nobody is waiting for.
    pub(crate) fn drop_peer(&mut self, endpoints: &mut Endpoints, peer: Rank) -> Vec<Window> {
        let theirs = self
            .pieces
            .iter()
            .filter(|(key, piece)| piece.peer == peer && !self.ended.contains(key));
        let mut windows = Vec::new();
        for key in theirs.map(|(key, _)| key).collect::<Vec<_>>() {
            if let Piece { holds: Holds::OldValue(value), is_served, .. } = &mut self.pieces[key] {
                value.get_or_insert_with(|| Err(Error::lost(endpoints, peer)));
                *is_served = false;
                continue;
            }
            let Piece { window, operation, holds, .. } = self.pieces.remove(key);
            self.failed.extend(operation.map(|operation| (operation.0, peer)));
            self.let_go(endpoints, holds);
            windows.push(window);
        }
        windows
    }

    fn fetched(&mut self, key: usize, old: u64) {
        match &mut self.pieces[key].holds {
            Holds::OldValue(value) => *value = Some(Ok(old)),
            _ => drop(self.pieces.remove(key)),
        }
    }

    /// A target has served a piece. Returns whose it was, unless that rank was asked for no such piece.
    pub(crate) fn answered(
        &mut self,
        from: Rank,
        reply: Reply,
        data: &[u8],
    ) -> Option<(Window, u32)> {
        let Piece { window, rank, landing, .. } = self
            .pieces
            .get(reply.token as usize)
            .filter(|piece| piece.is_served && piece.peer == from)?;
        let whose = (*window, *rank);
        if let Some(landing) = landing {
            // SAFETY: the origin's buffer is lent until its pieces are over.
            unsafe { landing.write(0, data) };
        }
        self.fetched(reply.token as usize, reply.old);
        Some(whose)
    }
}

impl Piece {
    /// Whether it uses the origin's buffer.
    pub(crate) fn borrows(&self) -> bool {
        self.landing.is_some() || matches!(self.holds, Holds::Registration(..) | Holds::Module)
    }
}

/// An update of a control word that has been started.
#[must_use]
pub(crate) enum Updating {
    Done(u64),
    Piece(u32),
}

impl Updating {
    fn poll(&self, osc: &mut Osc) -> Option<Result<u64>> {
        match *self {
            Self::Done(old) => Some(Ok(old)),
            Self::Piece(key) => match &mut osc.in_flight.pieces[key as usize].holds {
                Holds::OldValue(old) => {
                    old.take().inspect(|_| drop(osc.in_flight.pieces.remove(key as usize)))
                }
                _ => None,
            },
        }
    }

    pub(crate) fn old_value(self, driver: &impl Driver) -> Result<u64> {
        match self {
            Self::Done(old) => Ok(old),
            Self::Piece(_) => driver.wait(|osc, _| self.poll(osc)),
        }
    }
}

impl Osc {
    /// Starts to update a target's word in the window's atomic domain, unless the rail is busy.
    fn try_update(
        &mut self,
        endpoints: &mut Endpoints,
        (window, rank): (Window, u32),
        word: Word,
        operation: Atomic,
        holds: Holds,
    ) -> Result<Option<Updating>> {
        let state = self.windows.get(window)?;
        let (uses_adapters, target) = (state.uses_adapters, state.target(rank)?);
        if let Some(block) = target.control.filter(|_| !uses_adapters) {
            let old = block.update(word, operation);
            if matches!(operation, Atomic::FetchAdd(1..)) {
                state.wake_sleepers(block, endpoints);
            }
            return Ok(Some(Updating::Done(old)));
        }
        let (peer, theirs) = (target.rank, target.address);
        let Some(path) = state.path(endpoints, rank)? else { return Ok(None) };
        let port = path.port.filter(|port| {
            port.flags.contains(Flags::ATOMICS) && path.port_is_device == uses_adapters
        });
        let port = port.zip(theirs.control.key());
        let piece = Piece {
            window,
            rank,
            operation: None,
            landing: None,
            holds,
            peer,
            is_served: port.is_none(),
        };
        let started = self.in_flight.start(endpoints, piece, |endpoints, key| match port {
            Some((port, remote_key)) => {
                let remote = Remote { address: theirs.control.start + word.0, key: remote_key };
                let operation = ironrail_btl::Operation::Atomic(remote, operation);
                // SAFETY: the word lies in the target's block, which is registered for this.
                unsafe { endpoints.start(port, operation, UserId::OSC.token(key)) }
            }
            None => {
                let request = WordRequest::new(theirs.window, word.0, key, operation);
                endpoints.am_request(
                    path.frames,
                    wire::WORD_REQUEST,
                    bytemuck::bytes_of(&request),
                    0,
                    |_| (),
                )
            }
        });
        Ok(started.ok().map(Updating::Piece))
    }
}

impl Window {
    pub(crate) fn begin_update(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
    ) -> Result<Updating> {
        driver.wait(|osc, endpoints| {
            osc.try_update(endpoints, (self, rank), word, operation, Holds::OldValue(None))
                .transpose()
        })
    }

    /// Updates a word, and does not wait for that to be done.
    pub(crate) fn update_unwatched(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
    ) -> Result<()> {
        driver
            .wait(|osc, endpoints| {
                osc.try_update(endpoints, (self, rank), word, operation, Holds::Nothing).transpose()
            })
            .map(drop)
    }

    /// Repeats an update until the word's old value is as wanted. A word of this rank's own may be held by a
    /// rank that has failed, and can never give it back. So after a failure that is tried only for [`PATIENCE`].
    pub(crate) fn update_until(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let (mut updating, mut since) = (None, None);
        driver.wait(|osc, endpoints| {
            if updating.is_none() {
                match osc.try_update(
                    endpoints,
                    (self, rank),
                    word,
                    operation,
                    Holds::OldValue(None),
                ) {
                    Ok(started) => updating = started,
                    Err(error) => return Some(Err(error)),
                }
            }
            let old = updating.as_ref()?.poll(osc)?;
            updating = None;
            match old {
                Ok(old) if !is_wanted(old) => {
                    if !osc.watched.contains(&(self, rank)) {
                        osc.watched.push((self, rank));
                    }
                    let state = osc.windows.find(self).filter(|state| state.rank == rank)?;
                    let (lost, now) = (state.lost.as_ref()?, endpoints.clock()());
                    (now - *since.get_or_insert(now) > PATIENCE).then(|| Err(lost.clone()))
                }
                old => {
                    osc.watched.retain(|&block| block != (self, rank));
                    Some(old.map(drop))
                }
            }
        })
    }
}

#[test]
fn only_the_rank_that_was_asked_can_answer() {
    let mut in_flight = InFlight::default();
    let [moved, asked] = [false, true].map(|is_served| {
        let piece = Piece {
            window: Window(1),
            rank: 1,
            operation: None,
            landing: None,
            holds: Holds::Nothing,
            peer: Rank(1),
            is_served,
        };
        Reply { old: 0, token: in_flight.pieces.insert(piece) as u32, is_refused: 0 }
    });
    assert_eq!(in_flight.answered(Rank(1), moved, &[]), None);
    assert_eq!(in_flight.answered(Rank(2), asked, &[]), None);
    assert_eq!(in_flight.answered(Rank(1), asked, &[]), Some((Window(1), 1)));
    assert_eq!(in_flight.pieces.len(), 1);
}
