//! Moves the bytes of one operation, each run by the best way that the target allows.
//!
//! 1. Memory that is mapped here is copied, and other memory of this node by cross-memory attach,
//!    unless the system refuses.
//! 2. A long run is put or got straight from or to the origin's buffer, and a very long one
//!    [over all rails](crate::stripes).
//! 3. A short run goes to an adapter through registered staging memory.
//! 4. The rest is [served](crate::serve), many runs in a frame.
//!
//! In a window of an outside component, its [module](crate::Module) takes the place of all four.
//!
//! A call returns when every piece has been handed over, so nothing waits here to be sent.

use ironrail_bml::{Endpoints, UserId};
use ironrail_btl::{Access, Busy, Flags, Local, Registration, Remote};
use ironrail_datatype::Buffer;
use ironrail_rte::Rank;
use smallvec::SmallVec;

use crate::pending::{Holds, InFlight, Piece, SLOT};
use crate::ports::STRIPE_MIN;
use crate::regions::{Region, runs};
use crate::stripes::{Stripe, Stripes};
use crate::targets::{Path, Target};
use crate::wire::{self, Request, Run};
use crate::{Driver, Error, Operation, Osc, Result, Update, Window, attach};

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Put,
    Get,
    /// For the target to do, and whether it sends the old values back.
    Update(Update, bool),
}

impl Action {
    /// The origin's bytes that go with a request for `len` bytes of the target.
    pub(crate) fn sent_len(self, len: usize) -> usize {
        match self {
            Self::Put => len,
            Self::Get => 0,
            Self::Update(update, _) => update.operand_len(len),
        }
    }

    /// The bytes of an operation of `len` that must travel together.
    pub(crate) fn unit(self, len: usize) -> usize {
        match self {
            Self::Put | Self::Get => 1,
            Self::Update(update, _) => update.element_len(len),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Data,
    /// The control block, or the table of attached regions.
    Control,
}

pub(crate) struct Transfer {
    window: Window,
    rank: u32,
    space: Space,
    action: Action,
    /// The source of a put or an update, or the destination of a get.
    here: Buffer,
    /// In the target's addresses.
    there: Buffer,
    /// Where an update's old values belong.
    pub(crate) fetched: Option<Buffer>,
    done: usize,
    /// Given when the first piece is about to leave.
    operation: Option<Operation>,
    /// The next piece of `here`, while it waits for its rail.
    registered: Option<(Stripe, Registration)>,
    stripes: Stripes,
    may_register: bool,
    may_attach: bool,
}

/// How many bytes have been handed over.
type Step = std::result::Result<usize, Busy>;

pub(crate) fn await_end(driver: &impl Driver, operation: Option<Operation>) -> Result<()> {
    let Some(operation) = operation else { return Ok(()) };
    driver.wait(|osc, endpoints| {
        let is_over = !osc.in_flight.has(|piece| piece.operation == Some(operation));
        is_over.then(|| {
            osc.failed_peer(operation).map_or(Ok(()), |peer| Err(Error::lost(endpoints, peer)))
        })
    })
}

impl Transfer {
    pub(crate) fn new(
        window: Window,
        rank: u32,
        space: Space,
        action: Action,
        here: Buffer,
        there: Buffer,
    ) -> Self {
        Self {
            window,
            rank,
            space,
            action,
            here,
            there,
            fetched: None,
            done: 0,
            operation: None,
            registered: None,
            stripes: Stripes::default(),
            may_register: true,
            may_attach: true,
        }
    }

    /// Hands every piece over. Returns the operation, unless it was done on the spot.
    ///
    /// # Safety
    /// This rank's buffers are lent until the operation is over, and `there` is in the window.
    pub(crate) unsafe fn start(mut self, driver: &impl Driver) -> Result<Option<Operation>> {
        // SAFETY: the caller's promise is passed on.
        let handed =
            driver.wait(|osc, endpoints| unsafe { self.advance(osc, endpoints) }.transpose());
        if handed.is_err() {
            // The caller takes its buffers back.
            driver.with(|_, endpoints| self.deregister_next(endpoints));
            let _ = await_end(driver, self.operation);
        }
        handed.map(|()| self.operation)
    }

    /// Like [`start`](Self::start), and waits until it is over at both ends.
    ///
    /// # Safety
    /// The buffers are alive, and `there` is in the window.
    pub(crate) unsafe fn finish(self, driver: &impl Driver) -> Result<()> {
        // SAFETY: the buffers are alive until the wait below ends.
        unsafe { self.start(driver) }.and_then(|operation| await_end(driver, operation))
    }

    /// Returns `None` if something is busy.
    unsafe fn advance(&mut self, osc: &mut Osc, endpoints: &mut Endpoints) -> Result<Option<()>> {
        let state = osc.windows.get(self.window)?;
        let target = state.target(self.rank)?;
        let shift = match self.space {
            Space::Data => target.shift,
            Space::Control => target
                .control
                .filter(|_| target.address.control.holds(self.there.run_at(0).0 as u64, 1))
                .map(|block| block.address().wrapping_sub(target.address.control.start as usize)),
        };
        let (is_get, is_update) =
            (matches!(self.action, Action::Get), matches!(self.action, Action::Update(..)));
        if let Some(shift) = shift.filter(|_| !is_update) {
            let there = self.there.shifted(shift);
            // SAFETY: `there` is mapped here, and the caller vouches for both.
            unsafe {
                if is_get { self.here.copy_from(&there) } else { there.copy_from(&self.here) }
            };
            return Ok(Some(()));
        }
        let peer = target.rank;
        if let Some(module) = state.module.as_mut().filter(|_| self.space == Space::Data) {
            endpoints.peer_failure(peer).cloned().map_or(Ok(()), Err)?;
            self.operation.get_or_insert_with(|| osc.in_flight.next_operation());
            let access = crate::Access {
                target: self.rank,
                is_get,
                origin: self.here.clone(),
                remote: self.there.clone(),
            };
            // SAFETY: the caller lends both until the piece is over.
            let start =
                |endpoints: &mut Endpoints, key| unsafe { module.start(endpoints, access, key) };
            return Ok(osc
                .in_flight
                .start(endpoints, self.piece(peer, None, 0, Holds::Module), start)
                .ok()
                .map(drop));
        }
        let Some(path) = state.path(endpoints, self.rank)? else { return Ok(None) };
        let target = state.target(self.rank)?;
        if path.attaches && self.may_attach && !is_update {
            // SAFETY: the caller vouches for both.
            let Err(error) =
                (unsafe { attach::copy(target.address.pid, &self.here, &self.there, is_get) })
            else {
                return Ok(Some(()));
            };
            self.may_attach = false;
            // That one is about a buffer, such as a device's memory. The others would come again.
            if error.raw_os_error() != Some(libc::EFAULT) {
                target.path.iter_mut().for_each(|path| path.attaches = false);
            }
        }
        let in_flight = &mut osc.in_flight;
        self.operation.get_or_insert_with(|| in_flight.next_operation());
        while self.done < self.there.len() {
            // SAFETY: the caller's promise is passed on.
            let step = unsafe {
                match self.by_port(in_flight, endpoints, (target, path), osc.config.zero_copy_min) {
                    Some(step) => step,
                    None => self.by_frame(in_flight, endpoints, target, path)?,
                }
            };
            match step {
                Ok(len) => self.done += len,
                Err(Busy) => return Ok(None),
            }
        }
        Ok(Some(()))
    }

    fn deregister_next(&mut self, endpoints: &mut Endpoints) {
        if let Some((Stripe { rail, .. }, registration)) = self.registered.take() {
            endpoints.module(rail).deregister(registration);
        }
    }

    fn piece(&self, peer: Rank, landing: Option<&Buffer>, len: usize, holds: Holds) -> Piece {
        let landing = landing.map(|buffer| buffer.slice(self.done..self.done + len));
        Piece {
            window: self.window,
            rank: self.rank,
            operation: self.operation,
            landing,
            holds,
            peer,
            is_served: false,
        }
    }

    /// Puts or gets the next run, unless a frame should take it.
    unsafe fn by_port(
        &mut self,
        in_flight: &mut InFlight,
        endpoints: &mut Endpoints,
        (target, path): (&Target, Path),
        zero_copy_min: usize,
    ) -> Option<Step> {
        let (is_get, flag, access) = match self.action {
            Action::Put => (false, Flags::PUT, Access::empty()),
            Action::Get => (true, Flags::GET, Access::LOCAL_WRITE),
            Action::Update(..) => return None,
        };
        let port = path.port.filter(|port| port.flags.contains(flag))?;
        let (address, run) = self.there.run_at(self.done);
        let found = match self.space {
            Space::Control => {
                target.library_regions().find(|region| region.holds(address as u64, 1))
            }
            Space::Data => target.regions.find(address as u64),
        };
        let found = found.and_then(|region| {
            Some((region, region.key(0)?, (region.end() - address as u64) as usize))
        });
        let is_next_inside = |&(region, _, room): &(&Region, _, _)| {
            self.registered
                .is_none_or(|(next, _)| next.len <= room && region.key(next.port) == Some(next.key))
        };
        let Some((region, key, room)) = found.filter(is_next_inside) else {
            // Another thread has found the region detached.
            self.deregister_next(endpoints);
            return None;
        };
        let (first, run) = (Stripe { rail: port, port: 0, key, len: usize::MAX }, run.min(room));
        let start = |Stripe { rail, key, .. }, local: Local| {
            move |endpoints: &mut Endpoints, token| {
                use ironrail_btl::Operation::{Get, Put};
                let remote = Remote { address: address as u64, key };
                let operation = if is_get { Get(local, remote) } else { Put(local, remote) };
                // SAFETY: both ranges are registered and lent until the piece is over.
                unsafe { endpoints.start(rail, operation, UserId::OSC.token(token)) }
            }
        };

        let (base, len) = self.here.run_at(self.done);
        let base = base as *mut u8;
        if self.registered.is_none() && self.may_register && len.min(run) >= zero_copy_min {
            let whole = self.there.len();
            let striped = (whole >= STRIPE_MIN)
                .then(|| self.stripes.next(endpoints, (target, region), (flag, whole)));
            let mut stripe = striped.flatten().unwrap_or(first);
            let longest = endpoints.transports().properties(stripe.rail).rdma_pipeline_frag_size;
            stripe.len = stripe.len.min(len).min(run).min(longest);
            // SAFETY: the buffer is lent until the piece is over, which deregisters it.
            let made = unsafe { endpoints.module(stripe.rail).register(base, stripe.len, access) };
            self.registered = made.ok().map(|registration| (stripe, registration));
            self.may_register = self.registered.is_some();
        }
        if let Some((stripe @ Stripe { rail, len, .. }, registration)) = self.registered {
            let piece = self.piece(target.rank, None, len, Holds::Registration(rail, registration));
            let local = Local { base, len, registration };
            return Some(in_flight.start(endpoints, piece, start(stripe, local)).map(|_| {
                self.stripes.count(stripe);
                self.registered = None;
                len
            }));
        }
        if !path.port_is_device {
            return None;
        }
        let staged = in_flight.next_slot(endpoints, port).transpose()?.and_then(|(slot, local)| {
            let len = run.min(SLOT);
            if !is_get {
                // SAFETY: the slot is free and long enough, and the caller vouches for the buffer.
                unsafe {
                    self.here.read(self.done, std::slice::from_raw_parts_mut(local.base, len))
                };
            }
            let piece = self.piece(
                target.rank,
                is_get.then_some(&self.here),
                len,
                Holds::Slot(port.module(), slot),
            );
            in_flight.start(endpoints, piece, start(first, Local { len, ..local }))?;
            in_flight.take_slot(port);
            Ok(len)
        });
        Some(staged)
    }

    /// The next runs that one frame, and its answer, of `room` bytes can take, and their length.
    fn next_runs(&self, room: usize) -> (SmallVec<[Run; 4]>, usize) {
        let (mut batch, mut len) = (SmallVec::<[Run; 4]>::new(), 0);
        let sent_for_each = self.action.sent_len(1);
        for (address, run) in runs(&self.there, self.done) {
            let left = room.saturating_sub((batch.len() + 1) * size_of::<Run>());
            let most = if left == 0 { 0 } else { left.checked_div(sent_for_each).unwrap_or(room) };
            let taken = run.min(most.saturating_sub(len));
            if taken > 0 {
                batch.push([address, taken as u64]);
                len += taken;
            }
            if taken < run {
                break;
            }
        }
        let whole = len - len % self.action.unit(self.there.len());
        while let Some(last) = batch.last_mut().filter(|_| len > whole) {
            let cut = (len - whole).min(last[1] as usize);
            (last[1], len) = (last[1] - cut as u64, len - cut);
            if last[1] == 0 {
                batch.pop();
            }
        }
        (batch, whole)
    }

    unsafe fn by_frame(
        &mut self,
        in_flight: &mut InFlight,
        endpoints: &mut Endpoints,
        target: &Target,
        path: Path,
    ) -> Result<Step> {
        let is_earlier = |piece: &Piece| {
            (piece.window, piece.rank) == (self.window, self.rank)
                && piece.operation.is_some()
                && piece.operation != self.operation
        };
        if matches!(self.action, Action::Update(..))
            && !path.keeps_order
            && in_flight.has(is_earlier)
        {
            return Ok(Err(Busy));
        }
        let (batch, len) = self.next_runs(path.frames.max_send_size);
        if len == 0 {
            return Err(Error::Transfer(
                "an element does not fit in a frame; raise btl_max_send_size".into(),
            ));
        }
        let landing = if matches!(self.action, Action::Get) {
            Some(&self.here)
        } else {
            self.fetched.as_ref()
        };
        let (runs, data_len): (&[u8], _) =
            (bytemuck::cast_slice(&batch), self.action.sent_len(len));
        let started = in_flight.start(
            endpoints,
            Piece { is_served: true, ..self.piece(target.rank, landing, len, Holds::Nothing) },
            |endpoints, token| {
                let mut request = Request::new(target.address.window, self.action);
                (request.token, request.runs) = (token, batch.len() as u32);
                request.is_control = (self.space == Space::Control).into();
                endpoints.am_request(
                    path.frames,
                    wire::REQUEST,
                    bytemuck::bytes_of(&request),
                    runs.len() + data_len,
                    |space| {
                        let (for_runs, for_data) = space.split_at_mut(runs.len());
                        for_runs.copy_from_slice(runs);
                        // SAFETY: the caller vouches for the buffer.
                        unsafe { self.here.read(self.action.sent_len(self.done), for_data) };
                    },
                )
            },
        );
        Ok(started.map(|_| len))
    }
}
