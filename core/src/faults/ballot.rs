//! What the members of a communicator agree on. Merging a ballot twice changes nothing, so one may be sent again.

use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ballot {
    /// The AND of the flags of each group.
    pub(super) flags: [u32; 2],
    /// The lowest place that proposes a context id, and that id.
    pub(super) proposal: [u32; 2],
    /// Every member has finished the communicator's agreements below this number.
    pub(super) floor: u32,
    /// The places that some member knows to be dead, and those that all have acknowledged.
    pub(super) dead: BTreeSet<u32>,
    pub(super) acknowledged: BTreeSet<u32>,
}

impl Ballot {
    pub(super) const NO_PROPOSAL: [u32; 2] = [u32::MAX; 2];

    pub(super) fn merge(&mut self, other: &Self) {
        self.flags = [0, 1].map(|side| self.flags[side] & other.flags[side]);
        self.proposal = self.proposal.min(other.proposal);
        self.floor = self.floor.min(other.floor);
        self.dead.extend(&other.dead);
        self.acknowledged.retain(|place| other.acknowledged.contains(place));
    }

    pub(super) fn to_words(&self) -> Vec<u32> {
        let head = [self.flags, self.proposal, [self.floor, self.dead.len() as u32]];
        head.as_flattened().iter().chain(&self.dead).chain(&self.acknowledged).copied().collect()
    }

    pub(super) fn from_words(words: &[u32]) -> Option<Self> {
        let (&[first, second, place, id, floor, dead], rest) = words.split_first_chunk()?;
        let (dead, acknowledged) = rest.split_at_checked(dead as usize)?;
        let [dead, acknowledged] = [dead, acknowledged].map(|it| it.iter().copied().collect());
        Some(Self { flags: [first, second], proposal: [place, id], floor, dead, acknowledged })
    }
}
