//! The messages by which ranks make communicators.
//!
//! They cannot be collectives of a parent: there may be no parent, only part of it may take part,
//! and the later steps of an `MPI_Comm_idup` would start in another order on each rank. So all have
//! one envelope, and each carries a key that says which creation it belongs to. Messages from
//! one rank on one key are read in the order in which they were sent.

use std::collections::{HashMap, VecDeque};

use ironrail_pml::{Buffer, Context, Envelope, Pattern, RequestId, Tag};
use ironrail_rte::Rank;

use crate::communicators::context::ContextId;
use crate::names::Names;
use crate::worker::Worker;
use crate::{Group, Result, error};

const CONTEXT: Context = ContextId::POST.user();

/// What tells a creation from all others that its ranks may be in. No other hash or tag is needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CreationKey(pub(super) Vec<u32>);

/// A key's first word, which says what the others are.
#[derive(Clone, Copy)]
pub(super) enum KeyKind {
    /// A parent's context, and how many creations it has seen.
    Whole,
    /// A parent's context, a tag and a group's fingerprint.
    Part,
    /// A group's fingerprint and a string tag.
    Named,
    /// The context and tag by which the leaders of two groups meet.
    Leaders,
    /// The keys of two groups that are being joined.
    Pair,
    /// The key of a graph's creation.
    Edges,
    /// None: the message is a [signal](crate::engine::signals), which belongs to no creation.
    Signal,
}

impl CreationKey {
    pub(super) fn new(kind: KeyKind, words: &[u32]) -> Self {
        Self([&[kind as u32], words].concat())
    }
}

pub(super) fn named(names: &Names, group: &Group, tag: &[u8]) -> CreationKey {
    let words = names.fingerprint(group).into_iter().chain(tag.iter().map(|&byte| byte.into()));
    CreationKey::new(KeyKind::Named, &words.collect::<Vec<_>>())
}

pub(super) fn checked_tag(tag: i32) -> Result<u32> {
    u32::try_from(tag).map_err(|_| error::bad_tag(tag.into()))
}

#[derive(Default)]
pub(crate) struct Inbox {
    /// Each receive, and its buffer: the sender's name, the key's length, the key and the body.
    arriving: VecDeque<(RequestId, Vec<u32>)>,
    messages: HashMap<CreationKey, VecDeque<(Rank, Vec<u32>)>>,
    pub(crate) signals: VecDeque<(Rank, Vec<u32>)>,
}

pub(super) fn send(worker: &mut Worker, to: Rank, key: &CreationKey, body: &[u32]) -> Result<()> {
    let from = worker.names().of(worker.pml.transports().rank());
    let parts = [&from[..], &[key.0.len() as u32], &key.0, body];
    let bytes = parts.map(bytemuck::cast_slice::<_, u8>).concat();
    Ok(worker.pml.send_owned(to, Envelope::new(CONTEXT, 0, Tag(0)), bytes)?)
}

pub(crate) fn send_signal(worker: &mut Worker, to: Rank, body: &[u32]) -> Result<()> {
    send(worker, to, &CreationKey::new(KeyKind::Signal, &[]), body)
}

impl Inbox {
    /// Files the next message that has come, and returns its key.
    pub(super) fn receive_one(&mut self, worker: &mut Worker) -> Option<CreationKey> {
        let pml = &mut worker.pml;
        while let Some((message, status)) = pml.claim(Pattern::new(CONTEXT, Some(0), Some(Tag(0))))
        {
            let mut words = vec![0u32; status.len.div_ceil(4)];
            let buffer = Buffer::bytes(words.as_mut_ptr().cast(), status.len);
            // SAFETY: the vector, whose words do not move with it, is untouched until the receive ends.
            let started = unsafe { pml.receive_claimed(message, buffer) };
            self.arriving.push_back((started.expect("it was just claimed"), words));
        }
        while pml.take(self.arriving.front()?.0).ok()??.failed_peer().is_some() {
            self.arriving.pop_front();
        }
        let (_, mut words) = self.arriving.pop_front()?;
        let from = worker.names().find([words[0], words[1], words[2]]);
        let end = 4 + words[3] as usize;
        let key = CreationKey(words.drain(..end).skip(4).collect());
        match from {
            None => {}
            Some(from) if key.0[0] == KeyKind::Signal as u32 => {
                self.signals.push_back((from, words))
            }
            Some(from) => self.messages.entry(key.clone()).or_default().push_back((from, words)),
        }
        Some(key)
    }

    /// The oldest message from one rank, or from any.
    pub(super) fn take(
        &mut self,
        key: &CreationKey,
        from: Option<Rank>,
    ) -> Option<(Rank, Vec<u32>)> {
        let messages = self.messages.get_mut(key)?;
        let at = messages.iter().position(|message| from.is_none_or(|from| from == message.0))?;
        let message = messages.remove(at);
        if messages.is_empty() {
            self.messages.remove(key);
        }
        message
    }
}
