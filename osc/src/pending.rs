//! What this rank has handed to a rail or a target, and is not over.

use ironrail_bml::Endpoints;
use ironrail_btl::{Access, Busy, Local, Rail, Registration, Stage};
use ironrail_datatype::Buffer;
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use slab::Slab;

use crate::state::Windows;
use crate::wire::Reply;
use crate::{Error, Operation, Result, Window};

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
    /// The order of the accumulates to the claimed word at this address.
    Word(u64),
    /// The origin, and its token, for which this rank [relays](crate::relay) an update.
    Relayed(Rank, u32),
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
    /// The replies to the relayed updates that are over.
    pub(crate) relayed: Vec<(Rank, Reply)>,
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
        // A caller may need a second word before it takes the first, so words pass the limit. So does
        // what is relayed, for which the other pieces may be waiting.
        if self.pieces.len() >= MOST
            && !matches!(piece.holds, Holds::OldValue(_) | Holds::Relayed(..))
        {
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
            Holds::Nothing | Holds::OldValue(_) | Holds::Word(_) | Holds::Relayed(..) => {}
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
        match &mut self.pieces[key] {
            Piece { holds: Holds::OldValue(value), .. } => return *value = Some(Ok(old)),
            Piece { holds: Holds::Word(_), landing: Some(landing), .. } => {
                // SAFETY: the origin's buffer is lent until its pieces are over.
                unsafe { landing.write(0, &old.to_ne_bytes()) }
            }
            &mut Piece { holds: Holds::Relayed(origin, token), .. } => {
                self.relayed.push((origin, Reply { old, token, is_refused: 0 }))
            }
            _ => {}
        }
        self.pieces.remove(key);
    }

    /// Ends a piece that holds an [old value](Holds::OldValue), if that has come.
    pub(crate) fn take_old_value(&mut self, key: u32) -> Option<Result<u64>> {
        let Holds::OldValue(old) = &mut self.pieces[key as usize].holds else { return None };
        old.take().inspect(|_| drop(self.pieces.remove(key as usize)))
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
            .get_mut(reply.token as usize)
            .filter(|piece| piece.is_served && piece.peer == from)?;
        let whose = (*window, *rank);
        landing.take_if(|_| reply.is_refused != 0);
        if let Some(landing) = landing {
            // SAFETY: the origin's buffer is lent until its pieces are over.
            unsafe { landing.write(0, data) };
        }
        self.fetched(reply.token as usize, reply.old);
        Some(whose)
    }
}

impl Piece {
    /// The claimed word that it accumulates to, if that is one of this target's.
    pub(crate) fn word_at(&self, window: Window, rank: u32) -> Option<u64> {
        let Holds::Word(word) = self.holds else { return None };
        ((self.window, self.rank) == (window, rank)).then_some(word)
    }

    /// Whether it uses the origin's buffer.
    pub(crate) fn borrows(&self) -> bool {
        self.landing.is_some() || matches!(self.holds, Holds::Registration(..) | Holds::Module)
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
