//! The target's side of [requests](crate::wire): checks each against the window, and does it.

use std::collections::VecDeque;

use ironrail_bml::{Endpoints, Error as PeerError};
use ironrail_btl::{Frame, Kind};
use ironrail_rte::Rank;

use crate::control::{DROP_GUARD, GUARD, TAKE_GUARD};
use crate::state::Windows;
use crate::targets::Target;
use crate::transfer::Action;
use crate::wire::{self, Reply, Request, Run, WordRequest};
use crate::words::Place;
use crate::{Error, Osc, Update, Window};

/// So many buffers of replies are kept for the next ones.
const MOST_SPARE: usize = 16;

/// The queues are bounded by what origins may have in flight.
#[derive(Default)]
pub(crate) struct Server {
    /// In order of arrival. They are copied, and wait, only while another rank holds our guard.
    deferred: VecDeque<Deferred>,
    /// The updates that wait for [this rank's adapter](crate::relay).
    pub(crate) to_relay: VecDeque<(Rank, WordRequest)>,
    replies: Vec<(Rank, Reply, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    /// The values that an update is working on.
    scratch: Vec<u8>,
    /// The windows whose words have changed, for which other ranks may be asleep.
    changed: Vec<Window>,
    pub(crate) has_served: bool,
}

struct Deferred {
    from: Rank,
    kind: Kind,
    header: Vec<u8>,
    payload: Vec<u8>,
}

enum Outcome {
    /// With the old value of a word.
    Done(u64),
    Refused(u32),
    Later,
}

/// Why a request is refused: its bytes are not in the window, or the guard is held and a member has died.
const OUTSIDE: u32 = 1;
const GUARD_LOST: u32 = 2;

impl Osc {
    /// Returns `None` if it makes no sense.
    pub(crate) fn take_reply(&mut self, frame: Frame<'_>) -> Option<()> {
        let reply: Reply = bytemuck::try_pod_read_unaligned(frame.header).ok()?;
        let (window, rank) = self.in_flight.answered(frame.from, reply, frame.payload)?;
        if let Some(state) = self.windows.find(window).filter(|_| reply.is_refused != 0) {
            state.errors.entry(rank).or_insert_with(|| match reply.is_refused {
                GUARD_LOST => PeerError::Other("a rank of the window has died".into()).into(),
                _ => Error::NotAttached(rank),
            });
        }
        Some(())
    }
}

impl Server {
    pub(crate) fn is_idle(&self) -> bool {
        self.deferred.is_empty() && self.replies.is_empty() && self.to_relay.is_empty()
    }

    pub(crate) fn reply(&mut self, to: Rank, reply: Reply) {
        self.replies.push((to, reply, Vec::new()));
    }

    /// Serves a request straight from the transport's buffer. Returns `None` if it makes no sense.
    pub(crate) fn receive(&mut self, windows: &mut Windows, frame: Frame<'_>) -> Option<()> {
        // The update of a word may be the one that drops the guard.
        let may_pass = self.deferred.is_empty() || frame.kind == wire::WORD_REQUEST;
        if !(may_pass && self.serve(windows, frame)?) {
            let (header, payload) = (frame.header.to_vec(), frame.payload.to_vec());
            self.deferred.push_back(Deferred {
                from: frame.from,
                kind: frame.kind,
                header,
                payload,
            });
        }
        Some(())
    }

    /// Returns whether anything happened.
    pub(crate) fn work(&mut self, windows: &mut Windows, endpoints: &mut Endpoints) -> bool {
        let mut happened = false;
        while let Some(request) = self.deferred.pop_front() {
            let Deferred { from, kind, ref header, ref payload } = request;
            match self.serve(windows, Frame::new(from, kind, header, payload)) {
                None => endpoints.fail_peer(from, PeerError::Garbled(from)),
                Some(true) => happened = true,
                Some(false) => {
                    self.deferred.push_front(request);
                    break;
                }
            }
        }
        for window in self.changed.drain(..) {
            if let Some(state) = windows.find(window)
                && let Some(block) = state.own().control
            {
                state.wake_sleepers(block, endpoints);
            }
        }
        for (.., data) in
            self.replies.extract_if(.., |(to, reply, data)| send_reply(endpoints, *to, reply, data))
        {
            happened = true;
            if data.capacity() > 0 && self.spare.len() < MOST_SPARE {
                self.spare.push(data);
            }
        }
        happened
    }

    pub(crate) fn drop_peer(&mut self, peer: Rank) {
        self.deferred.retain(|request| request.from != peer);
        self.to_relay.retain(|request| request.0 != peer);
        self.replies.retain(|reply| reply.0 != peer);
    }

    /// Returns false if the request has to wait, and `None` if it makes no sense.
    fn serve(&mut self, windows: &mut Windows, frame: Frame<'_>) -> Option<bool> {
        let mut data = Vec::new();
        let (token, outcome) = if frame.kind == wire::WORD_REQUEST {
            let request: WordRequest = bytemuck::try_pod_read_unaligned(frame.header).ok()?;
            if request.needs_adapter != 0 {
                self.to_relay.push_back((frame.from, request));
                return Some(true);
            }
            let Place::Control(word) = request.place()? else { return None };
            let block = windows.find(Window(request.window as u32))?.own().control?;
            self.changed.push(Window(request.window as u32));
            (request.token, Outcome::Done(block.update(word, request.operation())))
        } else {
            let request: Request = bytemuck::try_pod_read_unaligned(frame.header).ok()?;
            let (runs, sent) =
                frame.payload.split_at_checked(request.runs as usize * size_of::<Run>())?;
            let runs = runs.chunks_exact(size_of::<Run>()).map(bytemuck::pod_read_unaligned::<Run>);
            if request.fetches() {
                data = self.spare.pop().unwrap_or_default();
            }
            let outcome = match windows.find(Window(request.window as u32)) {
                Some(state) => {
                    match access(state.own(), request, runs, sent, (&mut data, &mut self.scratch))?
                    {
                        Outcome::Later if !state.dead.is_empty() => Outcome::Refused(GUARD_LOST),
                        outcome => outcome,
                    }
                }
                None => Outcome::Refused(OUTSIDE),
            };
            self.changed.extend(request.is_update().then_some(Window(request.window as u32)));
            (request.token, outcome)
        };
        let reply = match outcome {
            Outcome::Done(old) => Reply { old, token, is_refused: 0 },
            Outcome::Refused(is_refused) => (data.clear(), Reply { old: 0, token, is_refused }).1,
            Outcome::Later => return Some(false),
        };
        self.replies.push((frame.from, reply, data));
        self.has_served = true;
        Some(true)
    }
}

/// Returns false if it must be tried again.
fn send_reply(endpoints: &mut Endpoints, to: Rank, reply: &Reply, data: &[u8]) -> bool {
    let fitting = endpoints.connect(to).and_then(|endpoint| {
        endpoint
            .from_primary()
            .find(|rail| data.len() <= rail.max_send_size)
            .ok_or(PeerError::Garbled(to))
    });
    match fitting {
        Ok(rail) => {
            endpoints.am_send_bytes(rail, wire::REPLY, bytemuck::bytes_of(reply), data).is_ok()
        }
        Err(PeerError::AddressPending(_)) => false,
        Err(error) => (endpoints.fail_peer(to, error), true).1,
    }
}

/// `old` gets the bytes for the reply, if the request fetches any.
fn access(
    own: &Target,
    request: Request,
    runs: impl Iterator<Item = Run> + Clone,
    data: &[u8],
    (old, values): (&mut Vec<u8>, &mut Vec<u8>),
) -> Option<Outcome> {
    let action = request.action()?;
    let is_control = request.is_control != 0 && matches!(action, Action::Get);
    let is_inside = |[address, len]: Run| match is_control {
        true => own.library_regions().any(|region| region.holds(address, len)),
        false => own.regions.cover(address, len),
    };
    if !runs.clone().all(is_inside) {
        return Some(Outcome::Refused(OUTSIDE));
    }
    let len = runs.clone().try_fold(0u64, |sum, run| sum.checked_add(run[1]))? as usize;
    if data.len() != action.sent_len(len) || !len.is_multiple_of(action.unit(len)) {
        return None;
    }
    let read = |bytes: &mut Vec<u8>| {
        bytes.clear();
        for [address, len] in runs.clone().filter(|run| run[1] > 0) {
            // SAFETY: the run lies in the window, whose memory is alive.
            bytes.extend(unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) });
        }
    };
    let write = |mut bytes: &[u8]| {
        for [address, len] in runs.clone().filter(|run| run[1] > 0) {
            let part;
            (part, bytes) = bytes.split_at(len as usize);
            // SAFETY: the run lies in the window, whose memory is alive and writable.
            unsafe { (address as *mut u8).copy_from_nonoverlapping(part.as_ptr(), part.len()) };
        }
    };
    match action {
        Action::Put => write(data),
        Action::Get => read(old),
        Action::Update(update, fetches) => {
            let block = own.control?;
            if block.update(GUARD, TAKE_GUARD) != 0 {
                return Some(Outcome::Later);
            }
            read(values);
            if fetches {
                old.clone_from(values);
            }
            let mut apply = || update.apply(values, data);
            let rounds = matches!(update, Update::Combine(kernel) if kernel.rounds());
            let has_changed =
                if rounds { request.float_mode().run_quietly(apply) } else { apply() };
            if has_changed {
                write(values);
            }
            block.update(GUARD, DROP_GUARD);
        }
    }
    Some(Outcome::Done(0))
}
