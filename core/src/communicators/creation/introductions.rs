//! How the members of two groups come to reach each other, when they are not all of one job.
//!
//! ```text
//! group A        leader A          leader B        group B
//!    | -- all's -->  | <-- the bridge --> |  <-- all's -- |    three times:
//!    | <-- B's --    |                    |   -- A's -->  |
//! ```
//!
//! 1. Who and where each process is. Each then opens the transports that the others need, and numbers them.
//! 2. Its address, and those numbers. Each now knows what the others call it.
//! 3. Nothing: all are ready, so any may send.

use ironrail_btl::Alias;
use ironrail_rte::{JobId, Rank};

use super::tree::CreationTree;
use crate::engine::Engine;
use crate::names::{WireName, job_of};
use crate::{Error, ErrorClass, Result, Runtime};

/// A leader's way to the other leader: it sends words, and returns those that it gets.
pub(crate) type Bridge<'a> = &'a mut dyn FnMut(&[u32]) -> Result<Vec<u32>>;

/// What a member gives in a round.
type Record = Vec<u32>;

fn garbled() -> Error {
    Error::other("the other group makes no sense; do both use the same Ironrail?")
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![0; 1 + bytes.len().div_ceil(4)];
    words[0] = bytes.len() as u32;
    bytemuck::cast_slice_mut(&mut words[1..])[..bytes.len()].copy_from_slice(bytes);
    words
}

fn to_bytes(words: &[u32]) -> Option<&[u8]> {
    let (&len, rest) = words.split_first()?;
    bytemuck::cast_slice(rest).get(..len as usize)
}

/// An outcome as its class or 0, its length, and its words or its text.
fn pack(outcome: &Result<Record>) -> Vec<u32> {
    let (class, words) = match outcome {
        Ok(words) => (0, words.clone()),
        Err(error) => (error.class() as u32, to_words(error.to_string().as_bytes())),
    };
    [&[class, words.len() as u32], &words[..]].concat()
}

/// The records of packed outcomes, or the first error.
fn unpack(mut words: &[u32]) -> Result<Vec<Record>> {
    use ErrorClass::*;
    let mut records = Vec::new();
    while let Some(&[class, len]) = words.split_off(..2) {
        let record = words.split_off(..len as usize).ok_or_else(garbled)?;
        if class != 0 {
            let text = String::from_utf8_lossy(to_bytes(record).ok_or_else(garbled)?);
            let classes = [Arg, Comm, Group, Port, Rank, Revoked, Spawn, Tag];
            return Err(match classes.into_iter().find(|&known| known as u32 == class) {
                None if class == ProcFailed as u32 => Error::of_failure(text),
                found => Error::new(found.unwrap_or(Other), text),
            });
        }
        records.push(record.into());
    }
    Ok(records)
}

/// What the first round says of a process.
struct Card<'a> {
    name: WireName,
    job_size: u32,
    checks_types: bool,
    locality: &'a [u8],
}

impl<'a> Card<'a> {
    fn read(record: &'a Record) -> Option<Self> {
        let (&[low, high, rank, job_size, checks], rest) = record.split_first_chunk()?;
        let (name, checks_types) = ([low, high, rank], checks != 0);
        (rank < job_size).then_some(Self {
            name,
            job_size,
            checks_types,
            locality: to_bytes(rest)?,
        })
    }
}

impl Runtime {
    /// Gives all ranks of a tree the outcome that one of them has.
    pub(crate) fn announce(
        &self,
        tree: &CreationTree,
        outcome: Option<Result<Record>>,
    ) -> Result<Record> {
        let words = self.gather_broadcast(tree, outcome.as_ref().map_or(Vec::new(), pack))?;
        let lacking = || Error::new(ErrorClass::Root, "the ranks have named different roots");
        let mut records = unpack(&words)?;
        records.pop().filter(|_| records.is_empty()).ok_or_else(lacking)
    }

    /// The records of this group's members, and of the other's. If any has an error instead, both groups fail.
    fn round(
        &self,
        tree: &CreationTree,
        bridge: &mut Option<Bridge<'_>>,
        own: Result<Record>,
    ) -> Result<[Vec<Record>; 2]> {
        let ours = self.gather_broadcast(tree, pack(&own))?;
        let theirs = self.announce(tree, bridge.as_mut().map(|bridge| bridge(&ours)))?;
        Ok([unpack(&ours)?, unpack(&theirs)?])
    }

    /// All ranks of both groups call it, the leaders with their bridge.
    pub(super) fn get_acquainted(
        &self,
        tree: &CreationTree,
        bridge: &mut Option<Bridge<'_>>,
    ) -> Result<()> {
        let [ours, theirs] = self.round(tree, bridge, self.own_card())?;
        let cards = ours.iter().chain(&theirs).map(Card::read).collect::<Option<Vec<_>>>();
        let cards = cards.ok_or_else(garbled)?;
        let [_, addresses] = self.round(tree, bridge, self.make_room(&cards))?;
        let introduced = self.shared.with(|engine| {
            let mut strangers = cards[ours.len()..].iter().zip(&addresses);
            strangers.try_for_each(|(card, record)| engine.introduce(card.name, record))
        });
        self.round(tree, bridge, introduced.ok_or_else(garbled).map(|()| Vec::new())).map(drop)
    }

    pub(crate) fn check_reach(&self) -> Result<()> {
        if !self.shared.with(|engine| engine.worker.pml.can_lose_peers()) {
            let cause = "only the ob1 component reaches other jobs; start both with --mca pml ob1";
            return Err(Error::new(ErrorClass::UnsupportedOperation, cause));
        }
        Ok(())
    }

    fn own_card(&self) -> Result<Record> {
        self.check_reach()?;
        let (name, locality) = (self.names().of(self.rank()), self.startup.nodes.locality());
        Ok([&name[..], &[self.rte.size(), self.checks_types().into()], &to_words(locality)]
            .concat())
    }

    /// Numbers the processes, and opens what reaches them. Returns the numbers, and this rank's address.
    fn make_room(&self, cards: &[Card<'_>]) -> Result<Record> {
        if cards.iter().any(|card| card.checks_types != self.checks_types()) {
            return Err(Error::other("one of the jobs has mpi_check_types, and the other has not"));
        }
        self.await_farewells("the making of a communicator");
        self.widen_for(cards.iter().map(|card| card.locality))?;
        let own_job = self.rte.job();
        let mut jobs: Vec<_> = cards.iter().map(|it| (job_of(it.name), it.job_size)).collect();
        jobs.sort_unstable_by_key(|(job, _)| job.0);
        jobs.dedup();
        let (record, names) = self.shared.with(|Engine { objects, worker, .. }| {
            let mut record = vec![jobs.len() as u32];
            for (job @ JobId(id), size) in jobs {
                let first =
                    if job == own_job { Ok(Rank(0)) } else { worker.pml.add_job(job, size) };
                record.extend([id as u32, (id >> 32) as u32, first.map_err(Error::other)?.0]);
            }
            // Every job begins with the same ids, and a message for a freed one may be on its way.
            objects.creations.jump(&objects.comms);
            record.extend(to_words(&worker.pml.transports().address()));
            Ok::<_, Error>((record, worker.names()))
        })?;
        let located = cards.iter().filter_map(|card| Some((names.find(card.name)?, card.locality)));
        self.startup.nodes.add_strangers(located.collect());
        Ok(record)
    }
}

impl Engine {
    /// Takes in a process's record of the second round.
    fn introduce(&mut self, name: WireName, record: &Record) -> Option<()> {
        let (names, pml) = (self.worker.names(), &mut self.worker.pml);
        let (peer, own) = (names.find(name)?, names.of(pml.transports().rank()));
        if names.table.is_of_own_job(peer) || pml.endpoints().knows(peer) && pml.has_contact(peer) {
            return Some(());
        }
        let (&jobs, rest) = record.split_first()?;
        let (firsts, address) = rest.split_at_checked(3 * jobs as usize)?;
        let [.., first] = *firsts.as_chunks::<3>().0.iter().find(|job| job[..2] == own[..2])?;
        let alias = Alias { known_as: Rank(first.checked_add(own[2])?), leads: own < name };
        pml.introduce(peer, to_bytes(address)?.into(), alias);
        self.check_obituaries(peer, name);
        Some(())
    }
}
