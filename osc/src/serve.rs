//! The target's side of [requests](crate::wire): checks each against the window, and does it.

use std::collections::VecDeque;

use ironrail_pml::{Parcel, Pml};
use ironrail_rte::Rank;

use crate::control::{DROP_GUARD, GUARD, TAKE_GUARD, Word};
use crate::state::{Target, Windows};
use crate::transfer::Action;
use crate::wire::{self, Reply, Request, Run, WordRequest};
use crate::{Error, Osc, Update, Window};

/// Both queues are bounded by what origins may have in flight.
#[derive(Default)]
pub(crate) struct Server {
    /// In order of arrival. They wait only while a rank of this node holds our guard.
    requests: VecDeque<Parcel>,
    replies: Vec<(Rank, Reply, Vec<u8>)>,
    pub(crate) has_served: bool,
}

enum Outcome {
    Done(u64, Vec<u8>),
    Refused,
    Later,
}

impl Osc {
    pub(crate) fn receive(&mut self, pml: &mut Pml, frame: Parcel) {
        if frame.kind != wire::REPLY {
            return self.server.requests.push_back(frame);
        }
        let Ok(reply) = bytemuck::try_pod_read_unaligned::<Reply>(frame.header()) else {
            return pml.refuse_mail(frame.from);
        };
        match self.in_flight.answered(frame.from, reply, frame.payload()) {
            None => pml.refuse_mail(frame.from),
            Some((window, rank)) if reply.is_refused != 0 => {
                if let Some(state) = self.windows.find(window) {
                    state.refusal.get_or_insert(Error::NotAttached(rank));
                }
            }
            Some(_) => {}
        }
    }
}

impl Server {
    pub(crate) fn is_idle(&self) -> bool {
        self.requests.is_empty() && self.replies.is_empty()
    }

    /// Returns whether anything happened.
    pub(crate) fn work(&mut self, windows: &mut Windows, pml: &mut Pml) -> bool {
        let mut happened = false;
        while let Some(frame) = self.requests.front() {
            match serve(windows, frame) {
                None => pml.refuse_mail(frame.from),
                Some((_, Outcome::Later)) => break,
                Some((token, Outcome::Done(old, data))) => {
                    self.replies.push((frame.from, Reply { old, token, is_refused: 0 }, data));
                }
                Some((token, Outcome::Refused)) => {
                    self.replies.push((
                        frame.from,
                        Reply { old: 0, token, is_refused: 1 },
                        Vec::new(),
                    ));
                }
            }
            self.requests.pop_front();
            (happened, self.has_served) = (true, true);
        }
        let waiting = self.replies.len();
        self.replies.retain(|(to, reply, data)| {
            !pml.try_answer(*to, wire::REPLY, bytemuck::bytes_of(reply), data)
        });
        happened || self.replies.len() < waiting
    }
}

/// The request's token and what came of it, unless it is garbled.
fn serve(windows: &mut Windows, frame: &Parcel) -> Option<(u32, Outcome)> {
    if frame.kind == wire::WORD_REQUEST {
        let request: WordRequest = bytemuck::try_pod_read_unaligned(frame.header()).ok()?;
        let word = Some(Word(request.word)).filter(|word| word.is_valid())?;
        let block = windows.find(Window(request.window))?.own().control?;
        return Some((
            request.token,
            Outcome::Done(block.update(word, request.operation()), Vec::new()),
        ));
    }
    let request: Request = bytemuck::try_pod_read_unaligned(frame.header()).ok()?;
    let (runs, data) =
        frame.payload().split_at_checked(request.runs as usize * size_of::<Run>())?;
    let runs = runs.chunks_exact(size_of::<Run>()).map(bytemuck::pod_read_unaligned::<Run>);
    let outcome = match windows.find(Window(request.window)) {
        Some(state) => access(state.own(), request, runs, data)?,
        None => Outcome::Refused,
    };
    Some((request.token, outcome))
}

fn access(
    own: &Target,
    request: Request,
    runs: impl Iterator<Item = Run> + Clone,
    data: &[u8],
) -> Option<Outcome> {
    let action = request.action()?;
    let is_control = request.is_control != 0 && matches!(action, Action::Get);
    let is_inside = |[address, len]: Run| match is_control {
        true => own.library_regions().any(|region| region.holds(address, len)),
        false => own.regions.cover(address, len),
    };
    if !runs.clone().all(is_inside) {
        return Some(Outcome::Refused);
    }
    let len = runs.clone().try_fold(0u64, |sum, run| sum.checked_add(run[1]))? as usize;
    if data.len() != action.sent_len(len) || !len.is_multiple_of(action.unit(len)) {
        return None;
    }
    let read = || {
        let mut bytes = Vec::with_capacity(len);
        for [address, len] in runs.clone().filter(|run| run[1] > 0) {
            // SAFETY: the run lies in the window, whose memory is alive.
            bytes.extend(unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) });
        }
        bytes
    };
    let write = |mut bytes: &[u8]| {
        for [address, len] in runs.clone().filter(|run| run[1] > 0) {
            let part;
            (part, bytes) = bytes.split_at(len as usize);
            // SAFETY: the run lies in the window, whose memory is alive and writable.
            unsafe { (address as *mut u8).copy_from_nonoverlapping(part.as_ptr(), part.len()) };
        }
    };
    let old = match action {
        Action::Put => (write(data), Vec::new()).1,
        Action::Get => read(),
        Action::Update(update, fetches) => {
            let block = own.control?;
            if block.update(GUARD, TAKE_GUARD) != 0 {
                return Some(Outcome::Later);
            }
            let mut values = read();
            let old = if fetches { values.clone() } else { Vec::new() };
            let mut apply = || update.apply(&mut values, data);
            let rounds = matches!(update, Update::Combine(kernel) if kernel.rounds());
            let has_changed =
                if rounds { request.float_mode().run_quietly(apply) } else { apply() };
            if has_changed {
                write(&values);
            }
            block.update(GUARD, DROP_GUARD);
            old
        }
    };
    Some(Outcome::Done(0, old))
}
