//! What is unmatched, for explaining a hang.

use ironrail_rte::Rank;

use super::Pml;
use crate::request::Phase;
use crate::{Context, RequestId, Tag};

/// A send, a receive or a message that waits for its other half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmatched {
    /// Which of the three it is.
    pub kind: Waiting,
    /// Its space.
    pub context: Context,
    /// `None` for a wildcard.
    pub tag: Option<Tag>,
    /// The bytes of its message, or of a receive's buffer.
    pub len: usize,
    request: Option<u32>,
}

/// The kinds of [`Unmatched`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// A send to a rank of the job.
    Send(Rank),
    /// A receive from a source in its context, or from any.
    Receive(Option<u32>),
    /// A message that has come from a rank of the job.
    Message(Rank),
}

impl Unmatched {
    /// Whether it is this request.
    pub fn is(&self, id: RequestId) -> bool {
        self.request == Some(id.index)
    }
}

impl Pml {
    /// The sends and receives that have not completed, then the messages that nobody has received.
    #[doc(hidden)]
    pub fn backlog(&self) -> impl Iterator<Item = Unmatched> {
        let state = &self.state;
        let requests = state.requests.iter().filter_map(|(index, request)| {
            let envelope = request.status.envelope;
            let kind = match request.phase {
                Phase::Sending(key) => {
                    Waiting::Send(state.peers[state.sends[key as usize].peer].rank)
                }
                Phase::Posted => {
                    Waiting::Receive(Some(envelope.source).filter(|&source| source != u32::MAX))
                }
                _ => return None,
            };
            let tag = Some(envelope.tag).filter(|tag| tag.0 != u32::MAX);
            Some(Unmatched {
                kind,
                context: envelope.context,
                tag,
                len: request.buffer.len(),
                request: Some(index),
            })
        });
        requests.chain(state.unexpected.messages.iter().map(|(_, message)| Unmatched {
            kind: Waiting::Message(state.peers[message.peer].rank),
            context: message.envelope.context,
            tag: Some(message.envelope.tag),
            len: message.len(),
            request: None,
        }))
    }
}
