//! Atomic updates of one word of a target, in the window's atomic domain.

use std::time::Duration;

use ironrail_bml::{Endpoints, UserId};
use ironrail_btl::{Atomic, Flags, Remote};
use ironrail_datatype::Buffer;

use crate::control::Word;
use crate::pending::{Holds, Piece};
use crate::wire::{self, WordRequest};
use crate::{Driver, Error, Operation, Osc, Result, Window};

/// How long a rank that has lost a peer waits for a lock on its own memory.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long it waits for any lock once a member has died.
const PATIENCE_AFTER_DEATH: Duration = Duration::from_millis(20);

/// Where a word lies.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Control(Word),
    /// The address of a [claimed](crate::claims) word.
    Data(u64),
}

impl From<Word> for Place {
    fn from(word: Word) -> Self {
        Self::Control(word)
    }
}

/// What becomes of the old value: the fields of the update's [`Piece`].
pub(crate) struct Purpose {
    pub(crate) operation: Option<Operation>,
    pub(crate) landing: Option<Buffer>,
    pub(crate) holds: Holds,
}

impl Purpose {
    /// For an update that is no operation of this rank's program.
    pub(crate) fn of(holds: Holds) -> Self {
        Self { operation: None, landing: None, holds }
    }
}

/// An update of a word that has been started.
pub(crate) enum Updating {
    Done(u64),
    Piece(u32),
}

impl Updating {
    fn poll(&self, osc: &mut Osc) -> Option<Result<u64>> {
        match *self {
            Self::Done(old) => Some(Ok(old)),
            Self::Piece(key) => osc.in_flight.take_old_value(key),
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
    pub(crate) fn try_update(
        &mut self,
        endpoints: &mut Endpoints,
        (window, rank): (Window, u32),
        place: Place,
        operation: Atomic,
        purpose: Purpose,
    ) -> Result<Option<Updating>> {
        let state = self.windows.get(window)?;
        let (uses_adapters, target) = (state.uses_adapters, state.target(rank)?);
        if let (Some(block), Place::Control(word), false) = (target.control, place, uses_adapters) {
            let old = block.update(word, operation);
            if matches!(operation, Atomic::FetchAdd(1..)) {
                state.wake_sleepers(block, endpoints);
            }
            return Ok(Some(Updating::Done(old)));
        }
        let (peer, their_window, control) =
            (target.rank, target.address.window, &target.address.control);
        let (address, key) = match place {
            Place::Control(word) => (control.start + word.0, control.key(0)),
            Place::Data(address) => (address, target.key_of_word(address)),
        };
        let Some(path) = state.path(endpoints, rank)? else { return Ok(None) };
        let port = path.port.filter(|port| {
            port.flags.contains(Flags::ATOMICS) && path.port_is_device == uses_adapters
        });
        let port = port.zip(key);
        if port.is_none() && matches!(purpose.holds, Holds::Relayed(..)) {
            return Err(Error::Transfer("a rank cannot reach its own adapter".into()));
        }
        let piece = Piece {
            window,
            rank,
            operation: purpose.operation,
            landing: purpose.landing,
            holds: purpose.holds,
            peer,
            is_served: port.is_none(),
        };
        let started = self.in_flight.start(endpoints, piece, |endpoints, key| match port {
            Some((port, remote_key)) => {
                let remote = Remote { address, key: remote_key };
                let operation = ironrail_btl::Operation::Atomic(remote, operation);
                // SAFETY: the word lies in memory that the target has registered for this.
                unsafe { endpoints.start(port, operation, UserId::OSC.token(key)) }
            }
            None => {
                let mut request = WordRequest::new(their_window, place, key, operation);
                request.needs_adapter = uses_adapters.into();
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
    /// The caller must wait for its old value.
    pub(crate) fn begin_update(
        self,
        driver: &impl Driver,
        rank: u32,
        place: impl Into<Place>,
        operation: Atomic,
    ) -> Result<Updating> {
        let place = place.into();
        driver.wait(|osc, endpoints| {
            let purpose = Purpose::of(Holds::OldValue(None));
            osc.try_update(endpoints, (self, rank), place, operation, purpose).transpose()
        })
    }

    /// Updates a word, and returns its old value.
    pub(crate) fn update(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
    ) -> Result<u64> {
        self.begin_update(driver, rank, word, operation)?.old_value(driver)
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
                let purpose = Purpose::of(Holds::Nothing);
                osc.try_update(endpoints, (self, rank), word.into(), operation, purpose).transpose()
            })
            .map(drop)
    }

    /// Repeats an update until the word's old value is as wanted. The word may be held by a rank that has
    /// failed, and can never give it back. So after a failure that is tried only for a while.
    pub(crate) fn update_until(
        self,
        driver: &impl Driver,
        rank: u32,
        word: Word,
        operation: Atomic,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<u64> {
        let (mut updating, mut since) = (None, None);
        driver.wait(|osc, endpoints| {
            if updating.is_none() {
                match osc.try_update(
                    endpoints,
                    (self, rank),
                    word.into(),
                    operation,
                    Purpose::of(Holds::OldValue(None)),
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
                    let state = osc.windows.find(self)?;
                    let patience = match state.dead.is_empty() {
                        false => PATIENCE_AFTER_DEATH,
                        true => (state.rank == rank).then_some(PATIENCE)?,
                    };
                    let (lost, now) = (state.lost.as_ref()?, endpoints.clock()());
                    (now - *since.get_or_insert(now) > patience).then(|| {
                        osc.watched.retain(|&block| block != (self, rank));
                        Err(lost.clone())
                    })
                }
                old => {
                    osc.watched.retain(|&block| block != (self, rank));
                    Some(old)
                }
            }
        })
    }
}
