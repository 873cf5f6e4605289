//! The messages by which ranks make communicators.
//!
//! They cannot be collectives of a parent: there may be no parent, only part of it may take part,
//! and the later steps of an `MPI_Comm_idup` would start in another order on each rank. So all have
//! one envelope, and each carries a subject that says which creation it belongs to. Letters from
//! one rank on one subject are read in the order in which they were sent.

use std::collections::{HashMap, VecDeque};

use ironrail_pml::{Buffer, Context, Envelope, Pattern, Pml, RequestId, Tag};
use ironrail_rte::Rank;

use crate::Result;
use crate::raw::comms::ContextId;

const CONTEXT: Context = ContextId::POST.user();

/// What tells a creation from all others that its ranks may be in. No other hash or tag is needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Subject(pub(super) Vec<u32>);

/// A subject's first word, which says what the others are.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    /// A parent's context, and how many creations it has seen.
    Whole,
    /// A parent's context, a tag and a group's fingerprint.
    Part,
    /// A group's fingerprint and a string tag.
    Named,
    /// The context and tag by which the leaders of two groups meet.
    Leaders,
    /// The subjects of two groups that are being joined.
    Pair,
    /// The subject of a graph's creation.
    Edges,
}

impl Subject {
    pub(super) fn new(topic: Topic, words: &[u32]) -> Self {
        Self([&[topic as u32], words].concat())
    }
}

#[derive(Default)]
pub(super) struct Post {
    /// Each receive, and its buffer: the sender, the subject's length, the subject and the body.
    arriving: VecDeque<(RequestId, Vec<u32>)>,
    letters: HashMap<Subject, VecDeque<(Rank, Vec<u32>)>>,
}

pub(super) fn send(
    pml: &mut Pml,
    from: Rank,
    to: Rank,
    subject: &Subject,
    body: &[u32],
) -> Result<()> {
    let parts = [&[from.0, subject.0.len() as u32], &subject.0[..], body];
    let bytes = parts.map(bytemuck::cast_slice::<_, u8>).concat();
    Ok(pml.send_owned(to, Envelope::new(CONTEXT, 0, Tag(0)), bytes)?)
}

impl Post {
    /// Files the next letter that has come, and returns its subject.
    pub(super) fn sort_one(&mut self, pml: &mut Pml) -> Option<Subject> {
        while let Some((message, status)) = pml.claim(Pattern::new(CONTEXT, Some(0), Some(Tag(0))))
        {
            let mut words = vec![0u32; status.len.div_ceil(4)];
            let buffer = Buffer::bytes(words.as_mut_ptr().cast(), status.len);
            // SAFETY: the vector, whose words do not move with it, is untouched until the receive ends.
            let started = unsafe { pml.receive_claimed(message, buffer) };
            self.arriving.push_back((started.expect("it was just claimed"), words));
        }
        pml.take(self.arriving.front()?.0).ok()??;
        let (_, mut words) = self.arriving.pop_front()?;
        let (from, end) = (Rank(words[0]), 2 + words[1] as usize);
        let subject = Subject(words.drain(..end).skip(2).collect());
        self.letters.entry(subject.clone()).or_default().push_back((from, words));
        Some(subject)
    }

    /// The oldest letter from one rank, or from any.
    pub(super) fn take(
        &mut self,
        subject: &Subject,
        from: Option<Rank>,
    ) -> Option<(Rank, Vec<u32>)> {
        let letters = self.letters.get_mut(subject)?;
        let at = letters.iter().position(|letter| from.is_none_or(|from| from == letter.0))?;
        let letter = letters.remove(at);
        if letters.is_empty() {
            self.letters.remove(subject);
        }
        letter
    }
}
