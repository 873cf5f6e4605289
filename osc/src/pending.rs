//! What this rank has handed to a rail or a target, and is not over.

use ironrail_btl::{Access, Atomic, Busy, Flags, Local, Rail, Registration, Remote, Stage, Token};
use ironrail_pml::{Buffer, MAIL_TOKEN, Pml};
use ironrail_rte::Rank;
use slab::Slab;

use crate::control::Word;
use crate::wire::{self, Reply, WordRequest};
use crate::{Driver, Operation, Osc, Result, Window};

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
    /// The only rank whose reply can end it. `None` if a rail moves it, and may be using its memory.
    pub(crate) server: Option<Rank>,
}

pub(crate) enum Holds {
    Nothing,
    /// The origin's own buffer.
    Registration(Rail, Registration),
    /// A slot of the staging memory of a module.
    Slot(usize, usize),
    /// The word's old value, once it has come, until the caller takes it.
    OldValue(Option<u64>),
}

struct Staging {
    memory: Box<[[u8; SLOT]]>,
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
        pml: &mut Pml,
        piece: Piece,
        start: impl FnOnce(&mut Pml, u32) -> std::result::Result<(), Busy>,
    ) -> std::result::Result<u32, Busy> {
        // A caller may need a second word before it takes the first, so words pass the limit.
        if self.pieces.len() >= MOST && !matches!(piece.holds, Holds::OldValue(_)) {
            return Err(Busy);
        }
        start(pml, self.pieces.vacant_key() as u32)?;
        pml.expect_mail(true);
        Ok(self.pieces.insert(piece) as u32)
    }

    /// The next free slot of a rail's staging memory, with its number, or `None` if it has no such
    /// memory. The slot stays free until [`take_slot`](Self::take_slot).
    pub(crate) fn next_slot(
        &mut self,
        pml: &mut Pml,
        rail: Rail,
    ) -> std::result::Result<Option<(usize, Local)>, Busy> {
        if self.staging.len() <= rail.module() {
            self.staging.resize_with(rail.module() + 1, || None);
        }
        let staging = self.staging[rail.module()].get_or_insert_with(|| {
            let mut memory = vec![[0; SLOT]; SLOTS].into_boxed_slice();
            let (module, base) = (pml.module(rail), memory.as_mut_ptr().cast());
            // SAFETY: the memory does not move, and `Osc` is dropped after the transports.
            let registration =
                unsafe { module.register(base, SLOT * SLOTS, Access::LOCAL_WRITE) }.ok();
            Staging { memory, registration, free: (0..SLOTS).collect() }
        });
        let Some(registration) = staging.registration else {
            return Ok(None);
        };
        let slot = *staging.free.last().ok_or(Busy)?;
        Ok(Some((slot, Local { base: staging.memory[slot].as_mut_ptr(), len: SLOT, registration })))
    }

    pub(crate) fn take_slot(&mut self, rail: Rail) {
        self.staging[rail.module()].as_mut().and_then(|staging| staging.free.pop());
    }

    /// A rail has finished a piece.
    pub(crate) fn completed(&mut self, pml: &mut Pml, token: Token, stage: Stage) {
        let key = token.0 as u32 as usize;
        match stage {
            Stage::Fetched(old) => return self.fetched(key, old),
            Stage::Remote => {}
            _ => return,
        }
        let Piece { holds, landing, .. } = self.pieces.remove(key);
        match holds {
            Holds::Registration(rail, registration) => pml.module(rail).deregister(registration),
            Holds::Slot(module, slot) => {
                let staging = self.staging[module].as_mut().expect("the slot came from it");
                if let Some(landing) = landing {
                    // SAFETY: the origin's buffer is lent until its pieces are over.
                    unsafe { landing.write(0, &staging.memory[slot][..landing.len()]) };
                }
                staging.free.push(slot);
            }
            Holds::Nothing | Holds::OldValue(_) => {}
        }
    }

    fn fetched(&mut self, key: usize, old: u64) {
        match &mut self.pieces[key].holds {
            Holds::OldValue(value) => *value = Some(old),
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
        let Piece { window, rank, landing, .. } =
            self.pieces.get(reply.token as usize).filter(|piece| piece.server == Some(from))?;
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
        self.landing.is_some() || matches!(self.holds, Holds::Registration(..))
    }
}

pub(crate) fn token(key: u32) -> Token {
    Token(MAIL_TOKEN | u64::from(key))
}

/// An update of a control word that has been started.
#[must_use]
pub(crate) enum Updating {
    Done(u64),
    Piece(u32),
}

impl Updating {
    fn poll(&self, osc: &mut Osc) -> Option<u64> {
        match *self {
            Self::Done(old) => Some(old),
            Self::Piece(key) => match osc.in_flight.pieces[key as usize].holds {
                Holds::OldValue(old) => {
                    old.inspect(|_| drop(osc.in_flight.pieces.remove(key as usize)))
                }
                _ => None,
            },
        }
    }

    pub(crate) fn old_value(self, driver: &impl Driver) -> u64 {
        match self {
            Self::Done(old) => old,
            Self::Piece(_) => driver.wait(|osc, _| self.poll(osc)),
        }
    }
}

impl Osc {
    /// Starts to update a target's word in the window's atomic domain, unless the rail is busy.
    fn try_update(
        &mut self,
        pml: &mut Pml,
        (window, rank): (Window, u32),
        word: Word,
        operation: Atomic,
        holds: Holds,
    ) -> Result<Option<Updating>> {
        let state = self.windows.get(window)?;
        let (uses_adapters, target) = (state.uses_adapters, state.target(rank)?);
        if let Some(block) = target.control.filter(|_| !uses_adapters) {
            return Ok(Some(Updating::Done(block.update(word, operation))));
        }
        let (peer, card, path) = (target.rank, target.card, state.path(pml, rank)?);
        let port = path.port.filter(|port| {
            port.flags.contains(Flags::ATOMICS) && path.port_is_device == uses_adapters
        });
        let port = port.zip(card.control.key());
        let piece = Piece {
            window,
            rank,
            operation: None,
            landing: None,
            holds,
            server: port.is_none().then_some(peer),
        };
        let started = self.in_flight.start(pml, piece, |pml, key| match port {
            Some((port, remote_key)) => {
                let remote = Remote { address: card.control.start + word.0, key: remote_key };
                // SAFETY: the word lies in the target's block, which is registered for this.
                unsafe { pml.module(port).atomic(port.endpoint, remote, operation, token(key)) }
            }
            None => {
                let request = WordRequest::new(card.window, word.0, key, operation);
                pml.try_ask(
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
        driver.wait(|osc, pml| {
            osc.try_update(pml, (self, rank), word, operation, Holds::OldValue(None)).transpose()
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
            .wait(|osc, pml| {
                osc.try_update(pml, (self, rank), word, operation, Holds::Nothing).transpose()
            })
            .map(drop)
    }

    /// Repeats an update until the word's old value is as wanted.
    pub(crate) fn update_until(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let mut updating = None;
        driver.wait(|osc, pml| {
            if updating.is_none() {
                match osc.try_update(pml, (self, rank), word, operation, Holds::OldValue(None)) {
                    Ok(started) => updating = started,
                    Err(error) => return Some(Err(error)),
                }
            }
            let old = updating.as_ref()?.poll(osc)?;
            updating = None;
            is_wanted(old).then_some(Ok(()))
        })
    }
}

#[test]
fn only_the_rank_that_was_asked_can_answer() {
    let mut in_flight = InFlight::default();
    let [moved, asked] = [None, Some(Rank(1))].map(|server| {
        let piece = Piece {
            window: Window(1),
            rank: 1,
            operation: None,
            landing: None,
            holds: Holds::Nothing,
            server,
        };
        Reply { old: 0, token: in_flight.pieces.insert(piece) as u32, is_refused: 0 }
    });
    assert_eq!(in_flight.answered(Rank(1), moved, &[]), None);
    assert_eq!(in_flight.answered(Rank(2), asked, &[]), None);
    assert_eq!(in_flight.answered(Rank(1), asked, &[]), Some((Window(1), 1)));
    assert_eq!(in_flight.pieces.len(), 1);
}
