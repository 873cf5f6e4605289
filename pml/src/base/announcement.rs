//! What a receiver first learns of a message that does not come whole.

use crate::Envelope;

/// A message whose data follows its envelope, or whose sender waits for an answer.
#[derive(Clone, Copy, Debug)]
pub struct Announcement {
    /// What it is matched by.
    pub envelope: Envelope,
    /// The sender's key for it.
    pub send: u32,
    /// Its length.
    pub len: usize,
    /// How many bytes come without being asked for. The base keeps them until a receive matches.
    pub unasked_len: usize,
    /// What its sender waits for.
    pub answer: Answer,
    /// For the module's own use.
    pub details: [u64; 2],
}

/// What the sender of an [`Announcement`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Nothing: all the data follows.
    None,
    /// The answer of a receive. Until that, it may [take the message back](super::Base::give_back).
    AtMatch,
    /// The same, but only because it has [withheld](super::Leaving::is_withheld) the data of a standard
    /// send within the eager limit. The base may have that fetched before a receive has matched.
    Withheld,
}

impl Announcement {
    pub(crate) fn is_withheld(&self) -> bool {
        self.answer == Answer::Withheld
    }
}
